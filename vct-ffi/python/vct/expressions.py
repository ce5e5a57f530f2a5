"""Expressions, and Python's operators on them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, Union

from . import _c as c
from .enums import BinaryOp, UnaryOp
from .errors import MisuseError
from .traits import Trait, Traits, read_traits
from .types import Type, bool_

if TYPE_CHECKING:
    from ._nodes import Nodes

Value = Union["Operand", bool, int, float, str, bytes, None, Sequence[Any], Mapping[str, Any]]
"""An operand, or a Python value that takes its type from the other operand or from where it goes.

`None` is a null pointer, a tuple or a list is a tuple, an array or a vector, and a dict is a record.
"""

S = TypeVar("S", bound="Storage")


def _forward(op: BinaryOp) -> Callable[[Operand, Value], Expression]:
    return lambda self, other: self._body().binary(op, self, other)


def _reflected(op: BinaryOp) -> Callable[[Operand, Value], Expression]:
    return lambda self, other: self._body().binary(op, other, self)


class Operand:
    """Whatever has a value in a body. Its operators build HIR's, so `/` and `%` truncate and `+` wraps.

    `&` and `|` evaluate both sides. Python cannot overload `and`, `or` and `not`: use `Body.and_`, `Body.or_` and `~`.
    """

    @property
    def type(self) -> Type:
        """Its type."""
        raise NotImplementedError

    def _body(self) -> Nodes:
        """The body that an operation on it goes into."""
        raise NotImplementedError

    def _node(self, body: Nodes) -> c.vct_node:
        """A node that can be given a parent."""
        raise NotImplementedError

    __add__, __radd__ = _forward(BinaryOp.ADD), _reflected(BinaryOp.ADD)
    __sub__, __rsub__ = _forward(BinaryOp.SUBTRACT), _reflected(BinaryOp.SUBTRACT)
    __mul__, __rmul__ = _forward(BinaryOp.MULTIPLY), _reflected(BinaryOp.MULTIPLY)
    __truediv__, __rtruediv__ = _forward(BinaryOp.DIVIDE), _reflected(BinaryOp.DIVIDE)
    __mod__, __rmod__ = _forward(BinaryOp.REMAINDER), _reflected(BinaryOp.REMAINDER)
    __lshift__, __rlshift__ = _forward(BinaryOp.SHIFT_LEFT), _reflected(BinaryOp.SHIFT_LEFT)
    __rshift__, __rrshift__ = _forward(BinaryOp.SHIFT_RIGHT), _reflected(BinaryOp.SHIFT_RIGHT)
    __and__, __rand__ = _forward(BinaryOp.BIT_AND), _reflected(BinaryOp.BIT_AND)
    __or__, __ror__ = _forward(BinaryOp.BIT_OR), _reflected(BinaryOp.BIT_OR)
    __xor__, __rxor__ = _forward(BinaryOp.BIT_XOR), _reflected(BinaryOp.BIT_XOR)
    __lt__, __le__ = _forward(BinaryOp.LESS), _forward(BinaryOp.LESS_EQUAL)
    __gt__, __ge__ = _forward(BinaryOp.GREATER), _forward(BinaryOp.GREATER_EQUAL)

    def __eq__(self, other: Value) -> Expression:  # type: ignore[override]
        return self._body().binary(BinaryOp.EQUAL, self, other)

    def __ne__(self, other: Value) -> Expression:  # type: ignore[override]
        return self._body().binary(BinaryOp.NOT_EQUAL, self, other)

    def __hash__(self) -> int:
        return id(self)

    def __neg__(self) -> Expression:
        return self._body().unary(UnaryOp.NEGATE, self)

    def __invert__(self) -> Expression:
        return self._body().unary(UnaryOp.NOT if self.type == bool_ else UnaryOp.COMPLEMENT, self)

    def __bool__(self) -> NoReturn:
        raise TypeError("this has no value until the program runs: use the body's if_, and_, or_ or choose")

    def __iter__(self) -> NoReturn:
        raise TypeError("this has no elements until the program runs: index it")

    def __getitem__(self, key: Value) -> Expression:
        """A field of a record or a tuple, or an element of an array, a vector or what a pointer points to."""
        return self._body()._part(self, key)

    def __setitem__(self, key: Value, value: Value) -> None:
        self[key].set(value)

    def __call__(self, *arguments: Value, traits: Traits = ()) -> Expression:
        """A call. To make it a statement, give it to `Body.do`."""
        return self._body()._call(self, arguments, traits)

    def cast(self, type: Type) -> Expression:
        """`self as type`."""
        return self._body()._cast(self, type)

    def dereference(self) -> Expression:
        """`*self`."""
        return self._body().unary(UnaryOp.DEREFERENCE, self)

    def address(self) -> Expression:
        """`&self`."""
        return self._body().unary(UnaryOp.ADDRESS_OF, self)

    def set(self, value: Value, *, traits: Traits = ()) -> Node:
        """Adds the statement `self = value;`."""
        return self._body()._assign(self, value, traits)


def _in_place(op: BinaryOp) -> Callable[[S, Value], S]:
    def assign(self: S, other: Value) -> S:
        self.set(self._body().binary(op, self, other))
        return self

    return assign


class Storage(Operand):
    """A local or a global. `+=` and its relatives add an assignment, where Python would only rebind the name."""

    __iadd__, __isub__ = _in_place(BinaryOp.ADD), _in_place(BinaryOp.SUBTRACT)
    __imul__, __itruediv__ = _in_place(BinaryOp.MULTIPLY), _in_place(BinaryOp.DIVIDE)
    __imod__, __ixor__ = _in_place(BinaryOp.REMAINDER), _in_place(BinaryOp.BIT_XOR)
    __ilshift__, __irshift__ = _in_place(BinaryOp.SHIFT_LEFT), _in_place(BinaryOp.SHIFT_RIGHT)
    __iand__, __ior__ = _in_place(BinaryOp.BIT_AND), _in_place(BinaryOp.BIT_OR)


class Node:
    """A statement or an expression. After a build, `Build.outcomes` says how the requests on it ended."""

    def __init__(self, owner: Nodes, handle: c.vct_node | None = None) -> None:
        self._owner, self._made = owner, handle

    @property
    def _id(self) -> c.vct_node:
        if self._made is None:
            raise MisuseError("this cannot be used until its `with` block has ended")
        return self._made

    @property
    def traits(self) -> list[Trait]:
        """Its traits, once its body is finished."""
        module = self._owner.module
        with module._handle.guard:
            found = read_traits(c.vct_module_node_traits, module._handle.pointer, self._id)
            module._check_status(c.vct_module_status(module._handle.pointer))
            return found


class Expression(Node, Operand):
    """A computation, which runs where it is used. It can be used once: `Body.let` makes a value to use again."""

    def __init__(self, owner: Nodes, handle: c.vct_node | None, type: Type) -> None:
        super().__init__(owner, handle)
        self._type = type

    @property
    def type(self) -> Type:
        """Its type."""
        return self._type

    def annotate(self, traits: Traits) -> Expression:
        """Adds traits, and returns the same expression."""
        with self._owner._step():
            self._owner._annotate(self._id, traits)
        return self

    def discard(self) -> None:
        """Says that it is left out on purpose. Otherwise it is an error to make a call and never use it."""
        self._owner._unused.pop(self._id.bits, None)

    def _body(self) -> Nodes:
        return self._owner

    def _node(self, body: Nodes) -> c.vct_node:
        return body._adopt(self)

    def __repr__(self) -> str:
        return f"<vct.Expression: {self._type}>"


class Local(Storage):
    """A parameter or a variable, which can be used any number of times."""

    def __init__(self, owner: Nodes, handle: c.vct_local, name: str, type: Type) -> None:
        self._owner, self._id, self.name, self._type = owner, handle, name, type

    @property
    def type(self) -> Type:
        """Its type."""
        return self._type

    def _body(self) -> Nodes:
        return self._owner

    def _node(self, body: Nodes) -> c.vct_node:
        return body._make(c.vct_expr_local, self._id)

    def __repr__(self) -> str:
        return f"<vct.Local {self.name}: {self._type}>"


class Label:
    """A place to jump to, or the name of a loop."""

    def __init__(self, handle: c.vct_label) -> None:
        self._id = handle

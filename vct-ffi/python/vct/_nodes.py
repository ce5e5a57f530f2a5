"""The part of a body that makes expressions, at the right position, and raises the error of each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from . import _c as c
from ._convert import expect, to_string, unsigned
from ._lifetimes import Handle
from ._literals import common_type, node_of, nodes_of
from ._type_table import read_type, type_handle
from .enums import BinaryOp, UnaryOp
from .errors import ClosedError, MisuseError
from .expressions import Expression, Label, Node, Operand, Value
from .positions import Position, position_arguments, python_position
from .traits import Traits, listed
from .types import Signature, Type

if TYPE_CHECKING:
    from .module import Module


class Nodes:
    def __init__(self, module: Module, position: Position | None) -> None:
        self.module = module
        self._handle: Handle | None = None
        # The front end's position, and the last one that libVCT was told.
        self._position = position
        self._located: Position | None = None
        # libVCT cannot finish a body after an error, even one that Python has caught.
        self._failure: BaseException | None = None
        # The expressions that hold a call and have no parent yet, and whether one was just given to the next.
        self._unused: dict[int, Position | None] = {}
        self._has_adopted_call = False

    def locate(self, position: Position | None) -> None:
        """Gives what is made from now on a position in the front end's source. `None` means the Python caller's."""
        self._position = position

    @contextmanager
    def at(self, position: Position) -> Iterator[None]:
        """Like `locate`, for a `with` block. Put one around each node of a tree, and a parent keeps its own."""
        with self.module._handle.guard:
            self.module._check_status(c.vct_builder_push_location(self._pointer, *position_arguments(position)))
            outer = self._position, self._located
            self._position = self._located = position
        try:
            yield
        finally:
            with self.module._handle.guard:
                self._position, self._located = outer
                c.vct_builder_pop_location(self._pointer)

    def value(self, value: Value, type: Type | None = None) -> Expression:
        """A Python value as an expression. Without a type, a number is an `i32` if it fits, or an `f64`."""
        with self._step():
            made = self._expression(node_of(self, value, type))
            if type is not None and made.type != type:
                raise TypeError(f"this is a `{made.type}`, and not a `{type}`")
            return made

    def from_bits(self, bits: int, type: Type) -> Expression:
        """The integer or float that has this representation."""
        high, low = divmod(unsigned(bits, 128), 1 << 64)
        with self._step():
            return self._expression(self._make(c.vct_expr_bits, type_handle(self.module, type), low, high))

    def unary(self, op: UnaryOp, operand: Value) -> Expression:
        """Applies a prefix operator."""
        with self._step():
            return self._expression(self._make(c.vct_expr_unary, UnaryOp(op), node_of(self, operand)))

    def binary(self, op: BinaryOp, left: Value, right: Value) -> Expression:
        """Applies an infix operator. The two sides of a shift do not type each other."""
        with self._step():
            ty = None if op in (BinaryOp.SHIFT_LEFT, BinaryOp.SHIFT_RIGHT) else common_type([left, right])
            operands = node_of(self, left, ty), node_of(self, right, ty)
            return self._expression(self._make(c.vct_expr_binary, BinaryOp(op), *operands))

    def and_(self, left: Value, right: Value) -> Expression:
        """`left && right`, which evaluates `right` only if it must."""
        return self.binary(BinaryOp.AND, left, right)

    def or_(self, left: Value, right: Value) -> Expression:
        """`left || right`, which evaluates `right` only if it must."""
        return self.binary(BinaryOp.OR, left, right)

    def choose(self, condition: Value, then: Value, otherwise: Value) -> Expression:
        """`condition ? then : otherwise`, which evaluates one of the two."""
        with self._step():
            ty = common_type([then, otherwise])
            operands = node_of(self, condition), node_of(self, then, ty), node_of(self, otherwise, ty)
            return self._expression(self._make(c.vct_expr_conditional, *operands))

    def label(self, name: str = "") -> Label:
        """A new label, for `place` or for a loop."""
        with self._step():
            handle = c.vct_builder_label(self._pointer, to_string(name))
            self.module._check(c.vct_label_is_valid(handle))
            return Label(handle)

    def label_address(self, label: Label) -> Expression:
        """`&'label`, for `goto`."""
        expect(label, Label)
        with self._step():
            return self._expression(self._make(c.vct_expr_label_address, label._id))

    def _cast(self, operand: Operand, ty: Type) -> Expression:
        with self._step():
            return self._expression(self._make(c.vct_expr_cast, operand._node(self), type_handle(self.module, ty)))

    def _part(self, base: Operand, key: Value) -> Expression:
        with self._step():
            if isinstance(key, str):
                return self._expression(self._make(c.vct_expr_field_named, base._node(self), to_string(key)))
            if isinstance(key, int) and base.type._has_fields:
                return self._expression(self._make(c.vct_expr_field, base._node(self), unsigned(key, 32)))
            return self._expression(self._make(c.vct_expr_index, base._node(self), node_of(self, key)))

    def _call(self, callee: Operand, arguments: Sequence[Value], traits: Traits) -> Expression:
        with self._step():
            signature = callee.type
            types = signature.parameters if isinstance(signature, Signature) else ()
            node = self._make(c.vct_expr_call, callee._node(self), *nodes_of(self, arguments, types))
            return self._expression(self._annotate(node, traits), is_call=True)

    def _assign(self, place: Operand, value: Value, traits: Traits) -> Node:
        with self._step():
            operands = place._node(self), node_of(self, value, place.type)
            return self._append(self._make(c.vct_stmt_assign, *operands), traits)

    def _append(self, statement: c.vct_node, traits: Traits) -> Node:
        raise NotImplementedError

    @property
    def _pointer(self) -> int:
        if self._handle is None or self._handle.is_closed:
            raise ClosedError("a body, and what was made in it, can only be used inside its `with` block")
        return self._handle.pointer

    @contextmanager
    def _step(self, position: Position | None = None) -> Iterator[Position]:
        """Surrounds each use of the builder."""
        with self.module._handle.guard:
            position = position or self._position or python_position()
            try:
                self._move_to(position)
                yield position
            except BaseException as error:
                self._failure = self._failure or error
                raise

    def _move_to(self, position: Position) -> None:
        pointer = self._pointer
        if position != self._located:
            self.module._check_status(c.vct_builder_locate(pointer, *position_arguments(position)))
            self._located = position

    def _make(self, function: Callable[..., c.vct_node], *arguments: object) -> c.vct_node:
        node = function(self._pointer, *arguments)
        self.module._check(c.vct_node_is_valid(node))
        return node

    def _annotate(self, node: c.vct_node, traits: Traits) -> c.vct_node:
        return self._make(c.vct_builder_annotate, node, self.module._trait_set(traits)) if listed(traits) else node

    def _type_node(self, ty: Type) -> c.vct_node:
        return self._make(c.vct_expr_type, type_handle(self.module, ty))

    def _type_of(self, node: c.vct_node) -> Type:
        return read_type(self.module, c.vct_builder_type_of(self._pointer, node))

    def _expression(self, node: c.vct_node, is_call: bool = False) -> Expression:
        if is_call or self._has_adopted_call:
            self._unused[node.bits], self._has_adopted_call = self._located, False
        return Expression(self, node, self._type_of(node))

    def _adopt(self, expression: Expression) -> c.vct_node:
        if expression._owner is not self:
            raise MisuseError("this expression belongs to another body")
        if self._unused.pop(expression._id.bits, None):
            self._has_adopted_call = True
        return expression._id

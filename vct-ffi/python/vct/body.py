"""The statements of a function's body."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from . import _c as c
from ._blocks import Blocks, Clause, If, Scope, Switch, Try, While
from ._convert import expect, to_array, to_string
from ._lifetimes import Handle
from ._literals import common_type, node_of
from ._type_table import type_handle
from .errors import MisuseError
from .expressions import Expression, Label, Local, Node, Value
from .positions import Position
from .traits import Traits
from .types import Member, Type, bool_, i32, str_

if TYPE_CHECKING:
    from .module import Module


class BlockValue(Expression):
    """What `Body.block_value` gives. It is an expression once its `with` block has ended."""

    def __init__(self, body: Body, label: Label, type: Type) -> None:
        super().__init__(body, None, type)
        self._label = label

    def give(self, value: Value) -> Node:
        """Adds a statement that leaves the block with this value."""
        body = self._owner
        with body._step():
            return body._append(body._make(c.vct_stmt_break, self._label._id, node_of(body, value, self.type)), ())


class Body(Blocks):
    """Builds a function's body or an item's value, inside `with item.body() as b`.

    Each statement goes at the end of the innermost `with` block. A mistake raises at once, and the item is then left
    without a body, so it can be tried again. Positions are those of the Python code that is building, unless the item
    was declared `at` one, or `at` or `locate` gives one.
    """

    parameters: tuple[Local, ...] = ()

    def __init__(self, module: Module, position: Position | None, result: Type) -> None:
        super().__init__(module, position)
        self._result = result
        self._root: c.vct_node | None = None

    def let(self, name: str, value: Value, type: Type | None = None, *, traits: Traits = ()) -> Local:
        """Evaluates a value here, and gives it a name that cannot be assigned."""
        with self._step():
            node = node_of(self, value, type)
            return self._declare(self._local(c.vct_builder_let, name, type or self._type_of(node)), node, traits)

    def var(self, name: str, value: Value = None, type: Type | None = None, *, traits: Traits = ()) -> Local:
        """Declares a variable. Given only a type, it starts as zero."""
        with self._step():
            if value is None and type is None:
                raise TypeError("a variable needs a value or a type")
            node = c.vct_node() if value is None else node_of(self, value, type)
            return self._declare(self._local(c.vct_builder_var, name, type or self._type_of(node)), node, traits)

    def do(self, value: Value, *, traits: Traits = ()) -> Node:
        """Evaluates a call, or any other expression, for its effects."""
        with self._step():
            return self._append(self._make(c.vct_stmt_evaluate, node_of(self, value)), traits)

    def return_(self, *value: Value, traits: Traits = ()) -> Node:
        """Returns nothing, a value, or a tuple of several. For an item that is no function, this gives its value."""
        with self._step():
            node = node_of(self, value[0] if len(value) == 1 else value, self._result) if value else c.vct_node()
            if self._scopes or self._root is not None:
                return self._append(self._make(c.vct_stmt_return, node), traits)
            self._root = self._annotate(node, traits)
            return Node(self, node)

    def panic(self, message: Value) -> Node:
        """Panics with a `str`."""
        with self._step():
            return self._append(self._make(c.vct_stmt_panic, node_of(self, message, str_)), ())

    def unreachable(self) -> Node:
        """Promises that control never gets here."""
        with self._step():
            return self._append(self._make(c.vct_stmt_unreachable), ())

    def break_(self, label: Label | None = None) -> Node:
        """Leaves the nearest loop, or the one with this label."""
        with self._step():
            return self._append(self._make(c.vct_stmt_break, _optional(label), c.vct_node()), ())

    def continue_(self, label: Label | None = None) -> Node:
        """Goes on to the next round of the nearest loop, or of the one with this label."""
        with self._step():
            return self._append(self._make(c.vct_stmt_continue, _optional(label)), ())

    def place(self, label: Label) -> Node:
        """Puts a label here, for `goto`."""
        expect(label, Label)
        with self._step():
            return self._append(self._make(c.vct_stmt_block, None, 0), (), label)

    def goto(self, target: Label | Value) -> Node:
        """Jumps to a label, or to an address that `label_address` gave."""
        with self._step():
            if isinstance(target, Label):
                return self._append(self._make(c.vct_stmt_goto, target._id), ())
            return self._append(self._make(c.vct_stmt_goto_indirect, node_of(self, target)), ())

    @contextmanager
    def block(self, *, traits: Traits = ()) -> Iterator[Node]:
        """A scope for variables and `defer`s."""
        clause, node = self._begin(), Node(self)
        with self._block(clause):
            yield node
        with self._step(clause.position):
            node._made = self._append(clause.block, traits)._id

    @contextmanager
    def block_value(self, type: Type) -> Iterator[BlockValue]:
        """Statements inside an expression. They run where it is used, and every way out is through its `give`."""
        with self._step() as position:
            clause, value = Clause(position), BlockValue(self, self.label(), type)
        with self._block(clause):
            yield value
        with self._step(position):
            node = self._make(c.vct_expr_block, value._label._id, type_handle(self.module, type), clause.block)
            value._made = self._expression(node, is_call=True)._id

    @contextmanager
    def if_(self, condition: Value, *, traits: Traits = ()) -> Iterator[Node]:
        """Runs the block if the condition holds. `elif_` and `else_` may follow."""
        clause, node = self._test(self._begin(traits), condition), Node(self)
        with self._block(clause):
            yield node
        self._scopes[-1].last = If([(clause, node)])

    @contextmanager
    def elif_(self, condition: Value, *, traits: Traits = ()) -> Iterator[Node]:
        """Continues the `if_` that has just ended."""
        with self._step() as position:
            chain = self._continued(If, "`elif_` must come straight after `if_` or `elif_`")
            clause, node = self._test(Clause(position, traits), condition), Node(self)
        with self._block(clause):
            yield node
        chain.branches.append((clause, node))

    @contextmanager
    def else_(self) -> Iterator[None]:
        """Ends the `if_` that has just ended."""
        with self._step() as position:
            chain, clause = self._continued(If, "`else_` must come straight after `if_` or `elif_`"), Clause(position)
        with self._block(clause):
            yield
        with self._step(position):
            chain.otherwise = clause.block
            self._settle()

    @contextmanager
    def while_(self, condition: Value, *, label: Label | None = None, traits: Traits = ()) -> Iterator[Node]:
        """A loop, which evaluates its condition before each round. `step` may follow."""
        clause, node = self._test(self._begin(traits), condition), Node(self)
        with self._block(clause):
            yield node
        self._scopes[-1].last = While(clause, node, label)

    @contextmanager
    def step(self) -> Iterator[None]:
        """What runs after each round of the `while_` that has just ended, even after `continue_`."""
        with self._step() as position:
            loop, clause = self._continued(While, "`step` must come straight after `while_`"), Clause(position)
        with self._block(clause):
            yield
        with self._step(position):
            loop.step = clause.block
            self._settle()

    @contextmanager
    def for_(
        self,
        name: str,
        low: Value,
        high: Value,
        type: Type | None = None,
        *,
        label: Label | None = None,
        traits: Traits = (),
    ) -> Iterator[Local]:
        """A loop whose counter goes from `low` up to, and not including, `high`."""
        clause = self._begin()
        with self._step(clause.position):
            type = type or common_type([low, high]) or i32
            counter = self._local(c.vct_builder_let, name, type)
            bounds = node_of(self, low, type), node_of(self, high, type)
        with self._block(clause):
            yield counter
        with self._step(clause.position):
            self._append(self._make(c.vct_stmt_for, counter._id, *bounds, clause.block), traits, label)

    @contextmanager
    def switch(self, value: Value, *, traits: Traits = ()) -> Iterator[None]:
        """Holds `case` blocks and perhaps a `default`. None falls through."""
        position = self._begin().position
        with self._step(position):
            node = node_of(self, value)
            switch = Switch(self._type_of(node))
        with self._scope(Scope(switch)):
            yield
        with self._step(position):
            default = switch.default.block if switch.default else c.vct_node()
            self._append(self._make(c.vct_stmt_switch, node, *to_array(c.vct_case, switch.cases), default), traits)

    @contextmanager
    def case(self, *patterns: Value | range) -> Iterator[None]:
        """Runs the block if the value of the `switch` is one of these constants, or in one of these ranges."""
        with self._step() as position:
            switch, clause = self._continued(Switch, "`case` must be directly inside `switch`"), Clause(position)
            rows = [self._pattern(pattern, switch.type) for pattern in patterns]
        with self._block(clause):
            yield
        switch.cases.append(c.vct_case(*to_array(c.vct_pattern, rows), clause.block))

    @contextmanager
    def default(self) -> Iterator[None]:
        """Runs the block if no `case` matches."""
        with self._step() as position:
            switch = self._continued(Switch, "`default` must be directly inside `switch`")
            if switch.default:
                raise MisuseError("a `switch` has only one `default`")
            switch.default = Clause(position)
        with self._block(switch.default):
            yield

    @contextmanager
    def defer(self) -> Iterator[None]:
        """Runs the block when the enclosing one is left, by any route."""
        clause = self._begin()
        with self._block(clause):
            yield
        with self._step(clause.position):
            self._append(self._make(c.vct_stmt_defer, clause.block), ())

    @contextmanager
    def try_(self) -> Iterator[None]:
        """A block whose panics go to the `catch` that must follow."""
        clause = self._begin()
        with self._block(clause):
            yield
        self._scopes[-1].last = Try(clause)

    @contextmanager
    def catch(self, name: str = "message") -> Iterator[Local]:
        """Handles a panic of the `try_` that has just ended, and gives its message."""
        with self._step() as position:
            attempt = self._continued(Try, "`catch` must come straight after `try_`").attempt
            clause, message = Clause(position), self._local(c.vct_builder_let, name, str_)
            self._scopes[-1].last = None
        with self._block(clause):
            yield message
        with self._step(attempt.position):
            self._append(self._make(c.vct_stmt_try, attempt.block, message._id, clause.block), ())

    def _begin(self, traits: Traits = ()) -> Clause:
        with self._step() as position:
            self._settle()
            return Clause(position, traits)

    def _test(self, clause: Clause, condition: Value) -> Clause:
        with self._step(clause.position):
            clause.condition = node_of(self, condition)
            if self._type_of(clause.condition) != bool_:
                # The real statement is made much later, so this one has libVCT raise the error here.
                self._make(c.vct_stmt_if, clause.condition, self._make(c.vct_stmt_block, None, 0), c.vct_node())
            return clause

    def _pattern(self, pattern: Value | range, ty: Type) -> c.vct_pattern:
        if not isinstance(pattern, range):
            return c.vct_pattern(node_of(self, pattern, ty))
        if pattern.step != 1:
            raise ValueError("a range in a case must have a step of 1")
        return c.vct_pattern(node_of(self, pattern.start, ty), node_of(self, pattern.stop - 1, ty))

    def _local(self, create: Callable[..., c.vct_local], name: str, ty: Type) -> Local:
        handle = create(self._pointer, to_string(name), type_handle(self.module, ty))
        self.module._check(c.vct_local_is_valid(handle))
        return Local(self, handle, name, ty)

    def _declare(self, local: Local, value: c.vct_node, traits: Traits) -> Local:
        self._append(self._make(c.vct_stmt_declare, local._id, value), traits)
        return local

    @contextmanager
    def _building(self, item: c.vct_item, parameters: list[Member] | None) -> Iterator[Body]:
        """The whole life of the builder. Only a function has parameters."""
        module = self.module
        with module._handle.guard:
            pointer = c.vct_builder_create(module._handle.pointer, item)
            handle = self._handle = Handle("body", pointer, c.vct_builder_destroy, module._handle)
        open_bodies = module._open.bodies
        open_bodies.append(self)
        try:
            with self._step() as position:
                module._check_status(c.vct_module_status(module._handle.pointer))
                self.parameters = tuple(
                    Local(self, c.vct_builder_parameter(self._pointer, index), member.name, member.type)
                    for index, member in enumerate(parameters or ())
                )
            if parameters is None:
                yield self
            else:
                clause = Clause(position)
                with self._block(clause):
                    yield self
                self._root = clause.block
            with self._step(position):
                self._check_whole()
                module._check_status(c.vct_builder_finish(handle.release(), self._root))
        finally:
            open_bodies.remove(self)
            self._failure = None
            with module._handle.guard:
                handle.destroy()

    def _check_whole(self) -> None:
        if self._failure:
            raise MisuseError("the body cannot be finished, since part of it failed") from self._failure
        for position in self._unused.values():
            raise MisuseError(f"{position}: this is never used, so it would not run: give it to the body's `do`")
        if self._root is None:
            raise MisuseError("the item has no value: give one to the body's `return_`")


def _optional(label: Label | None) -> c.vct_label:
    if label is None:
        return c.vct_label()
    expect(label, Label)
    return label._id

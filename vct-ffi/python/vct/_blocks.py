"""The stack of blocks that a body has open, and the statements that a later `with` block may still continue."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from . import _c as c
from ._builtins import Builtins
from ._convert import expect
from .errors import MisuseError
from .expressions import Label, Node
from .positions import Position
from .traits import Traits
from .types import Type

if TYPE_CHECKING:
    from .module import Module


@dataclass
class Clause:
    """One `with` block. `block` is set when that ends."""

    position: Position
    traits: Traits = ()
    condition: c.vct_node = field(default_factory=c.vct_node)
    block: c.vct_node = field(default_factory=c.vct_node)


@dataclass
class If:
    branches: list[tuple[Clause, Node]]
    otherwise: c.vct_node = field(default_factory=c.vct_node)


@dataclass
class While:
    loop: Clause
    node: Node
    label: Label | None
    step: c.vct_node = field(default_factory=c.vct_node)


@dataclass
class Try:
    attempt: Clause


@dataclass
class Switch:
    type: Type
    cases: list[c.vct_case] = field(default_factory=list)
    default: Clause | None = None


@dataclass
class Scope:
    """An open block, or the inside of a `switch`, where there are only cases."""

    last: If | While | Try | Switch | None = None


P = TypeVar("P", If, While, Try, Switch)


class Blocks(Builtins):
    def __init__(self, module: Module, position: Position | None) -> None:
        super().__init__(module, position)
        self._scopes: list[Scope] = []

    @contextmanager
    def _scope(self, scope: Scope) -> Iterator[None]:
        self._scopes.append(scope)
        try:
            yield
        except BaseException as error:
            self._failure = self._failure or error
            raise
        finally:
            self._scopes.pop()

    @contextmanager
    def _block(self, clause: Clause) -> Iterator[None]:
        """Gathers the statements of a `with` block into `clause.block`."""
        with self._step(clause.position):
            self.module._check_status(c.vct_block_open(self._pointer))
            self._has_adopted_call = False
        with self._scope(Scope()):
            yield
            with self._step(clause.position):
                self._settle()
                clause.block = self._make(c.vct_block_close)

    def _continued(self, kind: type[P], complaint: str) -> P:
        last = self._scopes[-1].last if self._scopes else None
        if not isinstance(last, kind):
            raise MisuseError(complaint)
        return last

    def _settle(self) -> None:
        """Adds the last statement, now that nothing can continue it."""
        if not self._scopes:
            raise MisuseError("a value has statements only inside `block_value`")
        last, position = self._scopes[-1].last, self._located
        if last is None:
            return
        if isinstance(last, Switch):
            raise MisuseError("a statement in a `switch` must be inside `case` or `default`")
        if isinstance(last, Try):
            raise MisuseError(f"{last.attempt.position}: `try_` must be followed by `catch`")
        self._scopes[-1].last = None
        if isinstance(last, If):
            made = last.otherwise
            for clause, node in reversed(last.branches):
                self._move_to(clause.position)
                made = self._annotate(self._make(c.vct_stmt_if, clause.condition, clause.block, made), clause.traits)
                node._made = made
            self._append(made, ())
        else:
            self._move_to(last.loop.position)
            made = self._make(c.vct_stmt_while, last.loop.condition, last.loop.block, last.step)
            last.node._made = self._append(made, last.loop.traits, last.label)._id
        if position:
            self._move_to(position)

    def _append(self, statement: c.vct_node, traits: Traits, label: Label | None = None) -> Node:
        self._settle()
        node = Node(self, self._annotate(statement, traits))
        if label is not None:
            expect(label, Label)
            statement = self._make(c.vct_stmt_labeled, label._id, statement)
        self.module._check_status(c.vct_block_append(self._pointer, statement))
        self._has_adopted_call = False
        return node

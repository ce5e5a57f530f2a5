"""Types the arguments of a built-in by the kinds of its parameters."""

from __future__ import annotations

from enum import Enum, auto
from typing import Any

from . import _c as c
from ._convert import to_array
from ._literals import common_type, field_index, fields_of, node_of
from ._nodes import Nodes
from .enums import Builtin, Ordering
from .expressions import Expression, Operand
from .traits import Traits
from .types import Pointer, Signature, Type, Vector, f64, str_, u8, u64


class Parameter(Enum):
    """As `Parameter` in the table of built-ins."""

    T = auto()
    TYPE_T = auto()
    POINTER_TO_T = auto()
    LANE = auto()
    FIELD = auto()
    ORDERING = auto()
    TEXT_LITERAL = auto()
    INTEGER_LITERAL = auto()
    CONDITION = auto()
    BOOL = auto()
    STR = auto()
    U8 = auto()
    U64 = auto()
    ANY_INTEGER = auto()
    ANY_POINTER = auto()
    ANY_VALUE = auto()
    COROUTINE = auto()


Argument = tuple[Parameter, Any]


class BuiltinCalls(Nodes):
    def _compute(self, builtin: Builtin, *arguments: Argument, traits: Traits, is_float: bool = False) -> Expression:
        with self._step():
            return self._expression(self._builtin(builtin, arguments, traits, is_float), is_call=True)

    def _act(self, builtin: Builtin, *arguments: Argument, traits: Traits) -> None:
        with self._step():
            self._append(self._make(c.vct_stmt_evaluate, self._builtin(builtin, arguments, traits, False)), ())

    def _builtin(self, builtin: Builtin, arguments: tuple[Argument, ...], traits: Traits, is_float: bool) -> c.vct_node:
        subject = _subject(arguments, is_float)
        lane = subject.element if isinstance(subject, Vector) else None
        types = {Parameter.T: subject, Parameter.LANE: lane, Parameter.STR: str_, Parameter.U8: u8, Parameter.U64: u64}
        coroutine_parameters: list[Type] = []
        nodes = []
        for kind, value in arguments:
            if kind == Parameter.TYPE_T:
                nodes.append(self._type_node(value))
            elif kind == Parameter.ORDERING:
                nodes.append(self._make(c.vct_expr_ordering, Ordering(value)))
            elif kind == Parameter.FIELD and subject and isinstance(value, str):
                nodes.append(node_of(self, field_index(fields_of(self, subject), subject, value)))
            else:
                wanted = coroutine_parameters.pop(0) if coroutine_parameters else types.get(kind)
                nodes.append(node_of(self, value, wanted))
            if kind == Parameter.COROUTINE and isinstance(value, Operand) and isinstance(value.type, Signature):
                coroutine_parameters = list(value.type.parameters)
        return self._annotate(self._make(c.vct_expr_builtin, builtin, *to_array(c.vct_node, nodes)), traits)


def _subject(arguments: tuple[Argument, ...], is_float: bool) -> Type | None:
    """What the built-in's `T` is."""
    for kind, value in arguments:
        if kind == Parameter.TYPE_T and isinstance(value, Type):
            return value
        if kind == Parameter.POINTER_TO_T and isinstance(value, Operand) and isinstance(value.type, Pointer):
            return value.type.to
    values = [value for kind, value in arguments if kind == Parameter.T]
    return f64 if is_float and not any(isinstance(value, Operand) for value in values) else common_type(values)

"""Makes nodes of Python values. A value that does not suit the wanted type gets its own, and libVCT reports that."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from . import _c as c
from ._convert import to_array, to_string
from ._type_table import read_members, type_handle
from .enums import Builtin, TypeClass
from .expressions import Operand, Value
from .types import (
    Array, Float, Integer, Member, Pointer, Signature, Tuple, Type, TypeParameter, Vector, bool_, f64, i32, i64, i128,
    ptr, str_, u64, u128,
)

if TYPE_CHECKING:
    from ._nodes import Nodes


def node_of(body: Nodes, value: Value, wanted: Type | None = None) -> c.vct_node:
    if isinstance(value, Operand):
        return value._node(body)
    if isinstance(value, (int, float)) and isinstance(wanted, Vector):
        lanes = [body._type_node(wanted), node_of(body, value, wanted.element)]
        return body._make(c.vct_expr_builtin, Builtin.SPLAT, *to_array(c.vct_node, lanes))
    if isinstance(value, bool):
        return body._make(c.vct_expr_bool, value)
    if isinstance(value, int):
        return _integer(body, value, wanted)
    if isinstance(value, float):
        ty = wanted if wanted and _is_float(wanted) else f64
        return body._make(c.vct_expr_float, type_handle(body.module, ty), value)
    if isinstance(value, (str, bytes)):
        return body._make(c.vct_expr_string, to_string(value))
    if value is None:
        ty = wanted if wanted and (isinstance(wanted, (Pointer, Signature)) or wanted == str_) else ptr
        return body._make(c.vct_expr_null, type_handle(body.module, ty))
    if isinstance(value, Mapping):
        return _record(body, value, wanted)
    if isinstance(value, (tuple, list)):
        return _sequence(body, value, wanted)
    raise TypeError(f"a {type(value).__name__} cannot be a value in a body")


def common_type(values: Sequence[Value]) -> Type | None:
    """The type that the literals among some operands take."""
    for value in values:
        if isinstance(value, Operand):
            return value.type
    if any(isinstance(value, float) for value in values):
        return f64
    if values and all(isinstance(value, bool) for value in values):
        return bool_
    numbers = [value for value in values if isinstance(value, int)]
    return _holding(numbers) if numbers else str_ if any(isinstance(it, (str, bytes)) for it in values) else None


def fields_of(body: Nodes, record: Type) -> list[Member]:
    return read_members(body.module, c.vct_type_members, type_handle(body.module, record))


def field_index(fields: list[Member], record: Type, name: str) -> int:
    for index, field in enumerate(fields):
        if field.name == name:
            return index
    raise KeyError(f"`{record}` has no field `{name}`")


def _holding(numbers: list[int]) -> Integer:
    for ty in (i32, i64, u64, i128, u128):
        if all(int(number) in ty.values for number in numbers):
            return ty
    raise OverflowError(f"no integer type holds {max(numbers, key=abs)}")


def _is_float(ty: Type) -> bool:
    return isinstance(ty, Float) or isinstance(ty, TypeParameter) and ty.of_class == TypeClass.FLOAT


def _integer(body: Nodes, value: int, wanted: Type | None) -> c.vct_node:
    value = int(value)
    if wanted and _is_float(wanted):
        if abs(value) > 1 << 53:
            # Going through Python's float would round twice.
            return body._make(c.vct_expr_cast, _integer(body, value, None), type_handle(body.module, wanted))
        return node_of(body, float(value), wanted)
    ty = wanted if isinstance(wanted, (Integer, TypeParameter)) else _holding([value])
    handle = type_handle(body.module, ty)
    if value in i64.values:
        return body._make(c.vct_expr_integer, handle, value)
    if value in u64.values:
        return body._make(c.vct_expr_unsigned, handle, value)
    if not isinstance(ty, Integer) or value not in ty.values:
        raise OverflowError(f"{value} does not fit `{ty}`")
    high, low = divmod(value % (1 << ty.bits), 1 << 64)
    return body._make(c.vct_expr_bits, handle, low, high)


def _record(body: Nodes, values: Mapping[str, Value], record: Type | None) -> c.vct_node:
    if record is None:
        raise TypeError("nothing says which record this dict is: give the type to the body's `value`")
    fields, rows = fields_of(body, record), []
    for name, value in values.items():
        index = field_index(fields, record, name)
        rows.append(c.vct_field_value(index, node_of(body, value, fields[index].type)))
    return body._make(c.vct_expr_record, type_handle(body.module, record), *to_array(c.vct_field_value, rows))


def _sequence(body: Nodes, values: Sequence[Value], wanted: Type | None) -> c.vct_node:
    if isinstance(values, list) and not isinstance(wanted, (Array, Vector, Tuple)):
        element = common_type(values)
        if element is None:
            raise TypeError("nothing says what this list holds: give the type to the body's `value`")
        wanted = Array(element, len(values))
    if isinstance(wanted, (Array, Vector)):
        nodes = [node_of(body, value, wanted.element) for value in values]
        return body._make(c.vct_expr_array, type_handle(body.module, wanted), *to_array(c.vct_node, nodes))
    types = wanted.elements if isinstance(wanted, Tuple) else ()
    return body._make(c.vct_expr_tuple, *nodes_of(body, values, types))


def nodes_of(body: Nodes, values: Sequence[Value], types: Sequence[Type]) -> tuple[object, int]:
    """An array of nodes, of which the first few have a destination."""
    wanted = [*types, *[None] * len(values)]
    return to_array(c.vct_node, (node_of(body, value, ty) for value, ty in zip(values, wanted)))

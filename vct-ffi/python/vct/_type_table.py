"""Turns types into one module's handles, and back. Every method is called under the guard."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

from . import _c as c
from ._convert import expect, listed_by, text_of, to_array, to_string, unsigned
from .enums import FloatFormat, Shape, TypeClass
from .errors import MisuseError
from .types import (
    Array, Float, Integer, Member, Members, Pointer, Primitive, Signature, Tuple, Type, TypeParameter, Vector,
    members_of,
)

if TYPE_CHECKING:
    from .module import Module

_PRIMITIVES = {Shape.BOOL: c.vct_type_bool, Shape.STR: c.vct_type_str, Shape.PTR: c.vct_type_ptr}


def type_handle(module: Module, ty: Type) -> c.vct_type:
    expect(ty, Type)
    if ty._origin and ty._origin[0] is module._handle:
        return ty._origin[1]
    handle = _create(module, module._handle.pointer, ty)
    module._check(c.vct_type_is_valid(handle))
    return handle


def _create(module: Module, pointer: int, ty: Type) -> c.vct_type:
    if isinstance(ty, Primitive):
        return _PRIMITIVES[ty.shape](pointer)
    if isinstance(ty, Integer):
        return (c.vct_type_signed if ty.signed else c.vct_type_unsigned)(pointer, unsigned(ty.bits, 32))
    if isinstance(ty, Float):
        return c.vct_type_float(pointer, FloatFormat.__members__.get(f"F{ty.bits}", 0))
    if isinstance(ty, Pointer):
        return (c.vct_type_const_pointer if ty.const else c.vct_type_pointer)(pointer, type_handle(module, ty.to))
    if isinstance(ty, Array):
        return c.vct_type_array(pointer, type_handle(module, ty.element), unsigned(ty.length, 64))
    if isinstance(ty, Vector):
        return c.vct_type_vector(pointer, type_handle(module, ty.element), unsigned(ty.length, 32))
    if isinstance(ty, Tuple):
        return c.vct_type_tuple(pointer, *type_array(module, ty.elements)) if ty.elements else c.vct_type_unit(pointer)
    if isinstance(ty, Signature):
        return c.vct_type_function(pointer, to_signature(module, ty))
    raise MisuseError(f"the type `{ty}` belongs to another module")


def type_array(module: Module, types: Any) -> tuple[Any, int]:
    return to_array(c.vct_type, (type_handle(module, ty) for ty in types))


def member_array(module: Module, members: Members) -> tuple[Any, int]:
    def convert(member: Member) -> c.vct_member:
        traits = module._trait_set(member.traits, member.at)
        return c.vct_member(to_string(member.name), type_handle(module, member.type), traits)

    return to_array(c.vct_member, map(convert, members_of(members)))


def to_signature(module: Module, signature: Signature) -> c.vct_signature:
    return c.vct_signature(
        *member_array(module, signature.members),
        type_handle(module, signature.result),
        module._trait_set(signature.result_traits),
        module._trait_set(list(signature.traits)),
        signature.variadic,
    )


def describe_type(module: Module, handle: c.vct_type) -> c.vct_type_info:
    info = c.vct_type_info()
    module._check_status(c.vct_type_describe(module._handle.pointer, handle, ctypes.byref(info)))
    return info


def read_type(module: Module, handle: c.vct_type) -> Type:
    if known := module._types.get(handle.bits):
        return known
    info, ty = describe_type(module, handle), Type()
    shape = Shape(info.shape)
    if shape in (Shape.RECORD, Shape.ENUM):
        declared = module._item(info.item)
        assert isinstance(declared, Type)
        return declared
    if shape in _PRIMITIVES:
        ty = Primitive(shape)
    elif shape in (Shape.SIGNED, Shape.UNSIGNED):
        ty = Integer(info.count, shape == Shape.SIGNED)
    elif shape == Shape.FLOAT:
        ty = Float(info.count)
    elif shape in (Shape.POINTER, Shape.CONST_POINTER):
        ty = Pointer(read_type(module, info.inner), shape == Shape.CONST_POINTER)
    elif shape in (Shape.ARRAY, Shape.VECTOR):
        ty = (Array if shape == Shape.ARRAY else Vector)(read_type(module, info.inner), info.count)
    elif shape == Shape.TUPLE:
        ty = Tuple(*(member.type for member in read_members(module, c.vct_type_members, handle)))
    elif shape in (Shape.FUNCTION, Shape.VARIADIC_FUNCTION):
        parameters = read_members(module, c.vct_type_members, handle)
        ty = _signature(module, handle, parameters, read_type(module, info.inner), shape == Shape.VARIADIC_FUNCTION)
    else:
        assert shape == Shape.PARAMETER, shape
        ty = TypeParameter("_", TypeClass(info.of_class))
    return remember(module, ty, handle)


def _signature(module: Module, handle: c.vct_type, parameters: Members, result: Type, variadic: bool) -> Signature:
    """C does not list a type's traits. Equal types have equal handles, so this makes types until one is the same."""
    choices: list[list[str]] = [[], ["hir_abi"], ["no_panic"], ["hir_abi", "no_panic"]]
    for traits in choices:
        signature = Signature(parameters, result, variadic=variadic, traits=traits)
        if type_handle(module, signature).bits == handle.bits:
            return signature
    signature = Signature(parameters, result, variadic=variadic)
    vars(signature)["_is_shaped"] = True
    return signature


def remember(module: Module, ty: Type, handle: c.vct_type) -> Type:
    vars(ty)["_origin"] = module._handle, handle
    module._types[handle.bits] = ty
    return ty


def read_members(module: Module, lister: Any, handle: object) -> list[Member]:
    rows = listed_by(lister, c.vct_member, module._handle.pointer, handle)
    module._check_status(c.vct_module_status(module._handle.pointer))
    return [Member(text_of(row.name), read_type(module, row.type)) for row in rows]

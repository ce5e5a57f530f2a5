"""Converts between Python values and the bytes of a type. A codec outlives the module that it was read from."""

from __future__ import annotations

import collections
import ctypes
import hashlib
import operator
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any

from . import _c as c
from ._convert import decode, encode
from ._lifetimes import Handle
from ._type_table import read_members, type_handle
from .enums import ItemKind
from .errors import MisuseError
from .items import Enum, Record
from .module import Module
from .types import Array, Float, Integer, Pointer, Signature, Tuple, Type, Vector, bool_, ptr, str_


class Symbol:
    """Something in a unit of a JIT."""

    _unit: Handle

    def _locate(self) -> int:
        """Its address. The unit is pinned."""
        raise NotImplementedError


class Loan:
    """What some encoded values point to, which must last for as long as they are in use."""

    def __init__(self, jit: Handle, objects: dict[object, object]) -> None:
        self._jit, self.objects = jit, objects
        self._pinned: list[Handle] = []

    def address_of(self, symbol: Symbol) -> int:
        if symbol._unit.parent is not self._jit:
            raise MisuseError(f"{symbol!r} belongs to another JIT")
        symbol._unit.pin()
        self._pinned.append(symbol._unit)
        self.objects[symbol._unit] = None
        return symbol._locate()

    def unpin(self) -> None:
        while self._pinned:
            self._pinned.pop().unpin()


class Codec:
    """`spelling` is a type that is passed as this one is, given `declarations`. It is empty if there is none."""

    def __init__(self, spelling: str, size: int, align: int, declarations: Sequence[str] = ()) -> None:
        self.spelling, self.size, self.align, self.declarations = spelling, size, align, declarations
        # Equal for two codecs only if they convert alike.
        self.identity: object = spelling

    def encode(self, value: Any, loan: Loan) -> bytes:
        """This class itself is for what Python has no values of: `f80`, `f128` and unions."""
        if not isinstance(value, bytes) or len(value) != self.size:
            raise TypeError(f"expected {self.size} bytes")
        return value

    def decode(self, data: bytes) -> Any:
        return data


class _Bool(Codec):
    def encode(self, value: Any, loan: Loan) -> bytes:
        if not isinstance(value, bool):
            raise TypeError(f"expected a bool, not {type(value).__name__}")
        return bytes([value])

    def decode(self, data: bytes) -> Any:
        return data != b"\0"


class _Integer(Codec):
    def __init__(self, ty: Integer, size: int) -> None:
        super().__init__(str(ty), size, size)
        self._values, self._count = ty.values, 1 << ty.bits

    def encode(self, value: Any, loan: Loan) -> bytes:
        number = int(operator.index(value))
        if number not in self._values:
            raise OverflowError(f"{number} does not fit `{self.spelling}`")
        return (number % self._count).to_bytes(self.size, "little")

    def decode(self, data: bytes) -> Any:
        return (int.from_bytes(data, "little") - self._values.start) % self._count + self._values.start


class _Float(Codec):
    def encode(self, value: Any, loan: Loan) -> bytes:
        return bytes((ctypes.c_float if self.size == 4 else ctypes.c_double)(value))

    def decode(self, data: bytes) -> Any:
        return struct.unpack("f" if self.size == 4 else "d", data)[0]


class _String(Codec):
    def encode(self, value: Any, loan: Loan) -> bytes:
        if value is None:
            return bytes(self.size)
        data = encode(value)
        if b"\0" in data:
            raise ValueError("a `str` cannot hold a NUL")
        pointer: Any = loan.objects.setdefault(data, ctypes.c_char_p(data))
        return bytes(pointer)

    def decode(self, data: bytes) -> Any:
        text = ctypes.c_char_p.from_buffer_copy(data).value
        return None if text is None else decode(text)


_REFERENCE = type(ctypes.byref(ctypes.c_int()))
_ADDRESSES = (ctypes._Pointer, ctypes.c_void_p, ctypes.c_char_p, getattr(ctypes, "_CFuncPtr"), _REFERENCE)


def address_of(value: Any, loan: Loan, is_written: bool = True) -> int:
    """The address that a number, a symbol, a pointer of ctypes or a buffer stands for."""
    if value is None:
        return 0
    if isinstance(value, int):
        if not 0 <= value < 1 << 64:
            raise OverflowError(f"{value} is not an address")
        return value
    if isinstance(value, Symbol):
        return loan.address_of(value)
    if isinstance(value, _ADDRESSES):
        loan.objects[id(value)] = value
        return ctypes.cast(value, ctypes.c_void_p).value or 0
    if id(value) not in loan.objects:
        view = memoryview(value)
        array = ctypes.c_char * view.nbytes
        # Sharing a buffer also stops it from being resized.
        shared = array.from_buffer_copy(view) if view.readonly and not is_written else array.from_buffer(view)
        loan.objects[id(value)] = value, shared
    held: Any = loan.objects[id(value)]
    return ctypes.addressof(held[1])


class _Pointer(Codec):
    def __init__(self, ty: Type, size: int) -> None:
        super().__init__("ptr", size, size)
        self._is_written = not (isinstance(ty, Pointer) and ty.const)
        self.identity = str(ty)

    def encode(self, value: Any, loan: Loan) -> bytes:
        return address_of(value, loan, self._is_written).to_bytes(self.size, "little")

    def decode(self, data: bytes) -> Any:
        return int.from_bytes(data, "little") or None


class _FunctionPointer(_Pointer):
    def __init__(self, ty: Type, size: int) -> None:
        super().__init__(ty, size)
        self._type = str(ty)

    def encode(self, value: Any, loan: Loan) -> bytes:
        if isinstance(value, Symbol):
            # Only a promise not to panic may be dropped.
            given = getattr(value, "type", "")
            if self._type not in (given, re.sub(r"^fn #\[no_panic\] ", "fn", given.replace(", no_panic]", "]", 1))):
                raise TypeError(f"{value!r} is not a `{self._type}`")
        elif not (value is None or isinstance(value, (int, *_ADDRESSES))):
            raise TypeError(f"expected a compiled function or an address, not {type(value).__name__}")
        return super().encode(value, loan)


class _Array(Codec):
    def __init__(self, ty: Array | Vector, element: Codec, size: int, align: int) -> None:
        form = "[{1}]{0}" if isinstance(ty, Array) else "vec<{1}, {0}>"
        super().__init__(element.spelling and form.format(element.spelling, ty.length), size, align)
        self._element, self._length, self.declarations = element, ty.length, element.declarations
        self.identity = self.spelling, element.identity

    def encode(self, value: Any, loan: Loan) -> bytes:
        if len(value) != self._length:
            raise ValueError(f"expected {self._length} elements, not {len(value)}")
        return b"".join(self._element.encode(value[index], loan) for index in range(self._length))

    def decode(self, data: bytes) -> Any:
        step = self._element.size
        return [self._element.decode(data[index * step:(index + 1) * step]) for index in range(self._length)]


class _Fields(Codec):
    """A tuple or a struct."""

    def __init__(self, fields: list[tuple[int, Codec]], names: list[str] | None, size: int, align: int) -> None:
        self._fields, self._names, self._class = fields, names, None
        end, is_plain = 0, all(field.spelling for _, field in fields)
        for offset, field in fields:
            is_plain &= offset == end + -end % field.align
            end = offset + field.size
        is_plain &= align == max((field.align for _, field in fields), default=1) and size == end + -end % align
        spelling = f"({''.join(f'{field.spelling},' for _, field in fields)})" if is_plain else ""
        super().__init__(spelling, size, align, [line for _, field in fields for line in field.declarations])
        self.identity = tuple(names or ()), tuple(field.identity for _, field in fields)

    def encode(self, value: Any, loan: Loan) -> bytes:
        if value is None and not self._fields:
            return bytes(self.size)
        if len(value) != len(self._fields):
            raise ValueError(f"expected {len(self._fields)} fields, not {len(value)}")
        keys = self._names if self._names and isinstance(value, Mapping) else range(len(self._fields))
        data = bytearray(self.size)
        for key, (offset, field) in zip(keys, self._fields):
            data[offset:offset + field.size] = field.encode(value[key], loan)
        return bytes(data)

    def decode(self, data: bytes) -> Any:
        values = tuple(field.decode(data[offset:offset + field.size]) for offset, field in self._fields)
        if self._names is None:
            return values or None
        make: Any = collections.namedtuple
        record = self._class = self._class or make("Record", self._names, rename=True)
        return record(*values)


def _union(fields: list[Codec], size: int, align: int) -> Codec:
    largest = max((field.size for field in fields), default=0)
    is_plain = align == max((field.align for field in fields), default=1) and size == largest + -largest % align
    if not is_plain or not all(field.spelling for field in fields):
        return Codec("", size, align)
    text = " ".join(f"field_{index}: {field.spelling};" for index, field in enumerate(fields))
    name = "Union_" + hashlib.sha256(text.encode()).hexdigest()[:16]
    inner = [line for field in fields for line in field.declarations]
    return Codec(name, size, align, [*inner, f"union {name} {{ {text} }}"])


def codec_of(module: Module, ty: Type) -> Codec:
    """Call it under the guard."""
    size, align = module.size_of(ty), module.align_of(ty)
    if isinstance(ty, Enum):
        return codec_of(module, ty.base)
    if ty == bool_:
        return _Bool("bool", size, align)
    if ty == str_:
        return _String("str", size, align)
    if ty == ptr or isinstance(ty, Pointer):
        return _Pointer(ty, size)
    if isinstance(ty, Signature):
        return _FunctionPointer(ty, size)
    if isinstance(ty, Integer):
        return _Integer(ty, size)
    if isinstance(ty, Float):
        return (_Float if ty.bits <= 64 else Codec)(str(ty), size, align)
    if isinstance(ty, (Array, Vector)):
        return _Array(ty, codec_of(module, ty.element), size, align)
    assert isinstance(ty, (Tuple, Record)), ty
    members = read_members(module, c.vct_type_members, type_handle(module, ty))
    fields = [codec_of(module, member.type) for member in members]
    if isinstance(ty, Record) and ty.kind == ItemKind.UNION:
        return _union(fields, size, align)
    placed = [(module.offset_of(ty, index), field) for index, field in enumerate(fields)]
    return _Fields(placed, [member.name for member in members] if isinstance(ty, Record) else None, size, align)

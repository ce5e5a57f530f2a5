"""Strings, numbers and arrays, on their way to C and back."""

from __future__ import annotations

import ctypes
import operator
import os
from collections.abc import Iterable
from typing import Any, Union

from . import _c as c

Text = Union[str, bytes]
PathLike = Union[str, bytes, "os.PathLike[str]"]


def encode(text: str | bytes) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    if isinstance(text, (bytes, bytearray, memoryview)):
        return bytes(text)
    raise TypeError(f"expected str or bytes, not {type(text).__name__}")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def to_string(text: str | bytes) -> c.vct_string:
    data = encode(text)
    return c.vct_string(data, len(data))


def to_path(path: PathLike) -> c.vct_string:
    return to_string(os.fsencode(path))


def bytes_of(string: c.vct_string) -> bytes:
    # Reading the field `data` would look for a NUL, and there is none.
    return ctypes.string_at(ctypes.c_void_p.from_buffer_copy(string), string.length) if string.length else b""


def text_of(string: c.vct_string) -> str:
    return decode(bytes_of(string))


def path_of(string: c.vct_string) -> str:
    return os.fsdecode(bytes_of(string))


def unsigned(value: int, bits: int) -> int:
    """ctypes would drop the bits that do not fit."""
    value = operator.index(value)
    if not 0 <= value < 1 << bits:
        raise OverflowError(f"{value} is not between 0 and {(1 << bits) - 1}")
    return value


def to_array(element: Any, values: Iterable[object]) -> tuple[Any, int]:
    """The pointer and the count."""
    listed = list(values)
    return (element * len(listed))(*listed), len(listed)


def listed_by(function: Any, element: Any, *arguments: object) -> list[Any]:
    """Calls a function that fills an array and returns how long it needs to be."""
    room = (element * function(*arguments, None, 0))()
    return list(room[: function(*arguments, room, len(room))])


def expect(value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"expected a vct.{kind.__name__}, not {type(value).__name__}")

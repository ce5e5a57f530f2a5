"""What a `.vctunit` holds, copied into plain values."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _c as c
from ._convert import bytes_of, text_of
from ._reporting import failure
from .enums import PartKind, Section, Status


@dataclass(frozen=True)
class Part:
    """A file inside a unit."""

    kind: PartKind
    is_text: bool
    data: bytes


@dataclass(frozen=True)
class Field:
    """A field of a record, or a parameter of an export. Its type is spelt as in the text format."""

    name: str
    type: str
    offset: int


@dataclass(frozen=True)
class Entry:
    """An export, a record, a binding or an option. `value` is an export's symbol, or an option's value."""

    name: str
    type: str
    value: str
    size: int
    align: int
    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Unit:
    """One module, compiled for one target and one set of option values."""

    name: str
    target: str
    permutation_key: str
    source_hash: str
    is_c_library: bool
    parts: tuple[Part, ...]
    sections: dict[Section, tuple[Entry, ...]]


def read_unit(pointer: int) -> Unit:
    def read(function: Callable[..., int], row: Any, *indices: int) -> Any:
        if (status := function(pointer, *indices, ctypes.byref(row))) != Status.OK:
            raise failure(status, [])
        return row

    def part(index: int) -> Part:
        row = read(c.vct_unit_part, c.vct_part(), index)
        return Part(PartKind(row.kind), row.is_text, bytes_of(row.bytes))

    def entry(section: Section, index: int) -> Entry:
        row = read(c.vct_unit_entry, c.vct_entry(), section, index)
        rows = (read(c.vct_unit_field, c.vct_field(), section, index, field) for field in range(row.field_count))
        fields = tuple(Field(text_of(field.name), text_of(field.type), field.offset) for field in rows)
        return Entry(text_of(row.name), text_of(row.type), text_of(row.value), row.size, row.align, fields)

    info = read(c.vct_unit_describe, c.vct_unit_info())
    return Unit(
        text_of(info.name),
        text_of(info.target),
        text_of(info.permutation_key),
        text_of(info.source_hash),
        info.is_c_library,
        tuple(map(part, range(info.part_count))),
        {it: tuple(entry(it, index) for index in range(c.vct_unit_entry_count(pointer, it))) for it in Section},
    )

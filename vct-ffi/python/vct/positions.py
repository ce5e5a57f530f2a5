"""Places in a front end's source, or failing that in the Python code that is building."""

from __future__ import annotations

import functools
import sys
from types import CodeType, FrameType
from typing import NamedTuple

from . import _c as c
from ._convert import to_string, unsigned


class Position(NamedTuple):
    """A place in a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def position_arguments(position: Position) -> tuple[c.vct_string, int, int]:
    file, line, column = position
    return to_string(file.encode(errors="replace")), unsigned(line, 32), unsigned(column, 32)


def caller() -> tuple[FrameType, int]:
    """The nearest frame outside this package, and how far up it is."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in (__package__, "contextlib"):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def python_position() -> Position:
    frame, _ = caller()
    columns, index = _columns(frame.f_code), frame.f_lasti // 2
    return Position(frame.f_code.co_filename, frame.f_lineno or 1, columns[index] if index < len(columns) else 1)


@functools.lru_cache(maxsize=64)
def _columns(code: CodeType) -> list[int]:
    """The column of each instruction, which Python records from 3.11."""
    return [(column or 0) + 1 for _, _, column, _ in getattr(code, "co_positions", list)()]

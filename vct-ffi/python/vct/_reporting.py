"""Copies diagnostics out of libVCT, and raises them."""

from __future__ import annotations

import linecache
import os
import re
import warnings
from collections.abc import Sequence

from . import _c as c
from ._callbacks import collect
from ._convert import decode, text_of
from .enums import Code, Severity, Status
from .errors import CompileError, CompileWarning, Diagnostic, Error, InternalError, MisuseError, Note, Panic
from .positions import Position, caller

_EXCEPTIONS: dict[int, type[Error]] = {
    Status.MISUSE: MisuseError,
    Status.OUT_OF_MEMORY: InternalError,
    Status.INTERNAL_ERROR: InternalError,
    Status.PANICKED: Panic,
}


def position_of(location: c.vct_location) -> Position | None:
    return Position(text_of(location.file), location.line, location.column) if location.file.length else None


def read_diagnostic(pointer: int) -> Diagnostic:
    def note(index: int) -> Note:
        message = text_of(c.vct_diagnostic_note_message(pointer, index))
        return Note(message, position_of(c.vct_diagnostic_note_location(pointer, index)))

    def render(is_colored: bool) -> str:
        lines = decode(collect(c.vct_diagnostic_render, pointer, is_colored)[1]).rstrip("\n").split("\n")
        after = next((index + 1 for index, line in enumerate(lines) if str(position) in line), len(lines))
        return "\n".join(lines[:after] + excerpt + lines[after:])

    location = c.vct_diagnostic_location(pointer)
    position, source_line, excerpt = position_of(location), text_of(location.source_line), []
    # libVCT has only the text that it has parsed, and Python knows how to find the rest.
    if position and not source_line and (source_line := _source_line(position)):
        margin = re.sub(r"[^\t]", " ", source_line[: max(position.column - 1, 0)])
        excerpt = [f"    {source_line}", f"    {margin}^"]
    return Diagnostic(
        Severity(c.vct_diagnostic_severity(pointer)),
        Code(c.vct_diagnostic_code(pointer)),
        text_of(c.vct_diagnostic_message(pointer)),
        position,
        text_of(c.vct_diagnostic_remedy(pointer)),
        source_line,
        tuple(map(note, range(c.vct_diagnostic_note_count(pointer)))),
        render(False),
        render(True),
    )


def _source_line(position: Position) -> str:
    if not os.path.isfile(position.file):
        return ""
    linecache.checkcache(position.file)
    try:
        return linecache.getline(position.file, position.line).rstrip()
    except (SyntaxError, UnicodeError):
        return ""


def take_diagnostics(context: int) -> list[Diagnostic]:
    count = c.vct_context_diagnostic_count(context)
    try:
        return [read_diagnostic(c.vct_context_diagnostic(context, index)) for index in range(count)]
    finally:
        c.vct_context_clear_diagnostics(context)


def failure(status: int, diagnostics: Sequence[Diagnostic]) -> Error:
    message = "\n".join(map(str, diagnostics)) or f"the call failed with {Status(status).name}"
    return _EXCEPTIONS.get(status, CompileError)(message, diagnostics)


def report(context: int, status: int) -> None:
    """Empties the context's list after a call: into an exception if that failed, and otherwise into warnings."""
    diagnostics = take_diagnostics(context)
    if status != Status.OK:
        raise failure(status, diagnostics)
    for diagnostic in diagnostics:
        warnings.warn(CompileWarning(diagnostic), stacklevel=caller()[1])


def status_of(pointer: int) -> Status:
    return Status.OK if pointer else Status.ERROR

"""Diagnostics, and the exceptions and warnings that carry them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from . import _c as c
from ._convert import text_of
from .enums import Code, Severity
from .positions import Position


@dataclass(frozen=True)
class Note:
    """A further fact about a diagnostic, such as a step of a call chain."""

    message: str
    position: Position | None


@dataclass(frozen=True)
class Diagnostic:
    """One error or warning. `str` gives it as the `vct` command shows it, and `colored` adds ANSI colours."""

    severity: Severity
    code: Code
    message: str
    position: Position | None
    remedy: str = ""
    source_line: str = ""
    notes: tuple[Note, ...] = ()
    text: str = field(default="", repr=False)
    colored: str = field(default="", repr=False)

    @property
    def id(self) -> str:
        """The id of its code, such as `E0301`."""
        return text_of(c.vct_code_id(self.code))

    @property
    def name(self) -> str:
        """The name of its code, such as `type-mismatch`."""
        return text_of(c.vct_code_name(self.code))

    @property
    def description(self) -> str:
        """What its code means."""
        return text_of(c.vct_code_description(self.code))

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """What every exception of this package derives from. `diagnostics` has all that libVCT said, in order."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


class CompileError(Error):
    """The program has an error, or a file or the system compiler failed."""


class MisuseError(Error):
    """The API was used wrongly, as when an expression is used twice or belongs to another body."""


class ClosedError(MisuseError):
    """The object, or what owned it, has been closed, finished or removed."""


class InternalError(Error):
    """libVCT found a fault in itself, or ran out of memory."""


class Panic(Error):
    """Compiled code panicked. The JIT can still be used."""

    @property
    def message(self) -> str:
        """What it panicked with, such as `division by zero`."""
        return self.diagnostics[-1].message

    @property
    def position(self) -> Position | None:
        """Where it panicked."""
        return self.diagnostics[-1].position


class CompileWarning(UserWarning):
    """How a warning from a call that succeeded reaches Python's `warnings`."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic

"""The functions and globals of a JIT, as Python sees them."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _c as c
from ._bridges import Convention, take_panic
from ._codecs import Codec, Loan, Symbol
from ._host_functions import Entry
from ._lifetimes import Handle
from .enums import Code, Severity, Status, TraitKind
from .errors import Diagnostic, MisuseError, Panic

if TYPE_CHECKING:
    from .jit import Jit


class Export(NamedTuple):
    """What is kept of a `pub` item, since its module may be closed."""

    name: str
    type: str
    unit: Handle
    address: int
    # Or why Python cannot use it.
    access: Convention | Codec | str
    is_function: bool
    traits: frozenset[TraitKind]


class _Exported(Symbol):
    def __init__(self, jit: Jit, export: Export) -> None:
        self._jit, self._export, self._unit = jit, export, export.unit
        self.name, self.type = export.name, export.type

    @property
    def address(self) -> int:
        """Where it is, until its unit is removed. A panic in a function that is called by its address is uncaught."""
        self._unit.pin()
        try:
            return self._locate()
        finally:
            self._unit.unpin()

    def _locate(self) -> int:
        if TraitKind.THREAD_LOCAL not in self._export.traits:
            return self._export.address
        with self._unit.guard:
            if self._jit._exports[self.name][-1] is not self._export:
                raise MisuseError(f"a later unit hides the thread-local `{self.name}`")
            return self._jit._lookup(self.name)

    def __repr__(self) -> str:
        return f"<vct.{type(self).__name__} {self.name}: {self.type}>"


class CompiledFunction(_Exported):
    """A function that checks and converts its arguments by its signature, and raises `Panic` if it panics.

    Other threads run while it does. It keeps its JIT alive, and raises `ClosedError` once its unit is removed.
    """

    def __call__(self, *arguments: object) -> Any:
        convention = self._export.access
        if not isinstance(convention, Convention):
            raise TypeError(f"Python cannot call `{self.name}`: {convention}")
        if len(arguments) != len(convention.parameters):
            raise TypeError(f"`{self.name}` is a `{self.type}`, but is given {len(arguments)} argument(s)")
        jit, loan = self._jit, Loan(self._jit._handle, {})
        pointer = self._unit.pin()
        try:
            bridge, frame = jit._caller(convention), convention.new_frame(self._locate(), arguments, loan)
            with Entry() as entry:
                status = c.vct_jit_call(pointer, bridge, frame)
                panic = take_panic(frame.raw)
            if status != Status.OK:
                with jit._handle.guard:
                    jit.context._report(status)
            if panic is None:
                return convention.result_in(frame.raw)
        except ctypes.ArgumentError as error:
            # ctypes gives no other sign that the limit was met while it converted an argument.
            if "RecursionError" in str(error):
                raise RecursionError("maximum recursion depth exceeded while calling compiled code") from None
            raise
        finally:
            loan.unpin()
            self._unit.unpin()
        message, position = panic
        entry.raise_cause_of(message)
        text = f"{position}: panic: {message}" if position else f"panic: {message}"
        raise Panic(text, [Diagnostic(Severity.ERROR, Code.PANICKED, message, position, text=text, colored=text)])


class CompiledGlobal(_Exported):
    """A global. It keeps its JIT alive, and raises `ClosedError` once its unit is removed."""

    @property
    def value(self) -> Any:
        """A copy of what it holds. Assign to this to change it."""
        codec = self._codec()
        self._unit.pin()
        try:
            return codec.decode(ctypes.string_at(self._locate(), codec.size))
        finally:
            self._unit.unpin()

    @value.setter
    def value(self, value: Any) -> None:
        if TraitKind.READ_ONLY in self._export.traits:
            raise AttributeError(f"`{self.name}` is read-only")
        codec, loan = self._codec(), self._jit._lasting_loan()
        self._unit.pin()
        try:
            ctypes.memmove(self._locate(), codec.encode(value, loan), codec.size)
        finally:
            loan.unpin()
            self._unit.unpin()

    def _codec(self) -> Codec:
        if not isinstance(self._export.access, Codec):
            raise TypeError(f"Python cannot use `{self.name}`: {self._export.access}")
        return self._export.access

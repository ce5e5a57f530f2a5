"""Runs modules inside this process."""

from __future__ import annotations

import atexit
import ctypes
import itertools
import time
import weakref
from collections.abc import Callable
from typing import Any

from . import _c as c
from ._bridges import Convention
from ._codecs import Codec, Loan, address_of, codec_of
from ._convert import expect, to_string
from ._host_functions import Entry, dispatcher, is_exiting
from ._lifetimes import Handle, Resource
from ._reporting import report, take_diagnostics
from ._streams import flush_c
from ._type_table import read_type, type_handle
from .config import Config, borrowed
from .context import Context
from .enums import PanicStrategy, Status, TraitKind
from .errors import Error, MisuseError, Panic
from .items import Definition, Function, Global
from .module import Module
from .symbols import CompiledFunction, CompiledGlobal, Export
from .types import Signature, Type

_ItemTraits = dict[TraitKind, tuple[object, ...]]
_bridge_numbers = itertools.count()
_live: weakref.WeakSet[Jit] = weakref.WeakSet()


class JitUnit:
    """A module that a JIT has loaded. It stays until `Jit.remove`, or the end of a `with` block around it."""

    def __init__(self, jit: Jit, handle: Handle, unit: c.vct_jit_unit, names: list[str]) -> None:
        self._jit, self._handle, self._id, self._names = jit, handle, unit, names

    def __enter__(self) -> JitUnit:
        return self

    def __exit__(self, *exception: object) -> None:
        if not (self._handle.is_closed or self._jit._handle.is_closed):
            self._jit.remove(self)


class Jit(Resource):
    """Compiles modules into this process, with no system compiler. `jit["name"]` is a `pub` function or global.

    An `extern` means the newest unit's item of that name, or else what `define` gave, or else a symbol of the process.
    """

    def __init__(self, context: Context, config: Config | None = None) -> None:
        expect(context, Context)
        self.context = context
        self._exports: dict[str, list[Export]] = {}
        self._callables: dict[str, Callable[..., object]] = {}
        # The bridges that have been compiled: into each type of function, and out to each callable.
        self._callers: dict[str, Any] = {}
        self._callees: dict[object, int] = {}
        # What compiled code may point to. The handle holds it too, since that may outlive this object.
        self._kept: dict[object, object] = {}
        with context._handle.guard, borrowed(config) as settings:
            if (config.panic_strategy if config else context._panic_strategy) == PanicStrategy.ABORT:
                raise MisuseError("under `-fpanic=abort` a panic would end Python, so a JIT cannot have that setting")
            owner = context._handle.pointer
            self._handle = context._adopt("JIT", c.vct_jit_create(owner, settings), _destroyer(owner, self._kept))
            self._handle.outlasts_reset = True
        _live.add(self)

    def define(self, name: str, target: Any, signature: Signature | None = None) -> None:
        """Gives an `extern` its meaning, in the units that are added from now on.

        The target is a Python callable, an address, a buffer, or an object of ctypes. A callable is typed by each
        module's declaration, and needs a `signature` only if an imported library declares it. Its exception becomes a
        panic, and if nothing catches that, comes out of the call that Python made.
        """
        with self._handle.guard:
            if not callable(target) or isinstance(target, getattr(ctypes, "_CFuncPtr")):
                loan = self._lasting_loan()
                try:
                    self._define(name, address_of(target, loan))
                finally:
                    loan.unpin()
                self._callables.pop(name, None)
                return
            if signature is not None:
                expect(signature, Signature)
                with self.context.module("python") as module:
                    self._define_callable(name, target, module, read_type(module, type_handle(module, signature)))
            self._callables[name] = target

    def add(self, module: Module) -> JitUnit:
        """Compiles and links a module, and runs its `init` functions. On failure the JIT is as it was.

        The module may be closed afterwards. Its `pub` items hide those of earlier units.
        """
        with self._handle.guard:
            self.context._pointer_of(module)
            candidates = []
            for item in module:
                if isinstance(item, (Function, Global)):
                    traits: _ItemTraits = {trait.kind: trait.arguments for trait in item.traits}
                    name = str(traits.get(TraitKind.LINK_NAME, [item.name])[0])
                    if isinstance(item, Function) and name in self._callables:
                        self._define_callable(name, self._callables[name], module, item.signature)
                    candidates.append((item, name, traits, self._lookup(name)))
            unit = c.vct_jit_unit()
            try:
                with Entry() as entry:
                    arguments = self._handle.pointer, module._handle.pointer, ctypes.byref(unit)
                    self._report(self._handle.guard.calling_back(c.vct_jit_add, *arguments), entry)
            finally:
                # Even a success can raise, as when Python's warnings are errors.
                if unit.bits:
                    handle, names = Handle("unit", self._handle.pointer, lambda jit: None, self._handle), []
                    # An item is the unit's own, and `pub`, if its name now means something else.
                    for item, name, traits, before in candidates:
                        if (address := self._lookup(name)) != before:
                            self._exports.setdefault(name, []).append(_export(item, name, traits, handle, address))
                            names.append(name)
            return JitUnit(self, handle, unit, names)

    def remove(self, unit: JitUnit) -> None:
        """Runs a unit's `finalize` functions and frees it. It is refused while it runs, or a later unit uses it."""
        expect(unit, JitUnit)
        handle = unit._handle
        with self._handle.guard:
            if handle.parent is not self._handle:
                raise MisuseError("the unit belongs to another JIT")
            jit = handle.pointer
            # This comes first, so that a call which has not pinned the unit yet never will.
            handle.is_closed = True
            if handle.pins or handle in self._kept:
                handle.is_closed = False
                reason = "compiled code was given an address in it" if handle in self._kept else "a call is using it"
                raise MisuseError(f"the unit cannot be removed, since {reason}")
            with Entry() as entry:
                status = Status(self._handle.guard.calling_back(c.vct_jit_remove, jit, unit._id))
                if status in (Status.ERROR, Status.MISUSE):
                    handle.is_closed = False
                else:
                    self._forget(unit)
                self._report(status, entry)

    def __getitem__(self, name: str) -> Any:
        with self._handle.guard:
            if not self._lookup(name) or name not in self._exports:
                raise KeyError(name)
            export = self._exports[name][-1]
        return (CompiledFunction if export.is_function else CompiledGlobal)(self, export)

    def __contains__(self, name: str) -> bool:
        with self._handle.guard:
            return bool(self._lookup(name)) and name in self._exports

    def _forget(self, unit: JitUnit) -> None:
        unit._handle.release()
        for name in unit._names:
            self._exports[name] = [export for export in self._exports[name] if export.unit is not unit._handle]
            if not self._exports[name]:
                del self._exports[name]

    def _lookup(self, name: str) -> int:
        return c.vct_jit_lookup(self._handle.pointer, to_string(name))

    def _define(self, name: str, address: int) -> None:
        self.context._report(c.vct_jit_define(self._handle.pointer, to_string(name), address))

    def _report(self, status: int, entry: Entry) -> None:
        try:
            self.context._report(status)
            return
        except Panic as panic:
            failure = panic
        entry.raise_cause_of(failure.message)
        raise failure

    def _lasting_loan(self) -> Loan:
        return Loan(self._handle, self._kept)

    def _caller(self, convention: Convention) -> Any:
        if convention.type not in self._callers:
            with self._handle.guard:
                self._callers[convention.type] = c.vct_jit_fn(self._add_bridge(convention.caller))
        return self._callers[convention.type]

    def _define_callable(self, name: str, target: Callable[..., object], module: Module, signature: Type) -> None:
        assert isinstance(signature, Signature)
        try:
            convention = Convention(module, signature)
        except TypeError as error:
            raise TypeError(f"`{name}` cannot be a Python callable: {error}") from None
        key = id(target), convention.identity
        if key not in self._callees:
            dispatch = self._kept[key] = dispatcher(target, convention, self._handle, self._kept)
            address = ctypes.cast(dispatch, ctypes.c_void_p).value or 0
            self._callees[key] = self._add_bridge(lambda bridge: convention.callee(bridge, address))
        self._define(name, self._callees[key])

    def _add_bridge(self, write: Callable[[str], str]) -> int:
        name = f"vct.python.{next(_bridge_numbers)}"
        with self.context.parse("<python>", write(name)) as module:
            status = c.vct_jit_add(self._handle.pointer, module._handle.pointer, None)
            if status != Status.OK:
                self.context._report(status)
            take_diagnostics(self.context._handle.pointer)
        return self._lookup(name)


def _export(item: Definition, name: str, traits: _ItemTraits, unit: Handle, address: int) -> Export:
    access: Convention | Codec | str
    try:
        module = item.module
        access = Convention(module, item.signature) if isinstance(item, Function) else codec_of(module, item.type)
    except (TypeError, Error, RecursionError) as error:
        access = str(error)
    return Export(name, str(item.type), unit, address, access, isinstance(item, Function), frozenset(traits))


def _destroyer(context: int, kept: dict[object, object]) -> Callable[[int], None]:
    def destroy(jit: int) -> None:
        c.vct_jit_destroy(jit)
        kept.clear()
        flush_c()
        # There may be no caller to raise to, so a panic in a `finalize` function is a warning.
        report(context, Status.OK)

    return destroy


@atexit.register
def _close_all() -> None:
    """`finalize` functions and other threads may call Python, which is only possible for a little longer."""
    handles = [jit._handle for jit in _live]
    for handle in handles:
        handle.close()
    is_exiting.set()
    deadline = time.monotonic() + 0.5
    while any(handle.pins for handle in handles) and time.monotonic() < deadline:
        time.sleep(0.01)

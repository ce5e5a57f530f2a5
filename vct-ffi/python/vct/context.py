"""Contexts, which own modules, builds and JITs."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from . import _c as c
from ._callbacks import collect
from ._convert import expect, to_string
from ._lifetimes import Handle, Resource
from ._reporting import report, status_of
from .config import Config, borrowed
from .errors import MisuseError
from .module import Module
from .units import Unit, read_unit


class Context(Resource):
    """Owns modules, builds and JITs, and has the settings that they use unless they are given others.

    Any thread may use it. Its calls take turns, so give each thread a context to compile in parallel.
    """

    def __init__(self, config: Config | None = None) -> None:
        with borrowed(config) as settings:
            self._handle = Handle("context", c.vct_context_create(settings), c.vct_context_destroy)
            self._panic_strategy = c.vct_config_panic_strategy(settings)

    def module(self, name: str) -> Module:
        """Starts an empty module."""
        return self._module(c.vct_module_create, name)

    def parse(self, name: str, text: str | bytes) -> Module:
        """Reads a module from HIR text, which diagnostics and panics call `name`."""
        return self._module(c.vct_module_parse, name, text)

    def import_llvm(self, name: str, text: str | bytes) -> Module:
        """Reads a module from the textual LLVM IR that clang writes for C."""
        return self._module(c.vct_module_import_llvm, name, text)

    def add_library(self, name: str, data: bytes, *, replace: bool = False) -> None:
        """Lets later modules import the `.vctlib` in `data`. With `replace`, it takes the place of a namesake."""
        add = c.vct_context_replace_library if replace else c.vct_context_add_library
        with self._handle.guard:
            self._report(add(self._handle.pointer, to_string(name), to_string(data)))

    def inspect(self, name: str, data: bytes) -> Any:
        """What `vct -inspect` says of a library or a unit, as parsed JSON."""
        with self._handle.guard:
            status, text = collect(c.vct_context_inspect, self._handle.pointer, to_string(name), to_string(data))
            self._report(status)
        return json.loads(text)

    def read_unit(self, name: str, data: bytes) -> Unit:
        """Reads the `.vctunit` in `data`."""
        with self._handle.guard:
            pointer = c.vct_unit_read(self._handle.pointer, to_string(name), to_string(data))
            try:
                self._report(status_of(pointer))
                return read_unit(pointer)
            finally:
                c.vct_unit_destroy(pointer)

    def reset(self) -> None:
        """Closes its modules and builds, and keeps their memory for later ones. Its libraries and JITs stay."""
        with self._handle.guard:
            for child in list(self._handle.children):
                if not child.outlasts_reset:
                    child.close()
        with self._handle.guard:
            # One that is still in use is destroyed later, by itself.
            if all(child.outlasts_reset for child in self._handle.children):
                self._report(c.vct_context_reset(self._handle.pointer))

    def _module(self, create: Callable[..., int], *texts: str | bytes) -> Module:
        with self._handle.guard:
            pointer = create(self._handle.pointer, *map(to_string, texts))
            module = Module(self, self._adopt("module", pointer, c.vct_module_destroy))
            self._report(status_of(pointer))
            return module

    def _adopt(self, what: str, pointer: int, destroy: Callable[[int], object]) -> Handle:
        if not pointer:
            self._report(status_of(pointer))
        return Handle(what, pointer, destroy, self._handle)

    def _pointer_of(self, module: Module) -> int:
        expect(module, Module)
        if module._handle.guard is not self._handle.guard:
            raise MisuseError(f"the module `{module.name}` belongs to another context")
        return module._handle.pointer

    def _report(self, status: int) -> None:
        report(self._handle.pointer, status)

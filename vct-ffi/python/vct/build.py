"""Builds: inputs, and the ways to compile them ahead of time."""

from __future__ import annotations

import ctypes
import io
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from . import _c as c
from ._callbacks import Callbacks
from ._convert import PathLike, bytes_of, expect, path_of, text_of, to_array, to_path, to_string
from ._lifetimes import Resource
from ._reporting import position_of
from ._streams import flush_python
from .config import Config, borrowed
from .context import Context
from .enums import Product, Status, TraitKind
from .errors import ClosedError, MisuseError
from .expressions import Node
from .items import Function, Item
from .module import Module
from .positions import Position
from .traits import Trait


@dataclass(frozen=True, eq=False)
class Outcome:
    """How a request, such as `inline`, ended. It has no item if its input was a file or a text."""

    request: TraitKind
    must: bool
    is_honoured: bool
    reason: str
    item: Item | None
    is_on_node: bool
    position: Position | None


@dataclass(frozen=True)
class Interpreted:
    """What a program did under `Build.interpret`."""

    status: int
    stdout: bytes
    stderr: bytes


class Build(Resource):
    """Inputs and settings: `Build(context, module).to_file("program")`. Each method that makes something compiles anew.

    Errors raise `CompileError`, and warnings go to Python's `warnings` as `CompileWarning`. `on_command` is given each
    command before it runs, perhaps on another thread.
    """

    def __init__(
        self,
        context: Context,
        *modules: Module,
        config: Config | None = None,
        on_command: Callable[[list[str]], object] | None = None,
    ) -> None:
        expect(context, Context)
        self.context, self._on_command = context, on_command
        self._modules: list[Module] = []
        with context._handle.guard, borrowed(config) as settings:
            pointer = c.vct_build_create(context._handle.pointer, settings)
            self._handle = context._adopt("build", pointer, c.vct_build_destroy)
        for module in modules:
            self.add_module(module)

    def add_module(self, module: Module) -> None:
        """Adds a module of the same context. Compiling it does not change it."""
        with self._using() as build:
            pointer = self.context._pointer_of(module)
            self._modules.append(module)
            self.context._report(c.vct_build_add_module(build, pointer))

    def add_source(self, name: str, text: str | bytes) -> None:
        """Adds HIR text, LLVM IR, a library or a unit."""
        with self._using() as build:
            self.context._report(c.vct_build_add_source(build, to_string(name), to_string(text)))

    def add_file(self, path: PathLike) -> None:
        """Adds any file that `vct` takes. It is read when the build runs."""
        with self._using() as build:
            self.context._report(c.vct_build_add_file(build, to_path(path)))

    def check(self) -> None:
        """Checks every input, and makes nothing."""
        self._run(Callbacks(self.stop), c.vct_build_check)

    def to_file(self, path: PathLike, product: Product = Product.EXECUTABLE) -> None:
        """Writes a product. A failure leaves no partial file, and leaves an older one as it was."""
        self._run(Callbacks(self.stop), c.vct_build_to_file, Product(product), to_path(path))

    def to_bytes(self, product: Product = Product.OBJECT) -> bytes:
        """Makes a product in memory."""
        with self._using():
            buffer = c.vct_string()
            self._run(Callbacks(self.stop), c.vct_build_to_buffer, Product(product), ctypes.byref(buffer))
            return bytes_of(buffer)

    def write(self, stream: IO[bytes], product: Product) -> None:
        """Streams a product to a binary file."""
        callbacks = Callbacks()
        self._run(callbacks, c.vct_build_write, Product(product), callbacks.writer(stream.write), None)

    def each_to_folder(
        self, folder: PathLike, product: Product, on_done: Callable[[str, bool], object] = lambda path, written: None
    ) -> None:
        """Writes a product for each input apart. `on_done` is given each output's path, and whether it was written."""
        callbacks = Callbacks(self.stop)
        done = callbacks.wrap(c.vct_done_fn, lambda path, is_written: on_done(path_of(path), is_written))
        self._run(callbacks, c.vct_build_each_to_folder, Product(product), to_path(folder), done, None)

    def run(self, *arguments: PathLike) -> int:
        """Links the program and runs it with this process's streams. Gives its status, or 128 plus its signal."""
        flush_python()
        status, words = ctypes.c_int(), to_array(c.vct_string, map(to_path, arguments))
        self._run(Callbacks(self.stop), c.vct_build_run, *words, ctypes.byref(status))
        return status.value

    def interpret(self, argv: Sequence[PathLike] = ("program",)) -> Interpreted:
        """Runs the one input in the compile-time engine, with no system compiler."""
        callbacks, status, stdout, stderr = Callbacks(), ctypes.c_int(), io.BytesIO(), io.BytesIO()
        words = to_array(c.vct_string, map(to_path, argv))
        writers = callbacks.writer(stdout.write), callbacks.writer(stderr.write)
        self._run(callbacks, c.vct_build_interpret, *words, *writers, None, ctypes.byref(status))
        return Interpreted(status.value, stdout.getvalue(), stderr.getvalue())

    def stop(self) -> None:
        """Stops the build for good. Another thread or a callback may call this while it runs."""
        with suppress(ClosedError):
            pointer = self._handle.pin()
            try:
                c.vct_build_stop(pointer)
            finally:
                self._handle.unpin()

    @property
    def remarks(self) -> str:
        """What `-remarks` and `-print-after` said in the last run."""
        return self._text(c.vct_build_remarks)

    @property
    def time_report(self) -> str:
        """The table of `-ftime-report`, for the last run."""
        return self._text(c.vct_build_time_report)

    def outcomes(self, of: Item | Node | None = None) -> list[Outcome]:
        """How the requests of the last run ended: all of them, or those on one item or node."""
        with self._using() as build:
            def find(index: int) -> int:
                if of is None:
                    return c.vct_build_outcome(build, index)
                if isinstance(of, Item):
                    return c.vct_build_item_outcome(build, of._id, index)
                return c.vct_build_node_outcome(build, of._id, index)

            pointers = list(itertools.takewhile(bool, map(find, itertools.count())))
            self._report_query()
            return [self._outcome(pointer) for pointer in pointers]

    def inferred(self, function: Function, attribute: TraitKind | str) -> bool:
        """Whether the last run found that a function is `pure`, `read_only`, `no_return` or `no_panic`."""
        expect(function, Function)
        with self._using() as build:
            holds = ctypes.c_bool()
            self.context._report(c.vct_build_inferred(build, function._id, Trait(attribute).kind, ctypes.byref(holds)))
            return holds.value

    @contextmanager
    def _using(self) -> Iterator[int]:
        with self._handle.guard:
            for module in self._modules:
                self.context._pointer_of(module)
            yield self._handle.pointer

    def _run(self, callbacks: Callbacks, function: Callable[..., int], *arguments: object) -> None:
        def show(words: Any, count: int) -> None:
            if self._on_command:
                self._on_command([path_of(word) for word in words[:count]])

        with self._using() as build:
            context, observer = self.context._handle.pointer, callbacks.wrap(c.vct_command_fn, show)
            c.vct_build_observe_commands(build, observer, None)
            try:
                with callbacks:
                    status = self._handle.guard.calling_back(function, build, *arguments)
            except BaseException:
                # They only say that a callback failed.
                c.vct_context_clear_diagnostics(context)
                raise
            finally:
                c.vct_build_observe_commands(build, c.vct_command_fn(), None)
            self.context._report(status)

    def _text(self, function: Callable[..., c.vct_string]) -> str:
        with self._using() as build:
            text = text_of(function(build))
            self._report_query()
            return text

    def _report_query(self) -> None:
        """For a call that has no status, and says nothing unless it was misused."""
        has_failed = c.vct_context_diagnostic_count(self.context._handle.pointer)
        self.context._report(Status.MISUSE if has_failed else Status.OK)

    def _outcome(self, pointer: int) -> Outcome:
        item = None
        for module in self._modules:
            with suppress(MisuseError):
                item = module._item(c.vct_outcome_item(pointer))
        return Outcome(
            TraitKind(c.vct_outcome_request(pointer)),
            c.vct_outcome_is_must(pointer),
            c.vct_outcome_is_honoured(pointer),
            text_of(c.vct_outcome_reason(pointer)),
            item,
            bool(c.vct_outcome_node(pointer).bits),
            position_of(c.vct_outcome_location(pointer)),
        )

"""Runs Python code beneath a call into libVCT. ctypes would print an exception there and forget it."""

from __future__ import annotations

import ctypes
import signal
import threading
from collections.abc import Callable
from typing import Any

from . import _c as c


class _Thread(threading.local):
    is_in_callback = False


this_thread = _Thread()


class Callbacks:
    """A `with` block around the call, which raises the first exception of its callbacks when it ends."""

    def __init__(self, on_failure: Callable[[], object] = lambda: None) -> None:
        self._on_failure = on_failure
        self._raised: list[BaseException] = []
        self._interrupt_handler: Any = None

    def __enter__(self) -> Callbacks:
        # Ctrl-C would be raised on entry to a callback, before any `try`, and a piece of output would go missing.
        handler = signal.getsignal(signal.SIGINT)
        if callable(handler) and threading.current_thread() is threading.main_thread():
            self._interrupt_handler = handler
            signal.signal(signal.SIGINT, lambda *arguments: self._run(self._interrupt_handler, *arguments))
        return self

    def __exit__(self, *exception: object) -> None:
        if self._interrupt_handler:
            signal.signal(signal.SIGINT, self._interrupt_handler)
        if self._raised:
            raise self._raised[0] from None

    def wrap(self, prototype: Any, function: Callable[..., object]) -> Any:
        """A C function that drops its `user` argument, and returns whether all is well."""
        return prototype(lambda user, *arguments: not self._raised and self._run(function, *arguments))

    def writer(self, write: Callable[[bytes], object]) -> Any:
        return self.wrap(c.vct_write_fn, lambda data, length: write(ctypes.string_at(data, length)))

    def _run(self, function: Callable[..., object], *arguments: object) -> bool:
        outer, this_thread.is_in_callback = this_thread.is_in_callback, True
        try:
            function(*arguments)
            return True
        except BaseException as error:
            self._raised.append(error)
            self._on_failure()
            return False
        finally:
            this_thread.is_in_callback = outer


def collect(function: Callable[..., int], *arguments: object) -> tuple[int, bytes]:
    """Calls a function whose last parameters are a writer and its `user`. Gives its status and what it wrote."""
    pieces: list[bytes] = []
    with Callbacks() as callbacks:
        status = function(*arguments, callbacks.writer(pieces.append), None)
    return status, b"".join(pieces)

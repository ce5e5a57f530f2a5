"""Python callables that compiled code calls, and the way back for their exceptions."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from typing import Any

from ._bridges import CALLBACK_HEAD, Convention
from ._codecs import Loan
from ._lifetimes import Handle
from ._streams import flush_c, flush_python
from .errors import ClosedError

_DISPATCH = ctypes.CFUNCTYPE(None, ctypes.c_void_p)

is_exiting = threading.Event()


class Entry:
    """A `with` block around a call from Python into compiled code. It learns of the exceptions beneath it."""

    def __init__(self) -> None:
        # The last exception that became a panic, and that panic's message.
        self._thrown: tuple[BaseException, bytes] | None = None
        # One that compiled code must not swallow, or could not be told of.
        self._owed: BaseException | None = None

    def __enter__(self) -> Entry:
        flush_python()
        _this_thread.entries.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _this_thread.entries.pop()
        flush_c()
        if self._owed:
            raise self._owed

    def record(self, error: BaseException, may_panic: bool) -> bytes:
        """Gives the message to panic with, which lasts until the next one."""
        if not may_panic or not isinstance(error, Exception):
            self._owed = self._owed or error
        self._thrown = error, ascii(error).replace("\0", "").encode()
        return self._thrown[1]

    def raise_cause_of(self, message: str) -> None:
        """Raises the exception that a panic with this message stands for, if there is one."""
        if self._thrown and self._thrown[1].decode() in message:
            raise self._thrown[0]


class _Thread(threading.local):
    def __init__(self) -> None:
        self.entries: list[Entry] = []


_this_thread = _Thread()


def dispatcher(function: Callable[..., object], convention: Convention, jit: Handle, kept: dict[object, object]) -> Any:
    """The C function that the bridge of `Convention.callee` calls. What its results point to goes into `kept`."""

    def dispatch(address: int) -> None:
        frame = memoryview((ctypes.c_char * convention.size).from_address(address)).cast("B")
        entries, loan = _this_thread.entries, Loan(jit, kept)
        if not entries:
            # No call from Python is waiting on this thread, so a panic would end the process.
            CALLBACK_HEAD.pack_into(frame, 0, 0)
        try:
            if is_exiting.is_set():
                raise ClosedError("Python is exiting")
            flush_c()
            result = function(*convention.arguments_in(bytes(frame)))
            if size := convention.result.size:
                frame[convention.result_offset:convention.result_offset + size] = convention.result.encode(result, loan)
            CALLBACK_HEAD.pack_into(frame, 0, 0)
        except BaseException as error:
            if not entries:
                raise
            message = ctypes.c_char_p(entries[-1].record(error, convention.may_panic))
            frame[:CALLBACK_HEAD.size] = bytes(message)
        finally:
            loan.unpin()
            flush_python()

    return _DISPATCH(dispatch)

"""Keeps every C object alive for as long as a call is using it, whatever threads and the collector do.

The C objects of a context form a tree of handles, with one guard. A pointer is read only under the guard or a pin, and
reading it fails once the handle or one above it is closed. Closing only marks a handle, so it never waits and may
happen anywhere, even in a finaliser in the middle of a call. The object is destroyed, children first, as soon as the
guard is free and nothing beneath it is pinned.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import NoReturn, TypeVar

from ._callbacks import this_thread
from .errors import ClosedError, MisuseError

T = TypeVar("T")
R = TypeVar("R", bound="Resource")


class Guard:
    """A lock that one thread may take again, except from a callback beneath a call into libVCT."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._is_calling_back = False
        self.doomed: list[Handle] = []

    def __enter__(self) -> None:
        # A build's own threads run callbacks too, while the thread that holds the lock waits for them.
        if self._lock.acquire(blocking=not this_thread.is_in_callback):
            if not self._is_calling_back:
                self._depth += 1
                return
            self._lock.release()
        raise MisuseError("a callback cannot use a context that is in the middle of a call")

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
        self._lock.release()
        if self.doomed:
            self.sweep()

    def calling_back(self, function: Callable[..., T], *arguments: object) -> T:
        """Makes a call, under the guard, that may run the user's Python code."""
        self._is_calling_back = True
        try:
            return function(*arguments)
        finally:
            self._is_calling_back = False

    def sweep(self) -> None:
        """Destroys what is closed and unpinned. If the guard is taken, whoever has it does so on leaving."""
        while any(not handle.pins for handle in self.doomed) and self._lock.acquire(blocking=False):
            self._depth += 1
            try:
                if self._depth > 1:
                    return
                for handle in [handle for handle in self.doomed if not handle.pins]:
                    self.doomed.remove(handle)
                    self.calling_back(handle.destroy)
            finally:
                self._depth -= 1
                self._lock.release()


class Handle:
    """One C object. A child is made under its parent's guard."""

    def __init__(self, what: str, pointer: int, destroy: Callable[[int], object], parent: Handle | None = None) -> None:
        if not pointer:
            raise MemoryError(f"libVCT could not make a {what}")
        self._what, self._pointer, self._destroy, self.parent = what, pointer, destroy, parent
        self._ancestors: tuple[Handle, ...] = (parent, *parent._ancestors) if parent else ()
        self.guard: Guard = parent.guard if parent else Guard()
        self.children: dict[Handle, None] = {}
        # A list, since its `append` and `pop` are atomic.
        self.pins: list[None] = []
        self.is_closed = False
        self.outlasts_reset = False
        if parent:
            parent.children[self] = None

    @property
    def pointer(self) -> int:
        for handle in (self, *self._ancestors):
            if handle.is_closed:
                raise ClosedError(f"the {handle._what} is closed")
        return self._pointer

    def pin(self) -> int:
        """Gives the pointer for use outside the guard, until `unpin`."""
        # Closing marks and then looks for pins, so with the opposite order here one of the two sees the other.
        for handle in (self, *self._ancestors):
            handle.pins.append(None)
        try:
            return self.pointer
        except ClosedError:
            self.unpin()
            raise

    def unpin(self) -> None:
        for handle in (self, *self._ancestors):
            handle.pins.pop()
        if self.guard.doomed:
            self.guard.sweep()

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            self.guard.doomed.append(self)
            self.guard.sweep()

    def release(self) -> int:
        """Gives up the pointer, under the guard, to a call that destroys the object."""
        self.is_closed = True
        pointer, self._pointer = self._pointer, 0
        if self.parent:
            self.parent.children.pop(self, None)
        return pointer

    def destroy(self) -> None:
        for child in reversed(list(self.children)):
            child.destroy()
        if pointer := self.release():
            self._destroy(pointer)


class Resource:
    """An object that `close`, the end of a `with` block or the collector frees."""

    _handle: Handle

    def close(self) -> None:
        """Frees it and all that it owns, once no call is using them. Any later use raises `ClosedError`."""
        self._handle.close()

    def __enter__(self: R) -> R:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing() and hasattr(self, "_handle"):
            self._handle.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a vct.{type(self).__name__} cannot be copied or pickled")

"""An attribute of a config that calls C's getter and setter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Setting(Generic[T]):
    def __init__(
        self,
        getter: Callable[..., Any],
        read: Callable[[Any], T],
        setter: Callable[..., int],
        write: Callable[[T], Any],
    ) -> None:
        self._getter, self._read, self._setter, self._write = getter, read, setter, write

    def __get__(self, config: Any, owner: type | None = None) -> T:
        if config is None:
            return self  # type: ignore[return-value]
        with config._handle.guard:
            return self._read(self._getter(config._handle.pointer))

    def __set__(self, config: Any, value: T) -> None:
        config._set(self._setter, self._write(value))

"""The settings of a compilation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from . import _c as c
from ._convert import PathLike, expect, to_array, to_path, to_string
from ._lifetimes import Handle, Resource
from ._reporting import failure, read_diagnostic
from ._settings import Settings
from .enums import Code, CompilerArgument, Status, WarningLevel


class Config(Settings, Resource):
    """Every setting, by `vct`'s own flags or by attribute: `Config("-O2", "-Wall", jobs=4)`.

    Whatever takes a config copies it.
    """

    def __init__(self, *flags: str, **settings: object) -> None:
        self._handle = Handle("config", c.vct_config_create(), c.vct_config_destroy)
        self.apply(*flags)
        for name, value in settings.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        if name != "_handle" and name not in vars(Settings):
            raise AttributeError(f"there is no setting named {name!r}")
        super().__setattr__(name, value)

    def copy(self) -> Config:
        """A config with the same settings, which changes apart from this one."""
        copied = Config.__new__(Config)
        with self._handle.guard:
            copied._handle = Handle("config", c.vct_config_clone(self._handle.pointer), c.vct_config_destroy)
        return copied

    __copy__ = copy

    def apply(self, *flags: str) -> None:
        """Applies flags as `vct` spells them. Every setting has one."""
        self._set(c.vct_config_apply_flags, *to_array(c.vct_string, map(to_path, flags)))

    def set_option(self, name: str, value: str | bool | int | float) -> None:
        """Overrides an `option`, as `-DNAME=VALUE` does."""
        text = str(value).lower() if isinstance(value, bool) else str(value)
        self._set(c.vct_config_set_option, to_string(name), to_string(text))

    def add_compiler_argument(self, argument: PathLike, kind: CompilerArgument = CompilerArgument.VERBATIM) -> None:
        """Appends an argument for the system compiler, as `-Xcc`, `-l` or `-L` does."""
        self._set(c.vct_config_add_compiler_argument, CompilerArgument(kind), to_path(argument))

    def set_warnings(
        self, level: WarningLevel | None = None, *, are_errors: bool | None = None, silent: bool | None = None
    ) -> None:
        """Does what `-Wall` or `-Wextra`, `-Werror` and `-w` do. What is not given stays as it is."""
        if level is not None:
            self._set(c.vct_config_set_warning_level, WarningLevel(level))
        if are_errors is not None:
            self._set(c.vct_config_set_warnings_are_errors, are_errors)
        if silent is not None:
            self._set(c.vct_config_set_silent, silent)

    def set_warning(self, code: Code, is_on: bool = True, *, is_error: bool | None = None) -> None:
        """Switches the warnings with one code on or off, and may say whether they are errors."""
        if is_error is not None:
            self._set(c.vct_config_set_warning_is_error, Code(code), is_error)
        self._set(c.vct_config_set_warning, Code(code), is_on)

    def warns(self, code: Code) -> bool:
        """Whether the warnings with this code are given."""
        with self._handle.guard:
            return c.vct_config_warns(self._handle.pointer, Code(code))

    def _set(self, setter: Callable[..., int], *arguments: object) -> None:
        with self._handle.guard:
            pointer = self._handle.pointer
            if (status := setter(pointer, *arguments)) != Status.OK:
                raise failure(status, [read_diagnostic(c.vct_config_error(pointer))])


@contextmanager
def borrowed(config: Config | None) -> Iterator[int | None]:
    if config is None:
        yield None
    else:
        expect(config, Config)
        with config._handle.guard:
            yield config._handle.pointer

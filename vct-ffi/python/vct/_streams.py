"""Python and C each buffer standard output, so the one is flushed before the other runs."""

import ctypes
import sys

_libc = ctypes.CDLL(None)
_stdout = ctypes.c_void_p.in_dll(_libc, "stdout")


def flush_python() -> None:
    try:
        sys.stdout.flush()
    except (AttributeError, OSError, RuntimeError, ValueError):
        # The stream is missing, closed or broken, which whoever next writes to it finds out.
        pass


def flush_c() -> None:
    _libc.fflush(_stdout)

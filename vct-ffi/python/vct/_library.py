"""Loads the copy of libVCT that is inside the package."""

import ctypes
from pathlib import Path
from typing import Any

try:
    _library = ctypes.CDLL(str(Path(__file__).with_name("libvct.so")))
except OSError as error:
    raise ImportError(f"cannot load libVCT, so install the package from its wheel or with pip: {error}") from error


def bind(name: str, result: Any, *parameters: Any) -> Any:
    function = _library[name]
    function.restype, function.argtypes = result, parameters
    return function

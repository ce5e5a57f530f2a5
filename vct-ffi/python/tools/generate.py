"""Writes the modules of the package that follow from vctc.h and the table of built-ins.

Usage: python3 generate.py [--check]

`cargo xtask header` runs this. With --check it changes nothing, and fails if a module is stale.
"""

from __future__ import annotations

import os
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

import c_header
from c_header import Function, Header, Struct

WORKSPACE = Path(__file__).resolve().parents[3]
PACKAGE = WORKSPACE / "vct-ffi/python/vct"
WIDTH = 120

# For each scalar of C, its type in ctypes and in Python.
SCALARS = {
    "void": ("None", "None"),
    "bool": ("ctypes.c_bool", "bool"),
    "int": ("ctypes.c_int", "int"),
    "double": ("ctypes.c_double", "float"),
    "size_t": ("ctypes.c_size_t", "int"),
    "int64_t": ("ctypes.c_int64", "int"),
    "uint32_t": ("ctypes.c_uint32", "int"),
    "uint64_t": ("ctypes.c_uint64", "int"),
}


def spell(header: Header, c_type: str) -> tuple[str, str]:
    """The type in ctypes, and that of the value which Python sees."""
    target = c_type.rstrip("*")
    if target == c_type:
        return SCALARS.get("uint32_t" if c_type in header.enumerations else c_type, (c_type, c_type))
    if target in ("void", "char") or target in header.opaque:
        return "ctypes.c_void_p", "int"
    return f"ctypes.POINTER({spell(header, c_type[:-1])[0]})", "Any"


def docstring(text: str, indent: int) -> str:
    margin = " " * indent
    return textwrap.fill(f'"""{text}"""', WIDTH, initial_indent=margin, subsequent_indent=margin)


def call(start: str, arguments: list[str], end: str = ")") -> str:
    line = start + ", ".join(arguments) + end
    if len(line) <= WIDTH:
        return line
    margin = " " * (len(start) - len(start.lstrip()))
    return "\n".join([start, *(f"{margin}    {argument}," for argument in arguments), margin + end])


def class_name(c_name: str) -> str:
    return c_name.removeprefix("vct_").title().replace("_", "")


def low_level(header: Header) -> Iterator[str]:
    def signature(function: Function) -> list[str]:
        return [spell(header, each)[0] for each in (function.result, *(it.type for it in function.parameters))]

    yield "import ctypes\nfrom typing import Any, Callable\n\nfrom ._library import bind\n"
    yield from (f"{name} = {value}" for name, value in header.macros.items())
    for declared in header.types:
        if isinstance(declared, Struct):
            yield f"\n\nclass {declared.name}(ctypes.Structure):\n    _fields_ = ["
            for name, c_type in declared.fields:
                # Unlike an address, this keeps the bytes that it is given alive.
                yield f'        ("{name}", {"ctypes.c_char_p" if c_type == "char*" else spell(header, c_type)[0]}),'
            yield "    ]"
        else:
            yield "\n\n" + call(f"{declared.name}: Any = ctypes.CFUNCTYPE(", signature(declared))
    yield "\n"
    for name, function in header.functions.items():
        start = f"{name}: Callable[..., {spell(header, function.result)[1]}] = bind("
        yield call(start, [f'"{name}"', *signature(function)])


def enumerations(header: Header) -> Iterator[str]:
    yield "from enum import IntEnum"
    for name, constants, doc in header.enumerations.values():
        prefix = os.path.commonprefix([constant.name for constant in constants]).rpartition("_")[0] + "_"
        yield f"\n\nclass {class_name(name)}(IntEnum):\n{docstring(doc, 4)}\n"
        for constant in constants:
            yield f"    {constant.name.removeprefix(prefix)} = {constant.value}"
            if constant.doc:
                yield docstring(constant.doc, 4)


def settings(header: Header) -> Iterator[str]:
    yield "from . import _c as c\nfrom . import enums\nfrom ._convert import path_of, to_path, unsigned"
    yield "from ._setting import Setting\n\n\nclass Settings:"
    yield '    """Each setting that C can both set and get."""\n'
    for name, setter in header.functions.items():
        getter = header.functions.get(name.replace("vct_config_set_", "vct_config_"))
        if getter is None or getter is setter or len(setter.parameters) != 2:
            continue
        if getter.result in header.enumerations:
            kind = read = write = f"enums.{class_name(getter.result)}"
        elif getter.result == "vct_string":
            kind, read, write = "str", "path_of", "to_path"
        elif getter.result == "bool":
            kind = read = write = "bool"
        else:
            bits = {"uint32_t": 32, "uint64_t": 64, "size_t": 64}[getter.result]
            kind, read, write = "int", "int", f"lambda value: unsigned(value, {bits})"
        start = f"    {getter.name.removeprefix('vct_config_')}: Setting[{kind}] = Setting("
        yield call(start, [f"c.{getter.name}", read, f"c.{name}", write])
        doc = re.sub(r"^\w+ | (Nothing changes hands|The string is copied)\.", "", setter.doc)
        yield docstring(doc[0].upper() + doc[1:], 4)


# The name and the annotation of each kind of parameter that is not just a value.
PARAMETERS = {
    "TypeT": ("type", "Type"),
    "Field": ("field", "str | int"),
    "Ordering": ("ordering", "Ordering"),
    "TextLiteral": ("text", "Text"),
    "IntegerLiteral": ("number", "int"),
    "PointerToT": ("pointer", "Value"),
    "AnyPointer": ("pointer", "Value"),
    "AnyInteger": ("integer", "Value"),
    "Condition": ("condition", "Value"),
    "Bool": ("condition", "Value"),
    "Str": ("message", "Value"),
    "Coroutine": ("coroutine", "Value"),
}


def builtins(header: Header) -> Iterator[str]:
    table = (WORKSPACE / "vct-ir/src/hir/builtins.rs").read_text()
    rows = {name: rest for name, *rest in re.findall(r'^ +\w+ "(\w+)" (\w+) \((.*?)\) (\w+) ', table, re.M)}
    yield "from __future__ import annotations\n\nfrom ._builtin_calls import BuiltinCalls, Parameter"
    yield "from ._convert import Text\nfrom .enums import Builtin, Ordering\nfrom .expressions import Expression, Value"
    yield "from .traits import Traits\nfrom .types import Type\n\n\nclass Builtins(BuiltinCalls):"
    yield '    """A method for each built-in. One that has no result is a statement, and is added at once."""'
    for constant in header.enumerations["vct_builtin"].constants:
        name = constant.doc.split("`")[1].removeprefix("@")
        of_class, listed, yields = rows[name]
        fixed, _, rest = listed.partition("; ")
        kinds = re.findall(r"\w+", fixed)
        words = [PARAMETERS.get(kind, ("value", "Value")) for kind in kinds]
        declared, passed = [], []
        for index, (kind, (word, annotation)) in enumerate(zip(kinds, words)):
            word += str(words[: index + 1].count(words[index])) if words.count(words[index]) > 1 else ""
            declared.append(f"{word}: {annotation}")
            passed.append(f"(Parameter.{shout(kind)}, {word})")
        declared += ["/"] * bool(kinds) + [f"*rest: {PARAMETERS.get(rest, ('', 'Value'))[1]}" if rest else "*"]
        passed += [f"*((Parameter.{shout(rest)}, each) for each in rest)"] * bool(rest)
        passed += ["traits=traits"] + ["is_float=True"] * (of_class == "Float")
        result, start = ("None", "self._act(") if yields == "Nothing" else ("Expression", "return self._compute(")
        yield "\n" + call(f"    def {name}(", ["self", *declared, "traits: Traits = ()"], f") -> {result}:")
        yield docstring(constant.doc, 8)
        yield call(f"        {start}", [f"Builtin.{constant.name.removeprefix('VCT_BUILTIN_')}", *passed])


def shout(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).upper()


def main(arguments: list[str]) -> None:
    if arguments not in ([], ["--check"]):
        sys.exit(__doc__)
    header = c_header.read((WORKSPACE / "vct-ffi/include/vctc.h").read_text())
    for name, summary, lines in [
        ("_c.py", "The structs and functions of vctc.h.", low_level(header)),
        ("enums.py", "The enums of vctc.h.", enumerations(header)),
        ("_settings.py", "The attributes of a config.", settings(header)),
        ("_builtins.py", "The built-ins, as methods of a body.", builtins(header)),
    ]:
        text = "\n".join([f'"""{summary} Generated by `cargo xtask header`: do not edit."""\n', *lines, ""])
        if not arguments:
            (PACKAGE / name).write_text(text)
        elif (PACKAGE / name).read_text() != text:
            sys.exit(f"{PACKAGE / name} is stale: run `cargo xtask header`")


if __name__ == "__main__":
    main(sys.argv[1:])

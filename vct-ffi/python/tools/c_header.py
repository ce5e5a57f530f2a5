"""Reads the declarations of vctc.h, which is regular because cbindgen writes it. Anything else is an error."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple


class Variable(NamedTuple):
    """A field or a parameter. Its type has no `const` and no spaces, as in `char*`."""

    name: str
    type: str


class Function(NamedTuple):
    name: str
    result: str
    parameters: list[Variable]
    doc: str


class Constant(NamedTuple):
    name: str
    value: int
    doc: str


class Enumeration(NamedTuple):
    name: str
    constants: list[Constant]
    doc: str


class Struct(NamedTuple):
    name: str
    fields: list[Variable]


@dataclass
class Header:
    macros: dict[str, int] = field(default_factory=dict)
    enumerations: dict[str, Enumeration] = field(default_factory=dict)
    opaque: set[str] = field(default_factory=set)
    # Structs and the types of callbacks, each after those that it uses.
    types: list[Struct | Function] = field(default_factory=list)
    functions: dict[str, Function] = field(default_factory=dict)


DOC = r"((?:^ *//.*\n)*)"


def read(text: str) -> Header:
    header = Header(macros={name: int(value) for name, value in re.findall(r"^#define (\w+) (\d+)$", text, re.M)})
    text = re.sub(r'^(#.*|  : uint32_t|extern "C" \{|\}  // extern "C")\n', "", text, flags=re.M)
    for doc, code in re.findall(DOC + r"^(\w[^;{]*(?:\{(?s:.*?)^\}[^;]*)?);", text, re.M):
        if found := re.fullmatch(r"enum (\w+)\s*\{(.*)\}", code, re.S):
            rows = re.findall(DOC + r"^ +(\w+) = (\d+),", found[2], re.M)
            constants = [Constant(name, int(value), prose(comment)) for comment, name, value in rows]
            header.enumerations[found[1]] = Enumeration(found[1], constants, prose(doc))
            continue
        code = " ".join(re.sub("//.*", "", code).split())
        if found := re.fullmatch(r"typedef struct (\w+) \1", code):
            header.opaque.add(found[1])
        elif found := re.fullmatch(r"typedef struct \{(.*); \} (\w+)", code):
            header.types.append(Struct(found[2], [variable(part) for part in found[1].split(";")]))
        elif found := re.fullmatch(r"typedef (.*?)\(\*(\w+)\)\((.*)\)", code):
            header.types.append(Function(found[2], plain(found[1]), parameters(found[3]), prose(doc)))
        elif found := re.fullmatch(r"(.*?)(vct_\w+)\((.*)\)", code):
            header.functions[found[2]] = Function(found[2], plain(found[1]), parameters(found[3]), prose(doc))
        elif not (code.startswith("typedef") and code.split()[-1] in header.enumerations):
            raise ValueError(f"cannot read this declaration: {code}")
    return header


def prose(comment: str) -> str:
    return " ".join(re.sub("^ *//", "", comment, flags=re.M).split())


def plain(spelling: str) -> str:
    return re.sub(r"\bconst\b| ", "", spelling)


def parameters(text: str) -> list[Variable]:
    return [] if text == "void" else [variable(part) for part in re.split(r",(?![^(]*\))", text)]


def variable(text: str) -> Variable:
    if found := re.search(r"\(\*(\w+)\)", text):
        return Variable(found[1], "void*")
    if found := re.fullmatch(r"(.*\W)(\w+)", text):
        return Variable(found[2], plain(found[1]))
    raise ValueError(f"cannot read this field or parameter: {text}")

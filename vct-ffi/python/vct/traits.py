"""Traits: the attributes and requests that docs/traits.md lists."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Union

from . import _c as c
from ._callbacks import Callbacks
from ._convert import text_of, to_array, to_string
from .enums import ArgumentKind, TraitKind

_KINDS = {text_of(c.vct_trait_name(kind)): kind for kind in TraitKind}


@dataclass(frozen=True)
class Word:
    """An argument of a trait that is a bare word and not a string, as in `inline(always)`."""

    text: str


@dataclass(frozen=True, init=False)
class Trait:
    """A trait with its arguments: `Trait("align", 16)`, or `Trait("inline", must=True)` for `must(inline)`."""

    kind: TraitKind
    arguments: tuple[int | str | Word, ...]
    must: bool

    def __init__(self, kind: TraitKind | str, *arguments: int | str | Word, must: bool = False) -> None:
        if isinstance(kind, str) and kind not in _KINDS:
            raise ValueError(f"there is no trait named {kind!r}")
        kind = _KINDS[kind] if isinstance(kind, str) else TraitKind(kind)
        vars(self).update(kind=kind, arguments=arguments, must=must)


Traits = Union[Trait, TraitKind, str, Sequence[Union[Trait, TraitKind, str]]]
"""One trait or several. One that has no arguments can be given by its name."""


def listed(traits: Traits) -> list[Trait]:
    several = [traits] if isinstance(traits, (Trait, TraitKind, str)) else traits
    return [trait if isinstance(trait, Trait) else Trait(trait) for trait in several]


def create_set(module: int, traits: list[Trait]) -> c.vct_traits:
    if len(traits) == 1 and not traits[0].arguments and not traits[0].must:
        return c.vct_traits_single(module, traits[0].kind)
    rows = (c.vct_trait(it.kind, it.must, *to_array(c.vct_argument, map(_to_argument, it.arguments))) for it in traits)
    return c.vct_traits_create(module, *to_array(c.vct_trait, rows))


def read_traits(visit: Callable[..., int], module: int, handle: object) -> list[Trait]:
    def add(pointer: Any) -> None:
        row = pointer.contents
        arguments = map(_argument_of, row.arguments[: row.argument_count])
        found.append(Trait(row.kind, *arguments, must=row.is_must))

    found: list[Trait] = []
    with Callbacks() as callbacks:
        visit(module, handle, callbacks.wrap(c.vct_trait_fn, add), None)
    return found


def _to_argument(argument: int | str | Word) -> c.vct_argument:
    if isinstance(argument, Word):
        return c.vct_argument(ArgumentKind.NAME, text=to_string(argument.text))
    if not isinstance(argument, int):
        return c.vct_argument(ArgumentKind.TEXT, text=to_string(argument))
    high = (argument + (1 << 63)) >> 64
    if not -(1 << 63) <= high < 1 << 63:
        raise OverflowError(f"{argument} is too large for a trait")
    return c.vct_argument(ArgumentKind.INTEGER, argument - (high << 64), high)


def _argument_of(argument: c.vct_argument) -> int | str | Word:
    if argument.kind == ArgumentKind.INTEGER:
        return int(argument.integer + (argument.integer_high << 64))
    return Word(text_of(argument.text)) if argument.kind == ArgumentKind.NAME else text_of(argument.text)

"""Types. These are plain values that suit any module; records, enums and type parameters belong to one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Union

from . import _c as c
from .enums import Shape, TypeClass
from .positions import Position
from .traits import Trait, Traits, listed


class Type:
    """Any type. `str` spells it as the text format does."""

    # On a type that was read from a module: that module's identity, and the type's handle there.
    _origin: tuple[object, c.vct_type] | None = None
    _has_fields = False

    def __repr__(self) -> str:
        return f"<vct type {self}>"


@dataclass(frozen=True, repr=False)
class Primitive(Type):
    """The class of `bool_`, `str_` and `ptr`."""

    shape: Shape

    def __str__(self) -> str:
        return self.shape.name.lower()


@dataclass(frozen=True, repr=False)
class Integer(Type):
    """An integer of 1 to 128 bits."""

    bits: int
    signed: bool = True

    @property
    def values(self) -> range:
        """The numbers that it holds."""
        return range(-(1 << self.bits - 1), 1 << self.bits - 1) if self.signed else range(1 << self.bits)

    def __str__(self) -> str:
        return f"{'i' if self.signed else 'u'}{self.bits}"


@dataclass(frozen=True, repr=False)
class Float(Type):
    """A float of 32, 64, 80 or 128 bits."""

    bits: int

    def __str__(self) -> str:
        return f"f{self.bits}"


@dataclass(frozen=True, repr=False)
class Pointer(Type):
    """`*T`, or `*const T`."""

    to: Type
    const: bool = False

    def __str__(self) -> str:
        return f"*const {self.to}" if self.const else f"*{self.to}"


@dataclass(frozen=True, repr=False)
class Array(Type):
    """`[length]T`."""

    element: Type
    length: int

    def __str__(self) -> str:
        return f"[{self.length}]{self.element}"


@dataclass(frozen=True, repr=False)
class Vector(Type):
    """`vec<length, T>`."""

    element: Type
    length: int

    def __str__(self) -> str:
        return f"vec<{self.length}, {self.element}>"


@dataclass(frozen=True, repr=False, init=False)
class Tuple(Type):
    """`(A, B, ..)`."""

    elements: tuple[Type, ...]
    _has_fields = True

    def __init__(self, *elements: Type) -> None:
        vars(self).update(elements=elements)

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.elements))}{',' * (len(self.elements) == 1)})"


bool_, str_, ptr = Primitive(Shape.BOOL), Primitive(Shape.STR), Primitive(Shape.PTR)
i8, i16, i32, i64, i128 = (Integer(bits) for bits in (8, 16, 32, 64, 128))
u8, u16, u32, u64, u128 = (Integer(bits, signed=False) for bits in (8, 16, 32, 64, 128))
f32, f64, f80, f128 = (Float(bits) for bits in (32, 64, 80, 128))
unit = Tuple()


@dataclass(frozen=True)
class Member:
    """A field or a parameter, where it needs more than a name and a type."""

    name: str
    type: Type
    traits: Traits = ()
    at: Position | None = None


Members = Union[Mapping[str, Type], Sequence[Union[Type, Member]]]
"""Fields or parameters: `{"x": f64}`, or a list of `Member`s and of types that have no name."""


def members_of(members: Members) -> list[Member]:
    if isinstance(members, Mapping):
        return [Member(name, ty) for name, ty in members.items()]
    return [member if isinstance(member, Member) else Member("", member) for member in members]


@dataclass(frozen=True, repr=False, init=False)
class Signature(Type):
    """`fn(A, B, ..) -> R`, a pointer to a function. Its traits may be `hir_abi` and `no_panic`."""

    parameters: tuple[Type, ...]
    result: Type
    variadic: bool
    traits: frozenset[Trait]
    members: tuple[Member, ...] = field(compare=False)
    result_traits: Traits = field(compare=False)
    # Whether it was read from a module and has traits on its members, such as `by_value`, which C does not list.
    _is_shaped = False

    def __init__(
        self,
        parameters: Members = (),
        result: Type = unit,
        *,
        variadic: bool = False,
        traits: Traits = (),
        result_traits: Traits = (),
    ) -> None:
        members = tuple(members_of(parameters))
        vars(self).update(parameters=tuple(member.type for member in members), result=result, variadic=variadic)
        vars(self).update(members=members, traits=frozenset(listed(traits)), result_traits=result_traits)

    def __str__(self) -> str:
        parameters = ", ".join([*map(str, self.parameters), *["..."] * self.variadic])
        traits = ", ".join(sorted(trait.kind.name.lower() for trait in self.traits) + [".."] * self._is_shaped)
        start = f"fn #[{traits}] ({parameters})" if traits else f"fn({parameters})"
        return start if self.result == unit else f"{start} -> {self.result}"


class TypeParameter(Type):
    """What `Module.type_parameter` makes."""

    def __init__(self, name: str, of_class: TypeClass) -> None:
        self.name, self.of_class = name, of_class

    def __str__(self) -> str:
        return self.name

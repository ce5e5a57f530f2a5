"""What a module declares. Each item has one Python object, so compare items with `is`."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from . import _c as c
from ._convert import text_of
from ._nodes import Nodes
from ._type_table import describe_type, member_array, read_members, read_type, type_array
from .body import Body
from .enums import ItemKind
from .errors import MisuseError
from .expressions import Operand, Storage
from .positions import Position
from .traits import Trait, Traits, read_traits
from .types import Member, Members, Signature, Type

if TYPE_CHECKING:
    from .module import Module


class Item:
    """A function, global, constant, option, record, enum, enum member or imported library."""

    def __init__(self, module: Module, handle: c.vct_item, info: c.vct_item_info) -> None:
        self.module, self.name, self.kind = module, text_of(info.name), ItemKind(info.kind)
        self._id, self._parent, self._generic = handle, info.parent, info.generic

    @property
    def parent(self) -> Item | None:
        """The record, enum, function or library that it is declared in."""
        return self.module._item(self._parent) if self._parent.bits else None

    @property
    def generic(self) -> Item | None:
        """The generic item that it is an instance of."""
        return self.module._item(self._generic) if self._generic.bits else None

    @property
    def traits(self) -> list[Trait]:
        """The traits that it was declared with."""
        with self.module._handle.guard:
            return read_traits(c.vct_module_item_traits, self.module._handle.pointer, self._id)

    @property
    def type_arguments(self) -> list[Member]:
        """The type parameters of a generic item, or the arguments of an instance."""
        with self.module._handle.guard:
            return read_members(self.module, c.vct_item_type_arguments, self._id)

    @property
    def members(self) -> list[Item]:
        """The items that are declared in it, in order."""
        return self.module._members(self._id)

    def member(self, name: str) -> Any:
        """The item of this name that is declared in it. Raises `KeyError` if there is none."""
        return self.module._find(self._id, name)

    def instantiate(self, *arguments: Type) -> Any:
        """`self::<arguments>`, an item of the same class."""
        module = self.module
        with module._handle.guard:
            types = type_array(module, arguments)
            return module._item(c.vct_module_instantiate(module._handle.pointer, self._id, *types))

    def _type_handle(self) -> c.vct_type:
        handle = c.vct_type_of_item(self.module._handle.pointer, self._id)
        self.module._check(c.vct_type_is_valid(handle))
        return handle

    def __repr__(self) -> str:
        return f"<vct.{type(self).__name__} {self.name}>"


class Library(Item):
    """An imported library, whose `pub` items are its members."""


class Definition(Item, Operand):
    """An item that has a value. An operation on it goes into the body that this thread has open in its module."""

    @property
    def type(self) -> Type:
        """Its type."""
        with self.module._handle.guard:
            return read_type(self.module, self._type_handle())

    def body(self) -> AbstractContextManager[Body]:
        """A `with` block that computes its value at compile time, and gives that to `return_`."""
        ty = self.type
        return self._start(ty.base if self.kind == ItemKind.ENUM_MEMBER and isinstance(ty, Enum) else ty, None)

    def _start(self, result: Type, parameters: list[Member] | None) -> AbstractContextManager[Body]:
        return Body(self.module, self.module._positions.get(self._id.bits), result)._building(self._id, parameters)

    def _initialize(self, value: Any) -> None:
        if value is not ...:
            with self.body() as body:
                body.return_(value)

    def _body(self) -> Nodes:
        if not self.module._open.bodies:
            raise MisuseError(f"`{self.name}` can only be used inside the `with` block of a body in its module")
        return self.module._open.bodies[-1]

    def _node(self, body: Nodes) -> c.vct_node:
        return body._make(c.vct_expr_item, self._id)


class Constant(Definition):
    """A constant, an option or an enum member."""


class Global(Definition, Storage):
    """A global, or a function's static."""


class Function(Definition):
    """A function. Inside a body, calling it makes a call."""

    @property
    def parameters(self) -> list[Member]:
        """Its parameters' names and types."""
        with self.module._handle.guard:
            return read_members(self.module, c.vct_item_parameters, self._id)

    @property
    def signature(self) -> Signature:
        """Its type."""
        ty = self.type
        assert isinstance(ty, Signature)
        return ty

    def body(self) -> AbstractContextManager[Body]:
        """A `with` block that builds its body."""
        return self._start(self.signature.result, self.parameters)


class DeclaredType(Item, Type):
    """An item that is also a type, though only in its own module."""

    def __init__(self, module: Module, handle: c.vct_item, info: c.vct_item_info) -> None:
        super().__init__(module, handle, info)
        self._own_type = self._type_handle()
        self._origin = module._handle, self._own_type

    def __str__(self) -> str:
        return self.name


class Record(DeclaredType):
    """A struct or a union. A value of it is written as a dict, in which missing fields are zero."""

    _has_fields = True

    @property
    def fields(self) -> list[Member]:
        """Its fields' names and types."""
        with self.module._handle.guard:
            return read_members(self.module, c.vct_type_members, self._own_type)

    def define(self, fields: Members) -> None:
        """Gives it its fields, if it was declared without them so that they could point to it."""
        module = self.module
        with module._handle.guard:
            module._check_status(c.vct_define_record(module._handle.pointer, self._id, *member_array(module, fields)))


class Enum(DeclaredType):
    """An enum. `member` finds its members."""

    @property
    def base(self) -> Type:
        """The integer type that holds it."""
        with self.module._handle.guard:
            return read_type(self.module, describe_type(self.module, self._own_type).inner)

    def add(
        self, name: str, value: Any = ..., *, public: bool = False, traits: Traits = (), at: Position | None = None
    ) -> Constant:
        """Declares a member. Without a value, give it one with `body`."""
        module = self.module
        with module._handle.guard:
            declaration = module._declaration(name, None, traits, at, public)
            handle = c.vct_declare_enum_member(module._handle.pointer, self._id, declaration)
            member = module._declared(Constant, handle, at)
        member._initialize(value)
        return member


CLASSES: dict[ItemKind, type[Item]] = {
    ItemKind.FUNCTION: Function,
    ItemKind.GLOBAL: Global,
    ItemKind.CONSTANT: Constant,
    ItemKind.OPTION: Constant,
    ItemKind.ENUM_MEMBER: Constant,
    ItemKind.STRUCT: Record,
    ItemKind.UNION: Record,
    ItemKind.ENUM: Enum,
    ItemKind.LIBRARY: Library,
}

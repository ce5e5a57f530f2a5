"""libVCT for Python: build typed, structured code, and compile it to a file or run it in this process.

    context = vct.Context()
    module = context.module("example")
    with module.function("square", {"x": vct.i64}, vct.i64, public=True).body() as b:
        (x,) = b.parameters
        b.return_(x * x)
    jit = vct.Jit(context)
    jit.add(module)
    assert jit["square"](12) == 144

docs/python.md in the repository is the guide.
"""

from . import _c, _convert
from .body import BlockValue, Body
from .build import Build, Interpreted, Outcome
from .config import Config
from .context import Context
from .enums import (
    Backend, BinaryOp, Code, CompilerArgument, ControlFlowProtection, FramePointers, ItemKind, Level, Ordering,
    PanicStrategy, PartKind, Product, Section, Severity, StackProtector, Target, TraitKind, TypeClass, UnaryOp,
    WarningLevel,
)
from .errors import (
    ClosedError, CompileError, CompileWarning, Diagnostic, Error, InternalError, MisuseError, Note, Panic,
)
from .expressions import Expression, Label, Local, Node, Operand, Value
from .items import Constant, Enum, Function, Global, Item, Library, Record
from .jit import Jit, JitUnit
from .module import Module
from .positions import Position
from .symbols import CompiledFunction, CompiledGlobal
from .traits import Trait, Traits, Word
from .types import (
    Array, Float, Integer, Member, Pointer, Signature, Tuple, Type, TypeParameter, Vector, bool_, f32, f64, f80, f128,
    i8, i16, i32, i64, i128, ptr, str_, u8, u16, u32, u64, u128, unit,
)
from .units import Unit

__version__ = _convert.text_of(_c.vct_version())
FORMAT_VERSION = _c.vct_format_version()
VOCABULARY_VERSION = _c.vct_vocabulary_major_version(), _c.vct_vocabulary_minor_version()
CONTAINER_VERSION = _c.vct_container_version()

__all__ = [
    "Array", "Backend", "BinaryOp", "BlockValue", "Body", "Build", "CONTAINER_VERSION", "ClosedError", "Code",
    "CompileError", "CompileWarning", "CompiledFunction", "CompiledGlobal", "CompilerArgument", "Config", "Constant",
    "Context", "ControlFlowProtection", "Diagnostic", "Enum", "Error", "Expression", "FORMAT_VERSION", "Float",
    "FramePointers", "Function", "Global", "Integer", "InternalError", "Interpreted", "Item", "ItemKind", "Jit",
    "JitUnit", "Label", "Level", "Library", "Local", "Member", "MisuseError", "Module", "Node", "Note", "Operand",
    "Ordering", "Outcome", "Panic", "PanicStrategy", "PartKind", "Pointer", "Position", "Product", "Record", "Section",
    "Severity", "Signature", "StackProtector", "Target", "Trait", "TraitKind", "Traits", "Tuple", "Type", "TypeClass",
    "TypeParameter", "UnaryOp", "Unit", "VOCABULARY_VERSION", "Value", "Vector", "WarningLevel", "Word", "bool_",
    "f128", "f32", "f64", "f80", "i128", "i16", "i32", "i64", "i8", "ptr", "str_", "u128", "u16", "u32", "u64", "u8",
    "unit",
]

"""The package leaves nothing of the C API out."""

import ast
import unittest
from pathlib import Path

import vct
from vct import _c, enums

ONLY_FOR_C = {
    # Python's strings know their lengths.
    "vct_string_of",
    # An allocator in Python could be interrupted by a signal before it had an answer, and C would read that as memory.
    "vct_context_create_with_allocator",
}
# These appear as Python's own things: as exceptions, classes, arguments and methods.
HIDDEN_ENUMS = {"Status", "Shape", "FloatFormat", "ArgumentKind", "Builtin"}


class Reach(unittest.TestCase):
    def test_the_high_level_uses_every_function(self) -> None:
        trees = [ast.parse(path.read_text()) for path in Path(vct.__file__).parent.glob("*.py")]
        used = {node.attr for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        functions = {name for name, value in vars(_c).items() if hasattr(value, "argtypes")}
        functions -= {name for name in functions if isinstance(getattr(_c, name), type)}
        self.assertEqual(functions - used, ONLY_FOR_C)

    def test_every_enum_is_exported(self) -> None:
        names = {name for name, value in vars(enums).items() if getattr(value, "__module__", "") == enums.__name__}
        self.assertEqual(names - set(vct.__all__), HIDDEN_ENUMS)

    def test_every_public_class_and_method_has_a_docstring(self) -> None:
        for kind in (kind for kind in map(vars(vct).get, vct.__all__) if isinstance(kind, type)):
            self.assertTrue(kind.__doc__, kind)
            for base in (base for base in kind.__mro__ if base.__module__.startswith("vct.")):
                for name, member in vars(base).items():
                    if not name.startswith("_") and (callable(member) or isinstance(member, property)):
                        self.assertTrue(member.__doc__, f"{base.__name__}.{name}")

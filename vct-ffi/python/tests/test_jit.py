"""Calls between Python and compiled code, in both directions."""

import array
import ctypes
import threading
from typing import Any

import vct
from support import Case
from vct import Code

RATIO = "pub fn ratio(a: i32, b: i32) -> i32 { return a / b; }"
TYPES = """
    pub struct Point { x: f32; tag: u8; wide: i64; name: str; }
    pub union Either { whole: i32; real: f32; }
    pub enum Size: u8 { Small = 1 }
"""
VALUES: dict[str, object] = {
    "bool": True, "i8": -128, "u64": 2**64 - 1, "i128": -2**127, "i7": -64, "u65": 2**64, "f32": 0.5, "f64": 0.1,
    "str": "π", "ptr": None, "*u8": 4096, "Size": 7, "Point": (1.5, 2, -3, "p"), "(f64, u8)": (1.0, 2), "()": None,
    "[3]i16": [1, -2, 3], "vec<4, f32>": [1.0, 2.0, 3.0, 4.0], "Either": b"abcd", "(Either, f32)": (b"abcd", 1.0),
}


class Calls(Case):
    def test_a_panic_is_an_exception(self) -> None:
        ratio = self.load(RATIO)["ratio"]
        with self.assertRaises(vct.Panic) as caught:
            ratio(1, 0)
        panic = caught.exception
        self.assertEqual((panic.message, panic.position and panic.position[:2]), ("division by zero", ("m.vct", 1)))
        self.assertEqual((panic.diagnostics[0].code, ratio(6, 3)), (Code.PANICKED, 2))
        with self.assertRaises(vct.MisuseError):
            vct.Jit(vct.Context(vct.Config("-fpanic=abort")))

    def test_every_kind_of_value_goes_in_and_out_and_back(self) -> None:
        jit, seen = vct.Jit(self.context, vct.Config("-O2", "-Wall", "-Wextra", "-Werror")), []

        def echo(first: int, value: object) -> object:
            seen.append((first, value))
            return value

        jit.define("echo", echo)
        for ty, value in VALUES.items():
            with self.subTest(ty):
                jit.add(self.parse(f"""{TYPES} extern fn echo(first: u8, value: {ty}) -> {ty}; pub global held: {ty};
                    #[hir_abi] pub fn relay(value: {ty}) -> {ty} {{ held = value; return echo(9, value); }}"""))
                self.assertEqual((jit["relay"](value), seen.pop()), (value, (9, value)))
                if ty not in ("str", "Point"):
                    self.assertEqual(jit["held"].value, value)

    def test_arguments_are_checked(self) -> None:
        jit = self.load(RATIO + """pub fn fill(to: *i32, from: *const u8) { to[1] = from[1] as i32; }
            pub fn apply(f: fn(i32, i32) -> i32) -> i32 { return f(8, 2); } pub fn many(n: i32, ...) {}
            #[packed] struct Tight { a: u8; b: u32; } pub fn tight(t: Tight) {}
            pub fn copied(#[by_value(32, 8)] p: ptr) {} fn hidden() {} extern fn abs(n: i32) -> i32;
            #[no_panic] pub fn calm(a: i32, b: i32) -> i32 { return a; }
            #[hir_abi] pub fn inner(a: i32, b: i32) -> i32 { return a; }""")
        buffers: list[Any] = [array.array("i", [0, 0]), (ctypes.c_int * 2)()]
        for numbers in buffers:
            jit["fill"](numbers, b"ab")
            self.assertEqual(list(numbers), [0, 98])
        self.assertEqual((jit["apply"](jit["ratio"]), jit["apply"](jit["calm"])), (4, 8))
        self.assertRaises(OverflowError, jit["ratio"], 2**31, 1)
        calls: list[list[Any]] = [
            ["ratio", 1], ["ratio", 1.0, 1], ["fill", b"constant", b"ab"], ["fill", "text", b"ab"], ["many", 1],
            ["apply", jit["fill"]], ["apply", bytearray(8)], ["apply", max], ["apply", jit["inner"]],
            ["tight", (1, 2)], ["copied", None],
        ]
        for name, *arguments in calls:
            with self.subTest(name):
                self.assertRaises(TypeError, jit[name], *arguments)
        self.assertEqual([name in jit for name in ("ratio", "hidden", "abs")], [True, False, False])

    def test_globals(self) -> None:
        jit = self.load("""struct Loose { a: u8; #[align(2)] b: u8; c: u32; }
            pub global loose: Loose = Loose { a: 1, b: 2, c: 3 }; pub fn b() -> u8 { return loose.b; }
            #[read_only] pub global fixed: i32 = 1; #[thread_local] pub global own: i32 = 5;
            #[link_name("other")] pub global named: i32 = 6;""")
        self.assertEqual((jit["loose"].value.b, jit["other"].value), (2, 6))
        jit["loose"].value = {"a": 0, "b": 7, "c": 0}
        self.assertEqual(jit["b"](), 7)
        self.assertRaises(AttributeError, setattr, jit["fixed"], "value", 2)
        own, seen = jit["own"], []
        own.value = 8
        thread = threading.Thread(target=lambda: seen.append(own.value))
        thread.start()
        thread.join()
        self.assertEqual((own.value, seen), (8, [5]))

    def test_units_hide_and_use_each_other(self) -> None:
        jit = vct.Jit(self.context)
        first = jit.add(self.parse(RATIO))
        user = self.parse("extern fn ratio(a: i32, b: i32) -> i32; pub fn half(n: i32) -> i32 { return ratio(n, 2); }")
        with jit.add(user), jit.add(self.parse('pub fn ratio() -> str { return "new"; }')):
            self.context.reset()
            self.assertEqual((jit["ratio"](), jit["half"](8)), ("new", 4))
            with self.fails_with(Code.UNIT_IN_USE):
                jit.remove(first)
        self.assertEqual((jit["ratio"](6, 2), "half" in jit), (3, False))
        with self.fails_with(Code.UNDEFINED_SYMBOL):
            jit.add(self.parse("extern fn nowhere(); pub fn ratio() { nowhere(); }"))
        self.assertRaises(vct.Panic, jit.add, self.parse('#[init] fn start() { panic("early"); } pub fn ratio() {}'))
        self.assertEqual(jit["ratio"](6, 2), 3)


class Callables(Case):
    def setUp(self) -> None:
        super().setUp()
        self.jit = vct.Jit(self.context)
        self.jit.define("invert", lambda n: 60 // n)

    def test_an_exception_unwinds_compiled_code_and_comes_back(self) -> None:
        self.jit.add(self.parse("""extern fn invert(n: i32) -> i32; pub global steps: i32;
            pub fn run(n: i32) -> i32 { defer { steps = steps + 1; } let r = invert(n); steps = steps + 10; return r; }
            pub fn safe() -> i32 { try { return invert(0); } catch message { return -1; } }
            pub fn other() { try { invert(0); } catch message { panic("its own"); } }"""))
        self.assertRaises(ZeroDivisionError, self.jit["run"], 0)
        self.assertEqual((self.jit["steps"].value, self.jit["run"](4), self.jit["safe"]()), (1, 15, -1))
        self.assertRaisesRegex(vct.Panic, "its own", self.jit["other"])

    def test_endless_recursion_through_compiled_code_is_a_recursion_error(self) -> None:
        self.jit.define("again", lambda n: self.jit["descend"](n + 1))
        self.jit.add(self.parse("extern fn again(n: i32) -> i32; pub fn descend(n: i32) -> i32 { return again(n); }"))

        def from_depth(depth: int) -> object:
            return from_depth(depth - 1) if depth else self.jit["descend"](0)

        # The limit falls on another step of the round trip from each depth.
        for depth in range(12):
            self.assertRaises(RecursionError, from_depth, depth)

    def test_an_exception_comes_back_where_a_panic_cannot_go(self) -> None:
        for items in [
            "#[no_panic] extern fn invert(n: i32) -> i32; pub fn run() { invert(0); }",
            """extern fn invert(n: i32) -> i32; extern fn qsort(at: ptr, n: u64, size: u64, by: fn(ptr, ptr) -> i32);
            fn order(a: ptr, b: ptr) -> i32 { return invert(0); }
            pub fn run() { var pair: [2]u8; qsort(&pair, 2, 1, order); }""",
        ]:
            self.jit.add(self.parse(items))
            self.assertRaises(ZeroDivisionError, self.jit["run"])
        start = self.parse("extern fn invert(n: i32) -> i32; #[init] fn start() { invert(0); }")
        self.assertRaises(ZeroDivisionError, self.jit.add, start)

    def test_imported_c_calls_python(self) -> None:
        text = "declare i32 @invert(i32)\ndefine i32 @run(i32 %n) {\n%r = call i32 @invert(i32 %n)\nret i32 %r\n}\n"
        self.jit.add(self.context.import_llvm("c.ll", text))
        self.assertEqual(self.jit["run"](6), 10)
        self.assertRaises(ZeroDivisionError, self.jit["run"], 0)

    def test_a_library_calls_python_by_a_given_signature(self) -> None:
        source = "vct 1; module lib; extern fn invert(n: i32) -> i32; pub fn f() -> i32 { return invert(5); }"
        library = vct.Build(self.context, self.context.parse("lib.vct", source)).to_bytes(vct.Product.LIBRARY)
        self.context.add_library("lib.vctlib", library)
        self.jit.define("invert", lambda n: -n, vct.Signature([vct.i32], vct.i32))
        self.jit.add(self.parse("import lib; pub fn run() -> i32 { return lib::f(); }"))
        self.assertEqual(self.jit["run"](), -5)

    def test_a_callable_may_compile_and_call_and_its_result_is_checked(self) -> None:
        def evaluate(text: str) -> object:
            with self.jit.add(self.parse(f"pub fn line() -> i64 {{ return {text}; }}")):
                return self.jit["line"]()

        cell = ctypes.c_int(2)
        self.jit.define("evaluate", evaluate)
        self.jit.define("cell", cell)
        self.jit.add(self.parse("""extern fn evaluate(text: str) -> u8; extern global cell: i32;
            pub fn run(text: str) -> u8 { cell = cell + 1; return evaluate(text); }"""))
        self.assertEqual((self.jit["run"]("6 * 7"), cell.value), (42, 3))
        self.assertRaises(OverflowError, self.jit["run"], "256")
        self.assertRaises(vct.CompileError, self.jit["run"], "6 *")

    def test_output_keeps_its_order_and_finalizers_run_at_exit(self) -> None:
        run = self.run_script('''
            import vct
            jit = vct.Jit(vct.Context())
            jit.define("show", print)
            jit.add(jit.context.parse("m.vct", """vct 1; module m; extern fn show(n: i32);
                pub fn run() { @print(2); show(3); @print(4); } #[finalize] fn end() { show(6); }"""))
            print(1)
            jit["run"]()
            print(5)
        ''')
        self.assertEqual(run, (0, "1\n2\n3\n4\n5\n6\n", ""))

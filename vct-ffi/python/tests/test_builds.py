"""Configs, builds and containers."""

import io
import os
import signal
import subprocess

import vct
from support import Case
from vct import Code, Product

PROGRAM = 'fn main() -> i32 { @print("hello"); return 3; }'


class Builds(Case):
    def test_settings(self) -> None:
        config = vct.Config("-O2", jobs=3, cpu="native")
        copy = config.copy()
        config.level, config.debug_info = vct.Level.OZ, True
        self.assertEqual((copy.level, copy.jobs, copy.cpu, copy.debug_info), (vct.Level.O2, 3, "native", False))
        self.assertEqual((config.level, config.debug_info), (vct.Level.OZ, True))
        with self.fails_with(Code.UNKNOWN_FLAG):
            config.apply("-fno-such-flag")
        self.assertRaises(AttributeError, vct.Config, job=3)
        self.assertRaises(OverflowError, vct.Config, jobs=-1)

    def test_warnings_are_pythons(self) -> None:
        config, module = vct.Config(), self.parse("fn idle() {}" + PROGRAM)
        config.set_warning(Code.UNUSED_ITEM)
        self.assertTrue(config.warns(Code.UNUSED_ITEM))
        with self.assertWarnsRegex(vct.CompileWarning, "idle") as caught:
            vct.Build(self.context, module, config=config).check()
        self.assertEqual(caught.filename, __file__)
        config.set_warnings(are_errors=True)
        self.assertRaises(vct.CompileError, vct.Build(self.context, module, config=config).check)

    def test_products(self) -> None:
        folder, commands = self.folder(), list[list[str]]()
        build = vct.Build(self.context, self.parse(PROGRAM), on_command=commands.append)
        build.to_file(folder / "program")
        run = subprocess.run([folder / "program"], capture_output=True)
        self.assertEqual((run.returncode, run.stdout, bool(commands)), (3, b"hello\n", True))
        self.assertEqual(vct.Build(self.context, self.parse("fn main() -> i32 { return 9; }")).run("word"), 9)
        stream = io.BytesIO()
        build.write(stream, Product.TEXT)
        self.assertEqual(stream.getvalue(), build.to_bytes(Product.TEXT))
        self.assertIn(b'"hello"', stream.getvalue())

    def test_a_batch_goes_on_after_a_bad_input(self) -> None:
        folder, done = self.folder(), []
        build = vct.Build(self.context)
        build.add_source("bad.vct", "vct 1; module bad; fn")
        (folder / "good.vct").write_text(f"vct 1; module good; {PROGRAM}")
        build.add_file(folder / "good.vct")
        with self.fails_with(Code.SYNTAX):
            build.each_to_folder(folder, Product.TEXT, lambda path, is_written: done.append(is_written))
        self.assertEqual((done, (folder / "good.c").exists()), ([False, True], True))

    def test_an_exception_in_a_callback_comes_out(self) -> None:
        module = self.parse(PROGRAM)
        for callback, raised in [
            (lambda words: 1 / 0, ZeroDivisionError),
            (lambda words: self.context.module("other"), vct.MisuseError),
            (lambda words: os.kill(os.getpid(), signal.SIGINT), KeyboardInterrupt),
        ]:
            previous = signal.signal(signal.SIGINT, signal.default_int_handler)
            self.addCleanup(signal.signal, signal.SIGINT, previous)
            self.assertRaises(raised, vct.Build(self.context, module, on_command=callback).run)
        closed = io.BytesIO()
        closed.close()
        self.assertRaises(ValueError, vct.Build(self.context, module).write, closed, Product.HIR)

    def test_outcomes(self) -> None:
        one = self.module.function("one", result=vct.i32)
        with one.body() as b:
            b.return_(1)
        with self.module.function("main", result=vct.i32).body() as b:
            b.return_(call := one(traits=vct.Trait("inline", must=True)))
        build = vct.Build(self.context, self.module, config=vct.Config("-O2", "-remarks", "-ftime-report"))
        self.assertRaises(vct.MisuseError, build.outcomes)
        build.to_bytes(Product.TEXT)
        (outcome,) = build.outcomes(call)
        self.assertEqual((outcome.request, outcome.must, outcome.is_honoured), (vct.TraitKind.INLINE, True, True))
        self.assertIs(outcome.item, self.module["main"])
        self.assertEqual((len(build.outcomes()), build.outcomes(one), build.inferred(one, "pure")), (1, [], True))
        self.assertIn("`one`", build.remarks)
        self.assertIn("total", build.time_report)

    def test_libraries_and_units(self) -> None:
        for reading in (1, 2):
            source = f"vct 1; module dial; #[export_c] pub fn turn(by: i32) -> i32 {{ return {reading} * by; }}"
            build = vct.Build(self.context, self.context.parse("dial.vct", source))
            self.context.add_library("dial.vctlib", build.to_bytes(Product.LIBRARY), replace=reading == 2)
        self.module = self.context.module("user")
        with self.main_prints("10") as b:
            b.print(self.module.import_("dial").member("turn")(5))
        data = build.to_bytes(Product.TEXT_UNIT)
        unit = self.context.read_unit("dial.vctunit", data)
        (export,) = unit.sections[vct.Section.EXPORTS]
        self.assertEqual((unit.name, unit.parts[0].kind, export.fields[0].name), ("dial", vct.PartKind.C, "by"))
        self.assertIn("dial", str(self.context.inspect("dial.vctunit", data)))
        self.assertRaises(vct.CompileError, self.context.read_unit, "cut.vctunit", data[:40])

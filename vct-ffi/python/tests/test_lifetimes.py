"""No order of closing, collecting or threads lets Python reach freed memory."""

from __future__ import annotations

import copy
import gc
import itertools
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import vct
from support import Case

SOURCE = "vct 1; module m; struct R { x: i32; } pub global g: i32 = 7; pub fn f(n: i32) -> i32 { return g / n; }"


def family() -> dict[str, Any]:
    context = vct.Context()
    module, jit = context.parse("m.vct", SOURCE), vct.Jit(context)
    build, unit = vct.Build(context, module), jit.add(module)
    return dict(context=context, module=module, build=build, jit=jit, unit=unit, f=jit["f"], record=module["R"])


# A use of each object, and what it needs to be open.
USES: dict[str, tuple[Callable[[Any], object], set[str]]] = {
    "context": (lambda context: context.module("other"), {"context"}),
    "module": (str, {"context", "module"}),
    "record": (lambda record: record.fields, {"context", "module"}),
    "build": (lambda build: build.check(), {"context", "module", "build"}),
    "jit": (lambda jit: jit["g"].value, {"context", "jit"}),
    "f": (lambda f: f(1), {"context", "jit"}),
}


class Lifetimes(Case):
    def test_closing_in_any_order(self) -> None:
        for order in itertools.permutations(["context", "module", "build", "jit"]):
            objects = family()
            for count, name in enumerate(order, 1):
                objects[name].close()
                objects[name].close()
                for used, (use, needs) in USES.items():
                    if needs.isdisjoint(order[:count]):
                        use(objects[used])
                    else:
                        self.assertRaises(vct.ClosedError, use, objects[used])

    def test_one_object_keeps_what_it_needs(self) -> None:
        for name, (use, _) in USES.items():
            objects = family()
            survivor, objects["cycle"] = objects[name], objects
            del objects
            gc.collect()
            use(survivor)

    def test_what_is_dropped_is_freed(self) -> None:
        jit = vct.Jit(self.context)
        for _ in range(3):
            with jit.add(self.context.parse("m.vct", SOURCE)):
                vct.Build(self.context, self.module).check()
            module = self.context.module("built")
            with module.function("f").body() as b:
                b.print(b.var("n", 1))
        del module, b
        gc.collect()
        self.assertEqual((len(self.context._handle.children), jit._handle.children, jit._exports), (2, {}, {}))

    def test_stale_and_foreign_things_are_refused(self) -> None:
        ours, theirs = family(), family()
        module, jit = ours["module"], ours["jit"]
        with module.function("old", [vct.i32]).body() as old:
            stale: list[vct.Operand] = [old.parameters[0], old.parameters[0] + 1, theirs["module"]["g"]]
            label = old.label()
        function = module.function("new")
        for value in stale:
            with self.assertRaises(vct.MisuseError), function.body() as b:
                b.do(value)
        with self.assertRaises(vct.MisuseError), function.body() as b:
            b.goto(label)
        with self.assertRaises(vct.ClosedError), function.body() as b, b.if_(True):
            module.close()
        attempts: list[Callable[[], object]] = [
            old.return_,
            lambda: stale[0] + 1,
            lambda: self.module.global_("g", theirs["record"]),
            lambda: self.module.global_("g", vct.i32, parent=theirs["record"]),
            lambda: jit.add(theirs["module"]),
            lambda: jit.remove(theirs["unit"]),
            lambda: vct.Build(self.context, theirs["module"]),
        ]
        for attempt in attempts:
            self.assertRaises(vct.MisuseError, attempt)
        self.assertRaises(TypeError, jit.add, jit)
        self.assertRaises(TypeError, copy.copy, jit)
        theirs["context"].reset()
        self.assertRaises(vct.ClosedError, theirs["build"].check)

    def test_a_removed_unit_cannot_be_reached(self) -> None:
        objects = family()
        jit, g = objects["jit"], objects["jit"]["g"]
        jit.add(objects["context"].parse("a.vct", "vct 1; module a; pub fn apply(f: fn(i32) -> i32) { f(1); }"))
        jit.remove(objects["unit"])
        self.assertRaises(vct.ClosedError, objects["f"], 1)
        self.assertRaises(vct.ClosedError, getattr, g, "value")
        self.assertRaises(vct.ClosedError, jit["apply"], objects["f"])
        self.assertRaises(vct.ClosedError, jit.remove, objects["unit"])
        self.assertRaises(vct.MisuseError, jit["apply"], family()["f"])

    def test_a_unit_stays_once_its_function_is_stored(self) -> None:
        jit = self.load("pub global hook: fn(i32) -> i32; pub fn run() -> i32 { return hook(1); }")
        unit = jit.add(self.context.parse("m.vct", SOURCE))
        jit["hook"].value = jit["f"]
        self.assertRaises(vct.MisuseError, jit.remove, unit)
        self.assertEqual(jit["run"](), 7)

    def test_running_code_outlives_whatever_its_callback_closes(self) -> None:
        def meddle() -> None:
            self.assertRaisesRegex(vct.MisuseError, "a call is using it", jit.remove, unit)
            self.context.close()
            gc.collect()

        jit, ended = vct.Jit(self.context), list[int]()
        jit.define("meddle", meddle)
        jit.define("end", ended.append)
        jit.define("compile", lambda: self.context.module("other"))
        early = self.parse("extern fn compile(); #[init] fn start() { compile(); }")
        self.assertRaisesRegex(vct.MisuseError, "in the middle of a call", jit.add, early)
        unit = jit.add(self.parse("""extern fn meddle(); extern fn end(n: i32); global n: i32;
            pub fn run() -> str { meddle(); n = 1; return "whole"; } #[finalize] fn stop() { end(n); }"""))
        self.assertEqual((jit["run"](), ended), ("whole", [1]))

    def test_threads_compile_call_remove_and_close_at_once(self) -> None:
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-5)
        jit, rounds = vct.Jit(self.context), threading.Semaphore(0)

        def work(number: int) -> None:
            try:
                while True:
                    module = self.context.module("m")
                    for name in (f"own{number}", "shared"):
                        with module.function(name, [vct.i32], vct.i32, public=True).body() as b:
                            b.check(b.parameters[0] != 0, f"from {number}")
                            b.return_(number)
                    unit = jit.add(module)
                    self.assertEqual(jit[f"own{number}"](1), number)
                    self.assertRaisesRegex(vct.Panic, f"from {number}$", jit[f"own{number}"], 0)
                    with suppress(vct.MisuseError):
                        self.assertIn(jit["shared"](1), range(4))
                        jit.remove(unit)
                    rounds.release()
            finally:
                rounds.release(100)

        with ThreadPoolExecutor(4) as pool:
            workers = [pool.submit(work, number) for number in range(4)]
            for _ in range(100):
                rounds.acquire()
            self.context.close()
        for worker in workers:
            self.assertRaises(vct.ClosedError, worker.result)

    def test_exiting_while_a_thread_calls_back(self) -> None:
        run = self.run_script('''
            import contextlib, threading, vct
            jit, started = vct.Jit(vct.Context()), threading.Event()
            jit.define("tick", started.set)
            source = "vct 1; module m; extern fn tick(); pub fn spin() { while (true) { tick(); } }"
            jit.add(jit.context.parse("m.vct", source))

            def spin():
                with contextlib.suppress(vct.ClosedError):
                    jit["spin"]()

            threading.Thread(target=spin, daemon=True).start()
            started.wait()
        ''')
        self.assertEqual(run, (0, "", ""))

"""What the tests share."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import textwrap
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import vct


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.context = vct.Context()
        self.module = self.context.module("test")
        self.addCleanup(self.context.close)

    def parse(self, items: str) -> vct.Module:
        return self.context.parse("m.vct", f"vct 1; module m; {items}")

    def load(self, items: str) -> vct.Jit:
        jit = vct.Jit(self.context)
        jit.add(self.parse(items))
        return jit

    def folder(self) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    @contextmanager
    def main_prints(self, *lines: str) -> Iterator[vct.Body]:
        with self.module.function("main", result=vct.i32).body() as b:
            yield b
            b.return_(0)
        run = vct.Build(self.context, self.module).interpret()
        self.assertEqual((run.stdout.decode().splitlines(), run.stderr, run.status), (list(lines), b"", 0))

    @contextmanager
    def fails_with(self, code: vct.Code) -> Iterator[None]:
        with self.assertRaises(vct.Error) as caught:
            yield
        self.assertEqual([diagnostic.code for diagnostic in caught.exception.diagnostics], [code])

    def run_script(self, script: str) -> tuple[int, str, str]:
        run = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True)
        return run.returncode, run.stdout, run.stderr

"""The build backend that pip runs, as PEP 517 describes. It needs the whole repository, Cargo and a C compiler."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

WORKSPACE = Path(__file__).resolve().parents[3]


class UnsupportedOperation(Exception):
    """Tells the front end to build the wheel straight from the source."""


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    """`pip install --config-settings=profile=dev` builds sooner, and gives a slower library."""
    profile = (config_settings or {}).get("profile", "release")
    if profile not in ("release", "dev"):
        raise SystemExit(f"error: the profile must be release or dev, and not {profile}")
    if not shutil.which("cargo"):
        raise SystemExit("error: building vct needs Rust's cargo on PATH; install that, or install a wheel")
    command = ["cargo", "xtask", "wheel", *["--debug"] * (profile == "dev")]
    wheel = os.fsdecode(subprocess.run(command, cwd=WORKSPACE, check=True, stdout=subprocess.PIPE).stdout.rstrip(b"\n"))
    return Path(shutil.copy(wheel, wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    raise UnsupportedOperation("the source of vct is its git repository")

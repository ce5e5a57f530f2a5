"""Writes the package and a library as a wheel, and prints its name. The same inputs give the same bytes.

Usage: python3 write_wheel.py VERSION PATH/libvct.so FOLDER
"""

import base64
import hashlib
import platform
import sys
import zipfile
from pathlib import Path

WORKSPACE = Path(__file__).resolve().parents[3]
PACKAGE = WORKSPACE / "vct-ffi/python/vct"

METADATA = """\
Metadata-Version: 2.1
Name: vct
Version: {version}
Summary: Build, compile and run typed, structured code with libVCT
License: MIT
Requires-Python: >=3.9
Classifier: Typing :: Typed
"""
WHEEL = "Wheel-Version: 1.0\nGenerator: vct\nRoot-Is-Purelib: false\nTag: {tag}\n"


def record(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def main(version: str, library: Path, folder: Path) -> None:
    tag, info = f"py3-none-linux_{platform.machine()}", f"vct-{version}.dist-info"
    files = {f"vct/{path.name}": path.read_bytes() for path in sorted([*PACKAGE.glob("*.py"), PACKAGE / "py.typed"])}
    files["vct/libvct.so"] = library.read_bytes()
    files[f"{info}/LICENSE"] = (WORKSPACE / "LICENSE").read_bytes()
    files[f"{info}/METADATA"] = METADATA.format(version=version).encode()
    files[f"{info}/WHEEL"] = WHEEL.format(tag=tag).encode()
    files[f"{info}/RECORD"] = "".join([*map(record, files, files.values()), f"{info}/RECORD,,\n"]).encode()

    # An older wheel stays whole until the new one is.
    wheel = folder / f"vct-{version}-{tag}.whl"
    partial = wheel.with_suffix(".partial")
    with zipfile.ZipFile(partial, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    partial.replace(wheel)
    print(wheel.name)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))

"""Gathers the licences of all that the packaged app contains into one file."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from importlib.metadata import distributions
from pathlib import Path

import build

Notice = tuple[str, str]

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.I)
_CODE = (".py", ".pyc")
# Compiled into the engine or the app's program, so no file of theirs is bundled.
_COMPILED_IN = {"pybind11", "pyinstaller"}
_QT = """Qt and Qt for Python are Copyright The Qt Company Ltd. and other contributors, and are used
unchanged under the LGPL, version 3. They are shared libraries, which you may replace. Their source
is at https://download.qt.io/official_releases/, and the notices of the code that Qt itself includes
are at https://doc.qt.io/qt-6/licenses-used-in-qt.html."""
_VULKAN = (
    "The Vulkan and SPIR-V headers are Copyright The Khronos Group Inc., under Apache-2.0 or MIT."
)
_LEXBOR = "Lexbor, which is part of selectolax, is Copyright Alexander Borisov, under Apache-2.0."


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace")


def _is_licence(path: Path) -> bool:
    """pypdfium2 names its licences after the libraries in PDFium, so their folder tells."""
    in_licences = ".dist-info/licenses/" in path.as_posix()
    return bool(in_licences or _LICENCE_FILE.search(path.name)) and path.suffix not in _CODE


def _components(files: Sequence[Path]) -> str:
    """A wheel's bill of materials names what is compiled into it, such as Rust's crates."""
    lines = set()
    for path in files:
        if path.parent.name == "sboms" and path.name.endswith(".cyclonedx.json"):
            for part in json.loads(path.read_bytes()).get("components", ()):
                terms = ", ".join(each.get("expression", "") for each in part.get("licenses", ()))
                by = f", by {part['author']}" if "author" in part else ""
                lines.add(f"  {part['name']} {part.get('version', '')}{by}: {terms}")
    return "\n".join(["It includes:", *sorted(lines)]) if lines else ""


def _packages(bundled: set[str]) -> Iterator[Notice]:
    for package in sorted(distributions(), key=lambda each: each.name.lower()):
        files = [Path(str(file.locate())) for file in package.files or ()]
        if package.name.lower() in _COMPILED_IN or bundled & set(map(os.path.realpath, files)):
            found = list(filter(_is_licence, files))
            named = package.metadata.json.get(
                "license_expression", package.metadata.json.get("license")
            )
            texts = [*(map(_read, found) if found else [str(named)]), _components(files)]
            yield f"{package.name} {package.version}", "\n\n".join(texts).strip()


def _llama_cpp() -> Iterator[Notice]:
    """Its build installs its own licence, but not those of the code that it includes."""
    vendor = build.source() / "vendor"
    for pattern in ("LICENSE", "licenses/LICENSE*", "vendor/**/LICENSE*"):
        for path in sorted(vendor.glob(f"llama.cpp/{pattern}")):
            yield path.relative_to(vendor).as_posix(), _read(path)


def _debian_libraries(bundled: set[str]) -> Iterator[Notice]:
    names = ["*/" + Path(path).name for path in bundled if path.startswith(("/lib", "/usr/lib"))]
    if not names or not shutil.which("dpkg-query"):
        return
    owners = subprocess.run(
        ["dpkg-query", "--search", *names], capture_output=True, text=True
    ).stdout
    for package in sorted({line.partition(":")[0] for line in owners.splitlines()}):
        if (path := Path("/usr/share/doc", package, "copyright")).exists():
            yield package, _read(path)
    for name in ("GPL-2", "LGPL-2", "LGPL-2.1"):  # those files refer to these
        yield name, _read(Path("/usr/share/common-licenses", name))


def write_notices(work: Path, sources: Sequence[str]) -> Path:
    bundled = set(map(os.path.realpath, filter(None, sources)))
    folders = (sysconfig.get_path("stdlib"), sys.base_prefix)
    python = next(path for folder in folders if (path := Path(folder, "LICENSE.txt")).exists())
    notices = [
        (f"Python {sys.version.split()[0]}", _read(python)),
        ("Qt", _QT),
        *_llama_cpp(),
        ("Vulkan", _VULKAN),
        ("Lexbor", _LEXBOR),
        *_packages(bundled),
        *_debian_libraries(bundled),
        *(
            (path.stem, _read(path))
            for path in sorted(Path(__file__).with_name("licences").iterdir())
        ),
    ]
    target = work / "THIRD-PARTY.txt"
    target.write_text(
        "".join(f"{'=' * 78}\n{name}\n\n{text}\n\n" for name, text in notices), "utf-8"
    )
    return target

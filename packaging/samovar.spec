# PyInstaller's recipe for every platform. make.py runs it, with Samovar installed from its wheel.
import os
import re
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)

import samovar

package = Path(samovar.__file__).parent
work = Path(os.environ["SAMOVAR_PACKAGING"])
# ggml loads these by name, so nothing links to them.
backends = [
    (str(path), str(path.parent.relative_to(package.parent)))
    for path in (package / "backends").rglob("*")
    if path.is_file()
]
libraries = [(str(path), "samovar") for path in package.glob("*.dll")]

analysis = Analysis(
    [str(Path(SPECPATH, "entry.py"))],
    binaries=backends + libraries + collect_dynamic_libs("pypdfium2_raw"),
    datas=[
        *collect_data_files("samovar", excludes=["backends", "*.so*", "*.dylib", "*.dll", "*.pyi"]),
        *collect_data_files("chardet"),
        *collect_data_files("latex2mathml"),
        *collect_data_files("pypdfium2"),
        *collect_data_files("pypdfium2_raw"),
        *collect_data_files("ziafont"),
        *collect_data_files("ziamath"),
        *copy_metadata("samovar"),
    ],
    hiddenimports=[
        "samovar.__main__",
        "samovar.documents.__main__",
        "samovar.inference.__main__",
        *collect_submodules("samovar"),
        *collect_submodules("chardet"),
        *collect_submodules("selectolax"),
        *collect_submodules("ziafont"),
        *collect_submodules("ziamath"),
    ],
    excludes=["hf_xet", "lxml", "pillow_heif", "setuptools", "tkinter", "readline", "PySide6.QtDBus"],
)

# Qt's plugins for what Samovar never does, and the libraries that only they need.
UNUSED = r"""
    plugins/(egldevice|generic|networkinformation|tls|platformthemes/libqgtk)
  | plugins/imageformats/(lib)?q(?!svg|ico|jpeg)
  | plugins/platforms/(lib)?q(eglfs|linuxfb|minimal|vkkhr|vnc|direct2d)
  | virtualkeyboard | Qt6?(Pdf|Qml|Quick|Egl|VirtualKeyboard) | opengl32sw | Qt/translations
"""
# These must be the system's: its GPU drivers need their own versions, and its fonts their own parser.
SYSTEMS = r"^lib(stdc\+\+|gcc_s|vulkan|fontconfig|freetype|wayland-|X11|xcb\.|gbm|drm)"


def is_wanted(entry):
    name = entry[0].replace(os.sep, "/")
    return not re.search(UNUSED, name, re.X) and not re.search(SYSTEMS, name)


analysis.binaries = [entry for entry in analysis.binaries if is_wanted(entry)]
analysis.datas = [entry for entry in analysis.datas if is_wanted(entry)]
if sys.platform == "linux":
    from PyInstaller.depend.bindepend import get_imports

    # Of the system's libraries, keep only those that something in the app still asks for.
    def is_systems(entry):
        return entry[2] == "BINARY" and entry[1].startswith(("/lib", "/usr/lib"))

    spare = {entry[0]: entry for entry in analysis.binaries if is_systems(entry)}
    kept = [entry for entry in analysis.binaries if not is_systems(entry) or "libpython" in entry[0]]
    for entry in kept:
        if entry[2] != "SYMLINK":
            kept += [spare.pop(name) for name, _ in get_imports(entry[1]) if name in spare]
    analysis.binaries = kept

sys.path[:0] = [SPECPATH, str(Path(SPECPATH).parent / "engine/llama_cpp")]
from notices import write_notices

notices = write_notices(work, [entry[1] for entry in analysis.binaries + analysis.pure])
analysis.datas.append(("samovar/resources/THIRD-PARTY.txt", str(notices), "DATA"))

archive = PYZ(analysis.pure)


def program(name, console):
    icon = None if sys.platform == "linux" else str(work / "samovar.png")
    options = {"exclude_binaries": True, "name": name, "console": console, "icon": icon}
    # With an identity, PyInstaller signs each library for the hardened runtime; without, ad hoc.
    options["codesign_identity"] = os.environ.get("SAMOVAR_SIGNING_IDENTITY")
    return EXE(archive, analysis.scripts, [("X utf8", None, "OPTION")], **options)


programs = [program("samovar", console=sys.platform == "linux")]
if sys.platform == "win32":  # where a program has either a window or a console
    programs.append(program("samovar-cli", console=True))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="samovar")

if sys.platform == "darwin":
    models = {"CFBundleTypeName": "GGUF model", "CFBundleTypeRole": "Viewer"}
    BUNDLE(
        folder,
        name="Samovar.app",
        icon=str(work / "samovar.png"),
        bundle_identifier="chat.samovar.Samovar",
        version=version("samovar"),
        info_plist={
            "CFBundleDocumentTypes": [models | {"CFBundleTypeExtensions": ["gguf"]}],
            "CFBundleVersion": version("samovar"),
            "LSMinimumSystemVersion": os.environ["MACOSX_DEPLOYMENT_TARGET"],
            "NSLocalNetworkUsageDescription": "To reach the servers that you add, and serve its API.",
        },
    )

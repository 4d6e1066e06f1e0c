#!/usr/bin/env python3
"""Build the app for this platform into dist/: a .deb and an archive, a .dmg, or an installer."""

import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
WORK, DIST = ROOT / "build/packaging", ROOT / "dist"
PYTHON = WORK / "venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
VERSION: str = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
STEM = f"samovar-{VERSION}-{platform.machine().lower()}"
TOOLS = ["pyinstaller>=6.10", "pillow", "pybind11"]  # for the icon, and for a licence
DRAW_ICON = """
import sys
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader
reader = QImageReader(sys.argv[1])
reader.setScaledSize(QSize(512, 512))
assert reader.read().save(sys.argv[2])
"""


def run(*command: object, **variables: str) -> None:
    subprocess.run(list(map(str, command)), env=os.environ | variables, check=True)


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def freeze() -> Path:
    """Gives the folder that PyInstaller has filled."""
    run(sys.executable, "-m", "venv", WORK / "venv")
    run(PYTHON, ROOT / "engine/llama_cpp/build.py")
    pip = (PYTHON, "-m", "pip", "--quiet", "--disable-pip-version-check")
    run(*pip, "wheel", "--no-deps", "--wheel-dir", fresh(WORK / "wheel"), ROOT)
    (wheel,) = (WORK / "wheel").iterdir()
    run(*pip, "install", "--force-reinstall", "--no-deps", wheel)
    run(*pip, "install", wheel, *TOOLS)
    shutil.copy(wheel, DIST)
    run(PYTHON, "-c", DRAW_ICON, ROOT / "resources/icons/app.svg", WORK / "samovar.png")
    folders = ("--workpath", WORK / "pyinstaller", "--distpath", fresh(WORK / "frozen"))
    spec = HERE / "samovar.spec"
    run(
        PYTHON, "-m", "PyInstaller", "--log-level=WARN", *folders, spec, SAMOVAR_PACKAGING=str(WORK)
    )
    return WORK / "frozen"


def for_linux(frozen: Path) -> None:
    app = frozen / "samovar"
    shared = {
        HERE / "linux/samovar.desktop": "applications",
        HERE / "linux/chat.samovar.Samovar.metainfo.xml": "metainfo",
        HERE / "linux/samovar.xml": "mime/packages",
        WORK / "samovar.png": "icons/hicolor/512x512/apps",
    }
    for source, place in shared.items():
        (app / "share" / place).mkdir(parents=True)
        shutil.copy(source, app / "share" / place)
    shutil.copy(ROOT / "LICENSE", app)
    shutil.copy(WORK / "THIRD-PARTY.txt", app)
    with tarfile.open(DIST / f"{STEM}-linux.tar.xz", "w:xz", preset=2) as archive:
        archive.add(
            app, "samovar", filter=lambda f: f.replace(uid=0, gid=0, uname="", gname="", deep=False)
        )

    root = fresh(WORK / "deb")
    shutil.copytree(app, root / "usr/lib/samovar", symlinks=True)
    (root / "usr/lib/samovar/share").rename(root / "usr/share")
    for folder in ("usr/bin", "usr/share/doc/samovar", "DEBIAN"):
        (root / folder).mkdir(parents=True)
    (root / "usr/bin/samovar").symlink_to("../lib/samovar/samovar")
    (root / "usr/lib/samovar/LICENSE").rename(root / "usr/share/doc/samovar/copyright")
    (root / "usr/lib/samovar/THIRD-PARTY.txt").rename(
        root / "usr/share/doc/samovar/THIRD-PARTY.txt"
    )
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    control = (
        (HERE / "linux/control")
        .read_text("utf-8")
        .format(
            version=VERSION,
            architecture=architecture,
            glibc=platform.libc_ver()[1],
            size=sum(path.lstat().st_size for path in root.rglob("*")) // 1024,
        )
    )
    (root / "DEBIAN/control").write_text(control, "utf-8")
    package = DIST / f"samovar_{VERSION}_{architecture}.deb"
    run("dpkg-deb", "--root-owner-group", "-Zxz", "-z4", "--build", root, package)


def for_macos(frozen: Path) -> None:
    volume = fresh(WORK / "dmg")
    app = (frozen / "Samovar.app").rename(volume / "Samovar.app")
    # PyInstaller only warns when signing fails, and Apple silicon runs nothing unsigned.
    run("codesign", "--verify", "--deep", "--strict", app)
    (volume / "Applications").symlink_to("/Applications")
    image = DIST / f"{STEM}.dmg"
    contents = ("-volname", "Samovar", "-srcfolder", volume)
    run("hdiutil", "create", "-ov", "-format", "ULMO", *contents, image)
    if identity := os.environ.get("SAMOVAR_SIGNING_IDENTITY"):
        run("codesign", "--sign", identity, "--timestamp", image)
    if profile := os.environ.get("SAMOVAR_NOTARY_PROFILE"):
        run("xcrun", "notarytool", "submit", image, "--keychain-profile", profile, "--wait")
        run("xcrun", "stapler", "staple", image)  # which fails unless Apple has accepted it


def for_windows(frozen: Path) -> None:
    compiler = shutil.which("iscc") or Path(
        os.environ["PROGRAMFILES(X86)"], "Inno Setup 6/ISCC.exe"
    )
    defines = (f"/DVersion={VERSION}", f"/DFrozen={frozen / 'samovar'}")
    run(compiler, "/Q", *defines, f"/O{DIST}", f"/F{STEM}-setup", HERE / "samovar.iss")


if __name__ == "__main__":
    os.umask(0o022)  # the package's files are for every user
    if sys.platform == "darwin":  # pip picks the newest wheels that this version can run
        os.environ.setdefault(
            "MACOSX_DEPLOYMENT_TARGET", platform.mac_ver()[0].split(".")[0] + ".0"
        )
    fresh(DIST)
    {"darwin": for_macos, "win32": for_windows}.get(sys.platform, for_linux)(freeze())
    for made in sorted(DIST.iterdir()):
        print(f"{made.relative_to(ROOT)}: {made.stat().st_size / 1e6:.0f} MB")

"""Typing through fcitx, for which Qt's wheel has no plugin. fcitx also answers as IBus."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QLibraryInfo

_FCITX = re.compile(r"fcitx5?")


def variables_for_fcitx(environment: Mapping[str, str]) -> dict[str, str]:
    """Empty unless the desktop has chosen fcitx, and expects Qt to have its plugin."""
    modules = environment.get("QT_IM_MODULES") or environment.get("QT_IM_MODULE", "")
    # With no module named, a Wayland compositor passes the input method's text on by itself.
    if not modules and not environment.get("WAYLAND_DISPLAY"):
        modules = environment.get("XMODIFIERS", "").removeprefix("@im=")
    if not _FCITX.search(modules):
        return {}
    # Without the portal, Qt insists on finding ibus-daemon.
    return {"QT_IM_MODULES": _FCITX.sub("ibus", modules), "IBUS_USE_PORTAL": "1"}


def _has_fcitx_plugin() -> bool:
    plugins = QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath)
    return any(Path(plugins).glob("platforminputcontexts/*fcitx*"))


@contextmanager
def reaching_fcitx() -> Iterator[None]:
    """Make the application inside this. Programs that it opens get the desktop's variables."""
    if not (variables := variables_for_fcitx(os.environ)) or _has_fcitx_plugin():
        yield
        return
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)

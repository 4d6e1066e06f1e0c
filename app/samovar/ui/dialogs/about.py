"""Versions, devices, the log and the licences."""

import platform
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import Qt, qVersion
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QLabel, QWidget

from samovar.devices.survey import Survey, survey
from samovar.paths import Home, resource
from samovar.text import format_size
from samovar.ui.background import background_for
from samovar.ui.dialogs.base import Dialog, text_area
from samovar.ui.icons import app_icon
from samovar.ui.widgets import button, label, row, size_dialog


class AboutDialog(Dialog):
    def __init__(self, home: Home, parent: QWidget) -> None:
        super().__init__("About Samovar", parent)
        mark = QLabel(pixmap=app_icon().pixmap(48, 48))
        self.facts = label(_versions("…"), wrap=True)
        self.facts.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.log = button("Open the log", icon_name="file")
        licences = button("Third-party licences", icon_name="info")
        motto = (
            "A chat app for local language models, in which no chat ever goes cold. MIT licence."
        )
        self.body.addLayout(
            row(mark, label(f"Samovar {version('samovar')}", "heading"), None, spacing=12)
        )
        self.body.addWidget(label(motto, "caption", wrap=True))
        self.body.addWidget(self.facts, 1, Qt.AlignmentFlag.AlignTop)
        self.add_buttons(row(self.log, licences, None), saves=False)
        size_dialog(self, 520, 360)

        notices = resource("THIRD-PARTY.txt")  # pip installs each package with its own
        licences.setVisible(notices.exists())
        licences.clicked.connect(lambda: TextDialog("Third-party licences", notices, self).open())
        self.log.clicked.connect(lambda: TextDialog("Log", home.log, self).open())
        background_for(home, self).run(partial(survey, home, ()), self._show_devices)

    def _show_devices(self, found: Survey) -> None:
        devices = [f"{d.name}: {d.description}, {format_size(d.total)}" for d in found.devices]
        self.facts.setText("\n".join([_versions(found.engine), "", *devices, found.no_gpu]).strip())


def _versions(engine: str) -> str:
    system = f"{platform.system()} {platform.release()} ({platform.machine()})"
    return f"{engine}\nQt {qVersion()}, Python {platform.python_version()}\n{system}"


class TextDialog(Dialog):
    def __init__(self, title: str, path: Path, parent: QWidget) -> None:
        super().__init__(title, parent)
        self.text = text_area(title, "There is nothing here yet.")
        self.text.setReadOnly(True)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        with suppress(OSError):
            self.text.setPlainText(path.read_text("utf-8", "replace"))
        where = label(str(path), "caption", wrap=True)
        where.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.add_buttons(self.text, where, saves=False)
        size_dialog(self, 820, 520)

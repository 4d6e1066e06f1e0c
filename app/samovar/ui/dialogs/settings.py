"""Settings of the whole app. Each takes effect at once."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QMessageBox,
    QProgressBar,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)
from shiboken6 import isValid

from samovar.chats import damaged
from samovar.paths import Home
from samovar.runtime.requests import StateDisk
from samovar.state.budget import DEFAULT_BUDGET, Usage
from samovar.text import large_size
from samovar.ui.bridge import Bridge
from samovar.ui.dialogs.base import Dialog
from samovar.ui.local_api.page import ApiPage
from samovar.ui.local_api.switch import ApiSwitch
from samovar.ui.picker.parts import message_box
from samovar.ui.preferences import ZOOM_STEPS
from samovar.ui.theme import Scheme, styled
from samovar.ui.widgets import ElidedLabel, button, label, row, size_dialog, tooltip

_GB = 10**9
_SIZE = (660, 580)
_SCHEMES = {Scheme.SYSTEM: "Follow the system", Scheme.LIGHT: "Light", Scheme.DARK: "Dark"}


class SettingsDialog(Dialog):
    scheme_chosen = Signal(object)  # Scheme
    zoom_chosen = Signal(float)

    def __init__(
        self,
        home: Home,
        bridge: Bridge,
        api: ApiSwitch,
        scheme: Scheme,
        zoom: float,
        parent: QWidget,
    ) -> None:
        super().__init__("Settings", parent)
        self._bridge = bridge
        self._usage: Usage | None = None
        self.scheme = QComboBox()
        self.scheme.setAccessibleName("Theme")
        self.scheme.addItems(list(_SCHEMES.values()))
        self.scheme.setCurrentText(_SCHEMES[scheme])
        self.zoom = QComboBox()
        self.zoom.setAccessibleName("Text size")
        self.zoom.addItems([f"{step:.0%}" for step in ZOOM_STEPS])
        self.zoom.setCurrentIndex(ZOOM_STEPS.index(zoom))
        self.use = label("Measuring…", wrap=True)
        self._bar = QProgressBar()
        self._bar.setAccessibleName("Share of the budget in use")
        self._bar.setRange(0, 1000)
        self.budget = QDoubleSpinBox()
        self.budget.setAccessibleName("Disk budget")
        self.budget.setRange(0.1, 10_000)
        self.budget.setDecimals(1)
        self.budget.setSuffix(" GB")
        self.budget.setValue(DEFAULT_BUDGET / _GB)
        # A smaller budget evicts at once, so it waits for Apply: 50 is typed by way of 5.
        self.apply = button("Apply")
        self.apply.setEnabled(False)
        self.clear = button("Clear saved state")
        folder = styled(ElidedLabel(str(home.root)), "muted")
        folder.setToolTip(tooltip(str(home.root)))
        show_folder = button("Open folder")

        about_state = (
            "What a model has read stays on disk, so a chat goes on without being read again. "
            "When the budget is full, the least recently used goes first. Messages always stay."
        )
        general = QWidget()
        self._general = QVBoxLayout(general)
        self._general.setContentsMargins(0, 16, 0, 0)
        self._general.setSpacing(8)
        self._add_section("Appearance")
        self._general.addLayout(row(label("Theme"), None, self.scheme))
        self._general.addLayout(row(label("Text size"), None, self.zoom))
        self._add_section("Saved state")
        self._general.addWidget(label(about_state, "muted", wrap=True))
        self._general.addSpacing(4)
        self._general.addWidget(self._bar)
        self._general.addLayout(row((self.use, 1), self.clear))
        self._general.addLayout(row(label("Disk budget"), None, self.budget, self.apply))
        self._add_section("Your data")
        self._general.addLayout(row(folder, None, show_folder))
        if files := damaged.kept(home.database):
            self._add_damaged_files(files)
        self._general.addStretch()
        self.api = ApiPage(api)
        self.tabs = QTabWidget()
        self.tabs.addTab(general, "General")
        self.tabs.addTab(self.api, "Local API")
        self.body.addWidget(self.tabs)
        self.add_buttons(saves=False)
        self.apply.setDefault(True)
        size_dialog(self, *_SIZE)

        self.scheme.currentIndexChanged.connect(lambda n: self.scheme_chosen.emit([*_SCHEMES][n]))
        self.zoom.currentIndexChanged.connect(self._zoom_to)
        self.budget.valueChanged.connect(self._budget_edited)
        self.apply.clicked.connect(lambda: self._ask(StateDisk(self._chosen_budget)))
        self.clear.clicked.connect(lambda: self._ask(StateDisk(clear=True)))
        show_folder.clicked.connect(
            lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(home.root)))
        )
        self._ask(StateDisk())

    @property
    def _chosen_budget(self) -> int:
        return round(self.budget.value() * _GB)

    def _zoom_to(self, step: int) -> None:
        self.zoom_chosen.emit(ZOOM_STEPS[step])
        size_dialog(self, *_SIZE)

    def _add_section(self, title: str) -> None:
        if self._general.count():
            self._general.addSpacing(14)
        self._general.addWidget(label(title, "section"), alignment=Qt.AlignmentFlag.AlignLeft)

    def _add_damaged_files(self, files: list[Path]) -> None:
        about = label("A damaged file was kept when your chats were restored.", "muted", wrap=True)
        self.discard = button("Delete…")
        self.discard.setAccessibleName("Delete the damaged file")
        line = row(about, self.discard)
        line.setStretch(0, 1)
        self._general.addLayout(line)

        def show_gone(_: object) -> None:
            if isValid(self):
                about.setText("The damaged file has been deleted.")
                self.discard.hide()

        def confirm() -> None:
            text = "Whatever could not be restored is only there, and goes for good."
            box = message_box(self, "Delete the damaged file?", text)
            delete = box.addButton("Delete", QMessageBox.ButtonRole.DestructiveRole)
            box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
            delete.clicked.connect(lambda: discard())
            box.open()

        discard = partial(self._bridge.query, lambda _: damaged.discard(files), show_gone)
        self.discard.clicked.connect(confirm)

    def _budget_edited(self) -> None:
        self.apply.setEnabled(bool(self._usage and self._usage.budget != self._chosen_budget))

    def _ask(self, request: StateDisk) -> None:
        self._bridge.call(request, self._show_usage)

    def _show_usage(self, usage: Usage) -> None:
        if not isValid(self):  # closed in the meantime
            return
        self._usage = usage
        text = f"{large_size(usage.used)} of {large_size(usage.allowed)} in use"
        limited = usage.allowed < usage.budget
        self.use.setText(f"{text}; free space allows no more" if limited else text)
        self._bar.setValue(min(1000, 1000 * usage.used // max(usage.allowed, 1)))
        self.budget.setValue(usage.budget / _GB)
        self._budget_edited()

"""Downloads and conversions: those under way, and those left from an earlier run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QScrollArea, QWidget

from samovar.errors import SamovarError
from samovar.models.hub.client import Hub, NeedsToken
from samovar.models.hub.download import (
    bytes_held,
    destination,
    discard,
    download,
    import_folder,
    unfinished,
)
from samovar.models.hub.missing_projector import fetch_projector
from samovar.models.hub.offers import Offer
from samovar.models.library.local_model import LocalModel
from samovar.models.progress import Step, TransferStage
from samovar.paths import Home
from samovar.text import format_size
from samovar.ui.background import background_for
from samovar.ui.icons import icon_button
from samovar.ui.picker.parts import lay_out, paragraph, say
from samovar.ui.picker.transfer import Job, ModelTransfer, State
from samovar.ui.theme import Look, scaled, styled
from samovar.ui.widgets import ElidedLabel, button, column, row

_TALLEST = 170


class DownloadRow(QFrame):
    dismissed = Signal()

    def __init__(self, home: Home, name: str, job: Job) -> None:
        super().__init__()
        styled(self, "chip")
        self.transfer = ModelTransfer(home, job, self)
        self._leaving = False
        self.status = paragraph("caption")
        self._bar = QProgressBar(maximum=1000, textVisible=False)
        self._bar.setAccessibleName(name)
        self.pause = icon_button("pause", "Pause")
        self.resume = button("Resume")
        self.token = button("Add a token…", icon_name="key")
        self.use = button("Use this model", "primary")
        self.cancel = icon_button("close", "Cancel")

        text = column(ElidedLabel(name), self._bar, self.status, spacing=4)
        layout = row(text, self.token, self.resume, self.pause, self.use, self.cancel, spacing=8)
        layout.setStretch(0, 1)
        layout.setContentsMargins(12, 8, 8, 8)
        self.setLayout(layout)

        self.transfer.changed.connect(self.show_state)
        self.pause.clicked.connect(self.transfer.stop)
        self.resume.clicked.connect(self.transfer.start)
        self.cancel.clicked.connect(self._leave)
        self.show_state()

    def show_state(self) -> None:
        transfer = self.transfer
        state, step = transfer.state, transfer.step
        if self._leaving and not transfer.is_busy:
            self._leaving = False
            self.dismissed.emit()
            return
        held = f" at {format_size(step.done)} of {format_size(step.total)}" if step else ""
        text = {
            State.RUNNING: step.describe() if step else "Starting…",
            State.STOPPING: "Stopping…",
            State.PAUSED: f"Paused{held}",
            State.FAILED: str(transfer.error),
            State.DONE: "Ready",
        }[state]
        say(self.status, text)
        look: Look = (
            "danger" if state is State.FAILED else "good" if state is State.DONE else "caption"
        )
        if self.status.property("look") != look:
            styled(self.status, look)
        self._bar.setValue(round(step.fraction * 1000) if step else 0)
        self._bar.setVisible(state not in (State.DONE, State.FAILED))
        self.pause.setVisible(transfer.is_busy)
        self.resume.setVisible(state in (State.PAUSED, State.FAILED))
        self.resume.setText("Try again" if state is State.FAILED else "Resume")
        self.token.setVisible(state is State.FAILED and isinstance(transfer.error, NeedsToken))
        self.use.setVisible(state is State.DONE)
        label = "Dismiss" if state is State.DONE else "Cancel, and delete what has arrived"
        self.cancel.setToolTip(label)
        self.cancel.setAccessibleName(label)

    def _leave(self) -> None:
        self._leaving = True
        self.transfer.stop()
        self.show_state()


class Downloads(QScrollArea):
    arrived = Signal(str)  # a model's path
    use_requested = Signal(str)
    token_requested = Signal()
    failed = Signal(object)
    changed = Signal()  # `is_busy` may have; after `arrived`, if that is why

    def __init__(self, home: Home, hub: Hub) -> None:
        super().__init__()
        styled(self, "bare")
        self.rows: dict[Path, DownloadRow] = {}
        self._home = home
        self._hub = hub
        self._background = background_for(home, self)
        self._background.failed.connect(self.failed)
        content = QWidget()
        self._layout = lay_out(content, margins=(0, 0, 0, 0), spacing=6)
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.hide()

    @property
    def is_busy(self) -> bool:
        return any(each.transfer.is_busy for each in self.rows.values())

    def fetch(self, offer: Offer) -> None:
        self._offer_row(offer).transfer.start()

    def fetch_projector(self, model: LocalModel) -> None:
        def clean() -> None:
            for offer in unfinished(self._home):
                if offer.for_model == str(model.path):
                    discard(self._home, offer)

        job = partial(fetch_projector, self._home, self._hub, model)
        self._row(model.path, f"The projector of {model.name}", job, clean).transfer.start()

    def convert(self, folder: Path) -> None:
        job = partial(import_folder, self._home, folder, "Q8_0")
        self._row(folder, folder.name, job, lambda: None).transfer.start()

    def retry_with_token(self) -> None:
        for each in self.rows.values():
            if each.transfer.state is State.FAILED and isinstance(each.transfer.error, NeedsToken):
                each.transfer.start()

    def show_unfinished(self) -> None:
        """They wait for a click: opening the picker must not start a transfer."""

        def show(found: list[tuple[Offer, int]]) -> None:
            for offer, held in found:
                if destination(self._home, offer) not in self.rows:
                    added = self._offer_row(offer)
                    added.transfer.step = Step(TransferStage.DOWNLOADING, held, offer.download_size)
                    added.show_state()

        home = self._home
        self._background.run(lambda: [(o, bytes_held(home, o)) for o in unfinished(home)], show)

    def _offer_row(self, offer: Offer) -> DownloadRow:
        job = partial(download, self._home, self._hub, offer)
        clean = partial(discard, self._home, offer)
        name = f"The projector of {offer.name}" if offer.for_model else offer.name
        return self._row(destination(self._home, offer), name, job, clean)

    def _row(self, key: Path, name: str, job: Job, clean: Callable[[], None]) -> DownloadRow:
        if earlier := self.rows.get(key):
            if earlier.transfer.is_busy:
                return earlier
            self._remove(key)
        added = self.rows[key] = DownloadRow(self._home, name, job)

        def dismiss() -> None:
            added.setEnabled(False)
            self._background.run(clean, lambda _: remove(), report)

        def remove() -> None:
            if self.rows.get(key) is added:
                self._remove(key)

        def report(error: SamovarError) -> None:
            remove()
            self.failed.emit(error)

        def follow() -> None:
            if added.transfer.state is State.DONE:
                self.arrived.emit(added.transfer.path)
            self.changed.emit()

        added.transfer.changed.connect(follow)
        added.dismissed.connect(dismiss)
        added.transfer.changed.connect(self._fit_rows)
        added.use.clicked.connect(lambda: self.use_requested.emit(added.transfer.path))
        added.token.clicked.connect(self.token_requested)
        self._layout.insertWidget(0, added)
        added.show()
        self._fit_rows()
        return added

    def _remove(self, key: Path) -> None:
        gone = self.rows.pop(key)
        self._layout.removeWidget(gone)
        gone.hide()
        gone.deleteLater()
        self._fit_rows()

    def _fit_rows(self) -> None:
        self.setVisible(bool(self.rows))
        width = self.window().width()
        self.setFixedHeight(
            min(max(self._layout.totalHeightForWidth(width - 60), 0), scaled(_TALLEST))
        )

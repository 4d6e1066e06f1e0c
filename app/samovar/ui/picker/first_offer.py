"""What the empty app shows: a first model, in one click."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from samovar.errors import SamovarError
from samovar.models.hub.catalogue import Suggestion
from samovar.models.hub.client import RateLimited, Unreachable
from samovar.models.hub.first_model import best_to_get, fetch_from_catalogue, tiny_model
from samovar.models.progress import IsCancelled, OnProgress
from samovar.models.speed.computer import describe_speed, this_computer
from samovar.paths import Home
from samovar.text import format_size
from samovar.ui.background import background_for
from samovar.ui.icons import app_icon
from samovar.ui.picker.abilities import AbilityLine, abilities_of
from samovar.ui.picker.parts import lay_out, paragraph, say
from samovar.ui.picker.transfer import ModelTransfer, State
from samovar.ui.theme import scaled, styled
from samovar.ui.widgets import button, label, row

_WIDTH = 440


class FirstModelOffer(QWidget):
    """The best that will be pleasant here. The tiny one stands in if the hub refuses that."""

    chosen = Signal(str)  # the model's path
    changed = Signal()  # `is_on_its_way` may have; after `chosen`, if the model has arrived
    browse_requested = Signal()

    def __init__(self, home: Home, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._home = home
        self._tiny = self.model = tiny_model()  # the one on the card
        self.best: Suggestion | None = None
        self.refusal = ""  # why the tiny one stands in
        self._is_measuring = True
        self._starts_once_measured = False
        self.transfer = ModelTransfer(home, self._fetch, self)

        self.name = paragraph("heading")
        self._about = paragraph("muted")
        self._abilities = AbilityLine()
        self._why = paragraph("warning")
        self.status = paragraph("caption")
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Download")
        self.download = button("", "primary")
        self.stop = button("Stop")
        self.other = button("", "quiet")
        self.browse = button("Choose another model…", "quiet")

        offer = styled(QFrame(), "card")
        offer.setMaximumWidth(scaled(_WIDTH))
        facts = (self.name, self._about, self._abilities, self._why)
        progress = (self._bar, self.status, self.download, self.stop)
        lay_out(offer, *facts, 4, *progress, margins=(20, 16, 20, 18))

        emblem = label()
        emblem.setPixmap(app_icon().pixmap(64, 64))
        welcome = label("Welcome to Samovar", "title")
        promise = label("Get a model to start. Your chats never leave this computer.", "muted")
        for each in (emblem, welcome, promise):
            each.setAlignment(Qt.AlignmentFlag.AlignHCenter)
            each.setWordWrap(True)
        card = row(None, (offer, 100), None, spacing=0)
        others = (row(None, each, None) for each in (self.other, self.browse))
        # Two parts of the spare room go above, and three below.
        parts = (None, None, emblem, welcome, promise, 14, card, *others, None, None, None)
        lay_out(self, *parts, margins=(9, 9, 9, 9), spacing=6)
        self.setFocusProxy(self.download)

        self.transfer.changed.connect(self._follow)
        self.transfer.finished.connect(self._arrived)
        self.download.clicked.connect(self._start)
        self.stop.clicked.connect(self._stop)
        self.other.clicked.connect(self._take_other)
        self.browse.clicked.connect(self.browse_requested)
        self._show_state()
        background_for(home, self).run(
            lambda: best_to_get(home, this_computer(home)),
            self._measured,
            lambda _: self._measured(None),
        )

    @property
    def is_on_its_way(self) -> bool:
        return self.transfer.is_busy or self._starts_once_measured

    def _fetch(self, progress: OnProgress, cancelled: IsCancelled) -> Path:
        return fetch_from_catalogue(self._home, self.model, progress, cancelled)

    def _measured(self, best: Suggestion | None) -> None:
        self.best, self._is_measuring = best, False
        self.model = best.model if best else self._tiny
        if self._starts_once_measured:
            self._starts_once_measured = False
            self.transfer.start()
        self._show_state()

    def _start(self) -> None:
        if self._is_measuring:
            self._starts_once_measured = True
            self._follow()
        else:
            self.transfer.start()

    def _stop(self) -> None:
        self._starts_once_measured = False
        self.transfer.stop()
        self._follow()

    def _take_other(self) -> None:
        self.model = self.best.model if self.best and self.model is self._tiny else self._tiny
        self.refusal, self.transfer.step = "", None
        self.transfer.start()

    def _follow(self) -> None:
        transfer = self.transfer
        if transfer.state is State.FAILED and self._was_refused(transfer.error):
            self.refusal = f"{self.model.name} could not be downloaded. {transfer.error}"
            self.model, transfer.step = self._tiny, None
            transfer.start()
        elif transfer.state is not State.DONE:
            self._show_state()
            self.changed.emit()

    def _was_refused(self, error: SamovarError | None) -> bool:
        """A download that has begun, or a network that is down, is worth trying again."""
        has_begun = self.transfer.step and self.transfer.step.done
        may_pass = has_begun or isinstance(error, Unreachable | RateLimited)
        return self.model is not self._tiny and not may_pass

    def _arrived(self, path: str) -> None:
        self._show_state()
        self.chosen.emit(path)
        self.changed.emit()

    def _show_state(self) -> None:
        self._show_model()
        transfer, is_busy = self.transfer, self.is_on_its_way
        state, step = transfer.state, transfer.step
        paused = state is State.PAUSED and step is not None
        if state is State.FAILED:
            say(self.status, transfer.error, "danger")
        elif state is State.RUNNING:
            say(self.status, step.describe() if step else "Asking huggingface.co…", "caption")
        else:
            waiting = "Paused. What has arrived is kept." if paused else self._terms()
            say(self.status, "Stopping…" if state is State.STOPPING else waiting, "caption")
        self._bar.setVisible(is_busy or paused)
        self._bar.setMaximum(1000 if step else 0)
        self._bar.setValue(round(step.fraction * 1000) if step else 0)
        self.stop.setVisible(is_busy)
        self.download.setVisible(not is_busy)
        action = "Resume" if paused else "Download and start"
        self.download.setText("Try again" if state is State.FAILED else action)

    def _show_model(self) -> None:
        model, best, tiny = self.model, self.best, self._tiny
        if self._is_measuring:
            say(self.name, "A model for this computer")
            say(self._about, "Measuring its speed and memory…")
        elif best and model is best.model:
            say(self.name, model.name)
            speed = describe_speed(best.tokens_per_second)
            say(self._about, f"{model.about} Chosen for this computer: expect {speed}.")
        else:
            say(self.name, model.name)
            say(self._about, model.about)
        self._abilities.show_abilities(abilities_of(model))
        say(self._why, self.refusal)
        other = best.model if best and model is tiny else tiny
        verb = "Or start with the tiny" if other is tiny else "Or get"
        self.other.setText(f"{verb} {other.name} ({format_size(other.download_size)})")
        self.other.setVisible(other is not model and not self.is_on_its_way)

    def _terms(self) -> str:
        if self._is_measuring:
            return ""
        return f"{format_size(self.model.download_size)} from huggingface.co · {self.model.licence}"

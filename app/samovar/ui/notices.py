"""What the window has to tell the user, above the composer. Nothing here takes the focus."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QWidget

from samovar.errors import SamovarError
from samovar.ui.icons import icon_button
from samovar.ui.theme import styled
from samovar.ui.widgets import button, column, label, row, shortened

Offer = tuple[str, Callable[[], object]]

_MOST_AT_ONCE = 3
_BRIEF_MS = 4000
_GLANCE_MS = 6000
_MS_PER_CHARACTER = 60
_LONGEST_TEXT = 600


class Banner(QFrame):
    def __init__(
        self, text: str, error: bool, offers: Sequence[Offer], dismiss: Callable[[], None]
    ) -> None:
        super().__init__()
        self.life = QTimer(self)  # it runs unless the banner is a lasting one
        self.life.timeout.connect(self._expire)
        self._dismiss = dismiss
        self._was_missed = False
        styled(self, "error" if error else "banner")
        self._message = message = label(wrap=True)
        self.set_text(text)
        message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        message.setMinimumWidth(1)  # a long path must not widen the window
        self.buttons = {name: button(name) for name, _ in offers}
        for name, action in offers:
            self.buttons[name].clicked.connect(dismiss)
            self.buttons[name].clicked.connect(lambda _, action=action: action())
        close = icon_button("close", "Dismiss")
        close.clicked.connect(dismiss)

        beside = len(offers) == 1 and len(offers[0][0]) < 12
        line = row((message, 1), *(self.buttons.values() if beside else ()), close)
        self._below = row(*(() if beside else self.buttons.values()), None)
        below = (self._below, 4) if offers and not beside else ()
        self.setLayout(column(line, *below, margins=(14, 7, 7, 7)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        needed = sum(each.sizeHint().width() + 12 for each in self.buttons.values())
        ways = QBoxLayout.Direction
        self._below.setDirection(ways.LeftToRight if needed < self.width() else ways.TopToBottom)

    def _expire(self) -> None:
        """Not under the pointer, nor before someone who was away has had time to read it."""
        was_missed, self._was_missed = self._was_missed, not self.isActiveWindow()
        if not (was_missed or self._was_missed or self.underMouse()):
            self._dismiss()

    def set_text(self, text: str) -> None:
        self.text = text
        self._message.setText(shortened(text, _LONGEST_TEXT))


class Notices(QWidget):
    """A newer notice on the same `topic` replaces the older."""

    told = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.banners: dict[str, Banner] = {}
        self._layout = column()
        self.setLayout(self._layout)
        self.hide()

    def tell(
        self,
        text: str,
        topic: str = "",
        offers: Sequence[Offer] = (),
        *,
        error: bool = False,
        brief: bool = False,
        lasting: bool | None = None,
    ) -> None:
        """It fades, or leaves with the chat, unless it is lasting. By default an offer lasts."""
        from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent  # slow to load

        topic = topic or text
        self.dismiss(topic)
        if len(self.banners) == _MOST_AT_ONCE:
            # One that offers something outlasts those that only tell.
            self.dismiss(min(self.banners, key=lambda each: bool(self.banners[each].buttons)))
        banner = self.banners[topic] = Banner(text, error, offers, lambda: self.dismiss(topic))
        self._layout.addWidget(banner)
        self.show()
        self.told.emit()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, text))
        if not (bool(offers) if lasting is None else lasting):
            reading = _GLANCE_MS + _MS_PER_CHARACTER * min(len(text), _LONGEST_TEXT // 2)
            banner.life.start(_BRIEF_MS if brief else reading * (2 if error else 1))

    def fail(self, error: SamovarError) -> None:
        self.tell(str(error), error=True)

    def dismiss_read(self) -> None:
        """The user has moved on, so what only told them something can go."""
        for topic in [topic for topic, banner in self.banners.items() if not banner.buttons]:
            self.dismiss(topic)

    def dismiss_passing(self) -> None:
        for topic in [topic for topic, banner in self.banners.items() if banner.life.isActive()]:
            self.dismiss(topic)

    def dismiss(self, topic: str) -> None:
        if banner := self.banners.pop(topic, None):
            banner.hide()
            banner.deleteLater()
            self.setVisible(bool(self.banners))

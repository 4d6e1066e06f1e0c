"""The line under the composer that says what the model is doing."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from samovar.ui.theme import styled
from samovar.ui.widgets import ElidedLabel, button, row


class StatusLine(QWidget):
    """It keeps its height when it is empty, so that nothing above it jumps."""

    def __init__(self) -> None:
        super().__init__()
        self._text = styled(ElidedLabel(), "caption")
        self.bar = QProgressBar()
        self.bar.setAccessibleName("Progress")
        self.bar.setRange(0, 1000)
        self.bar.setFixedWidth(96)
        self.bar.hide()
        self.stop = button("Stop", "quiet")
        self.stop.setStyleSheet("padding: 0 6px; border-radius: 4px")
        self.stop.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.stop.hide()
        self.setLayout(row(None, self.bar, self._text, self.stop, None, spacing=8))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Status")

    def sizeHint(self) -> QSize:
        return QSize(super().sizeHint().width(), self.fontMetrics().height() + 2)

    def text(self) -> str:
        return self._text.text()

    def say(self, text: str, share: float | None = None, *, can_stop: bool = False) -> None:
        self.stop.setVisible(can_stop)
        self._text.setText(text)
        self.bar.setVisible(share is not None)
        self.bar.setValue(round(1000 * (share or 0)))

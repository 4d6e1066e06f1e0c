"""The keyboard in a transcript: arrows go from message to message, and Tab stays within one."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QAbstractSlider, QApplication, QWidget

from samovar.ui.transcript.column import Column

_SCROLLING = {
    Qt.Key.Key_PageUp: QAbstractSlider.SliderAction.SliderPageStepSub,
    Qt.Key.Key_PageDown: QAbstractSlider.SliderAction.SliderPageStepAdd,
    Qt.Key.Key_Space: QAbstractSlider.SliderAction.SliderPageStepAdd,
}
_TABBING = (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason)
_STEP = 84


class KeyboardColumn(Column):
    def __init__(self, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._by_keyboard = False
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._focus_changed)

    def index_holding(self, widget: QWidget | None) -> int | None:
        return next(
            (i for i, row in self.rows.items() if widget and row.isAncestorOf(widget)), None
        )

    def focus_control(self, control: QWidget) -> None:
        self._by_keyboard = True
        control.setFocus(Qt.FocusReason.OtherFocusReason)
        self._by_keyboard = False

    def _focus_changed(self, old: QWidget | None, new: QWidget | None) -> None:
        if new is None:
            return  # the window has lost the focus, and will have it back
        holder = self.index_holding(new)
        for index, row in self.rows.items():
            row.set_focused(index == holder, self._by_keyboard and new is row.body.text)
            if holder is not None:
                row.deselect(but=new)

    def _focus_message(self, index: int) -> None:
        row = self.row(index)
        self.arrange()
        self.focus_control(row.editor.field if row.editor else row.body.text)

    def _last_in_view(self) -> int | None:
        return max(self.in_view(), default=None)

    def _step(self, down: bool) -> None:
        """Scroll through the message that has the focus, then go on to the next."""
        index = self.index_holding(self.focusWidget())
        if index is None or not self.rows[index].geometry().intersects(self.viewport().rect()):
            if (index := self._last_in_view()) is not None:
                self._focus_message(index)
            return
        if not self._hidden(index, down):
            following = index + (1 if down else -1)
            if 0 <= following < len(self._heights):
                self.row(following)
                self.scroll_by(1 if down else -1)
                self._focus_message(following)
                index = following
        row = self.rows[index]
        reach = row.height() if row.height() < self.viewport().height() else _STEP
        self.scroll_by(min(self._hidden(index, down), reach) * (1 if down else -1))

    def _hidden(self, index: int, below: bool) -> int:
        row = self.rows[index]
        return max(0, row.y() + row.height() - self.viewport().height() if below else -row.y())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _SCROLLING:
            self.verticalScrollBar().triggerAction(_SCROLLING[key])
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._step(down=key == Qt.Key.Key_Down)
        elif key == Qt.Key.Key_Home and self._heights:
            self.verticalScrollBar().setValue(0)
            self._focus_message(0)
        elif key == Qt.Key.Key_End and self._heights:
            self.scroll_to_end()
            self._focus_message(len(self._heights) - 1)
        else:
            event.ignore()

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() in _TABBING and (index := self._last_in_view()) is not None:
            self._focus_message(index)

    def focusNextPrevChild(self, forward: bool) -> bool:
        focused = self.focusWidget()
        if (index := self.index_holding(focused)) is not None:
            controls = self.rows[index].controls()
            at = controls.index(focused) + (1 if forward else -1) if focused in controls else 0
            if 0 <= at < len(controls):
                self.focus_control(controls[at])
                self.show_part(controls[at], QRect())
                return True
            self.setFocus()  # leave from the transcript's own place in the window's order
        return super().focusNextPrevChild(forward)

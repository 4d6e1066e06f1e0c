"""The card that holds the message, its documents, and the switches that apply to it."""

from datetime import date

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QMenu, QToolButton

from samovar.text import counted, day
from samovar.ui.composer.chips import AttachmentChips
from samovar.ui.composer.editor import MessageEditor
from samovar.ui.composer.meter import ContextMeter
from samovar.ui.icons import Tone, icon, icon_button
from samovar.ui.theme import scaled, styled
from samovar.ui.widgets import beside_icon, column, row, shortened

_BUTTON_WIDTH = 38  # with its gap, and no words
_METER_WIDTH = 110
LACKS_TOOLS = "This model's template has no tools. It is told how to call them, but may fail."


class Composer(QFrame):
    send_requested = Signal()
    stop_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        styled(self, "composer")
        self._busy = False
        self.editor = MessageEditor()
        self.editor.submitted.connect(self.send_requested)
        self.chips = AttachmentChips()
        self.meter = ContextMeter()
        self.attach = icon_button("attach", "Attach documents or pictures")
        self.attach_folder = icon_button("folder", "Attach a folder")
        self.persona = _switch("persona", "Persona", "Choose a persona for this chat")
        self.persona.setMenu(QMenu(self.persona))
        self.persona.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.tools = _switch("tools", "Tools", "")
        self.thinking = _switch("think", "Think", "Let the model reason before it answers")
        self.thinking.setCheckable(True)
        self.thinking.hide()
        self.read_all = _switch("eye", "Read all", "Answer from every section of long documents")
        self.read_all.setCheckable(True)
        self.read_all.hide()
        self.date = _switch("calendar", "Date", "")
        self.date.hide()
        self.send = styled(icon_button("send", "Send"), "send")
        self.send.clicked.connect(self._send_or_stop)
        self.send_next = icon_button("send", "Send after this reply")
        self.send_next.setToolTip("Send after this reply (Enter)")
        self.send_next.clicked.connect(self._send)
        self.setFocusProxy(self.editor)

        self._switches = (self.persona, self.tools, self.thinking, self.read_all, self.date)
        switches = row(self.attach, self.attach_folder, *self._switches, spacing=2)
        foot = row(switches, None, self.meter, self.send_next, self.send, spacing=10)
        self.setLayout(column(self.chips, self.editor, foot, margins=(10, 10, 10, 8)))
        self.show_state(busy=False, can_send=False)

    def show_state(self, *, busy: bool, can_send: bool) -> None:
        self._busy = busy
        self.send.setIcon(icon("stop" if busy else "send", "on_accent"))
        self.send.setAccessibleName("Stop" if busy else "Send")
        self.send.setToolTip("Stop (Esc)" if busy else "Send (Enter)")
        self.send.setEnabled(busy or can_send)
        self.send_next.setVisible(busy and can_send)

    def show_persona(self, name: str) -> None:
        self.persona.setText(beside_icon(shortened(name, 22) or "Persona"))
        self.persona.setIcon(icon("persona", "accent" if name else "muted"))

    def show_tools(self, chosen: int, *, model_lacks_them: bool) -> None:
        self.tools.setText(beside_icon(counted(chosen, "tool") if chosen else "Tools"))
        warns = chosen and model_lacks_them
        tone: Tone = "accent" if chosen else "muted"
        self.tools.setIcon(icon("warning" if warns else "tools", tone))
        self.tools.setToolTip(LACKS_TOOLS if model_lacks_them else "Choose tools for this chat")
        self.tools.setAccessibleDescription(self.tools.toolTip())

    def show_date(self, pinned: date | None) -> None:
        """The day that the model is told, or None if it is told none."""
        self.date.setVisible(pinned is not None)
        if pinned:
            stale = pinned != date.today()
            self.date.setText(beside_icon(day(pinned)))
            self.date.setIcon(icon("refresh", "accent") if stale else icon("calendar"))
            told = f"The model is told that today is {day(pinned)}."
            advice = " Click to move that to today; the chat is then read again once."
            self.date.setToolTip(told + advice if stale else told)
            self.date.setAccessibleDescription(self.date.toolTip())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.editor.setFocus()

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._fit_switches()
        return super().event(event)

    def _fit_switches(self) -> None:
        """They have words if there is room for all of those that this model and chat show."""
        shown = [switch for switch in self._switches if not switch.isHidden()]
        words = sum(self.fontMetrics().horizontalAdvance(f"{each.text()}  ") for each in shown)
        buttons = len(shown) + 4  # with two that attach, and two that send
        roomy = self.width() >= words + scaled(buttons * _BUTTON_WIDTH + _METER_WIDTH)
        styles = Qt.ToolButtonStyle
        style = styles.ToolButtonTextBesideIcon if roomy else styles.ToolButtonIconOnly
        for switch in self._switches:
            switch.setToolButtonStyle(style)

    def _send_or_stop(self) -> None:
        if self._busy:
            self.stop_requested.emit()
        else:
            self._send()

    def _send(self) -> None:
        self.editor.commit_composition()
        self.send_requested.emit()


def _switch(icon_name: str, name: str, tip: str) -> QToolButton:
    switch = styled(icon_button(icon_name, name), "quiet")
    switch.setText(beside_icon(name))
    switch.setToolTip(tip)
    return switch

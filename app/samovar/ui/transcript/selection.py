"""A selection across messages, most of which have no row.

Inside one text Qt selects by itself. This takes over a drag that leaves it, or the viewport.
"""

from typing import NamedTuple

from PySide6.QtCore import QMimeData, QObject, QPoint, Qt, QTimer
from PySide6.QtGui import QClipboard, QGuiApplication, QMouseEvent
from PySide6.QtWidgets import QApplication, QWidget

from samovar.conversation.messages import Role
from samovar.ui.markdown.blocks import Block, BlockKind, Mark, StyledText
from samovar.ui.markdown.spots import END, START, Spot, Stretch, between
from samovar.ui.transcript.column import Column
from samovar.ui.transcript.document import blocks_of, voice_of
from samovar.ui.transcript.positions import spot_at
from samovar.ui.transcript.shared import TextTools
from samovar.ui.transcript.shown import ShownBranch
from samovar.ui.transcript.style import Wash
from samovar.ui.transcript.text import MessageText

_SPEAKERS = {Role.USER: "You:", Role.ASSISTANT: "Assistant:"}
_SCROLL_MS = 20


class _End(NamedTuple):
    row: int
    spot: Spot


class Selection(QObject):
    def __init__(self, column: Column, shown: ShownBranch, tools: TextTools) -> None:
        super().__init__(column)
        self._column = column
        self._shown = shown
        self._tools = tools
        self._anchor: _End | None = None  # also of a click that has selected nothing yet
        self._head: _End | None = None
        self._origin: MessageText | None = None  # of a drag that is still Qt's own
        self._pointer = QPoint()  # in the viewport
        self._scrolling = QTimer(self, interval=_SCROLL_MS)
        self._scrolling.timeout.connect(self._scroll)
        column.arranged.connect(self._show_if_any)
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._follow_focus)

    @property
    def is_empty(self) -> bool:
        return self._head in (None, self._anchor)

    def select_all(self) -> None:
        if self._shown.messages:
            self._anchor = _End(0, START)
            self._extend_to(_End(len(self._shown.messages) - 1, END))

    def clear(self) -> None:
        if self._head:
            self._head = None
            self._show()

    def forget_from(self, row: int) -> None:
        """The messages from this one on have been replaced."""
        rows = [end.row for end in (self._anchor, self._head) if end]
        if max(*rows, -1, self._column.pinned or -1) >= row:
            self._column.pinned = self._anchor = self._origin = None
            self._scrolling.stop()
            self.clear()

    def copy(self) -> QMimeData:
        from samovar.ui.transcript.clipboard import copy_of

        said = []
        for row, message in enumerate(self._shown.messages):
            if stretch := self._stretch(row):
                whole = blocks_of(self._tools, voice_of(message), message.text)
                if taken := between(whole, *stretch):
                    said.append((message.role, taken))
        blocks: list[Block] = []
        for role, taken in said:
            if len(said) > 1:
                blocks.append(Block(BlockKind.PARAGRAPH, (StyledText(_SPEAKERS[role], Mark.BOLD),)))
                taken[0] = taken[0]._replace(opens=True)
            blocks += taken
        return copy_of(blocks)

    def press(self, event: QMouseEvent, origin: MessageText | None = None) -> bool:
        """Like `drag`, it returns whether the event is dealt with."""
        if event.button() is not Qt.MouseButton.LeftButton or not self._column.rows:
            return not self.is_empty
        self._follow(event)
        here = self._end_at_pointer()
        # The row that was pressed gets the drag's events, so it must stay however far that goes.
        self._column.pinned, self._origin = here.row, origin
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and self._anchor:
            if self._head or not origin or self._anchor.row != here.row:
                self._extend_to(here)
                return True
        else:
            self.clear()
            for row in self._column.rows.values():
                row.deselect(but=origin)
            self._anchor = here
        return False

    def drag(self, event: QMouseEvent) -> bool:
        if self._column.pinned is None or not event.buttons() & Qt.MouseButton.LeftButton:
            return False
        before = self._pointer
        self._follow(event)
        if origin := self._origin:
            y = origin.mapFrom(self._column.viewport(), self._pointer).y()
            if 0 <= y < origin.height() and not self._overshoot():
                return False
            spot = spot_at(origin.content.writer, origin.textCursor().anchor())
            self._anchor = _End(self._column.pinned, spot)
        elif not self._head and (self._pointer - before).manhattanLength() < _slack():
            self._pointer = before
            return True
        self._extend_to(self._end_at_pointer())
        if self._overshoot() and not self._scrolling.isActive():
            self._scrolling.start()
        return True

    def release(self) -> None:
        dragged = self._column.pinned is not None and not self.is_empty
        self._column.pinned = self._origin = None
        self._scrolling.stop()
        if dragged and (clipboard := QGuiApplication.clipboard()).supportsSelection():
            clipboard.setMimeData(self.copy(), QClipboard.Mode.Selection)

    def _follow(self, event: QMouseEvent) -> None:
        self._pointer = self._column.viewport().mapFromGlobal(event.globalPosition().toPoint())

    def _overshoot(self) -> int:
        y = self._pointer.y()
        return min(0, y) + max(0, y - self._column.viewport().height())

    def _scroll(self) -> None:
        if beyond := self._overshoot():
            speed = min(400, 4 + abs(beyond) // 3 + beyond**2 // 150)
            self._column.scroll_by(speed if beyond > 0 else -speed)
            self._extend_to(self._end_at_pointer())
        else:
            self._scrolling.stop()

    def _end_at_pointer(self) -> _End:
        point = self._pointer - QPoint(0, self._overshoot())
        rows = self._column.rows
        index = max((i for i, row in rows.items() if row.y() <= point.y()), default=min(rows))
        text = rows[index].body.text
        return _End(index, text.spot_near(text.mapFrom(self._column.viewport(), point)))

    def _extend_to(self, head: _End) -> None:
        self._origin = None
        for row in self._column.rows.values():
            row.deselect()
        self._head = head
        self._show()

    def _stretch(self, row: int) -> Stretch | None:
        if not self._anchor or not self._head:
            return None
        first, last = sorted((self._anchor, self._head))
        if not first.row <= row <= last.row:
            return None
        return first.spot if row == first.row else START, last.spot if row == last.row else END

    def _show_if_any(self) -> None:
        if self._head:
            self._show()

    def _follow_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        """One of a row's other texts is about to have a selection of its own."""
        if isinstance(new, MessageText) and not new.selection:
            self.clear()

    def _show(self) -> None:
        for index, row in self._column.rows.items():
            stretch = self._stretch(index)
            row.body.text.wash(Wash.SELECTED, [stretch] if stretch else [])


def _slack() -> int:
    """How far a click may slip and still be a click."""
    return QApplication.startDragDistance() // 2

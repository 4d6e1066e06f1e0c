"""Shows one text, as tall as its content, with all that lies under and over its letters."""

from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QPainter,
    QPaintEvent,
    QTextCursor,
)
from PySide6.QtWidgets import QTextBrowser, QTextEdit, QWidget

from samovar.ui.markdown.blocks import BlockKind
from samovar.ui.markdown.references import References
from samovar.ui.markdown.spots import END, START, Spot, Stretch
from samovar.ui.theme import styled
from samovar.ui.transcript.code_buttons import CodeButtons
from samovar.ui.transcript.controls import CopyButton
from samovar.ui.transcript.decor import Decor
from samovar.ui.transcript.document import MessageDocument, Voice, references_of
from samovar.ui.transcript.positions import position_of, spot_at
from samovar.ui.transcript.shared import TextTools
from samovar.ui.transcript.style import Wash

if TYPE_CHECKING:
    from samovar.ui.transcript.table_bars import TableBars

END_PADDING = 4


class TextArea(QTextBrowser):
    resized = Signal()  # its content has another size

    def __init__(self, parent: QWidget, tools: TextTools, voice: Voice) -> None:
        super().__init__(parent)
        styled(self, "bare")
        # Growing taller must not paint again what is already there.
        for each in (self, self.viewport()):
            each.setAttribute(Qt.WidgetAttribute.WA_StaticContents)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # The width is set here, so that a resize does not lay the text out a second time.
        self.setLineWrapMode(QTextEdit.LineWrapMode.FixedPixelWidth)
        for bar in (self.verticalScrollBar(), self.horizontalScrollBar()):
            bar.valueChanged.connect(self._stay_unscrolled)
        self._tools = tools
        self._voice = voice
        self._whole = ""
        self._references = References()
        self._buttons = CodeButtons(self.viewport(), self._code)
        self._bars: TableBars | None = None  # until it has a table
        self._held: tuple[int, int] | None = None  # Qt's own selection, while text is written
        self._washes: dict[Wash, Sequence[Stretch]] = {}
        self._writing = False
        self._veil: QColor | None = None
        self._begin_document()

    def _begin_document(self) -> None:
        self.content = MessageDocument(
            self, self._tools, self._voice, self.devicePixelRatioF(), self._references
        )
        self.content.about_to_write.connect(self._hold_selection)
        self.content.written.connect(self._after_writing)
        self._decor = Decor(self.content, self._tools.style)
        self.setDocument(self.content)
        self.setCursorWidth(0)
        if width := self.lineWrapColumnOrWidth():
            self.content.fit(width)

    def show_text(self, whole: str, shown: int, growing: bool, afresh: bool) -> None:
        """Show the first `shown` characters. `afresh` writes them again, in the current style."""
        self._whole, text = whole, whole[:shown]
        before = self._references
        self._references = References() if growing else references_of(self._voice, whole)
        redefined = self._references != before
        afresh |= redefined and bool(self.content.source)
        if afresh or redefined or not text.startswith(self.content.source):
            old = self.content
            old.blockSignals(True)
            self._begin_document()
            old.deleteLater()
            self._after_writing()
        self.content.extend_to(text, growing, at_once=afresh)

    def set_width(self, width: int) -> None:
        if width != self.lineWrapColumnOrWidth():
            self.setLineWrapColumnOrWidth(width)
            self.content.fit(width)
            self._place_overlays()

    def content_height(self) -> int:
        blocks = self.content.writer.blocks
        padding = (
            self._tools.style.code_padding
            if blocks and blocks[-1].kind is BlockKind.CODE
            else END_PADDING
        )
        return ceil(self.content.size().height()) + padding if blocks else 0

    def set_veil(self, color: str | None) -> None:
        """Fade the text towards this colour."""
        veil = QColor(color) if color else None
        if veil:
            veil.setAlpha(105)
        if veil != self._veil:
            self._veil = veil
            self.viewport().update()

    def wash(self, wash: Wash, stretches: Sequence[Stretch]) -> None:
        """Put a colour behind these, and no longer behind others. They need not be written yet."""
        if stretches != self._washes.get(wash, []):
            self._washes[wash] = stretches
            self._show_washes()

    def spot_near(self, point: QPoint) -> Spot:
        if not 0 <= point.y() < self.height():
            return START if point.y() < 0 else END
        return spot_at(self.content.writer, self.cursorForPosition(point).position())

    def bring_out(self, stretch: Stretch) -> QRect:
        """Where it begins, once a table that it is in has scrolled to it."""
        start, end = (self.cursorRect(self._cursor((spot, spot))) for spot in stretch)
        if self._bars:
            self._bars.bring_into_view(start | end)
        return start

    def keep_bars_in(self, viewport: QWidget) -> None:
        if self._bars:
            self._bars.keep_above(self.mapFrom(viewport, viewport.rect().bottomLeft()).y())

    def copy_buttons(self) -> list[CopyButton]:
        fences = range(len(self.content.writer.fences))
        self._make_buttons(fences)
        return [self._buttons.made[number] for number in fences]

    def controls(self) -> list[QWidget]:
        over: list[QWidget] = [
            *self.copy_buttons(),
            *(self._bars.made.values() if self._bars else ()),
        ]
        return [self, *sorted(over, key=QWidget.y)]

    def _cursor(self, stretch: Stretch) -> QTextCursor:
        cursor, writer = QTextCursor(self.content), self.content.writer
        cursor.setPosition(0 if stretch == (START, END) else position_of(writer, stretch[0]))
        cursor.setPosition(position_of(writer, stretch[1], True), QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _show_washes(self) -> None:
        marks = []
        for wash, stretches in sorted(self._washes.items()):
            for stretch in stretches:
                mark = QTextEdit.ExtraSelection()
                mark.cursor, mark.format = self._cursor(stretch), self._tools.style.washes[wash]
                marks.append(mark)
        self.setExtraSelections(marks)
        self.viewport().update()  # Qt misjudges what changed in a table

    def _make_buttons(self, fences: range) -> None:
        self._buttons.make(fences)
        self._place_overlays()

    def _code(self, number: int) -> str:
        return self.content.code(self.content.writer.fences[number], self._whole)

    def _place_overlays(self) -> None:
        self._buttons.place(self.content, self._decor, self._tools.style)
        if self.content.writer.tables.all and not self._bars:
            from samovar.ui.transcript.table_bars import TableBars

            self._bars = TableBars(self.viewport())
        if self._bars:
            self._bars.place(self.content)

    def _hold_selection(self) -> None:
        self._writing = True
        cursor = self.textCursor()
        self._held = (cursor.anchor(), cursor.position()) if cursor.hasSelection() else None

    def _after_writing(self) -> None:
        # Replacing the last block would take a selection in it along.
        cursor = self.textCursor()
        if self._held and self._held != (cursor.anchor(), cursor.position()):
            end = self.content.characterCount() - 1
            cursor.setPosition(min(self._held[0], end))
            cursor.setPosition(min(self._held[1], end), QTextCursor.MoveMode.KeepAnchor)
            self.setTextCursor(cursor)
        self._held, self._writing = None, False
        if any(self._washes.values()):
            self._show_washes()
        self._place_overlays()
        self.resized.emit()

    def _stay_unscrolled(self) -> None:
        self.verticalScrollBar().setValue(0)
        self.horizontalScrollBar().setValue(0)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            fences = self._decor.paint(painter, event.rect())
        if any(number not in self._buttons.made for number in fences):
            QTimer.singleShot(0, self, lambda: self._make_buttons(fences))
        super().paintEvent(event)
        if self._veil or self._bars:
            with QPainter(self.viewport()) as painter:
                if self._bars:
                    self._bars.paint_fades(painter, self._tools.colors.window)
                if self._veil:
                    painter.fillRect(event.rect(), self._veil)

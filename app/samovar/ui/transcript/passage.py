"""A text that shows only its beginning when it is very long, and reasoning that folds."""

import re

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from samovar.ui.icons import icon
from samovar.ui.markdown.blocks import BlockKind
from samovar.ui.transcript.area import END_PADDING
from samovar.ui.transcript.controls import Action, Caption, row_height
from samovar.ui.transcript.document import Voice
from samovar.ui.transcript.shared import TextTools
from samovar.ui.transcript.text import MessageText

# Characters and lines shown at first. Each new width lays all of them out again.
_QUESTION_FOLD = (1500, 20)
_REPLY_FOLD = (40_000, 1500)
_NARROWEST_CODE_EMS = 16  # its box has a language and a button
# The start of a fence, a rule or a list is not shown until the rest of it says which it is.
_UNDECIDED = re.compile(r"\n[ `~#*|:=>-]{1,80}\Z")


class Passage(QWidget):
    resized = Signal()
    unfolding = Signal()  # at the reader's wish

    def __init__(self, parent: QWidget, tools: TextTools, voice: Voice) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_StaticContents)
        self.text = MessageText(self, tools, voice)
        self.text.resized.connect(self.resized)
        self._fold = _QUESTION_FOLD if voice.is_typed else _REPLY_FOLD
        self._tools = tools
        self._whole = ""
        self._shown = 0
        self._growing = False
        self._more: Action | None = None

    def show_text(self, text: str, growing: bool = False, afresh: bool = False) -> None:
        self._whole, self._growing = text, growing
        if growing:
            undecided = _UNDECIDED.search(text, max(0, len(text) - 81))
            self._shown = max(self._shown, undecided.start() if undecided else len(text))
        else:
            self._shown = max(self._shown, _end_of_page(text, 0, *self._fold))
        left = 0 if growing else len(text) - self._shown
        if left > 0 and not self._more:
            self._more = Action(self, "chevron-down", "Show more")
            self._more.clicked.connect(self._show_more)
        if self._more:
            self._more.show_text(f"Show more ({left:,} characters)")
            if left <= 0 and self._more.hasFocus():
                self.text.setFocus()
            self._more.setVisible(left > 0)
        self.text.show_text(text, self._shown, growing, afresh)

    def unfold_to(self, position: int) -> None:
        if position >= self._shown - 100:
            self._shown = max(self._shown, _end_of_page(self._whole, position, *_QUESTION_FOLD))
            self.show_text(self._whole, self._growing)

    def show_next_page(self) -> bool:
        """Returns whether there was one."""
        if self._growing or self._shown >= len(self._whole):
            return False
        self._shown = _end_of_page(self._whole, self._shown, *_REPLY_FOLD)
        self.show_text(self._whole)
        return True

    def _show_more(self) -> None:
        self.unfolding.emit()
        self.show_next_page()

    def controls(self) -> list[QWidget]:
        return [*self.text.controls(), *([self._more] if self._more else [])]

    def natural_width(self, limit: int) -> int:
        self.text.set_width(limit)
        more = self._more.width() if self._more and not self._more.isHidden() else 0
        content, style = self.text.content, self._tools.style
        code = round(_NARROWEST_CODE_EMS * style.em) if content.writer.fences else 0
        return min(limit, max(more, code, int(content.idealWidth()) + 2))

    def spare_height(self) -> int:
        """What is empty under its last line."""
        blocks = self.text.content.writer.blocks
        if (
            not blocks
            or blocks[-1].kind is BlockKind.CODE
            or (self._more and not self._more.isHidden())
        ):
            return 0
        return self._tools.style.leading + END_PADDING

    def fit(self, width: int) -> int:
        self.text.set_width(width)
        height = self.text.content_height()
        self.text.resize(width, height)
        if self._more and not self._more.isHidden():
            self._more.move(0, height + 4)
            height += row_height() + 4
        return height


def _end_of_page(text: str, start: int, characters: int, lines: int) -> int:
    """A page ends after so many characters or lines, unless little would be left."""
    page = "\n".join(text[start : start + characters].split("\n", lines)[:lines])
    end = start + len(page)
    if len(text) - end < characters // 4 and text.count("\n", end) < lines // 4:
        return len(text)
    return (
        start + max(page.rfind("\n", len(page) // 2), 0) if "\n" in page[len(page) // 2 :] else end
    )


class ReasoningPane(QWidget):
    """Folded, it shows the latest thought while the model thinks."""

    resized = Signal()
    unfolding = Signal()

    def __init__(self, parent: QWidget, tools: TextTools) -> None:
        super().__init__(parent)
        self._tools = tools
        self._text = ""
        self._thinking = False
        self.passage: Passage | None = None
        self._toggle = Action(self, "chevron-right", "Show reasoning")
        self._toggle.clicked.connect(self._toggled)
        self._latest = Caption(self, Qt.TextElideMode.ElideLeft)

    def show_text(self, text: str, thinking: bool) -> None:
        if thinking != self._thinking or not self._text:
            self._toggle.show_text("Thinking…" if thinking else "Reasoning")
        self._text, self._thinking = text, thinking
        preview = thinking and not self.passage
        self._latest.setText(" ".join(text[-200:].split()) if preview else "")
        if self.passage:
            self.passage.show_text(text, thinking)

    def set_open(self, unfolded: bool) -> None:
        if unfolded and not self.passage:
            self.passage = Passage(self, self._tools, Voice.REASONING)
            self.passage.text.setAccessibleName("Reasoning")
            self.passage.resized.connect(self.resized)
            self.passage.unfolding.connect(self.unfolding)
            self.passage.show()
        elif self.passage and not unfolded:
            self.passage.hide()
            self.passage.deleteLater()
            self.passage = None
        self._toggle.setIcon(icon("chevron-down" if unfolded else "chevron-right"))
        self._toggle.setAccessibleName("Hide reasoning" if unfolded else "Show reasoning")
        self.show_text(self._text, self._thinking)
        self.resized.emit()

    def restyle(self) -> None:
        if self.passage:
            self.passage.show_text(self._text, self._thinking, afresh=True)

    def passages(self) -> list[Passage]:
        return [self.passage] if self.passage else []

    def _toggled(self) -> None:
        self.unfolding.emit()
        self.set_open(not self.passage)

    def controls(self) -> list[QWidget]:
        return [self._toggle, *(self.passage.controls() if self.passage else [])]

    def fit(self, width: int) -> int:
        left = self._toggle.width() + 6
        self._latest.setGeometry(left, 0, width - left, row_height())
        if not self.passage:
            return row_height()
        height = self.passage.fit(width - 28)
        self.passage.setGeometry(28, row_height() + 2, width - 28, height)
        return row_height() + height + 8

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.passage:
            with QPainter(self) as painter:
                bar = QRect(12, self.passage.y() + 2, 2, self.passage.height() - 2)
                painter.fillRect(bar, QColor(self._tools.style.colors.border))

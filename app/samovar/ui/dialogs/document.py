"""A document's text, what will become of it, and what was left out of a folder."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from samovar.conversation.parts import Document
from samovar.inference.protocol import Weight
from samovar.text import one_line
from samovar.ui.composer.chips import plan_for, size_of
from samovar.ui.dialogs.base import Dialog, text_area
from samovar.ui.theme import scaled, styled
from samovar.ui.widgets import ElidedLabel, LayoutPart, label, size_dialog

_LONGEST_LINE = 5000


class DocumentDialog(Dialog):
    def __init__(self, document: Document, weight: Weight | None, parent: QWidget) -> None:
        super().__init__("Document", parent)
        text = "\n".join(map(_broken, document.text.split("\n")))
        self.area = _read_only("Text of the document", text)
        plan = label(
            " ".join([f"{size_of(document, weight)}.", *plan_for(weight)]), "caption", wrap=True
        )
        parts: list[LayoutPart] = [
            styled(ElidedLabel(document.name), "heading"),
            plan,
            (self.area, 1),
        ]
        if document.left_out:
            lines = (one_line(f"{each.file} {each.reason}") for each in document.left_out)
            self.left_out = _read_only("Left out", "\n".join(lines))
            self.left_out.setFixedHeight(scaled(120))
            parts += [label(f"Left out: {len(document.left_out):,}", "caption"), self.left_out]
        self.add_buttons(*parts, saves=False)
        size_dialog(self, 720, 600)


def _read_only(name: str, text: str) -> QPlainTextEdit:
    area, ways = text_area(name, ""), Qt.TextInteractionFlag
    area.setUndoRedoEnabled(False)
    area.setTextInteractionFlags(ways.TextSelectableByMouse | ways.TextSelectableByKeyboard)
    area.setPlainText(text)
    return area


def _broken(line: str) -> str:
    """Qt lays a line out whole, which takes minutes for one of a few megabytes."""
    starts = range(0, len(line), _LONGEST_LINE)
    return "\n".join(line[start : start + _LONGEST_LINE] for start in starts)

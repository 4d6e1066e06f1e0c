"""Chips above a question, which unfold to their text: its documents, and what came before."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from samovar.conversation.parts import Document
from samovar.text import counted, one_line
from samovar.ui.composer.chips import icon_of, left_out_of
from samovar.ui.transcript.shared import TextTools
from samovar.ui.transcript.unfolding import Folded, UnfoldingChips


class Attachments(UnfoldingChips):
    def __init__(self, parent: QWidget, tools: TextTools, attachments: Sequence[Document]) -> None:
        super().__init__(parent, tools, "Text of the document", at_right=True)
        self.add([*map(_folded, attachments)])


class Summary(UnfoldingChips):
    def __init__(self, parent: QWidget, tools: TextTools, text: str) -> None:
        super().__init__(parent, tools, "Text of the summary", at_right=False)
        self.text = text
        tip = "The model wrote this, and is given it in place of the messages above"
        self.add([Folded("chat", "Summary", "Show the summary", tip, text)], small=True)


def _folded(document: Document) -> Folded:
    name = one_line(document.name)
    tip = "\n".join([name, counted(len(document.text), "character"), *left_out_of(document)])
    return Folded(icon_of(document), name, f"Attached: {name}", tip, document.text)

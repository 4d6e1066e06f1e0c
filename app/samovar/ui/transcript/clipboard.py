"""What is copied from the transcript: plain text, and HTML beside it."""

from collections.abc import Sequence

from PySide6.QtCore import QMimeData
from PySide6.QtWidgets import QTextEdit

from samovar.ui.markdown.blocks import Block
from samovar.ui.markdown.export import as_html, as_plain


def copy_of(blocks: Sequence[Block], plain: str | None = None) -> QMimeData:
    # An empty one of Qt's making: the clipboard can outlive Python, whose own then crashes.
    data = QTextEdit().createMimeDataFromSelection()
    data.setText(as_plain(blocks) if plain is None else plain)
    data.setHtml(f'<meta charset="utf-8">{as_html(blocks)}')
    return data

"""The Copy buttons of a text's fences."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from samovar.ui.transcript.controls import CopyButton
from samovar.ui.transcript.decor import Decor
from samovar.ui.transcript.document import MessageDocument
from samovar.ui.transcript.style import TextStyle


class CodeButtons:
    """Each is made when its fence is first painted."""

    def __init__(self, parent: QWidget, code: Callable[[int], str]) -> None:
        self.made: dict[int, CopyButton] = {}
        self._parent = parent
        self._code = code

    def make(self, fences: range) -> None:
        for number in fences:
            if number not in self.made:
                button = CopyButton(self._parent, "Copy code", partial(self._copy, number))
                button.show_text("Copy")
                self.made[number] = button
                button.show()

    def place(self, document: MessageDocument, decor: Decor, style: TextStyle) -> None:
        fences = document.writer.fences
        for number, button in list(self.made.items()):
            if number >= len(fences):
                self.made.pop(number).hide()
                button.deleteLater()
                continue
            box = decor.box(fences[number]).toRect()
            drop = (style.code_header - button.height()) // 2
            button.move(box.right() - button.width() - 4, box.top() + drop)

    def _copy(self, number: int) -> None:
        QGuiApplication.clipboard().setText(self._code(number))

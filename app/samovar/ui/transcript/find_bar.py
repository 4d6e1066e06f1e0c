"""Find in this chat: a bar that floats over the top of the transcript."""

from bisect import bisect_left

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from samovar.chats.matching import LONGEST_QUERY, Query
from samovar.ui.icons import icon_button
from samovar.ui.theme import scaled, styled
from samovar.ui.transcript.column import Column
from samovar.ui.transcript.controls import is_escape, keep_clicks
from samovar.ui.transcript.matches import Match
from samovar.ui.transcript.search import BranchSearch
from samovar.ui.transcript.spotlight import Spotlight
from samovar.ui.widgets import label, row

_WIDTH, _MARGIN = 380, 8
_RECOUNT_MS = 700  # while a reply grows


class FindBar(QFrame):
    def __init__(self, column: Column, search: BranchSearch, spotlight: Spotlight) -> None:
        super().__init__(column)
        styled(self, "composer")
        self._column = column
        self._search = search
        self._spotlight = spotlight
        self._from = 0  # the row that a search began at
        self._current: Match | None = None
        self._may_scroll = False  # to the first match that turns up
        self.field = styled(QLineEdit(maxLength=LONGEST_QUERY), "bare")
        self.field.setPlaceholderText("Find in this chat")
        self.field.setAccessibleName("Find in this chat")
        self.field.textChanged.connect(self._find)
        self.count = label("", "caption")
        self._up = icon_button("chevron-up", "Previous match (Shift+Enter)")
        self._up.clicked.connect(lambda: self.step(-1))
        self._down = icon_button("chevron-down", "Next match (Enter)")
        self._down.clicked.connect(lambda: self.step(1))
        close = icon_button("close", "Close (Esc)")
        close.clicked.connect(self.dismiss)
        buttons = row(self._up, self._down, close, spacing=0)
        self.setLayout(row((self.field, 1), self.count, buttons, margins=(12, 4, 4, 4)))
        keep_clicks(self, self.field)
        self._recounting = QTimer(self, singleShot=True, interval=_RECOUNT_MS)
        self._recounting.timeout.connect(self.recount)
        search.progressed.connect(self._show_found)
        column.arranged.connect(self._place)
        self.hide()

    @property
    def is_searching(self) -> bool:
        return self._search.is_running or self._recounting.isActive()

    def open(self, words: str = "") -> None:
        was_open = not self.isHidden()
        self.show()
        self._place()
        self.field.setFocus()
        if words and words != self.field.text():
            self.field.setText(words)
        elif not was_open:
            self.recount()
        self.field.selectAll()

    def dismiss(self) -> None:
        if not self.isHidden():
            self.hide()
            self._column.covered = 0
            self._column.arrange_soon()
            self._recounting.stop()
            self._search.forget()
            self._spotlight.clear()
            self._current, self._may_scroll = None, False

    def step(self, by: int) -> None:
        if self.isHidden():
            self._may_scroll = True
            self.open()
        elif found := self._search.found:
            rows = sorted(found)
            here = self._current or found[rows[0]][0]
            matches = found.get(here.row, [])
            if 0 <= (at := bisect_left(matches, here) + by) < len(matches):
                self._current = matches[at]
            else:
                beside = rows[(bisect_left(rows, here.row) + by) % len(rows)]
                self._current = found[beside][0 if by > 0 else -1]
            self._may_scroll = True
            self._show_found()

    def recount(self) -> None:
        """Search again, and leave the reader where they are."""
        if not self.isHidden():
            self._recounting.stop()
            self._begin()

    def recount_soon(self) -> None:
        if not self.isHidden() and not self._recounting.isActive():
            self._recounting.start()

    def _find(self) -> None:
        self._may_scroll = True
        self._begin()

    def _begin(self) -> None:
        in_view = self._column.in_view()
        if self._may_scroll and self._current and self._current.row not in in_view:
            self._current = None
        self._from = self._current.row if self._current else min(in_view, default=0)
        self._search.start(Query(self.field.text()), self._from)

    def _show_found(self) -> None:
        found, running = self._search.found, self._search.is_running
        current = self._nearest()
        if current:
            self._current = current
        self._spotlight.show(found, current)
        if current and self._may_scroll:
            self._spotlight.go_to_current()
        self._may_scroll &= running and not current
        if current:
            before = sum(len(matches) for index, matches in found.items() if index < current.row)
            number = before + bisect_left(found[current.row], current) + 1
            total = sum(map(len, found.values()))
            self.count.setText(f"{number:,} of {total:,}{'…' if running else ''}")
        else:
            self.count.setText("" if running or not self.field.text().strip() else "No matches")
        for button in (self._up, self._down):
            button.setEnabled(bool(found))

    def _nearest(self) -> Match | None:
        """To the match that was current or, with none, to where the search began."""
        found, last = self._search.found, self._current
        if last and (matches := found.get(last.row)):
            return matches[min(bisect_left(matches, last[:3]), len(matches) - 1)]
        for index, matches in found.items():
            return matches[0 if index >= self._from else -1]
        return None

    def _place(self) -> None:
        if not self.isHidden():
            room = self._column.viewport().width() - _MARGIN
            width = min(scaled(_WIDTH), room - _MARGIN)
            self.setGeometry(room - width, _MARGIN, width, self.sizeHint().height())
            if self._column.covered != self.height():
                self._column.covered = self.height()
                self._column.arrange_soon()

    def event(self, event: QEvent) -> bool:
        if is_escape(event):
            event.accept()
            if event.type() is QEvent.Type.KeyPress:
                self.dismiss()
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        event.accept()  # or it would begin a selection in the text under it

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.step(-1 if event.key() == Qt.Key.Key_Up else 1)
        else:
            event.ignore()

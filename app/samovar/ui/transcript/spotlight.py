"""Shows matches in the rows that exist, and brings one of them into view."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

from PySide6.QtCore import QObject, QPoint, QTimer

from samovar.chats.matching import LONGEST_QUERY, Query
from samovar.conversation.parts import ToolResult
from samovar.ui.transcript.column import Column
from samovar.ui.transcript.matches import BODY, Match, Matcher, passage_of, sources_of
from samovar.ui.transcript.positions import is_written
from samovar.ui.transcript.shared import TextTools
from samovar.ui.transcript.shown import ShownBranch
from samovar.ui.transcript.style import Wash

_REVEALED_MS = 6000
_MOST_WASHED = 400  # in one row, around the current match: Qt goes through them all for each line
_EDGE = 48  # a match nearer than this to the top or the bottom is scrolled to


class Spotlight(QObject):
    def __init__(self, column: Column, shown: ShownBranch, tools: TextTools) -> None:
        super().__init__(column)
        self.current: Match | None = None
        self.is_seeking = False
        self._column = column
        self._shown = shown
        self._tools = tools
        self._matches: Mapping[int, Sequence[Match]] = {}
        self._revealed: int | None = None  # a row
        self._fade = QTimer(self, singleShot=True, interval=_REVEALED_MS)
        self._fade.timeout.connect(self.clear)
        column.arranged.connect(self._after_arranging)

    def show(self, matches: Mapping[int, Sequence[Match]], current: Match | None) -> None:
        self._fade.stop()
        self.is_seeking &= current == self.current
        self._matches, self.current, self._revealed = matches, current, None
        self._wash()

    def clear(self) -> None:
        self.show({}, None)

    def go_to_current(self) -> None:
        if self.current:
            self.is_seeking = True
            if self.current.row not in self._column.rows:
                self._column.hold(self.current.row, self._column.viewport().height() // 5)
            self._column.arrange()

    def reveal(self, row: int, words: str) -> None:
        """Ring a message for a while, and go to the first of these words in it."""
        if row and self._shown.messages[row].all(ToolResult):  # they are shown with their calls
            row -= 1
        matcher, sources = Matcher(self._tools), sources_of(self._shown, row)
        # Each for itself: the others may be in a document.
        phrases = Query(words[:LONGEST_QUERY]).phrases
        matches = sorted(m for each in phrases for m in matcher.find_now(row, sources, [each]))
        self.show({row: matches}, min(matches, key=lambda m: m.part != BODY, default=None))
        self._revealed, self.is_seeking = row, bool(matches)
        self._fade.start()
        self._column.hold(row, self._column.viewport().height() // 5)
        self._column.arrange()

    def _after_arranging(self) -> None:
        if self.is_seeking and self.current:
            self._seek(self.current)
        if self._matches:
            self._wash()

    def _seek(self, match: Match) -> None:
        """A long text is unfolded and written in steps, so this may take several tries."""
        row = self._column.rows.get(match.row)
        passage = passage_of(row, match.part, unfold=True) if row else None
        if not row or not passage or passage.isHidden():
            self.is_seeking = False
            return
        text = passage.text
        if not is_written(text.content.writer, match.end):
            self.is_seeking = not text.content.caught_up or passage.show_next_page()
            if self._fade.isActive():
                self._fade.start()
            return
        self.is_seeking = False
        self._column.row(match.row)  # lays out what has just unfolded
        line = text.bring_out((match.start, match.end)).translated(text.mapTo(row, QPoint()))
        height = self._column.viewport().height()
        if not self._column.covered + _EDGE <= row.y() + line.bottom() <= height - _EDGE:
            self._column.return_to(match.row, height // 3 - line.top())

    def _wash(self) -> None:
        current = self.current
        for index, row in self._column.rows.items():
            row.set_highlighted(index == self._revealed)
            matches = self._matches.get(index, ())
            first = max(0, bisect_left(matches, current) - _MOST_WASHED // 2) if current else 0
            first = min(first, max(0, len(matches) - _MOST_WASHED))
            near = [(passage_of(row, m.part), m) for m in matches[first : first + _MOST_WASHED]]
            for passage in row.passages():
                here = [match for holder, match in near if holder is passage]
                passage.text.wash(Wash.MATCH, [(m.start, m.end) for m in here if m != current])
                passage.text.wash(
                    Wash.CURRENT_MATCH, [(m.start, m.end) for m in here if m == current]
                )

"""Looks through a whole branch in short slices of time, starting where the reader is."""

from collections.abc import Iterator, Sequence
from itertools import chain
from time import perf_counter

from PySide6.QtCore import QObject, QTimer, Signal

from samovar.chats.matching import Phrase, Query
from samovar.ui.transcript.matches import Match, Matcher, Source, sources_of
from samovar.ui.transcript.shared import TextTools
from samovar.ui.transcript.shown import ShownBranch

_SLICE_SECONDS = 0.012


class BranchSearch(QObject):
    """The words are sought in a row. Failing that, as in the sidebar: anywhere in one message."""

    progressed = Signal()

    def __init__(self, parent: QObject, shown: ShownBranch, tools: TextTools) -> None:
        super().__init__(parent)
        self.found: dict[int, list[Match]] = {}  # by row, in the order in which they were found
        self._shown = shown
        self._tools = tools
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._work)
        self.forget()

    @property
    def is_running(self) -> bool:
        return self._timer.isActive()

    def forget(self) -> None:
        """Stop, and keep nothing of the chat's text."""
        self._timer.stop()
        self.found = {}
        self._matcher = Matcher(self._tools)
        self._steps: Iterator[None] = iter(())
        self._sought: list[Phrase] = []
        self._known: dict[int, tuple[list[Source], list[Match]]] = {}  # by row, for `_sought`

    def start(self, query: Query, row: int) -> None:
        """From this row down, and then up. For the same query, only what has changed is read."""
        rows = len(self._shown.messages)
        order = list(chain(range(row, rows), reversed(range(min(row, rows)))))
        self._steps = self._search(query, order)
        self._timer.start()
        self._work()

    def _work(self) -> None:
        deadline = perf_counter() + _SLICE_SECONDS
        if all(perf_counter() < deadline for _ in self._steps):
            self._timer.stop()
        self.progressed.emit()

    def _search(self, query: Query, order: Sequence[int]) -> Iterator[None]:
        self.found = {}
        if query:
            yield from self._look([query.as_one_phrase()], order)
        if not self.found and len(query.phrases) > 1:
            yield from self._look(query.phrases, order)

    def _look(self, phrases: list[Phrase], order: Sequence[int]) -> Iterator[None]:
        if phrases != self._sought:
            self._sought, self._known = phrases, {}
        for row in order:
            sources = sources_of(self._shown, row)
            if row not in self._known or self._known[row][0] != sources:
                self._known[row] = sources, (yield from self._matcher.find(row, sources, phrases))
            if matches := self._known[row][1]:
                self.found[row] = matches
            yield

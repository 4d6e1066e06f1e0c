"""Under a reply: how much it saw of the long documents, and the passages that it came from."""

from functools import partial

from PySide6.QtWidgets import QWidget

from samovar.conversation.excerpts import how_much, place_of
from samovar.conversation.parts import Excerpts
from samovar.ui.theme import styled
from samovar.ui.transcript.controls import Action, Caption, row_height
from samovar.ui.transcript.shared import Requests, TextTools
from samovar.ui.transcript.unfolding import GAP, Folded, UnfoldingChips
from samovar.ui.widgets import tooltip

_AT_FIRST = 6


class Sources(UnfoldingChips):
    def __init__(
        self,
        parent: QWidget,
        tools: TextTools,
        requests: Requests,
        reply_id: int,
        excerpts: Excerpts,
    ) -> None:
        super().__init__(parent, tools, "Text of the source", at_right=False)
        self.excerpts = excerpts
        self.seen = Caption(self)
        self.seen.setText(how_much(excerpts))
        self.seen.setToolTip(tooltip(self.seen.text()))
        self.read_all = styled(Action(self, "eye", "Read all of it"), "chip")
        self.read_all.show_text("Read all of it", small=True)
        self.read_all.setToolTip("Answer again, from every section")
        self.read_all.setVisible(not excerpts.sections)
        self.read_all.clicked.connect(partial(requests.read_all.emit, reply_id))
        entries = _entries(excerpts)
        shown = _AT_FIRST if len(entries) > _AT_FIRST + 1 else len(entries)
        self.add(entries[:shown], small=True)
        if rest := entries[shown:]:
            more = Action(self, "chevron-down", f"Show {len(rest)} more sources")
            more.show_text(f"{len(rest)} more", small=True)
            more.clicked.connect(partial(self._show_rest, rest))
            self.chips.append(more)

    def controls(self) -> list[QWidget]:
        return [self.read_all, *super().controls()]

    def fit(self, width: int) -> int:
        beside = 0 if self.read_all.isHidden() else self.read_all.width() + 2 * GAP
        span = min(self.seen.sizeHint().width() + 2, width - beside)
        self.seen.setGeometry(0, 0, span, row_height())
        self.read_all.move(span + 2 * GAP, 0)
        return self._fit_from(row_height() + GAP * bool(self.chips), width)

    def _show_rest(self, rest: list[Folded]) -> None:
        self.unfolding.emit()
        more, first = self.chips.pop(), len(self.chips)
        self.add(rest, small=True)
        if more.hasFocus():
            self.chips[first].setFocus()
        more.hide()
        more.deleteLater()
        self.resized.emit()


def _entries(excerpts: Excerpts) -> list[Folded]:
    """Passages of one place share a chip."""
    quotes: dict[str, list[str]] = {}
    for source in excerpts.sources:
        place = place_of(source, len(excerpts.coverage) > 1)
        quotes.setdefault(place, []).append(source.quote)
    entries = [
        Folded("file", place, f"Source: {place}", place, "\n[…]\n".join(texts))
        for place, texts in quotes.items()
    ]
    if excerpts.findings:
        tip = "What the model noted in the sections"
        entries.insert(0, Folded("edit", "Notes", tip, tip, excerpts.findings))
    return entries

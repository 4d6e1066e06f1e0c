"""Reading every section for a question, and merging what was found."""

import re
import time
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from samovar.conversation.excerpts import place_of, quoted
from samovar.conversation.parts import Coverage, Excerpts
from samovar.errors import TooLongError
from samovar.inference.control import Control
from samovar.inference.events import Excerpted, Notice, ReadingAll
from samovar.inference.long_documents.costs import Costs
from samovar.inference.long_documents.index import Index
from samovar.inference.long_documents.intent import asks_about_the_whole
from samovar.inference.long_documents.merging import merged
from samovar.inference.long_documents.notes import Ask, NoteTaker
from samovar.inference.long_documents.search import best_runs, query_of, runs_of
from samovar.inference.long_documents.sections import Section, section_room, sections_of

NOTHING_FOUND = "Nothing in it has to do with this."
MOST_SOURCES = 40
_PASSAGE_TOKENS = 500  # of the search, beside the notes
_LEAST_NOTE = 16  # tokens
_SHORT_QUESTION, _EARLIER = 48, 200  # bytes; characters
_REQUERY_SHARE = 0.06  # of a section's reading: a guess at what a question of its state takes
_SAYS_NOTHING = re.compile(
    r"\W*(?:none\b(?! of)|$)|\W*(?:the|this) (?:\w+ )?text does(?: not|n't) (?:\w+ly )?"
    r"(?:mention|say|state|provide|contain|specify|discuss)(?!.*\b(?:but|however)\b)",
    re.IGNORECASE | re.DOTALL,
)


class Reading:
    """For one job. `questions` end with the one that is to be answered."""

    def __init__(
        self,
        index: Index,
        questions: Sequence[str],
        taker: NoteTaker,
        costs: Costs,
        control: Control,
    ) -> None:
        self._index = index
        self._questions = questions
        self._taker = taker
        self._costs = costs
        self._control = control
        self._is_summary = not questions[-1].strip() or asks_about_the_whole(questions[-1])
        self._asked = self._question()
        self._ask = self._ask_of_a_section()
        self._room = section_room(costs.limit, taker.frame)
        if (needed := self._room + taker.overhead(self._ask) + _LEAST_NOTE) > costs.limit:
            raise TooLongError(
                f"This message is too long to be asked of each section: with one it needs"
                f" {needed:,} tokens, and the context holds {costs.limit:,}.",
                needed,
                costs.limit,
            )
        self._sections = sections_of(index, costs.count, self._room, control)
        self._seconds: dict[bool, list[float]] = {True: [], False: []}  # by whether it was saved

    def excerpts(self, budget: int | None, room: int) -> Excerpts:
        """With findings of at most `room` tokens. Raises JobInterruptedError."""
        index, count, total = self._index, self._costs.count, len(self._sections)
        notes = self._trusted(self._notes(budget))
        self._control.report(ReadingAll(total + 1, total, 1.0, 0.0))
        several, found = len(index.documents) > 1, []
        if not self._is_summary:  # a small model's notes miss what its search can find
            ranked = index.best(query_of(self._questions))
            found = best_runs(index, ranked, count, min(_PASSAGE_TOKENS, room // 4))
        quotes = [quoted(index.source(*run), several) for run in found]
        bases = {section: self._basis(section, note) for section, note in notes.items()}
        labelled = [f"[{self._place(each, bases[each])}]\n{note}" for each, note in notes.items()]
        room -= sum(count(quote) + 2 for quote in quotes)
        merge = partial(self._taker.note, ask=self._ask_of_notes(room), saves=False)
        findings = merged(labelled, merge, count, self._room, room)
        step = -(-len(notes) // MOST_SOURCES) or 1
        pieces = {piece for first, last in found for piece in range(first, last + 1)}
        pieces.update([*bases.values()][::step])
        return Excerpts(
            _coverage_before(index, len(index)),
            tuple(index.source(*run) for run in runs_of(index, pieces)),
            total,
            "\n\n".join(filter(None, [findings, *quotes])) or NOTHING_FOUND,
        )

    def _notes(self, budget: int | None) -> dict[Section, str]:
        sections, taker = self._sections, self._taker
        texts = [self._index.source(section.first, section.last).quote for section in sections]
        kept = self._how_many_are_kept(budget) if taker.owner else 0
        # An earlier reading went from the start, so what it saved is the start.
        saved = bisect_left(texts, True, hi=kept, key=lambda t: not taker.is_saved(t, self._ask))
        notes = {}
        for number, (section, text) in enumerate(zip(sections, texts, strict=True)):
            if (note := taker.known(text, self._ask)) is None:
                so_far = Excerpts(
                    _coverage_before(self._index, section.first), sections=len(sections)
                )
                self._control.report(Excerpted(so_far))
                report = partial(self._report, number, saved)
                report(0.0)
                started = time.monotonic()
                note = taker.note(text, self._ask, number < kept, report)
                self._seconds[number < saved].append(time.monotonic() - started)
            notes[section] = note
        return notes

    def _how_many_are_kept(self, budget: int | None) -> int:
        """Past the budget, each section would evict the one that the next question needs first."""
        sizes = [*accumulate(self._costs.disk(each.tokens) for each in self._sections)]
        room, warning = self._costs.disk_room(sizes[-1], budget)
        if warning:
            self._control.report(Notice(warning))
        return bisect_left(sizes, room + 1)

    def _report(self, number: int, saved: int, share: float) -> None:
        total, guess = len(self._sections), self._costs.seconds(self._room)
        restored, read = (self._seconds[is_saved][-8:] for is_saved in (True, False))
        to_read = sum(read) / len(read) if read else guess
        to_restore = sum(restored) / len(restored) if restored else _REQUERY_SHARE * to_read
        at = number + share * (number >= saved)
        left = max(0, saved - at) * to_restore + (total - max(saved, at)) * to_read
        self._control.report(ReadingAll(number + 1, total, at / total, left))

    def _trusted(self, notes: dict[Section, str]) -> dict[Section, str]:
        """A model that never admits to finding nothing makes things up, so it is checked."""
        said = {section: note for section, note in notes.items() if not _SAYS_NOTHING.match(note)}
        if self._is_summary or any(note.startswith("NONE") for note in notes.values()):
            return said
        support = self._index.support
        return {s: note for s, note in said.items() if support(note, s.pieces) >= 0.5} or said

    def _basis(self, section: Section, note: str) -> int:
        """The piece that the note is most likely drawn from."""
        query = query_of([note] if self._is_summary else [self._questions[-1], note])
        return next(iter(self._index.best(query, section.pieces)), section.first)

    def _place(self, section: Section, basis: int) -> str:
        index, ends = self._index, (section.first, section.last) if self._is_summary else (basis,)
        places = (place_of(index.source(end, end), len(index.documents) > 1) for end in ends)
        return " to ".join(dict.fromkeys(places))

    def _question(self) -> str:
        *earlier, asked = self._questions
        if earlier and len(asked.encode()) < _SHORT_QUESTION:  # it may make no sense alone
            return f"{asked} (The question before it was: {earlier[-1][-_EARLIER:]})"
        return asked

    def _ask_of_a_section(self) -> Ask:
        most = min(256, self._costs.limit // 10)
        if self._is_summary:
            asked = self._questions[-1].strip()
            wish = f" It is for this request: {asked}" if asked else ""
            return Ask(f"Summarize this text in a few sentences.{wish}", "Summary:", 64, most)
        request = "If the text has nothing on the question below, reply NONE."
        request += f" Otherwise give the facts briefly.\nQuestion: {self._asked}"
        return Ask(request, "Answer:", 40, most)

    def _ask_of_notes(self, room: int) -> Ask:
        request = "Shorten these notes, and keep their places and"
        request += " main points." if self._is_summary else f" all that answers: {self._asked}"
        most = max(_LEAST_NOTE, min(512, room // 2, self._room // 3))
        return Ask(request, "Notes:", most // 2, most)


def _coverage_before(index: Index, piece: int) -> tuple[Coverage, ...]:
    position, start, _ = index.span(piece) if piece < len(index) else (len(index.documents), 0, 0)
    return tuple(
        Coverage(
            each.name, len(each.text), len(each.text) if n < position else start * (n == position)
        )
        for n, each in enumerate(index.documents)
    )

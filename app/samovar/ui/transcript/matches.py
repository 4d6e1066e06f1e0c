"""Where a message has the words of a query, in its texts as they are shown."""

import re
from collections.abc import Generator, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from samovar.chats.matching import Phrase, Span
from samovar.chats.terms import fold, terms
from samovar.conversation.parts import ToolCall
from samovar.conversation.tools import shown_arguments
from samovar.ui.markdown.blocks import LONGEST_BLOCK
from samovar.ui.markdown.spots import Spot
from samovar.ui.transcript.document import Voice, reader_for, references_of, voice_of
from samovar.ui.transcript.passage import Passage
from samovar.ui.transcript.shared import TextTools
from samovar.ui.transcript.shown import ShownBranch

if TYPE_CHECKING:
    from samovar.ui.transcript.row import MessageRow

# The texts of a row by number. Each call's arguments and result follow.
REASONING, BODY = 0, 1

_MARKUP = str.maketrans("", "", "*_~`\\[]$\x02\x03")
_ADDRESS = re.compile(r"\]\([^()]{0,2000}\)")
_ENTITY = re.compile(r"&#?\w+;")


class Source(NamedTuple):
    text: str
    voice: Voice
    is_growing: bool = False


class Match(NamedTuple):
    row: int
    part: int  # which of the row's texts
    start: Spot
    end: Spot


def sources_of(shown: ShownBranch, row: int) -> list[Source]:
    message = shown.messages[row]
    found = [
        Source(message.reasoning.strip(), Voice.REASONING),
        Source(message.text, voice_of(message), shown.is_growing(row)),
    ]
    if calls := message.all(ToolCall):
        results = iter(result.text for result in shown.results(row))
        for call in calls:
            found += (
                Source(text, Voice.USER) for text in (shown_arguments(call), next(results, ""))
            )
    return found


def passage_of(row: "MessageRow", part: int, unfold: bool = False) -> Passage | None:
    if part == BODY:
        return row.body
    if part == REASONING:
        if unfold and row.reasoning and not row.reasoning.passage:
            row.reasoning.set_open(True)
        return row.reasoning.passage if row.reasoning else None
    call, is_result = divmod(part - BODY - 1, 2)
    card = row.calls[call]
    if unfold and is_result and not card.result:
        card.set_open(True)
    return card.result if is_result else card.arguments


def may_hold(sources: Sequence[Source], phrases: Sequence[Phrase]) -> bool:
    """A quick look at the Markdown, which spares most messages from being parsed."""
    text = "\n".join(source.text for source in sources)
    if "](" in text:  # a link's name can run on into the word after its address
        text += "\n" + _ADDRESS.sub("", text)
    folded = fold(text).translate(_MARKUP)
    words = (term for phrase in phrases for term in phrase.terms.split() if term.isalpha())
    return all(word in folded for word in words) or _ENTITY.search(text) is not None


def _spans(phrase: Phrase, text: str) -> Iterator[Span]:
    """A word in quotes must be whole. One letter need not be, as more are on their way."""
    is_whole = not phrase.is_prefix and len(phrase.terms.rpartition(" ")[2]) > 1
    for start, end in phrase.spans(text):
        if (
            not is_whole
            or " " in terms(text[end - 1 : end + 1])
            or not text[end : end + 1].isalnum()
        ):
            yield start, end


class Matcher:
    """It remembers what it has parsed, since a query changes with each key."""

    def __init__(self, tools: TextTools) -> None:
        self._tools = tools
        self._lines: dict[Source, list[tuple[int, int, str]]] = {}  # block, cell and text

    def find(
        self, row: int, sources: Sequence[Source], phrases: Sequence[Phrase]
    ) -> Generator[None, None, list[Match]]:
        """Those of each phrase, if the row has them all. It yields wherever it may be paused."""
        matches: set[Match] = set()
        met = set()
        for part, source in enumerate(sources if may_hold(sources, phrases) else ()):
            if source not in self._lines:
                yield from self._parse(source)
            for block, cell, text in self._lines[source]:
                for phrase in phrases:
                    for start, end in _spans(phrase, text):
                        met.add(phrase)
                        matches.add(
                            Match(row, part, Spot(block, cell, start), Spot(block, cell, end))
                        )
                if not block % 50:
                    yield
        return sorted(matches) if len(met) == len(phrases) else []

    def find_now(
        self, row: int, sources: Sequence[Source], phrases: Sequence[Phrase]
    ) -> list[Match]:
        steps = self.find(row, sources, phrases)
        try:
            while True:
                next(steps)
        except StopIteration as end:
            return list(end.value)

    def _parse(self, source: Source) -> Iterator[None]:
        references = None if source.is_growing else references_of(source.voice, source.text)
        reader = reader_for(self._tools, source.voice, references)
        for start in range(0, len(source.text), LONGEST_BLOCK):
            reader.feed(source.text[start : start + LONGEST_BLOCK])
            yield
        self._lines[source] = [
            (index, cell, "".join(span.text for span in run))
            for index, block in enumerate(reader.blocks)
            for cell, run in enumerate(block.runs)
        ]

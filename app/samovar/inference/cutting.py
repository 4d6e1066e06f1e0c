"""The rule for which turns the model sees when a chat outgrows its context.

Room goes first to the last exchange, then to turns with documents, then to the other turns, and
within each to the newest. The other turns leave in large steps, since all that follows a change of
cut is read again.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

from samovar.conversation.messages import Cut

LONG_REPLY = 2048  # tokens
LONG_SUMMARY = 384


class PastTurn(NamedTuple):
    """A question and what follows it, up to the next."""

    position: int
    has_documents: bool
    is_answered: bool

    def is_seen(self, cut: Cut) -> bool:
        return self.position >= cut.first or (
            self.has_documents and self.position >= cut.first_document
        )


@dataclass(frozen=True)
class Limit:
    tokens: int  # now, given the free memory
    nominal: int  # the model's or the user's

    @property
    def longest_prompt(self) -> int:
        return self.tokens - min(self.tokens // 8, 256)

    @property
    def summary(self) -> int:
        return min(self.tokens // 8, LONG_SUMMARY)

    def allowance(self, taken: int) -> int:
        """What old turns may add to `taken` tokens. A quarter of the rest is for the reply."""
        spare = self.tokens - taken
        return min(spare - min(spare // 4, LONG_REPLY), self.longest_prompt - taken)


@dataclass(frozen=True)
class Cutter:
    turns: Sequence[PastTurn]
    size: Callable[[PastTurn], int]  # in tokens; asked only of turns near the view
    position: int  # of the new question
    system: int  # tokens before the first turn
    new: int  # tokens from the new question on
    limit: Limit

    def choose(self, held: Cut) -> Cut:
        """`held` is the cut in force. What it left out returns only if nothing has to make way."""
        seen = self._narrowed(held)
        for turn in reversed(self.turns):
            if turn.has_documents and turn not in seen:
                wider = self._narrowed(replace(self._cut(seen), first_document=turn.position))
                if not wider > seen:
                    break
                seen = wider
        wider = self._narrowed(replace(self._cut(seen), first=0))
        # Free memory wavers, and a few more tokens are not worth reading the chat again.
        floor = self._floor(seen)
        is_whole = all(turn in wider for turn in self.turns if turn.position >= floor)
        if wider > seen and (is_whole or self._total(wider - seen) >= self.limit.tokens // 8):
            seen = wider
        return self._cut(seen)

    def _narrowed(self, cut: Cut) -> frozenset[PastTurn]:
        """As many of the turns under `cut` as may stay."""
        exchange = max((turn.position for turn in self.turns if turn.is_answered), default=0)
        last = [turn for turn in reversed(self.turns) if turn.position >= exchange]
        older = [turn for turn in reversed(self.turns) if turn.position < exchange]
        room = self.limit.longest_prompt - self.system - self.new
        kept = self._fitting(last, room)
        is_unbroken = len(kept) == len(last)
        documents = (t for t in older if t.has_documents and t.position >= cut.first_document)
        # A turn cannot be shown on both sides of a document that has left.
        if not any(turn.has_documents for turn in last[len(kept) :]):
            kept += self._fitting(documents, room - self._total(kept))
        if not is_unbroken:
            return frozenset(kept)

        stays = set(kept)
        reach = takewhile(lambda t: t in stays if t.has_documents else t.is_seen(cut), older)
        others = [turn for turn in reach if not turn.has_documents]
        taken = self.system + self._total(kept)
        allowance = self.limit.allowance(taken + self.new)
        if len(self._fitting(others, allowance)) < len(others):
            # A step is measured without the new message, so that it can be read before that exists.
            usable = self.limit.allowance(taken)
            others = self._fitting(others, min(allowance, usable * 3 // 4), enough=usable // 2)
        return frozenset(kept + others)

    def _fitting(
        self, turns: Iterable[PastTurn], room: int, enough: float = float("inf")
    ) -> list[PastTurn]:
        kept, total = [], 0
        for turn in turns:
            if total >= enough or (total := total + self.size(turn)) > room:
                break
            kept.append(turn)
        return kept

    def _total(self, turns: Iterable[PastTurn]) -> int:
        return sum(map(self.size, turns))

    def _floor(self, seen: frozenset[PastTurn]) -> int:
        """Just past the newest document that has left."""
        gone = (turn.position + 1 for turn in self.turns if turn.has_documents and turn not in seen)
        return max(gone, default=0)

    def _cut(self, seen: frozenset[PastTurn]) -> Cut:
        if len(seen) == len(self.turns):
            return Cut()
        recent = [turn.position for turn in takewhile(seen.__contains__, reversed(self.turns))]
        return Cut(min(recent, default=self.position), self._floor(seen))

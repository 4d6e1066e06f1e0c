"""Which documents are read whole. The chip, reading ahead and the turn all ask here."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from samovar.conversation.excerpts import Approach, DocumentKey, as_given, excerpted, key_of
from samovar.conversation.messages import Message, Role, question
from samovar.conversation.parts import Document
from samovar.conversation.setup import ReplySetup, Sampling
from samovar.conversation.view import cut_of
from samovar.errors import RequestError
from samovar.inference.fitting import MOST_CHARACTERS
from samovar.inference.loaded import LoadedModel
from samovar.inference.long_documents.costs import Costs
from samovar.inference.long_documents.memory import Memory
from samovar.state.names import common_length

REASONABLE_SECONDS = 120
PASSAGE_TOKENS = 2000
WORDING_TOKENS = 96  # around the passages


def passage_room(limit: int) -> int:
    """Two turns with their passages fit, so that a follow-up sees the answer before it."""
    return min(PASSAGE_TOKENS, limit // 3)


class Decider:
    """For one job."""

    def __init__(
        self, loaded: LoadedModel, memory: Memory, costs: Costs, setup: ReplySetup
    ) -> None:
        self._loaded = loaded
        self._memory = memory
        self._costs = costs
        self._setup = replace(setup, sampling=Sampling())

    def long_ones(self, messages: Sequence[Message], approach: Approach) -> set[DocumentKey]:
        """In each message, the largest go first, until the rest fit and are quick enough."""
        long = excerpted(messages)
        replies = (n for n, m in enumerate(messages) if m.role is Role.ASSISTANT and m.parts)
        answered = max(replies, default=-1)
        for position, message in enumerate(messages):
            is_new, attached = position > answered, message.all(Document)
            is_hurried = is_new and Approach.PATIENT not in approach
            while whole := tuple(each for each in attached if key_of(each) not in long):
                room = self._costs.limits.longest_prompt
                # Opening a chat should not count again what clearly fits as it did.
                if not is_new and sum(self._costs.roughly(d.text) for d in whole) < room * 0.9:
                    break
                if is_new and long:
                    room -= passage_room(self._costs.limit) + WORDING_TOKENS
                if self._fits(question(message.text, whole), room) and not (
                    is_hurried and self._is_slow(as_given(messages[:position], long), whole)
                ):
                    break
                long.add(key_of(max(whole, key=lambda each: len(each.text))))
        return long

    def fits(self, document: Document) -> bool:
        return self._fits(question("", [document]), self._costs.limits.longest_prompt)

    def _fits(self, asked: Message, room: int) -> bool:
        documents, setup, prompter = asked.all(Document), self._setup, self._loaded.prompter
        most = MOST_CHARACTERS * self._costs.limit
        if len(asked.text) + len(setup.system) > most:
            return True  # the message is refused, whatever becomes of its documents
        if sum(len(each.text) for each in documents) > most or self._tokens(documents) > room:
            return False
        around = len(prompter.blank(setup).tokens) + sum(len(d.name) + 32 for d in documents)
        if around + self._tokens(documents) + len(asked.text.encode()) < room // 2:
            return True
        key = ("alone", self._loaded.spec, setup, asked)
        return self._memory.once(key, lambda: len(prompter.prompt(setup, [asked]).tokens)) <= room

    def _is_slow(self, history: tuple[Message, ...], documents: tuple[Document, ...]) -> bool:
        if (tokens := self._tokens(documents)) <= 2 * PASSAGE_TOKENS:
            return False  # passages would save little
        if (seconds := self._costs.seconds(tokens)) <= REASONABLE_SECONDS:
            return False
        key = ("known", self._memory.replies, self._loaded.spec, self._setup, history, documents)
        known = self._memory.once(key, partial(self._tokens_known, history, documents))
        return seconds - self._costs.seconds(known) > REASONABLE_SECONDS

    def _tokens(self, documents: Sequence[Document]) -> int:
        return sum(self._costs.size(each.text).tokens for each in documents)

    def _tokens_known(self, history: tuple[Message, ...], documents: tuple[Document, ...]) -> int:
        """How many of the documents' tokens have been read before, in this place."""
        loaded = self._loaded
        if cut_of(history).first:
            return 0
        with suppress(RequestError):
            tokens = loaded.prompter.prompt(self._setup, [*history, question("", documents)]).tokens
            known = max(common_length(loaded.live.tokens, tokens), loaded.archive.saved(tokens))
            return max(0, self._tokens(documents) - (len(tokens) - known))
        return 0

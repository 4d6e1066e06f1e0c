"""The engine's jobs, for conversations that may have long documents.

All else in the engine sees such a conversation as the model does, with excerpts in their place.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from samovar.conversation.excerpts import (
    Approach,
    as_given,
    excerpts_of,
    key_of,
    listed,
    with_excerpts,
)
from samovar.conversation.messages import Message, Role, question
from samovar.conversation.parts import Document, Excerpts
from samovar.conversation.view import cut_of
from samovar.errors import NeedsReadingError
from samovar.inference.control import Control, JobInterruptedError
from samovar.inference.events import Excerpted
from samovar.inference.loaded import LoadedModel
from samovar.inference.long_documents.costs import Costs
from samovar.inference.long_documents.deciding import WORDING_TOKENS, Decider, passage_room
from samovar.inference.long_documents.memory import Memory
from samovar.inference.long_documents.sections import piece_room, section_room
from samovar.inference.preparing import prepare
from samovar.inference.protocol import (
    Conversation,
    FinishedReply,
    PrepareJob,
    ReadingResult,
    ReplyJob,
    Weight,
)
from samovar.inference.replying import ReplyWriter
from samovar.text import format_size, time_left

if TYPE_CHECKING:  # the search is imported on first use, as it brings NumPy
    from samovar.inference.long_documents.index import Index

_MOST_FINDINGS = 16_384  # tokens


class Desk:
    """For one job. `unsent` counts as the conversation's last message."""

    def __init__(
        self,
        loaded: LoadedModel,
        memory: Memory,
        control: Control,
        conversation: Conversation,
        approach: Approach = Approach.QUICK,
        unsent: Message | None = None,
    ) -> None:
        self._loaded = loaded
        self._memory = memory
        self._control = control
        self._conversation = conversation
        self._messages = (*conversation.messages, *([unsent] if unsent else []))
        self._costs = Costs(loaded, memory, control)
        self._decider = Decider(loaded, memory, self._costs, conversation.setup)
        everything = [each for message in self._messages for each in message.all(Document)]
        is_searchable = everything and not conversation.is_foreign
        self._long = self._decider.long_ones(self._messages, approach) if is_searchable else set()
        self._documents = [*dict.fromkeys(d for d in everything if key_of(d) in self._long)]

    @property
    def given(self) -> Conversation:
        """As the model sees it, less what is unsent."""
        messages = as_given(self._conversation.messages, self._long)
        return replace(self._conversation, messages=messages)

    def reply(self, job: ReplyJob) -> FinishedReply:
        messages = self._messages
        if messages[-1].role is not Role.ASSISTANT:
            messages += (Message(Role.ASSISTANT, cut=cut_of(messages)),)
        *before, reply = messages
        if self._documents and not any(map(excerpts_of, messages[self._turn :])):
            self._control.report(Excerpted(excerpts := self._search(job.approach)))
            reply = replace(reply, parts=with_excerpts(reply, excerpts))
        given = replace(self._conversation, messages=as_given([*before, reply], self._long))
        written = ReplyWriter(self._loaded, replace(job, conversation=given), self._control).write()
        self._memory.replies += 1
        parts = with_excerpts(written.message, excerpts_of(reply))
        return replace(written, message=replace(written.message, parts=parts))

    def prepare(self, job: PrepareJob) -> None:
        unsent = job.unsent and _with_words(as_given([job.unsent], self._long)[0])
        job = replace(job, conversation=self.given, unsent=unsent)
        passages = passage_room(self._costs.limit) + WORDING_TOKENS if self._documents else 0
        prepare(self._loaded, job, self._control, passages)
        if self._documents:
            self._index()

    def read_all(self) -> ReadingResult:
        from samovar.inference.long_documents.notes import NoteTaker
        from samovar.inference.long_documents.reading_all import Reading

        if not self._documents:
            return ReadingResult(None)
        taker = NoteTaker(self._loaded, self._memory, self._conversation, self._control)
        try:
            reading = Reading(self._index(), self._questions, taker, self._costs, self._control)
            room = min(self._room(), self._costs.limit // 2, _MOST_FINDINGS)
            return ReadingResult(reading.excerpts(self._conversation.budget, room), taker.stats)
        except JobInterruptedError:
            return ReadingResult(None, taker.stats)

    def weigh(self) -> tuple[Weight, ...]:
        """The documents of the unsent message."""

        def weight(document: Document) -> Weight:
            size = self._costs.size(document.text)
            if key_of(document) not in self._long:
                return Weight(size)
            return Weight(size, True, self._decider.fits(document), self._outlay([document]))

        return tuple(map(weight, self._messages[-1].all(Document)))

    @property
    def _turn(self) -> int:
        return max((n for n, m in enumerate(self._messages) if m.is_question), default=0)

    @property
    def _questions(self) -> list[str]:
        """Since the latest long document came. Those before were about something else."""
        questions = [message for message in self._messages if message.is_question]
        has_one = (any(key_of(d) in self._long for d in q.all(Document)) for q in questions)
        latest = max(n for n, has in enumerate(has_one) if has)
        return [message.text for message in questions[latest:]]

    def _index(self) -> "Index":
        return self._memory.index(self._documents, piece_room(self._costs.limit), self._control)

    def _room(self) -> int:
        """What excerpts may add to this turn."""
        asked = [_with_words(as_given([self._messages[self._turn]], self._long)[0])]
        fitter = self._loaded.fitter(self._conversation.setup, ())
        fitter.fit(asked, limit := self._loaded.limit())  # refuses one that is too long
        names = sum(self._costs.count(each.name) for each in self._documents[:2])
        return max(0, fitter.room(asked, limit) - WORDING_TOKENS - names)

    def _search(self, approach: Approach) -> Excerpts:
        from samovar.inference.long_documents.intent import asks_about_the_whole
        from samovar.inference.long_documents.search import search

        asked = self._messages[self._turn]
        own = [isinstance(a, Document) and key_of(a) in self._long for a in asked.attachments]
        is_about_them = any(own) or not own
        is_about_all = not asked.text.strip() or asks_about_the_whole(asked.text)
        if is_about_them and is_about_all and Approach.PASSAGES not in approach:
            subject = listed([each.name for each in self._documents])
            raise NeedsReadingError(
                f"This takes all of {subject}, and a search finds only a few passages."
                f" {self._outlay(self._documents)}"
            )
        room = min(self._room(), passage_room(self._costs.limit))
        return search(self._index(), self._questions, self._costs.count, room)

    def _outlay(self, documents: list[Document]) -> str:
        costs, room = self._costs, max(1, section_room(self._costs.limit, 0))
        tokens = sum(costs.size(each.text).tokens for each in documents)
        sections, size = -(-tokens // room), min(tokens, room)
        seconds = time_left(costs.seconds(size) * tokens / max(1, size))
        disk = costs.disk(size) * sections
        _, warning = costs.disk_room(disk, self._conversation.budget)
        outlay = f"Reading all of it takes about {seconds} the first time"
        return f"{outlay}. {warning}" if warning else f"{outlay}, and {format_size(disk)} of disk."


def _with_words(asked: Message) -> Message:
    return asked if asked.parts else question(" ")

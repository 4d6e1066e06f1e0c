"""A turn, on the side of the transcript: commit the question, then the reply as it grows."""

import time
from contextlib import ExitStack
from dataclasses import replace

from samovar.chats.records import Finish, Message, Role
from samovar.chats.titles import first_line_title
from samovar.chats.view import cut_of
from samovar.errors import SamovarError
from samovar.models.resolve import note_used
from samovar.runtime.events import (
    Done,
    Event,
    Failed,
    Notice,
    ReplyGrew,
    TurnBegan,
    TurnEnded,
    ViewCut,
)
from samovar.runtime.protocol import Finished, Job, Outcome, Refused, ReplyJob, Written
from samovar.runtime.requests import Continue, Regenerate, Send, Turn
from samovar.runtime.stores import Stores, dated
from samovar.runtime.tasks import Emit, Priority, SettleTask, Task, model_of

COMMIT_SECONDS = 0.5
LONGEST_MESSAGE = 20_000_000  # characters, with its documents


class TurnTask(Task):
    """Making one commits the question. If that raises, nothing has been stored."""

    priority = Priority.TURN

    def __init__(self, stores: Stores, emit: Emit, request: Turn, request_id: int) -> None:
        self._asked_at = time.monotonic()
        if isinstance(request, Send):
            _check_length(request)
        model = model_of(stores, request.chat, request.options.settings)
        super().__init__(stores, emit, request.chat, model)
        self.request_id = request_id
        self._request = request
        self._failure: SamovarError | None = None
        stores.with_room(self._begin)
        self._reply = self._committed = self._branch[-1]
        self._committed_at = 0.0
        note_used(stores.home, model.path)
        emit(TurnBegan(self._record, self._branch))

    def job(self) -> Job:
        conversation = self.stores.conversation(self.chat, self._branch)
        if sampling := self._request.options.sampling:
            setup = replace(conversation.setup, sampling=sampling)
            conversation = replace(conversation, setup=setup)
        return ReplyJob(self.model, conversation, self._asked_at)

    def hear(self, event: Event) -> None:
        if isinstance(event, ReplyGrew):
            self._reply = replace(
                self._reply, text=event.text, reasoning=event.reasoning, sampled=None
            )
        elif isinstance(event, ViewCut):
            self._reply = replace(self._reply, cut=event.cut)
        self.emit(event)

    def tick(self) -> bool:
        due = time.monotonic() - self._committed_at >= COMMIT_SECONDS
        if due and self._reply != self._committed and not self._failure:
            reply, chats = self._reply, self.stores.chats
            try:
                if reply.cut != self._committed.cut:
                    self.stores.with_room(lambda: self._store(reply, Finish.INTERRUPTED))
                self.stores.with_room(
                    lambda: chats.grow_reply(reply.id, reply.text, reply.reasoning)
                )
            except SamovarError as error:
                self._failure = error  # writing on would only add to what cannot be kept
            self._committed, self._committed_at = reply, time.monotonic()
        return self._failure is None

    def conclude(self, outcome: Outcome) -> Task | None:
        finish, written = Finish.STOPPED, None
        if not isinstance(outcome, Finished):
            self._failure, finish = outcome.error, Finish.INTERRUPTED
        elif isinstance(written := outcome.value, Written):
            finish = written.finish
            self._reply = replace(
                self._reply,
                text=written.text,
                reasoning=written.reasoning,
                stats=written.stats,
                sampled=written.sampled,
                cut=written.cut,
            )
        returned = self._end(finish, refused=isinstance(outcome, Refused))
        if self._failure:
            self.emit(Failed(self._failure, returned))
            return None
        if finish is Finish.COMPLETE and self._is_empty:
            self.emit(Notice("The model ended its reply without writing anything."))
        if self._is_empty or not written:
            self.emit(Done(self._reply.stats))
            return None
        is_first = len(self._branch) == 2 and isinstance(self._request, Send)
        title = is_first and self._request.options.make_title and finish is not Finish.STOPPED
        return SettleTask(self, self._reply.stats, then_title=title)

    def drop(self) -> None:
        self.conclude(Finished(cancelled=True))

    @property
    def _is_empty(self) -> bool:
        return not self._reply.text and not self._reply.reasoning

    def _begin(self) -> None:
        chats, request = self.stores.chats, self._request
        with ExitStack() as held:
            with chats.transaction():
                if isinstance(request.chat, str):
                    record = chats.chat(request.chat)
                else:
                    assert isinstance(request, Send)
                    title = first_line_title(request.text, request.attachments)
                    record = chats.create_chat(request.chat, title)
                held.callback(self.stores.lock(record.id).release)
                self._leaf_before = record.leaf_id
                if (setup := dated(record.setup)) != record.setup:
                    chats.set_setup(record.id, setup)
                self._branch = self._add_messages(record.id)
                self._record = chats.chat(record.id)
            self.chat = record.id
            self._held = held.pop_all()

    def _add_messages(self, chat_id: str) -> tuple[Message, ...]:
        """The branch up to the reply that is to be written."""
        chats, request = self.stores.chats, self._request
        branch = chats.branch(chat_id)
        match request:
            case Send():
                if request.replaces is not None:
                    branch = chats.branch(chat_id, request.replaces)[:-1]
                elif request.options.from_composer:
                    chats.set_draft(chat_id if request.chat == chat_id else None, "")
                parent = branch[-1].id if branch else None
                question = chats.add_message(
                    chat_id, parent, Role.USER, request.text, attachments=request.attachments
                )
                branch += (question,)
            case Regenerate():
                if request.reply_id is not None:
                    branch = chats.branch(chat_id, request.reply_id)
                while branch and branch[-1].role is not Role.USER:
                    branch = branch[:-1]
        if not any(message.role is Role.USER for message in branch):
            raise SamovarError("This chat has no question to answer.")
        if isinstance(request, Continue) and branch[-1].role is Role.ASSISTANT:
            return branch
        reply = chats.add_message(
            chat_id,
            branch[-1].id,
            Role.ASSISTANT,
            "",
            finish=Finish.INTERRUPTED,
            cut=cut_of(branch),
        )
        return (*branch, reply)

    def _end(self, finish: Finish, refused: bool) -> bool:
        """True if the question was taken back."""
        chats, chat_id = self.stores.chats, self._record.id
        returned = refused and self._is_empty and isinstance(self._request, Send)
        if refused and self._reply == self._branch[-1]:
            finish = self._reply.finish
        with self._held:
            try:
                self.stores.with_room(lambda: self._commit_end(finish, returned))
                ended = TurnEnded(chats.chat(chat_id), chats.branch(chat_id))
                if returned and not isinstance(self._request.chat, str):
                    chats.trash(chat_id)  # it is erased with the next tidying
                    ended = TurnEnded(None, ())
            except SamovarError as error:
                # The text stays on show, where it can at least be copied.
                self._failure, returned = error, False
                reply = replace(self._reply, finish=Finish.INTERRUPTED)
                ended = TurnEnded(self._record, (*self._branch[:-1], reply))
        self.emit(ended)
        return returned

    def _commit_end(self, finish: Finish, returned: bool) -> None:
        chats, request = self.stores.chats, self._request
        with chats.transaction():
            if not self._is_empty:
                return self._store(self._reply, finish)
            chats.remove_message(self._reply.id)
            if returned and isinstance(request, Send):
                chats.remove_message(self._branch[-2].id)
                composer = request.chat if isinstance(request.chat, str) else None
                typed = request.options.from_composer and request.replaces is None
                if typed and chats.draft(composer) == ("", ()):
                    chats.set_draft(composer, request.text, request.attachments)
            if returned or (isinstance(request, Regenerate) and self._leaf_before):
                chats.set_leaf(self._record.id, self._leaf_before)
        return None

    def _store(self, reply: Message, finish: Finish) -> None:
        self.stores.chats.finish_reply(
            reply.id, reply.text, reply.reasoning, finish, reply.stats, reply.sampled, reply.cut
        )


def _check_length(request: Send) -> None:
    length = len(request.text) + sum(len(document.text) for document in request.attachments)
    if length > LONGEST_MESSAGE:
        raise SamovarError(
            f"This message has {length:,} characters, and the limit is {LONGEST_MESSAGE:,}."
        )
    if not request.text.strip() and not request.attachments:
        raise SamovarError("The message is empty.")

"""A turn's part in the transcript: the question is committed, then the reply as it grows."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import takewhile

from samovar.chats.records import Chat, StoredMessage
from samovar.chats.titles import first_line_title
from samovar.conversation.excerpts import excerpts_of
from samovar.conversation.messages import Message, Role, question
from samovar.conversation.parts import Excerpts, ToolResult
from samovar.conversation.replies import Finish
from samovar.conversation.view import cut_of
from samovar.errors import SamovarError
from samovar.runtime.events import TurnEnded
from samovar.runtime.requests import Continue, Regenerate, Send, Turn
from samovar.runtime.stores import Stores, dated
from samovar.text import storable

COMMIT_SECONDS = 0.5


class TurnRecord:
    """Making one locks the chat and commits the question. If that raises, nothing is stored."""

    chat: Chat
    branch: tuple[StoredMessage, ...]

    def __init__(self, stores: Stores, request: Turn) -> None:
        self._stores = stores
        self._request = request
        stores.with_room(self._begin)
        self.reply = self._committed = self.branch[-1]
        self.failure: SamovarError | None = None
        self._committed_at = 0.0
        self.steps = 0  # replies with calls so far

    @property
    def is_empty(self) -> bool:
        """Passages alone are not worth keeping, but a reading of all sections can go on."""
        return all(isinstance(part, Excerpts) and not part.sections for part in self.reply.parts)

    def commit_if_due(self) -> None:
        due = time.monotonic() - self._committed_at >= COMMIT_SECONDS
        if due and self.reply != self._committed and not self.failure:
            reply, chats = self.reply, self._stores.chats
            try:
                before = self._committed
                if (reply.cut, excerpts_of(reply)) != (before.cut, excerpts_of(before)):
                    self._stores.with_room(lambda: self._store(reply, Finish.INTERRUPTED))
                self._stores.with_room(
                    lambda: chats.messages.grow_reply(reply.id, reply.text, reply.reasoning)
                )
            except SamovarError as error:
                self.failure = error  # writing on would only add to what cannot be kept
            self._committed, self._committed_at = reply, time.monotonic()

    def begin_results(self, results: Sequence[ToolResult]) -> None:
        """Commits the reply with these, so that no crash leaves a call without a result.

        Until `begin_reply`, `reply` is the message that holds them.
        """
        self._advance(Message(Role.USER, tuple(results)))
        self.steps += 1

    def set_result(self, position: int, text: str) -> None:
        results = list(self.reply.all(ToolResult))
        results[position] = replace(results[position], text=storable(text))
        self.reply = replace(self.reply, parts=tuple(results))
        self.branch = (*self.branch[:-1], self.reply)
        self._stores.with_room(lambda: self._store(self.reply, Finish.INTERRUPTED))

    def begin_reply(self) -> None:
        self._advance(Message(Role.ASSISTANT, cut=cut_of(self.branch)))

    def _advance(self, following: Message) -> None:
        chats, chat_id = self._stores.chats, self.chat.id

        def commit() -> tuple[Chat, tuple[StoredMessage, ...]]:
            with chats.transaction():
                self._store(self.reply, Finish.COMPLETE)
                chats.messages.add(chat_id, self.reply.id, following, Finish.INTERRUPTED)
                return chats.chat(chat_id), chats.messages.branch(chat_id)

        self.chat, self.branch = self._stores.with_room(commit)
        self.reply = self._committed = self.branch[-1]

    def _begin(self) -> None:
        chats, request = self._stores.chats, self._request
        with ExitStack() as held:
            with chats.transaction():
                if isinstance(request.chat, str):
                    record = chats.chat(request.chat)
                else:
                    assert isinstance(request, Send)
                    title = first_line_title(request.text, request.attachments)
                    record = chats.create_chat(request.chat, title)
                held.enter_context(self._stores.locked(record.id))
                self._before = record
                if (setup := dated(request.options.setup or record.setup)) != record.setup:
                    chats.set_setup(record.id, setup)
                self.branch = self._add_messages(record.id)
                self.chat = chats.chat(record.id)
            self._held = held.pop_all()

    def _add_messages(self, chat_id: str) -> tuple[StoredMessage, ...]:
        """The branch up to the reply that is to be written."""
        chats, request = self._stores.chats, self._request
        branch = chats.messages.branch(chat_id)
        last_turn = [*takewhile(lambda message: not message.is_question, reversed(branch))]
        self.follows_broken_calls = any(each.all(ToolResult) for each in last_turn) and any(
            each.finish is Finish.INTERRUPTED for each in last_turn
        )
        self.resumes_reading = False
        match request:
            case Send():
                if request.replaces is not None:
                    branch = chats.messages.branch(chat_id, request.replaces)[:-1]
                elif request.options.from_composer:
                    chats.drafts.set(chat_id if request.chat == chat_id else None, question(""))
                parent = branch[-1].id if branch else None
                asked = question(request.text, request.attachments)
                branch += (chats.messages.add(chat_id, parent, asked),)
            case Regenerate():
                if request.reply_id is not None:
                    branch = chats.messages.branch(chat_id, request.reply_id)
                self.resumes_reading = any(e.sections for m in branch[-1:] for e in m.all(Excerpts))
                while branch and branch[-1].role is not Role.USER:
                    branch = branch[:-1]
        if not any(message.role is Role.USER for message in branch):
            raise SamovarError("This chat has no question to answer.")
        if isinstance(request, Continue) and branch[-1].role is Role.ASSISTANT:
            self.resumes_reading = any(each.is_unfinished for each in branch[-1].all(Excerpts))
            return branch
        reply = chats.messages.add(
            chat_id, branch[-1].id, Message(Role.ASSISTANT, cut=cut_of(branch)), Finish.INTERRUPTED
        )
        return (*branch, reply)

    def end(self, finish: Finish, refused: bool) -> tuple[TurnEnded, bool]:
        """Also gives whether the question was taken back."""
        chats, chat_id = self._stores.chats, self.chat.id
        refused = refused and not self.steps  # what tools have done cannot be taken back
        returned = refused and self.is_empty and isinstance(self._request, Send)
        if refused := refused and (self.is_empty or self.reply == self.branch[-1]):
            finish = self.reply.finish
        with self._held:
            try:
                self._stores.with_room(lambda: self._commit_end(finish, refused, returned))
                ended = TurnEnded(chats.chat(chat_id), chats.messages.branch(chat_id))
                if returned and not isinstance(self._request.chat, str):
                    chats.trash(chat_id)  # it is erased with the next tidying
                    ended = TurnEnded(None, ())
            except SamovarError as error:
                # The text stays on show, where it can at least be copied.
                self.failure, returned = error, False
                reply = replace(self.reply, finish=Finish.INTERRUPTED)
                ended = TurnEnded(self.chat, (*self.branch[:-1], reply))
        return ended, returned

    def _commit_end(self, finish: Finish, refused: bool, returned: bool) -> None:
        chats, request = self._stores.chats, self._request
        with chats.transaction():
            if not self.is_empty or (refused and self.reply.id == self._before.leaf_id):
                self._store(self.reply, finish)
            else:
                chats.messages.remove(self.reply.id)
            if returned and isinstance(request, Send):
                chats.messages.remove(self.branch[-2].id)
                composer = request.chat if isinstance(request.chat, str) else None
                typed = request.options.from_composer and request.replaces is None
                if typed and not chats.drafts.get(composer).parts:
                    chats.drafts.set(composer, question(request.text, request.attachments))
            if refused:
                chats.revert(self._before, self.chat)
            elif self.is_empty and isinstance(request, Regenerate) and not self.steps:
                chats.messages.set_leaf(self.chat.id, self._before.leaf_id)

    def _store(self, reply: StoredMessage, finish: Finish) -> None:
        self._stores.chats.messages.finish_reply(reply.id, reply, finish, reply.stats)

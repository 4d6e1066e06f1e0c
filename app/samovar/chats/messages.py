"""Adding to a chat's tree of messages, and choosing the branch on show."""

import time
from dataclasses import replace

from samovar.chats import catalog, tree
from samovar.chats.database import Database
from samovar.chats.records import StoredMessage
from samovar.conversation.messages import Message
from samovar.conversation.parts import ToolCall
from samovar.conversation.replies import Finish, ReplyStats
from samovar.errors import SamovarError


class StoredMessages:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self, chat_id: str, parent_id: int | None, said: Message, finish: Finish = Finish.COMPLETE
    ) -> StoredMessage:
        """The new message becomes the chat's leaf."""
        now = time.time()
        new = StoredMessage.of(said, parent_id=parent_id, created=now, finish=finish)
        with self._database.writing() as db:
            catalog.update(db, chat_id, updated=now)
            tree.require_in_chat(db, chat_id, parent_id)
            message_id = tree.insert(db, chat_id, new)
            catalog.update(db, chat_id, leaf_id=message_id)
            if said.is_question:  # what was just sent must not be emptied with the trash
                catalog.update(db, chat_id, trashed=None)
                catalog.set_rank(db, chat_id, catalog.ARCHIVED, False)
            return tree.read(db, message_id)

    def get(self, message_id: int) -> StoredMessage:
        with self._database.reading() as db:
            return tree.read(db, message_id)

    def remove(self, message_id: int) -> None:
        """Takes back a childless message. If it was on show, its latest sibling takes its place."""
        with self._database.writing() as db:
            chat_id, parent_id = tree.place(db, message_id)
            if db.execute("SELECT 1 FROM messages WHERE parent_id = ?", (message_id,)).fetchone():
                raise SamovarError("A message that others follow cannot be removed.")
            others = [id for id in tree.read(db, message_id).versions if id != message_id]
            tree.delete(db, chat_id, [message_id])
            if catalog.read(db, chat_id).leaf_id == message_id:
                leaves = (tree.latest_leaf(db, chat_id, id) for id in others)
                catalog.update(db, chat_id, leaf_id=max(leaves, default=parent_id))

    def branch(self, chat_id: str, leaf_id: int | None = None) -> tuple[StoredMessage, ...]:
        """From the first message to `leaf_id`, or to the chat's own leaf."""
        with self._database.reading() as db:
            shown = catalog.read(db, chat_id).leaf_id
            tree.require_in_chat(db, chat_id, leaf_id)
            return tree.branch(db, chat_id, shown if leaf_id is None else leaf_id)

    def set_leaf(self, chat_id: str, message_id: int | None) -> None:
        with self._database.writing() as db:
            tree.require_in_chat(db, chat_id, message_id)
            catalog.update(db, chat_id, leaf_id=message_id)

    def show(self, message_id: int) -> tuple[StoredMessage, ...]:
        """Puts a branch with this message on show and returns it, for versions and search hits.

        That is the branch on show if it will do, and else the one that was written to last.
        """
        with self._database.reading() as db:
            chat_id, _ = tree.place(db, message_id)
            shown = self.branch(chat_id)
        if any(message.id == message_id for message in shown):
            return shown
        with self._database.writing() as db:
            catalog.update(db, chat_id, leaf_id=tree.latest_leaf(db, chat_id, message_id))
            return self.branch(chat_id)

    def edit_reply(self, message_id: int, text: str) -> StoredMessage:
        """Adds a version of a reply with other text and no calls. It becomes the leaf."""
        with self._database.writing() as db:
            chat_id, parent_id = tree.place(db, message_id)
            old = tree.read(db, message_id)
            return self.add(chat_id, parent_id, old.without(ToolCall).saying(text, old.reasoning))

    def grow_reply(self, message_id: int, text: str, reasoning: str) -> None:
        """Saves a reply so far. Until `finish_reply` it reads as interrupted."""
        with self._database.writing() as db:
            tree.grow(db, message_id, text, reasoning)

    def finish_reply(
        self, message_id: int, said: Message, finish: Finish, stats: ReplyStats | None = None
    ) -> None:
        with self._database.writing() as db:
            chat_id, parent_id = tree.place(db, message_id)
            reply = StoredMessage.of(said, id=message_id, parent_id=parent_id)
            tree.rewrite(db, replace(reply, finish=finish, stats=stats))
            catalog.update(db, chat_id, updated=time.time())

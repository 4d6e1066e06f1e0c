"""Unsent messages, by chat id. The chat `None` is the new one."""

from collections.abc import Sequence
from functools import partial
from sqlite3 import Connection

from samovar.chats import blobs, parts, pictures
from samovar.chats.database import Database
from samovar.chats.decoding import UndecodableError
from samovar.conversation.messages import Message, Role
from samovar.errors import SamovarError

NEW_CHAT = ""  # its id in the table
NO_DRAFT = Message(Role.USER)


class StoredDrafts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, chat_id: str | None) -> Message:
        with self._database.reading() as db:
            query = "SELECT parts FROM drafts WHERE chat_id = ?"
            if not (row := db.execute(query, (chat_id or NEW_CHAT,)).fetchone()):
                return NO_DRAFT
            stored = parts.decode(row[0])
            try:
                said = parts.take_apart(stored, partial(blobs.get, db))
            except SamovarError as error:  # a draft has no checksum to vouch for an unknown type
                raise UndecodableError from error
        pictures.share(stored, said)
        return Message(Role.USER, said)

    def set(self, chat_id: str | None, draft: Message) -> None:
        """The draft of a chat that has been erased is dropped."""
        with self._database.writing() as db:
            if not chat_id or db.execute("SELECT 1 FROM chats WHERE id = ?", (chat_id,)).fetchone():
                stored = parts.compose(draft.parts, partial(blobs.put, db))
                pictures.share(stored, draft.parts)
                write_parts(db, chat_id or NEW_CHAT, stored)


def write_parts(db: Connection, chat_id: str, said: Sequence[parts.StoredPart]) -> None:
    """No parts are no draft."""
    if said:
        db.execute("REPLACE INTO drafts VALUES (?, ?)", (chat_id, parts.encode(said)))
    else:
        db.execute("DELETE FROM drafts WHERE chat_id = ?", (chat_id,))
    blobs.set_uses(db, chat_id, blobs.DRAFT, parts.hashes(said))

"""Everything that Samovar keeps about chats, in chats.db.

A change is on disk when its method returns. One that fails raises SamovarError and changes
nothing: DiskFullError for a full disk, DamagedDatabaseError for a damaged file.
"""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Self

from samovar.chats import catalog, erasure, rows, search, tree
from samovar.chats.database import Database
from samovar.chats.records import (
    Attachment,
    Chat,
    ChatSetup,
    Cut,
    Finish,
    Message,
    Persona,
    ReplyStats,
    Role,
    SampledTokens,
)
from samovar.chats.text import one_line, storable
from samovar.errors import SamovarError
from samovar.paths import Home

_LISTED = "FROM chats WHERE trashed IS NULL ORDER BY pinned DESC, updated DESC, number DESC"
_NO_CUT = Cut()


class ChatSummary(NamedTuple):
    """What a list of chats shows."""

    id: str
    title: str
    updated: float
    pinned: bool
    folder: str


class ChatStore:
    """For the thread that made it. Any number of stores and processes may share a home."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.database = Database(home.database)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Makes several changes one. It nests."""
        with self.database.writing():
            yield

    # Chats

    def create_chat(self, setup: ChatSetup, title: str) -> Chat:
        now = time.time()
        with self.database.writing() as db:
            return catalog.insert(db, Chat("", title, setup, now, now))

    def chat(self, chat_id: str) -> Chat:
        with self.database.reading() as db:
            return catalog.read(db, chat_id)

    def chats(self) -> list[Chat]:
        """Pinned ones first, then the most recent. Trashed ones are left out."""
        with self.database.reading() as db:
            return [rows.chat_from(r) for r in db.execute(f"SELECT {rows.CHAT_COLUMNS} {_LISTED}")]

    def summaries(self) -> list[ChatSummary]:
        """The same list as `chats`, several times as fast."""
        with self.database.reading() as db:
            found = db.execute(f"SELECT id, title, updated, pinned, folder {_LISTED}")
            return [ChatSummary(i, t, u, bool(p), f) for i, t, u, p, f in found]

    def chat_ids(self) -> set[str]:
        """Trashed ones too."""
        with self.database.reading() as db:
            return {id for (id,) in db.execute("SELECT id FROM chats")}

    def set_setup(self, chat_id: str, setup: ChatSetup) -> None:
        self._update(chat_id, setup=rows.setup_column(setup))

    def suggest_title(self, chat_id: str, title: str) -> bool:
        """Whether it was taken: a title that the user chose or imported stays."""
        with self.database.writing() as db:
            query = "SELECT 1 FROM chats WHERE id = ? AND NOT title_is_final"
            if not one_line(title) or not db.execute(query, (chat_id,)).fetchone():
                return False
            catalog.set_title(db, chat_id, title)
            return True

    def rename(self, chat_id: str, title: str) -> None:
        with self.database.writing() as db:
            catalog.set_title(db, chat_id, title)
            catalog.update(db, chat_id, title_is_final=True)

    def set_pinned(self, chat_id: str, pinned: bool) -> None:
        self._update(chat_id, pinned=pinned)

    def set_folder(self, chat_id: str, folder: str) -> None:
        """A folder exists while a chat is in it. The empty name is no folder."""
        self._update(chat_id, folder=one_line(folder))

    def folders(self) -> list[str]:
        with self.database.reading() as db:
            query = "SELECT DISTINCT folder FROM chats WHERE folder != '' AND trashed IS NULL"
            return sorted((name for (name,) in db.execute(query)), key=str.casefold)

    def rename_folder(self, old: str, new: str) -> None:
        with self.database.writing() as db:
            names = (one_line(new), one_line(old))
            db.execute("UPDATE chats SET folder = ? WHERE folder = ?", names)

    def search(self, query: str, limit: int | None = 100, per_chat: int = 3) -> list[search.Hit]:
        """Titles, then messages, that hold every word of the query. Recent chats come first."""
        with self.database.reading() as db:
            return search.find(db, query, limit, per_chat)

    def _update(self, chat_id: str, **columns: object) -> None:
        with self.database.writing() as db:
            catalog.update(db, chat_id, **columns)

    # Deleting

    def trash(self, chat_id: str) -> None:
        """Takes a chat out of lists and search, until `untrash` or `erase`."""
        self._update(chat_id, trashed=time.time())

    def untrash(self, chat_id: str) -> None:
        self._update(chat_id, trashed=None)

    def trashed(self, older_than_seconds: float = 0.0) -> list[str]:
        with self.database.reading() as db:
            query = "SELECT id FROM chats WHERE trashed <= ? ORDER BY trashed"
            return [id for (id,) in db.execute(query, (time.time() - older_than_seconds,))]

    def erase(self, *chat_ids: str) -> None:
        """Deletes chats for good, from every file. Not for use inside a transaction.

        It rewrites the database, so several chats cost no more than one. If it fails once the
        chats have gone, `finish_erasures` does the rest.
        """
        with self.database.writing() as db:
            for chat_id in chat_ids:
                catalog.delete(db, storable(chat_id))
        self.finish_erasures()

    def finish_erasures(self) -> None:
        """Completes what a kill or a full disk broke off. It is free when there is nothing."""
        erasure.finish(self.database)

    # Messages

    def add_message(
        self,
        chat_id: str,
        parent_id: int | None,
        role: Role,
        text: str,
        *,
        reasoning: str = "",
        attachments: Sequence[Attachment] = (),
        finish: Finish = Finish.COMPLETE,
        cut: Cut = _NO_CUT,
    ) -> Message:
        """The new message becomes the chat's leaf."""
        now = time.time()
        new = Message(0, parent_id, role, text, reasoning, tuple(attachments), now, finish, cut=cut)
        with self.database.writing() as db:
            catalog.update(db, chat_id, updated=now)
            tree.require_in_chat(db, chat_id, parent_id)
            message_id = tree.insert(db, chat_id, new)
            catalog.update(db, chat_id, leaf_id=message_id)
            if role is Role.USER:  # what was just sent must not be emptied with the trash
                catalog.update(db, chat_id, trashed=None)
            return tree.read(db, message_id)

    def message(self, message_id: int) -> Message:
        with self.database.reading() as db:
            return tree.read(db, message_id)

    def remove_message(self, message_id: int) -> None:
        """Takes back a childless message. If it was on show, its latest sibling takes its place."""
        with self.database.writing() as db:
            chat_id, parent_id = tree.place(db, message_id)
            if db.execute("SELECT 1 FROM messages WHERE parent_id = ?", (message_id,)).fetchone():
                raise SamovarError("A message that others follow cannot be removed.")
            others = [id for id in tree.read(db, message_id).versions if id != message_id]
            db.execute("DELETE FROM search WHERE rowid = ?", (message_id,))
            db.execute("DELETE FROM messages WHERE id = ?", (message_id,))
            if catalog.read(db, chat_id).leaf_id == message_id:
                leaves = (tree.latest_leaf(db, chat_id, id) for id in others)
                catalog.update(db, chat_id, leaf_id=max(leaves, default=parent_id))

    def branch(self, chat_id: str, leaf_id: int | None = None) -> tuple[Message, ...]:
        """From the first message to `leaf_id`, or to the chat's own leaf."""
        with self.database.reading() as db:
            shown = catalog.read(db, chat_id).leaf_id
            return tree.branch(db, chat_id, shown if leaf_id is None else leaf_id)

    def set_leaf(self, chat_id: str, message_id: int | None) -> None:
        with self.database.writing() as db:
            tree.require_in_chat(db, chat_id, message_id)
            catalog.update(db, chat_id, leaf_id=message_id)

    def show_message(self, message_id: int) -> tuple[Message, ...]:
        """Puts a branch with this message on show and returns it, for versions and search hits.

        That is the branch on show if it will do, and else the one that was written to last.
        """
        with self.database.reading() as db:
            chat_id, _ = tree.place(db, message_id)
            shown = self.branch(chat_id)
        if any(message.id == message_id for message in shown):
            return shown
        with self.database.writing() as db:
            catalog.update(db, chat_id, leaf_id=tree.latest_leaf(db, chat_id, message_id))
            return self.branch(chat_id)

    def edit_reply(self, message_id: int, text: str) -> Message:
        """Adds a version of a reply with other text. It becomes the leaf."""
        with self.database.writing() as db:
            chat_id, parent_id = tree.place(db, message_id)
            old = tree.read(db, message_id)
            return self.add_message(
                chat_id, parent_id, old.role, text, reasoning=old.reasoning, cut=old.cut
            )

    def grow_reply(self, message_id: int, text: str, reasoning: str) -> None:
        """Saves a reply so far. Until `finish_reply` it reads as interrupted."""
        with self.database.writing() as db:
            tree.grow(db, message_id, text, reasoning)

    def finish_reply(
        self,
        message_id: int,
        text: str,
        reasoning: str,
        finish: Finish,
        stats: ReplyStats | None,
        sampled: SampledTokens | None,
        cut: Cut,
    ) -> None:
        with self.database.writing() as db:
            reply = replace(tree.read(db, message_id), text=text, reasoning=reasoning)
            tree.rewrite(db, replace(reply, finish=finish, stats=stats, sampled=sampled, cut=cut))
            catalog.update(db, tree.place(db, message_id)[0], updated=time.time())

    # Drafts: the chat `None` is the new one.

    def draft(self, chat_id: str | None) -> tuple[str, tuple[Attachment, ...]]:
        with self.database.reading() as db:
            query = "SELECT text, attachments FROM drafts WHERE chat_id = ?"
            text, attachments = db.execute(query, (chat_id or "",)).fetchone() or ("", None)
            return text, rows.attachments_from(attachments)

    def set_draft(
        self, chat_id: str | None, text: str, attachments: Sequence[Attachment] = ()
    ) -> None:
        """The draft of a chat that has been erased is dropped."""
        with self.database.writing() as db:
            db.execute("DELETE FROM drafts WHERE chat_id = ?", (chat_id or "",))
            if text or attachments:
                db.execute(
                    "INSERT INTO drafts SELECT :id, :text, :files"
                    " WHERE :id = '' OR EXISTS (SELECT 1 FROM chats WHERE id = :id)",
                    {
                        "id": chat_id or "",
                        "text": storable(text),
                        "files": rows.attachments_column(attachments),
                    },
                )

    # Personas: chats keep their own copy of the text, so no change here reaches them.

    def personas(self) -> list[Persona]:
        with self.database.reading() as db:
            found = [Persona(*row) for row in db.execute("SELECT id, name, system FROM personas")]
        return sorted(found, key=lambda persona: persona.name.casefold())

    def create_persona(self, name: str, system: str) -> Persona:
        return self.update_persona(os.urandom(8).hex(), name, system)

    def update_persona(self, persona_id: str, name: str, system: str) -> Persona:
        fields = (persona_id, one_line(name), storable(system))
        with self.database.writing() as db:
            db.execute("INSERT OR REPLACE INTO personas VALUES (?, ?, ?)", fields)
        return Persona(*fields)

    def delete_persona(self, persona_id: str) -> None:
        with self.database.writing() as db:
            db.execute("DELETE FROM personas WHERE id = ?", (persona_id,))

    # Preferences: any value that JSON can hold.

    def preference(self, name: str, default: Any = None) -> Any:
        with self.database.reading() as db:
            row = db.execute("SELECT value FROM preferences WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else default

    def set_preference(self, name: str, value: object) -> None:
        with self.database.writing() as db:
            db.execute("REPLACE INTO preferences VALUES (?, ?)", (name, json.dumps(value)))

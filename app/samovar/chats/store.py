"""Everything that Samovar keeps about chats, in chats.db.

A change is on disk when its method returns. One that fails raises SamovarError and changes
nothing: DiskFullError for a full disk, DamagedDatabaseError for a damaged file.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace

from samovar.chats import catalog, erasure, exchanges, search, tree
from samovar.chats.catalog import ChatSummary
from samovar.chats.database import Database, MemoryDatabase
from samovar.chats.drafts import StoredDrafts
from samovar.chats.exchanges import DeletedExchange
from samovar.chats.messages import StoredMessages
from samovar.chats.personas import StoredPersonas
from samovar.chats.preferences import StoredPreferences
from samovar.chats.records import TEMPORARY, Chat, ChatSetup
from samovar.conversation.parts import ToolCall
from samovar.paths import Home
from samovar.text import one_line, storable

__all__ = ["ChatStore", "ChatSummary", "DeletedExchange"]

_FORK = " (fork)"


class ChatStore(AbstractContextManager["ChatStore"]):
    """The list of chats, and the way to all else in the file.

    For the thread that made it. Any number of stores and processes may share a home.
    """

    def __init__(
        self, home: Home, on_convert: Callable[[], object] | None = None, *, in_memory: bool = False
    ) -> None:
        """`on_convert` is called before a file of an older format is converted, which is slow.

        A store `in_memory` starts empty, is shared with no other, and writes to no file.
        """
        self.home = home
        self.database = MemoryDatabase() if in_memory else Database(home.database, on_convert)
        self.messages = StoredMessages(self.database)
        self.drafts = StoredDrafts(self.database)
        self.personas = StoredPersonas(self.database)
        self.preferences = StoredPreferences(self.database)

    def close(self) -> None:
        self.database.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def transaction(self) -> AbstractContextManager[object]:
        """Makes several changes one. It nests."""
        return self.database.writing()

    def create_chat(self, setup: ChatSetup, title: str) -> Chat:
        now, prefix = time.time(), TEMPORARY if self.database.is_in_memory else ""
        with self.database.writing() as db:
            return catalog.insert(db, Chat("", title, setup, now, now), prefix=prefix)

    def fork(self, message_id: int) -> Chat:
        """A new chat with the branch up to this message. Its prompt is the same, to the token."""
        now = time.time()
        with self.database.writing() as db:
            old = catalog.read(db, tree.place(db, message_id)[0])
            branch = tree.branch(db, old.id, message_id)
            if branch[-1].all(ToolCall):  # no call is left without its result
                later = tree.branch(db, old.id, tree.latest_leaf(db, old.id, message_id))
                branch += tuple(m for m in later[len(branch) :][:1] if not m.is_question)
            title = old.title.removesuffix(_FORK) + _FORK
            new = catalog.insert(db, Chat("", title, old.setup, now, now, folder=old.folder))
            leaf_id = None
            for message in branch:
                leaf_id = tree.insert(db, new.id, replace(message, parent_id=leaf_id))
            catalog.update(db, new.id, leaf_id=leaf_id, title_is_final=True)
            return catalog.read(db, new.id)

    def chat(self, chat_id: str) -> Chat:
        with self.database.reading() as db:
            return catalog.read(db, chat_id)

    def chats(self) -> list[Chat]:
        """Pinned ones, then the most recent, then archived ones. Trashed ones are left out."""
        with self.database.reading() as db:
            return catalog.listed(db)

    def summaries(self) -> list[ChatSummary]:
        """The same list as `chats`, several times as fast."""
        with self.database.reading() as db:
            return catalog.summaries(db)

    def chat_ids(self) -> set[str]:
        """Trashed ones too."""
        with self.database.reading() as db:
            return {id for (id,) in db.execute("SELECT id FROM chats")}

    def set_setup(self, chat_id: str, setup: ChatSetup) -> None:
        with self.database.writing() as db:
            catalog.set_setup(db, chat_id, setup)

    def revert(self, before: Chat, after: Chat) -> None:
        """Puts a chat's leaf, time and set-up back. A set-up that was changed since stays."""
        with self.database.writing() as db:
            if catalog.read(db, before.id).setup == after.setup:
                self.set_setup(before.id, before.setup)
            catalog.update(db, before.id, leaf_id=before.leaf_id, updated=before.updated)

    def suggest_title(self, chat_id: str, title: str) -> bool:
        """Whether it was taken: a title that the user chose or imported stays."""
        with self.database.writing() as db:
            query = "SELECT 1 FROM chats WHERE id = ? AND NOT title_is_final"
            if not one_line(title) or not db.execute(query, (chat_id,)).fetchone():
                return False
            catalog.set_label(db, chat_id, title, catalog.label(db, chat_id)[1])
            return True

    def rename(self, chat_id: str, title: str) -> None:
        with self.database.writing() as db:
            catalog.set_label(db, chat_id, title, catalog.label(db, chat_id)[1])
            catalog.update(db, chat_id, title_is_final=True)

    def set_pinned(self, chat_id: str, pinned: bool) -> None:
        with self.database.writing() as db:
            catalog.set_rank(db, chat_id, catalog.PINNED, pinned)

    def set_archived(self, chat_id: str, archived: bool) -> None:
        """An archived chat loses its pin. Pinning it, or a new question, brings it back."""
        with self.database.writing() as db:
            catalog.set_rank(db, chat_id, catalog.ARCHIVED, archived)

    def set_folder(self, chat_id: str, folder: str) -> None:
        """A folder exists while a chat is in it. The empty name is no folder."""
        with self.database.writing() as db:
            catalog.set_label(db, chat_id, catalog.label(db, chat_id)[0], folder)

    def change_each(self, chat_ids: Iterable[str], change: Callable[[str], object]) -> list[Chat]:
        """As one change. Returns the chats as they are now, less any that had been erased."""
        with self.database.writing() as db:
            query = "SELECT 1 FROM chats WHERE id = ?"
            present = [id for id in chat_ids if db.execute(query, (storable(id),)).fetchone()]
            for chat_id in present:
                change(chat_id)
            return [catalog.read(db, chat_id) for chat_id in present]

    def rename_folder(self, old: str, new: str) -> None:
        old = one_line(old)
        with self.database.writing() as db:
            for chat in catalog.summaries(db, with_trashed=True):
                if chat.folder == old:
                    catalog.set_label(db, chat.id, chat.title, new)

    def search(
        self,
        query: str,
        limit: int | None = 100,
        per_chat: int | None = 3,
        widened: Mapping[str, int] | None = None,
    ) -> list[search.Hit]:
        """Titles, then messages, that hold every word of the query. Recent chats come first.

        `widened` gives some chats, by id, so many more hits on top of both limits.
        """
        with self.database.reading() as db:
            return search.find(db, query, limit, per_chat, widened or {})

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

        If it fails once the chats have gone, `finish_erasures` does the rest. A damaged file
        that a restore has kept is left alone: see `damaged.with_erased_chats`.
        """
        with self.database.writing() as db:
            for chat_id in chat_ids:
                catalog.delete(db, storable(chat_id))
        self.finish_erasures()

    def delete_exchange(self, message_id: int) -> DeletedExchange:
        """Deletes the question that this message is or answers, with its replies and tool steps.

        What followed stays. The caller holds the chat's lock, and then calls `finish_erasures`,
        which clears the text from every file; `restore_exchange` works after that too.
        """
        with self.database.writing() as db:
            deleted = exchanges.delete(db, message_id)
            catalog.update(db, deleted.chat_id, updated=time.time())
            return deleted

    def restore_exchange(self, deleted: DeletedExchange) -> None:
        """Undoes a deletion. Several are undone from the last to the first."""
        with self.database.writing() as db:
            exchanges.restore(db, deleted)
            catalog.update(db, deleted.chat_id, updated=time.time())

    def finish_erasures(self) -> None:
        """Completes what a kill or a full disk broke off. It is free when there is nothing."""
        erasure.finish(self.database)

"""The tree of segments, within one transaction on the index."""

import os
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from samovar.files import remove
from samovar.state import files
from samovar.state.files import FileKind
from samovar.state.index import INDEX_FILE
from samovar.state.names import TOKEN_BYTES, Name, child_name, common_length, pack, unpack
from samovar.state.owners import FOREIGN


@dataclass(frozen=True)
class Segment:
    name: Name
    begin: int
    end: int
    matched: int  # where its tokens part from those asked for; `end` if they do not
    has_checkpoint: bool = False


Chain = tuple[Segment, ...]


class Tree:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database = database
        self._folder = folder

    def chains(self, root: Name, tokens: Sequence[int]) -> list[Chain]:
        """Every chain from the root that begins as `tokens` do. Only its last segment may part."""
        wanted = pack(tokens)
        found: list[Chain] = []
        open_ends: list[tuple[Name, int, Chain]] = [(root, 0, ())]
        while open_ends:
            parent, begin, chain = open_ends.pop()
            offset = begin * TOKEN_BYTES
            children = self._database.execute(
                "SELECT name, CAST(tokens AS BLOB), checkpoint_bytes != 0 FROM segments"
                " WHERE parent = ? AND substr(tokens, 1, ?) = ?",
                (parent, TOKEN_BYTES, wanted[offset : offset + TOKEN_BYTES]),
            )
            for name, packed, has_checkpoint in children.fetchall():
                # The name vouches for the tokens, so a damaged row can never match wrongly.
                if name != child_name(parent, packed):
                    continue
                end = matched = begin + len(packed) // TOKEN_BYTES
                if not wanted.startswith(packed, offset):
                    matched = begin + common_length(unpack(packed), tokens[begin:end])
                found.append((*chain, Segment(name, begin, end, matched, bool(has_checkpoint))))
                if matched == end:
                    open_ends.append((name, end, found[-1]))
        return found

    def longest(self, root: Name) -> int:
        """In tokens, of all the chains from the root."""
        query = """WITH RECURSIVE ends (name, size) AS (
            VALUES (?, 0) UNION ALL
            SELECT s.name, size + length(tokens) FROM segments AS s JOIN ends ON parent = ends.name
            LIMIT 100000
        ) SELECT max(size) FROM ends"""
        return int(self._database.execute(query, (root,)).fetchone()[0]) // TOKEN_BYTES

    def children(self, parent: Name) -> list[Name]:
        query = "SELECT name FROM segments WHERE parent = ?"
        return [name for (name,) in self._database.execute(query, (parent,))]

    def contains(self, name: Name) -> bool:
        return self._exists("segments WHERE name = ?", name)

    def is_erased(self, owner: str) -> bool:
        return self._exists("erased WHERE owner = ?", owner)

    def bytes_used(self) -> int:
        query = "SELECT total(bytes + checkpoint_bytes) FROM segments"
        return int(self._database.execute(query).fetchone()[0])

    def owners(self) -> set[str]:
        query = "SELECT owner FROM uses UNION SELECT owner FROM replies"
        return {owner for (owner,) in self._database.execute(query)}

    def put_segment(
        self, name: Name, parent: Name, packed: bytes, payload: bytes, needs_checkpoint: bool
    ) -> None:
        self._database.execute(
            "INSERT INTO segments (name, parent, bytes, needs_checkpoint, used, tokens)"
            " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET tokens = excluded.tokens",
            (name, parent, files.HEADER.size + len(payload), needs_checkpoint, time.time(), packed),
        )
        files.write(self._folder, name, FileKind.SEGMENT, payload)

    def put_checkpoint(self, name: Name, payload: bytes) -> None:
        self._set_checkpoint_bytes(name, files.HEADER.size + len(payload))
        files.write(self._folder, name, FileKind.CHECKPOINT, payload)

    def drop_checkpoint(self, name: Name) -> None:
        self._set_checkpoint_bytes(name, 0)
        remove(files.path_of(self._folder, name, FileKind.CHECKPOINT))

    def claim(self, owner: str, names: Sequence[Name]) -> None:
        self._database.executemany(
            "INSERT OR IGNORE INTO uses SELECT name, ? FROM segments WHERE name = ?",
            [(owner, name) for name in names],
        )

    def is_shared(self, name: Name, owner: str) -> bool:
        return self._exists("uses WHERE name = ? AND owner != ?", name, owner)

    def hold(self, name: Name) -> None:
        """Only leaves are evicted, so holding a chain's last segment holds all of it."""
        self._database.execute("REPLACE INTO holds VALUES (?, ?)", (os.getpid(), name))
        self._database.execute("UPDATE segments SET used = ? WHERE name = ?", (time.time(), name))

    def evict_to(self, allowed: int) -> bool:
        """Remove tails until the rest fits, or give False: other programs' first, then by age."""
        excess = self.bytes_used() - allowed
        if excess > 0:
            self._forget_dead_holders()
        while excess > 0:
            leaf = self._database.execute(
                f"SELECT name FROM segments AS s WHERE {_FREE_LEAF}"
                f" ORDER BY {_OF_A_CHAT}, used LIMIT 1"
            ).fetchone()
            if leaf is None:
                return False
            excess -= self._evict_tail(leaf[0])
        return True

    def release(self, owners: Sequence[str], *, for_good: bool) -> None:
        """Forget these owners, then remove every segment and file that nobody uses."""
        rows = [(owner,) for owner in owners]
        self._database.executemany("DELETE FROM uses WHERE owner = ?", rows)
        self._database.executemany("DELETE FROM replies WHERE owner = ?", rows)
        if for_good:
            # An engine may still be settling the chat, in this process or another.
            self._database.executemany("INSERT OR IGNORE INTO erased VALUES (?)", rows)
        self._database.execute("DELETE FROM segments WHERE name NOT IN (SELECT name FROM uses)")
        keep = {INDEX_FILE, f"{INDEX_FILE}-journal"}
        for name, checkpoint in self._database.execute(
            "SELECT name, checkpoint_bytes FROM segments"
        ):
            keep.add(f"{name}.{FileKind.SEGMENT.value}")
            if checkpoint:
                keep.add(f"{name}.{FileKind.CHECKPOINT.value}")
        with os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.name not in keep and not entry.is_dir():
                    remove(Path(entry))

    def _evict_tail(self, name: Name) -> int:
        """Remove a leaf, and the segments before it that are of no use without its checkpoint."""
        freed = 0
        while True:
            parent, size, used = self._database.execute(
                "SELECT parent, bytes + checkpoint_bytes, used FROM segments WHERE name = ?",
                (name,),
            ).fetchone()
            self._database.execute("DELETE FROM segments WHERE name = ?", (name,))
            self._database.execute("DELETE FROM uses WHERE name = ?", (name,))
            self._database.execute(
                "UPDATE segments SET used = max(used, ?) WHERE name = ?", (used, parent)
            )
            for kind in FileKind:
                remove(files.path_of(self._folder, name, kind))
            freed += int(size)
            stranded = f"name = ? AND needs_checkpoint AND NOT checkpoint_bytes AND {_FREE_LEAF}"
            if not self._exists(f"segments AS s WHERE {stranded}", parent):
                return freed
            name = parent

    def _forget_dead_holders(self) -> None:
        import psutil

        for (pid,) in self._database.execute("SELECT pid FROM holds").fetchall():
            if not psutil.pid_exists(pid):
                self._database.execute("DELETE FROM holds WHERE pid = ?", (pid,))

    def _set_checkpoint_bytes(self, name: Name, size: int) -> None:
        query = "UPDATE segments SET checkpoint_bytes = ? WHERE name = ?"
        self._database.execute(query, (size, name))

    def _exists(self, rows: str, *values: object) -> bool:
        return self._database.execute(f"SELECT 1 FROM {rows}", values).fetchone() is not None


_OF_A_CHAT = f"EXISTS (SELECT 1 FROM uses WHERE name = s.name AND owner NOT LIKE '{FOREIGN}%')"
_FREE_LEAF = (
    "NOT EXISTS (SELECT 1 FROM segments WHERE parent = s.name)"
    " AND s.name NOT IN (SELECT name FROM holds)"
)

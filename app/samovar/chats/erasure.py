"""Clearing deleted chats and exchanges out of every file, and giving their room back."""

import os
from collections.abc import Iterable
from contextlib import closing, suppress
from sqlite3 import Connection

from samovar.chats import catalog, copies, damaged, drafts, exchanges, schema, slots, soundness
from samovar.chats.database import (
    DamagedDatabaseError,
    Database,
    backup_path,
    checked_format,
    configure,
    connect,
    explained,
)
from samovar.errors import DiskFullError, SamovarError

_LEAST_WORTH_RECLAIMING = 1 << 20


def finish(database: Database) -> None:
    """Every step can be repeated, so an erasure that was broken off is simply run again."""
    if database.is_in_memory or not _begun(database):
        return
    with copies.locked(database.path):
        if not (begun := _begun(database)):
            return
        with database.writing() as db:
            for erasure in begun:  # a restore may have brought an exchange back from the backup
                exchanges.delete_marked(db, erasure)
            _rewrite_small_tables(db)
            damaged.note_erasure(database, began=min(begun.values()))
        copies.remove_leftovers(database.path)
        if backup_path(database.path).exists() and not _erase_from_backup(database, begun):
            soundness.check(database)
            copies.write_backup(database)
        [(busy, _, _)] = database.maintain("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise SamovarError(
                "It is deleted, but its text stays on disk for now:"
                f" another program is reading {database.path}."
            )
        with database.writing() as db:
            db.executemany("UPDATE issued_ids SET erasure = 'done' WHERE id = ?", zip(begun))


def reclaim_space(database: Database) -> None:
    """Shrinks a file of which a third is unused. That takes time in proportion to all of it."""
    vacant = f"owner GLOB '{slots.VACANT}*'"
    with database.reading() as db:
        [(size, unused)] = db.execute(
            "SELECT page_count * page_size, freelist_count * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        for table in schema.SLOT_TABLES:
            query = f"SELECT total(length(body)) FROM {table} WHERE {vacant}"
            unused += db.execute(query).fetchone()[0]
    if unused < max(size / 3, _LEAST_WORTH_RECLAIMING):
        return
    with suppress(DiskFullError):
        with database.writing() as db:
            for table in schema.SLOT_TABLES:
                _rewrite(db, table, keep=f"NOT {vacant}")
        database.maintain("VACUUM")


def _begun(database: Database) -> dict[str, float]:
    with database.reading() as db:
        return dict(db.execute("SELECT id, issued FROM issued_ids WHERE erasure = 'begun'"))


def _erase_from_backup(database: Database, erasures: Iterable[str]) -> bool:
    """False if the backup is damaged or of an older format, and so has to be made again."""
    path = backup_path(database.path)
    made = path.stat()
    with database.reading() as db:
        current = set(db.execute("SELECT chat_id, parts FROM drafts"))
    try:
        with explained(path), closing(connect(path)) as db:
            if checked_format(db, path) != schema.FORMAT:
                return False
            configure(db)
            db.execute("BEGIN IMMEDIATE")
            for erasure in erasures:
                catalog.delete(db, erasure)
                exchanges.delete_marked(db, erasure)
            # What was a draft then may have been sent to one of these chats since.
            for chat_id, _ in set(db.execute("SELECT chat_id, parts FROM drafts")) - current:
                drafts.write_parts(db, chat_id, [])
            _rewrite_small_tables(db)
            db.commit()
    except DamagedDatabaseError:
        return False
    finally:
        os.utime(path, ns=(made.st_atime_ns, made.st_mtime_ns))  # it is no newer than before
    return True


def _rewrite_small_tables(db: Connection) -> None:
    for table in schema.SMALL_TABLES:
        _rewrite(db, table)


def _rewrite(db: Connection, table: str, keep: str = "1") -> None:
    """Emptying a table clears each of its pages whole, with any stray copies of rows."""
    db.execute(f"CREATE TABLE kept AS SELECT * FROM {table} WHERE {keep} ORDER BY rowid")
    db.execute(f"DELETE FROM {table}")
    db.execute(f"INSERT INTO {table} SELECT * FROM kept ORDER BY rowid")
    db.execute("DROP TABLE kept")

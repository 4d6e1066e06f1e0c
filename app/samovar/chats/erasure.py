"""Clearing the text of deleted chats out of every file."""

from sqlite3 import Connection

from samovar.chats import copies
from samovar.chats.database import Database, backup_path
from samovar.errors import SamovarError

_MERGES_PER_REBUILD = 200


def finish(database: Database) -> None:
    """Every step can be repeated, so an erasure that was broken off is simply run again."""
    if not _begun(database):
        return
    with copies.locked(database.path):
        if not (begun := _begun(database)):
            return
        with database.writing() as db:
            _purge_index(db)
        # secure_delete clears a row where it is, but not where it was before its page was split.
        database.maintain("VACUUM")
        copies.remove_leftovers(database.path)
        if backup_path(database.path).exists():
            copies.write_backup(database)
        copies.remove_damaged(database.path, since=min(begun.values()))
        [(busy, _, _)] = database.maintain("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise SamovarError(
                "The chat is deleted, but its text stays on disk for now:"
                f" another program is reading {database.path}."
            )
        with database.writing() as db:
            db.executemany("UPDATE issued_ids SET erasure = 'done' WHERE id = ?", zip(begun))


def _begun(database: Database) -> dict[str, float]:
    with database.reading() as db:
        return dict(db.execute("SELECT id, issued FROM issued_ids WHERE erasure = 'begun'"))


def _purge_index(db: Connection) -> None:
    """Deleting from FTS5 only adds markers. The terms go when its segments are merged into one."""
    [(merges,)] = db.execute(
        "INSERT INTO preferences VALUES ('search.merges', 1)"
        " ON CONFLICT (name) DO UPDATE SET value = value + 1 RETURNING value"
    )
    # In SQLite 3.40 each 'optimize' adds a level to the index, which reads as damaged at 2,000.
    command = "optimize" if int(merges) % _MERGES_PER_REBUILD else "rebuild"
    db.execute("INSERT INTO search (search) VALUES (?)", (command,))

"""Clearing the text of deleted chats out of every file."""

from samovar.chats.database import Database
from samovar.errors import SamovarError


def finish(database: Database) -> None:
    """Every step can be repeated, so an erasure that was broken off is simply run again."""
    with database.reading() as db:
        begun = db.execute("SELECT id FROM issued_ids WHERE erasure = 'begun'").fetchall()
    if not begun:
        return
    with database.writing() as db:
        # Deleting from FTS5 only adds markers. The terms go when its segments are merged.
        db.execute("INSERT INTO search (search) VALUES ('optimize')")
    database.maintain("VACUUM")
    [(busy, _, _)] = database.maintain("PRAGMA wal_checkpoint(TRUNCATE)")
    if busy:
        raise SamovarError("The chat is deleted, but another program is still reading its text.")
    with database.writing() as db:
        db.executemany("UPDATE issued_ids SET erasure = 'done' WHERE id = ?", begun)

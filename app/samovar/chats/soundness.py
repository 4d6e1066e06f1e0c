"""Reading all of chats.db to see whether it is as it was written."""

import json

from samovar.chats import blobs, catalog, drafts, schema, slots
from samovar.chats.database import Database, is_sound
from samovar.chats.decoding import decodes, require


def check(database: Database) -> None:
    """Raises DamagedDatabaseError if it is not."""
    with database.reading() as db:
        require(is_sound(db))
        for table in schema.SLOT_TABLES:
            found = db.execute(f"SELECT owner, checksum, body FROM {table}")
            require(all(slots.is_intact(*slot) for slot in found))
        for (name,) in db.execute("SELECT hash FROM blobs"):
            blobs.read(db, name)
        for (chat_id,) in db.execute("SELECT chat_id FROM drafts"):
            drafts.StoredDrafts(database).get(chat_id)
        for (value,) in db.execute("SELECT value FROM preferences"):
            decodes(json.loads)(value)
        catalog.listed(db)
        astray = """SELECT 1 FROM chats c WHERE leaf_id IS NOT NULL
            AND NOT EXISTS (SELECT 1 FROM messages WHERE id = leaf_id AND chat_id = c.id)"""
        require(not db.execute(astray).fetchall())

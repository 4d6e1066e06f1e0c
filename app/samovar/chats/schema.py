"""The tables of chats.db. `MIGRATIONS[n]` takes a database from version n to version n + 1."""

_VERSION_1 = (
    # Outlives its chat, so that no id is given twice and a broken-off erasure can be finished.
    """CREATE TABLE issued_ids (
        id TEXT PRIMARY KEY,
        issued REAL NOT NULL, -- when the chat began, which for an import is before it came here
        erasure TEXT CHECK (erasure IN ('begun', 'done'))
    ) WITHOUT ROWID""",
    "CREATE INDEX erasures_begun ON issued_ids (id) WHERE erasure = 'begun'",
    # `key` names a chat or a message across machines and exports, so imports make no copies.
    """CREATE TABLE chats (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE REFERENCES issued_ids,
        key TEXT NOT NULL UNIQUE,
        title TEXT NOT NULL,
        title_is_final INTEGER NOT NULL DEFAULT 0,
        created REAL NOT NULL,
        updated REAL NOT NULL,
        leaf_id INTEGER,
        pinned INTEGER NOT NULL DEFAULT 0,
        folder TEXT NOT NULL DEFAULT '',
        trashed REAL,
        setup TEXT NOT NULL
    )""",
    """CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        chat_id TEXT NOT NULL REFERENCES chats (id),
        parent_id INTEGER REFERENCES messages,
        key TEXT NOT NULL,
        role TEXT NOT NULL,
        created REAL NOT NULL,
        finish TEXT NOT NULL,
        cut_first INTEGER NOT NULL,
        cut_first_document INTEGER NOT NULL,
        cut_limit INTEGER NOT NULL,
        stats TEXT,
        attachments TEXT,
        text TEXT NOT NULL,
        reasoning TEXT NOT NULL,
        vocabulary TEXT,
        tokens BLOB
    )""",
    "CREATE INDEX messages_by_chat ON messages (chat_id, parent_id)",
    "CREATE INDEX messages_by_parent ON messages (parent_id)",
    # A streaming reply, as edits of its row: keep so many characters, then add these.
    """CREATE TABLE growth (
        step INTEGER PRIMARY KEY,
        message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
        text_kept INTEGER NOT NULL,
        text TEXT NOT NULL,
        reasoning_kept INTEGER NOT NULL,
        reasoning TEXT NOT NULL
    )""",
    # The new chat's draft has the empty id.
    "CREATE TABLE drafts (chat_id TEXT PRIMARY KEY, text TEXT NOT NULL, attachments TEXT)",
    "CREATE TABLE personas (id TEXT PRIMARY KEY, name TEXT NOT NULL, system TEXT NOT NULL)",
    "CREATE TABLE preferences (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # Rows are messages by id, and titles by minus their chat's number. terms.py splits the text;
    # this tokenizer only parts it at the spaces.
    r"""CREATE VIRTUAL TABLE search USING fts5 (
        terms,
        columnsize = 0,
        tokenize = "ascii tokenchars '!""#$%&''()*+,-./:;<=>?@[\]^_`{|}~'"
    )""",
)

# `stats` may count drafted tokens, which a reader of version 1 would take for damage.
_VERSION_2 = ()

MIGRATIONS: tuple[tuple[str, ...], ...] = (_VERSION_1, _VERSION_2)

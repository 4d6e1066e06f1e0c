"""The connection to chats.db: its settings, its transactions, and what its failures mean."""

import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from errno import EDQUOT, ENOSPC
from pathlib import Path
from typing import Any
from weakref import WeakSet

from samovar.chats import schema
from samovar.chats.decoding import UndecodableError
from samovar.errors import DiskFullError, SamovarError

BUSY_SECONDS = 60.0
_NEARLY_FULL_BYTES = 1 << 20
_ENVIRONMENT_CODES = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOLFS,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_TOOBIG,
}
_WRITE_VERSION_OFFSET = 18


class DamagedDatabaseError(SamovarError):
    """chats.db cannot be read as it was written. `backup.restore` is the way out."""

    def __init__(self, path: Path, state: str = "damaged") -> None:
        super().__init__(f"The chat database {path} is {state}. `samovar restore` brings it back.")


class NewerDatabaseError(SamovarError):
    """chats.db was written by a later version of Samovar."""


class _Connection(sqlite3.Connection):
    """A half-read cursor keeps its lock, and the traceback of a failure keeps the cursor."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        cursor = super().execute(sql, parameters)
        if cursor.description:
            self._cursors.add(cursor)
        return cursor

    def rollback(self) -> None:
        self._close_cursors()
        super().rollback()

    def close(self) -> None:
        self._close_cursors()
        super().close()

    def _close_cursors(self) -> None:
        while self._cursors:
            self._cursors.pop().close()


class Database:
    """One connection, for the thread that made it."""

    is_in_memory = False

    def __init__(self, path: Path, on_convert: Callable[[], object] | None = None) -> None:
        self.path = path
        self._on_convert = on_convert
        self._connection: sqlite3.Connection | None = None
        self._depth = 0
        self._closed = False
        with self.reading():
            pass

    def close(self) -> None:
        self._closed = True
        self._disconnect()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view. It works on a full disk too."""
        if self._depth:
            with explained(self.path):
                yield self._connect()
            return
        borrowed = None
        try:
            with explained(self.path):
                try:
                    connection = self._connect()
                except DiskFullError:
                    connection = borrowed = _open_without_room(self.path)
                    self._connection = borrowed
                with self._begun(connection, "BEGIN"):
                    yield connection
        finally:
            # Held any longer, it would keep every connection of this process from writing.
            if borrowed:
                self._disconnect()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. An inner one that fails undoes only its own part."""
        with explained(self.path):
            connection = self._connect()
            if not self._depth:
                try:
                    with self._begun(connection, "BEGIN IMMEDIATE"):
                        yield connection
                except sqlite3.Error as error:
                    if primary_code(error) == sqlite3.SQLITE_READONLY:
                        self._disconnect()  # it may share a log index that was opened read-only
                    raise
                return
            self._require_transaction(connection)
            connection.execute("SAVEPOINT part")
            try:
                yield connection
            except BaseException:
                if connection.in_transaction:
                    connection.execute("ROLLBACK TO part")
                raise
            finally:
                if connection.in_transaction:
                    connection.execute("RELEASE part")

    def maintain(self, statement: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Runs a statement that no transaction may surround, such as VACUUM."""
        with explained(self.path):
            return self._connect().execute(statement, parameters).fetchall()

    @contextmanager
    def _begun(self, connection: sqlite3.Connection, begin: str) -> Iterator[None]:
        connection.execute(begin)
        self._depth += 1
        try:
            yield
            self._require_transaction(connection)
            connection.commit()
        finally:
            self._depth -= 1
            connection.rollback()

    def _require_transaction(self, connection: sqlite3.Connection) -> None:
        # After some failures SQLite undoes the whole transaction, even if the caller carries on.
        if not connection.in_transaction:
            raise SamovarError(f"A change to {self.path} was undone after a failed write.")

    def _connect(self) -> sqlite3.Connection:
        if self._closed:
            raise ValueError("The chat store is closed.")
        if self._connection is None:
            with explained(self.path):
                self._connection = self._open()
        return self._connection

    def _open(self) -> sqlite3.Connection:
        return _open(self.path, self._on_convert)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


class MemoryDatabase(Database):
    """It has no file, and is gone once closed."""

    is_in_memory = True

    def __init__(self) -> None:
        super().__init__(Path(os.devnull, "chats.db"))  # where no file can be

    def _open(self) -> sqlite3.Connection:
        return _open_in_memory(self.path)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns the environment's failures into SamovarErrors, and lets bugs through."""
    try:
        yield
    except (SamovarError, BrokenPipeError):
        raise
    except (UnicodeDecodeError, UndecodableError) as error:  # the first quotes a damaged schema
        raise DamagedDatabaseError(path) from error
    except Exception as error:
        code = primary_code(error)
        undecodable = str(error).startswith("Could not decode")  # Python's own, so it has no code
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or undecodable:
            raise DamagedDatabaseError(path) from error
        if code == sqlite3.SQLITE_BUSY:
            raise SamovarError(f"Another program keeps the chat database {path} locked.") from error
        if code == sqlite3.SQLITE_FULL or (code in _ENVIRONMENT_CODES and _lacks_room(path, error)):
            raise disk_full(path) from error
        if code == sqlite3.SQLITE_READONLY and _header_forbids_writing(path):
            raise DamagedDatabaseError(path) from error
        if code in _ENVIRONMENT_CODES:
            raise SamovarError(f"Cannot use the chat database {path}: {error}.") from error
        # Damage can look like any bug: a broken constraint, a missing row, a wrong type.
        if not isinstance(error, OSError) and not _is_sound_file(path):
            raise DamagedDatabaseError(path) from error
        raise


@contextmanager
def explained_files(path: Path) -> Iterator[None]:
    """The same for work on files."""
    try:
        yield
    except OSError as error:
        if error.errno in (ENOSPC, EDQUOT):
            raise disk_full(path) from error
        raise SamovarError(f"Cannot write {path}: {error.strerror}.") from error


def disk_full(path: Path) -> DiskFullError:
    return DiskFullError(f"The disk is full, so {path} cannot be saved. Free some space.")


def backup_path(path: Path) -> Path:
    return path.with_suffix(f".backup{path.suffix}")


def connect(path: Path, options: str = "mode=rw") -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?{options}"
    return sqlite3.connect(
        uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, factory=_Connection
    )


def is_sound(db: sqlite3.Connection) -> bool:
    """As far as SQLite can tell. It reads the whole file."""
    whole = db.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
    return whole and not db.execute("PRAGMA foreign_key_check").fetchall()


def _is_sound_file(path: Path) -> bool:
    try:
        with closing(connect(path, "mode=ro")) as db:
            return is_sound(db)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        return primary_code(error) in (*_ENVIRONMENT_CODES, sqlite3.SQLITE_BUSY)  # not its fault


def _header_forbids_writing(path: Path) -> bool:
    # Read through SQLite, since closing the file here would drop this process's locks on it.
    with suppress(sqlite3.Error), closing(connect(path, "mode=ro")) as db:
        return os.access(path, os.W_OK) and db.serialize()[_WRITE_VERSION_OFFSET] > 2
    return False


def primary_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _lacks_room(path: Path, error: Exception) -> bool:
    if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_IOERR_SHMSIZE:
        return True
    try:
        return shutil.disk_usage(path.parent).free < _NEARLY_FULL_BYTES
    except OSError:
        return False


def _open(path: Path, on_convert: Callable[[], object] | None) -> sqlite3.Connection:
    # Starting afresh would let the next backup replace the only copy.
    if backup_path(path).exists() and not (path.exists() and path.stat().st_size):
        raise DamagedDatabaseError(path, "missing or empty")
    # SQLite gives its log the mode of this file.
    with explained_files(path), suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    connection = connect(path)
    try:
        version = checked_format(connection, path)
        _use_wal(connection)
        configure(connection)
        connection.execute("PRAGMA journal_size_limit = 8388608")
        if version < schema.FORMAT:
            if version and on_convert:
                on_convert()
            _migrate(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def _open_without_room(path: Path) -> sqlite3.Connection:
    """A connection that only reads, and keeps the log's index in memory instead of in a file."""
    if path.exists() and path.stat().st_size:
        connection = connect(path, "mode=ro&readonly_shm=1")
        try:
            if (version := checked_format(connection, path)) == schema.FORMAT:
                return connection
            if version:
                raise disk_full(path)  # there is no room to migrate it
        except BaseException:
            connection.close()
            raise
        connection.close()
    return _open_in_memory(path)


def _open_in_memory(path: Path) -> sqlite3.Connection:
    empty = sqlite3.connect(":memory:", isolation_level=None, factory=_Connection)
    empty.execute("PRAGMA temp_store = MEMORY")  # or sorts and savepoints could spill into files
    configure(empty)
    _migrate(empty, path)
    return empty


def configure(connection: sqlite3.Connection) -> None:
    for setting in ("synchronous = FULL", "secure_delete = ON", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {setting}")


def checked_format(connection: sqlite3.Connection, path: Path) -> int:
    """The file's format, 0 for a new one. Raises if it is newer, or lacks that format's tables."""
    # One statement, as another process may be migrating it.
    found = connection.execute(
        "SELECT user_version, application_id, sql FROM pragma_user_version, pragma_application_id"
        " LEFT JOIN sqlite_master"
    ).fetchall()
    version: int = found[0][0]
    statements = {sql for *_, sql in found if sql}
    if version > schema.FORMAT:
        witnessed = found[0][1] - schema.APPLICATION_ID if found[0][1] else 2
        if (version ^ witnessed).bit_count() == 1 and statements:
            raise DamagedDatabaseError(path)
        raise NewerDatabaseError(f"{path} was written by a newer Samovar. Update to open it.")
    if version == schema.FORMAT:
        sound = statements >= {*schema.SINCE_FORMAT_1, *schema.SINCE_FORMAT_3}
    elif version > 0:
        sound = (
            statements >= {*schema.SINCE_FORMAT_1} and schema.SINCE_FORMAT_3[0] not in statements
        )
    else:
        sound = not (version or statements)
    if not sound:
        raise DamagedDatabaseError(path)
    return version


def _use_wal(connection: sqlite3.Connection) -> None:
    # When two processes make the switch at once, SQLite fails one without waiting.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    """One transaction, so a kill leaves the old format whole."""
    connection.execute("PRAGMA foreign_keys = OFF")  # or dropping a table deletes row by row
    connection.execute("BEGIN IMMEDIATE")
    version = checked_format(connection, path)
    if version == 0:
        for statement in (*schema.SINCE_FORMAT_1, *schema.SINCE_FORMAT_3):
            connection.execute(statement)
    elif version < schema.FORMAT:
        from samovar.chats import migration

        migration.to_format_3(connection)
    connection.execute(f"PRAGMA user_version = {schema.FORMAT}")
    connection.execute(f"PRAGMA application_id = {schema.APPLICATION_ID + schema.FORMAT}")
    connection.commit()
    connection.execute("PRAGMA foreign_keys = ON")

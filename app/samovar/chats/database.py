"""The connection to chats.db: its settings, its transactions, and what its failures mean."""

import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from errno import EDQUOT, ENOSPC
from pathlib import Path
from typing import Any

from samovar.chats.schema import MIGRATIONS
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


class DamagedDatabaseError(SamovarError):
    """chats.db cannot be read as it was written. `backup.restore` is the way out."""

    def __init__(self, path: Path, state: str = "damaged") -> None:
        super().__init__(f"The chat database {path} is {state}. `samovar restore` brings it back.")


class NewerDatabaseError(SamovarError):
    """chats.db was written by a later version of Samovar."""


class Database:
    """One connection, for the thread that made it."""

    def __init__(self, path: Path) -> None:
        self.path = path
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
                self._connection = _open(self.path)
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns the environment's failures into SamovarErrors, and lets bugs through."""
    try:
        yield
    except UnicodeDecodeError as error:  # SQLite's message quoted a damaged schema
        raise DamagedDatabaseError(path) from error
    except sqlite3.Error as error:
        code = primary_code(error)
        undecodable = str(error).startswith("Could not decode")  # Python's own, so it has no code
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or undecodable:
            raise DamagedDatabaseError(path) from error
        if code == sqlite3.SQLITE_BUSY:
            raise SamovarError(f"Another program keeps the chat database {path} locked.") from error
        if code == sqlite3.SQLITE_FULL or (code in _ENVIRONMENT_CODES and _lacks_room(path, error)):
            raise disk_full(path) from error
        if code in _ENVIRONMENT_CODES:
            raise SamovarError(f"Cannot use the chat database {path}: {error}.") from error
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
    return sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None)


def primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _lacks_room(path: Path, error: sqlite3.Error) -> bool:
    if error.sqlite_errorcode == sqlite3.SQLITE_IOERR_SHMSIZE:
        return True
    try:
        return shutil.disk_usage(path.parent).free < _NEARLY_FULL_BYTES
    except OSError:
        return False


def _open(path: Path) -> sqlite3.Connection:
    # Starting afresh would let the next backup replace the only copy.
    if backup_path(path).exists() and not (path.exists() and path.stat().st_size):
        raise DamagedDatabaseError(path, "missing or empty")
    # SQLite gives its log the mode of this file.
    with explained_files(path), suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    connection = connect(path)
    try:
        version = known_version(connection, path)
        _use_wal(connection)
        for setting in ("synchronous = FULL", "secure_delete = ON", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {setting}")
        connection.execute("PRAGMA journal_size_limit = 8388608")
        if version < len(MIGRATIONS):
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
            if known_version(connection, path):
                return connection
        except BaseException:
            connection.close()
            raise
        connection.close()
    empty = sqlite3.connect(":memory:", isolation_level=None)
    _migrate(empty, path)
    return empty


def known_version(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise NewerDatabaseError(f"{path} was written by a newer Samovar. Update to open it.")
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
    connection.execute("BEGIN IMMEDIATE")
    for migration in MIGRATIONS[known_version(connection, path) :]:
        for statement in migration:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    connection.commit()

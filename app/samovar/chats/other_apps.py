"""Finding the chats that LM Studio and Jan keep on this computer. Their files are only read."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from samovar.chats.store import ChatStore
from samovar.models.library.sources import lm_studio_homes

LM_STUDIO, JAN = "LM Studio", "Jan"
LM_STUDIO_SUFFIX = ".conversation.json"
JAN_MESSAGES, JAN_THREAD = "messages.jsonl", "thread.json"
_EMPTY_CHAT_BYTES = 8192  # a larger file is not opened to see whether it has a message


@dataclass(frozen=True)
class OtherChats:
    app: str
    folder: Path
    count: int
    is_imported: bool  # some of that app's chats are here already


def find(store: ChatStore) -> list[OtherChats]:
    found = []
    for app, folders, pattern in (
        (LM_STUDIO, (h / "conversations" for h in lm_studio_homes()), f"**/*{LM_STUDIO_SUFFIX}"),
        (JAN, (data / "threads" for data in _jan_folders()), f"*/{JAN_MESSAGES}"),
    ):
        with store.database.reading() as db:
            query = "SELECT 1 FROM chats WHERE key GLOB ? AND trashed IS NULL LIMIT 1"
            is_imported = bool(db.execute(query, (f"{app}:*",)).fetchone())
        seen = set()
        for folder in folders:
            with suppress(OSError, ValueError, RuntimeError):
                if (folder := folder.resolve()) not in seen:
                    seen.add(folder)
                    if count := sum(map(_has_messages, folder.glob(pattern))):
                        found.append(OtherChats(app, folder, count, is_imported))
    return found


def _has_messages(path: Path) -> bool:
    try:
        is_large = path.stat().st_size > _EMPTY_CHAT_BYTES
        return path.is_file() and (is_large or b'"role"' in path.read_bytes())
    except OSError:
        return False


def _jan_folders() -> Iterator[Path]:
    """Where its settings say, where it starts out, and where its first versions kept data."""
    data = platformdirs.user_data_path(roaming=True)
    for settings in (platformdirs.user_config_path() / JAN, data / JAN, data / "jan.ai.app"):
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            yield settings / json.loads((settings / "settings.json").read_bytes())["data_folder"]
    yield data / JAN / "data"
    yield Path.home() / "jan"

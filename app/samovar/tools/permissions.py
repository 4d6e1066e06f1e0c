"""What the user has allowed beyond one call. It is never exported, imported or backed up."""

from samovar.errors import SamovarError
from samovar.files import write_json
from samovar.paths import Home
from samovar.tools.records import Consent, LiveTool

_ALWAYS = "always"


class Permissions:
    """Fingerprints, by the id of their chat. A file that cannot be read allows nothing."""

    def __init__(self, home: Home, *, writes_chats: bool = True) -> None:
        self._path = home.tool_permissions
        self._unwritten: set[tuple[str, str]] | None = None if writes_chats else set()

    def allows(self, tool: LiveTool, chat_id: str) -> bool:
        if (chat_id, tool.fingerprint) in (self._unwritten or ()):
            return True
        granted = self._read()
        return any(tool.fingerprint in granted.get(scope, ()) for scope in (_ALWAYS, chat_id))

    def always(self) -> set[str]:
        return set(self._read().get(_ALWAYS, ()))

    def grant(self, tool: LiveTool, chat_id: str, consent: Consent) -> None:
        if consent is Consent.CHAT and self._unwritten is not None:
            self._unwritten.add((chat_id, tool.fingerprint))
        elif scope := {Consent.CHAT: chat_id, Consent.ALWAYS: _ALWAYS}.get(consent):
            granted = self._read()
            self._write(granted | {scope: sorted({*granted.get(scope, ()), tool.fingerprint})})

    def forget_chat(self, chat_id: str) -> None:
        if (granted := self._read()).pop(chat_id, None):
            self._write(granted)

    def forget_all(self) -> None:
        self._write({})

    def _read(self) -> dict[str, list[str]]:
        import msgspec

        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, list[str]])
        except (OSError, ValueError, msgspec.DecodeError):
            return {}

    def _write(self, granted: dict[str, list[str]]) -> None:
        try:
            write_json(self._path, granted)
        except OSError as error:
            raise SamovarError(f"Cannot write {self._path}: {error.strerror}.") from error

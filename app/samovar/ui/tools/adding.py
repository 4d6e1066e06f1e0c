"""Adding servers from the snippet in a README."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from samovar.paths import Home
from samovar.tools.config import add_servers
from samovar.ui.dialogs.base import text_area
from samovar.ui.picker.parts import DIALOG, SavingDialog, lay_out, paragraph, say
from samovar.ui.widgets import label, row, size_dialog

_ABOUT = (
    "Paste the snippet from the server's README. Its command starts at once, with your rights, "
    'so add only servers that you trust. The values under "env" and "headers" go to the keyring.'
)
_EXAMPLE = '{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}'


class AddServerDialog(SavingDialog):
    added = Signal(bool)  # False if secrets had to stay in the file

    def __init__(self, home: Home, parent: QWidget) -> None:
        super().__init__(home, "Add a server", parent, save="Add and start")
        self.snippet = text_area("Snippet", _EXAMPLE)
        self.problem = paragraph("danger")
        about, buttons = label(_ABOUT, "muted", wrap=True), row(None, self._cancel, self.save)
        lay_out(self, about, (self.snippet, 1), self.problem, buttons, margins=DIALOG)
        size_dialog(self, 560, 380)
        self.save.clicked.connect(self._add)

    def _add(self) -> None:
        add = partial(add_servers, self._home, self.snippet.toPlainText())
        self._background.run(add, self._finish, partial(say, self.problem))

    def _finish(self, secrets_are_safe: bool) -> None:
        self.added.emit(secrets_are_safe)
        self.accept()

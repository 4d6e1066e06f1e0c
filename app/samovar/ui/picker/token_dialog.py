"""Asks for the token that gated and private models need."""

from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from samovar.models.hub.token import TokenStore
from samovar.paths import Home
from samovar.ui.picker.parts import DIALOG, SavingDialog, lay_out, paragraph, say
from samovar.ui.widgets import button, label, row, size_dialog

_UNTIL_EXIT = "the token lasts only until you quit Samovar."


class TokenDialog(SavingDialog):
    def __init__(self, home: Home, tokens: TokenStore, parent: QWidget) -> None:
        super().__init__(home, "Hugging Face token", parent)
        self._tokens = tokens
        self._has_keyring = False

        self.field = QLineEdit()
        self.field.setEchoMode(QLineEdit.EchoMode.Password)
        self.field.setPlaceholderText("hf_…")
        self.field.setAccessibleName("Token")
        self.note = paragraph("caption")
        self.remove = button("Remove the token", "danger")
        self.save.setDefault(True)
        about = "Gated and private models need one. Make a token that can read at "
        asking = label(about + "huggingface.co/settings/tokens.", wrap=True)
        actions = row(self.remove, None, self._cancel, self.save)
        lay_out(self, asking, self.field, self.note, None, actions, margins=DIALOG, spacing=10)
        self.remove.hide()
        size_dialog(self, 460, 200)

        self._background.failed.connect(partial(say, self.note, look="danger"))
        self.save.clicked.connect(self._save)
        self.remove.clicked.connect(lambda: self._accept_after(tokens.clear))
        self._background.run(lambda: (tokens.has_keyring(), bool(tokens.get())), self._show_state)

    def _show_state(self, state: tuple[bool, bool]) -> None:
        self._has_keyring, has_token = state
        self.remove.setVisible(has_token)
        if has_token:
            self.field.setPlaceholderText("A token is set. Paste another to replace it.")
        if self._has_keyring:
            say(self.note, "It is kept in this computer's keyring, and sent only to the hub.")
        else:
            say(self.note, f"This computer has no keyring, so {_UNTIL_EXIT}", "warning")

    def _save(self) -> None:
        self._background.run(partial(self._tokens.set, self.field.text()), self._saved)

    def _saved(self, kept: bool) -> None:
        if kept or not self._has_keyring:
            self.accept()
            return
        self._has_keyring = False
        say(self.note, f"The keyring did not take it, so {_UNTIL_EXIT}", "warning")
        self.save.setText("OK")

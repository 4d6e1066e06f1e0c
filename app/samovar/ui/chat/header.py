"""The bar above the transcript: the chat's title, its model and where that runs."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolButton, QWidget

from samovar.ui.icons import icon, icon_button
from samovar.ui.theme import scaled, styled
from samovar.ui.widgets import ElidedLabel, beside_icon, button, label, row, tooltip

HEIGHT = 52
_WIDTH_FOR_DEVICE = 520


class ChatHeader(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._model_name = self._device_name = ""
        self.show_sidebar = icon_button("sidebar", "Show sidebar")
        self.new_chat = icon_button("new-chat", "New chat")
        self.title = ElidedLabel()
        self.title.setStyleSheet("font-weight: 600; margin-left: 6px")
        self.model = styled(icon_button("model", "Model"), "quiet")
        self.model.setIconSize(QSize(16, 16))
        self.model.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.model.setMinimumWidth(40)
        self.model.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.device = label("", "caption")
        self.device.setContentsMargins(2, 0, 6, 0)
        self.temporary = icon_button("temporary", "")
        self.end_temporary = button("End", "chip", "temporary")
        self.end_temporary.setToolTip("End the temporary chat, and forget it")
        self.end_temporary.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.settings = icon_button("sliders", "Chat settings")
        self.more = icon_button("more", "More actions")
        self.more.setMenu(QMenu(self.more))
        self.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)

        left = (self.show_sidebar, self.new_chat, (self.title, 1))
        right = (
            self.model,
            self.device,
            self.temporary,
            self.end_temporary,
            self.settings,
            self.more,
        )
        self.setLayout(row(*left, *right, spacing=2, margins=(12, 0, 12, 0)))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.stand_in_for_sidebar(False)

    def stand_in_for_sidebar(self, needed: bool) -> None:
        self.show_sidebar.setVisible(needed)
        self.new_chat.setVisible(needed)

    def show_model(self, name: str, path: str) -> None:
        self._model_name = name or "Choose a model"
        self.model.setToolTip(tooltip(path or "Choose a model"))
        self.model.setAccessibleName(f"Model: {name or 'none'}")
        self._fit_name()

    def show_temporary(self, *, is_open: bool, is_offered: bool, exists: bool) -> None:
        words = "Return to the temporary chat" if exists else "Start a temporary chat"
        self.temporary.setToolTip(words)
        self.temporary.setAccessibleName(words)
        self.temporary.setIcon(icon("temporary", "accent" if exists else "muted"))
        self.temporary.setVisible(is_offered and not is_open)
        self.end_temporary.setVisible(is_open)
        self.more.setVisible(not is_open)

    def show_device(self, name: str, details: str) -> None:
        self._device_name = name
        self.device.setToolTip(tooltip(details))
        self.device.setAccessibleName(details)
        self._fit_name()

    def sizeHint(self) -> QSize:
        return QSize(super().sizeHint().width(), scaled(HEIGHT))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_name()

    def _fit_name(self) -> None:
        middle = Qt.TextElideMode.ElideMiddle
        self.device.setVisible(self.width() >= scaled(_WIDTH_FOR_DEVICE))
        self.device.setText(
            self.fontMetrics().elidedText(self._device_name, middle, self.width() // 5)
        )
        room = max((self.width() - 240) // 2, 80)
        name = self.fontMetrics().elidedText(self._model_name, Qt.TextElideMode.ElideRight, room)
        self.model.setText(beside_icon(name))

"""The model picker."""

from pathlib import Path

from PySide6.QtCore import QMimeData, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QDialog, QTabWidget, QWidget

from samovar.errors import SamovarError
from samovar.models.hub.client import Hub
from samovar.paths import Home
from samovar.ui.bridge import Bridge
from samovar.ui.icons import icon_button
from samovar.ui.picker.devices_page import DevicesPage
from samovar.ui.picker.downloads import Downloads
from samovar.ui.picker.hub_page import HubPage
from samovar.ui.picker.local_page import LocalPage
from samovar.ui.picker.opening import browse_for_model, is_model_file, open_model_file
from samovar.ui.picker.parts import lay_out, message_box
from samovar.ui.picker.token_dialog import TokenDialog
from samovar.ui.widgets import size_dialog


class ModelPicker(QDialog):
    """Keep one for as long as the window lives: its downloads go on while it is hidden."""

    chosen = Signal(str)  # the path of a model that is ready for a chat

    def __init__(
        self,
        home: Home,
        parent: QWidget | None = None,
        current: str | None = None,
        bridge: Bridge | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Models")
        self.setAcceptDrops(True)
        self._home = home
        self._hub = Hub()
        self._first_listing = True  # since it was opened
        self.local = LocalPage(home, bridge)
        self.more = HubPage(home, self._hub)
        self.devices = DevicesPage(home)
        self.downloads = Downloads(home, self._hub)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.local, "On this computer")
        self.tabs.addTab(self.more, "Get more")
        self.tabs.addTab(self.devices, "Devices")
        close = icon_button("close", "Close")
        close.clicked.connect(self.reject)
        self.tabs.setCornerWidget(close)
        layout = lay_out(self, self.tabs, self.downloads, margins=(18, 10, 18, 16), spacing=12)
        layout.setStretch(0, 1)
        self.setMinimumSize(720, 520)
        size_dialog(self, 900, 620)
        self.set_current(current)

        self.tabs.currentChanged.connect(self._show_tab)
        self.local.projector_requested.connect(self.downloads.fetch_projector)
        self.more.use_requested.connect(self._use)
        self.downloads.arrived.connect(self._show_tab)
        self.local.use_requested.connect(self._use)
        self.local.browse_requested.connect(lambda: browse_for_model(home, self, self._choose))
        self.local.listed.connect(self._listed)
        self.more.download_requested.connect(self.downloads.fetch)
        self.more.token_requested.connect(self._ask_for_token)
        self.downloads.token_requested.connect(self._ask_for_token)
        self.downloads.arrived.connect(self.local.refresh)
        self.downloads.use_requested.connect(self._use)
        self.downloads.failed.connect(self._complain)

    def set_current(self, path: str | None) -> None:
        self.local.current = path

    def open_on_own_models(self) -> None:
        self._first_listing = True
        self.tabs.setCurrentWidget(self.local)
        self.open()

    def open_on_more(self, repo: str = "") -> None:
        """With the catalogue's model from `repo` selected."""
        if repo:
            self.more.point_to(repo)
        self.tabs.setCurrentWidget(self.more)
        self.open()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            self.local.refresh(self.local.current)
            self.downloads.show_unfinished()
            self._show_tab()
            if self.tabs.currentWidget() is self.local:
                self.local.list.setFocus()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if not (path := _dropped(event.mimeData())):
            return
        event.acceptProposedAction()
        if path.suffix == ".safetensors":
            self.downloads.convert(path.parent)
        elif not path.is_dir():
            self._use(str(path))
        elif any(path.glob("*.safetensors")) and not any(path.glob("*.gguf")):
            self.downloads.convert(path)
        else:
            self.tabs.setCurrentWidget(self.local)
            self.local.add_folder(str(path))

    def _show_tab(self) -> None:
        page = self.tabs.currentWidget()
        if self.isVisible() and isinstance(page, HubPage | DevicesPage):
            page.refresh()

    def _listed(self, count: int) -> None:
        is_empty = not count and not self.local.error.text()
        if self._first_listing and is_empty and self.tabs.currentWidget() is self.local:
            self.tabs.setCurrentWidget(self.more)
        self._first_listing = False

    def _use(self, path: str) -> None:
        open_model_file(self._home, path, self, self._choose)

    def _choose(self, path: str) -> None:
        self.set_current(path)
        self.accept()
        self.chosen.emit(path)

    def _ask_for_token(self) -> None:
        dialog = TokenDialog(self._home, self._hub.tokens, self)
        dialog.accepted.connect(self.more.try_again)
        dialog.accepted.connect(self.downloads.retry_with_token)
        dialog.open()

    def _complain(self, error: SamovarError) -> None:
        message_box(self, "Models", str(error)).open()


def _dropped(data: QMimeData) -> Path | None:
    paths = [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
    return next((path for path in paths if is_model_file(path) or path.is_dir()), None)

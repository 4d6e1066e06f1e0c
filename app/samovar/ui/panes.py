"""The sidebar beside the chat or, in a narrow window, one of them at a time."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter

from samovar.ui.chat.page import ChatPage
from samovar.ui.preferences import WindowPreferences
from samovar.ui.sidebar.sidebar import Sidebar
from samovar.ui.theme import scaled

NARROW = 760
_SIDEBAR_WIDTH = 272


class Panes(QSplitter):
    def __init__(self, sidebar: Sidebar, page: ChatPage, preferences: WindowPreferences) -> None:
        super().__init__()
        self._sidebar = sidebar
        self._page = page
        self._preferences = preferences
        self._is_narrow = False
        self.addWidget(sidebar)
        self.addWidget(page)
        self.setStretchFactor(1, 1)
        self._usual_width = scaled(_SIDEBAR_WIDTH)
        self.setSizes([self._usual_width, 3 * self._usual_width])
        self.restoreState(preferences.layout("panes"))
        self.setChildrenCollapsible(False)
        self.setHandleWidth(1)
        page.setMinimumWidth(340)
        self.splitterMoved.connect(lambda: preferences.set("panes", self.saveState()))
        sidebar.hide_button.clicked.connect(self.toggle_sidebar)
        page.header.show_sidebar.clicked.connect(self.toggle_sidebar)
        page.notices.told.connect(self.show_page)
        self._arrange(self._sidebar_is_wanted)

    def toggle_sidebar(self) -> None:
        self.show_sidebar(self._sidebar.isHidden())

    def show_sidebar(self, shown: bool = True) -> None:
        if not self._is_narrow:
            self._preferences.set("sidebar", "shown" if shown else "hidden")
        self._arrange(shown)

    def show_page(self) -> None:
        if self._is_narrow:
            self._arrange(False)

    def fit_text(self) -> None:
        """The sidebar keeps its width in letters when the text changes size."""
        before, self._usual_width = self._usual_width, scaled(_SIDEBAR_WIDTH)
        width = self._sidebar.width() * self._usual_width // before
        self.setSizes([width, max(self.width() - width, 1)])
        if not self._is_narrow:
            self._preferences.set("panes", self.saveState())
        self._follow_width()

    def minimumSizeHint(self) -> QSize:
        return QSize(self._page.minimumWidth(), super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follow_width()
        super().resizeEvent(event)

    def _follow_width(self) -> None:
        if (self.width() < NARROW + self._usual_width - _SIDEBAR_WIDTH) != self._is_narrow:
            self._is_narrow = not self._is_narrow
            self._arrange(self._sidebar_is_wanted and not self._is_narrow)

    @property
    def _sidebar_is_wanted(self) -> bool:
        return self._preferences.text("sidebar") != "hidden"

    def _arrange(self, with_sidebar: bool) -> None:
        takes_focus = self._sidebar.isVisible() and not with_sidebar
        self._sidebar.setHidden(not with_sidebar)
        self._page.setHidden(with_sidebar and self._is_narrow)
        self._page.header.stand_in_for_sidebar(not with_sidebar)
        if takes_focus:
            self._page.composer.setFocus()

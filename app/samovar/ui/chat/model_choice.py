"""Which model the open chat uses, and what is offered when that one will not do."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from samovar.errors import ModelError, SamovarError
from samovar.models.naming import display_name
from samovar.paths import Home
from samovar.runtime.events import Event, TurnBegan
from samovar.ui.background import Background
from samovar.ui.bridge import Bridge
from samovar.ui.chat.model_menu import ModelMenu
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.chat.page import ChatPage
from samovar.ui.notices import Notices, Offer
from samovar.ui.widgets import shortened

if TYPE_CHECKING:
    from samovar.models.hub.ways_to_see import WaysToSee
    from samovar.models.library.local_model import LocalModel
    from samovar.ui.picker import ModelPicker

_TOPIC = "model"
_STAND_IN_TOPIC = "stand-in"
SIGHT_TOPIC = "sight"


class ModelChoice(QObject):
    """Its imports wait until they are needed, which keeps them out of the launch."""

    searched = Signal()  # for a default model, with or without success
    reconsidered = Signal()  # the chat's model, or its settings, may be other than they were
    awaited_changed = Signal()  # if a first model has arrived, it has been chosen by now

    def __init__(
        self,
        home: Home,
        background: Background,
        conversation: OpenChat,
        notices: Notices,
        page: ChatPage,
        bridge: Bridge,
    ) -> None:
        super().__init__(conversation)
        self._home = home
        self._background = background
        self._conversation = conversation
        self._notices = notices
        self._page = page
        self._bridge = bridge
        self.picker: ModelPicker | None = None
        self.default = ""  # for new chats, and for imported ones
        self.is_searching = True
        self.is_awaited = False  # there is no model, and one is being downloaded
        self.menu = ModelMenu(home, background, page.header.model)
        page.header.model.setMenu(self.menu)
        self.menu.aboutToShow.connect(lambda: self.menu.prepare(conversation.setup.model))
        self.menu.chosen.connect(lambda path: self.open_file(Path(path)))
        self.menu.picker_requested.connect(self.open_picker)
        self.menu.more_requested.connect(lambda: self._prepared_picker().open_on_more())
        page.welcome.model_arrived.connect(self._first_arrived)
        page.welcome.download_changed.connect(self._note_downloads)
        conversation.opened.connect(self._opened)
        conversation.reported.connect(self._follow)

    def find_default(self) -> None:
        def found(path: str | None) -> None:
            self.default = self.default or path or ""
            self.is_searching = False
            self._fill_in()
            self.searched.emit()

        def failed(error: SamovarError) -> None:
            found(None)
            self._notices.fail(error)

        self._background.run(self._look_for_default, found, failed)

    def choose(self, path: str) -> None:
        from samovar.models.resolve import note_used

        self.default = path
        self._dismiss()
        self._background.run(partial(note_used, self._home, path))
        if path != self._conversation.setup.model:  # each template has its own words for effort
            self._conversation.change_setup(model=path, effort="")
        self.reconsidered.emit()
        self._note_downloads()

    def choose_by_name(self, path_or_name: str) -> None:
        from samovar.models.resolve import locate

        self._background.run(lambda: locate(self._home, path_or_name).path, self.open_file)

    def open_file(self, path: Path) -> None:
        from samovar.ui.picker import open_model_file

        open_model_file(self._home, path, self._page, self.choose)

    def browse(self) -> None:
        from samovar.ui.picker import browse_for_model

        browse_for_model(self._home, self._page, self.choose)

    def open_picker(self) -> None:
        self._prepared_picker().open_on_own_models()

    def sees(self) -> bool:
        """Whether the open chat's model does. It reads only headers that are remembered."""
        from samovar.models.library.seeing import sees

        path = self._conversation.setup.model
        return bool(path) and sees(self._home, path)

    def offer_one_that_sees(self) -> None:
        """Says at once that this one does not, and adds what can be done once that is known."""
        from samovar.models.hub.ways_to_see import ways_to_see

        path = self._conversation.setup.model
        text = f"{display_name(path)} cannot see pictures." if path else "Pictures need a model."
        pick: Offer = ("Choose another model…", self.open_picker)
        self._notices.tell(text, SIGHT_TOPIC, [pick])
        banner = self._notices.banners[SIGHT_TOPIC]

        def offer(ways: "WaysToSee") -> None:
            if self._notices.banners.get(SIGHT_TOPIC) is banner:
                self._notices.tell(text, SIGHT_TOPIC, [*self._offers_to_see(ways), pick])

        self._background.run(partial(ways_to_see, self._home, path), offer, lambda _: None)

    def ask_for_one(self) -> None:
        text = "Samovar needs a model before it can reply. Your message is kept."
        self._notices.tell(text, _TOPIC, [("Choose a model…", self.open_picker)])

    def complain(self, error: ModelError, *, user_is_waiting: bool) -> None:
        from samovar.models.settings.repairs import NeedsAnswer

        pick: Offer = ("Choose another model…", self.open_picker)
        if isinstance(error, NeedsAnswer):
            answer = partial(self.open_file, Path(error.path))
            name = display_name(error.path)
            text = f"{name} lacks a detail that it needs to reply well, and that only you can give."
            self._notices.tell(text, _TOPIC, [("Answer…", answer), pick])
            if user_is_waiting:
                answer()
            return
        self._notices.tell(str(error), _TOPIC, [pick], error=True)
        banner = self._notices.banners[_TOPIC]

        def offer(other: str | None) -> None:
            still_shown = self._notices.banners.get(_TOPIC) is banner
            if other and other != self._conversation.setup.model and still_shown:
                self._notices.tell(str(error), _TOPIC, [self._use(other), pick], error=True)

        self._background.run(self._look_for_default, offer, lambda _: None)

    def _use(self, path: str) -> Offer:
        return f"Use {shortened(display_name(path), 30)}", partial(self.choose, path)

    def _offers_to_see(self, ways: "WaysToSee") -> list[Offer]:
        offers: list[Offer] = []
        if ways.installed:
            offers.append(self._use(ways.installed))
        if model := ways.lacks_projector:
            is_present = str(model.path) == self._conversation.setup.model
            whose = "it" if is_present else shortened(model.name, 30)
            offers.append((f"Get what {whose} needs to see", partial(self._get_projector, model)))
        if new := ways.to_get:
            show = partial(self._show_in_catalogue, new.repo)
            offers.append((f"Get {new.name}, which can…", show))
        return offers

    def _get_projector(self, model: "LocalModel") -> None:
        self.open_picker()
        self._prepared_picker().downloads.fetch_projector(model)

    def _show_in_catalogue(self, repo: str) -> None:
        self._prepared_picker().open_on_more(repo)

    def _prepared_picker(self) -> "ModelPicker":
        from samovar.ui.picker import ModelPicker

        if not self.picker:
            self.picker = ModelPicker(self._home, self._page, bridge=self._bridge)
            self.picker.chosen.connect(self.choose)
            self.picker.finished.connect(self._picker_closed)
            self.picker.downloads.arrived.connect(self._arrived)
            self.picker.downloads.changed.connect(self._note_downloads)
        self.picker.set_current(self._conversation.setup.model or None)
        return self.picker

    def _first_arrived(self, path: str, refusal: str) -> None:
        self._arrived(path)
        if refusal and path == self._conversation.setup.model:
            text = f"{refusal} The tiny model stands in for it, and knows much less."
            more: Offer = ("Get another…", self.menu.more_requested.emit)
            self._notices.tell(text, _STAND_IN_TOPIC, [more])

    def _arrived(self, path: str) -> None:
        """A download takes the place of no model, and of no other."""
        present = self._conversation.setup.model
        if not present:
            self.choose(path)
        elif path == present:  # its projector has come
            self._notices.dismiss(SIGHT_TOPIC)
            self.reconsidered.emit()
        elif not (self.picker and self.picker.isVisible()):
            self._notices.tell(f"{display_name(path)} is ready.", offers=[self._use(path)])

    def _note_downloads(self) -> None:
        offer, picker = self._page.welcome.offer, self.picker
        is_busy = (offer and offer.is_on_its_way) or (picker and picker.downloads.is_busy)
        if (is_awaited := bool(is_busy) and not self.default) != self.is_awaited:
            self.is_awaited = is_awaited
            if is_awaited:
                self._notices.dismiss(_TOPIC)
            self.awaited_changed.emit()

    def _dismiss(self) -> None:
        for topic in (_TOPIC, SIGHT_TOPIC, _STAND_IN_TOPIC):
            self._notices.dismiss(topic)

    def _look_for_default(self) -> str | None:
        from samovar.models.resolve import default_model

        return default_model(self._home)

    def _picker_closed(self) -> None:
        self._notices.dismiss(_TOPIC)
        self.reconsidered.emit()

    def _opened(self) -> None:
        self._dismiss()
        self._fill_in()

    def _fill_in(self) -> None:
        if self.default and not self._conversation.setup.model:
            self._conversation.change_setup(model=self.default)

    def _follow(self, event: Event) -> None:
        if isinstance(event, TurnBegan):
            self.default = event.chat.setup.model
            self._notices.dismiss(_TOPIC)

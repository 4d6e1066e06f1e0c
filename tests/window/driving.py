"""Works the real window, over the real worker and engine, as a user would."""

import string
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from samovar.chats.records import ChatSetup
from samovar.chats.store import ChatStore
from samovar.conversation.messages import Message, Role
from samovar.conversation.parts import parts_of
from samovar.models.resolve import locate
from samovar.models.settings.values import save_values
from samovar.runtime.worker import Worker
from samovar.ui.main_window import MainWindow
from samovar.ui.preferences import WindowPreferences
from support.tiny_models import write_endless_model

PATIENCE_MS = 60_000


def install_model(home, name="babbler", **options):
    """A tiny model that writes only letters and spaces, and never ends a reply by itself."""
    path = write_endless_model(
        home.models / f"{name}.gguf", letters=f"{string.ascii_letters} ", **options
    )
    use_one_thread(home, path)
    return str(path)


def use_one_thread(home, path):
    save_values(home, locate(home, str(path)), {"threads": "1"})


def add_chat(home, title, *texts, **setup):
    """The texts are the user's and the model's in turn."""
    with ChatStore(home) as store:
        chat = store.create_chat(ChatSetup(**setup), title)
        parent = None
        for position, text in enumerate(texts):
            role = Role.ASSISTANT if position % 2 else Role.USER
            parent = store.messages.add(chat.id, parent, Message(role, parts_of(text))).id
    return chat.id


def files_with(home, phrase):
    files = (path for path in home.root.rglob("*") if path.is_file())
    return [path.name for path in files if phrase.encode() in path.read_bytes()]


def drag_to(widget, place, *how):
    for kind in (QDragEnterEvent, QDragMoveEvent, QDropEvent):
        try:
            event = kind(place, *how)
        except TypeError:  # Qt 6.8 takes only the QPoint that later ones deprecate
            event = kind(place.toPoint(), *how)
        QApplication.sendEvent(widget, event)


class Driver:
    def __init__(self, qtbot, home, theme, model=""):
        self.qtbot = qtbot
        self.home = home
        self.window = MainWindow(home, partial(Worker, home), theme, WindowPreferences(home))
        self.conversation = self.window.conversation
        self.page = self.window.page
        self.sidebar = self.window.sidebar
        self.composer = self.page.composer
        self.editor = self.composer.editor
        if not WindowPreferences(home).layout("geometry"):
            self.window.resize(790, 740)  # the test screen is small, and this is just not narrow
        self.window.start(model)
        self.window.show()
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def rest(self):
        """Wait until nothing is under way, or about to be."""
        window = self.window
        self.until(
            lambda: (
                window.bridge.is_idle
                and not window.background.running
                and not window.chat.read_ahead.is_due
            )
        )

    def press(self, key, modifiers=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(QApplication.focusWidget(), key, modifiers)

    def click(self, button):
        assert button.isVisible() and button.isEnabled()
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def action(self, text):
        actions = self.window.findChildren(QAction)
        return next(each for each in actions if each.text().replace("&", "") == text)

    def choose(self, text):
        assert self.action(text).isEnabled()
        self.action(text).trigger()

    def type(self, text):
        self.editor.insertPlainText(text)

    def limit_replies(self, tokens):
        sampling = replace(self.conversation.setup.sampling, max_tokens=tokens, temperature=0.0)
        self.conversation.change_setup(sampling=sampling)

    def submit(self, text, tokens=8):
        self.limit_replies(tokens)
        self.type(text)
        self.qtbot.keyClick(self.editor, Qt.Key.Key_Return)

    def ask(self, text, tokens=8):
        self.submit(text, tokens)
        self.rest()
        return self.shown[-1]

    def start_endless_reply(self, text="Go on and on"):
        self.submit(text, tokens=None)
        self.until(lambda: self.conversation.turn.reply and self.shown[-1].text)

    def open(self, title):
        self.click_row(title)
        self.until(lambda: self.page.header.title.text() == title)

    def click_row(self, title):
        chats = self.sidebar.chats
        place = chats.visualRect(chats.model().index(self.listed.index(title))).center()
        self.qtbot.mouseClick(chats.viewport(), Qt.MouseButton.LeftButton, pos=place)

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        held = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
        how = (Qt.DropAction.CopyAction, data, *held)
        drag_to(self.window, QPointF(5, 5), *how)

    def dialog(self, kind):
        self.until(lambda: isinstance(QApplication.activeModalWidget(), kind))
        return QApplication.activeModalWidget()

    def take_offer(self, name):
        banners = self.page.notices.banners
        self.until(lambda: any(name in each.buttons for each in banners.values()))
        next(each.buttons[name] for each in banners.values() if name in each.buttons).click()

    def kill_engine(self):
        state = str(self.home.state)
        [engine] = (child for child in psutil.Process().children() if state in child.cmdline())
        engine.kill()

    @property
    def shown(self):
        return self.page.transcript.branch

    @property
    def texts(self):
        return [message.text for message in self.shown]

    @property
    def listed(self):
        return [row.title for row in self.sidebar.model.rows]

    @property
    def notices(self):
        return " ".join(banner.text for banner in self.page.notices.banners.values())

    @property
    def model_name(self):
        return Path(self.conversation.setup.model).stem

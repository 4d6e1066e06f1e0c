"""What the view hands to its rows. Light to import: the rows' own modules load after launch."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from samovar.conversation.parts import ToolResult
from samovar.runtime.events import CallPending
from samovar.ui.theme import colors, unzoomed_font

if TYPE_CHECKING:
    from samovar.ui.markdown.inline import InlineParser
    from samovar.ui.transcript.editor import ReadFiles
    from samovar.ui.transcript.style import TextStyle
    from samovar.ui.transcript.typesetter import Typesetter

GUTTER = 12  # each side of a row's text: room for a highlight, and for icons to hang in


class RowState(NamedTuple):
    """What a row shows that is not in its message."""

    last: bool = False
    streaming: bool = False
    busy: bool = False
    forgotten: bool = False  # it has left the model's view
    divider: str = ""  # what the line above it says, if there is one
    results: tuple[ToolResult, ...] = ()  # of its calls, as far as they have come
    pending: CallPending | None = None
    new_model: str = ""  # the model that wrote it, if another wrote the reply before
    opens_chat: bool = False  # it is in the first exchange
    unseen: bool = False  # the chat's model cannot see its pictures
    summary: str = ""  # that the model is given in place of the messages above


class Requests(QObject):
    """What the reader asks for, from any message."""

    edited = Signal(object, str)  # the StoredMessage with its new attachments, and its new text
    regenerate = Signal(object)  # a reply's id; None to answer the last question
    go_on = Signal()
    version = Signal(object)  # the id of the sibling to show
    fork = Signal(object)  # the StoredMessage that a new chat is to end with
    delete = Signal(object)  # a StoredMessage of the exchange that is to go
    decided = Signal(object, object)  # a call's ticket, and the Consent
    read_all = Signal(object)  # the id of a reply that saw only parts of a document
    read_files: "ReadFiles | None" = None  # for an edit


class TextTools:
    """The tools that turn text into documents, each made when it is first needed."""

    def __init__(self, owner: QWidget) -> None:
        self._owner = owner
        self.restyle(1.0)

    def restyle(self, zoom: float) -> None:
        self.colors = colors()
        self.zoom = zoom
        self.__dict__.pop("style", None)

    @cached_property
    def style(self) -> "TextStyle":
        from samovar.ui.transcript.style import TextStyle

        return TextStyle(self.colors, unzoomed_font(), self.zoom)

    @cached_property
    def typesetter(self) -> "Typesetter":
        from samovar.ui.transcript.typesetter import Typesetter

        return Typesetter(self._owner)

    @cached_property
    def inline(self) -> "InlineParser":
        from samovar.ui.markdown.inline import InlineParser

        return InlineParser()

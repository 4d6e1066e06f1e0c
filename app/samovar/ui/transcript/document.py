"""A text as a QTextDocument, which catches up with it in short slices of time."""

from enum import Enum, auto
from time import perf_counter

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QTextDocument, QTextOption

from samovar.conversation.messages import Message, Role
from samovar.ui.markdown.blocks import Block, BlockKind, code_of
from samovar.ui.markdown.plain import PlainScanner
from samovar.ui.markdown.reader import BlockReader, references_in
from samovar.ui.markdown.references import References
from samovar.ui.markdown.scanner import Scanner
from samovar.ui.transcript.colouring import Colourist
from samovar.ui.transcript.formulas import Formulas
from samovar.ui.transcript.shared import TextTools
from samovar.ui.transcript.writer import Fence, Writer

_SLICE_SECONDS = 0.008
_SLICE_CHARACTERS = 1500


class Voice(Enum):
    USER = auto()  # shown as typed
    QUESTION = auto()  # as typed, but for its fences
    REPLY = auto()
    REASONING = auto()

    @property
    def is_typed(self) -> bool:
        return self in (Voice.USER, Voice.QUESTION)


def voice_of(message: Message) -> Voice:
    return Voice.QUESTION if message.role is Role.USER else Voice.REPLY


def references_of(voice: Voice, whole: str) -> References:
    return References() if voice.is_typed else references_in(whole)


def reader_for(tools: TextTools, voice: Voice, references: References | None) -> BlockReader:
    if voice.is_typed:
        return BlockReader(PlainScanner(fences=voice is Voice.QUESTION))
    return BlockReader(Scanner(tools.inline.resolving(references)))


def blocks_of(tools: TextTools, voice: Voice, text: str) -> list[Block]:
    reader = reader_for(tools, voice, references_of(voice, text))
    reader.feed(text)
    return reader.blocks


class MessageDocument(QTextDocument):
    about_to_write = Signal()
    written = Signal()

    def __init__(
        self,
        parent: QObject,
        tools: TextTools,
        voice: Voice,
        scale: float,
        references: References | None = None,
    ) -> None:
        super().__init__(parent)
        style = tools.style
        self.setUndoRedoEnabled(False)
        self.setDocumentMargin(0)
        self.setDefaultFont(style.font)
        options = QTextOption()
        options.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        options.setTabStopDistance(style.tab_width)
        self.setDefaultTextOption(options)

        self.source = ""
        self._style = style
        self._read = 0
        self._growing = False
        self._redrawn: set[int] = set()
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.write_more)
        self._reader = reader_for(tools, voice, references)
        self.formulas = Formulas(self, style, tools.typesetter, scale, self._formula_drawn)
        self.writer = Writer(self, style, self.formulas, muted=voice is Voice.REASONING)
        self._colourist = Colourist(self, self.writer, style, tools.typesetter, self._wake)

    @property
    def caught_up(self) -> bool:
        return not self._timer.isActive()

    def extend_to(self, source: str, growing: bool, at_once: bool = False) -> None:
        """`source` must begin with what the document was given before.

        `at_once` is for text that was on screen: a height that crept back would move the reader.
        """
        if len(source) != len(self.source) or growing != self._growing:
            opening = not self.source and not growing
            self.source, self._growing = source, growing
            self._work(_SLICE_SECONDS * (40 if at_once else 2 if opening else 1))

    def write_more(self) -> None:
        self._work(_SLICE_SECONDS)

    def fit(self, width: int) -> None:
        self.formulas.fit(width)
        self.writer.tables.fit(width)

    def code(self, fence: Fence, whole: str) -> str:
        """All of a fence, even if it runs on into a part of `whole` that is not on show."""
        reader, read, end = self._reader.fork(), self._read, fence.end
        while read < len(whole) and end >= len(reader.blocks) - 1:
            kept = reader.feed(whole[read : read + _SLICE_CHARACTERS])
            read += _SLICE_CHARACTERS
            end = max(fence.start + 1, min(end, kept))
            while end < len(reader.blocks) and _continues_code(reader.blocks[end]):
                end += 1
        return code_of(reader.blocks[fence.start : end])

    def loadResource(self, kind: int, name: object) -> None:
        """Formulas are added as they are drawn. Nothing is ever fetched or read."""

    def _formula_drawn(self, block: int) -> None:
        self._redrawn.add(block)
        self._wake()

    def _wake(self) -> None:
        if not self._timer.isActive():
            # Other results are on their way, and a growing text is about to be written anyway.
            self._timer.start(150 if self._growing else 20)

    def _work(self, seconds: float) -> None:
        deadline = perf_counter() + seconds
        self.about_to_write.emit()
        more = True
        while more and perf_counter() < deadline:
            more = self._step()
        if more:
            self._timer.start(0)
        else:
            self._timer.stop()
        self.written.emit()

    def _step(self) -> bool:
        if self._read < len(self.source):
            self._write(self.source[self._read : self._read + _SLICE_CHARACTERS])
            return True
        if self._redrawn:
            if (block := self._redrawn.pop()) < len(self.writer.blocks):
                self.writer.rewrite(block)
            return True
        self._colourist.ask(self._growing)
        return self._colourist.apply_some()

    def _write(self, more: str) -> None:
        self._read += len(more)
        kept = self._reader.feed(more)
        blocks = self._reader.blocks
        self._colourist.forget_from(kept)
        self.writer.replace_tail(kept, blocks)
        if not kept:
            # Qt ignores the top margin of a document's first block.
            frame = self.rootFrame().frameFormat()
            code = bool(blocks) and blocks[0].kind is BlockKind.CODE
            frame.setTopMargin(self._style.code_header if code else 0)
            self.rootFrame().setFrameFormat(frame)
        self.size()  # lay it out now, on this slice's time


def _continues_code(block: Block) -> bool:
    return block.kind is BlockKind.CODE and not block.opens

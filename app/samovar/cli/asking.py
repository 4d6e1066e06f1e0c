"""One turn from the command line, through the same worker that the window uses."""

import argparse
import io
import json
import queue
import re
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

from samovar.chats.backup import back_up_if_due
from samovar.chats.records import ChatSetup, StoredMessage
from samovar.cli.chat_options import chat_options
from samovar.cli.pull import terminal_progress
from samovar.cli.tables import printable
from samovar.cli.tools import named_tools
from samovar.conversation.excerpts import Approach, excerpts_of, how_much, place_of
from samovar.conversation.messages import Cut, Role, question
from samovar.conversation.parts import Attachment, Document, Excerpts, ToolCall, ToolResult
from samovar.conversation.replies import ReplyStats
from samovar.conversation.tools import arguments_of
from samovar.conversation.view import cut_of, departures, needs_sight
from samovar.documents.reading import read_attachments
from samovar.errors import NeedsReadingError, SamovarError
from samovar.inference.events import Notice, Progress, ReadingAll, ReplyGrew, Stage, ViewCut
from samovar.models.resolve import default_model, model_that_sees, resolve
from samovar.paths import Home
from samovar.runtime import events
from samovar.runtime.requests import Regenerate, RunOptions, Send, Turn
from samovar.runtime.stores import Stores
from samovar.runtime.turn import LONGEST_MESSAGE
from samovar.runtime.worker import Worker
from samovar.state.names import common_length
from samovar.text import counted

_TERMINAL_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MOST_LISTED = 20


def ask(arguments: argparse.Namespace, home: Home) -> None:
    with closing(Stores(home, partial(print, file=sys.stderr))) as stores:
        printer = _Printer(streams=not arguments.json)
        heard: queue.SimpleQueue[events.Event] = queue.SimpleQueue()
        with closing(Worker(home, lambda _, event: heard.put(event))) as worker, closing(printer):
            worker.submit(request := _request(arguments, stores, worker))
            while not isinstance(event := heard.get(), events.Done):
                printer.show(event)
        assert isinstance(event.value, ReplyStats)
        if arguments.json:
            summary = _summary(printer, event.value) | _of_documents(request, printer.excerpts)
            print(json.dumps(summary, ensure_ascii=False), flush=True)
        elif sys.stderr.isatty():
            print(f"(go on with --chat {printer.chat_id})", file=sys.stderr)
        stores.tidy()
        with suppress(SamovarError):  # the turn has succeeded; the next one tries again
            back_up_if_due(stores.chats)


def _request(arguments: argparse.Namespace, stores: Stores, worker: Worker) -> Turn:
    if arguments.regenerate and (not arguments.chat or arguments.text is not None):
        raise SamovarError("--regenerate takes --chat, and no message.")
    if arguments.regenerate and arguments.attach:
        raise SamovarError("--attach goes with a new message, not with --regenerate.")
    text = "" if arguments.regenerate else _message(arguments.text)
    flags = {"temperature": arguments.temperature, "max_tokens": arguments.max_tokens}
    chosen = chat_options([*arguments.set, *(f"{k}={v}" for k, v in flags.items() if v)])
    documents = tuple(each for path in arguments.attach for each in read_attachments(path))
    if not arguments.json:
        _note_left_out(documents)
    allowed = named_tools(stores.home, worker, arguments.allow) if arguments.allow else ()

    saved = stores.setup_of(arguments.chat or ChatSetup())
    name = arguments.model or saved.model
    name = name or (needs_sight(documents) and model_that_sees(stores.home))
    name = name or default_model(stores.home) or _fetch(stores.home)
    model = resolve(stores.home, name, chosen.model_settings)
    setup = replace(saved, model=model.path, tools=allowed or saved.tools)
    if setup.model != saved.model:  # each template has its own words for effort
        setup = replace(setup, effort="")
    setup = replace(setup, **chosen.setup)
    if arguments.system is not None:
        setup = replace(setup, system=arguments.system, persona_id=None)

    sampling = chosen.sampling_over(setup.sampling)
    changed = setup if arguments.chat and setup != saved else None
    options = RunOptions(
        sampling, make_title=False, from_composer=False, setup=changed, model=model, allowed=allowed
    )
    approach = Approach.PATIENT | (Approach.PASSAGES if arguments.passages else Approach.QUICK)
    options = replace(options, approach=Approach.ALL if arguments.read_all else approach)
    if arguments.regenerate:
        return Regenerate(arguments.chat, options=options)
    return Send(arguments.chat or setup, text, documents, options=options)


def _note_left_out(attachments: Sequence[Attachment]) -> None:
    for folder in (each for each in attachments if isinstance(each, Document)):
        lines = [f"{each.file} {each.reason}" for each in folder.left_out[:_MOST_LISTED]]
        if more := len(folder.left_out) - len(lines):
            lines.append(f"and {counted(more, 'other')}")
        for line in lines:
            print(printable(f"samovar: left out of {folder.name}: {line}"), file=sys.stderr)


def _message(given: str | None) -> str:
    if given is None and sys.stdin.isatty():
        raise SamovarError('Give a message, as in: ask "Hello"')
    if given is None or given == "-":
        try:
            given = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig").read(LONGEST_MESSAGE + 1)
        except UnicodeDecodeError as error:
            raise SamovarError("Standard input is not UTF-8 text.") from error
        if len(given) > LONGEST_MESSAGE:
            raise SamovarError(f"The message is over the limit of {LONGEST_MESSAGE:,} characters.")
        given = given.rstrip("\n")
    if not given.strip():
        raise SamovarError("The message is empty.")
    return given


def _fetch(home: Home) -> str:
    from samovar.models.hub.first_model import fetch_first_model

    with terminal_progress() as progress:
        return str(fetch_first_model(home, progress, lambda: False))


def _summary(printer: "_Printer", stats: ReplyStats) -> dict[str, object]:
    kinds = ("prompt", "reused", "evaluated", "generated", "drafted", "accepted")
    counts = [f"{kind}_tokens" for kind in kinds]
    times = ("restore_ms", "prefill_ms", "decode_ms", "first_token_ms")
    return (
        {"chat": printer.chat_id, "reply": printer.text, "device": stats.device}
        | {name: getattr(stats, name) for name in counts}
        | {name: round(getattr(stats, name), 2) for name in times}
        | {"tool_calls": printer.calls}
    )


def _of_documents(request: Turn, excerpts: Excerpts | None) -> dict[str, object]:
    sources = [
        {"document": s.document, "page": s.page or None, "place": s.place, "text": s.quote}
        for s in (excerpts.sources if excerpts else ())
    ]
    attached = question("", request.attachments if isinstance(request, Send) else ())
    left_out = [
        {"document": d.name, **vars(each)} for d in attached.all(Document) for each in d.left_out
    ]
    where_any = {"coverage": excerpts and [*map(vars, excerpts.coverage)], "left_out": left_out}
    return {"sources": sources} | {name: value for name, value in where_any.items() if value}


def _calls_in(steps: Sequence[StoredMessage]) -> list[dict[str, object]]:
    return [
        {"name": call.name, "arguments": arguments_of(call), "result": result.text}
        for reply, results in pairwise(steps)
        for call, result in zip(reply.all(ToolCall), results.all(ToolResult), strict=True)
    ]


class _Printer:
    """The reply goes to standard output. Progress goes to standard error, if that is a terminal."""

    def __init__(self, streams: bool) -> None:
        self.chat_id = self.text = ""
        self.calls: list[dict[str, object]] = []
        self.excerpts: Excerpts | None = None
        self._streams = streams
        self._first_step = 0  # the position of this turn's first reply
        self._reply_id = 0
        self._branch: tuple[StoredMessage, ...] = ()
        self._cut = Cut()
        self._status = ""
        self._line_is_open = False

    def show(self, event: events.Event) -> None:
        match event:
            case events.TurnBegan(chat, branch):
                self.chat_id, self._reply_id = chat.id, branch[-1].id
                self._branch, self._cut = branch, cut_of(branch)
                self._first_step = len(branch) - 1
            case events.TurnAdvanced(_, branch):
                if branch[-1].role is Role.ASSISTANT:
                    self._reply_id, self.text = branch[-1].id, ""
                else:
                    self._grow(branch[-2].text)
                    self.close()
                self._branch = branch
            case events.CallPending(position):
                call = self._branch[-2].all(ToolCall)[position]
                self._show_status(f"Calling {printable(call.name)}…")
            case Progress(Stage.LOADING, done, total):
                self._show_status(f"Loading the model: {100 * done // total}%")
            case Progress(Stage.CHECKING, done, total):
                self._show_status(f"Checking the model's file, this once: {100 * done // total}%")
            case Progress(Stage.READING, done, total):
                self._show_status(f"Reading: {done:,} of {total:,} tokens")
            case Progress(Stage.LOOKING, done, total):
                self._show_status(f"Looking at pictures: {100 * done // total}%")
            case Progress(Stage.SUMMARIZING):
                self._show_status("Summarizing what leaves the context")
            case ReadingAll():
                self._show_status(str(event))
            case ReplyGrew(text, reasoning):
                self._show_status("Thinking…" if reasoning and not text else "")
                self._grow(text)
            case events.TurnEnded(_, branch):
                self._show_status("")
                if branch and branch[-1].id == self._reply_id:
                    self._grow(branch[-1].text)
                self.calls = _calls_in(branch[self._first_step :])
                self.close()
                for excerpts in filter(None, map(excerpts_of, branch[self._first_step :])):
                    self._note_sources(excerpts)
            case ViewCut(cut):
                if gone := departures(self._branch, self._cut, cut):
                    self._note(f"The context is full, so {gone} left the model's view.")
                self._cut = cut
            case Notice(text):
                self._note(text)
            case events.Failed(NeedsReadingError() as error):
                raise SamovarError(f"{error} Add --read-all, or --passages to do without.")
            case events.Failed(error):
                raise error

    def close(self) -> None:
        self._show_status("")
        if self._line_is_open:
            print(flush=True)
        self._line_is_open = False

    def _grow(self, text: str) -> None:
        added = text[common_length(self.text, text) :]
        self.text = text
        if self._streams and added:
            print(_TERMINAL_CONTROLS.sub("", added) if sys.stdout.isatty() else added, end="")
            sys.stdout.flush()
            self._line_is_open = not added.endswith("\n")

    def _note_sources(self, excerpts: Excerpts) -> None:
        self.excerpts, several = excerpts, len(excerpts.coverage) > 1
        if not self._streams:
            return
        advice = "" if excerpts.sections else " --read-all goes through all of it."
        self._note(printable(f"{how_much(excerpts)}.{advice}"))
        if excerpts.sources:
            places = dict.fromkeys(place_of(source, several) for source in excerpts.sources)
            self._note(printable(f"Sources: {'; '.join(places)}"))

    def _note(self, text: str) -> None:
        self._show_status("")
        print(f"samovar: {text}", file=sys.stderr)

    def _show_status(self, status: str) -> None:
        if status != self._status and sys.stderr.isatty() and not self._line_is_open:
            print(f"\r{' ' * len(self._status)}\r{status}", end="", file=sys.stderr, flush=True)
            self._status = status

"""The pipe between the worker and the engine process."""

import pickle
from collections.abc import Iterator
from typing import IO, Any

from samovar.conversation.parts import Document
from samovar.inference.protocol import Order, PrepareJob, Report


def _lasting(message: object) -> list[object]:
    """The large things in a job that the next is likely to have too."""
    if not isinstance(message, PrepareJob):
        return []
    attachments = message.unsent.attachments if message.unsent else ()
    contents = (each.text if isinstance(each, Document) else each.data for each in attachments)
    return [message.conversation, *contents]


class _Pickler(pickle.Pickler):
    def __init__(self, pipe: IO[bytes], numbers: dict[int, int]) -> None:
        super().__init__(pipe)
        self._numbers = numbers

    def persistent_id(self, thing: object) -> int | None:
        return self._numbers.get(id(thing))


class Sender:
    """What the last `PrepareJob` had goes as a number, so a pause in typing sends only the text."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._known: list[object] = []

    def send(self, message: Order | Report) -> None:
        numbers = {id(each): number for number, each in enumerate(self._known)}
        self._known = (lasting := _lasting(message)) or self._known
        pickler = _Pickler(self._pipe, numbers) if lasting else pickle.Pickler(self._pipe)
        pickler.dump(message)
        self._pipe.flush()


def receive(pipe: IO[bytes]) -> Iterator[Any]:
    """Messages, until the other process closes the pipe or dies."""
    known: list[object] = []

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> object:
            return known[number]

    while True:
        try:
            message = Unpickler(pipe).load()
        except (EOFError, pickle.UnpicklingError):
            return
        known = _lasting(message) or known
        yield message

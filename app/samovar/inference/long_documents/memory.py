"""What the engine process remembers of long documents. It holds on to no model."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from samovar.conversation.parts import Document
from samovar.inference.control import Control, JobInterruptedError

if TYPE_CHECKING:
    from samovar.inference.long_documents.index import Index

T = TypeVar("T")
_MOST_FACTS, _MOST_INDEXES = 16_384, 2


class Memory:
    def __init__(self) -> None:
        self.replies = 0  # each may have changed what is saved
        self._facts: dict[int, Any] = {}  # by hash, so that no text is kept for their sake
        self._indexes: list[Index] = []  # the latest first

    def get(self, key: Hashable) -> Any:
        return self._facts.get(hash(key))

    def put(self, key: Hashable, fact: T) -> T:
        self._facts[hash(key)] = fact
        if len(self._facts) > _MOST_FACTS:
            del self._facts[next(iter(self._facts))]
        return fact

    def once(self, key: Hashable, find: Callable[[], T]) -> T:
        return self.put(key, find()) if (fact := self.get(key)) is None else cast(T, fact)

    def index(self, documents: Sequence[Document], longest: int, control: Control) -> "Index":
        """Raises JobInterruptedError, and then goes on from there the next time."""
        from samovar.inference.long_documents.index import Index

        wanted = (longest, tuple(documents))
        same = (each for each in self._indexes if (each.longest, each.documents) == wanted)
        if (index := next(same, None)) is None:
            index = Index(documents, longest)
        others = [each for each in self._indexes if each is not index]
        self._indexes = [index, *others][:_MOST_INDEXES]
        if not index.build(lambda: control.cancelled):
            raise JobInterruptedError
        return index

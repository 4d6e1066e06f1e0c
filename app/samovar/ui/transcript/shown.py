"""The branch that is on show, and what each of its rows must know of the others."""

from collections.abc import Sequence

from samovar.chats.records import StoredMessage
from samovar.conversation.messages import Cut, Role
from samovar.conversation.parts import ToolResult
from samovar.conversation.view import cut_of, departures, in_view
from samovar.runtime.events import CallPending
from samovar.ui.transcript.shared import RowState


class ShownBranch:
    def __init__(self) -> None:
        self.messages: list[StoredMessage] = []
        self.streaming = False  # the last message is still being written
        self.busy = False
        self.is_blind = False
        self.pending: CallPending | None = None
        self._cut = Cut()
        self._seen: list[bool] = []

    def set_cut(self, cut: Cut) -> None:
        self._cut, self._seen = cut, in_view(self.messages, cut)

    def shared_with(self, branch: Sequence[StoredMessage]) -> int:
        """How many messages both begin with."""
        pairs = enumerate(zip(self.messages, branch, strict=False))
        ends = min(len(self.messages), len(branch))
        return next((index for index, (old, new) in pairs if old.id != new.id), ends)

    def index_of(self, message_id: int) -> int | None:
        return next((i for i, each in enumerate(self.messages) if each.id == message_id), None)

    def is_growing(self, index: int) -> bool:
        return self.streaming and index == len(self.messages) - 1

    def results(self, index: int) -> tuple[ToolResult, ...]:
        """Of a reply's calls, as far as they have come."""
        results = self.messages[index + 1].all(ToolResult) if index + 1 < len(self.messages) else ()
        if self.is_growing(index + 1):
            # The results that are stored for calls yet to end are only for the case of a crash.
            return results[: self.pending.position if self.pending else 0]
        return results

    def state(self, index: int) -> RowState:
        return RowState(
            last=index == len(self.messages) - 1,
            streaming=self.is_growing(index),
            busy=self.busy or self.streaming,
            forgotten=not self._seen[index],
            divider=self._divider(index),
            results=self.results(index),
            pending=self.pending if self.is_growing(index + 1) else None,
            new_model=self._new_model(index),
            opens_chat=index < 2,
            unseen=self.is_blind and bool(self.messages[index].attachments),
            summary=self._cut.summary if index == self._cut.first else "",
        )

    def _divider(self, index: int) -> str:
        message = self.messages[index]
        if index == self._cut.first and not all(self._seen[:index]):
            but = ", except those with files" if any(self._seen[:index]) else ""
            if self._cut.summary:
                return f"The model sees only a summary of the messages above{but}"
            return f"The model no longer sees the messages above{but}"
        cut = self._cut if index == len(self.messages) - 1 else message.cut
        if message.role is Role.ASSISTANT and cut.first:
            earlier = self.messages[:index]
            if gone := departures(earlier, cut_of(earlier), cut):
                return f"{gone} left the model's view here"
        return ""

    def _new_model(self, index: int) -> str:
        if not (stats := self.messages[index].stats):
            return ""
        earlier = (self.messages[each].stats for each in reversed(range(index)))
        return stats.model if next(filter(None, earlier), stats).model != stats.model else ""

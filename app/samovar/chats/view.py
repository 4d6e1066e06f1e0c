"""Which messages of a branch the model still sees."""

from collections.abc import Sequence

from samovar.chats.records import Cut, Message, Role


def cut_of(branch: Sequence[Message]) -> Cut:
    """A branch's cut is that of its last reply, so each branch keeps its own."""
    return next((m.cut for m in reversed(branch) if m.role is Role.ASSISTANT), Cut())


def in_view(branch: Sequence[Message], cut: Cut) -> list[bool]:
    seen = []
    kept = False
    for position, message in enumerate(branch):
        if message.role is Role.USER:
            kept = bool(message.attachments) and position >= cut.first_document
        seen.append(kept or position >= cut.first)
    return seen

"""Which messages of a branch the model still sees."""

from collections.abc import Sequence

from samovar.conversation.excerpts import as_given, excerpted, listed
from samovar.conversation.messages import Cut, Message, Role, question
from samovar.conversation.parts import Attachment, Document, Image
from samovar.text import counted


def cut_of(branch: Sequence[Message]) -> Cut:
    """A branch's cut is that of its last reply, so each branch keeps its own."""
    return next((m.cut for m in reversed(branch) if m.role is Role.ASSISTANT), Cut())


def _less_long_documents(branch: Sequence[Message]) -> Sequence[Message]:
    """They are searched whatever has left the view, so they keep no turn in it."""
    return as_given(branch, long) if (long := excerpted(branch)) else branch


def in_view(branch: Sequence[Message], cut: Cut) -> list[bool]:
    if not cut.first:
        return [True] * len(branch)
    seen = []
    kept = False
    for position, message in enumerate(_less_long_documents(branch)):
        if message.is_question:
            kept = bool(message.attachments) and position >= cut.first_document
        seen.append(kept or position >= cut.first)
    return seen


def recalling(summary: str) -> list[Message]:
    """What stands in place of the messages that have left."""
    text = f"<summary of our earlier conversation>\n{summary}\n</summary>"
    return [question(text)] if summary else []


def needs_sight(attachments: Sequence[Attachment]) -> Image | None:
    """The first picture, but for pages of a document that has said which it leaves out."""
    pages = tuple(f"{each.name}, page " for each in attachments if isinstance(each, Document))
    pictures = (each for each in attachments if isinstance(each, Image))
    return next((each for each in pictures if not each.name.startswith(pages)), None)


def departures(branch: Sequence[Message], before: Cut, after: Cut) -> str:
    """What a change of cut takes out of view, if anything, as the subject of a sentence."""
    if before == after:
        return ""
    branch = _less_long_documents(branch)
    views = zip(branch, in_view(branch, before), in_view(branch, after), strict=True)
    if not (gone := [message for message, was_seen, is_seen in views if was_seen and not is_seen]):
        return ""
    names = [each.name for message in gone for each in message.attachments]
    messages = counted(len(gone), "earlier message")
    return f"{listed(names)}, with {messages}," if names else messages

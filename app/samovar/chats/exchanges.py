"""Taking one exchange out of a chat, and putting it back. Each runs in its caller's transaction.

An exchange is a question with every version of its reply and their tool steps. The questions that
followed it move up to where it stood, so no other message is lost.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from sqlite3 import Connection

from samovar.chats import catalog, tree
from samovar.chats.records import Chat, StoredMessage
from samovar.chats.titles import UNTITLED, first_line_title
from samovar.conversation.messages import Cut
from samovar.conversation.parts import Document, Excerpts, Part
from samovar.errors import SamovarError

_MARK = "exchange:"  # before a question's id, in place of a chat's among the erasures


@dataclass(frozen=True)
class DeletedExchange:
    """All that Undo needs. It is only ever in memory, so a crash cannot bring the text back."""

    messages: tuple[StoredMessage, ...]  # the question first
    keys: tuple[str, ...]
    changed: tuple[tuple[StoredMessage, StoredMessage], ...]  # later messages, before and after
    position: int  # of the question in its branch
    lengths: dict[int, int]  # by each question that followed: how many messages left its branch
    before: Chat
    after: Chat

    @property
    def chat_id(self) -> str:
        return self.before.id


def delete(db: Connection, message_id: int) -> DeletedExchange:
    """The exchange that has this message. Its text is still to be cleared from the other files."""
    deleted = _remove(db, message_id)
    mark = (_mark(deleted.messages[0].id), deleted.before.created)
    db.execute("REPLACE INTO issued_ids VALUES (?, ?, 'begun')", mark)
    return deleted


def _remove(db: Connection, message_id: int) -> DeletedExchange:
    chat_id, _ = tree.place(db, message_id)
    chat = catalog.read(db, chat_id)
    branch = tree.branch(db, chat_id, message_id)
    # A greeting before the first question is an exchange of its own.
    position = max((n for n, each in enumerate(branch) if each.is_question), default=0)
    first = branch[position]
    gone, depths = [first], {first.id: 1}
    lengths: dict[int, int] = {}
    everything = tree.everything(db, chat_id)
    for message in everything:
        if message.parent_id in depths and message.is_question:
            lengths[message.id] = depths[message.parent_id]
        elif message.parent_id in depths:
            gone.append(message)
            depths[message.id] = depths[message.parent_id] + 1

    kept = {each.text for m in everything if m.id not in depths for each in m.all(Document)}
    documents = {each.name for each in first.all(Document) if each.text not in kept}
    changed = []
    for message, length in _following(everything, lengths):
        parent_id = first.parent_id if message.id in lengths else message.parent_id
        cut = _moved(message.cut, position, -length)
        said = tuple(filter(None, (_less_quotes(part, documents) for part in message.parts)))
        if (new := replace(message, parent_id=parent_id, cut=cut, parts=said)) != message:
            changed.append((message, new))
            tree.rewrite(db, new)
    keys = tuple(tree.key_of(db, message.id) for message in gone)
    tree.delete(db, chat_id, list(depths))
    if chat.leaf_id in depths:
        catalog.update(db, chat_id, leaf_id=_leaf_below(db, chat_id, first.parent_id))

    if chat.title == first_line_title(first.text, first.attachments):  # it quotes the question
        shown = tree.branch(db, chat_id, catalog.read(db, chat_id).leaf_id)
        title = next((first_line_title(m.text, m.attachments) for m in shown), UNTITLED)
        catalog.set_label(db, chat_id, title, chat.folder)
    after = catalog.read(db, chat_id)
    return DeletedExchange(tuple(gone), keys, tuple(changed), position, lengths, chat, after)


def restore(db: Connection, deleted: DeletedExchange) -> None:
    """What has been said since stays, and what was said below the exchange's place follows it."""
    chat, first = catalog.read(db, deleted.chat_id), deleted.messages[0]
    everything = tree.everything(db, chat.id)
    parents = {message.id: message.parent_id for message in everything}
    if first.id in parents:
        return
    is_in_place = all(parents.get(id, 0) == first.parent_id for id in deleted.lengths)
    if not is_in_place or first.parent_id not in {None, *parents}:
        raise SamovarError("The exchange cannot be put back, as one beside it has been deleted.")
    for message, key in zip(deleted.messages, deleted.keys, strict=True):
        tree.insert_as_is(db, chat.id, message, key)
    changed = {old.id: (old, left) for old, left in deleted.changed}
    below = set()
    for message, length in _following(everything, deleted.lengths):
        below.add(message.id)
        new = replace(message, cut=_moved(message.cut, deleted.position, length))
        if message.id in changed:
            old, left = changed[message.id]
            cut = old.cut if message.cut == left.cut else new.cut
            said = old.parts if message.parts == left.parts else new.parts
            new = replace(new, parent_id=old.parent_id, cut=cut, parts=said)
        if new != message:
            tree.rewrite(db, new)
    present = {*parents, *(message.id for message in deleted.messages)}
    went_on_below = chat.leaf_id != deleted.after.leaf_id and chat.leaf_id in below
    if not went_on_below and deleted.before.leaf_id in present:
        catalog.update(db, chat.id, leaf_id=deleted.before.leaf_id)
    if chat.title == deleted.after.title:
        catalog.set_label(db, chat.id, deleted.before.title, chat.folder)
    # The mark stays, so that a backup's cannot have the exchange deleted again after a restore.
    db.execute("UPDATE issued_ids SET erasure = 'done' WHERE id = ?", (_mark(first.id),))


def delete_marked(db: Connection, erasure: str) -> None:
    """Repeats a deletion in a file that may still have the exchange, such as the backup."""
    if erasure.startswith(_MARK):
        query = "SELECT id FROM messages WHERE id = ?"
        for (message_id,) in db.execute(query, (erasure.removeprefix(_MARK),)).fetchall():
            _remove(db, message_id)


def _mark(question_id: int) -> str:
    return f"{_MARK}{question_id}"


def _following(
    everything: Iterable[StoredMessage], lengths: dict[int, int]
) -> Iterable[tuple[StoredMessage, int]]:
    """Those questions and all below them, each with the length that its question has."""
    below = dict(lengths)
    for message in everything:
        if length := below.get(message.id) or below.get(message.parent_id or 0):
            below[message.id] = length
            yield message, length


def _less_quotes(part: Part, documents: set[str]) -> Part | None:
    """A later reply keeps its own words, but not the passages that it was given of these."""
    if not isinstance(part, Excerpts) or documents.isdisjoint(c.document for c in part.coverage):
        return part
    coverage = tuple(each for each in part.coverage if each.document not in documents)
    sources = tuple(each for each in part.sources if each.document not in documents)
    return replace(part, coverage=coverage, sources=sources, findings="") if coverage else None


def _moved(cut: Cut, position: int, by: int) -> Cut:
    """The same messages in view, once so many have come or gone at a position."""
    first, first_document = (
        max(position, each + by) if each > position else each
        for each in (cut.first, cut.first_document)
    )
    # A summary would keep what a deleted exchange said. The next turn writes another.
    return Cut(first, first_document, cut.summary if cut.first <= position else "")


def _leaf_below(db: Connection, chat_id: str, parent_id: int | None) -> int | None:
    """Another version, if there is one, which could not be reached from the parent as a leaf."""
    if parent_id is not None:
        return tree.latest_leaf(db, chat_id, parent_id)
    ids = db.execute("SELECT id FROM messages WHERE chat_id = ?", (chat_id,))
    return max((int(id) for (id,) in ids), default=None)

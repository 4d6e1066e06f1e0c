"""The folder of saved state. Any thread of any process may use it at any time.

Every method raises StateError when the disk or the index fails, and leaves the folder usable.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from samovar.state import index
from samovar.state.budget import Usage, usage_of
from samovar.state.files import HEADER
from samovar.state.index import StateError
from samovar.state.names import Name, child_name, pack
from samovar.state.tree import Chain, Segment, Tree

RECENT_CHECKPOINTS = 4


class StateStore:
    def __init__(self, folder: Path, budget: int | None = None) -> None:
        self.folder = folder
        self.budget = budget

    def chains(self, root: Name, tokens: Sequence[int]) -> list[Chain]:
        with self._tree(write=False) as tree:
            return tree.chains(root, tokens)

    def longest(self, root: Name) -> int:
        with self._tree(write=False) as tree:
            return tree.longest(root)

    def claim(self, owner: str, chain: Chain) -> None:
        """This process also holds the chain, in place of the one before."""
        with self._tree() as tree:
            if not tree.is_erased(owner):
                tree.claim(owner, [segment.name for segment in chain])
            tree.hold(chain[-1].name)

    def claim_with_children(self, owner: str, chain: Chain) -> None:
        with self._tree() as tree:
            if not tree.is_erased(owner):
                tree.claim(owner, [*(each.name for each in chain), *tree.children(chain[-1].name)])

    def add_segment(
        self,
        owner: str,
        root: Name,
        chain: Chain,
        tokens: Sequence[int],
        payload: bytes,
        needs_checkpoint: bool,
    ) -> Segment:
        """Write the segment that follows `chain`, or write it again."""
        parent, begin = (chain[-1].name, chain[-1].end) if chain else (root, 0)
        packed = pack(tokens)
        name = child_name(parent, packed)
        with self._room_for(owner, chain, payload) as tree:
            tree.put_segment(name, parent, packed, payload, needs_checkpoint)
            tree.claim(owner, [*(segment.name for segment in chain), name])
            tree.hold(name)
        end = begin + len(tokens)
        return Segment(name, begin, end, matched=end)

    def add_checkpoint(self, owner: str, chain: Chain, payload: bytes) -> None:
        """Write the checkpoint for the end of `chain`."""
        with self._room_for(owner, chain, payload) as tree:
            tree.put_checkpoint(chain[-1].name, payload)

    def drop_checkpoint(self, name: Name) -> None:
        with self._tree() as tree:
            tree.drop_checkpoint(name)

    def thin_checkpoints(self, owner: str, chain: Chain) -> None:
        """Keep the first and the latest few, and between them one for each doubling of age."""
        marked = [segment for segment in chain if segment.has_checkpoint]
        ages: set[int] = set()
        with self._tree() as tree:
            for segment in marked[1:-RECENT_CHECKPOINTS]:
                age = (chain[-1].end - segment.end).bit_length()
                if age in ages and not tree.is_shared(segment.name, owner):
                    tree.drop_checkpoint(segment.name)
                ages.add(age)

    def add_reply(self, owner: str, key: bytes, reasoning: str, tokens: bytes) -> None:
        """How a reply was sampled, for a client that keeps only its text."""
        with index.transaction(self.folder, write=True) as database:
            row = (key, owner, reasoning, tokens)
            database.execute("REPLACE INTO replies VALUES (?, ?, ?, ?)", row)

    def replies(self, keys: Sequence[bytes]) -> dict[bytes, tuple[str, bytes]]:
        query = "SELECT reasoning, tokens FROM replies WHERE key = ?"
        with index.transaction(self.folder, write=False) as database:
            return {key: row for key in keys for row in database.execute(query, (key,))}

    def usage(self) -> Usage:
        with self._tree(write=False) as tree:
            return self._usage(tree)

    def enforce_budget(self) -> None:
        with self._tree() as tree:
            tree.evict_to(self._usage(tree).allowed)

    def erase(self, *owners: str, for_good: bool = True) -> None:
        """Remove all that only they used, even if the rest has to go with it."""
        try:
            with self._tree() as tree:
                tree.release(owners, for_good=for_good)
        except StateError:
            self.give_up()

    def sweep(self, living_owners: Callable[[], set[str]]) -> None:
        """Remove what a crash left behind, and the state of owners that are gone."""
        with self._tree() as tree:
            # Asked under the lock, so that a chat made meanwhile is not taken for a dead one.
            tree.release(list(tree.owners() - living_owners()), for_good=False)

    def give_up(self) -> None:
        """Delete all saved state. This works on a full disk."""
        try:
            index.delete_everything(self.folder)
        except OSError as error:
            raise StateError(f"Cannot delete {error.filename}: {error.strerror}.") from error

    def _usage(self, tree: Tree) -> Usage:
        return usage_of(self.folder, tree.bytes_used(), self.budget)

    @contextmanager
    def _tree(self, *, write: bool = True) -> Iterator[Tree]:
        with index.transaction(self.folder, write=write) as database:
            yield Tree(database, self.folder)

    @contextmanager
    def _room_for(self, owner: str, chain: Chain, payload: bytes) -> Iterator[Tree]:
        with self._tree() as tree:
            if tree.is_erased(owner) or (chain and not tree.contains(chain[-1].name)):
                raise Superseded
            if chain:
                tree.hold(chain[-1].name)
            allowed = self._usage(tree).allowed - HEADER.size - len(payload)
            # Evicting everything else would be in vain for a file that can never fit.
            fits = allowed >= 0 and tree.evict_to(allowed)
            if fits:
                yield tree
        if not fits:
            raise StateError("it does not fit in the disk budget")


class Superseded(Exception):
    """What was being saved has been deleted meanwhile."""

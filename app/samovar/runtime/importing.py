"""Importing chats with their pictures and documents, which are read as if just attached."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from samovar.chats.importing import import_file
from samovar.chats.importing.attached import Readers
from samovar.chats.importing.report import ImportReport
from samovar.chats.store import ChatStore
from samovar.documents.reading import PictureReader, read_attachments


def import_chats(
    store: ChatStore,
    path: Path,
    progress: Callable[[int, int], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
    on_draft: Callable[[str | None], None] | None = None,
) -> ImportReport:
    with closing(PictureReader()) as pictures:
        readers = Readers(pictures.read, read_attachments)
        return import_file(store, path, progress, cancelled, on_draft, readers)

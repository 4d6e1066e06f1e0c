"""Chats coming in from files, and going out to files or the clipboard."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QStandardPaths, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QWidget

from samovar.chats.store import ChatStore, ChatSummary
from samovar.errors import SamovarError
from samovar.text import counted
from samovar.ui.background import Background
from samovar.ui.notices import Notices

if TYPE_CHECKING:
    from samovar.chats.other_apps import OtherChats

Progress = Callable[[int, int], None]
Job = Callable[[ChatStore, Progress, Callable[[], bool]], str]  # returns what to tell the user

_FILTERS = {"md": "Markdown (*.md)", "json": "JSON (*.json)"}


class ChatTransfer(QObject):
    imported = Signal()  # even after a failure, since what came before it stays
    draft_imported = Signal(object)  # its chat's id, or None for the new chat
    _advanced = Signal(str, int)  # a job's title, and a percentage

    def __init__(self, background: Background, notices: Notices, window: QWidget) -> None:
        super().__init__(window)
        self._background = background
        self._notices = notices
        self._window = window
        self._running: dict[str, threading.Event] = {}  # by title; set to cancel
        self._advanced.connect(self._show_progress)

    def browse_import(self) -> None:
        from samovar.chats import other_apps
        from samovar.ui.dialogs.import_chats import ImportDialog

        def show(found: list[other_apps.OtherChats]) -> None:
            dialog = ImportDialog(found, self._window)
            dialog.found_chosen.connect(self.import_from)
            dialog.file_wanted.connect(self._browse_file)
            dialog.folder_wanted.connect(self._browse_folder)
            dialog.open()

        self._background.run_with_store(other_apps.find, show)

    def _browse_file(self) -> None:
        dialog = self._file_dialog("Import Chats", "Chat exports (*.zip *.json *.jsonl);;All (*)")
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(lambda name: self.import_file(Path(name)))
        dialog.open()

    def _browse_folder(self) -> None:
        dialog = self._file_dialog("Import Chats from a Folder", "")
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(lambda name: self.import_file(Path(name)))
        dialog.open()

    def browse_export(
        self, format: str, chat: ChatSummary | None = None, *more: ChatSummary
    ) -> None:
        """Of every chat, unless some are given."""
        from samovar.chats.exporting import file_name

        ids = [each.id for each in (chat, *more)] if chat else None
        title = f"Export {counted(len(ids), 'Chat')}" if ids else "Export All Chats"
        dialog = self._file_dialog(title, _FILTERS[format])
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(format)
        dialog.selectFile(file_name(chat.title if chat and not more else "Samovar chats", format))
        dialog.fileSelected.connect(lambda name: self.export(Path(name), format, ids))
        dialog.open()

    def import_from(self, *found: "OtherChats") -> None:
        for each in found:
            self.import_file(each.folder, each.app)

    def import_file(self, path: Path, app: str = "") -> None:
        def job(store: ChatStore, progress: Progress, cancelled: Callable[[], bool]) -> str:
            from samovar.runtime.importing import import_chats

            report = import_chats(store, path, progress, cancelled, self.draft_imported.emit)
            return f"{app}: {report.summary}" if app else report.summary

        title = f"Importing from {app} ({path})" if app else f"Importing {path.name}"
        self._start(title, job, then=self.imported.emit)

    def export(self, path: Path, format: str, chat_ids: list[str] | None) -> None:
        def job(store: ChatStore, progress: Progress, cancelled: Callable[[], bool]) -> str:
            from samovar.chats.exporting import export_to_file

            written = export_to_file(store, path, format, chat_ids, progress, cancelled)
            if cancelled() and not written:
                return "The export was stopped, and nothing was written."
            return f"Exported {counted(written, 'chat')} to {path}."

        self._start(f"Exporting to {path.name}", job)

    def copy_as_markdown(self, chat_id: str) -> None:
        from samovar.chats.exporting import export_chat

        def copy(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            self._notices.tell("Copied the chat as Markdown.", brief=True)

        self._background.run_with_store(
            lambda store: export_chat(store, chat_id, "md", with_pictures=False), copy
        )

    def cancel_all(self) -> None:
        for cancel in self._running.values():
            cancel.set()

    def _file_dialog(self, title: str, filters: str) -> QFileDialog:
        folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DownloadLocation)
        dialog = QFileDialog(self._window, title, folder, filters)
        dialog.finished.connect(dialog.deleteLater)
        return dialog

    def _start(self, title: str, job: Job, then: Callable[[], object] = lambda: None) -> None:
        if title in self._running:
            return
        cancel = self._running[title] = threading.Event()
        shown = 0

        def progress(done: int, total: int) -> None:
            nonlocal shown
            if (percent := 100 * done // max(total, 1)) != shown and not cancel.is_set():
                shown = percent
                self._advanced.emit(title, percent)

        def finish(outcome: str | SamovarError) -> None:
            del self._running[title]
            self._notices.dismiss(title)
            if isinstance(outcome, str):
                self._notices.tell(outcome)
            else:
                self._background.failed.emit(outcome)
            then()

        self._notices.tell(f"{title}…", title, [("Stop", cancel.set)])
        self._background.run_with_store(
            lambda store: job(store, progress, cancel.is_set), finish, finish
        )

    def _show_progress(self, title: str, percent: int) -> None:
        if title in self._running and (banner := self._notices.banners.get(title)):
            banner.set_text(f"{title}… {percent}%")

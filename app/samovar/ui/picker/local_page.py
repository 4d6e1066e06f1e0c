"""On this computer."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFileDialog, QMenu, QMessageBox, QWidget

from samovar.errors import SamovarError
from samovar.models.library import listing
from samovar.models.library.local_model import LocalModel
from samovar.models.library.preferences import load_preferences
from samovar.models.memory.fit import Verdict, free_memory, judge_for_list
from samovar.paths import Home
from samovar.runtime.requests import Unload
from samovar.text import format_size
from samovar.ui.background import background_for
from samovar.ui.bridge import Bridge
from samovar.ui.picker.abilities import abilities_of
from samovar.ui.picker.local_card import Details, LocalCard, facts_of, gather_details
from samovar.ui.picker.parts import (
    VERDICT_LOOKS,
    beside_card,
    message_box,
    paragraph,
    say,
    search_field,
)
from samovar.ui.picker.rows import Row, RowList
from samovar.ui.picker.settings_dialog import ModelSettingsDialog
from samovar.ui.widgets import button, row, without_mnemonic

_BATCH_SECONDS = 0.3


class Listed(NamedTuple):
    model: LocalModel
    verdict: Verdict | None  # None for one that is not usable
    loads: bool = True  # until llama.cpp has said otherwise


class LocalPage(QWidget):
    use_requested = Signal(str)
    projector_requested = Signal(object)  # LocalModel
    browse_requested = Signal()
    listed = Signal(int)  # how many models there are, once all are read

    def __init__(self, home: Home, bridge: Bridge | None) -> None:
        super().__init__()
        self._bridge = bridge
        self.current: str | None = None
        self._home = home
        self._background = background_for(home, self)
        self._found: list[Listed] = []
        self._scan: Iterator[Listed] | None = None
        self._wanted: str | None = None
        self._measuring = False

        self.filter = search_field("Filter")
        self.list: RowList[Listed] = RowList("Models on this computer", self._describe)
        self.card = LocalCard()
        self.error = paragraph("danger")
        self.folders = QMenu(self)
        folders = button("Folders…", "quiet", "folder")
        folders.clicked.connect(
            lambda: self.folders.popup(folders.mapToGlobal(folders.rect().bottomLeft()))
        )
        browse = button("Open a file…", "quiet", "file")

        beside_card(self, self.card, self.filter, self.list, self.error, row(browse, folders, None))

        self._background.failed.connect(partial(say, self.error))
        self.filter.textChanged.connect(self._show_list)
        self.filter.returnPressed.connect(self._use)
        self.list.picked.connect(self._show_selected)
        self.list.itemActivated.connect(self._use)
        self.card.use.clicked.connect(self._use)
        self.card.settings.clicked.connect(self._edit_settings)
        self.card.delete.clicked.connect(self._confirm_deletion)
        self.card.get_projector.clicked.connect(self._get_projector)
        self.card.forget.clicked.connect(self._forget)
        browse.clicked.connect(self.browse_requested)

    def refresh(self, select: str | None = None) -> None:
        self._wanted = select
        self._scan = scan = _scan(self._home)
        self._show_list()
        self._read_more(scan, [])
        self._background.run(lambda: load_preferences(self._home).folders, self._show_folders)

    def add_folder(self, folder: str) -> None:
        self._change(partial(listing.add_folder, self._home, Path(folder)))

    def _read_more(self, scan: Iterator[Listed], so_far: list[Listed]) -> None:
        def arrived(batch: list[Listed]) -> None:
            if scan is not self._scan:
                return
            so_far.extend(batch)
            # A list that is already there stays until the new one is whole.
            if not batch or len(so_far) >= len(self._found):
                self._found = sorted(so_far, key=lambda e: (not e.verdict, e.model.name.casefold()))
            if batch:
                self._read_more(scan, so_far)
            else:
                self._scan = None
            self._show_list()
            if not batch:
                self._show_selected()
                self.listed.emit(len(so_far))

        def failed(error: SamovarError) -> None:
            say(self.error, error)
            arrived([])

        self._background.run(partial(_next_batch, scan), arrived, failed)

    def _show_list(self) -> None:
        words = self.filter.text().casefold().split()
        shown = [
            each
            for each in self._found
            if all(word in f"{each.model.name} {each.model.source}".casefold() for word in words)
        ]
        self.list.empty_text = (
            "Looking for models…"
            if self._scan
            else "No model matches."
            if self._found
            else "There is no model on this computer yet.\nGet one, or drop a GGUF file here."
        )
        wanted = next((e for e in shown if str(e.model.path) == self._wanted), None)
        if wanted:
            self._wanted = None
        self.list.show_values(shown, self._describe(wanted).key if wanted else None)

    def _describe(self, listed: Listed) -> Row:
        model, verdict, loads = listed
        key = f"{model.name} {model.path}"
        if not verdict:
            return Row(key, model.name, f"This {model.problem}", "Not usable", dimmed=True)
        detail = f"{facts_of(model)} · {model.source}"
        usable = partial(Row, key, model.name, detail, abilities=abilities_of(model))
        if not loads:
            return usable("Does not load", "danger")
        if str(model.path) == self.current:
            return usable("In use", "accent")
        return usable(verdict.capitalize(), VERDICT_LOOKS[verdict])

    def _selected(self) -> LocalModel | None:
        listed = self.list.selected()
        return listed.model if listed else None

    def _show_selected(self) -> None:
        model = self._selected()
        self.card.setVisible(model is not None)
        if model:
            self.card.show_model(model)
            self._measure(model)

    def _measure(self, model: LocalModel) -> None:
        """One at a time, so that running down the list does not start a process for each row."""

        def arrived(details: Details) -> None:
            self._measuring = False
            if self._selected() is not model:
                self._show_selected()
                return
            self.card.show_details(details)
            for index, (listed, verdict, _) in enumerate(self._found):
                if listed is model:
                    verdict = details.fit.verdict if details.fit else verdict
                    self._found[index] = Listed(model, verdict, loads=not details.failure)
            self._show_list()

        def failed(error: SamovarError) -> None:
            arrived(Details(None, "", str(error), own=False, added=False))

        if not self._measuring:
            self._measuring = True
            self._background.run(partial(gather_details, self._home, model), arrived, failed)

    def _use(self) -> None:
        if (model := self._selected()) and not model.problem:
            self.use_requested.emit(str(model.path))

    def _get_projector(self) -> None:
        if model := self._selected():
            self.projector_requested.emit(model)

    def _edit_settings(self) -> None:
        if model := self._selected():
            dialog = ModelSettingsDialog(self._home, model, self)
            dialog.accepted.connect(self.refresh)
            dialog.open()

    def _confirm_deletion(self) -> None:
        if not (model := self._selected()):
            return
        projector = self.card.details.projector_freed if self.card.details else 0
        what = f"{model.name} and its projector" if projector else model.name
        freed = format_size(model.size + projector)
        text = f"Delete {what}? That frees {freed}. Your chats are kept."
        box = message_box(self, "Delete the model", text)
        delete = box.addButton("Delete", QMessageBox.ButtonRole.DestructiveRole)
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
        delete.clicked.connect(lambda: self._delete(model))
        box.open()

    def _delete(self, model: LocalModel) -> None:
        def delete(_: object = None) -> None:
            self._change(partial(listing.delete_model, self._home, model))

        if self._bridge:  # Windows deletes no file that the engine has mapped
            self._bridge.call(Unload(model.files), delete, partial(say, self.error))
        else:
            delete()

    def _forget(self) -> None:
        if model := self._selected():
            self._change(partial(listing.forget, self._home, model.path))

    def _show_folders(self, folders: list[str]) -> None:
        self.folders.clear()
        self.folders.addAction("Add a folder…", self._browse_for_folder)
        self.folders.addSeparator()
        for folder in folders:
            forget = partial(listing.forget, self._home, Path(folder))
            text = without_mnemonic(f"Stop looking in {folder}")
            self.folders.addAction(text, partial(self._change, forget))

    def _browse_for_folder(self) -> None:
        dialog = QFileDialog(self, "Add a folder of models")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(self.add_folder)
        dialog.open()

    def _change(self, job: Callable[[], None]) -> None:
        say(self.error, "")
        self._background.run(job, lambda _: self.refresh())


def _scan(home: Home) -> Iterator[Listed]:
    free = free_memory()
    for model in listing.list_models(home):
        yield Listed(*judge_for_list(home, model, free))


def _next_batch(scan: Iterator[Listed]) -> list[Listed]:
    """Empty at the end."""
    batch, deadline = [], time.monotonic() + _BATCH_SECONDS
    for listed in scan:
        batch.append(listed)
        if time.monotonic() > deadline:
            break
    return batch

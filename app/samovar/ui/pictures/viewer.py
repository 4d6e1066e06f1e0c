"""A picture at full size, or as large as the screen allows."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QGuiApplication, QImage, QPixmap, QResizeEvent
from PySide6.QtWidgets import QDialogButtonBox, QFileDialog, QLabel, QScrollArea, QWidget

from samovar.conversation.parts import Image
from samovar.documents.signatures import picture_format
from samovar.files import replacing
from samovar.text import one_line
from samovar.ui.dialogs.base import Dialog
from samovar.ui.pictures.decoding import decoder, size_of
from samovar.ui.theme import styled
from samovar.ui.widgets import ElidedLabel, label, row

_AROUND = QSize(60, 140)


class _Canvas(QScrollArea):
    def __init__(self) -> None:
        super().__init__(alignment=Qt.AlignmentFlag.AlignCenter)
        styled(self, "bare")
        self.full = QPixmap()
        self._is_actual = False
        self.setWidget(shown := QLabel(scaledContents=True))
        self._shown = shown

    def show_pixels(self, pixels: QImage) -> None:
        self.full = QPixmap.fromImage(pixels)
        self._shown.setPixmap(self.full)
        self._fit()

    def set_actual_size(self, is_actual: bool) -> None:
        self._is_actual = is_actual
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        size = self.full.size() / self.devicePixelRatioF()
        room = size if self._is_actual else size.boundedTo(self.maximumViewportSize())
        self._shown.resize(size.scaled(room, Qt.AspectRatioMode.KeepAspectRatio))


class PictureViewer(Dialog):
    def __init__(self, picture: Image, parent: QWidget) -> None:
        super().__init__("Picture", parent)
        self._picture = picture
        self.canvas = _Canvas()
        size = size_of(picture)
        self.caption = label(f"{size.width():,} × {size.height():,} pixels", "caption")
        name = styled(ElidedLabel(one_line(picture.name)), "heading")
        self.add_buttons(row((name, 1), self.caption), (self.canvas, 1), saves=False)
        role = QDialogButtonBox.ButtonRole.ActionRole
        self.actual_size = self.buttons.addButton("Actual Size", role)
        self.actual_size.setCheckable(True)
        self.actual_size.toggled.connect(self.canvas.set_actual_size)
        self.buttons.addButton("Copy", role).clicked.connect(self._copy)
        self.buttons.addButton("Save As…", role).clicked.connect(self._browse)
        wanted = (size / self.devicePixelRatioF() + _AROUND).expandedTo(QSize(480, 320))
        self.resize(wanted.boundedTo(self.screen().availableSize() * 0.9))
        decoder().decode(picture, size, self, self.canvas.show_pixels)

    def save(self, path: str) -> None:
        try:
            with replacing(Path(path)) as new:
                new.write_bytes(self._picture.data)
        except OSError as error:
            self.caption.setText(f"It was not saved: {error.strerror}.")

    def _copy(self) -> None:
        QGuiApplication.clipboard().setPixmap(self.canvas.full)

    def _browse(self) -> None:
        suffix = "jpg" if picture_format(self._picture.data) == "JPEG" else "png"
        dialog = QFileDialog(self, "Save the Picture", str(Path.home()), f"Pictures (*.{suffix})")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)
        dialog.selectFile(f"picture.{suffix}")
        dialog.fileSelected.connect(self.save)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

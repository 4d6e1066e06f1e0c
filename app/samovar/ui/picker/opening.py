"""A model that the user picked, dropped or opened: check it, ask what must be asked, and go on."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFileDialog, QWidget

from samovar.errors import SamovarError
from samovar.models.library.listing import MODEL_FILE, add_file, find_files
from samovar.models.library.local_model import LocalModel
from samovar.models.resolve import locate, note_used, usable
from samovar.models.settings.repairs import Question
from samovar.models.settings.values import save_values, saved_values, settle
from samovar.paths import Home
from samovar.ui.background import background_for
from samovar.ui.picker.parts import (
    DIALOG,
    SavingDialog,
    choices,
    lay_out,
    message_box,
    paragraph,
    say,
)
from samovar.ui.theme import scaled
from samovar.ui.widgets import LayoutPart, label, row

OnChosen = Callable[[str], object]

_PROMPTS = {
    Question.PRE_TOKENIZER: "Which family is it built on?",
    Question.TEMPLATE: "Which prompt format was it trained with?",
}


def is_model_file(path: str | Path) -> bool:
    """Whether the user means it as a model. It may be a broken one."""
    name = Path(path).name
    return bool(MODEL_FILE.fullmatch(name)) or name.endswith(".safetensors")


def browse_for_model(home: Home, parent: QWidget, on_chosen: OnChosen) -> None:
    dialog = QFileDialog(parent, "Open a model", filter="GGUF models (*.gguf);;All files (*)")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda path: open_model_file(home, path, parent, on_chosen))
    dialog.open()


def open_model_file(home: Home, path: str | Path, parent: QWidget, on_chosen: OnChosen) -> None:
    """Returns at once. `on_chosen` gets the model's path if and when it is ready for a chat."""
    background = background_for(home, parent)

    def checked(outcome: tuple[LocalModel, tuple[Question, ...]]) -> None:
        background.deleteLater()
        model, questions = outcome
        if questions:
            dialog = QuestionDialog(home, model, questions, parent)
            dialog.accepted.connect(lambda: open_model_file(home, model.path, parent, on_chosen))
            dialog.open()
        else:
            on_chosen(str(model.path))

    def failed(error: SamovarError) -> None:
        background.deleteLater()
        message_box(parent, "This model cannot be used", str(error)).open()

    background.run(partial(_check, home, str(path)), checked, failed)


def _check(home: Home, path: str) -> tuple[LocalModel, tuple[Question, ...]]:
    model = usable(locate(home, path))
    questions = settle(home, model, saved_values(home, model)).questions
    if not questions:
        if all(found.path != model.path for found in find_files(home)):
            add_file(home, model.path)
        note_used(home, str(model.path))
    return model, questions


class QuestionDialog(SavingDialog):
    def __init__(
        self, home: Home, model: LocalModel, questions: tuple[Question, ...], parent: QWidget
    ) -> None:
        super().__init__(home, "Before the first chat", parent, save="Continue")
        self._model = model
        self.answers: dict[Question, QComboBox] = {}
        self.error = paragraph("danger")
        self.save.setDefault(True)
        self.save.setEnabled(False)

        name = paragraph("heading")
        lacks = " and ".join(question.lack for question in questions)
        about = (
            f"This file {lacks}, and its vocabulary does not tell. The page that it came from "
            "should say. A wrong choice makes replies worse; you can change it in the model's "
            "settings. The file itself is not changed."
        )
        parts: list[LayoutPart] = [name, label(about, "muted", wrap=True)]
        for question in questions:
            choice = self.answers[question] = choices(question.choices, "Choose…")
            choice.setAccessibleName(_PROMPTS[question])
            choice.setMaxVisibleItems(12)
            choice.currentIndexChanged.connect(self._enable)
            parts += (6, label(_PROMPTS[question]), choice)
        actions = row(None, self._cancel, self.save)
        layout = lay_out(self, *parts, self.error, None, 8, actions, margins=DIALOG)
        say(name, model.name)
        self.resize(scaled(480), layout.totalHeightForWidth(scaled(480)))

        self._background.failed.connect(partial(say, self.error))
        self.save.clicked.connect(self._save)

    def _enable(self) -> None:
        self.save.setEnabled(all(each.currentIndex() >= 0 for each in self.answers.values()))

    def _save(self) -> None:
        home, model = self._home, self._model
        values = {str(question): each.currentData() for question, each in self.answers.items()}
        self._accept_after(lambda: save_values(home, model, saved_values(home, model) | values))

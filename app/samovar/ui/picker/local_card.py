"""All about the selected model on this computer."""

from typing import NamedTuple

from PySide6.QtWidgets import QFrame

from samovar.errors import SamovarError
from samovar.models.gguf.header import read_header
from samovar.models.hub.missing_projector import may_have_projector
from samovar.models.library.listing import files_to_delete, is_own
from samovar.models.library.local_model import LocalModel
from samovar.models.library.preferences import load_preferences
from samovar.models.library.sources import ADDED
from samovar.models.memory.fit import Fit, Verdict, measure
from samovar.models.resolve import configure
from samovar.models.speed.computer import describe_speed, this_computer
from samovar.paths import Home
from samovar.text import format_size
from samovar.ui.icons import icon_button
from samovar.ui.picker.abilities import AbilityLine, abilities_of
from samovar.ui.picker.memory_bar import MemoryBar
from samovar.ui.picker.parts import VERDICT_LOOKS, fill_card, paragraph, say
from samovar.ui.theme import styled
from samovar.ui.widgets import ElidedLabel, button, row, tooltip


class Details(NamedTuple):
    fit: Fit | None
    notes: str
    failure: str
    own: bool
    added: bool  # the user added this very file
    speed: float = 0  # tokens a second
    may_get_projector: bool = False
    projector_freed: int = 0  # bytes, if the model were deleted


def gather_details(home: Home, model: LocalModel) -> Details:
    """For another thread."""
    preferences = load_preferences(home)
    added = model.source == ADDED and str(model.path) in (*preferences.files, preferences.last_used)
    fit, notes, failure, speed, may_get = None, [], "", 0.0, False
    if not model.problem:
        try:
            configured = configure(home, model, preferences=preferences)
            repaired = configured.repaired
            notes = [*repaired.notes]
            notes += [f"The file {each.lack}. Samovar will ask." for each in repaired.questions]
            fit = measure(home, configured)
            if not configured.spec.settings.devices:  # others than the usual are not foreseen
                speed = this_computer(home).tokens_per_second(model.size, model.read_per_token)
            has_none = not (configured.spec.projector or configured.spec.settings.projector)
            may_get = has_none and may_have_projector(home, model)
        except SamovarError as error:
            failure = str(error)
    own = is_own(home, model)
    projectors = files_to_delete(home, model)[len(model.files) :] if own else []
    freed = sum(read_header(home, path).size for path in projectors)
    return Details(fit, " ".join(notes), failure, own, added, speed, may_get, freed)


def facts_of(model: LocalModel) -> str:
    context = model.context or 0
    unit = 1000 if context % 1000 == 0 else 1024
    tokens = f"{context / unit:,.0f}K" if context >= 1024 else str(context)
    facts = (
        format_size(model.size),
        model.header.quantization,
        context and f"{tokens} context",
    )
    return " · ".join(fact for fact in facts if fact)


class LocalCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.details: Details | None = None
        self.name = paragraph("heading")
        self._abilities = AbilityLine()
        self._facts = paragraph("muted")
        self._path = styled(ElidedLabel(), "caption")
        self.verdict = paragraph()
        self._bar = MemoryBar()
        self.advice = paragraph("muted")
        self.notes = paragraph("caption")
        self.use = button("Use this model", "primary")
        self.settings = button("Settings…", icon_name="sliders")
        self.get_projector = button("Get its projector, to see pictures", icon_name="eye")
        self.delete = icon_button("trash", "Delete the file")
        self.forget = icon_button("close", "Remove from this list, and keep the file")

        facts = (self.verdict, self._bar, self.advice, self.notes)
        actions = row(self.settings, None, self.forget, self.delete)
        heading = (self.name, self._facts, self._abilities, self._path)
        fill_card(self, heading, *facts, None, self.get_projector, actions, self.use)

    def show_model(self, model: LocalModel) -> None:
        self.details = None
        say(self.name, model.name)
        self._abilities.show_abilities(() if model.problem else abilities_of(model))
        shards = f"{len(model.files)} files" if len(model.files) > 1 else ""
        say(self._facts, " · ".join(filter(None, (facts_of(model), shards))))
        self._path.setText(f"{model.source}: {model.path.parent}")
        self._path.setToolTip(tooltip(str(model.path)))
        if model.problem:
            say(self.verdict, "Not usable", "danger")
        else:
            say(self.verdict, "Measuring…", "muted")
        say(self.advice, model.problem and f"This {model.problem}.")
        for part in (self._bar, self.notes, self.get_projector, self.delete, self.forget):
            part.hide()
        self.use.setEnabled(not model.problem)
        self.settings.setEnabled(not model.problem)

    def show_details(self, details: Details) -> None:
        self.details = details
        self.get_projector.setVisible(details.may_get_projector)
        if fit := details.fit:
            say(self.verdict, fit.verdict.capitalize(), VERDICT_LOOKS[fit.verdict])
            is_known = details.speed and fit.verdict is not Verdict.TOO_LARGE
            speed = f" Expect {describe_speed(details.speed)} here." if is_known else ""
            say(self.advice, fit.describe() + speed)
            self._bar.show_fit(fit)
        elif details.failure:
            say(self.verdict, "Does not load", "danger")
            say(self.advice, details.failure)
        say(self.notes, details.notes)
        self.delete.setVisible(details.own)
        self.forget.setVisible(details.added and not details.own)

"""Get more: the catalogue, a search of the hub, or a pasted link.

Nothing is asked of the network until the user searches or presses a button.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFrame, QWidget

from samovar.errors import ModelError, SamovarError
from samovar.models.hub.catalogue import Suggestion, suggest
from samovar.models.hub.client import Hub, NeedsToken, Reference, SearchResult, parse_reference
from samovar.models.hub.offers import Offer, choose_offer, find_offers
from samovar.models.memory.fit import Verdict, comfortable_size, room_for_models, rough_verdict
from samovar.models.speed.computer import describe_speed, this_computer
from samovar.paths import Home
from samovar.text import counted, format_size
from samovar.ui.background import background_for
from samovar.ui.picker.abilities import Ability, AbilityLine, abilities_of
from samovar.ui.picker.parts import (
    VERDICT_LOOKS,
    beside_card,
    fill_card,
    paragraph,
    say,
    search_field,
)
from samovar.ui.picker.rows import Row, RowList
from samovar.ui.widgets import button, label, row


class Candidate(NamedTuple):
    reference: Reference
    row: Row
    suggestion: Suggestion | None = None


class HubPage(QWidget):
    download_requested = Signal(object)  # Offer
    use_requested = Signal(str)  # the path of a suggested model that is here already
    token_requested = Signal()

    def __init__(self, home: Home, hub: Hub) -> None:
        super().__init__()
        self._home = home
        self._hub = hub
        self._background = background_for(home, self)
        self._free = 0
        self._suggested: list[Candidate] = []
        self._wanted: str | None = None
        self._offers: list[Offer] = []
        self._searches = 0  # these count requests, so that a late answer is dropped
        self._lookups = 0

        self.query = search_field("Search Hugging Face, or paste a name or a link")
        self.search = button("Search")
        self._section = label("", "section", wrap=True)
        self.list: RowList[Candidate] = RowList("Models to download", lambda each: each.row)
        token = button("Hugging Face token…", "quiet", "key")

        self._name = paragraph("heading")
        self._repo = paragraph("caption")
        self._about = paragraph("muted")
        self._abilities = AbilityLine()
        self.choices = QComboBox()
        self.choices.setAccessibleName("Quantization")
        self.choices.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.verdict = paragraph()
        self.advice = paragraph("muted")
        self.error = paragraph("danger")
        self.add_token = button("Add a token…", icon_name="key")
        self.other_sizes = button("Other sizes…")
        self.download = button("Download", "primary")

        self._card = QFrame()
        facts = (self.choices, self.verdict, self.advice, self.error)
        actions = (row(self.other_sizes, self.add_token, None), self.download)
        heading = (self._name, self._repo, self._about, self._abilities)
        fill_card(self._card, heading, *facts, None, *actions)
        searching = row(self.query, self.search)
        beside_card(self, self._card, searching, self._section, self.list, row(token, None))

        self.query.returnPressed.connect(self._search)
        self.search.clicked.connect(self._search)
        self.query.textChanged.connect(lambda text: None if text else self._search())
        self.list.picked.connect(self._show_selected)
        self.choices.currentIndexChanged.connect(self._show_offer)
        self.other_sizes.clicked.connect(lambda: self._look_up())
        self.download.clicked.connect(self._download)
        token.clicked.connect(self.token_requested)
        self.add_token.clicked.connect(self.token_requested)

    def refresh(self) -> None:
        def look() -> tuple[int, list[Suggestion]]:
            computer = this_computer(self._home)
            return computer.free, suggest(self._home, computer)

        def show(found: tuple[int, list[Suggestion]]) -> None:
            self._free, suggestions = found
            self._suggested = [*map(_suggested, suggestions)]
            if not self.query.text().strip():
                before = self.list.selected()
                self._search()
                if self.download.isEnabled() and not self._offers and before:
                    self._show_selected()  # it may have been installed, or deleted

        if not self._suggested:
            self.list.empty_text = "Measuring this computer…"
        self._background.run(look, show)

    def point_to(self, repo: str) -> None:
        """Selects that one of the catalogue, once that is listed."""
        self._wanted = repo
        self.query.clear()

    def try_again(self) -> None:
        if self.error.text():
            self._look_up()

    def _search(self) -> None:
        self._searches += 1
        number, words = self._searches, self.query.text().strip()

        def show(section: str, found: list[Candidate], empty: str = "") -> None:
            if number == self._searches:
                self._section.setText(section)
                self.list.empty_text = empty
                self.list.show_values(found, self._wanted)
                self._wanted = None if found else self._wanted

        def arrived(results: list[SearchResult]) -> None:
            show("Most downloaded first", [*map(_result, results)], "No GGUF model matches.")

        if not words:
            section = f"Best first, for this computer’s speed and {format_size(self._free)} free"
            show(section if self._suggested else "", self._suggested, "Measuring this computer…")
            return
        show("Hugging Face", [], "Searching…")
        if reference := parse_reference(words):
            shown = Row(str(reference), reference.repo, reference.wanted or "Every quantization")
            show("Hugging Face", [Candidate(reference, shown)])
        elif "://" in words:
            show("Hugging Face", [], "That is not a link to a model at huggingface.co.")
        else:
            search = partial(self._hub.search, words)
            self._background.run(
                search, arrived, lambda error: show("Hugging Face", [], str(error))
            )

    def _show_selected(self) -> None:
        self._lookups += 1
        self._show_offers([])
        candidate = self.list.selected()
        self._card.setVisible(candidate is not None)
        if not candidate:
            return
        suggestion, repo = candidate.suggestion, candidate.reference.repo
        model = suggestion.model if suggestion else None
        say(self._name, model.name if model else repo.partition("/")[2])
        say(self._repo, f"{repo} · {model.licence}" if model else repo)
        say(self._about, model and model.about)
        self._abilities.show_abilities(abilities_of(model) if model else ())
        if suggestion:
            self._show_suggestion(suggestion)
        else:
            self._look_up()

    def _look_up(self, then: Callable[[], None] = lambda: None) -> None:
        if not (candidate := self.list.selected()):
            return
        self._lookups += 1
        number, (reference, _, suggestion) = self._lookups, candidate

        def ask() -> tuple[list[Offer], int]:
            return find_offers(self._hub, reference), room_for_models(self._home)

        def arrived(found: tuple[list[Offer], int]) -> None:
            if number != self._lookups:
                return
            offers, self._free = found
            self._show_offers(offers)
            try:
                if suggestion:
                    chosen = suggestion.model.choose(offers, self._free)
                else:
                    chosen = choose_offer(offers, reference.wanted, self._free)
            except ModelError as error:
                say(self.error, error)
            else:
                self.choices.setCurrentIndex(offers.index(chosen))
                then()

        def failed(error: SamovarError) -> None:
            if number == self._lookups:
                self._show_offers([])
                say(self.error, error)
                self.add_token.setVisible(isinstance(error, NeedsToken))
                self.download.setText("Try again")

        self._show_offers([])
        say(self.advice, "Asking Hugging Face…")
        self.download.setEnabled(False)
        self.other_sizes.hide()
        self._background.run(ask, arrived, failed)

    def _show_offers(self, offers: list[Offer]) -> None:
        for part in (self.verdict, self.advice, self.error):
            say(part, "")
        self.add_token.hide()
        self.other_sizes.hide()
        self.download.setText("Download")
        self.download.setEnabled(True)
        self.choices.clear()
        self._offers = offers
        labels = [offer.quantization for offer in offers]
        for offer in offers:
            name = offer.quantization if labels.count(offer.quantization) == 1 else offer.name
            verdict = rough_verdict(offer.whole_size, self._free)
            self.choices.addItem(f"{name} · {format_size(offer.size)} · {verdict}")
        self.choices.setVisible(bool(offers))

    def _show_offer(self, index: int) -> None:
        if index < 0:
            return
        offer, candidate = self._offers[index], self.list.selected()
        say(self.error, "")
        advice = f"At {offer.quantization} it takes {format_size(offer.size)}"
        if offer.projector:
            advice += f", and its projector {format_size(offer.projector.size)}"
        if offer.converts:
            advice += f". Samovar downloads {format_size(offer.download_size)} and converts it"
        if candidate and (known := candidate.suggestion):
            speed = known.tokens_per_second * known.model.size / max(offer.size, 1)
            advice += f". Expect {describe_speed(speed)} here"
        else:
            self._abilities.show_abilities([Ability.SEES] if offer.projector else [])
        self._advise(rough_verdict(offer.whole_size, self._free), f"{advice}.")

    def _show_suggestion(self, suggestion: Suggestion) -> None:
        model = suggestion.model
        advice = f"Expect {describe_speed(suggestion.tokens_per_second)} here"
        if not suggestion.is_quick:
            advice += ", and a wait while it thinks" if model.thinks_first else ", which is slow"
        if suggestion.installed:
            advice += ". It is on this computer already."
            self.download.setText("Use this model")
        else:
            what = model.quantization + (" with its projector" if model.projector else "")
            advice += f". The download is about {format_size(model.download_size)}, for {what}."
        self._advise(suggestion.verdict, advice)
        self.other_sizes.show()

    def _advise(self, verdict: Verdict, advice: str) -> None:
        say(self.verdict, verdict.capitalize(), VERDICT_LOOKS[verdict])
        if verdict is not Verdict.FITS:
            advice += f" A file of up to {format_size(comfortable_size(self._free))} would fit."
        say(self.advice, advice)

    def _download(self) -> None:
        candidate = self.list.selected()
        if self._offers:
            self.download_requested.emit(self._offers[self.choices.currentIndex()])
        elif not candidate or not candidate.suggestion or self.error.text():
            self._look_up()
        elif candidate.suggestion.installed:
            self.use_requested.emit(candidate.suggestion.installed)
        else:
            self._look_up(self._download)


def _suggested(each: Suggestion) -> Candidate:
    model = each.model
    speed = describe_speed(each.tokens_per_second)
    detail = f"{format_size(model.download_size)} · {speed} · {model.licence}"
    tag, tone = each.verdict.capitalize(), str(VERDICT_LOOKS[each.verdict])
    if each.installed:
        tag, tone = "Installed", "accent"
    elif each.verdict is Verdict.FITS and not each.is_quick:
        tag, tone = "Slow here", "warning"
    shown = Row(model.repo, model.name, detail, tag, tone, abilities=abilities_of(model))
    return Candidate(Reference(model.repo), shown, each)


def _result(each: SearchResult) -> Candidate:
    owner, _, name = each.repo.rpartition("/")
    detail = f"{owner} · {counted(each.downloads, 'download')}"
    shown = Row(each.repo, name, detail, "Gated" if each.gated else "")
    return Candidate(Reference(each.repo), shown)

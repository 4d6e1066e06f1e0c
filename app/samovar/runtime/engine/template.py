"""A model's chat template, with the date under our control."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time

from samovar import _engine
from samovar._engine import Ending
from samovar.errors import ModelError

Turn = tuple[str, str, str]  # role, text, reasoning

# llama.cpp's own function always reads the clock. This one hides it, and is handed the date.
_PINNED_STRFTIME = (
    "{% macro strftime_now(pattern) %}{% set filled = namespace(text=pattern) %}"
    "{% for pair in pinned_date | default([]) %}"
    "{% set filled.text = filled.text.replace(pair[0], pair[1]) %}"
    "{% endfor %}{{ filled.text }}{% endmacro %}{{ '' }}"
)
_DIRECTIVE = re.compile(r"%-?[aAbBcdDeFHIjmMpSTuwxXyYzZ]")


def _formatted(moment: datetime, directive: str) -> str:
    # Not every C library knows the flag that drops padding.
    padded = moment.strftime(directive.replace("-", ""))
    return (padded.lstrip("0 ") or "0") if "-" in directive else padded


class Template:
    def __init__(self, model: _engine.Model, source: str) -> None:
        self._directives = sorted(set(_DIRECTIVE.findall(source)))
        if "strftime_now" in source:
            source = _PINNED_STRFTIME + source
        try:
            self._template = _engine.ChatTemplate(model, source)
        except _engine.EngineError as error:
            raise ModelError(f"The model's chat template cannot be used: {error}.") from error
        plain = self._probe("2001-02-03", thinking=True)
        self.prints_date = plain != self._probe("2002-03-04", thinking=True)
        self.can_think = plain != self._probe("2001-02-03", thinking=False)

    def render(
        self, turns: Sequence[Turn], ending: Ending, day: str, thinking: bool
    ) -> _engine.Rendering:
        moment = datetime.combine(date.fromisoformat(day), time())
        arguments = {
            "date_string": moment.strftime("%d %b %Y"),
            "datetime": moment.strftime("%b %d %Y"),
            "pinned_date": [(code, _formatted(moment, code)) for code in self._directives],
        }
        encoded = {name: json.dumps(value) for name, value in arguments.items()}
        try:
            return self._template.render(turns, ending, thinking, encoded)
        except _engine.EngineError as error:
            reason = str(error).strip().splitlines()[-1]
            raise ModelError(f"The model's chat template rejects this chat: {reason}") from error

    def _probe(self, day: str, thinking: bool) -> list[tuple[str, bool]]:
        question = ("user", "Hello", "")
        chats = [question], [("system", "Be brief.", ""), question]
        parts = self.render(chats[0], Ending.NEW_REPLY, day, thinking).parts
        with suppress(ModelError):  # some templates take no system prompt
            parts += self.render(chats[1], Ending.NEW_REPLY, day, thinking).parts
        return parts

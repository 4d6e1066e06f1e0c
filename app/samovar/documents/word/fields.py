"""Fields: an instruction that Word hides, and then the result that it shows."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from samovar.documents.notation import symbol_font, symbols
from samovar.documents.office.package import NOTHING, W, child, is_on, number, value

_WORD = re.compile(r'"([^"]*)"|(\S+)')


@dataclass
class Field:
    form: Element  # the settings of a form's check box or list
    instruction: str = ""
    in_result: bool = False
    link: str = ""

    @property
    def words(self) -> list[str]:
        return [quoted or bare for quoted, bare in _WORD.findall(self.instruction)] or [""]

    @property
    def kind(self) -> str:
        return self.words[0].upper()

    def begin_result(self) -> None:
        self.in_result = True
        if self.kind == "HYPERLINK" and (words := self.words[1:]) and words[0][:1] != "\\":
            self.link = address(words[0].replace("\\\\", "\\"), self._switch("\\l"))

    def unstored_result(self) -> str:
        """What Word works out whenever it draws the field."""
        if (box := child(self.form, "checkBox")) is not NOTHING:
            chosen = "default" if child(box, "checked") is NOTHING else "checked"
            return "☒" if is_on(box, chosen) else "☐"
        if entries := (choices := child(self.form, "ddList")).findall(W + "listEntry"):
            place = number(value(choices, "result", value(choices, "default")))
            return entries[min(place, len(entries) - 1)].get(W + "val", "")
        if self.in_result:
            return ""
        match self.kind, self.words[1:]:
            case "SYMBOL", [code, *_] if re.fullmatch(r"[1-9]\d{1,3}|0x[\da-fA-F]{2,3}", code):
                return symbols(symbol_font(self._switch("\\f")), chr(int(code, 0)))
            case "MACROBUTTON", [_, *shown]:
                return " ".join(shown)
            case "EQ", _:
                formula = self.instruction.strip()[2:].strip()
                return re.sub(r"\\[fF]\(([^(),;]*)[,;]([^()]*)\)", r"$\\frac{\1}{\2}$", formula)
        return ""

    def _switch(self, name: str) -> str:
        return dict(zip(self.words, self.words[1:], strict=False)).get(name, "")


def address(target: str, anchor: str | None) -> str:
    """A link within the document has none."""
    return f"{target}#{anchor}" if target and anchor else target

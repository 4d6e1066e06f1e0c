"""A run of paragraphs and tables: the body, a header, a note or a text box."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from samovar.documents.content import Heading
from samovar.documents.notation import NOT_READ, Piece, symbol_font, symbols, written
from samovar.documents.office import drawings, equations
from samovar.documents.office.package import NOTHING, M, Package, R, W, child, local_name
from samovar.documents.word import tables
from samovar.documents.word.fields import Field, address
from samovar.documents.word.lists import Lists
from samovar.documents.word.styles import RunFormat, Styles

_P, _R, _T, _RUN_PROPERTIES = W + "p", W + "r", W + "t", W + "rPr"
_UNSEEN = {"del", "moveFrom", "pPr", "rPr", "sdtPr", "sdtEndPr", "sectPr", "rubyPr"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTE_PREFIXES = {"footnote": "", "endnote": "e", "comment": "c"}
_LONGEST_QUOTE = 100


class Shared:
    """What all the stories of a document have in common."""

    def __init__(self, package: Package, main: str) -> None:
        self.package = package
        self.styles = Styles(package.xml(package.related(main, "styles")))
        self.lists = Lists(package.xml(package.related(main, "numbering")), self.styles)
        # The label of each note that was referred to, by kind and id.
        self.notes: dict[str, dict[str, str]] = {kind: {} for kind in _NOTE_PREFIXES}
        self.quotes: dict[str, str] = {}  # the words that each comment is about


class Story:
    def __init__(self, shared: Shared, part: str, *, on_every_page: bool = False) -> None:
        self._shared = shared
        self._part = part
        self._on_every_page = on_every_page
        self._pieces: list[Piece] = []
        self._boxes: list[Element] = []  # text boxes, which follow the paragraph that holds them
        self._fields: list[Field] = []  # the open ones, which can span paragraphs
        self._quoting: set[str] = set()

    def blocks(self, parent: Element) -> Iterator[str]:
        yield from self._blocks(parent)
        yield from self._end_paragraph("")

    def _blocks(self, parent: Element) -> Iterator[str]:
        for element in parent:
            if element.tag == _P:
                yield from self._paragraph(element)
            elif (name := local_name(element)) == "tbl":
                yield from self._end_paragraph("")
                if table := tables.text(element, self.blocks):
                    yield table
            elif name == "altChunk":
                yield NOT_READ
            elif name == "AlternateContent":
                yield from self._blocks(_alternative(element))
            elif name in ("r", "oMath", "oMathPara", "commentRangeStart", "commentRangeEnd"):
                self._inline(element, RunFormat(), "")
            elif name not in _UNSEEN:
                yield from self._blocks(element)

    def _paragraph(self, paragraph: Element) -> Iterator[str]:
        properties = child(paragraph, "pPr")
        format = self._shared.styles.paragraph(properties)
        earlier = len(self._pieces)
        for element in paragraph:
            self._inline(element, format.runs, "")
        mark = child(properties, "rPr")
        if mark.find(W + "del") is not None or mark.find(W + "moveFrom") is not None:
            return  # what is left of it runs on into the next paragraph
        is_empty = len(self._pieces) == earlier
        if is_empty and (
            self._shared.styles.run(format.runs, mark).hidden
            or child(properties, "sectPr") is not NOTHING
        ):
            return
        level, label = self._shared.lists.count(format)
        indent = "#" * format.heading + " " if format.heading else "   " * level
        yield from self._end_paragraph(indent + (label and label + " "), label not in ("", "-"))

    def _end_paragraph(self, prefix: str, even_if_empty: bool = False) -> Iterator[str]:
        text, boxes = written(self._pieces).strip(), self._boxes
        self._pieces, self._boxes = [], []
        for key in self._quoting:
            self._shared.quotes[key] += " "
        if text or even_if_empty:
            block = (prefix + text).rstrip()
            yield Heading(block) if prefix.startswith(("# ", "##")) else block
        for box in boxes:
            yield from Story(self._shared, self._part).blocks(box)

    def _inline(self, element: Element, format: RunFormat, link: str) -> None:
        if (tag := element.tag) == _T:
            text = element.text or ""
            self._add(symbols(font, text) if (font := format.symbol_font) else text, format, link)
            return
        if tag == _R:
            if (properties := element.find(_RUN_PROPERTIES)) is not None:
                format = self._shared.styles.run(format, properties)
        elif (name := local_name(element)) in _UNSEEN:
            return
        elif name == "hyperlink":
            target = self._shared.package.address(self._part, element.get(R + "id"))
            link = address(target, element.get(W + "anchor"))
        elif name == "AlternateContent":
            element = _alternative(element)
        elif name == "fldSimple":
            self._fields.append(Field(NOTHING, element.get(W + "instr", "")))
            if len(element):
                self._fields[-1].begin_result()
            for each in element:
                self._inline(each, format, link)
            self._end_field(format, link)
            return
        elif name == "ruby":  # a reading, set above its word
            self._inline(child(element, "rubyBase"), format, link)
            self._add(f"({''.join(child(element, 'rt').itertext()).strip()})", format, link)
            return
        elif self._leaf(name, element, format, link):
            return
        for each in element:
            if each.tag != _RUN_PROPERTIES:
                self._inline(each, format, link)

    def _leaf(self, name: str, element: Element, format: RunFormat, link: str) -> bool:
        """False for an element that only holds others."""
        on_the_line, key = RunFormat(format.hidden), element.get(W + "id", "")
        if name in _CHARACTERS:
            self._add(_CHARACTERS[name], on_the_line, link)
        elif name == "sym":
            font, sign = symbol_font(element.get(W + "font", "")), element.get(W + "char", "20")
            sign = chr(int(sign, 16)).encode(errors="replace").decode()
            self._add(symbols(font, sign) if font else sign, format, link)
        elif element.tag == M + "oMath":
            if formula := equations.latex(element).strip():
                gap = " " if self._pieces and self._pieces[-1].text.endswith("$") else ""
                self._add(f"{gap}${formula}$", on_the_line, link)
        elif name == "fldChar":
            self._step_field(element, format, link)
        elif name == "instrText":
            if self._fields and not self._fields[-1].in_result:
                self._fields[-1].instruction += element.text or ""
        elif name in ("drawing", "pict", "object"):
            if boxes := list(_text_boxes(element)):
                self._boxes += [] if format.hidden else boxes
            else:
                text = drawings.describe(element, self._shared.package, self._part)
                self._add(text, on_the_line, link)
        elif name == "commentRangeStart":
            self._quoting.add(key)
            self._shared.quotes[key] = ""
        elif name == "commentRangeEnd":
            self._quoting.discard(key)
        elif (kind := name.removesuffix("Reference")) in _NOTE_PREFIXES:
            if kind == "comment" or not format.hidden:  # some writers hide a comment's anchor
                labels = self._shared.notes[kind]
                label = labels.setdefault(key, f"[^{_NOTE_PREFIXES[kind]}{len(labels) + 1}]")
                self._pieces.append(Piece(label))
        else:
            return False
        return True

    def _step_field(self, marker: Element, format: RunFormat, link: str) -> None:
        step = marker.get(W + "fldCharType")
        if step == "begin":
            self._fields.append(Field(child(marker, "ffData")))
        elif step == "separate" and self._fields:
            self._fields[-1].begin_result()
        elif step == "end":
            self._end_field(format, link)

    def _end_field(self, format: RunFormat, link: str) -> None:
        if self._fields:
            field = self._fields.pop()
            text = "#" if self._is_page_number(field) else field.unstored_result()
            self._add(text, format, link)

    def _is_page_number(self, field: Field) -> bool:
        return self._on_every_page and field.kind == "PAGE"

    def _add(self, text: str, format: RunFormat, link: str) -> None:
        if not text or format.hidden:
            return
        for field in self._fields:
            if not field.in_result or self._is_page_number(field):
                return
            link = field.link or link
        self._pieces.append(Piece(text, format.script, format.struck, link))
        for key in list(self._quoting):
            quote = self._shared.quotes[key] = self._shared.quotes[key] + text
            if len(quote) > _LONGEST_QUOTE:
                self._shared.quotes[key] = quote[:_LONGEST_QUOTE] + "…"
                self._quoting.remove(key)


def _alternative(choices: Element) -> Element:
    """The same content twice: for new readers, then for old ones."""
    first = choices[0] if len(choices) else NOTHING
    understood = first.get("Requires", "").startswith(("wp", "w14", "a14", "c"))
    return first if understood or len(choices) < 2 else choices[-1]


def _text_boxes(parent: Element) -> Iterator[Element]:
    for element in parent:
        if (name := local_name(element)) == "txbxContent":
            yield element
        else:
            yield from _text_boxes(_alternative(element) if name == "AlternateContent" else element)

"""What a drawing says: a chart's figures, a diagram's words, a picture's description."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from samovar.documents.notation import bracketed
from samovar.documents.office import dates
from samovar.documents.office.package import OFF, A, C, Package, R, child, local_name, number, value


def describe(drawing: Element, package: Package, part: str) -> str:
    """For one that holds no text box."""
    found = {local_name(element): element for element in drawing.iter()}
    if "chart" in found:
        lines = _chart(package.xml(package.target(part, found["chart"].get(R + "id"))))
        return bracketed("Chart", "\n".join(lines))
    if "relIds" in found:
        diagram = package.xml(package.target(part, found["relIds"].get(R + "dm")))
        return bracketed("Diagram", "; ".join(paragraphs(diagram)))
    if (embedded := found.get("OLEObject", found.get("oleObj"))) is not None:
        is_equation = "Equation" in embedded.get("ProgID", embedded.get("progId", ""))
        return f"[{'Equation' if is_equation else 'Embedded file'} that was not read]"
    if "textpath" in found:  # WordArt, or a watermark
        return found["textpath"].get("string", "")
    if words := " ".join(paragraphs(drawing)):
        return words
    if "blip" in found or "imagedata" in found:
        descriptions = (each.get("descr") or each.get("alt") for each in drawing.iter())
        return bracketed("Image", " ".join(next(filter(None, descriptions), "").split()))
    return ""


def paragraphs(parent: Element) -> Iterator[str]:
    for paragraph in parent.iter(A + "p"):
        if text := "".join(each.text or "" for each in paragraph.iter(A + "t")).strip():
            yield text


def _chart(chart: Element) -> Iterator[str]:
    yield from paragraphs(chart)
    from_1904 = value(chart, "date1904", "0", C) not in OFF
    for series in chart.iter(C + "ser"):
        name = " ".join(each.text or "" for each in child(series, "tx", C).iter(C + "v"))
        labels = _points(series, ("cat", "xVal"), from_1904)
        values = _points(series, ("val", "yVal"), from_1904)
        points = (f"{labels.get(n, n + 1)} = {figure}" for n, figure in values.items())
        yield f"{name or 'Series'}: {'; '.join(points)}"


def _points(series: Element, names: tuple[str, str], from_1904: bool) -> dict[int, str]:
    points: dict[int, str] = {}
    for source in (child(series, name, C) for name in names):
        code = source.findtext(f".//{C}formatCode", "")
        for point in source.iter(C + "pt"):  # labels can have levels, the innermost first
            index = number(point.get("idx"))
            text = _figure(point.findtext(C + "v", ""), code, from_1904)
            points[index] = f"{text} {points[index]}" if index in points else text
    return points


def _figure(text: str, code: str, from_1904: bool) -> str:
    try:
        figure = float(text)
    except ValueError:
        return text
    if date := dates.shown(figure, code, from_1904):
        return date
    if code.endswith(("0%", "#%")):
        return f"{figure * 100:.15g}%"
    return f"{figure:.15g}" if code else text

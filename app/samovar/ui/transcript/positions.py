"""Between a spot in a text's blocks and a position in its QTextDocument, which counts in UTF-16."""

from samovar.ui.markdown.blocks import Mark
from samovar.ui.markdown.spots import END, START, Spot
from samovar.ui.transcript.writer import Writer


def is_written(writer: Writer, spot: Spot) -> bool:
    last = len(writer.blocks) - 1
    if spot.block != last:
        return spot.block < last
    return any(
        spot.offset <= sum(len(span.text) for span in run)
        for run in writer.blocks[last].runs[spot.cell : spot.cell + 1]
    )


def position_of(writer: Writer, spot: Spot, closing: bool = False) -> int:
    """A spot inside a formula is before it or, if it is `closing` a stretch, after it."""
    if spot.block >= len(writer.blocks):
        return writer.place(-1).document().characterCount() - 1 if writer.blocks else 0
    runs, place = writer.blocks[spot.block].runs, writer.place(spot.block)
    cell, left = min(spot.cell, len(runs) - 1), spot.offset
    for _ in range(cell):
        place = place.next()
    for span, (start, end) in zip(runs[cell], writer.extents[spot.block][cell], strict=True):
        if left < len(span.text) + closing:
            if span.marks & Mark.MATH:
                return place.position() + (end if closing and left else start)
            return place.position() + start + len(_utf16(span.text[:left])) // 2
        left -= len(span.text)
    return place.position() + place.length() - 1


def spot_at(writer: Writer, position: int) -> Spot:
    if not writer.blocks or position < writer.place(0).position():
        return START
    index = writer.index_at(position)
    place = writer.place(index)
    for cell, run in enumerate(writer.blocks[index].runs):
        if (inside := position - place.position()) < place.length():
            offset = 0
            for span, (start, end) in zip(run, writer.extents[index][cell], strict=True):
                if inside >= end:
                    offset += len(span.text)
                elif inside > start and not span.marks & Mark.MATH:
                    before = _utf16(span.text)[: 2 * (inside - start)]
                    offset += len(before.decode("utf-16-le", "surrogatepass"))
            return Spot(index, cell, offset)
        place = place.next()
    return Spot(index + 1) if index + 1 < len(writer.blocks) else END  # just after a table


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")

"""Small documents, spelled out so that each shows one thing."""

import struct
import zipfile

_USUAL = "http://schemas.openxmlformats.org/{}/2006/{}"
_STRICT = "http://purl.oclc.org/ooxml/{}/{}"
_SPACES = {
    "w": ("wordprocessingml", "main"),
    "r": ("officeDocument", "relationships"),
    "m": ("officeDocument", "math"),
    "c": ("drawingml", "chart"),
}
PICTURE = "q 300 0 0 200 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "
LOGO = PICTURE.replace("300 0 0 200", "30 0 0 20")


def run(text, format=""):
    return f'<w:r><w:rPr>{format}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*parts, format=""):
    runs = "".join(part if part.startswith("<") else run(part) for part in parts)
    return f"<w:p><w:pPr>{format}</w:pPr>{runs}</w:p>"


def setting(name, value):
    return f'<w:{name} w:val="{value}"/>'


def write_word(path, body, *, strict=False, **parts):
    """Each part's name is also its kind and the id of the link to it."""
    pattern = _STRICT if strict else _USUAL
    spaces = " ".join(f'xmlns:{key}="{pattern.format(*each)}"' for key, each in _SPACES.items())
    links = "".join(f'<L Id="{n}" Type="x/{n}" Target="{n}.xml"/>' for n in parts)
    links += '<L Id="site" Type="x/hyperlink" Target="https://example.org/a"/>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("_rels/.rels", '<L><L Type="x/officeDocument" Target="/w/main.xml"/></L>')
        archive.writestr("w/_rels/main.xml.rels", f"<L>{links}</L>")
        archive.writestr("w/main.xml", f"<w:document {spaces}><w:body>{body}</w:body></w:document>")
        for name, xml in parts.items():
            archive.writestr(f"w/{name}.xml", f"<w:{name} {spaces}>{xml}</w:{name}>")
    return path


def saying(text, x=20, y=100, size=12, font="F"):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET "


def write_pdf(path, *contents, annotations=(), form=True):
    """The annotations go on the first page."""
    notes = " ".join(f"{3 + n} 0 R" for n in range(len(annotations)))
    first = 3 + len(annotations)
    pages = " ".join(f"{first + 2 * n} 0 R" for n in range(len(contents)))
    fonts = """/F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>
        /Unknown<</Type/Font/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[
        <</Type/Font/Subtype/CIDFontType2/BaseFont/X>>]>>"""
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{f'/AcroForm<</Fields[{notes}]>>' * (form and bool(notes))}>>",
        f"<</Type/Pages/Kids[{pages}]/Count {len(contents)}>>",
        *(f"<</Type/Annot{annotation}>>" for annotation in annotations),
    ]
    for number, content in enumerate(contents):
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Resources<</Font<<{fonts}>>>>"
            f"/Contents {len(objects) + 2} 0 R/Annots[{'' if number else notes}]>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        ]
    text, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer<</Size {size}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF"
    text += f"xref\n0 {size}\n{table}{trailer}"
    path.write_bytes(text.encode("latin-1"))
    return path


def write_zip(path, parts):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def compound(streams):
    """Office's old container. Streams are padded, so that none is kept with the small ones."""
    end, none = 0xFFFFFFFE, 0xFFFFFFFF

    def entry(name, kind, following, child, start, size):
        text = name.encode("utf-16-le")
        fields = (text, len(text) + 2, kind, 1, none, following, child, start, size)
        return struct.pack("<64sHBBIII36xIQ", *fields)

    entries = entry("Root Entry", 5, none, 1, end, 0)
    for n, name in enumerate(streams, 1):
        entries += entry(name, 2, n + 1 if n < len(streams) else none, none, 1 + 8 * n, 4096)
    runs = [entries, *streams.values()]
    table = [0xFFFFFFFD, *(n + 1 if n % 8 else end for n in range(1, 1 + 8 * len(runs)))]
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x9I", 0x3E, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, end, 0, end, 0, 0
    )
    sectors = header.ljust(512, b"\xff") + struct.pack(f"<{len(table)}I", *table).ljust(
        512, b"\xff"
    )
    return sectors + b"".join(run.ljust(4096, b"\0") for run in runs)

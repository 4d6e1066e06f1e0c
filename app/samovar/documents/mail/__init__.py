"""E-mail: who wrote to whom, the text as a mail program shows it, and what was attached."""

import email
import email.errors
import email.policy
import re
from collections.abc import Callable, Iterator
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage
from functools import lru_cache
from typing import cast

from samovar.documents import plain, web
from samovar.documents.content import Block, Position
from samovar.documents.limits import Refusal
from samovar.documents.notation import bracketed
from samovar.text import one_line

TextOf = Callable[[str, bytes], str]  # of a file with this name and content; raises Refusal

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_NEXT_MESSAGE = re.compile(rb"^From \S* .*\d\d:\d\d.*\r?\n(?=[!-9;-~]+:)", re.M)
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.M)
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_CUT_SHORT = (email.errors.CloseBoundaryNotFoundDefect, email.errors.StartBoundaryNotFoundDefect)
_SIGNATURES = ("pgp-signature", "pkcs7-signature", "x-pkcs7-signature")


def blocks(data: bytes, text_of: TextOf) -> Iterator[Block]:
    """Of a message, or of a mailbox of them."""
    if b"\0" in data[:8]:  # saved again as UTF-16
        data = plain.text(data).encode()
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    sources = [data]
    if _NEXT_MESSAGE.match(data):
        sources = [_ESCAPED_FROM.sub(rb"\1", each) for each in _NEXT_MESSAGE.split(data)[1:]]
    # Left to itself, the library parses a header again each time that it is asked about it.
    policy = email.policy.default.clone(header_factory=lru_cache()(HeaderRegistry()))
    for source in sources:
        message = email.message_from_bytes(source, policy=policy)
        yield Position(heading=_headers(message).get("Subject", ""))
        yield from _message(message, text_of)


def heading(headers: dict[str, str]) -> str:
    return "\n".join(f"{name}: {one_line(text)}" for name, text in headers.items() if text)


def unfolded(header: str) -> str:
    """On one line, and with its encoded words decoded."""
    return str(HeaderRegistry()("Subject", re.sub(r"\r?\n", "", header)))


def attachment(name: str, data: bytes, text_of: TextOf) -> Iterator[str]:
    name = one_line(name) or "A file"
    try:
        text = text_of(name, data)
    except Refusal as refusal:
        yield bracketed("Attached and not read", f"{name} {str(refusal).partition('. ')[0]}")
    else:
        yield from (bracketed("Attached", name), text.strip("\n"), f"[End of {name}]")


def _message(message: EmailMessage, text_of: TextOf) -> Iterator[str]:
    yield heading(_headers(message))
    yield from _content(message, text_of)
    if any(isinstance(defect, _CUT_SHORT) for defect in message.defects):
        yield "[The message is cut short]"


def _headers(message: EmailMessage) -> dict[str, str]:
    """As they are written: parsed, an address or a date that breaks the rules would be lost."""
    found: dict[str, list[str]] = {name: [] for name in _HEADERS}
    for name, raw in message.raw_items():
        if name.title() in found:
            text = raw if raw.isascii() else _decoded(raw.encode(errors="surrogateescape"), message)
            found[name.title()].append(unfolded(text))
    return {name: ", ".join(texts) for name, texts in found.items()}


def _content(part: EmailMessage, text_of: TextOf) -> Iterator[str]:
    kind, subtype = part.get_content_maintype(), part.get_content_subtype()
    inner = cast(list[EmailMessage], part.get_payload()) if part.is_multipart() else []
    name = part.get_filename() or ""
    if part.get_content_type() in _ENCRYPTED:
        yield "[Encrypted or sealed content that was not read]"
    elif kind == "message" and subtype in ("rfc822", "global"):
        yield "[Attached message]"
        yield from _message(inner[0], text_of)
        yield "[End of the attached message]"
    elif subtype == "alternative" and inner:
        # The last is the richest, and the first may only say to look at that.
        bodies = [each for each in inner if each.get_body(("related", "html", "plain"))] or inner
        texts = (list(filter(None, _content(each, text_of))) for each in reversed(bodies))
        yield from next(filter(None, texts), ())
    elif inner:
        for each in inner:
            if subtype != "related" or each is inner[0] or not _is_ornament(each):
                yield from _content(each, text_of)
    elif subtype not in _SIGNATURES:
        data = cast(bytes, part.get_payload(decode=True))
        if name or part.is_attachment() or kind not in ("text", "multipart"):
            yield from attachment(name, data, text_of)
        elif subtype == "html":
            yield web.text_of(_decoded(data, part, web.declared_in(data)))
        else:
            yield _flowed(_decoded(data, part), part).strip("\n")


def _is_ornament(part: EmailMessage) -> bool:
    """Of the parts that go with a page: not a document that was dropped into it."""
    return part.get_content_maintype() in ("image", "font") or not part.get_filename()


def _decoded(data: bytes, part: EmailMessage, usual: str = "utf-8") -> str:
    try:
        return plain.text(data, part.get_content_charset(usual)) if data else ""
    except Refusal as refusal:
        return f"[This text {str(refusal).partition('. ')[0]}.]"


def _flowed(text: str, part: EmailMessage) -> str:
    """Some programs break long lines, and mark each break with a space."""
    if str(part.get_param("format")).lower() != "flowed":
        return text
    joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
    return re.sub(r"(?<!\n--) \n(?![>\n])", joint, text)

"""A message that Outlook saved."""

import io
from collections.abc import Iterator

import oxmsg

from samovar.documents import mail, web
from samovar.documents.content import Block, Position
from samovar.documents.terminal import as_shown

_RECIPIENT_TYPE = 0x0C15


def blocks(data: bytes, text_of: mail.TextOf) -> Iterator[Block]:
    message = oxmsg.Message.load(io.BytesIO(data))
    headers = {"From": mail.unfolded(message.sender or "")}
    for kind, name in enumerate(("To", "Cc", "Bcc"), 1):
        headers[name] = ", ".join(
            f"{each.name} <{each.email_address}>".removesuffix(" <>")
            for each in message.recipients
            if (each.properties.int_prop_value(_RECIPIENT_TYPE) or 1) & 3 == kind
        )
    headers["Date"] = f"{date:%Y-%m-%d %H:%M} UTC" if (date := message.sent_date) else ""
    yield Position(heading=message.subject)
    yield mail.heading(headers | {"Subject": message.subject})
    try:
        text = web.text_of(message.html_body or "")
    except UnicodeDecodeError:  # it is not always in the encoding that is given for it
        text = ""
    yield text or as_shown(message.body or "").strip() or "[It has no text that can be read]"
    for each in message.attachments:
        if each.mime_type == "multipart/signed" and each.file_bytes:  # the whole message, sealed
            yield from (b for b in mail.blocks(each.file_bytes, text_of) if isinstance(b, str))
        elif each.file_bytes is None:
            yield "[An attached message or link that was not read]"
        else:
            yield from mail.attachment(each.file_name or "", each.file_bytes, text_of)

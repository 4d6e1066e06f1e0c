"""A request's pictures, made the same as those that a user attaches."""

from dataclasses import replace

from samovar.api.limits import MOST_PICTURES
from samovar.conversation.messages import Message
from samovar.conversation.parts import Image, Part
from samovar.documents.reading import DocumentError, PictureReader
from samovar.errors import RequestError


def with_clean_pictures(
    messages: tuple[Message, ...], reader: PictureReader
) -> tuple[Message, ...]:
    if sum(len(message.all(Image)) for message in messages) > MOST_PICTURES:
        raise RequestError(f"The limit is {MOST_PICTURES} pictures.")

    def clean(part: Part) -> Part:
        return reader.read(part.name, part.data) if isinstance(part, Image) else part

    try:
        return tuple(replace(each, parts=tuple(map(clean, each.parts))) for each in messages)
    except DocumentError as error:
        raise RequestError(f"The request's {error}") from error

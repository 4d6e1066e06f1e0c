"""A picture as it is shown, and nothing else: upright, opaque, in 8-bit sRGB, with no metadata."""

import io
import math
import re
import struct
import warnings
from itertools import chain, product

from PIL import ExifTags, Image, ImageChops, ImageCms

from samovar.documents.limits import KEPT_PIXELS, KEPT_SIDE, MOST_PIXELS, Refusal
from samovar.documents.signatures import picture_format

Image.MAX_IMAGE_PIXELS = MOST_PIXELS  # for the frames of an animation; `_opened` checks the first

_LARGEST_EXACT_PHOTO = 1920 * 1200  # pixels; a larger one would be many megabytes as a PNG
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_JFIF = b"\xff\xd8\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0"
_BASELINE = b"\xc0\xc4\xda\xdb\xdd"  # the frame, its tables and its scans
_SCAN, _END, _COMMENT = 0xDA, 0xD9, 0xFE
_READ_AHEAD = 16  # bytes
_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
_COLOURS = bytes(chain(*product(range(0, 256, 51), repeat=3)))
_TOO_MANY = f"the limit is {MOST_PIXELS // 10**6} million"


def cleaned(data: bytes) -> bytes:
    """A PNG or a baseline JPEG, which a second cleaning leaves as it is. Raises Refusal."""
    kind = picture_format(data)
    try:
        with warnings.catch_warnings(action="ignore"):  # about metadata, which is dropped
            original = _opened(data, kind)
            picture = _as_shown(original)
        if bare := _without_metadata(data) if kind == "JPEG" else None:
            _check_whole(bare)
        # Markers that are gone now can have said how to read the colours.
        if bare and picture is original:
            again = Image.open(io.BytesIO(bare))
            if again.tobytes() == picture.tobytes():
                return bare
    except Image.DecompressionBombError as error:
        raise Refusal(f"has too many pixels: {_TOO_MANY}") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error) as error:
        raise Refusal("is a damaged or incomplete picture") from error
    return encoded(picture, is_photo=kind in ("JPEG", "HEIF", "AVIF"))


def encoded(picture: Image.Image, is_photo: bool) -> bytes:
    picture, output = _in_mode(picture, "RGB"), io.BytesIO()
    picture.info = {}
    if is_photo and picture.width * picture.height > _LARGEST_EXACT_PHOTO:
        picture.save(output, "JPEG", quality=92, subsampling="4:4:4")
    else:
        picture.save(output, "PNG", compress_level=3)
    return output.getvalue()


def _opened(data: bytes, kind: str) -> Image.Image:
    if kind == "HEIF":
        import pi_heif

        pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    picture = Image.open(io.BytesIO(data), formats=[kind])
    if picture.width * picture.height > MOST_PIXELS:
        raise Refusal(f"has {picture.width:,} × {picture.height:,} pixels, and {_TOO_MANY}")
    if kind == "PNG":  # decoding alone passes over wrong checksums
        Image.open(io.BytesIO(data), formats=[kind]).verify()
    return picture


def _as_shown(picture: Image.Image) -> Image.Image:
    """The same object, if there is nothing to change."""
    size, whole = _kept_size(*picture.size), picture.size
    if size != whole:
        picture.draft(None, size)
    picture.load()
    turn, profile = _turn(picture), picture.info.get("icc_profile")
    if picture.mode.startswith("I"):
        picture = _in_eight_bits(picture)
    is_grey = picture.mode in ("1", "L", "LA")
    alpha = None
    if picture.has_transparency_data:
        picture = _in_mode(picture, "LA" if is_grey else "RGBA")
    elif picture.mode not in ("L", "RGB", "CMYK"):
        picture = picture.convert("L" if is_grey else "RGB")
    if size != whole:
        picture = picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)
    if picture.mode.endswith("A"):
        picture, alpha = picture.convert(picture.mode[:-1]), picture.getchannel("A")
    if profile:
        picture = _in_srgb(picture, profile)
    if picture.mode == "CMYK":
        picture = picture.convert("RGB")
    if alpha:
        picture = Image.composite(picture, Image.new(picture.mode, size, "white"), alpha)
    return picture if turn is None else picture.transpose(turn)


def _in_mode(picture: Image.Image, mode: str) -> Image.Image:
    return picture if picture.mode == mode else picture.convert(mode)  # which would copy it


def _kept_size(width: int, height: int) -> tuple[int, int]:
    scale = min(1, math.sqrt(KEPT_PIXELS / (width * height)), KEPT_SIDE / max(width, height))
    return max(1, int(width * scale)), max(1, int(height * scale))


def _turn(picture: Image.Image) -> Image.Transpose | None:
    try:
        return _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):  # viewers pass over broken EXIF too
        return None


def _in_eight_bits(picture: Image.Image) -> Image.Image:
    """Pillow's own conversion of 16-bit grey clips where it should scale."""
    wide = picture.convert("I")
    grey = wide.point(lambda value: value / 257 + 0.5).convert("L")
    if (clear := picture.info.get("transparency")) is not None:
        grey.putalpha(wide.point([255 * (value != clear) for value in range(1 << 16)], "L"))
    grey.info = {}
    return grey


def _in_srgb(picture: Image.Image, profile: bytes) -> Image.Image:
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), picture.mode, "RGB"
        )
    except ImageCms.PyCMSError:  # broken, or for another kind of picture: viewers ignore it
        return picture
    if picture.mode == "RGB":
        sample = Image.frombytes("RGB", (len(_COLOURS) // 3, 1), _COLOURS)
        if max(ImageChops.difference(sample, transform.apply(sample)).tobytes()) <= 2:
            return picture  # one of the many profiles of sRGB itself
    return transform.apply(picture)


def _check_whole(baseline: bytes) -> None:
    """At an end mark that comes too early, the decoder would fill the rest in with grey."""
    if baseline.count(bytes([0xFF, _SCAN])) == 1:  # with more, it needs the mark
        unended = Image.open(io.BytesIO(baseline[:-2] + bytes(_READ_AHEAD)))
        unended.draft(None, (1, 1))
        unended.load()


def _without_metadata(jpeg: bytes) -> bytes | None:
    """The compressed pixels as they are, so that nothing is lost. None unless it is baseline."""
    kept, place = [_JFIF], 2
    while found := _MARKER.search(jpeg, place):
        start, code = found.start(), found[0][1]
        if code == _END:
            return b"".join([*kept, found[0]])
        place = found.end() + int.from_bytes(jpeg[start + 2 : start + 4])
        if code == _SCAN and (following := _MARKER.search(jpeg, place)):
            place = following.start()
        if code in _BASELINE:
            kept.append(jpeg[start:place])
        elif code >> 4 != 0xE and code != _COMMENT:
            return None
    return None

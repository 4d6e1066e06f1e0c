import io
import random
import struct
import zlib
from contextlib import closing

import pillow_heif
import psutil
import pytest
from PIL import ExifTags, Image, ImageChops, ImageCms, ImageOps
from PySide6.QtGui import QImage

from samovar.cli import main
from samovar.documents import reading
from samovar.documents.limits import LARGEST_PICTURE, Refusal
from samovar.documents.pictures import cleaned
from samovar.documents.reading import DocumentError, PictureReader, read_attachments

SECRET = "Lat 53.8 N"
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def quarters(size=(96, 64)):
    picture = Image.frombytes("RGB", (2, 2), bytes([255, 0, 0, 0, 255, 0, 0, 0, 255, 9, 9, 9]))
    return picture.resize(size, Image.Resampling.NEAREST)


def saved(picture, kind, **options):
    output = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(picture).save(output, quality=90, chroma=444, **options)
    else:
        picture.save(output, kind, **options)
    return output.getvalue()


def exif(orientation=1):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    tags.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = SECRET
    return tags.tobytes()


def shown(data):
    clean = cleaned(data)
    picture = Image.open(io.BytesIO(clean))
    assert cleaned(clean) == clean and SECRET.encode() not in clean
    assert all(key.startswith("jfif") for key in picture.info)
    assert QImage.fromData(clean).size().toTuple() == picture.size
    return picture.convert("RGB")


def alike(one, other):
    differences = ImageChops.difference(one, other).tobytes()
    return one.size == other.size and sum(differences) < 6 * len(differences)


def test_the_same_pixels_give_the_same_bytes():
    picture, later = quarters(), [Image.new("RGB", (96, 64))]
    files = [
        *(saved(picture, kind) for kind in ("PNG", "BMP", "GIF")),
        saved(picture.quantize(), "PNG"),
        saved(picture.convert("RGBA"), "PNG", icc_profile=SRGB, exif=exif()) + SECRET.encode(),
        saved(picture, "WEBP", lossless=True, xmp=SECRET.encode()),
        *(saved(picture, kind, save_all=True, append_images=later) for kind in ("GIF", "PNG")),
    ]
    assert len(set(map(cleaned, files))) == 1
    assert shown(files[0]).tobytes() == picture.tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", [1, 3, 5, 6])
def test_a_picture_is_upright_and_has_no_location(kind, orientation):
    upright = ImageOps.exif_transpose(
        Image.open(io.BytesIO(saved(quarters(), "PNG", exif=exif(orientation))))
    )
    assert alike(shown(saved(quarters(), kind, exif=exif(orientation))), upright)


def test_a_plain_jpeg_keeps_its_compressed_pixels():
    plain = saved(quarters(), "JPEG")
    laden = saved(quarters(), "JPEG", exif=exif(), comment=SECRET, icc_profile=SRGB, dpi=(9, 9))
    assert cleaned(laden + plain + SECRET.encode()) == plain


def test_other_jpegs_are_encoded_again():
    for options in ({"progressive": True}, {"keep_rgb": True}, {"exif": b"Exif\0\0broken"}):
        assert alike(shown(saved(quarters(), "JPEG", **options)), quarters())
    assert alike(shown(saved(quarters().convert("CMYK"), "JPEG")), quarters())
    photo = saved(quarters((2000, 1200)), "JPEG", exif=exif(6), comment=SECRET)
    assert cleaned(photo).startswith(b"\xff\xd8") and shown(photo).size == (1200, 2000)


@pytest.mark.parametrize(
    ("mode", "colour", "options", "expected"),
    [
        ("RGBA", (0, 0, 255, 128), {}, (127, 127, 255)),
        ("LA", (0, 0), {}, (255, 255, 255)),
        ("P", 0, {"transparency": 0}, (255, 255, 255)),
        ("RGB", (1, 2, 3), {"transparency": (1, 2, 3)}, (255, 255, 255)),
        ("I;16", 0x8080, {}, (128, 128, 128)),
        ("I;16", 0x8080, {"transparency": 0x8080}, (255, 255, 255)),
        ("1", 1, {}, (255, 255, 255)),
        ("RGB", (1, 2, 3), {"icc_profile": b"broken"}, (1, 2, 3)),
    ],
)
def test_colours(mode, colour, options, expected):
    picture = Image.new(mode, (4, 4), colour)
    assert shown(saved(picture, "PNG", **options)).getpixel((1, 1)) == expected


def test_a_profile_is_applied():
    swapped = SRGB.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    red = Image.new("RGB", (8, 8), "red")
    assert alike(shown(saved(red, "JPEG", icc_profile=swapped)), Image.new("RGB", (8, 8), "blue"))


def test_a_large_picture_is_scaled_down(monkeypatch):
    monkeypatch.setattr("samovar.documents.pictures.KEPT_PIXELS", 48 * 32)
    for kind in ("JPEG", "PNG"):
        assert shown(saved(quarters(), kind)).size == (48, 32)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "HEIF", "AVIF"])
def test_half_a_picture_is_refused(kind):
    data = saved(Image.frombytes("RGB", (64, 64), random.Random(0).randbytes(64 * 64 * 3)), kind)
    with pytest.raises(Refusal, match="damaged or incomplete"):
        cleaned(data[: len(data) * 2 // 3])


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}, {"optimize": True}])
def test_half_a_jpeg_is_refused_though_it_has_an_end(options):
    for seed in range(20):
        noise = Image.frombytes("RGB", (40 + seed, 64), random.Random(seed).randbytes(64 * 64 * 3))
        data = saved(noise, "JPEG", quality=5 * seed + 5, **options)
        assert cleaned(data) == data
    with pytest.raises(Refusal, match="damaged or incomplete"):
        cleaned(data[: len(data) // 2] + data[-2:])


@pytest.mark.parametrize("side", [11_000, 90_000])
def test_too_many_pixels_are_refused_undecoded(side):
    small = saved(quarters(), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    with pytest.raises(Refusal, match="the limit is 120 million"):
        cleaned(small[:12] + header + zlib.crc32(header).to_bytes(4) + small[33:])


def test_a_picture_is_told_by_its_content(tmp_path, capsys):
    data = saved(quarters(), "BMP")
    (tmp_path / "a.txt").write_bytes(data)
    assert read_attachments("a/b", data)[0].name == "a/b"
    assert read_attachments("a.png", b"BMW and GIF89a")[0].text == "BMW and GIF89a"
    assert main(["read", str(tmp_path / "a.txt")]) == 0
    assert "a.txt is given as a picture of 96 × 64 pixels" in capsys.readouterr().out


def test_many_pictures_share_a_child_and_are_read_once(monkeypatch):
    def children():
        return [c for c in psutil.Process().children() if "samovar.documents" in c.cmdline()]

    one, other = saved(quarters(), "BMP"), saved(quarters((4, 4)), "GIF")
    with closing(PictureReader()) as reader:
        assert reader.read("one", one).data == cleaned(one)
        (child,) = children()
        for data, cause in (
            (one[:99], "is a damaged"),
            (b"tea", "is not a PNG"),
            (one + bytes(LARGEST_PICTURE), "is 50.0 MB"),
        ):
            with pytest.raises(DocumentError, match=f"^bad {cause}"):
                reader.read("bad", data)
        assert children() == [child]
        child.kill()
        child.wait()
        assert reader.read("again", one).data == cleaned(one) and not children()
        monkeypatch.setattr(reading, "_REMEMBERED_BYTES", 1)
        assert reader.read("other", other).data == cleaned(other)
        assert len(reader._remembered) == 1
    assert not children()

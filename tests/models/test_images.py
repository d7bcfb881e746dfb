import base64
import io
import os
import random
import subprocess
import sys

import pytest
from corpora import corpus
from PIL import Image

from textflow_kit.models import images
from textflow_kit.models.images import ImageError, image_parts, is_image

WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def saved(picture, kind="PNG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def shown(image):
    urls = [part["image_url"]["url"] for part in image_parts(image) if "image_url" in part]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def ink_on_glass(colour):
    picture = Image.new("RGBA", (4, 4), (0, 0, 0, 0))
    picture.putpixel((1, 1), (*colour, 255))
    return picture


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"])
def test_each_format_as_a_path_bytes_or_image_whatever_its_name(tmp_path, kind):
    data = saved(Image.new("RGB", (30, 20), "white"), kind)
    (path := tmp_path / "download").write_bytes(data)
    for source in (path, str(path), data, Image.open(io.BytesIO(data))):
        assert is_image(source)
        [picture] = shown(source)
        assert (picture.format, picture.size, picture.getpixel((5, 5))) == ("PNG", (30, 20), WHITE)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_dark_ink_on_a_transparent_page_goes_on_white(mode):
    [picture] = shown(saved(ink_on_glass(BLACK).convert(mode)))
    assert (picture.getpixel((0, 0)), picture.getpixel((1, 1))) == (WHITE, BLACK)


def test_light_ink_on_a_transparent_page_goes_on_black():
    [picture] = shown(ink_on_glass(WHITE))
    assert (picture.getpixel((0, 0)), picture.getpixel((1, 1))) == (BLACK, WHITE)


def test_a_file_that_changed_is_read_again(tmp_path):
    for colour in (WHITE, BLACK):
        Image.new("RGB", (4, 4), colour).save(tmp_path / "chart.bmp")
        assert shown(tmp_path / "chart.bmp")[0].getpixel((0, 0)) == colour


def test_a_scan_keeps_its_greys():
    [picture] = shown(saved(Image.new("I;16", (4, 4), 50 * 257)))
    assert picture.getpixel((0, 0)) == (50, 50, 50)


def test_a_photo_is_turned_upright_and_loses_its_metadata():
    photo, exif = Image.new("RGB", (40, 20), "white"), Image.Exif()
    photo.paste("black", (0, 0, 10, 20))
    exif.update({0x0112: 6, 0x010F: "My camera"})
    [picture] = shown(saved(photo, "JPEG", exif=exif))
    assert picture.size == (20, 40)
    assert picture.getpixel((10, 2))[0] < 20 < picture.getpixel((10, 37))[0]
    assert picture.info == {}


def test_a_grainy_photo_is_sent_as_one_jpeg():
    grain = Image.frombytes("RGB", (1000, 1000), random.Random(0).randbytes(3_000_000))
    grain.info["comment"] = b"At home"
    [picture] = shown(grain)
    assert (picture.format, picture.info.get("comment")) == ("JPEG", None)
    assert grain.info == {"comment": b"At home"}


@pytest.mark.parametrize("tall", [True, False])
@pytest.mark.parametrize("length", [2049, 3840, 3841, 15404, 28928])
def test_tiles_cover_a_long_chart_at_full_size_and_overlap(length, tall):
    ruler = Image.frombytes("RGB", (1, length), b"".join(y.to_bytes(3) for y in range(length)))
    source = ruler if tall else ruler.transpose(Image.Transpose.TRANSPOSE)
    rows = [tile.tobytes() for tile in shown(source)]
    spans = [(int.from_bytes(row[:3]), int.from_bytes(row[-3:]) + 1) for row in rows]
    assert (spans[0][0], spans[-1][1]) == (0, length)
    assert all(end - start <= images.SIDE for start, end in spans)
    assert {a[1] - b[0] for a, b in zip(spans, spans[1:], strict=False)} == {images.OVERLAP}
    assert len(spans) <= images.MAX_TILES
    assert ("top to bottom" if tall else "left to right") in image_parts(source)[0]["text"]


def test_flowvqas_tallest_chart_keeps_its_width():
    def height(path):
        with Image.open(path) as picture:
            return picture.height

    tiles = shown(max(corpus("flowvqa/images").glob("*.png"), key=height))
    assert [tile.width for tile in tiles] == [1568] * 9


def test_larger_pictures_shrink_only_as_far_as_they_stay_legible():
    assert [tile.size for tile in shown(Image.new("1", (4000, 3000)))] == [(2048, 1536)]
    assert [tile.width for tile in shown(Image.new("1", (100, 40_000)))] == [72] * 16
    with pytest.raises(ImageError, match="Split the chart"):
        image_parts(Image.new("1", (100, 60_000)))


PAGE = Image.new("1", (400, 400))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is not a PNG"),
        (b"<svg></svg>", "is not a PNG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "is not a PNG"),
        (saved(PAGE)[:-30], "is damaged"),
        (saved(PAGE, "TIFF", save_all=True, append_images=[PAGE]), "has several pages"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, data, words):
    (path := tmp_path / "chart.png").write_bytes(data)
    with pytest.raises(ImageError, match=f"chart.png {words}"):
        image_parts(path)


@pytest.mark.parametrize("side", [9000, 10_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header_alone(side, recwarn):
    header = bytearray(saved(PAGE, "BMP")[:100])
    header[18:26] = side.to_bytes(4, "little") * 2
    with pytest.raises(ImageError, match="80,000,000 pixels"):
        image_parts(bytes(header))


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_REQUEST_BYTES"])
def test_too_many_bytes_are_refused(monkeypatch, limit):
    monkeypatch.setattr(images, limit, 50)
    with pytest.raises(ImageError, match="MB"):
        image_parts(saved(PAGE))


def test_chart_text_and_chart_files_are_no_images(tmp_path):
    (path := tmp_path / "chart.mmd").write_bytes(b"graph TD; A-->B")
    texts = ["graph TD; A-->logo.png", "graph TD\nlogo.png", "A" * 9000, "\0", "", b"BMW --> B"]
    assert not any(map(is_image, [path, tmp_path, None, *texts]))
    assert is_image("missing.PNG")
    assert is_image(tmp_path / "a--b.png")


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("USERPROFILE" if os.name == "nt" else "HOME", str(tmp_path))
    (tmp_path / "a--b.png").write_bytes(saved(PAGE))
    assert is_image("~/a--b.png")
    assert len(image_parts("~/a--b.png")) == 1


def test_looking_at_a_name_or_replaying_loads_nothing_heavy():
    code = (
        "import sys; from textflow_kit.models import images, recording, connect;"
        "images.is_image('a.png');"
        "assert not {'PIL', 'openai', 'textflow_kit.charts'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

"""Images as people have them, made into message parts that endpoints take and models can read."""

from __future__ import annotations

import base64
import hashlib
import io
import math
import os
import re
import sys
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from textflow_kit.errors import TextflowError

if TYPE_CHECKING:
    from PIL.Image import Image

ImageSource: TypeAlias = "str | os.PathLike[str] | bytes | Image"

MAX_FILE_BYTES = 100_000_000
MAX_PIXELS = 80_000_000
MAX_REQUEST_BYTES = 45_000_000  # of base64; OpenAI takes 50 MB in a request
SIDE = 2048  # endpoints shrink anything longer, and small print with it
OVERLAP = 256  # so that a node cut by one tile's edge is whole in the next
MAX_TILES = 16

_FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"]
_MAGIC = re.compile(rb"\x89PNG|\xff\xd8\xff|RIFF....WEBP|GIF8[79]a|BM....\0\0|II\*\0|MM\0\*", re.S)
# The last three cannot be read, but are better refused as pictures than as chart text.
_NAME = re.compile(r"\.(png|jpe?g|webp|gif|bmp|tiff?|svg|pdf|heic)\Z", re.I)


class ImageError(TextflowError):
    """A file that is no image, or is too large."""


def is_image(source: object) -> bool:
    """Is this a picture, or the path of one, rather than a chart or its text?"""
    if isinstance(source, bytes):
        return bool(_MAGIC.match(source))
    if not isinstance(source, str | os.PathLike):
        pillow = sys.modules.get("PIL.Image")
        return pillow is not None and isinstance(source, pillow.Image)
    name = os.path.expanduser(source)  # noqa: PTH111  (Path raises for text that is no path)
    if not os.path.isfile(name):  # noqa: PTH113
        is_chart_text = isinstance(source, str) and re.search("\n|->|--|==|;", source)
        return not is_chart_text and bool(_NAME.search(name))
    with Path(name).open("rb") as file:
        return bool(_NAME.search(name) or _MAGIC.match(file.read(12)))


def image_parts(image: ImageSource) -> list[dict[str, Any]]:
    """Chat Completions content parts that show `image`: upright, opaque and without metadata.

    Each is a PNG, or a JPEG where that would be large. A long chart becomes overlapping tiles,
    after a sentence that says so; one whose sides are within 3:2 is shrunk. Raises `ImageError`.
    """
    is_path = isinstance(image, str | os.PathLike)
    urls, order = (_prepare_file if is_path else _prepare)(*_read(image))
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    if len(parts) == 1:
        return parts
    text = (
        f"These {len(parts)} images are one flowchart, cut into pieces from {order}. "
        "Neighbouring pieces overlap: a node or arrow that shows in both is the same one."
    )
    return [{"type": "text", "text": text}, *parts]


def open_picture(image: ImageSource) -> Image:
    """`image` as upright, opaque RGB pixels. Raises `ImageError`."""
    return _open(*_read(image))


def fingerprint(part: dict[str, Any]) -> dict[str, Any]:
    """`part`, with a hash of its pixels for an image, whose bytes vary with Pillow's build."""
    url = part["image_url"]["url"] if part.get("type") == "image_url" else ""
    if not url.startswith("data:"):
        return part
    picture = _open(base64.b64decode(url.partition(",")[2]))
    pixels = f"{picture.size} {hashlib.sha256(picture.tobytes()).hexdigest()}"
    return part | {"image_url": part["image_url"] | {"url": pixels}}


def _read(image: ImageSource) -> tuple[Any, str]:
    """The image or its file's bytes, and what errors call it."""
    if not isinstance(image, str | os.PathLike):
        return image, "The image"
    with Path(image).expanduser().open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1), os.fspath(image)


def _prepare(source: bytes | Image, name: str) -> tuple[list[str], str]:
    """Each tile's data URL, and the order that they are in."""
    picture = _open(source, name)
    urls = [_data_url(tile) for tile in _tiles(picture)]
    if sum(map(len, urls)) > MAX_REQUEST_BYTES:
        raise ImageError(f"{name} takes over {MAX_REQUEST_BYTES / 1e6:g} MB to send. Crop it.")
    return urls, "top to bottom" if picture.height > picture.width else "left to right"


_prepare_file = lru_cache(maxsize=8)(_prepare)  # a study asks many questions of each picture


def _open(source: bytes | Image, name: str = "The image") -> Image:
    from PIL import Image, ImageOps

    too_large = f"{name} has more than {MAX_PIXELS:,} pixels. Scale it down."
    if not isinstance(source, bytes | Image.Image):
        raise ImageError(f"Give a path, bytes or a Pillow image, not a {type(source).__name__}.")
    if isinstance(source, bytes) and len(source) > MAX_FILE_BYTES:
        raise ImageError(f"{name} is larger than {MAX_FILE_BYTES / 1e6:g} MB. Scale it down.")
    try:
        if isinstance(source, bytes):
            source = Image.open(io.BytesIO(source), formats=_FORMATS)
            if source.format == "TIFF" and getattr(source, "is_animated", False):
                raise ImageError(f"{name} has several pages. Save the chart's page alone.")
        if source.width * source.height > MAX_PIXELS:
            raise ImageError(too_large)
        return _opaque(ImageOps.exif_transpose(source))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ImageError(too_large) from None
    except Image.UnidentifiedImageError:
        raise ImageError(
            f"{name} is not a PNG, JPEG, WebP, GIF, BMP or TIFF image. Export the chart as a PNG."
        ) from None
    except (OSError, ValueError, SyntaxError) as error:  # Pillow raises all three
        raise ImageError(f"{name} is damaged: {error}.") from None


def _opaque(picture: Image) -> Image:
    from PIL import Image, ImageStat

    if picture.mode.startswith("I;16"):  # converting would clip every grey to white
        picture = picture.convert("I").point(lambda value: value / 257)
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    picture = picture.convert("RGBA")
    flat = Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    if ImageStat.Stat(flat.convert("L")).extrema[0][0] > 200:  # light ink, meant for a dark page
        flat.paste("black", (0, 0, *flat.size))
        flat.paste(picture, mask=picture)
    return flat


def _tiles(picture: Image) -> list[Image]:
    short, long = sorted(picture.size)
    # A nearly square picture loses little by shrinking to one tile, and is easier to read whole.
    whole = long <= max(SIDE, 1.5 * short)
    natural = min(1, SIDE / (long if whole else short))
    scale = min(natural, (MAX_TILES * (SIDE - OVERLAP) + OVERLAP) / long)
    if scale < natural / 2:
        raise ImageError(
            f"At {picture.width} × {picture.height} pixels, the image is too long to stay legible "
            f"in {MAX_TILES} pieces. Split the chart."
        )
    if scale < 1:
        width, height = (max(1, round(side * scale)) for side in picture.size)
        picture = picture.resize((width, height), reducing_gap=3)
    long = max(picture.size)
    if long <= SIDE:
        return [picture]
    count = math.ceil((long - OVERLAP) / (SIDE - OVERLAP))
    cuts = [(long - OVERLAP) * index // count for index in range(count + 1)]
    spans = [(cuts[index], cuts[index + 1] + OVERLAP) for index in range(count)]
    if picture.height > picture.width:
        return [picture.crop((0, start, picture.width, end)) for start, end in spans]
    return [picture.crop((start, 0, end, picture.height)) for start, end in spans]


def _data_url(tile: Image) -> str:
    tile.info = {}  # a photo's metadata says where it was taken
    kind, file = "png", io.BytesIO()
    tile.save(file, kind, compress_level=3)
    if file.tell() > 2_000_000:  # a photo, which PNG cannot compress
        kind, file = "jpeg", io.BytesIO()
        tile.save(file, kind, quality=90)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"

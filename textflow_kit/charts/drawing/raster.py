"""SVG to PNG, with resvg."""

import io
import math
import warnings

from PIL import Image
from resvg_py import svg_to_bytes

from textflow_kit.charts.drawing.lettering import font_file, foreign_characters

MOST_PIXELS = 40_000_000
LONGEST_SIDE = 32_000  # browsers show no longer picture
_CELL = 24


def to_png(svg: str, width: int, height: int) -> bytes:
    """Two pixels to each of the SVG's, for sharp screens; fewer in a large drawing."""
    foreign = foreign_characters(svg)
    if missing := foreign and _in_no_font(foreign[:500]):
        warnings.warn(
            f"No font on this machine has {missing[:10]!r}, so the PNG shows boxes instead. "
            "Install one that does, such as Noto, or use the SVG.",
            stacklevel=4,
        )
    area = width * height
    sharp = 2 if area < 750_000 else 1.5 if area < 1_500_000 else 1
    zoom = min(sharp, math.sqrt(MOST_PIXELS / area), LONGEST_SIDE / max(width, height))
    return svg_to_bytes(svg, zoom=zoom, font_files=[font_file()], skip_system_fonts=not foreign)


def _in_no_font(characters: str) -> str:
    """Those that come out just as a code point does that no font has: as the box."""
    cells = "".join(
        f'<text x="{number * _CELL + 2}" y="18">{character}</text>'
        for number, character in enumerate("\U000dfff0" + characters)
    )
    width = (len(characters) + 1) * _CELL
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{_CELL}" '
        f'font-family="DejaVu Sans" font-size="14">{cells}</svg>'
    )
    strip = Image.open(io.BytesIO(svg_to_bytes(svg, font_files=[font_file()])))
    box, *glyphs = (strip.crop((x, 0, x + _CELL, _CELL)).tobytes() for x in range(0, width, _CELL))
    return "".join(c for c, glyph in zip(characters, glyphs, strict=True) if glyph == box)

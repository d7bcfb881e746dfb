"""The pages of a draw.io file, from under its layers of packing."""

import base64
import re
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from textflow_kit.errors import ParseError

OPENING = re.compile(
    r"(?:\s++|<!--(?s:.*?)-->|<[?!][^>]*+>|\]>)*+"
    r"""<(?:mxfile|mxGraphModel|svg\b[^>]*?\scontent=["'](?:&lt;|%3C)[m?]x)"""
)
PNG = b"\x89PNG\r\n\x1a\n"
_DAMAGED = "This draw.io file is damaged ({}). Open it in draw.io, and save it again."


class Page(NamedTuple):
    name: str
    model: Element  # an `mxGraphModel`

    @property
    def is_blank(self) -> bool:
        return self.model.find(".//mxCell[@vertex='1']") is None

    @property
    def title(self) -> str:
        return f"page {self.name[:60]!r}" + (" (blank)" if self.is_blank else "")


def read_pages(text: str, limit: int) -> list[Page]:
    """Of a draw.io file, or an SVG picture that holds one. They may expand to `limit` in all.

    Blank pages keep their places, unless they come last.
    """
    root = _xml(text)
    if root.tag.endswith("svg"):
        content = root.get("content", "")
        root = _xml(content if content.startswith("<") else unquote(content))
    pages = [Page("", root)] if root.tag == "mxGraphModel" else []
    for diagram in root.iter("diagram"):
        model = diagram.find("mxGraphModel")
        if model is None and (packed := (diagram.text or "").strip()):
            try:
                deflated = base64.b64decode(packed)
            except ValueError as error:
                raise ParseError(_DAMAGED.format(error)) from None
            limit -= len(quoted := _inflate(deflated, limit))
            model = _xml(quoted if quoted.startswith("<") else unquote(quoted))
        pages.append(Page(diagram.get("name", ""), diagram if model is None else model))
    while pages and pages[-1].is_blank:
        pages.pop()
    if not pages:
        raise ParseError("There is no chart: this draw.io file has no shapes.")
    return pages


def text_in_png(data: bytes, limit: int) -> str | None:
    """The draw.io file that a PNG picture embeds, if it does."""
    for kind, chunk in _chunks(data):
        keyword, _, value = chunk.partition(b"\0")
        if keyword in (b"mxfile", b"mxGraphModel"):
            if kind == b"zTXt":  # older versions wrote these, with + for a space
                text = unquote_plus(_inflate(value[1:], limit))
            else:
                text = value.lstrip(b"\0").decode(errors="replace")
            for _ in range(2):  # some versions quote it twice
                text = unquote(text) if text.startswith("%") else text
            return text
    return None


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The text chunks. Pillow would refuse the wrong checksums that draw.io has written."""
    position = len(PNG)
    while data.startswith(PNG) and position + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, position)
        if not kind.isalpha():
            return
        if kind in (b"tEXt", b"zTXt", b"iTXt"):
            yield kind, data[position + 8 : position + 8 + size]
        position += size + 12


def _inflate(data: bytes, limit: int) -> str:
    stream = zlib.decompressobj(zlib.MAX_WBITS if data[:1] == b"x" else -zlib.MAX_WBITS)
    try:
        inflated = stream.decompress(data, limit + 1)
    except zlib.error as error:
        raise ParseError(_DAMAGED.format(error)) from None
    if len(inflated) > limit:
        raise ParseError("This draw.io file expands past the size limit. Split it.")
    return inflated.decode(errors="replace")


def _xml(text: str) -> Element:
    if "<!ENTITY" in text:
        raise ParseError("XML entities are not read. Save the file again from draw.io.")
    try:
        return ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError) as error:
        raise ParseError(_DAMAGED.format(error), getattr(error, "position", [1])[0]) from None

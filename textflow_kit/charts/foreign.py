"""Formats that people keep flowcharts in and that are not read, with a way forward for each."""

import re

_AS_PICTURE = "Export it as a PNG picture, and read that with tk.textualize."
_THROUGH_DRAWIO = "Import it into draw.io, and save it as a .drawio file."
_AS_MERMAID = "Write it in Mermaid, or read a PNG picture of it with tk.textualize."

# How each starts, or what it holds near its start. The first to fit is named.
_FORMATS = {
    r"\A(?:\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0|II\*\0|MM\0\*)": (
        "a picture",
        "Read it with tk.textualize, or ask about it with `textflow ask`.",
    ),
    r"\APK\x03\x04.*visio/|<VisioDocument": ("a Visio drawing", _THROUGH_DRAWIO),
    r"\APK\x03\x04.*(?:word|ppt|xl)/": ("a Word, PowerPoint or Excel file", _AS_PICTURE),
    r"\A\xd0\xcf\x11\xe0": ("an older Visio or Office file", _AS_PICTURE),
    r"\A(?:PK\x03\x04|\x1f\x8b)": ("an archive", "Unpack it, and load the chart's file."),
    r"\A%PDF": ("a PDF", _AS_PICTURE),
    r"\A\s*+<.*omg\.org/spec/BPMN": ("BPMN", _AS_PICTURE),
    r"\A\s*+(?:<.*)?<graphml": ("GraphML", _THROUGH_DRAWIO),
    r"\A\s*+(?:<.*)?<flowgorithm": ("a Flowgorithm program", _AS_PICTURE),
    r"<mxfile|&lt;mxfile|<mxGraphModel": (
        "a draw.io diagram inside other text",
        "Open it in draw.io, and save it as a .drawio file.",
    ),
    r"\A\s*+(?:<[?!][^>]*+>\s*+)*+<svg": (
        "an SVG picture with no draw.io diagram in it",
        "Load the file that it was drawn from, or read a PNG of it with tk.textualize.",
    ),
    r'\A\s*+\{.*"type":\s*"excalidraw|excalidraw-plugin:': ("an Excalidraw drawing", _AS_PICTURE),
    r"\A\s*+\{.*application/gliffy": ("a Gliffy diagram", _THROUGH_DRAWIO),
    r'\A\s*+[{\[].*"(?:nodes|edges|links)":': (
        "a graph in JSON",
        "Build a chart of it with tk.Chart.from_dict or tk.Chart.from_networkx.",
    ),
    r"\w=>(?:start|end|operation|condition|inputoutput|subroutine)\b": (
        "flowchart.js",
        _AS_MERMAID,
    ),
    r"\\begin\{tikzpicture\}": ("TikZ", _AS_MERMAID),
}
_HEAD = 20_000  # characters that are looked at


def refusal(content: str | bytes) -> str | None:
    """What the format is and what to do with it, if it is one of these."""
    head = content[:_HEAD] if isinstance(content, str) else content[:_HEAD].decode("latin-1")
    for pattern, (name, advice) in _FORMATS.items():
        if re.search(pattern, head, re.DOTALL):
            return f"This is {name}, which is not read as a chart. {advice}"
    return None

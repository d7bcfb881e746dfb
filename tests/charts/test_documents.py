"""Charts inside documents, and files that hold no chart that is read."""

import html
import io
import json
import zipfile
from contextlib import suppress
from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import textflow_kit as tk
from textflow_kit.charts.parsing import list_charts, load_bytes

CHARTS = {
    "mermaid": 'flowchart TD\n  A["Pack"] --> B[Ship]',
    "graphviz": "digraph {\nsubgraph {\nPack\n}\n  Pack -> Ship\n}",
    "plantuml": "@startuml\n:Pack;\n:Ship;\n@enduml",
}


def notebook(*sources):
    cells = [{"cell_type": "markdown", "source": text.splitlines(True)} for text in sources]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1)


# A suffix, and the markup around a chart.
DOCUMENTS = [
    ("md", lambda name, chart: f"```{name} title=Orders\n{chart}\n```"),
    ("md", lambda name, chart: f"::: {name}\n{chart}\n:::"),
    ("md", lambda name, chart: f"```{{{name}}}\n:caption: Orders\n:zoom:\n\n{chart}\n```"),
    ("md", lambda name, chart: f"````{{note}}\nSee:\n\n```{{{name}}}\n{chart}\n```\n````"),
    ("md", lambda name, chart: f"::::{{tab}}\n:::{{{name}}}\n{chart}\n:::\n::::"),
    ("md", lambda name, chart: f"{{{{< {name} >}}}}\n{chart}\n{{{{< /{name} >}}}}"),
    ("md", lambda name, chart: f"{{% {name} %}}\n{chart}\n{{% end{name} %}}"),
    ("md", lambda name, chart: f"Use `<pre class=mermaid>`.\n\n{indent(chart, '    ')}"),
    ("rst", lambda name, chart: f"Top\n~~~~\n\n.. {name}::\n   :alt: x\n\n{indent(chart, '   ')}"),
    (
        "rst",
        lambda name, chart: f".. note::\n\n  .. code:: {name}\n\n{indent(chart, ' ' * 5)}\n\n  So",
    ),
    ("adoc", lambda name, chart: f"'''\n\n[{name},orders,svg]\n....\n{chart}\n....\n\n'''"),
    ("adoc", lambda name, chart: f"[source,{name}]\n.Orders\n----\n{chart}\n----"),
    (
        "html",
        lambda name, chart: f'<div><div class="big {name}">\n{indent(chart, "  ")}\n</div></div>',
    ),
    (
        "html",
        lambda name, chart: f'<pre><code class="language-{name}">{html.escape(chart)}</code></pre>',
    ),
    ("html", lambda name, chart: f"<p><code>graph TD</code></p><pre>\n{html.escape(chart)}</pre>"),
]


def arrows(chart):
    return [
        (chart.nodes[edge.source].label, chart.nodes[edge.target].label) for edge in chart.edges
    ]


@pytest.mark.parametrize("notation", CHARTS)
@pytest.mark.parametrize(("suffix", "markup"), DOCUMENTS)
def test_a_chart_in_a_document_is_found_alone(suffix, markup, notation):
    first, second = (
        markup(notation, CHARTS[notation].replace("Ship", x)) for x in ("Ship", "Mail")
    )
    text = f"Flowchart\n=========\n\n{first}\n\nReturns\n=======\n\nNone.\n"
    chart = load_bytes(text.encode(), f"orders.{suffix}", strict=True)
    assert (chart.text, chart.warnings, len(chart.nodes)) == (CHARTS[notation], [], 2)
    assert arrows(tk.parse(text)) == [("Pack", "Ship")]

    both = f"{text}\n{second}\n".encode()
    assert len(list_charts(both, f"orders.{suffix}")) == 2
    assert arrows(load_bytes(both, f"orders.{suffix}", pick=2)) == [("Pack", "Mail")]


def test_a_notebook_has_charts_in_its_text_and_in_its_code():
    code = f'import x\nx.show("""\n{CHARTS["graphviz"]}\n""")'
    data = notebook("# Orders\n```", f"```mermaid\n{CHARTS['mermaid']}\n```", code).encode()
    assert [load_bytes(data, "a.ipynb", pick=n).notation for n in (1, 2)] == ["mermaid", "graphviz"]


def test_sphinx_leaves_out_the_first_and_last_lines():
    text = b".. digraph:: orders\n\n   Pack -> Ship\n\n.. uml::\n\n   :Pack;\n   :Ship;\n\nDone.\n"
    assert [arrows(load_bytes(text, "a.rst", pick=n)) for n in (1, 2)] == [[("Pack", "Ship")]] * 2


def test_an_error_in_a_document_gives_the_line_of_the_document():
    with pytest.raises(tk.ParseError, match="line 7: This label is not closed"):
        tk.parse("Orders\n\n.. mermaid::\n   :alt: x\n\n   graph TD\n   A[x\n")


@pytest.mark.parametrize("notation", ["graphviz", "plantuml"])
def test_a_file_may_hold_several_diagrams(notation):
    text = CHARTS[notation] + "\n" + CHARTS[notation].replace("Ship", "Mail")
    assert arrows(tk.parse(text, strict=True, pick=2)) == [("Pack", "Mail")]


@pytest.mark.parametrize(
    "text",
    [f"Planning jobs...\n{CHARTS[name]}\nDone {{}}." for name in ("graphviz", "plantuml")]
    + [html.escape(CHARTS[name]) for name in ("mermaid", "graphviz")]
    + [json.dumps(chart)[1:-1] for chart in CHARTS.values()],
)
def test_a_chart_from_a_log_a_page_or_a_string_is_repaired(text):
    chart = tk.parse(text)
    assert (arrows(chart), len(chart.nodes), len(chart.warnings)) == ([("Pack", "Ship")], 2, 1)
    with pytest.raises(tk.ParseError):
        tk.parse(text, strict=True)


@pytest.mark.parametrize(
    "text",
    [
        "```{mermaid}\n%%| file: orders.mmd\n```",
        "```{mermaid} orders.mmd\n```",
        "Orders\n\n.. mermaid:: orders.mmd\n\nNext",
        "[mermaid]\n----\ninclude::orders.mmd[]\n----",
    ],
)
def test_a_chart_that_is_kept_in_another_file_is_named_and_not_opened(text):
    with pytest.raises(tk.ParseError, match="'orders.mmd'. Load that file"):
        tk.parse(text)
    assert len(list_charts(f"{text}\n\n```mermaid\ngraph TD; A\n```".encode())) == 2


def zipped(member):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(member, "<x/>")
    return file.getvalue()


def picture(kind):
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        *((picture(kind), "a picture.*textualize") for kind in ("PNG", "JPEG", "GIF", "BMP")),
        (picture("PDF"), "PDF.*PNG"),
        (zipped("visio/document.xml"), "Visio.*draw.io"),
        (zipped("word/document.xml"), "Word.*PNG"),
        (b'<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"/>', "BPMN.*PNG"),
        (b'<?xml version="1.0"?>\n<graphml/>', "GraphML.*draw.io"),
        (b'<?xml version="1.0"?>\n<svg><text>Pack</text></svg>', "SVG.*drawn from"),
        (b'{\n "type": "excalidraw", "elements": []}', "Excalidraw.*PNG"),
        (b"a=>operation: Pack\nb=>end\n\na->b", "flowchart.js.*Mermaid"),
        (b"# Orders\n\nWe pack, and then we ship.", "document has no chart"),
        (notebook("Pack").encode()[:-9], "not a whole notebook"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_a_way_forward(data, words):
    with pytest.raises(tk.ParseError, match=words):
        load_bytes(data, "orders.md")


PIECES = "```|```{a}|~~~~|::: mermaid|:::|.. uml::|[dot]|----|<pre class=mermaid>|</pre>|'''|  |> |"
PIECES += "\n|\n|\n|graph TD|A|@startuml|@enduml|{% uml %}|:a: b"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=12))
def test_any_markup_gives_a_chart_or_a_parse_error(pieces):
    with suppress(tk.ParseError):
        tk.parse("".join(pieces), pick=1)

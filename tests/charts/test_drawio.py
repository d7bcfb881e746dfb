"""draw.io files: their packing, and the ways in which people really draw."""

import base64
import io
import os
import zlib
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin
from scripted import ScriptedModel
from widget_text import shown, upload

import textflow_kit as tk
from textflow_kit.charts.parsing import embeds_chart, list_charts, load_bytes
from textflow_kit.cli import main

ELBOW = "edgeStyle=orthogonalEdgeStyle"
LINE = "endArrow=none"


def shape(id, x, y, style="", label=None, size=(100, 40), parent="1"):
    value = quoteattr(id if label is None else label)
    return (
        f'<mxCell id="{id}" value={value} style="{style}" vertex="1" parent="{parent}">'
        f'<mxGeometry x="{x}" y="{y}" width="{size[0]}" height="{size[1]}"/></mxCell>'
    )


def text(id, x, y, **options):
    return shape(id, x, y, "text;align=center;verticalAlign=middle", size=(30, 20), **options)


def arrow(source, target, style="", label="", via=(), id="", parent="1"):
    ends = {"source": source, "target": target}
    joined = " ".join(f'{name}="{end}"' for name, end in ends.items() if isinstance(end, str))
    loose = "".join(
        f'<mxPoint x="{end[0]}" y="{end[1]}" as="{name}Point"/>'
        for name, end in ends.items()
        if isinstance(end, tuple)
    )
    points = "".join(f'<mxPoint x="{x}" y="{y}"/>' for x, y in via)
    return (
        f'<mxCell id="{id}" value="{label}" style="{style}" edge="1" parent="{parent}" {joined}>'
        f'<mxGeometry>{loose}<Array as="points">{points}</Array></mxGeometry></mxCell>'
    )


def page(*cells):
    root = '<mxCell id="0"/><mxCell id="1" parent="0"/>' + "".join(cells)
    return f"<mxGraphModel><root>{root}</root></mxGraphModel>"


def file(*pages):
    diagrams = (f'<diagram name="P{n}">{each}</diagram>' for n, each in enumerate(pages, 1))
    return f"<mxfile>{''.join(diagrams)}</mxfile>"


def packed(model, padding=0):
    quoted = quote(model).encode() + b" " * padding
    return base64.b64encode(zlib.compress(quoted, wbits=-15)).decode()


def png(content, zip=False):
    info = PngImagePlugin.PngInfo()
    info.add_text("mxfile" if content else "Title", quote(content), zip)
    Image.new("RGB", (64, 64), "white").save(data := io.BytesIO(), "PNG", pnginfo=info)
    return data.getvalue()


def flow(chart):
    label = {id: node.label for id, node in chart.nodes.items()}
    label |= {group.id: f"[{group.title}]" for group in chart.subgraphs}
    return sorted(
        f"{label[e.source]}-{e.label}{'-' if e.two_way else '>'}{label[e.target]}"
        for e in chart.edges
    )


# A above B, and C to the right of B.
A, B, C = shape("A", 0, 0), shape("B", 0, 200), shape("C", 300, 200)
D = shape("D", 0, 0, "rhombus")
SIMPLE = page(A, shape("B", 0, 200, label="Größe + 5%"), arrow("A", "B", label="go"))
FILES = {
    "a.xml": SIMPLE.encode(),
    "a.drawio": f'\n<?xml version="1.0" encoding="UTF-8"?>\n{file(SIMPLE)}'.encode("utf-8-sig"),
    "packed.drawio": file(packed(SIMPLE), page()).encode(),
    "a.drawio.svg": (
        '<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd">\n'
        f'<svg xmlns="http://www.w3.org/2000/svg" content={quoteattr(file(packed(SIMPLE)))}/>'
    ).encode(),
    "a.drawio.png": png(file(SIMPLE)),
    "older.png": png(file(packed(SIMPLE)), zip=True),
}


@pytest.mark.parametrize("name", FILES)
def test_every_packing_gives_the_chart_as_mermaid(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    chart = tk.load(tmp_path / name, strict=True)
    assert (flow(chart), chart.notation) == (["A-go>Größe + 5%"], "mermaid")
    assert tk.parse(chart.text, strict=True).to_dict() == chart.to_dict()
    assert "n1 --> n2  go" in CliRunner().invoke(main, ["parse", str(tmp_path / name)]).stdout
    assert embeds_chart(tmp_path / name) == name.endswith(".png")


@pytest.mark.parametrize("name", ["packed.drawio", "a.drawio.png"])
def test_a_model_is_shown_the_chart_and_not_the_picture(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    (tmp_path / "questions.csv").write_text(f"chart,question,answer\n{name},Last?,B\n", "utf-8")
    model = ScriptedModel(lambda request: "B")
    for chart in (tmp_path / name, str(tmp_path / name), FILES[name]):
        tk.ask(chart, "Last?", model, strategy="plain")
    tk.run_study(
        tmp_path / "questions.csv", model=model, strategies=["plain"], out=tmp_path / "out"
    )
    shown = [request.messages[-1]["content"] for request in model.requests]
    assert len(shown) == 4 and all('n1 -->|"go"| n2' in content for content in shown)


def test_the_lab_reads_an_upload_and_shows_its_warnings():
    lab = tk.QuestionLab("graph TD; X", ScriptedModel("B"))
    upload(lab, "a.drawio.png", png(file(page(A, B, arrow("A", (50, 200))))))
    assert flow(lab.chart) == ["A->B"] and "has been attached" in shown(lab)


def test_a_plain_picture_embeds_no_chart():
    assert not any(
        map(embeds_chart, [png(""), "graph TD; A", "a\0" * 3000, Image.new("L", (1, 1))])
    )


def test_pick_chooses_the_page():
    data = file(SIMPLE, page(), packed(page(B, C, arrow("B", "C")))).encode()
    assert list_charts(data) == ["page 'P1'", "page 'P2' (blank)", "page 'P3'"]
    assert flow(load_bytes(data, pick=3)) == ["B->C"]
    with pytest.raises(tk.ParseError, match="3 charts"):
        load_bytes(data)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (file(page()), "no shapes"),
        (file(SIMPLE)[:-30], "damaged"),
        (file(packed(SIMPLE)[:-41]), "damaged"),
        (file("not packed!"), "damaged"),
        ('<!DOCTYPE a [<!ENTITY e "x">]>' + file(page(shape("&e;", 0, 0))), "entities"),
        (file(*[packed(page(A), padding=7_000_000)] * 3), "size limit"),
        (page(*(shape(f"s{n}", 0, 0, parent=f"s{n + 1}") for n in range(102))), "limit of 100"),
        (page(*[A] * 20_001), "limit of 20,000"),
        (page(*[A] * 600), "limit of 300,000"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_the_cause(content, words):
    with pytest.raises(tk.ParseError, match=words):
        tk.parse(content)


@pytest.mark.parametrize(
    ("cell", "label", "kind"),
    [
        (
            shape("A", 0, 0, "rhombus;html=1", "i &lt; n<div>and&nbsp;<b>so</b></div>"),
            "i < n\nand so",
            "diam",
        ),
        (shape("A", 0, 0, "shape=mxgraph.flowchart.data", "a <b>\nc"), "a <b>\nc", "lean-r"),
        (shape("A", 0, 0, "shape=mxgraph.flowchart.decision;rounded=1"), "A", "diam"),
        (shape("A", "NaN", 0, "rounded=1"), "A", "rounded"),
        (
            f'<UserObject id="A" label="By %who%" who="Ann" placeholders="1">'
            f"{shape('', 0, 0)}</UserObject>",
            "By Ann",
            "rect",
        ),
        (shape("A", 0, 0, "ellipse", "") + text("Go", 35, 10), "Go", "stadium"),
        (
            shape("A", 0, 0, "swimlane;childLayout=stackLayout") + text("row", 0, 20, parent="A"),
            "A\nrow",
            "rect",
        ),
    ],
)
def test_a_step_has_the_text_and_the_shape_that_draw_io_shows(cell, label, kind):
    chart = tk.parse(page(cell, B, arrow("A", "B")), strict=True)
    assert list(chart.nodes.values()) == [("n1", label, kind), ("n2", "B", "rect")]


BRANCHES = [D, B, C, arrow("D", "B", ELBOW, id="down"), arrow("D", "C", ELBOW)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([A, B, arrow("A", "B", "startArrow=classic;endArrow=none")], "B->A"),
        ([A, B, arrow("A", "B", "startArrow=classic"), arrow("B", "B")], "A--B B->B"),
        ([A, B, arrow("A", "B", LINE)], "A--B"),
        ([*BRANCHES, text("yes", 0, 0, parent="down")], "D-yes>B D->C"),
        ([*BRANCHES, text("yes", 55, 45), text("no", 105, 0)], "D-yes>B D-no>C"),
        ([*BRANCHES, text("no", 355, 100), text("Title", 600, -90)], "D->B D-no>C"),
        ([*BRANCHES, shape("yes", 35, 90, size=(30, 20))], "D-yes>B D->C"),
        (
            [A, B, arrow("A", "B", ELBOW, via=[(-90, 20), (-90, 220)]), text("on", -90, 90)],
            "A-on>B",
        ),
        ([A, B, text("on", 35, 90), arrow("A", "on", LINE), arrow("on", "B")], "A-on>B"),
        ([A, B, text("T", 35, 90), arrow("A", "T"), arrow("T", "B")], "A->T T->B"),
        ([A, B, shape("n", 300, 0, "shape=note"), arrow("A", "B"), arrow("n", "A", LINE)], "A->B"),
        (
            [
                A,
                B,
                arrow("A", "B"),
                arrow((-50, -50), (400, -50), LINE),
                shape("x", 400, 0, label=""),
            ],
            "A->B",
        ),
        ([A, B, C, arrow("A", "B", label="x", id="e"), arrow("C", "e")], "A-x>B C->B"),
        (
            [
                A,
                B,
                C,
                shape("w", 45, 90, "shape=waypoint", "", (20, 20)),
                arrow("A", "w", LINE),
                arrow("C", "w"),
                arrow("w", "B"),
            ],
            "A->B C->B",
        ),
        ([shape("g", 0, 0, "group", ""), shape("A", 0, 0, parent="g"), B, arrow("g", "B")], "A->B"),
        (
            [shape("A", 0, 0, "rhombus", ""), text("Ok?", 35, -22), B, arrow("A", "B", label="y")],
            "Ok?-y>B",
        ),
        (
            [
                A,
                B,
                arrow("A", "B"),
                '<mxCell id="2" parent="0" visible="0"/>',
                shape("C", 0, 0, parent="2"),
            ],
            "A->B",
        ),
    ],
)
def test_arrows_and_their_labels(cells, expected):
    assert flow(tk.parse(page(*cells), strict=True)) == sorted(expected.split())


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([A, B, arrow("A", (50, 200))], "A->B"),
        ([A, B, arrow((52, 45), (50, 170))], "A->B"),
        ([A, B, arrow((50, 200), (50, 40), "startArrow=block;endArrow=none")], "A->B"),
        (
            [
                A,
                shape("l", -20, 150, "swimlane", size=(200, 200)),
                shape("B", 20, 50, parent="l"),
                arrow("A", (70, 50), parent="l"),
            ],
            "A->B",
        ),
        ([A, B, shape("s", 35, 45, "shape=singleArrow;direction=south", "", (30, 150))], "A->B"),
        ([A, B, C, arrow("A", "B", label="x"), arrow("C", (50, 100), ELBOW)], "A-x>B C->B"),
        ([D, B, C, arrow("D", "B", label="y"), arrow((50, 100), "C", ELBOW, "n")], "D-y>B D-n>C"),
        ([A, C, arrow("A", (350, 20), LINE, "x"), arrow((350, 20), "C")], "A-x>C"),
        ([A, C, arrow((350, 20), "A", LINE), arrow((350, 20), "C")], "A->C"),
        (
            [
                A,
                B,
                C,
                arrow("A", (200, 20), LINE),
                arrow("B", (200, 220), LINE),
                arrow((200, 220), (200, 20), LINE),
                arrow((200, 100), "C"),
            ],
            "A->C B->C",
        ),
        # What joins an arrow further on does not flow back to an earlier branch.
        (
            [
                A,
                B,
                C,
                shape("E", 300, 40),
                arrow("A", "B"),
                arrow((50, 60), "E"),
                arrow("C", (50, 150)),
            ],
            "A->B A->E C->B",
        ),
    ],
)
def test_an_arrow_that_only_touches_is_attached_with_a_warning(cells, expected):
    chart = tk.parse(page(*cells))
    assert flow(chart) == sorted(expected.split())
    assert chart.warnings and all("has been attached" in str(w) for w in chart.warnings)
    with pytest.raises(tk.ParseError, match="attached"):
        tk.parse(page(*cells), strict=True)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([arrow("A", (400, -200))], "The arrow from 'A' to the point (400, -200) is left out."),
        ([arrow("A", "deleted")], "The arrow from 'A' to nowhere is left out."),
        (
            [C, shape("E", 410, 200), arrow("A", (405, 220), via=[(405, 20)])],
            "(405, 220) is left out",
        ),
        ([text("yes", 55, 60), text("no", 55, 150)], "is left out. If it is a label"),
        ([C], "no arrow joins them: 'C'"),
    ],
)
def test_what_cannot_be_placed_is_reported(cells, words):
    chart = tk.parse(page(A, B, arrow("A", "B"), *cells))
    assert len(chart.edges) == 1
    assert any(words in str(warning) for warning in chart.warnings)


def test_lanes_groups_and_boxes_around_steps_are_subgraphs():
    cells = [
        shape("Pool", -20, -40, "swimlane", size=(200, 400)),
        shape("Shop", 0, 20, "swimlane", size=(200, 150), parent="Pool"),
        shape("A", 20, 20, parent="Shop"),
        shape("Bank", 0, 170, "swimlane", size=(200, 230), parent="Pool"),
        B,  # lies on the lane, and was never put in it
        shape("box", 280, 160, "dashed=1", "", (200, 100)),
        text("Post", 290, 165),
        C,
        arrow("A", "B"),
        arrow("B", "box"),
    ]
    chart = tk.parse(page(*cells))
    names = {id: node.label for id, node in chart.nodes.items()}
    names |= {group.id: group.title for group in chart.subgraphs}
    members = {group.title: [names[id] for id in group.nodes] for group in chart.subgraphs}
    assert members == {"Shop": ["A"], "Bank": ["B"], "Post": ["C"], "Pool": ["Shop", "Bank"]}
    assert (flow(chart), chart.warnings) == (["A->B", "B->[Post]"], [])


def test_real_files_keep_every_attached_arrow():
    if not (folder := os.environ.get("TEXTFLOW_CORPORA")):
        pytest.skip("TEXTFLOW_CORPORA does not name the folder of real charts")
    files = sorted(Path(folder, "drawio").glob("*.xml"))
    assert files
    for path in files:
        for number, diagram in enumerate(ElementTree.parse(path).iter("diagram"), 1):
            model = unquote(zlib.decompress(base64.b64decode(diagram.text), -15).decode())
            arrows = ElementTree.fromstring(model).findall(".//mxCell[@edge='1']")
            chart = tk.load(path, pick=number)
            reported = sum("is left out. Attach" in str(warning) for warning in chart.warnings)
            assert len(chart.edges) + reported == len(arrows), path.name
            joined = {cell.get(end) for cell in arrows for end in ("source", "target")} - {None}
            assert len({end for edge in chart.edges for end in edge[:2]}) == len(joined), path.name
            assert tk.compare_charts(tk.parse(chart.text, strict=True), chart).exact, path.name


IDS = st.sampled_from("1abcde")
PLACES = st.sampled_from([0, 10, 40, 100])
STYLES = "|text|group|swimlane|rhombus|shape=waypoint|shape=note|shape=singleArrow|part=1"
ENDS = IDS | st.tuples(PLACES, PLACES) | st.none()
SHAPES = st.builds(
    shape,
    IDS,
    PLACES,
    PLACES,
    st.sampled_from(STYLES.split("|")),
    st.sampled_from([None, ""]),
    st.tuples(PLACES, PLACES),
    IDS,
)
ARROWS = st.builds(arrow, ENDS, ENDS, st.sampled_from(["", LINE, ELBOW]), id=IDS)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(SHAPES | ARROWS, max_size=9))
def test_any_cells_give_a_chart_or_a_parse_error(cells):
    with suppress(tk.ParseError):
        chart = tk.parse(page(*cells))
        assert len(tk.parse(chart.text, strict=True).edges) == len(chart.edges)


@pytest.mark.parametrize("notation", ["mermaid", "dot"])
def test_textualize_takes_the_chart_that_a_picture_holds(tmp_path, notation):
    (path := tmp_path / "a.drawio.png").write_bytes(FILES["a.drawio.png"])
    for picture in path, path.read_bytes():
        reading = tk.textualize(picture, ScriptedModel(lambda _: "NO FLOWCHART"), notation)
        assert flow(tk.parse(reading.text, notation)) == ["A-go>Größe + 5%"]


def test_a_vision_model_is_not_credited_with_the_chart_that_a_picture_holds(tmp_path):
    (tmp_path / "a.drawio.png").write_bytes(FILES["a.drawio.png"])
    (tmp_path / "questions.csv").write_text("chart,question,answer\na.drawio.png,Nodes?,2")
    model = ScriptedModel(lambda _: "graph TD; X --> Y")
    file = tk.textualize_dataset(tmp_path, model, out=tmp_path / "read.json", progress=False)
    assert "X --> Y" in file.read_text()

import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import pytest
from corpora import rows
from hypothesis import example, given, settings
from matplotlib.figure import Figure
from PIL import Image
from random_charts import charts

import textflow_kit as tk
from textflow_kit.charts.drawing import layout
from textflow_kit.charts.drawing.curves import within
from textflow_kit.charts.drawing.outlines import outline
from textflow_kit.charts.drawing.svg import THEMES
from textflow_kit.charts.structure import Node

TEXT = "graph TD; A([Start]) --> B{Paid?} -->|yes| C[Ship]; B -->|no| D[Wait] --> B"
LIT = THEMES["auto"].marks["lit"]


def elements(drawing):
    return list(ElementTree.fromstring(drawing.svg).iter())


def texts(drawing):
    return [element.text for element in elements(drawing) if element.tag.endswith("text")]


def labelled(label):
    return tk.Chart({"A": Node("A", label)}, []).draw()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(charts())
@example(tk.parse("graph TD; A --- A; A --- A; A ---|a| A; B"))
def test_nothing_overlaps_and_edges_end_on_their_outlines(chart):
    found = layout.lay_out(chart)
    boxes = [*found.nodes.values(), *(r.label for r in found.routes.values() if r.label)]
    for one, other in combinations(boxes, 2):
        gap, room = one.centre - other.centre, (one.outline.size + other.outline.size) / 2
        assert abs(gap.real) >= room.real - 1 or abs(gap.imag) >= room.imag - 1
    for index, edge in enumerate(chart.edges):
        spline = found.routes[index].spline
        for id, end in [(edge.source, spline[0]), (edge.target, spline[-1])]:
            if id in chart.nodes and (edge.source in chart.nodes) == (edge.target in chart.nodes):
                shape, centre = found.nodes[id]
                assert within([point * 1.1 for point in shape.hull], centre)(end)
                assert not within([point * 0.9 for point in shape.hull], centre)(end)


def test_real_charts_are_drawn_whole_with_all_their_text():
    for row in rows("mermaid/wild.jsonl")[::3] + rows("dot/wild.jsonl")[::3]:
        if row["valid"]:
            drawing = tk.Chart.from_dict(row).draw()
            shown = "".join("".join(texts(drawing)).split())
            assert drawing.complete
            for item in row["nodes"] + [e for e in row["edges"] if e["stroke"] != "invisible"]:
                assert "".join(item["label"].split()) in shown, row["name"]


@pytest.mark.parametrize("shape", ["diam", "circle", "ellipse", "hex", "tri", "flip-tri", "lean-l"])
@pytest.mark.parametrize("label", ["Go", "many words " * 12, "检查库存" * 9, "x" * 90])
def test_text_is_wrapped_and_fits_its_shape(shape, label):
    drawn = outline(shape, label)
    x, y = drawn.text.width / 2, drawn.text.height / 2
    corners = [complex(a, b + drawn.text_y) for a in (-x, x) for b in (-y, y)]
    assert x < 150 and all(map(within(drawn.hull, 0), corners))


@pytest.mark.parametrize("direction, step", [("TB", 1j), ("BT", -1j), ("LR", 1), ("RL", -1)])
def test_direction(direction, step):
    nodes = layout.lay_out(tk.parse(f"graph {direction}; A --> B")).nodes
    assert ((nodes["B"].centre - nodes["A"].centre) / step).real > 40


def test_a_subgraph_comes_wholly_before_the_one_that_it_leads_to():
    text = "graph TD\nsubgraph S\nA --> B; C\nend\nsubgraph T\nD; E\nend\nS --> T"
    one, two = map(layout.lay_out(tk.parse(text)).subgraphs.get, "ST")
    assert (two.centre - one.centre).imag > (one.outline.size + two.outline.size).imag / 2


def test_labels_stay_text():
    label = '<script>"&amp;"</script>'
    drawing = labelled(label + "\x00\x1b")
    assert texts(drawing) == [label]
    assert {element.tag.split("}")[1] for element in elements(drawing)} == {
        "svg",
        "g",
        "path",
        "text",
    }


def test_highlights_take_ids_or_labels_and_a_path_lights_its_edges():
    def lit(**marks):
        strokes = [e for e in elements(tk.parse(TEXT).draw(**marks)) if e.get("stroke") == LIT.line]
        return [sum(e.get("fill") == fill for e in strokes) for fill in (LIT.fill, "none")]

    assert lit() == [0, 0]
    assert lit(highlight="paid?") == [1, 0]
    assert lit(highlight=["shpi"]) == [1, 0]
    assert lit(highlight=["A", "B"]) == [2, 0]
    assert lit(path=["Start", "B", "D"]) == [3, 2]
    with pytest.raises(tk.TextflowError, match='no step "Z"'):
        lit(highlight=["Z"])


def test_a_large_chart_shows_the_part_around_the_highlight():
    drawing = tk.Chart.from_networkx(nx.path_graph(5000, nx.DiGraph)).draw(highlight=["2500"])
    assert repr(drawing) == "<Drawing: part of 5,000 nodes, 4,999 edges>"
    assert {"2490", "2500", "2510"} <= set(texts(drawing)) and "0" not in texts(drawing)


def test_a_chart_too_tangled_to_lay_out_in_time_shows_a_part(monkeypatch):
    monkeypatch.setattr(layout, "SECONDS", 0.3)
    drawing = tk.Chart.from_networkx(nx.gnm_random_graph(200, 450, 1, directed=True)).draw()
    assert not drawing.complete and "Too large" in drawing.svg


@pytest.mark.parametrize("theme, corner", [("auto", (0, 0, 0, 0)), ("light", (255,) * 4)])
def test_png(theme, corner):
    drawing = tk.parse(TEXT).draw(theme=theme)
    image = Image.open(io.BytesIO(drawing.png))
    assert image.size == (2 * drawing.width, 2 * drawing.height)
    assert image.getpixel((0, 0)) == corner


def test_text_reaches_the_png_without_system_fonts():
    ink = (31, 36, 48, 255)
    colours = Image.open(io.BytesIO(labelled("Привет Hello").png)).getcolors(10**6)
    assert sum(count for count, colour in colours if colour == ink) > 200


def test_a_character_in_no_font_is_left_to_the_browser_or_reported():
    drawing = labelled("\U000e1234")
    assert list(drawing._repr_mimebundle_()[0]) == ["image/svg+xml"]
    with pytest.warns(UserWarning, match="No font"):
        assert drawing.png


def test_jupyter_gets_a_png_and_a_stable_text():
    from IPython.core.formatters import DisplayFormatter

    data, _ = DisplayFormatter().format(tk.parse(TEXT).draw())
    assert sorted(data) == ["image/png", "text/plain"]
    assert data["text/plain"] == "<Drawing: 4 nodes, 4 edges>"


def test_the_svg_is_the_same_in_another_process_with_no_graphviz_on_its_path(monkeypatch):
    code = f"import textflow_kit as tk; print(tk.parse({TEXT!r}).draw().svg, end='')"
    monkeypatch.setenv("PATH", "")
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert (result.stdout, result.stderr) == (tk.parse(TEXT).draw().svg, "")


def test_threads_get_their_own_drawings():
    with ThreadPoolExecutor(8) as pool:
        drawings = list(pool.map(lambda n: labelled("x" * n), range(1, 25)))
    assert [texts(drawing) for drawing in drawings] == [["x" * n] for n in range(1, 25)]


def test_save_and_plot(tmp_path):
    drawing = tk.parse(TEXT).draw()
    drawing.save(tmp_path / "a.SVG")
    drawing.save(str(tmp_path / "a.png"))
    assert (tmp_path / "a.SVG").read_text(encoding="utf-8") == drawing.svg
    assert (tmp_path / "a.png").read_bytes() == drawing.png
    with pytest.raises(tk.TextflowError, match=r"use \.svg or \.png"):
        drawing.save(tmp_path / "a.jpg")
    assert len(drawing.plot(Figure().add_subplot()).images) == 1


def test_a_long_chart_does_not_drift_sideways():
    block = ":Receive;\nif (Damaged?) then (yes)\n:Report it;\nendif\n"
    block += "repeat\n:Scan the label;\nrepeat while (Unreadable?) is (yes) not (no)\n"
    short, long = (tk.parse(f"@startuml\n{block * n}@enduml").draw() for n in (1, 50))
    assert long.complete and long.width < 1.5 * short.width

"""Pictures that the tests draw, with Graphviz, the kit and Pillow, read with no model."""

import io
import json
import sys

import numpy as np
import pygraphviz
import pytest
from click.testing import CliRunner
from PIL import Image, ImageDraw, ImageOps
from scripted import ScriptedModel

import textflow_kit as tk
from textflow_kit.cli import main
from textflow_kit.models import images
from textflow_kit.pictures.stages import draw_stages
from textflow_kit.textualizer import DoubtfulPictureError, ReadingError

TEA = tk.parse("""flowchart TD
    start([Start]) --> boil[Boil the water] --> hot{Hot enough?}
    hot -->|No| wait[Wait a minute] --> boil
    hot -->|Yes| pour[/Pour over the leaves/] --> done([Drink])""")


def by_graphviz(dot):
    png = pygraphviz.AGraph(string=dot).draw(format="png", prog="dot", args="-Gdpi=144")
    return Image.open(io.BytesIO(png)).convert("RGB")


def by_the_kit(chart, theme="light"):
    return Image.open(io.BytesIO(chart.draw(theme=theme).png)).convert("RGB")


def as_jpeg(picture):
    picture.save(file := io.BytesIO(), "JPEG", quality=75)
    return file.getvalue()


def steps(chart):
    label = {id: node.label for id, node in chart.nodes.items()}
    return sorted((label[edge.source], edge.label, label[edge.target]) for edge in chart.edges)


def sketch(boxes, lines, heads):
    """Boxes by their centres, lines by their corners, and the tips of heads that point down."""
    picture = Image.new("RGB", (700, 500), "white")
    pen = ImageDraw.Draw(picture)
    for line in lines:
        pen.line(line, "black", 2)
    for x, y in heads:
        pen.polygon([(x, y), (x - 7, y - 16), (x + 7, y - 16)], "black")
    for text, (x, y) in boxes.items():
        pen.rectangle((x - 90, y - 30, x + 90, y + 30), "#eef", "black", 2)
        pen.text((x, y), text, "black", anchor="mm", font_size=24)
    return picture


def two_boxes():
    boxes = {"Pack": (200, 100), "Deliver": (200, 300)}
    return sketch(boxes, [[(200, 130), (200, 270)]], [(200, 270)])


@pytest.mark.parametrize(
    "draw",
    [
        lambda: by_the_kit(TEA),
        lambda: by_the_kit(TEA, "dark"),
        lambda: by_the_kit(TEA).reduce(2),
        lambda: as_jpeg(by_the_kit(TEA)),
        lambda: by_graphviz(TEA.to_dot()),
        lambda: ImageOps.invert(by_graphviz(TEA.to_dot())),
    ],
    ids=["kit", "dark", "half", "jpeg", "graphviz", "inverted"],
)
def test_a_drawn_chart_reads_back_with_its_decision(draw):
    reading = tk.textualize(draw())
    assert steps(reading.chart) == steps(TEA)
    assert [n.label for n in reading.chart.nodes.values() if n.shape == "diam"] == ["Hot enough?"]
    assert (reading.replies, reading.cost, reading.warnings) == ([], 0, [])
    assert steps(tk.parse(reading.text)) == steps(TEA)


@pytest.mark.parametrize("direction", ["BT", "LR", "RL"])
def test_arrowheads_give_the_direction_whatever_the_layout(direction):
    dot = f"digraph {{ rankdir={direction}; Pay -> Pack -> Send; Send -> Pay [label=again] }}"
    chart = tk.textualize(by_graphviz(dot), notation="dot").chart
    assert steps(chart) == steps(tk.parse(dot))
    assert (chart.direction, chart.notation) == (direction, "graphviz")


@pytest.mark.parametrize("seed", range(3))
def test_random_charts_read_back(seed):
    chart = tk.parse(tk.random_chart(8, seed=seed))
    assert tk.compare_charts(tk.textualize(chart.draw(theme="light").png).chart, chart).exact


def test_frames_become_subgraphs_and_dashes_are_followed():
    dot = "digraph { subgraph cluster { label=Store; Pick -> Pack } Pack->Deliver[style=dashed]}"
    chart = tk.textualize(by_graphviz(dot)).chart
    assert steps(chart) == [("Pack", "", "Deliver"), ("Pick", "", "Pack")]
    [store] = chart.subgraphs
    assert store.title == "Store"
    assert {chart.nodes[id].label for id in store.nodes} == {"Pick", "Pack"}


def test_crossing_lines_go_straight_on():
    boxes = {"Wash": (150, 60), "Peel": (550, 60), "Boil": (150, 420), "Dry": (550, 420)}
    lines = [[(x, 90), (x, 130), (700 - x, 330), (700 - x, 390)] for x in (150, 550)]
    chart = tk.textualize(sketch(boxes, lines, [(150, 390), (550, 390)])).chart
    assert steps(chart) == [("Peel", "", "Boil"), ("Wash", "", "Dry")]


def test_lines_that_join_share_their_head():
    boxes = {"Cash": (150, 60), "Card": (550, 60), "Receipt": (350, 420)}
    lines = [[(150, 90), (150, 240), (550, 240), (550, 90)], [(350, 240), (350, 390)]]
    chart = tk.textualize(sketch(boxes, lines, [(350, 390)])).chart
    assert steps(chart) == [("Card", "", "Receipt"), ("Cash", "", "Receipt")]


def test_an_activity_diagram_has_dots_for_its_ends_and_no_node_for_a_merge():
    dot = """digraph { node [shape=box, style=filled, fillcolor="#eeeeee"]
        begin, finish [label="", shape=circle, fillcolor=black, width=.25]
        merge [label="", shape=diamond, width=.35, height=.35]; Paid [shape=hexagon]
        begin -> Paid; Paid -> Deliver [label=" yes"]; Paid -> Remind [label=" no"]
        {Deliver Remind} -> merge -> finish }"""
    chart = tk.textualize(by_graphviz(dot)).chart
    true = "graph TD; Start-->Paid; Paid-->|yes|Deliver-->Stop; Paid-->|no|Remind-->Stop"
    assert steps(chart) == steps(tk.parse(true))
    assert [node.label for node in chart.nodes.values() if node.shape == "diam"] == ["Paid"]


def test_a_line_to_nowhere_is_refused_with_the_place_marked_and_a_draft():
    picture = two_boxes()
    ImageDraw.Draw(picture).line([(290, 100), (560, 100)], "black", 2)
    with pytest.raises(DoubtfulPictureError, match='(?s)1. near "Pack": ink.*flowchart') as caught:
        tk.textualize(picture)
    assert steps(tk.parse(caught.value.text)) == [("Pack", "", "Deliver")]
    assert caught.value.marked.size == picture.size
    ys, xs = np.nonzero((np.asarray(caught.value.marked) == (0xD6, 0x27, 0x28)).all(axis=2))
    assert 250 < xs.min() < 295 and 555 < xs.max() < 590 and 70 < ys.min() < ys.max() < 130


@pytest.mark.parametrize(
    ("lines", "heads", "reason"),
    [([], [], "no arrow touches"), ([[(200, 130), (200, 270)]], [], "direction is unclear")],
)
def test_what_is_not_an_arrow_is_not_guessed(lines, heads, reason):
    with pytest.raises(DoubtfulPictureError, match=reason):
        tk.textualize(sketch({"Pack": (200, 100), "Deliver": (200, 300)}, lines, heads))


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ("Pack -> Wrap -> Send; Wrap [shape=plain]", "ends at no shape"),
        ('Pay -> Send [color="#e9e9e9"]; Pack -> Send', "too pale"),
    ],
)
def test_a_chart_that_would_read_as_another_is_refused(more, reason):
    with pytest.raises(DoubtfulPictureError, match=reason):
        tk.textualize(by_graphviz(f"digraph {{ node [shape=box]; Pay -> Pack; {more} }}"))


def test_a_hairline_outline_in_a_jpeg_adds_nothing_to_a_label():
    dot = 'digraph { node [shape=box, style="rounded,filled", fillcolor="#f1f1f1", penwidth=.4] '
    dot += "Order -> Pack -> Send }"
    assert steps(tk.textualize(as_jpeg(by_graphviz(dot))).chart) == steps(tk.parse(dot))


def test_two_heads_make_a_two_way_edge():
    chart = tk.textualize(by_graphviz("digraph { Pay -> Pack; Pack -> Send [dir=both] }")).chart
    assert [edge.two_way for edge in chart.edges] == [False, True]


def test_a_smudged_label_and_a_heading_are_warnings_in_the_run():
    picture = two_boxes()
    pen = ImageDraw.Draw(picture)
    pen.text((420, 20), "Orders", "black", font_size=24)
    pen.text((200, 300), "Unwrap", "black", anchor="mm", font_size=24)  # over another word
    run = tk.ask(picture, "How many steps?", ScriptedModel("2"), reader="local", strategy="plain")
    assert (run.answer, len(run.chart.edges)) == ("2", 1)
    assert "may be misread" in run.notes[0] and '"Orders" is on no arrow' in run.notes[1]


def photograph():
    noise = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    return Image.fromarray(noise).resize((800, 600), Image.Resampling.BICUBIC)


def prose():
    picture = Image.new("RGB", (600, 200), "white")
    ImageDraw.Draw(picture).text((20, 20), "Dear reader,\nthis is a letter.", "black", font_size=24)
    return picture


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: Image.new("RGB", (800, 600), "white"), "is blank"),
        (lambda: Image.new("RGBA", (1, 1)), "is blank"),
        (photograph, "photograph"),
        (prose, "holds no flowchart"),
        (lambda: sketch({}, [[(0, 0), (700, 500)]], []), "holds no flowchart"),
    ],
)
def test_a_picture_of_something_else_gets_a_clear_message(draw, message):
    with pytest.raises(ReadingError, match=message):
        tk.textualize(draw())


def test_the_picture_limits_hold(monkeypatch):
    with pytest.raises(images.ImageError, match="not a PNG"):
        tk.textualize(b"My notes")
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(images.ImageError, match="pixels"):
        tk.textualize(two_boxes())


@pytest.mark.parametrize("limit", ["page.MOST_PIXELS", "page.MOST_LETTERS", "lines.MOST_HOPS"])
def test_a_picture_past_a_limit_of_tracing_is_refused(limit, monkeypatch):
    monkeypatch.setattr(f"textflow_kit.pictures.{limit}", 5)
    with pytest.raises(ReadingError, match="Crop"):
        tk.textualize(two_boxes())


def test_without_the_extra_the_install_command_is_given(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("textflow_kit.pictures")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(tk.ModelError, match=r'pip install "\.\[pictures\]"'):
        tk.textualize(two_boxes())


def test_every_stage_is_drawn_and_differs():
    stages = draw_stages(by_the_kit(TEA))
    assert list(stages) == ["page", "ink", "figures", "lines", "arrows", "labels", "doubts"]
    assert len({stage.tobytes() for stage in stages.values()}) == len(stages)


def test_the_command_prints_the_chart_or_saves_the_marked_picture(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    two_boxes().save(tmp_path / "good.png")
    sketch({"Pack": (200, 100)}, [], []).save(tmp_path / "bad.png")
    good = CliRunner().invoke(main, ["textualize", str(tmp_path / "good.png")])
    assert steps(tk.parse(good.stdout)) == [("Pack", "", "Deliver")]
    for line in ["textualize", str(tmp_path / "bad.png")], ["ask", str(tmp_path / "bad.png"), "?"]:
        bad = CliRunner().invoke(main, line)
        assert bad.exit_code == 1 and '["Pack"]' in bad.stderr
        assert Image.open(bad.stderr.split("numbered in ")[1].strip()).size == (700, 500)


def test_a_data_set_is_traced_and_a_doubtful_draft_is_not_kept_as_a_chart(tmp_path):
    (tmp_path / "images").mkdir()
    two_boxes().save(tmp_path / "images/good.png")
    sketch({"Pack": (200, 100)}, [], []).save(tmp_path / "images/bad.png")
    charts = {key: {"qa": {"1": {"Q": "How many steps?", "A1": "2"}}} for key in ("good", "bad")}
    (tmp_path / "test.json").write_text(json.dumps(charts), "utf-8")
    file = tk.textualize_dataset(tmp_path / "test.json", out=tmp_path / "out.json", progress=False)
    texts = json.loads(file.read_text("utf-8"))
    assert (steps(tk.parse(texts["good"])), texts["bad"]) == ([("Pack", "", "Deliver")], "")

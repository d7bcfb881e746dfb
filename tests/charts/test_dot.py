import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from corpora import rows

import textflow_kit as tk
from textflow_kit.charts.graphviz import GaveUp, Worker, run_graphviz


def dot(body):
    return tk.parse(f"digraph G {{\n{body}\n}}")


def test_real_charts_are_read_as_graphviz_reads_them(capfd):
    def unordered(items):
        return sorted([sorted(v) if isinstance(v, list) else v for v in x.values()] for x in items)

    for row in rows("dot/wild.jsonl"):
        # The reference leaves out the labels at an edge's ends.
        chart = tk.parse(re.sub("(head|tail)label", "tooltip", row["source"]), strict=True)
        found = chart.to_dict()
        assert not chart.warnings and found["direction"] == row["direction"], row["name"]
        for part in ("nodes", "edges", "subgraphs"):
            assert unordered(found[part]) == unordered(row[part]), row["name"]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "attributes, label",
    [
        ("", "a"),
        ('label=""', ""),
        (r'label="\N of \G\nx\ly \\n \"q\""', 'a of G\nx\ny \\n "q"'),
        ('label="<b>text</b>"', "<b>text</b>"),
        ("label=<<b>x</b> &lt; y<br/>z>", "x < y\nz"),
        ('label="R&amp;D &copy=1"', "R&D &copy=1"),
        (r'shape=record label="<p> one|{two|a\|b}"', "one\ntwo\na|b"),
        ('label="one " + "two # 3 // 4"', "one two # 3 // 4"),
        ('label="检查"', "检查"),
    ],
)
def test_a_label_is_the_text_that_graphviz_shows(attributes, label):
    assert dot(f"a [{attributes}]; b [label=B]").nodes["a"].label == label


def test_a_no_break_space_is_a_space():
    assert list(dot('\xa0\xa0a\xa0-> 检查 \u3000-> "“b”"').nodes) == ["a", "检查", "“b”"]


def test_a_name_may_start_with_a_percent_sign_or_be_empty():
    assert dot('"%done" -> ""').edges[0][:2] == ("%done", "")


@pytest.mark.parametrize(
    "attributes, edge",
    [
        ("dir=back", ("b", "a", "", "arrow_point", "normal")),
        ("dir=both", ("a", "b", "", "double_arrow_point", "normal")),
        ("headlabel=True", ("a", "b", "True", "arrow_point", "normal")),
        ("taillabel=No", ("a", "b", "No", "arrow_point", "normal")),
        ("label=has headlabel=1", ("a", "b", "has", "arrow_point", "normal")),
        ("arrowhead=none style=bold", ("a", "b", "", "arrow_open", "thick")),
        ("style=invis xlabel=x", ("a", "b", "x", "arrow_point", "invisible")),
    ],
)
def test_an_edge_points_where_its_head_is(attributes, edge):
    assert dot(f"a -> b [{attributes}]").edges == [edge]


def test_an_undirected_graph_is_walked_both_ways():
    assert set(tk.parse("graph { a -- b }").graph.edges()) == {("a", "b"), ("b", "a")}


@pytest.mark.parametrize(
    "text, line, words",
    [
        ("digraph {\n a -> b\n c -> ;\n}", 3, "syntax error near ';'"),
        ("digraph {\n# 90\n a -- b\n}\n\n", 3, "`->` in a `digraph`"),
        ('digraph {\n a [label="x', 2, "quoted string"),
        ("digraph {\n a -> b\n", 2, "ends too early"),
        ("digraph { a }\nb", 2, "has ended"),
        ("digraph { a }\n b -> c }", 2, "has ended"),
        ("digraph { “pay now” -> b }", 1, "straight quotes"),
        ("digraph { a \0 }", 1, "control character"),
        pytest.param("digraph { a" + "->a" * 3000 + "}", 1, "Split this chain", id="long chain"),
        ("digraph {" + "".join(f"a [k{i}=1]" for i in range(501)), 1, "different attributes"),
        ('digraph { a [label="' + r"\N" * 21 + '"] }', 1, "repeats a name"),
        ("digraph " + "{" * 200, 1, "nest more than"),
    ],
)
def test_bad_text_gives_its_line_and_prints_nothing(text, line, words, capfd):
    with pytest.raises(tk.ParseError, match=words) as caught:
        tk.parse(text)
    assert caught.value.line == line
    assert capfd.readouterr() == ("", "")
    assert list(dot("x").nodes) == ["x"]


def test_a_warning_of_graphviz_is_passed_on():
    (warning,) = dot("a -> 2b").warnings
    assert warning.line == 2 and "2b" in warning.message


@pytest.mark.parametrize(
    "form",
    [
        "{{{0}}} -> {{{0}}}",
        "{0} -> {0}",
        "subgraph s {{{0}}} subgraph s {{}} -> {0}",
        "x -> {{{0}}} -> subgraph s {{{0}}}",
    ],
)
def test_fan_out_is_refused_before_it_is_built(form):
    with pytest.raises(tk.ParseError, match="more than 200,000 edges"):
        dot(form.format(",".join(f"n{i}" for i in range(500))))
    assert len(dot(form.format("a,b,c")).edges) >= 9


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_no_attribute_opens_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")  # whoever opened this would wait for ever
    chart = dot(
        f'fontpath="{pipe}"; a [image="{pipe}" shapefile="{pipe}" URL="{pipe}"];'
        f'b [label=<<table><tr><td><img src="{pipe}"/></td></tr></table>>]'
    )
    drawing = chart.draw()
    assert drawing.complete and str(pipe) not in drawing.svg + chart.to_dot()


def test_threads_get_their_own_charts():
    with ThreadPoolExecutor(8) as pool:
        charts = list(pool.map(lambda i: dot(f"n{i}"), range(50)))
    assert [list(chart.nodes) for chart in charts] == [[f"n{i}"] for i in range(50)]


def test_graphviz_is_stopped_at_its_deadline_and_starts_again():
    names = " ".join(f"n{i}" for i in range(150))
    with pytest.raises(GaveUp):
        run_graphviz("lay_out", f"digraph {{ {{{names}}} -> {{{names}}} }}", seconds=0.1)
    assert list(dot("x").nodes) == ["x"]


def test_an_interrupted_job_leaves_no_reply_for_the_next(monkeypatch):
    def interrupted(worker, request):
        worker.process.stdin.write(request)
        worker.process.stdin.flush()
        raise KeyboardInterrupt

    dot("warm")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Worker, "exchange", interrupted)
        dot("first")
    assert list(dot("second").nodes) == ["second"]

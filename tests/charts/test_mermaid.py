"""The Mermaid reader against mermaid.js, and at its limits."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from corpora import rows
from hypothesis import given, settings
from hypothesis import strategies as st
from random_mermaid import SIGNS, TYPOS, random_charts

import textflow_kit as tk

CORPORA = ["flowvqa/graphs.jsonl", "mermaid/spec.jsonl", "mermaid/wild.jsonl"]


def reading(text, strict=False):
    """The chart's dict and its warnings, or None for each if it is refused."""
    try:
        chart = tk.parse(text, strict=strict)
    except tk.ParseError:
        return None, None
    return chart.to_dict(), chart.warnings


def expected(row):
    return {key: row[key] for key in ("direction", "nodes", "edges", "subgraphs")}


@pytest.mark.parametrize("name", CORPORA)
def test_real_charts_are_read_as_mermaid_reads_them(name):
    for row in rows(name):
        text = row["source"]
        if row["valid"]:
            assert reading(text) == reading(text, strict=True) == (expected(row), []), text
        else:
            assert reading(text)[1] != [], text
            assert reading(text, strict=True) == (None, None), text


def test_random_charts_are_read_as_mermaid_reads_them():
    folder = os.environ.get("TEXTFLOW_ORACLE")
    if not folder:
        pytest.skip("TEXTFLOW_ORACLE does not name a folder with mermaid_oracle.mjs installed")
    texts = random_charts(seed=1, count=600)
    oracle = subprocess.run(
        ["node", Path(folder) / "mermaid_oracle.mjs"],
        input="".join(json.dumps({"name": "", "source": text}) + "\n" for text in texts).encode(),
        capture_output=True,
        check=True,
    )
    answers = [json.loads(line) for line in oracle.stdout.splitlines()]
    assert 200 < sum(row["valid"] for row in answers) < 400
    for text, row in zip(texts, answers, strict=True):
        for subgraph in row["subgraphs"]:  # mermaid.js lists these two texts as members
            subgraph["nodes"] = [x for x in subgraph["nodes"] if not x.startswith(("About", "two"))]
        assert reading(text, strict=True)[0] == (expected(row) if row["valid"] else None), text


def test_a_chart_with_no_warning_is_read_as_in_strict_mode():
    for text in random_charts(seed=2, count=1500):
        chart, warnings = reading(text)
        assert warnings != [] or chart == reading(text, strict=True)[0], text


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*TYPOS, *SIGNS, "A", "subgraph ", "@{", "```"]) | st.characters()))
def test_nothing_but_a_parse_error_comes_out(pieces):
    text = "graph TD\nA" + "".join(pieces)
    with suppress(tk.ParseError):
        assert set(tk.parse(text).graph) == set(tk.parse(text).nodes)


def test_statements_on_one_line():
    chart = tk.parse("graph TD; A-->B; A-->C;")
    assert [edge[:2] for edge in chart.edges] == [("A", "B"), ("A", "C")]
    assert (chart.direction, chart.warnings) == ("TB", [])


@pytest.mark.parametrize(
    ("node", "label", "shape"),
    [
        ("A[a<br>b\\nc]", "a\nb\nc", "rect"),
        ('A(["#quot;x#quot; &lt; #35;1"])', '"x" < #1', "stadium"),
        ('A{"List<int> a < b"}', "List a < b", "diam"),
        ("A[/fa:fa-car Drive\\]", "Drive", "trap-b"),
        ('A(("`**big** snake_case_name`"))', "big snake_case_name", "circle"),
        ('A["**big**"]', "**big**", "rect"),
        ('A["$$a \\neq b$$"]', "$$a \\neq b$$", "rect"),
        ('A["a<script>b</script><ul><li>c<li>d</ul>"]', "a\nc\nd", "rect"),
        ('A[/a ""b""/]', 'a ""b""', "lean-r"),
        ("A[“Sure”]", "“Sure”", "rect"),
        ('A[x]\nA@{ shape: database, label: "*y*" }', "y", "cyl"),
        ('A@{ img: "a.png" }', "", "image"),
    ],
)
def test_a_label_is_the_text_that_a_reader_sees(node, label, shape):
    assert tk.parse(f"graph TD\n{node}", strict=True).nodes == {"A": ("A", label, shape)}


def test_the_ids_of_edges_and_subgraphs_are_not_nodes():
    text = "graph TD\nA e1@--> B --> S\ne1@{ animate: true }\nL_B_S_0@{ curve: linear }"
    assert list(tk.parse(text + "\nsubgraph S\nend").nodes) == ["A", "B"]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("A\n" * 10_000_000, id="size"),
        pytest.param("subgraph s\n" * 201 + "end\n" * 201, id="nesting"),
        pytest.param(" --> ".join([" & ".join("A" * 501)] * 2), id="fan-out"),
        pytest.param('A["`' + "*a" * 5001 + '`"]', id="markdown"),
        pytest.param("A@{ label: " + "[" * 60 + "]" * 60 + " }", id="metadata"),
    ],
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(tk.ParseError, match="limit"):
        tk.parse(f"graph TD\n{text}")


def test_input_at_the_limits_is_read():
    nested = "".join(f"subgraph s{n}\n" for n in range(200)) + "A\n" + "end\n" * 200
    assert list(tk.parse(f"graph TD\n{nested}B --> s0").graph.edges()) == [("B", "A")]
    assert len(tk.parse("graph TD\n" + " --> ".join([" & ".join("A" * 500)] * 2)).edges) == 250_000


@pytest.mark.parametrize("link", ["B --> e1", "e1[Go] --> B", "B --> C & L_B_A_0"])
def test_a_link_to_an_edge_is_refused(link):
    with pytest.raises(tk.ParseError, match="is the id of an edge"):
        tk.parse(f"graph TD\nA e1@--> B\nB --> A\n{link}")


def test_an_edge_is_no_member_of_a_subgraph():
    chart = tk.parse("graph TD\nA e1@--> B\nsubgraph S\nB\ne1@{ animate: true }\nend\nC --> S")
    assert chart.draw().complete
    assert set(chart.graph) == {"A", "B", "C"}

"""What a chart's graph means."""

import networkx as nx
import pytest
from IPython.core.formatters import DisplayFormatter

import textflow_kit as tk


def steps(statements):
    """Each arc as "source target edge"."""
    graph = tk.parse(f"graph TD\n{statements}", strict=True).graph
    return sorted(f"{source}{target}{edge}" for source, target, edge in graph.edges(data="edge"))


@pytest.mark.parametrize(
    ("statements", "arcs"),
    [
        ("A --> B; A --> B", "AB0 AB1"),
        ("A ~~~ B; B --x C", "BC1"),
        ("A --- B; B <--> C", "AB0 BA0 BC1 CB1"),
        ("A --- A", "AA0"),
        ("X --> S --> Y\nsubgraph S\nA --> B\nA --> C\nend", "AB2 AC3 BY1 CY1 XA0"),
        ("X --> S --> Y\nsubgraph S\nA --> B --> A\nend", "AB2 AY1 BA3 BY1 XA0 XB0"),
        ("X --> S\nsubgraph S\nA --> A --> B\nend", "AA1 AB2 XA0"),
        ("X --> S\nsubgraph S\nA ~~~ B\nend", "XA0 XB0"),
        ("X --- S\nsubgraph S\nA --> B\nend", "AB1 BX0 XA0"),
        ("X --> S\nsubgraph S\nA\nB\nend\nA --> B", "AB1 XA0"),
        ("X --> S --> Y\nsubgraph S\nA --> B --> A; B --> C\nend", "AB2 BA3 BC4 CY1 XA0 XB0"),
        ("X --> S --> Y\nsubgraph S\nA --> B --> C --> B\nend", "AB2 BC3 BY1 CB4 CY1 XA0"),
        ("X --> S\nsubgraph S\nA --> B --> A; C\nend", "AB1 BA2 XA0 XB0 XC0"),
        ("X --> S\nsubgraph S\nend", ""),
        ("X --> S --> Y\nsubgraph S\nend", "XY1"),
        ("X -->|yes| S --> T --> S; T --> Y\nsubgraph S\nend\nsubgraph T\nend", "XY0"),
        ("X --- S --- Y\nsubgraph S\nend", "XY1 YX0"),
        ("X --> S\nsubgraph S\nA --> T --> B\nsubgraph T\nend\nend", "AB2 XA0"),
        ("X --> S\nsubgraph S\nS\nA\nend", "XA0"),
        (
            "X --> S --> Y\nsubgraph S\nT --> U\nsubgraph T\nA --> B\nend\nsubgraph U\nC\nend\nend",
            "AB3 BC2 CY1 XA0",
        ),
    ],
)
def test_arcs_are_the_steps_that_can_be_walked(statements, arcs):
    assert steps(statements) == arcs.split()


@pytest.mark.parametrize("seed", range(30))
def test_a_flow_through_a_subgraph_can_visit_each_member_and_enters_none_midway(seed):
    inside = nx.gnm_random_graph(6, seed % 9, seed, directed=True)
    lines = [f"n{a} --> n{b}" for a, b in inside.edges] + [f"n{a}" for a in inside]
    graph = tk.parse(f"graph TD; X --> S --> Y; subgraph S; {'; '.join(lines)}; end").graph
    for node in inside:
        before, after = nx.ancestors(inside, node), nx.descendants(inside, node)
        assert nx.has_path(graph, "X", f"n{node}") and nx.has_path(graph, f"n{node}", "Y")
        assert graph.has_edge("X", f"n{node}") == (before <= after)
        assert graph.has_edge(f"n{node}", "Y") == (after <= before)


def test_the_graph_is_plain_networkx_with_labels():
    graph = tk.parse("graph TD; A{Ok?} -->|yes| S; subgraph S; B; end").graph
    assert type(graph) is nx.MultiDiGraph
    assert graph.nodes["A"] == {"label": "Ok?", "shape": "diam"}
    assert list(graph.edges(data="label")) == [("A", "B", "yes")]
    assert "S" not in graph


def test_links_between_huge_subgraphs_are_refused():
    a, b = ("\n".join(f"{name}{n}" for n in range(600)) for name in "ab")
    chart = tk.parse(f"graph TD\nsubgraph S\n{a}\nend\nsubgraph T\n{b}\nend\nS --> T")
    with pytest.raises(tk.TextflowError, match="250,000"):
        _ = chart.graph


def test_a_chart_comes_back_from_its_dict_with_mermaid_as_its_text():
    data = tk.parse("graph LR; A{Ok?} -. yes .-> B; subgraph S [Stock]; B; end").to_dict()
    chart = tk.Chart.from_dict(data)
    assert chart.to_dict() == tk.parse(chart.text, strict=True).to_dict() == data
    assert tk.Chart.from_dict({**data, "text": "digraph {}"}).text == "digraph {}"


def test_a_chart_shows_itself():
    chart = tk.parse("graph TD; A --> B; A ~~~ C")
    assert repr(chart) == "<Chart: 3 nodes, 1 edge>"
    assert "image/png" in DisplayFormatter().format(chart)[0]

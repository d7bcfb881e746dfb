from collections import Counter

import networkx as nx
import pytest
from corpora import rows
from hypothesis import given, settings
from random_charts import charts

import textflow_kit as tk
from textflow_kit.charts.structure import Nesting


def content(chart):
    """What must survive writing, without ids."""
    nesting = Nesting(chart)
    text = nesting.titles | {id: node.label for id, node in chart.nodes.items()}
    return (
        chart.direction,
        Counter(tuple(text[around] for around in nesting.lineage(id)) for id in chart.nodes),
        Counter((text[e.source], text[e.target], *e[2:]) for e in chart.edges),
    )


def assert_survives(chart):
    for text in (chart.to_mermaid(), chart.to_dot()):
        copy = tk.parse(text, strict=True)
        assert content(copy) == content(chart), text
        assert not copy.warnings, text


@settings(derandomize=True, max_examples=100, deadline=None)
@given(charts())
def test_any_chart_is_read_back_the_same(chart):
    assert_survives(chart)


@pytest.mark.parametrize("name", ["mermaid/wild.jsonl", "dot/wild.jsonl", "plantuml/wild.jsonl"])
def test_real_charts_are_read_back_the_same(name):
    for row in rows(name):
        if row["valid"]:
            assert_survives(tk.parse(row["source"]))


def test_ids_are_kept_where_the_notation_allows():
    chart = tk.parse('digraph { a -> "two words" -> n1 -> end }')
    assert list(tk.parse(chart.to_dot()).nodes) == ["a", "two words", "n1", "end"]
    assert list(tk.parse(chart.to_mermaid()).nodes) == ["a", "n2", "n1", "n3"]


def test_a_networkx_graph_becomes_a_chart():
    graph = nx.MultiDiGraph([(1, (2, 3), {"label": 0}), (1, (2, 3), {})])
    graph.add_node(1, label="Paid?", shape="diamond")
    chart = tk.Chart.from_networkx(graph)
    assert list(chart.nodes.values()) == [("1", "Paid?", "diam"), ("(2, 3)", "(2, 3)", "rect")]
    assert [edge.label for edge in chart.edges] == ["0", ""]
    assert content(tk.parse(chart.text)) == content(chart)


def test_an_undirected_graph_has_one_edge_for_both_ways():
    chart = tk.Chart.from_networkx(nx.path_graph(2))
    assert (len(chart.edges), chart.graph.number_of_edges()) == (1, 2)


def test_nodes_that_print_alike_are_not_merged():
    with pytest.raises(tk.TextflowError, match="both written '1'"):
        tk.Chart.from_networkx(nx.DiGraph([(1, "1")]))

import random

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_charts import charts

import textflow_kit as tk


def compare(read, true):
    return tk.compare_charts(tk.parse(f"graph TD; {read}"), tk.parse(f"graph TD; {true}"))


def shuffled(chart, seed=0):
    order = random.Random(seed)
    nodes = order.sample(list(chart.nodes.items()), len(chart.nodes))
    return tk.Chart(dict(nodes), order.sample(chart.edges, len(chart.edges)), chart.subgraphs)


def test_ids_notation_case_and_spacing_do_not_matter():
    read = tk.parse(r'digraph { x [label="It’s\n PAID?"]; x -> ship [label=YES] }')
    true = tk.parse("""graph LR; A{"it's paid ?"} -->|yes| B[Ship]; B ~~~ A""")
    assert tk.compare_charts(read, true).exact


def test_precision_is_of_the_reading_and_recall_of_the_truth():
    result = compare("A --> B --> X", "A --> B --> C --> D; A --> D")
    assert (result.node_precision, result.node_recall) == pytest.approx((2 / 3, 2 / 4))
    assert (result.edge_precision, result.edge_recall) == pytest.approx((1 / 2, 1 / 4))
    assert [node.id for node in result.missing_nodes + result.extra_nodes] == ["C", "D", "X"]
    assert not result.exact


@pytest.mark.parametrize(
    "read, true, missing, extra",
    [
        ("B --> A", "A --> B", 1, 1),
        ("B --- A", "A <--> B", 0, 0),
        ("A --- B", "A --> B", 1, 1),
        ("A -->|no| B", "A -->|yes| B", 1, 1),
        ("A --> B", "A --> B; A --> B", 1, 0),
        ("B --> x[End]; A --> y[End]; C", "A --> p[End]; B --> q[End]; C --> q", 1, 0),
    ],
)
def test_edges(read, true, missing, extra):
    result = compare(read, true)
    assert (len(result.missing_edges), len(result.extra_edges)) == (missing, extra)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(charts(labels=st.sampled_from(["", "Step"])))
def test_a_chart_equals_itself_in_any_order_however_its_labels_repeat(chart):
    assert tk.compare_charts(shuffled(chart), chart).exact


@pytest.mark.parametrize("graph", [nx.path_graph(300, nx.DiGraph), nx.balanced_tree(2, 6)])
def test_many_nodes_with_one_label_are_told_apart(graph):
    nx.set_node_attributes(graph, "Step", "label")
    chart = tk.Chart.from_networkx(graph)
    assert tk.compare_charts(shuffled(chart), chart).exact


def test_the_drawing_shows_both_versions():
    svg = compare("A --> B[Skip]", "A --> B[Ship]").draw().svg
    assert all(f">{text}<" in svg for text in ("Skip", "Ship", "Missing", "Extra"))
    assert "No differences" in compare("A", "A").draw().svg

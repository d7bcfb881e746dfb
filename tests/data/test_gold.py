"""The question sets agree with their charts.

Failures name a question by its id alone, so that held-out wordings stay unseen.
"""

import json
from collections import Counter
from functools import cache
from pathlib import Path

import networkx as nx
import pytest

import textflow_kit as tk

ROOT = Path(__file__).parents[2]
BUNDLED = ROOT / "data/questions.jsonl"
TUNE = ROOT / "benchmarks/everyday/tune.jsonl"
HELD_OUT = ROOT / "benchmarks/everyday/heldout.jsonl"

every_set = pytest.mark.parametrize("file", [BUNDLED, TUNE, HELD_OUT], ids=lambda file: file.stem)
load = cache(tk.load)


def read(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def find(graph, name):
    """PlantUML has no ids, so its questions name nodes by label."""
    if name in graph:
        return name
    (node,) = (node for node, label in graph.nodes(data="label") if label == name)
    return node


def compute(graph, kind, names, condition):
    nodes = [find(graph, name) for name in names]
    match kind:
        case "node_count":
            return len(graph)
        case "edge_count":
            return graph.number_of_edges()
        case "max_indegree":
            return max(degree for _, degree in graph.in_degree)
        case "max_outdegree":
            return max(degree for _, degree in graph.out_degree)
        case "indegree":
            return graph.in_degree(*nodes)
        case "outdegree":
            return graph.out_degree(*nodes)
        case "shortest_path":
            return nx.shortest_path_length(graph, *nodes)
        case "direct_predecessor" | "direct_successor":
            return graph.has_edge(*nodes)
        case "reachable":
            return nx.has_path(graph, *nodes)
        case "loop":
            return any(set(nodes) <= set(cycle) for cycle in nx.simple_cycles(graph))
        case "branch":
            arcs = graph.out_edges(*nodes, data="label")
            return {target for _, target, label in arcs if label == condition}
        case "next_step":
            return set(graph.successors(*nodes))
        case "previous_step":
            return set(graph.predecessors(*nodes))
        case "start":
            return {node for node, degree in graph.in_degree if degree == 0}
        case "end":
            return {node for node, degree in graph.out_degree if degree == 0}
    raise ValueError(f"Unknown kind {kind!r}")


def structure_agrees(graph, row):
    value = compute(graph, row["kind"], row["nodes"], row.get("condition"))
    if isinstance(value, set):
        labels = [graph.nodes[node]["label"] for node in value]
        return sorted(row["answer"].split("; ")) == sorted(labels)
    if isinstance(value, bool):
        return row["answer"] == ("Yes" if value else "No")
    return row["answer"] == str(value)


def is_short(chart, row):
    answer = row["answer"]
    return {
        "content_number": answer.isdigit(),
        "content_yes_no": answer in ("Yes", "No"),
        "content_label": answer in (node.label for node in chart.nodes.values()),
        "content_phrase": 1 <= len(answer.split()) <= 3 and answer in chart.text,
    }[row["kind"]]


@every_set
def test_structural_gold_is_what_networkx_computes(file):
    rows = [row for row in read(file) if row["type"] == "topological"]
    wrong = [
        row["id"]
        for row in rows
        if not structure_agrees(load(file.parent / row["chart"]).graph, row)
    ]
    assert rows
    assert wrong == []


def test_content_gold_is_short_enough_to_score_without_a_judge():
    rows = [row for row in read(BUNDLED) if row["type"] != "topological"]
    wrong = [row["id"] for row in rows if not is_short(load(BUNDLED.parent / row["chart"]), row)]
    assert rows
    assert wrong == []


@every_set
def test_charts_need_no_repair(file):
    charts = {row["chart"] for row in read(file)}
    assert [chart for chart in charts if load(file.parent / chart).warnings] == []


@every_set
@pytest.mark.parametrize("field", ["id", "question"])
def test_no_question_appears_twice(file, field):
    rows = read(file)
    seen = Counter(row[field].casefold() for row in rows)
    repeated = [row["id"] for row in rows if seen[row[field].casefold()] > 1]
    assert repeated == []


def test_held_out_questions_have_charts_of_their_own():
    tuned = {row["chart"] for file in TUNE.parent.glob("tune*.jsonl") for row in read(file)}
    held_out = {row["chart"] for row in read(HELD_OUT)}
    assert (len(tuned), len(held_out)) == (24, 12)
    assert tuned.isdisjoint(held_out)


def test_each_bundled_chart_has_six_structural_and_four_content_questions():
    counts = Counter((row["chart"], row["type"] == "topological") for row in read(BUNDLED))
    charts = [f"charts/{path.name}" for path in (ROOT / "data/charts").iterdir()]
    assert {chart: (counts[chart, True], counts[chart, False]) for chart in charts} == (
        dict.fromkeys(charts, (6, 4))
    )

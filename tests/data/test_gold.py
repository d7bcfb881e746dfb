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
HELD_OUT = ROOT / "benchmarks/heldout/everyday.jsonl"

every_set = pytest.mark.parametrize("file", [BUNDLED, HELD_OUT], ids=lambda file: file.stem)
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


def compute_process(chart, fact, arguments):
    """By listing every route, which shares no method with the kit's own answers."""
    graph = chart.graph
    labels = dict(graph.nodes(data="label"))
    nodes = [find(graph, name) for name in arguments if name in graph or name in labels.values()]
    routes = list(nx.all_simple_paths(graph, *nodes[:2])) if nodes[1:] else []
    match fact:
        case "missing":
            return "a step" if nodes else "no such step"
        case "before":
            assert not (routes and nx.has_path(graph, *nodes[::-1]))
            return bool(routes)
        case "required":
            return all(nodes[2] in route for route in routes)
        case "avoidable":
            return any(nodes[2] not in route for route in routes)
        case "on_every_route":
            return set.intersection(*(set(route[1:-1]) for route in routes))
        case "always_leads":
            around = nx.restricted_view(graph, nodes[1:], [])
            passed = {nodes[0]} | nx.descendants(around, nodes[0])
            return all(nx.has_path(graph, node, nodes[1]) for node in passed)
        case "route_count":
            return len(routes)
        case "another_route":
            return len(routes) > 1
        case "longest_route":
            return max(map(len, routes)) - 1
        case "member_count":
            return sum(len(each.nodes) for each in chart.subgraphs if [each.title] == arguments)
        case "label_count":
            return sum([label] == arguments for *_, label in graph.edges(data="label"))
        case "diamond_count":
            return sum(shape.startswith("diam") for _, shape in graph.nodes(data="shape"))
        case "looped_count":
            return len({node for cycle in nx.simple_cycles(graph) for node in cycle})
        case "reachable_count":
            return len(nx.descendants(graph, *nodes))
        case "unreachable":
            return not routes
        case "no_edge":
            return not graph.has_edge(*nodes)
        case "other_branches":
            arcs = graph.out_edges(nodes[0], data="label")
            return {target for _, target, label in arcs if label != arguments[1]}
        case "steps_on" | "steps_back":
            walked = graph if fact == "steps_on" else graph.reverse()
            return nx.descendants_at_distance(walked, nodes[0], int(arguments[1]))
        case "branch":
            return compute(graph, fact, nodes[:1], arguments[1])
        case "after_branch":
            return set(graph.successors(*compute(graph, "branch", nodes[:1], arguments[1])))
        case "next_outdegree":
            return graph.out_degree(*graph.successors(*nodes))
        case "closer":
            return {min(nodes[::2], key=nx.shortest_path_length(graph, target=nodes[1]).get)}
    return compute(graph, fact, nodes, None)


def structure_agrees(graph, row):
    return agrees(graph, row, compute(graph, row["kind"], row["nodes"], row.get("condition")))


def agrees(graph, row, value):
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


@pytest.mark.parametrize(
    "row", [row for row in read(BUNDLED) if row["type"] == "process"], ids=lambda row: row["id"]
)
def test_process_gold_is_what_networkx_computes(row):
    chart = load(BUNDLED.parent / row["chart"])
    assert agrees(chart.graph, row, compute_process(chart, row["fact"], row["arguments"]))


def test_content_gold_is_short_enough_to_score_without_a_judge():
    rows = [row for row in read(BUNDLED) if row["kind"].startswith("content")]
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
    tuned = {f"charts/{file.name}" for file in (ROOT / "benchmarks/tuning/charts").iterdir()}
    held_out = {row["chart"] for row in read(HELD_OUT)}
    assert (len(tuned), len(held_out)) == (48, 16)
    assert tuned.isdisjoint(held_out)


def test_each_bundled_chart_has_six_structural_five_process_and_four_content_questions():
    counts = Counter((row["chart"], row["type"]) for row in read(BUNDLED))
    totals = Counter(row["chart"] for row in read(BUNDLED))
    for chart in (f"charts/{path.name}" for path in (ROOT / "data/charts").iterdir()):
        assert (counts[chart, "topological"], counts[chart, "process"], totals[chart]) == (6, 5, 15)

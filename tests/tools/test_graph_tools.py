import os
import subprocess
import sys

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textflow_kit as tk

BAKING = """graph TD
  A[Mix flour] --> B{Smooth?}
  B -->|Yes| C[Bake 20 minutes]
  B -->|No| A
  C --> D[Serve] & E[Do not freeze]
  F[Lone]
"""


def result(text, name, /, **arguments):
    return tk.graph_tools(tk.parse(text)).result(tk.ToolCall("1", name, arguments))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=12), st.data()
)
def test_tools_agree_with_networkx(pairs, data):
    graph = nx.MultiDiGraph((f"n{a}", f"n{b}") for a, b in pairs)
    tools = tk.graph_tools(tk.parse("graph TD\n" + "\n".join(f"n{a}-->n{b}" for a, b in pairs)))
    a, b = (data.draw(st.sampled_from(list(graph))) for _ in "ab")

    def touched(name, **arguments):
        return tools.result(tk.ToolCall("1", name, arguments)).nodes

    assert tools["get_number_of_nodes"]() == len(graph)
    assert tools["get_number_of_edges"]() == len(pairs)
    assert tools["get_max_indegree"]() == max(dict(graph.in_degree).values())
    assert tools["get_max_outdegree"]() == max(dict(graph.out_degree).values())
    assert tools["get_indegree"](a) == graph.in_degree(a)
    assert tools["get_outdegree"](a) == graph.out_degree(a)
    assert tools["has_edge"](a, b) == graph.has_edge(a, b)
    assert touched("get_direct_successors", node=a)[1:] == list(graph.successors(a))
    assert touched("get_direct_predecessors", node=a)[1:] == list(graph.predecessors(a))
    assert set(touched("get_ancestors", node=a)[1:]) == nx.ancestors(graph, a)
    assert set(touched("get_descendants", node=a)[1:]) == nx.descendants(graph, a)
    assert set(touched("get_start_nodes")) == {n for n in graph if not graph.in_degree(n)}
    assert set(touched("get_end_nodes")) == {n for n in graph if not graph.out_degree(n)}
    cycles = list(nx.simple_cycles(graph))
    assert tools["find_loops"]().startswith("Yes") == bool(cycles)
    assert tools["find_loops"](a).startswith("Yes") == any(a in cycle for cycle in cycles)
    if a != b:
        assert tools["is_reachable"](a, b) == nx.has_path(graph, a, b)
    if nx.has_path(graph, a, b):
        assert tools["get_shortest_path_length"](a, b) == nx.shortest_path_length(graph, a, b)
    else:
        assert tools["get_shortest_path_length"](a, b).startswith("There is no path")


@pytest.mark.parametrize(
    "name",
    [
        "A",
        "a",
        "Mix flour",
        " mix   FLOUR ",
        '""Mix flour""',
        "“Mix flour”",
        "Mix fluor",
        "mixing the flour",
        "Mix",
        "A[Mix flour]",
        '"Mix flour" (A)',
    ],
)
def test_a_node_is_found_however_it_is_written(name):
    assert result(BAKING, "get_direct_successors", node=name).nodes == ["A", "B"]


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("Step 12", "Step 13"),
        ("Step 12", "Step 1"),
        ("Do not freeze", "Do freeze"),
        ("Is valid", "Is not valid"),
        ("Mark as invalid", "Mark as valid"),
        ("Unlock the account", "Lock the account"),
        ("x < 3", "x > 3"),
        ("Plan A", "Plan B"),
        ("Increase the limit", "Decrease the limit"),
        ("Log in", "Log out"),
    ],
)
def test_a_near_miss_with_another_meaning_is_no_node(label, name):
    found = result(f'graph TD; X["{label}"] --> Y', "get_direct_successors", node=name)
    assert found.failed
    assert f"There is no node {name!r}" in found.text
    assert f'"{label}" (X)' in found.text


def test_several_near_misses_ask_which():
    found = result("graph TD; A[Send email] --> B[Send letter]", "get_indegree", node="Send")
    assert found.failed
    assert '"Send email" (A), "Send letter" (B)' in found.text


def test_a_shared_label_is_answered_for_each_node():
    chart = "graph TD; A --> X[End]; A --> B --> Y[End]"
    found = result(chart, "get_shortest_path_length", source="A", target="End")
    assert '1 edge on the shortest path from "A" to "End" (X)' in found.text
    assert '2 edges on the shortest path from "A" to "End" (Y)' in found.text
    assert tk.match(found.answers["count"], "1")
    answer = result(chart, "has_edge", source="B", target="End").answers["truth"]
    assert tk.match(answer, "Yes")
    assert 'different for "End" (X)' in answer
    assert result(chart, "get_shortest_path_length", source="A", target="Y").text.startswith("2 ")


def test_what_links_mean():
    tools = tk.graph_tools(tk.parse("graph TD; A --> B; A --> B; B ~~~ C; C --- D"))
    assert tools["get_number_of_edges"]() == 3
    assert tools["get_indegree"]("B") == 2
    assert not tools["is_reachable"]("B", "C")
    assert tools["has_edge"]("D", "C")


def test_paths_and_branches_carry_their_conditions():
    path = result(BAKING, "get_path", source="A", target="Serve")
    assert path.text.startswith('"Mix flour" -> "Smooth?" -[Yes]-> "Bake 20 minutes" -> "Serve"')
    assert path.path == ["A", "B", "C", "D"]
    assert result(BAKING, "follow_branch", node="B", condition="no").nodes == ["B", "A"]
    unknown = result(BAKING, "follow_branch", node="B", condition="maybe")
    assert unknown.failed
    assert '"Bake 20 minutes" [Yes], "Mix flour" [No]' in unknown.text


def test_nothing_is_said_in_words():
    assert result(BAKING, "get_direct_successors", node="F").text.startswith("No node is")
    assert "other way" in result(BAKING, "get_shortest_path_length", source="D", target="A").text
    assert result(BAKING, "get_direct_successors", node="").failed
    assert result(BAKING, "search_labels", text="zebra").text.startswith("No node is")
    assert result(BAKING, "search_labels", text="FLOUR").nodes == ["A"]


@pytest.mark.parametrize("shape", ["star", "chain", "dense"])
def test_long_results_are_cut_with_their_total(shape):
    graph = {
        "star": nx.DiGraph((0, n) for n in range(1, 3000)),
        "chain": nx.cycle_graph(3000, nx.DiGraph),
        "dense": nx.complete_graph(60, nx.DiGraph),
    }[shape]
    tools = tk.graph_tools(tk.Chart.from_networkx(graph))
    values = {"node": "0", "source": "0", "target": "59", "condition": "x", "text": "1"}
    for tool in tools:
        arguments = {name: values[name] for name in tool.args if name in values}
        assert len(tools.result(tk.ToolCall("1", tool.name, arguments)).text) < 12_500, tool.name
    assert f"({len(graph) - 1:,} in all)" in tools["get_descendants"]("0")
    assert shape == "star" or "At least" in tools["find_loops"]()


@pytest.mark.parametrize(
    "text",
    [
        "digraph { a [label=Mix]; b [label=Bake]; a -> b }",
        "@startuml\n:Mix;\n:Bake;\n@enduml",
    ],
)
def test_tools_work_on_every_notation(text):
    assert result(text, "has_edge", source="mix", target="bake").text.startswith("Yes")


def test_results_do_not_depend_on_the_order_of_sets():
    program = (
        "import textflow_kit as tk; t = tk.graph_tools(tk.example('warehouse'));"
        "n = list(tk.example('warehouse').nodes)[20];"
        "print(t['find_loops'](), t['get_ancestors'](n), t['read_chart'](n))"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-X", "utf8", "-c", program],
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        for seed in "12"
    }
    assert len(outputs) == 1

import math
import os
import re
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import textflow_kit as tk

BAKING = """graph TD
  A[Mix flour] --> B{Smooth?}
  B -->|Yes| C[Bake 20 minutes]
  B -->|No| A
  C --> D[Serve] & E[Do not freeze]
  F[Lone]
"""
DIAMOND = [(0, 1), (0, 2), (1, 3), (2, 3)]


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
    starts = {n for n in graph if not graph.in_degree(n)} or {next(iter(graph))}
    assert set(touched("get_start_nodes")) == starts
    assert set(touched("get_end_nodes")) == {n for n in graph if not graph.out_degree(n)}
    cycles = list(nx.simple_cycles(graph))
    assert ("no loop" not in tools["find_loops"]()) == bool(cycles)
    assert ("is on a loop" in tools["find_loops"](a)) == any(a in cycle for cycle in cycles)
    assert set(touched("find_loops")) == {node for cycle in cycles for node in cycle}
    assert touched("get_nodes", kind="in a loop") == touched("find_loops")
    if a != b:
        assert tools["is_reachable"](a, b) == nx.has_path(graph, a, b)
    if nx.has_path(graph, a, b):
        assert tools["get_shortest_path_length"](a, b) == nx.shortest_path_length(graph, a, b)
    else:
        assert tools["get_shortest_path_length"](a, b).startswith("There is no path")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=2, max_size=16), st.data()
)
def test_process_tools_agree_with_networkx(pairs, data):
    graph = nx.DiGraph((f"n{a}", f"n{b}") for a, b in pairs)
    assume(len(graph) > 2)
    tools = tk.graph_tools(tk.parse("graph TD\n" + "\n".join(f"n{a}-->n{b}" for a, b in pairs)))
    a, b, c = data.draw(st.permutations(list(graph)))[:3]

    def call(name, **arguments):
        return tools.result(tk.ToolCall("1", name, arguments))

    paths = list(nx.all_simple_paths(graph, a, b))
    assert tools["get_routes"](a, b) == len(paths)
    if paths:
        longest = call("get_routes", source=a, target=b).path
        assert longest in paths
        assert len(longest) == max(map(len, paths))
        on_all = [node for node in paths[0][1:-1] if all(node in path for path in paths)]
        assert call("get_required_steps", source=a, target=b).nodes[2:] == on_all
        assert tools["is_required"](c, b, a) == (c in on_all)
        assert tools["is_reachable"](a, b, without=c) == (c not in on_all)
    else:
        assert "no route" in tools["is_required"](c, b, a)

    before_b = nx.descendants(nx.restricted_view(graph, [b], []), a) | {a}
    assert tools["always_leads_to"](a, b) == all(nx.has_path(graph, n, b) for n in before_b)
    forth, back = nx.has_path(graph, a, b), nx.has_path(graph, b, a)
    if forth != back:
        assert f'"{a if forth else b}" comes before' in tools["get_order"](a, b)
    elif not forth:
        assert "neither" in tools["get_order"](a, b)

    cubed = np.linalg.matrix_power(nx.to_numpy_array(graph), 3)
    place = list(graph).index(a)
    for name, row in (("get_next", cubed[place]), ("get_previous", cubed[:, place])):
        expected = [node for node, walks in zip(graph, row, strict=True) if walks]
        assert call(name, node=a, steps=3).nodes[1:] == expected
    assert call("get_next", node=a).nodes[1:] == list(graph.successors(a))
    assert call("get_previous", node=a).nodes[1:] == list(graph.predecessors(a))
    entering, leaving = (sum(f"n{pair[end]}" == a for pair in pairs) for end in (1, 0))
    assert re.findall(r" (\d+) ", tools["get_degree"](a)) == [str(entering), str(leaving)]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=2, max_size=10))
def test_nodes_and_edges_are_found_by_kind(nodes):
    shapes, labels = ["[x{}]", "((x{}))", "[(x{})]"], ["", "|Yes|", "|yes please|"]
    lines = [f"n{n}{shapes[shape].format(n)}" for n, (shape, _, _) in enumerate(nodes)]
    members = [[f"n{n}" for n, node in enumerate(nodes) if node[1] == g] for g in range(3)]
    lines += ["subgraph Outer", *members[1], "subgraph Inner", *members[2], "end", "end"]
    lines += [f"n0 -->{labels[label]} n{n}" for n, (_, _, label) in enumerate(nodes)]
    text = "\n".join(["graph TD", *lines])
    graph = tk.parse(text).graph
    for kind, shape in (("circles", "circle"), ("Cylinder", "cyl"), ("rectangle", "rect")):
        expected = [node for node in graph if graph.nodes[node]["shape"] == shape]
        assert result(text, "get_nodes", kind=kind).nodes == expected
    assert result(text, "get_nodes", kind="inner").nodes == members[2]
    assert set(result(text, "get_nodes", kind="Outer").nodes) == {*members[1], *members[2]}
    assert result(text, "get_nodes", kind="all").text.startswith(f"{len(graph)} nodes")
    assert result(text, "get_nodes", kind="days").shown == len(graph)
    yes = sum(label == "Yes" for *_, label in graph.edges(data="label"))
    assert result(text, "count_edges", label="YES").text.startswith(f"{yes or 'No'} edge")
    assert result(text, "count_edges", label="all").text.startswith(f"{len(nodes)} edges")
    bare = sum(not label for *_, label in graph.edges(data="label"))
    for label in "all", "Maybe":
        assert f"({bare} of them have no label.)" in result(text, "count_edges", label=label).text
    for label in "Maybe", "n0":
        assert tk.graph_tools(tk.parse(text))["count_edges"](label) == 0


def test_related_nodes_are_listed_with_those_that_are_not():
    chart = "graph TD; Mix --> Bake --> Eat; Mix --> Wash"
    assert result(chart, "get_descendants", node="Bake").text == (
        '1 node can be reached from "Bake": "Eat". The other 2 nodes cannot: "Mix", "Wash".'
    )
    assert result(chart, "get_ancestors", node="Eat").text == (
        '2 nodes can lead to "Eat": "Mix", "Bake". The other 1 node cannot: "Wash".'
    )


def test_a_step_that_always_leads_to_another_need_not_be_required():
    chart = "graph TD; Mix --> Rest --> Bake; Mix --> Bake"
    assert "not required" in result(chart, "always_leads_to", source="Rest", target="Bake").text
    assert "not required" not in result(chart, "always_leads_to", source="Mix", target="Bake").text


def test_within_a_loop_the_first_step_is_the_one_that_cannot_be_passed_by():
    order = result(BAKING, "get_order", source="Smooth?", target="Mix flour").text
    assert order.count('"Mix flour" comes before')
    either = "graph TD; S --> A & B; A --> B --> A"
    assert "either can come first" in result(either, "get_order", source="A", target="B").text


def test_routes_are_counted_exactly_or_with_a_stated_bound():
    ladder = nx.DiGraph((3 * n + a, 3 * n + b) for n in range(200) for a, b in DIAMOND)
    ladder.add_edges_from((3 * n + 1, 3 * n) for n in range(200))
    assert tk.graph_tools(tk.Chart.from_networkx(ladder))["get_routes"]("0", "600") == 2**200
    dense = tk.graph_tools(tk.Chart.from_networkx(nx.complete_graph(14, nx.DiGraph)))
    bound = re.match(r"There are at least (\d+) different", dense["get_routes"]("0", "13"))
    assert 1 < int(bound[1]) <= sum(math.perm(12, between) for between in range(13))


def test_a_line_with_no_arrowhead_is_no_loop():
    tools = tk.graph_tools(tk.parse("graph TD; Start --- Work --> Stop"))
    assert tools["find_loops"]() == "The chart has no loop."
    assert tools["get_start_nodes"]().endswith(': "Start".')
    assert tools["get_next"]("Work") == 'Directly after "Work": "Stop".'
    assert "1 loop" in tk.graph_tools(tk.parse("graph TD; A <--> B"))["find_loops"]()


def test_branches_may_be_labelled_with_signs():
    chart = "graph TD; A -->|✅| B; A -->|❌| C; A -->|?| D; A -->|…| E"
    for condition, target in (("✅", "B"), ("❌", "C"), ("?", "D")):
        assert result(chart, "follow_branch", node="A", condition=condition).nodes == ["A", target]


def test_an_id_comes_before_a_label():
    assert result('graph TD; A["C"] --> X; C["C"] --> Y', "get_next", node="C").nodes == ["C", "Y"]


def test_the_chart_is_read_by_its_labels():
    chart = "graph TD; n1[Mix] --> n2{Smooth?} -->|Yes| n3[Bake]; n2 -->|No| n1; n4[Lone]"
    assert result(chart, "read_chart").text.splitlines() == [
        '"Lone"',
        'After "Mix": "Smooth?".',
        'If "Smooth?" is Yes: "Bake".',
        'If "Smooth?" is No: "Mix".',
    ]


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
        "mix teh flour",
        "the flour is mixed",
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
        ("Unload truck", "Upload truck"),
        ("Treat hypertension", "Treat hypotension"),
        ("Sign contract", "Sign contact"),
        ("Use Access Token", "Refresh Access Token"),
        ("Convert PDF to Word", "Convert Word to PDF"),
    ],
)
def test_a_near_miss_with_another_meaning_is_no_node(label, name):
    found = result(f'graph TD; X["{label}"] --> Y', "get_direct_successors", node=name)
    assert found.failed
    assert f'The chart has no step "{name}"' in found.text
    assert f'"{label}"' in found.text


def test_several_near_misses_ask_which():
    found = result("graph TD; A[Send email] --> B[Send letter]", "get_indegree", node="Send")
    assert found.failed
    assert '"Send email", "Send letter"' in found.text


def test_a_shared_label_is_answered_for_each_node():
    chart = "graph TD; A --> X[End]; A --> B --> Y[End]"
    found = result(chart, "get_shortest_path_length", source="A", target="End")
    assert '1 edge on the shortest path from "A" to "End" (X)' in found.text
    assert '2 edges on the shortest path from "A" to "End" (Y)' in found.text
    assert found.text.startswith("1 edge")
    joined = result(chart, "has_edge", source="B", target="End").text
    assert joined.startswith('An edge leads from "B" to "End" (Y)')
    assert 'No edge joins "B" and "End" (X)' in joined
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
    assert result(BAKING, "get_direct_successors", node="F").text.startswith("0 nodes")
    assert result(BAKING, "get_shortest_path_length", source="D", target="A").text == (
        'There is no path from "Serve" to "Mix flour". '
        'From "Mix flour" to "Serve", the shortest path has 3 edges.'
    )
    assert result(BAKING, "get_direct_successors", node="").failed
    assert result(BAKING, "search_labels", text="zebra").text.startswith("0 nodes")
    assert result(BAKING, "search_labels", text="FLOUR").nodes == ["A"]


@pytest.mark.parametrize("shape", ["star", "chain", "dense"])
def test_long_results_are_cut_with_their_total(shape):
    graph = {
        "star": nx.DiGraph((0, n) for n in range(1, 3000)),
        "chain": nx.cycle_graph(3000, nx.DiGraph),
        "dense": nx.complete_graph(60, nx.DiGraph),
    }[shape]
    tools = tk.graph_tools(tk.Chart.from_networkx(graph), context_tokens=8192)
    values = {"node": "0", "source": "0", "target": "59", "condition": "x", "text": "1"}
    values |= {"kind": "in a loop", "label": "all"}
    for tool in tools:
        arguments = {name: values[name] for name in tool.args if name in values}
        assert len(tools.result(tk.ToolCall("1", tool.name, arguments)).text) < 12_500, tool.name
    assert len(tools.result(tk.ToolCall("1", "get_descendants", {"node": "0"})).nodes) == len(graph)
    assert f"({len(graph) - 1:,} in all)" in tools["get_descendants"]("0")
    assert shape == "star" or "at least" in tools["find_loops"]()


@pytest.mark.parametrize(
    "text",
    [
        "digraph { a [label=Mix]; b [label=Bake]; a -> b }",
        "@startuml\n:Mix;\n:Bake;\n@enduml",
    ],
)
def test_tools_work_on_every_notation(text):
    assert result(text, "has_edge", source="mix", target="bake").text.startswith("An edge")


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

"""The graph tools. To add one, write a function here under `@graph_tool`.

A docstring is the model's only guide to its tool, and every request pays for it. A result states
facts and never says Yes or No, because the question may have been put the other way round.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import networkx as nx

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.names import plain, stem, words
from textflow_kit.charts.shapes import mermaid_shape
from textflow_kit.tools import outline, walks
from textflow_kit.tools.tool import Finding, Tool, ToolError, tool
from textflow_kit.tools.toolbox import Toolbox
from textflow_kit.tools.view import MAX_LISTED, View, counted

MAX_STEPS_AWAY = 50

_TOOLS: list[Tool] = []
_SHAPE_WORDS = {"circle": ("circle", "dbl-circ"), "oval": ("stadium", "ellipse")}


def graph_tools(chart: Chart, context_tokens: int | None = None) -> Toolbox:
    """The graph tools, for this chart. Each takes a node by its id or its label.

    `read_chart` shows no more than fits a model of `context_tokens`.
    """
    if not isinstance(chart, Chart):
        raise ToolError("graph_tools takes a Chart. Make one with tk.parse(text) or tk.load(file).")
    view = View(chart, context_tokens)
    return Toolbox(replace(each, function=partial(each.function, view)) for each in _TOOLS)


def graph_tool(function: Callable[..., Finding]) -> Callable[..., Finding]:
    """Registers a function of a View. The nodes that it is given arrive as ids."""
    parameters = list(inspect.signature(function).parameters.values())[1:]
    ends = [each for each in parameters if each.name in ("node", "source", "target", "without")]

    @wraps(function)
    def by_name(view: View, **arguments: Any) -> Finding:
        names = {e.name: name for e in ends if (name := arguments.pop(e.name)) != e.default}
        return view.for_each(partial(function, view, **arguments), names)

    by_name.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    _TOOLS.append(replace(tool(by_name), builtin=True))
    return function


# The whole chart


@graph_tool
def get_number_of_nodes(view: View) -> Finding:
    """Count all the nodes (boxes, steps) in the chart."""
    return _count(len(view.graph), "node", "in the chart")


@graph_tool
def get_number_of_edges(view: View) -> Finding:
    """Count all the edges (arrows, links) in the chart."""
    return _count(len(view.chart.visible_edges), "edge", "in the chart")


@graph_tool
def get_max_indegree(view: View) -> Finding:
    """The most incoming edges that any one node has."""
    return _busiest(view, dict(view.graph.in_degree), "incoming edge")


@graph_tool
def get_max_outdegree(view: View) -> Finding:
    """The most outgoing edges that any one node has."""
    return _busiest(view, dict(view.graph.out_degree), "outgoing edge")


@graph_tool
def get_start_nodes(view: View) -> Finding:
    """List the nodes where the flow starts."""
    entered = any(view.flow.pred[node] for node in view.starts)  # by a loop
    where = "" if entered else "with no incoming edge, "
    return _listing(view, view.starts, f"{where}where the flow starts")


@graph_tool
def get_end_nodes(view: View) -> Finding:
    """List the nodes where the flow ends: no edge goes out of them."""
    return _listing(view, view.ends, "with no outgoing edge, where the flow ends")


@graph_tool
def get_decision_nodes(view: View) -> Finding:
    """List the decisions: the diamonds, and any node with several labelled branches."""
    decisions = [
        node
        for node, after in view.flow.adjacency()
        if mermaid_shape(view.graph.nodes[node]["shape"]) == "diam"
        or (len(after) > 1 and sum(bool(view.condition(node, each)) for each in after) > 1)
    ]
    return _listing(view, decisions, "with a decision")


@graph_tool
def get_nodes(view: View, kind: str) -> Finding:
    """Count and list the nodes (boxes, steps) of a kind: "all", "start" (no edge in), "end" (no
    edge out), "decision", "in a loop", a shape ("diamond", "cylinder"), or a subgraph's title."""
    for title in sorted(
        view.subgraphs, key=lambda title: (plain(title) != plain(kind), -len(title))
    ):
        if plain(title) == plain(kind) or _stems(kind) in (
            _stems(title),
            _stems(f"{title} subgraph"),
        ):
            return _listing(view, view.subgraphs[title], f'in "{title}"')
    roles = {
        "all": get_number_of_nodes,
        "start": get_start_nodes,
        "end": get_end_nodes,
        "decision": get_decision_nodes,
        "in a loop": _looping,
    }
    word = plain(kind).removesuffix("s")
    if word in ("node", "step", "shape", "boxe", "box"):
        word = "all"
    if word in roles:
        return roles[word](view)
    shapes = _SHAPE_WORDS.get(word) or (mermaid_shape(word),)
    if shapes == ("rect",) and not word.startswith(("rect", "box")):
        read = read_chart(view, kind)
        text = f'"{kind}" is no kind of node, so here is the chart.\n{read.text}'
        return replace(read, text=text)
    found = [node.id for node in view.chart.nodes.values() if mermaid_shape(node.shape) in shapes]
    return _listing(view, found, f"with the shape {word}")


@graph_tool
def count_edges(view: View, label: str) -> Finding:
    """Count the edges (arrows, links) in the whole chart: "all", or those that say a word."""
    edges = [edge for edge in view.chart.visible_edges if _same_label(edge.label, label)]
    if not edges:
        bare = sum(not edge.label for edge in view.chart.visible_edges)
        total = get_number_of_edges(view)
        total = replace(total, text=f"{total.text} ({bare} of them have no label.)")
        if label == "all":
            return total
        nodes = view.finder.exact(label)
        other = get_degree(view, nodes[0]).text if nodes else total.text
        return Finding(0, f'No edge says "{label}". {other}', nodes[:1])
    ends = [edge[:2] for edge in edges if edge.source in view.graph and edge.target in view.graph]
    listed = "; ".join(f"{view.name(a)} -> {view.name(b)}" for a, b in ends[:MAX_LISTED])
    text = f'{counted(len(edges), "edge")} labelled "{label}"'
    text += f": {listed}{'; …' * (len(edges) > MAX_LISTED)}." if ends else "."
    return Finding(len(edges), text, list(dict.fromkeys(node for pair in ends for node in pair)))


@graph_tool
def find_loops(view: View, node: str = "") -> Finding:
    """Whether the chart has loops (cycles), or whether node is on one and can be repeated."""
    if node:
        found = _on_a_loop(view, view.flow, node)
        return replace(found, value=found.text)
    loops, complete = walks.some_loops(view.flow)
    if not loops:
        return _said("The chart has no loop.")
    inside, amount = _looping(view).nodes, f"{'' if complete else 'at least '}{len(loops)}"
    text = (
        f"The chart has {amount} loop{'s' * (amount != '1')}, with {counted(len(inside), 'node')}"
    )
    return _said(f"{text} in all: {'; '.join(map(view.route, loops))}.", inside, loops[0])


@graph_tool
def search_labels(view: View, text: str) -> Finding:
    """List the nodes whose label contains text."""
    found = [node for node, label in view.finder.labels.items() if plain(text) in plain(label)]
    return _listing(view, found or view.finder.near(text), f'labelled like "{text}"')


@graph_tool
def read_chart(view: View, around: str = "") -> Finding:
    """Read what the chart says: who, what, why, when, how long, how much, how often, what happens
    if. around: a few key words."""
    if (text := outline.whole(view)) is not None:
        return Finding(text, text, view.finder.exact(around), shown=len(view.graph))
    centres = view.finder.exact(around) or view.finder.search(around, limit=4)
    text, shown = outline.part(view, centres or view.starts[:1])
    where = f'nearest to "{around}"' if centres else "at its start"
    text = f"The chart has {len(view.graph):,} nodes. These are the {shown} {where}:\n{text}"
    return Finding(text, text, centres, shown=shown)


# Around one node


@graph_tool
def get_next(view: View, node: str, steps: int = 1) -> Finding:
    """What comes next after node, by each branch. With steps=2, the step after that one."""
    return _neighbours(view, node, steps, "after")


@graph_tool
def get_previous(view: View, node: str, steps: int = 1) -> Finding:
    """What comes just before node. With steps=2, what is two steps back."""
    return _neighbours(view, node, steps, "before")


@graph_tool
def get_direct_successors(view: View, node: str) -> Finding:
    """List the next nodes: those directly after a node."""

    def with_condition(after: str) -> str:
        return view.name(after) + _when(view, node, after)

    after = list(view.graph.succ[node])
    return _listing(view, after, f"directly after {view.name(node)}", node, with_condition)


@graph_tool
def get_direct_predecessors(view: View, node: str) -> Finding:
    """List the previous nodes: those that lead directly into a node."""

    def with_condition(before: str) -> str:
        return view.name(before) + _when(view, before, node)

    before = list(view.graph.pred[node])
    return _listing(view, before, f"directly before {view.name(node)}", node, with_condition)


@graph_tool
def get_degree(view: View, node: str) -> Finding:
    """How many edges (arrows) enter one node, and how many leave it."""
    incoming = counted(len(view.graph.in_edges(node)), "incoming edge")
    outgoing = counted(len(view.graph.out_edges(node)), "outgoing edge")
    return _said(f"{view.name(node)} has {incoming} and {outgoing}.", [node])


@graph_tool
def get_indegree(view: View, node: str) -> Finding:
    """Count the incoming edges that point at a node."""
    return _count(len(view.graph.in_edges(node)), "edge", f"coming into {view.name(node)}", [node])


@graph_tool
def get_outdegree(view: View, node: str) -> Finding:
    """Count the outgoing edges that leave a node."""
    return _count(
        len(view.graph.out_edges(node)), "edge", f"going out of {view.name(node)}", [node]
    )


@graph_tool
def follow_branch(view: View, node: str, condition: str) -> Finding:
    """Where the edge labelled with condition, such as Yes or No, leads from a decision node."""
    arcs = view.graph.out_edges(node, data="label", default="")
    targets = list(dict.fromkeys(end for _, end, label in arcs if _same_label(label, condition)))
    if not targets:
        branches = get_direct_successors(view, node).text
        raise ToolError(f'{view.name(node)} has no branch "{condition}". {branches}')
    text = f"The {condition} branch of {view.name(node)} leads to {view.names(targets)}."
    return _said(text, [node, *targets], [node, targets[0]])


@graph_tool
def get_ancestors(view: View, node: str) -> Finding:
    """All the nodes upstream, which can eventually lead to node."""
    return _related(view, node, nx.ancestors(view.graph, node), "lead to")


@graph_tool
def get_descendants(view: View, node: str) -> Finding:
    """All the nodes downstream, which can be reached from node, and those that cannot."""
    return _related(view, node, nx.descendants(view.graph, node), "be reached from")


# Between two nodes


@graph_tool
def has_edge(view: View, source: str, target: str) -> Finding:
    """Whether one node is directly (right, immediately) before or after another, by one edge."""
    ends, one, other = [source, target], view.name(source), view.name(target)
    forth, back = view.graph.has_edge(source, target), view.graph.has_edge(target, source)
    if forth and back:
        text = f"Edges lead both ways: {one} is a direct predecessor and successor of {other}."
    elif forth or back:
        first, second = (one, other) if forth else (other, one)
        text = (
            f"An edge leads from {first} to {second}, and none back: {first} is the direct "
            f"predecessor, and {second} the direct successor."
        )
    else:
        text = f"No edge joins {one} and {other} directly."
    return Finding(forth, text, ends, ends if forth else [])


@graph_tool
def is_reachable(view: View, source: str, target: str, without: str = "") -> Finding:
    """Whether any path, however long, leads from source to target, perhaps without a node."""
    if without:
        can = target in walks.reached(view.graph, [source], avoiding=without)
        text = (
            f"{view.name(target)} {'can' if can else 'cannot'} be reached from {view.name(source)}"
        )
        return Finding(can, f"{text} without {view.name(without)}.", [source, target, without])
    if source == target:
        return _on_a_loop(view, view.graph, source)
    path = walks.shortest_path(view.graph, source, target)
    back = nx.has_path(view.graph, target, source)
    one, other = view.name(source), view.name(target)
    text = f"{other} {'can' if path else 'cannot'} be reached from {one}."
    text += f" {one} {'can' if back else 'cannot'} be reached from {other}."
    return Finding(bool(path), text, [source, target], path)


@graph_tool
def get_order(view: View, source: str, target: str) -> Finding:
    """Which of two nodes comes first (before, earlier) and which later (after)."""
    pair = [source, target]
    orders = [(a, b) for a, b in (pair, pair[::-1]) if nx.has_path(view.flow, a, b)]
    if looped := len(orders) == 2:  # then the first is the one that cannot be passed by
        orders = [(a, b) for a, b in orders if b not in walks.reached(view.flow, view.starts, a)]
    if len(orders) != 1:
        why = (
            "they are on one loop, and either can"
            if looped
            else "they are on separate branches, and neither can"
        )
        return _said(f"{view.name(source)} and {view.name(target)}: {why} come first.", pair)
    first, second = orders[0]
    sentences = [
        f"{view.name(first)} comes before (earlier than) {view.name(second)}.",
        f"{view.name(second)} comes after (later than) {view.name(first)}.",
    ]
    text = " ".join(sentences if first == source else sentences[::-1])
    text += " A loop then leads back." * looped
    return _said(text, pair, walks.shortest_path(view.flow, first, second))


@graph_tool
def get_shortest_path_length(view: View, source: str, target: str) -> Finding:
    """How far it is from source to target: the fewest edges (steps, arrows), or nodes."""
    if not (path := walks.shortest_path(view.graph, source, target)):
        return _no_path(view, source, target)
    where = f"on the shortest path from {view.name(source)} to {view.name(target)}"
    text = f"{counted(len(path) - 1, 'edge')} {where} ({len(path)} nodes with both ends)."
    return Finding(len(path) - 1, text, [source, target], path)


@graph_tool
def get_path(view: View, source: str, target: str) -> Finding:
    """List the nodes and conditions on the shortest path from source to target."""
    if not (path := walks.shortest_path(view.graph, source, target)):
        return _no_path(view, source, target)
    text = f"{view.route(path)} is the shortest path, of {counted(len(path) - 1, 'edge')}."
    return _said(text, [source, target], path)


@graph_tool
def get_routes(view: View, source: str, target: str) -> Finding:
    """How many different routes (ways, paths) lead from source to target, and the longest."""
    number, longest, exact = walks.routes(view.flow, source, target)
    if not number:
        return replace(_no_path(view, source, target), value=0)
    bound = "" if exact else "at least "
    amount = (
        f"{bound}{number}" if number < 10**30 else f"over 10^{int(number.bit_length() * 0.301) - 1}"
    )
    ends = f"from {view.name(source)} to {view.name(target)}"
    shortest = counted(len(walks.shortest_path(view.flow, source, target)) - 1, "edge")
    text = (
        f"There are {amount} different routes {ends}. The shortest has {shortest}, and the longest"
    )
    if number == 1 and exact:
        text = f"There is only 1 route {ends}, and no other. It"
    text += f" has {bound}{counted(len(longest) - 1, 'edge')} ({len(longest)} nodes)."
    return Finding(number if exact else text, text, [source, target], longest)


@graph_tool
def is_required(view: View, node: str, target: str = "", source: str = "") -> Finding:
    """Whether node is needed (a must) on the way to target, or can be skipped (avoided)."""
    sources, targets = [source] if source else view.starts, [target] if target else view.ends
    journey = f"from {view.name(source) if source else 'the start'}"
    journey += f" to {view.name(target) if target else 'the end'}"
    asked = [each for each in (node, source, target) if each]
    if walks.reached(view.flow, sources).isdisjoint(targets):
        return _said(f"There is no route {journey}.", asked)
    if walks.reached(view.flow, sources, avoiding=node).isdisjoint(targets):
        text = (
            f"{view.name(node)} is required and cannot be skipped: every route {journey} passes it."
        )
        return Finding(True, text, asked)
    text = (
        f"{view.name(node)} is not required and can be skipped: a route {journey} goes without it."
    )
    return Finding(False, text, asked)


@graph_tool
def get_required_steps(view: View, source: str, target: str) -> Finding:
    """List the steps that lie on every route between source and target."""
    if (steps := walks.unavoidable(view.flow, source, target)) is None:
        return _no_path(view, source, target)
    where = f"on every route from {view.name(source)} to {view.name(target)}"
    return replace(_listing(view, steps, where), nodes=[source, target, *steps])


@graph_tool
def always_leads_to(view: View, source: str, target: str) -> Finding:
    """Whether all paths from source are sure (guaranteed) to end up at target."""
    one, other, pair = view.name(source), view.name(target), [source, target]
    leading = walks.reached(view.flow.reverse(copy=False), [target])
    if source not in leading:
        return Finding(False, f"{one} never leads to {other}.", pair)
    if astray := walks.reached(view.flow, [source], avoiding=target) - leading:
        elsewhere = view.in_order(astray.intersection(view.ends) or astray)[0]
        name = view.name(elsewhere)
        text = f"{one} does not always lead to {other}: some paths go to {name}."
        return Finding(False, text, [*pair, elsewhere])
    text = f"{one} always leads to {other}: every path arrives there."
    if target in walks.reached(view.flow, view.starts, avoiding=source):
        text += f" But {one} is not required: it can be skipped on the way to {other}."
    return Finding(True, text, pair)


# Wording


def _said(text: str, nodes: list[str] | None = None, path: list[str] | None = None) -> Finding:
    return Finding(text, text, nodes or [], path or [])


def _count(count: int, noun: str, where: str, nodes: list[str] | None = None) -> Finding:
    return Finding(count, f"{counted(count, noun)} {where}.", nodes or [])


def _listing(
    view: View,
    nodes: list[str],
    where: str,
    about: str | None = None,
    describe: Callable[[str], str] | None = None,
) -> Finding:
    listed = f": {view.names(nodes, describe)}" if nodes else ""
    text = f"{counted(len(nodes), 'node')} {where}{listed}."
    return _said(text, [about, *nodes] if about else nodes)


def _related(view: View, node: str, related: set[str], verb: str) -> Finding:
    found = _listing(view, view.in_order(related), f"can {verb} {view.name(node)}", node)
    rest = _listing(view, view.in_order(view.graph.nodes - related - {node}), "cannot")
    return replace(found, text=f"{found.text} The other {rest.text}")


def _busiest(view: View, degrees: dict[str, int], noun: str) -> Finding:
    most = max(degrees.values(), default=0)
    nodes = [node for node, degree in degrees.items() if degree == most]
    return Finding(most, f"{counted(most, noun)} is the most, at {view.names(nodes)}.", nodes)


def _looping(view: View) -> Finding:
    return _listing(view, view.in_order(set().union(*walks.tangles(view.flow))), "in a loop")


def _neighbours(view: View, node: str, steps: int, side: str) -> Finding:
    if not 1 <= steps <= MAX_STEPS_AWAY:
        raise ToolError(f"steps must be between 1 and {MAX_STEPS_AWAY}.")
    links = view.flow.succ if side == "after" else view.flow.pred
    # The nodes so far, each with the conditions on the first edges of the ways that lead to it.
    layer = {
        other: {view.condition(*((node, other) if side == "after" else (other, node)))}
        for other in links[node]
    }
    for _ in range(steps - 1):
        passed, layer = layer, {}
        for each, conditions in passed.items():
            for other in links[each]:
                layer.setdefault(other, set()).update(conditions)

    def with_condition(other: str) -> str:
        condition = "" if "" in layer[other] else " or ".join(sorted(layer[other]))
        if condition and side == "after":
            way = f"if {condition}:" if steps == 1 else f"by its {condition} branch"
            return f"{way} {view.name(other)}"
        return view.name(other) + (f" (if {condition})" if condition and steps == 1 else "")

    where = f"{'Directly' if steps == 1 else f'{steps} steps'} {side} {view.name(node)}"
    found = list(layer) if steps == 1 else view.in_order(layer)
    return _said(f"{where}: {view.names(found, with_condition) or 'nothing'}.", [node, *found])


def _when(view: View, source: str, target: str) -> str:
    return f" [{condition}]" if (condition := view.condition(source, target)) else ""


def _stems(text: str) -> list[str]:
    return [stem(word) for word in words(text)]


def _same_label(one: str, other: str) -> bool:
    return plain(one) == plain(other) or words(one) == words(other) != []


def _no_path(view: View, source: str, target: str) -> Finding:
    one, other = view.name(source), view.name(target)
    text = f"There is no path from {one} to {other}."
    if back := walks.shortest_path(view.graph, target, source):
        text += f" From {other} to {one}, the shortest path has {counted(len(back) - 1, 'edge')}."
    return _said(text, [source, target])


def _on_a_loop(view: View, graph: nx.MultiDiGraph, node: str) -> Finding:
    if loop := walks.loop_through(graph, node):
        text = f"{view.name(node)} is on a loop, and can be repeated: {view.route(loop)}."
        return Finding(True, text, [node], loop)
    return Finding(False, f"{view.name(node)} is on no loop: no path leads back to it.", [node])

"""The graph tools. To add one, write a function here under `@graph_tool`.

A docstring is the model's only guide to its tool, and every request pays for it. Each result
states its answer first, and `answers` holds it for each form of question that it settles.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps

import networkx as nx

from textflow_kit.charts.chart import Chart
from textflow_kit.tools import excerpts
from textflow_kit.tools.loops import loop_through, some_loops
from textflow_kit.tools.tool import Finding, Tool, ToolError, tool
from textflow_kit.tools.toolbox import Toolbox
from textflow_kit.tools.view import MAX_LISTED, View, counted
from textflow_kit.tools.words import words

_TOOLS: list[Tool] = []


def graph_tools(chart: Chart) -> Toolbox:
    """The graph tools, for this chart. Each takes a node by its id or its label."""
    if not isinstance(chart, Chart):
        raise ToolError("graph_tools takes a Chart. Make one with tk.parse(text) or tk.load(file).")
    view = View(chart)
    return Toolbox(replace(each, function=partial(each.function, view)) for each in _TOOLS)


def graph_tool(function: Callable[..., Finding]) -> Callable[..., Finding]:
    """Registers a function of a View. Its `node`, `source` and `target` arrive as ids."""
    parameters = list(inspect.signature(function).parameters.values())[1:]
    ends = [each for each in parameters if each.name in ("node", "source", "target")]

    @wraps(function)
    def by_name(view: View, **arguments: str) -> Finding:
        names = [arguments.pop(end.name) for end in ends]
        question = partial(function, view, **arguments)
        if names == [end.default for end in ends]:
            return question(*names)
        return view.for_each(question, *names)

    by_name.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    _TOOLS.append(replace(tool(by_name), builtin=True))
    return function


@graph_tool
def get_number_of_nodes(view: View) -> Finding:
    """Count all the nodes (boxes, steps) in the chart."""
    return _count(len(view.graph), "node", "in the chart")


@graph_tool
def get_number_of_edges(view: View) -> Finding:
    """Count all the edges (arrows, links) in the chart."""
    visible = sum(edge.visible for edge in view.chart.edges)
    return _count(visible, "edge", "in the chart")


@graph_tool
def get_direct_successors(view: View, node: str) -> Finding:
    """List the next nodes: those directly after a node."""
    return _listing(
        view,
        list(view.graph.successors(node)),
        f"directly after {view.name(node)}",
        about=node,
        describe=lambda after: view.name(after) + _when(view, node, after),
    )


@graph_tool
def get_direct_predecessors(view: View, node: str) -> Finding:
    """List the previous nodes: those that lead directly into a node."""
    return _listing(
        view,
        list(view.graph.predecessors(node)),
        f"directly before {view.name(node)}",
        about=node,
        describe=lambda before: view.name(before) + _when(view, before, node),
    )


@graph_tool
def get_shortest_path_length(view: View, source: str, target: str) -> Finding:
    """Count the edges on the shortest path from source to target."""
    if not (path := _shortest_path(view, source, target)):
        return _no_path(view, source, target)
    where = f"on the shortest path from {view.name(source)} to {view.name(target)}"
    return replace(_count(len(path) - 1, "edge", where), nodes=[source, target], path=path)


@graph_tool
def get_max_indegree(view: View) -> Finding:
    """The most incoming edges that any one node has."""
    return _busiest(view, dict(view.graph.in_degree), "incoming edge")


@graph_tool
def get_max_outdegree(view: View) -> Finding:
    """The most outgoing edges that any one node has."""
    return _busiest(view, dict(view.graph.out_degree), "outgoing edge")


@graph_tool
def get_indegree(view: View, node: str) -> Finding:
    """Count the incoming edges that point at a node."""
    count = _count(view.graph.in_degree(node), "edge", f"coming into {view.name(node)}")
    return replace(count, nodes=[node])


@graph_tool
def get_outdegree(view: View, node: str) -> Finding:
    """Count the outgoing edges that leave a node."""
    count = _count(view.graph.out_degree(node), "edge", f"going out of {view.name(node)}")
    return replace(count, nodes=[node])


@graph_tool
def has_edge(view: View, source: str, target: str) -> Finding:
    """Whether an edge leads directly from source to target."""
    ends = f"directly from {view.name(source)} to {view.name(target)}"
    if view.graph.has_edge(source, target):
        text = f"Yes. An edge leads {ends}{_when(view, source, target)}."
        return _truth(text, [source, target], path=[source, target])
    reverse = " One leads the other way." if view.graph.has_edge(target, source) else ""
    return _truth(f"No. No edge leads {ends}.{reverse}", [source, target])


@graph_tool
def is_reachable(view: View, source: str, target: str) -> Finding:
    """Whether any path, however long, leads from source to target."""
    if source == target:
        return _on_a_loop(view, source)
    if not (path := _shortest_path(view, source, target)):
        return _truth(f"No. {_no_path(view, source, target).text}", [source, target])
    text = f"Yes. A path leads from {view.name(source)} to {view.name(target)}."
    return _truth(text, [source, target], path)


@graph_tool
def get_path(view: View, source: str, target: str) -> Finding:
    """List the nodes and conditions on the shortest path from source to target."""
    if not (path := _shortest_path(view, source, target)):
        return _no_path(view, source, target)
    text = f"{view.route(path)} is the shortest path, of {counted(len(path) - 1, 'edge')}."
    return Finding(text, text, [source, target], path, {"names": text})


@graph_tool
def follow_branch(view: View, node: str, condition: str) -> Finding:
    """Where the edge labelled with condition, such as Yes or No, leads from a decision node."""
    arcs = list(view.graph.out_edges(node, data="label", default=""))
    wanted = words(condition)
    targets = list(dict.fromkeys(target for _, target, label in arcs if words(label) == wanted))
    if not targets:
        raise ToolError(
            f"{view.name(node)} has no branch {condition!r}. "
            + get_direct_successors(view, node).text
        )
    text = f"{view.names(targets)} is where the {condition} branch of {view.name(node)} leads."
    return Finding(text, text, [node, *targets[:MAX_LISTED]], [node, targets[0]], {"names": text})


@graph_tool
def get_ancestors(view: View, node: str) -> Finding:
    """List every node from which a node can be reached."""
    ancestors = view.in_order(nx.ancestors(view.graph, node))
    return _listing(view, ancestors, f"on some path to {view.name(node)}", about=node)


@graph_tool
def get_descendants(view: View, node: str) -> Finding:
    """List every node that can be reached from a node."""
    descendants = view.in_order(nx.descendants(view.graph, node))
    return _listing(view, descendants, f"reachable from {view.name(node)}", about=node)


@graph_tool
def get_start_nodes(view: View) -> Finding:
    """List the nodes where the flow starts: no edge comes into them."""
    starts = [node for node, before in view.graph.pred.items() if not before]
    return _listing(view, starts, "at the start, with no incoming edge")


@graph_tool
def get_end_nodes(view: View) -> Finding:
    """List the nodes where the flow ends: no edge goes out of them."""
    ends = [node for node, after in view.graph.adjacency() if not after]
    return _listing(view, ends, "at the end, with no outgoing edge")


@graph_tool
def get_decision_nodes(view: View) -> Finding:
    """List the decisions: the diamonds, and any node with several labelled branches."""
    decisions = [
        node
        for node, after in view.graph.adjacency()
        if view.graph.nodes[node]["shape"] in ("diam", "diamond")
        or (len(after) > 1 and sum(bool(view.conditions(node, each)) for each in after) > 1)
    ]
    return _listing(view, decisions, "making a decision")


@graph_tool
def find_loops(view: View, node: str = "") -> Finding:
    """Find the loops (cycles) in the chart, or one through node."""
    if node:
        found = _on_a_loop(view, node)
        return replace(found, value=found.text)
    loops, complete = some_loops(view.graph)
    if not loops:
        text = "The chart has no loop."
        answers = {"truth": f"No. {text}", "count": "0 loops.", "names": text}
        return Finding(answers["truth"], answers["truth"], answers=answers)
    count = f"{'' if complete else 'At least '}{counted(len(loops), 'loop')}"
    routes = "; ".join(map(view.route, loops))
    answers = {"truth": f"Yes. {count}: {routes}.", "count": f"{count}: {routes}.", "names": routes}
    return Finding(answers["truth"], answers["truth"], loops[0][:MAX_LISTED], loops[0], answers)


@graph_tool
def search_labels(view: View, text: str) -> Finding:
    """List the nodes whose label contains text."""
    wanted = " ".join(text.casefold().split())
    labels = view.finder.labels.items()
    found = [node for node, label in labels if wanted in " ".join(label.casefold().split())]
    return _listing(view, found or view.finder.near(words(text)), f"labelled like {text!r}")


@graph_tool
def read_chart(view: View, around: str = "") -> Finding:
    """Read the chart's text: all of it, or the part around one node."""
    nodes = view.finder.find(around) if around else []
    if not nodes and excerpts.fits(view.chart.text):
        return Finding(view.chart.text, view.chart.text)
    text = excerpts.around(view.chart, nodes, steps=2 if nodes else None).text
    text += "\nTo read another part, call read_chart with around set to a node."
    return Finding(text, text, nodes[:MAX_LISTED])


def _count(count: int, noun: str, where: str) -> Finding:
    text = f"{counted(count, noun)} {where}."
    return Finding(count, text, answers={"count": text})


def _truth(text: str, nodes: list[str], path: list[str] | None = None) -> Finding:
    return Finding(bool(path), text, nodes, path or [], {"truth": text})


def _listing(
    view: View,
    nodes: list[str],
    where: str,
    about: str | None = None,
    describe: Callable[[str], str] | None = None,
) -> Finding:
    verb = "is" if len(nodes) < 2 else "are"
    text = f"{view.names(nodes, describe) or 'No node'} {verb} {where}."
    answers = {"names": text, "count": f"{counted(len(nodes), 'node')} {verb} {where}."}
    return Finding(text, text, ([about] if about else []) + nodes[:MAX_LISTED], answers=answers)


def _busiest(view: View, degrees: dict[str, int], noun: str) -> Finding:
    most = max(degrees.values(), default=0)
    nodes = [node for node, degree in degrees.items() if degree == most]
    count, names = counted(most, noun), view.names(nodes) or "No node"
    answers = {
        "count": f"{count} is the most that any node has.",
        "names": f"{names} {'has' if len(nodes) < 2 else 'have'} the most: {count}.",
    }
    text = f"{count} is the most, at {names}."
    return Finding(most, text, nodes[:MAX_LISTED], answers=answers)


def _when(view: View, source: str, target: str) -> str:
    conditions = view.conditions(source, target)
    return f" [{' or '.join(conditions)}]" if conditions else ""


def _shortest_path(view: View, source: str, target: str) -> list[str] | None:
    try:
        return nx.bidirectional_shortest_path(view.graph, source, target)
    except nx.NetworkXNoPath:
        return None


def _no_path(view: View, source: str, target: str) -> Finding:
    text = f"There is no path from {view.name(source)} to {view.name(target)}."
    if back := _shortest_path(view, target, source):
        text += f" One of {counted(len(back) - 1, 'edge')} leads the other way."
    return Finding(text, text, [source, target], answers={"count": text, "names": text})


def _on_a_loop(view: View, node: str) -> Finding:
    if loop := loop_through(view.graph, node):
        return _truth(f"Yes. {view.name(node)} is on a loop: {view.route(loop)}.", [node], loop)
    return _truth(f"No. No path leads from {view.name(node)} back to itself.", [node])

"""The script that runs Graphviz: a line of JSON in, a line of JSON out, until input ends."""

import faulthandler
import json
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

MOST_TEXT = 100_000_000  # a long default label is repeated for every node
NODE_ATTRIBUTES = ["label", "xlabel", "shape"]
EDGE_LABELS = ["label", "xlabel", "headlabel", "taillabel"]
EDGE_ATTRIBUTES = [*EDGE_LABELS, "style", "dir", "arrowhead", "arrowtail"]
GRAPH_ATTRIBUTES = ["label", "rankdir", "cluster", "id"]


def each(item: Any, following: Callable[[Any], Any]) -> Iterator[Any]:
    while item is not None:
        yield item
        item = following(item)


def describe(gv: Any, graph: Any) -> dict[str, Any]:
    """The graph as parsed. It is never laid out, which is when Graphviz would open files."""

    room = MOST_TEXT

    def text(data: bytes) -> str:
        nonlocal room
        if (room := room - len(data)) < 0:
            sys.exit()
        return data.decode(errors="replace")

    def name(item: Any) -> str:
        return text(gv.agnameof(item) or b"")

    def attributes(items: list[Any], keys: list[str]) -> list[dict[str, str]]:
        found: list[dict[str, str]] = [{} for _ in items]
        for key in keys:
            if items and (symbol := gv.agattrsym(items[0], key.encode())):
                for item, values in zip(items, found, strict=True):
                    values[key] = text(gv.agxget(item, symbol))
        return found

    def nodes_of(part: Any) -> list[Any]:
        return list(each(gv.agfstnode(part), lambda node: gv.agnxtnode(part, node)))

    def outline(part: Any) -> dict[str, Any]:
        return attributes([part], GRAPH_ATTRIBUTES)[0] | {
            "name": name(part),
            "members": [name(node) for node in nodes_of(part)],
            "parts": [outline(child) for child in each(gv.agfstsubg(part), gv.agnxtsubg)],
        }

    nodes, edges, ends = nodes_of(graph), [], []
    for node in nodes:
        tail = name(node)
        for edge in each(gv.agfstout(graph, node), lambda edge: gv.agnxtout(graph, edge)):
            edges.append(edge)
            ends.append((tail, name(gv.aghead(edge))))
    return outline(graph) | {
        "directed": bool(gv.agisdirected(graph)),
        "nodes": attributes(nodes, NODE_ATTRIBUTES),
        "edges": attributes(edges, EDGE_ATTRIBUTES),
        "ends": ends,
    }


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    sys.path[:] = sys.argv[1:]
    try:
        from pygraphviz import _graphviz as gv
    except ImportError as error:
        print(json.dumps(str(error)), flush=True)
        return
    context = gv.gvContextWithBuiltins()

    def lay_out(graph: Any) -> Any:
        if gv.gvLayout(context, graph, b"dot"):
            return None
        _, data = gv.gvRenderData(context, graph, b"json0")
        gv.gvFreeLayout(context, graph)
        return json.loads(data)

    print("null", flush=True)
    for line in sys.stdin.buffer:
        job, dot, seconds = json.loads(line)
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as messages:
            os.dup2(messages.fileno(), 2)
            source.write(dot.encode(errors="replace"))
            source.seek(0)
            # This timer needs no interpreter lock, so it ends the process even in mid-layout.
            faulthandler.dump_traceback_later(seconds, exit=True)
            try:
                graph = gv.agread(source, None)
            except ValueError:
                result = None
            else:
                result = lay_out(graph) if job == "lay_out" else describe(gv, graph)
                gv.agclose(graph)
            faulthandler.cancel_dump_traceback_later()
            messages.seek(0)
            print(json.dumps([result, messages.read().decode(errors="replace")]), flush=True)


if __name__ == "__main__":
    main()

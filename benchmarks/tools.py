"""The graph tools, and building a `lean` request, on large charts. CPU time.

Each is timed on a chart whose graph is built but whose names were never searched.
"""

import gc
import time

import networkx as nx

import textflow_kit as tk
from textflow_kit.loop import MAX_QUESTION_CHARACTERS
from textflow_kit.strategies import Task, lean

REPETITIVE = {  # what opens the question, what is repeated, and what closes it
    "a word": ("", "Check ", ""),
    "a label": ("", "Check form 17 ", ""),
    "a label in quotes": ("", '"Check form 17" ', ""),
    "a label, all in one quotation": ('"', "Check form 17 ", '"'),
    "unclosed quotes": ("", " \"Check 'form “17", ""),
    "nothing but quotes": ("", '"', ""),
}


def milliseconds(chart, action):
    chart.graph.__networkx_cache__.clear()
    tools = tk.graph_tools(chart)
    gc.collect()
    started = time.process_time()
    action(tools)
    return 1000 * (time.process_time() - started)


def slowest_tool(chart, source, target):
    values = {"source": source, "target": target, "condition": "Yes", "text": target}
    values |= {"label": "Yes", "kind": "in a loop", "steps": 50, "without": ""}
    times = {}
    for tool in tk.graph_tools(chart):
        for node in {"node": [source, target, ""]}.get(next(iter(tool.args), ""), [source]):
            arguments = {name: values.get(name, node) for name in tool.args}
            call = tk.ToolCall("", tool.name, arguments)
            taken = milliseconds(chart, lambda tools, call=call: tools.result(call))
            times[tool.name] = max(taken, times.get(tool.name, 0))
    name = max(times, key=times.get)
    return f"{times[name]:.0f} (`{name}`)"


def row(name, chart):
    started = time.process_time()
    tk.graph_tools(chart)
    building = 1000 * (time.process_time() - started)
    labels = [node.label for node in chart.nodes.values()]
    first, last = labels[1], max(labels[-50:], key=len)
    question = Task(f"How far is it from {first} to {last}?", chart, tk.Toolbox())
    cells = [
        f"{building:.0f}",
        slowest_tool(chart, first, last),
        slowest_tool(chart, first, last + "x"),
        f"{milliseconds(chart, lambda _: lean(question)):.0f}",
    ]
    return f"| {name} | {' | '.join(cells)} |"


def long_questions():
    """`tk.start`, which sends nothing, on 10,000 labels that differ only in a number."""
    path = nx.relabel_nodes(nx.path_graph(10_000, nx.DiGraph), "Check form {}".format)
    chart, model = tk.Chart.from_networkx(path), tk.connect("replay")
    lengths = MAX_QUESTION_CHARACTERS // 10, MAX_QUESTION_CHARACTERS
    heads = " | ".join(f"{length:,} characters, ms" for length in lengths)
    print(f"\n| a question on 10,000 nodes that repeats | {heads} |\n| --- | ---: | ---: |")
    for name, (opening, piece, closing) in REPETITIVE.items():
        texts = (opening + piece * ((length - 2) // len(piece)) + closing for length in lengths)
        times = (milliseconds(chart, lambda _, t=t: tk.start(chart, t, model)) for t in texts)
        print(f"| {name} | {' | '.join(f'{each:.0f}' for each in times)} |")


def main():
    lean(Task("How many nodes?", tk.example(), tk.Toolbox()))  # imports
    print(
        "| chart | graph and tools, ms | slowest tool, ms | with a near miss | `lean` request, ms |"
    )
    print("| --- | ---: | ---: | ---: | ---: |")
    for nodes in (30, 1_000, 10_000):
        print(row(f"{nodes:,} nodes", tk.parse(tk.random_chart(nodes, seed=11))))
    for name, graph in {
        "one loop of 10,000 nodes": nx.cycle_graph(10_000, nx.DiGraph),
        "100 nodes, all joined": nx.complete_graph(100, nx.DiGraph),
    }.items():
        print(row(name, tk.Chart.from_networkx(nx.relabel_nodes(graph, "Check form {}".format))))
    long_questions()


if __name__ == "__main__":
    main()

"""How long each action in a widget keeps the kernel busy, on a chart of 50 nodes.

The time is the wall clock's, since Graphviz lays out in a child process. The browser's own painting
is not included. The replies are fixed, so no model's time is either.
"""

import itertools
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd

import textflow_kit as tk

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from scripted import ScriptedModel, call

NODES, ROWS, REPEATS = 50, 10_000, 15


def milliseconds(action):
    """The median and the slowest of `action(n)`, after one call to warm up."""
    times = []
    for n in range(REPEATS + 1):
        started = time.perf_counter()
        action(n)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times[1:]), max(times[1:])


def actions(folder):
    # No text is used twice, so every edit is laid out afresh.
    texts = (tk.random_chart(NODES, seed) for seed in itertools.count())
    edits = list(itertools.islice(texts, 2 * REPEATS + 2))
    chart = tk.parse(edits[0])
    ids = list(chart.nodes)
    path = call("get_shortest_path_length", source=ids[0], target=ids[-1])
    model = ScriptedModel(lambda asked: path if asked.tools and len(asked.messages) == 2 else "3")

    lab = tk.QuestionLab(chart, model, strategies=["plain", "tools"])
    stepper, bench = tk.Stepper(lab.ask("How far is the end?")[1]), tk.ToolBench(chart)
    dataset = tk.generate_dataset([NODES], 10, seed=0)
    study = tk.run_study(dataset, model, ["plain", "tools"], folder, progress=False)
    copies = [
        study.runs.assign(question_id=study.runs["question_id"] + f"~{n}" * bool(n))
        for n in range(ROWS // len(study.runs))
    ]
    large = replace(study, runs=pd.concat(copies, ignore_index=True))
    browser, small = tk.ResultsBrowser(large), tk.ResultsBrowser(study)
    names, rows = bench.tools.names, f"{len(large.runs):,} rows"
    return {
        "Lab: open": lambda n: tk.QuestionLab(edits.pop(), model),
        "Lab: edit and redraw": lambda n: setattr(lab.editor.source, "value", edits.pop()),
        "Lab: ask two strategies": lambda n: lab.ask(f"How far is step {n}?"),
        "Stepper: step": lambda n: setattr(stepper, "position", 1 + n % 2),
        "Bench: change an argument": lambda n: setattr(bench.fields["target"], "index", n),
        "Bench: change the tool": lambda n: setattr(bench.tool, "value", names[n]),
        f"Browser: open, {rows}": lambda n: tk.ResultsBrowser(large),
        f"Browser: search, {rows}": lambda n: browser.filter(search="many" if n % 2 else ""),
        f"Browser: disagreements, {rows}": lambda n: browser.filter(
            search="", versus="tools" if n % 2 else "plain"
        ),
        "Browser: open a row": small.open_row,
    }


def main():
    print("| action | median, ms | slowest, ms |\n| --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for name, action in actions(folder).items():
            median, slowest = milliseconds(action)
            print(f"| {name} | {median:.0f} | {slowest:.0f} |")


if __name__ == "__main__":
    main()

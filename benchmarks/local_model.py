"""What a question about structure takes on the default model, and `textflow ask` in a new process.

Each question is about a chart that the model has not seen, as a user's would be.
"""

import subprocess
import sys
import time
from statistics import mean

import textflow_kit as tk
from textflow_kit.bundled import DATA
from textflow_kit.models import server

QUESTIONS = 6
ASKED = "How many steps does it take to get from Order received to Ship parcel?"


def row(name, strategy, pairs):
    runs, started = [], time.perf_counter()
    for chart, question in pairs:
        runs.append(tk.ask(chart, question, strategy=strategy))
    seconds = (time.perf_counter() - started) / len(runs)
    total = mean(run.usage.input_tokens + run.usage.output_tokens for run in runs)
    uncached = total - mean(run.usage.cached_tokens for run in runs)
    print(f"| {name} | `{strategy}` | {seconds:.1f} | {uncached:,.0f} | {total:,.0f} |")


def main():
    dataset = tk.load_dataset().select(["topological", "process"], limit=30, seed=1)
    by_chart = {each.key: each.question for each in dataset.questions if each.key != "orders"}
    pairs = [(dataset.charts[key], question) for key, question in by_chart.items()][:QUESTIONS]
    print("| charts | strategy | seconds | uncached tokens | all tokens |")
    print("| --- | --- | ---: | ---: | ---: |")
    for strategy in ("plain", "textflow", "lean"):
        tk.ask("graph TD; A --> B", "How many nodes?", strategy=strategy)  # reads the opening
        row("bundled", strategy, pairs)
    for size in (30, 10_000):
        chart = tk.parse(tk.random_chart(size, seed=3))
        asked = tk.generate_questions(chart, 3, kinds=["shortest_path", "next_step", "reachable"])
        row(f"{size:,} nodes", "lean", [(chart, each.question) for each in asked])

    started = time.perf_counter()
    tk.ask(tk.example("orders"), ASKED)
    warm = time.perf_counter() - started
    server.stop_all()
    started = time.perf_counter()
    command = [sys.executable, "-m", "textflow_kit", "ask", DATA / "charts/orders.mmd", ASKED]
    subprocess.run(command, check=True, capture_output=True)
    cold = time.perf_counter() - started
    print(
        f"\n`textflow ask` in a new process takes {cold:.1f} s, which is {cold / warm:.1f} times "
        f"the {warm:.1f} s of the same question in a running one."
    )


if __name__ == "__main__":
    main()

"""Seconds per structural question on the embedded model, and what `textflow ask` adds to them.

The questions come in random order. Each reply is also compared with the stored study's.
"""

import json
import random
import subprocess
import sys
import time

import textflow_kit as tk
from textflow_kit.bundled import DATA
from textflow_kit.models import download, server

QUESTIONS = 12
ASKED = "How many steps does it take to get from Order received to Ship parcel?"


def per_strategy():
    dataset = tk.load_dataset().select("topological", limit=QUESTIONS, seed=1)
    questions = random.Random(1).sample(dataset.questions, QUESTIONS)
    stored = tk.example_study().runs.set_index(["strategy", "question_id"])
    model = tk.connect()
    model.reply([{"role": "user", "content": "Say hello."}])
    print("| strategy | seconds a question | same answer as stored | same score |")
    print("| --- | ---: | ---: | ---: |")
    for strategy in ("lean", "plain", "textflow"):
        started, same, scored = time.perf_counter(), 0, 0
        for each in questions:
            run = tk.ask(dataset.charts[each.key], each.question, model, strategy=strategy)
            before = stored.loc[strategy, each.question_id]
            labels = {node.id: node.label for node in run.chart.nodes.values()}
            same += run.answer == before["response"]
            right = bool(run.answer and tk.match(run.answer, each.answer, each.question, labels))
            scored += right == before["correct"]
        seconds = (time.perf_counter() - started) / QUESTIONS
        print(f"| `{strategy}` | {seconds:.1f} | {same} of {QUESTIONS} | {scored} of {QUESTIONS} |")
    server.stop_all()


def command():
    started = time.perf_counter()
    server.serve(download.fetch(), 8192, embedded=True)
    loading = time.perf_counter() - started
    server.stop_all()
    started = time.perf_counter()
    arguments = ["ask", DATA / "charts/orders.mmd", ASKED, "--json"]
    run = json.loads(subprocess.check_output([sys.executable, "-m", "textflow_kit", *arguments]))
    whole, own = time.perf_counter() - started, loading + run["seconds"]
    print(
        f"\n`textflow ask` takes {whole:.1f} s, which is {whole / own:.2f} times "
        f"the {own:.1f} s of the model's own loading and inference."
    )


def main():
    per_strategy()
    command()


if __name__ == "__main__":
    main()

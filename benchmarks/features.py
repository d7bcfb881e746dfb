"""CPU time of working with studies, sheets and draw.io files, on a small and a large input.

Each job is timed in this process, once its modules are loaded, and as a whole command. The model is
a loopback server in another process, which calls one tool and then answers. Needs Unix.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import textflow_kit as tk

SERVER = Path(__file__).parents[1] / "tests" / "loopback.py"
SIZES = (5, 20), (200, 2_000)  # questions, and nodes in the chart
REPEATS, FOLDERS, ROWS_PER_QUESTION = 2, 10, 50


def drawio(nodes):
    """A column of boxes, each with an arrow to the next."""
    boxes = (
        f'<mxCell id="n{n}" value="Step {n}" vertex="1" parent="1">'
        f'<mxGeometry x="0" y="{100 * n}" width="120" height="40"/></mxCell>'
        for n in range(nodes)
    )
    arrows = (
        f'<mxCell id="e{n}" edge="1" parent="1" source="n{n - 1}" target="n{n}"/>'
        for n in range(1, nodes)
    )
    cells = "".join(['<mxCell id="0"/><mxCell id="1" parent="0"/>', *boxes, *arrows])
    return f"<mxGraphModel><root>{cells}</root></mxGraphModel>"


def grid(study):
    study.report("latex", table="grid")
    study.plot_grid().figure.savefig(io.BytesIO(), format="pdf")
    plt.close()


def jobs(questions, nodes, url):
    """Each job's name, its input, its function, and the arguments of its command."""
    Path("chart.mmd").write_text(tk.random_chart(nodes), "utf-8")
    Path("chart.drawio").write_text(drawio(nodes), "utf-8")
    texts = [f"How many nodes are there? ({n})" for n in range(questions * ROWS_PER_QUESTION)]
    frame = pd.DataFrame({"chart": "chart.mmd", "question": texts, "answer": nodes, "team": "a"})
    frame.to_excel("all.xlsx", index=False)
    frame[:questions].to_csv("some.csv", index=False)
    model, runs = tk.connect("any", base_url=url), questions * REPEATS
    asking = f"run --model any --base-url {url} --strategy textflow"
    on_chart, rows = f"{runs:,} runs on {nodes:,} nodes", f"{len(frame):,} questions"

    yield (
        "a study with repeats",
        on_chart,
        lambda: tk.run_study(
            "some.csv", model, "textflow", "study", repeats=REPEATS, progress=False
        ),
        f"{asking} --dataset some.csv --repeats {REPEATS} --out again",
    )
    yield (
        "the calls table",
        on_chart,
        lambda: tk.load_study("study").report("csv", table="calls"),
        "report study --table calls --format csv",
    )
    folders = [shutil.copytree("study", f"copy{n}") for n in range(FOLDERS)]
    pooled = f"{FOLDERS} folders of {runs:,} runs"
    yield (
        "a report on several folders",
        pooled,
        lambda: tk.load_study(folders).report(),
        f"report {' '.join(folders)}",
    )
    yield (
        "the grid as LaTeX and as a figure (the command saves all figures)",
        pooled,
        lambda: grid(tk.load_study(folders)),
        f"report {' '.join(folders)} --table grid --format latex --figures figures",
    )
    yield "questions from a DataFrame", rows, lambda: tk.load_dataset(frame), None
    yield "questions from .xlsx", rows, lambda: tk.load_dataset("all.xlsx"), None
    yield (
        "an estimate for that .xlsx",
        f"{rows} on {nodes:,} nodes",
        lambda: tk.estimate("all.xlsx", model, "textflow"),
        f"{asking} --dataset all.xlsx --dry-run",
    )
    yield (
        "a draw.io file",
        f"{nodes:,} nodes",
        lambda: tk.load("chart.drawio"),
        "parse chart.drawio",
    )


def in_python(function):
    started = time.process_time()
    function()
    return f"{1000 * (time.process_time() - started):,.0f}"


def as_command(arguments):
    before = os.times()
    command = [sys.executable, "-m", "textflow_kit", *arguments.split()]
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    user = after.children_user - before.children_user
    return f"{1000 * (user + after.children_system - before.children_system):,.0f}"


def measure(size, url, commands=True):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return [
            (name, given, in_python(function), as_command(command) if command and commands else "")
            for name, given, function, command in jobs(*size, url)
        ]


def main():
    plt.switch_backend("agg")
    os.environ["no_proxy"] = "127.0.0.1"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([sys.executable, SERVER], **pipes) as server:
        url = server.stdout.readline().strip()
        measure(SIZES[0], url, commands=False)  # imports
        results = [measure(size, url) for size in SIZES]
    print("| job | input | Python, ms | command, ms |\n| --- | --- | ---: | ---: |")
    for small, large in zip(*results, strict=True):
        print(f"| {' | '.join(small)} |\n| | {' | '.join(large[1:])} |")


if __name__ == "__main__":
    main()

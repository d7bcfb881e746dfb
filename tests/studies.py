"""Small data sets with known answers, and ways to run the command line on them."""

import json
import re
import subprocess
import sys

from click.testing import CliRunner

from textflow_kit import Chart
from textflow_kit.cli import main
from textflow_kit.questions.datasets import Dataset, Question


def chain(nodes):
    return "graph TD\n" + "\n".join(
        f"N{n}[Step {n}] --> N{n + 1}[Step {n + 1}]" for n in range(1, nodes)
    )


def chains(charts=3, each=2):
    """Chart `c3` has three nodes, and so on. Every question asks how many, and names itself."""
    texts = {f"c{nodes}": chain(nodes) for nodes in range(3, 3 + charts)}
    questions = [
        Question(key, str(n), f"How many nodes are there? ({key}/{n})", key[1:], "topological")
        for key in texts
        for n in range(1, each + 1)
    ]
    return Dataset("chains", questions, texts)


def get_number_of_nodes(chart: Chart) -> int:
    """Count the nodes."""
    return len(chart.nodes)


def about(request):
    """Which of the questions of `chains` a request is about, such as "c3/1"."""
    return re.findall(r"\((c\d+/\d+)\)", json.dumps(request.messages))[-1]


def stored(folder, name="runs.jsonl"):
    """The lines of a study's file, read without the kit."""
    return [json.loads(line) for line in (folder / name).read_bytes().splitlines()]


def asked(row):
    return row["key"], row["question_id"], row["model"], row["strategy"]


def textflow(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def textflow_process(*arguments, **options):
    command = [sys.executable, "-m", "textflow_kit", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, encoding="utf-8", **pipes, **options)

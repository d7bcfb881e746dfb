"""Record the studies in data/studies with the embedded model. It takes hours, and resumes.

    python benchmarks/record_studies.py [--out DIR] [STUDY ...]

FlowVQA's questions come from TEXTFLOW_CORPORA, and only their scores are kept.
"""

import argparse
import os
import shutil
from functools import partial
from pathlib import Path

from ablations import ABLATIONS

import textflow_kit as tk
from textflow_kit.study.store import copy_scores

ROOT = Path(__file__).parents[1]
ALL_FOUR = ["lean", "plain", "tools", "textflow"]
WHOLE = (
    ROOT / "results"
)  # not committed: the studies that are too large, or not ours, to keep whole


def bundled(out: Path) -> None:
    tk.run_study(strategies=ALL_FOUR, out=out)


def heldout(out: Path) -> None:
    tk.run_study(ROOT / "benchmarks/heldout/everyday.jsonl", strategies="lean", out=out)


def ablations(out: Path) -> None:
    questions = ROOT / "benchmarks/heldout/everyday.jsonl"
    tk.run_study(questions, strategies=["lean", *ABLATIONS], limit=60, out=out)


def growing(out: Path) -> None:
    charts = tk.generate_dataset([10, 30, 100, 10_000], questions_per_chart=4, charts_per_size=4)
    tk.run_study(charts, strategies=ALL_FOUR, out=WHOLE / "growing")
    _keep_scores(WHOLE / "growing", out)


def flowvqa(out: Path) -> None:
    questions = Path(os.environ["TEXTFLOW_CORPORA"]) / "flowvqa/test.json"
    ask = partial(tk.run_study, questions, types="topological", out=WHOLE / "flowvqa")
    ask(strategies="lean")
    ask(strategies=ALL_FOUR, limit=120)
    _keep_scores(WHOLE / "flowvqa", out)


def _keep_scores(whole: Path, out: Path) -> None:
    shutil.rmtree(out, ignore_errors=True)
    copy_scores(whole, out)


def main() -> None:
    studies = {study.__name__: study for study in (heldout, bundled, flowvqa, ablations, growing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="STUDY", help=", ".join(studies))
    parser.add_argument("--out", type=Path, default=ROOT / "data/studies")
    arguments = parser.parse_args()
    for name in arguments.names or studies:
        studies[name](arguments.out / name)


if __name__ == "__main__":
    main()

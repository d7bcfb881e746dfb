"""Record the studies in data/studies with the embedded models. It takes many hours, and resumes.

    python benchmarks/record_studies.py [--out DIR] [--model NAME] [--strategy NAME] [STUDY ...]

FlowVQA's questions come from TEXTFLOW_CORPORA, and only their scores are kept.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from ablations import ABLATIONS

import textflow_kit as tk
from textflow_kit.models.server import stop_all
from textflow_kit.strategies import find_strategy

ROOT = Path(__file__).parents[1]
HELD_OUT = ROOT / "benchmarks/heldout"
DEFAULT = "local:smollm3"
OTHERS = ["local:granite", "local:smollm2"]
ALL_FOUR = ["lean", "plain", "tools", "textflow"]
SIZES = [10, 30, 100, 1_000, 10_000]


def flowvqa_file() -> Path:
    return Path(os.environ["TEXTFLOW_CORPORA"]) / "flowvqa/test.json"


def pictures() -> dict:
    from picture_sets import set_aside

    whole = tk.load_dataset(flowvqa_file())
    unseen = set(set_aside(list(whole.images)))
    dataset = replace(whole, questions=[each for each in whole.questions if each.key in unseen])
    design = {"dataset": dataset, "types": "topological", "limit": 60}
    readings = tk.textualize_dataset(out=ROOT / "results/traced.json", **design)
    return design | {"readings": readings, "scores_only": True, "strategies": ["lean"]}


def held_out() -> tk.Dataset:
    files = [tk.load_dataset(file) for file in sorted(HELD_OUT.glob("*.jsonl"))]
    questions = [question for each in files for question in each.questions]
    charts = {key: text for each in files for key, text in each.charts.items()}
    return tk.Dataset("heldout", questions, charts)


# Each gives the arguments of `tk.run_study`, for one call or for several.
STUDIES = {
    "process": lambda: [{"dataset": HELD_OUT / "process.jsonl"}],
    "everyday": lambda: [{"dataset": HELD_OUT / "everyday.jsonl"}],
    "content": lambda: [{"dataset": HELD_OUT / "content.jsonl"}],
    "ablations": lambda: [
        {"dataset": held_out(), "limit": 120, "strategies": ["lean", *ABLATIONS]}
    ],
    "other_models": lambda: [
        {"dataset": held_out(), "limit": 120, "model": model} for model in OTHERS
    ],
    "bundled": lambda: [
        {"strategies": ALL_FOUR},
        *({"model": model, "limit": 120, "strategies": ALL_FOUR} for model in OTHERS),
    ],
    "flowvqa": lambda: [
        {"dataset": flowvqa_file(), "types": "topological", "limit": 120}
        | {"strategies": ALL_FOUR, "scores_only": True}
    ],
    "growing": lambda: [
        {"dataset": tk.generate_dataset(SIZES, questions_per_chart=3, charts_per_size=8)}
        | {"strategies": ALL_FOUR, "scores_only": True}
    ],
    "pictures": lambda: [pictures()],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--out", type=Path, default=ROOT / "data/studies")
    parser.add_argument("--model", help="only this one, such as local:granite")
    parser.add_argument("--strategy", help="only this one")
    given = parser.parse_args()
    for name in given.names or STUDIES:
        for part in STUDIES[name]():
            design = {"model": DEFAULT, "strategies": ["lean", "plain"]} | part
            if given.model not in (None, design["model"]):
                continue
            for strategy in map(find_strategy, design.pop("strategies")):
                if given.strategy in (None, strategy.__name__):
                    tk.run_study(strategies=strategy, out=given.out / name, **design)
            stop_all()  # one model in memory at a time


if __name__ == "__main__":
    main()

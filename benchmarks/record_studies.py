"""Record the studies in data/studies with the embedded models. It takes many hours, and resumes.

    python benchmarks/record_studies.py [--out DIR] [--strategy NAME ...] [STUDY ...]

FlowVQA's questions come from TEXTFLOW_CORPORA, and only their scores are kept.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import textflow_kit as tk
from textflow_kit.models.server import stop_all

ROOT = Path(__file__).parents[1]
HELD_OUT = ROOT / "benchmarks/heldout"
MODELS = ["local:smollm3", "local:granite", "local:smollm2"]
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


# Each gives the arguments of `tk.run_study`.
STUDIES = {
    "process": lambda: {"dataset": HELD_OUT / "process.jsonl"},
    "everyday": lambda: {"dataset": HELD_OUT / "everyday.jsonl"},
    "content": lambda: {"dataset": HELD_OUT / "content.jsonl"},
    "bundled": lambda: {"model": MODELS, "limit": 120},
    "flowvqa": lambda: {
        "dataset": flowvqa_file(),
        "types": "topological",
        "limit": 120,
        "scores_only": True,
    },
    "growing": lambda: {
        "dataset": tk.generate_dataset(SIZES, questions_per_chart=3, charts_per_size=8),
        "scores_only": True,
    },
    "pictures": pictures,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--out", type=Path, default=ROOT / "data/studies")
    parser.add_argument("--strategy", action="append", help="only this one")
    arguments = parser.parse_args()
    for name in arguments.names or STUDIES:
        design = {"model": MODELS[:1], "strategies": ["lean", "plain"]} | STUDIES[name]()
        design["strategies"] = arguments.strategy or design["strategies"]
        for model in design.pop("model"):
            tk.run_study(model=model, out=arguments.out / name, **design)
            stop_all()  # one model in memory at a time


if __name__ == "__main__":
    main()

"""Record the studies in data/studies with the embedded models. It takes hours, and resumes.

    python benchmarks/record_studies.py [--out DIR] [STUDY ...]

FlowVQA's questions come from TEXTFLOW_CORPORA, and only their scores are kept.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import textflow_kit as tk

ROOT = Path(__file__).parents[1]
HELD_OUT = ROOT / "benchmarks/heldout"
CONTENT = ["fact_retrieval", "applied_scenario", "flow_referential"]


def process(out: Path) -> None:
    tk.run_study(HELD_OUT / "process.jsonl", strategies="lean", out=out)


def everyday(out: Path) -> None:
    tk.run_study(HELD_OUT / "everyday.jsonl", strategies="lean", limit=100, out=out)


def structure(out: Path) -> None:
    questions = Path(os.environ["TEXTFLOW_CORPORA"]) / "flowvqa/test.json"
    design = {"types": "topological", "limit": 120, "scores_only": True}
    tk.run_study(questions, strategies="lean", out=out, **design)


def content(out: Path) -> None:
    tk.run_study(strategies=["lean", "plain"], types=CONTENT, limit=48, out=out)


def sizes(out: Path) -> None:
    charts = tk.generate_dataset([10, 10_000], questions_per_chart=4, charts_per_size=3)
    tk.run_study(charts, strategies="lean", scores_only=True, out=out)


def pictures(out: Path) -> None:
    from picture_sets import set_aside

    whole = tk.load_dataset(Path(os.environ["TEXTFLOW_CORPORA"]) / "flowvqa/test.json")
    unseen = set(set_aside(list(whole.images)))
    dataset = replace(whole, questions=[each for each in whole.questions if each.key in unseen])
    design = {"types": "topological", "limit": 60}
    readings = tk.textualize_dataset(dataset, out=ROOT / "results/traced.json", **design)
    tk.run_study(dataset, strategies="lean", readings=readings, scores_only=True, out=out, **design)


def main() -> None:
    studies = {
        each.__name__: each for each in (process, everyday, structure, content, sizes, pictures)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="STUDY", help=", ".join(studies))
    parser.add_argument("--out", type=Path, default=ROOT / "data/studies")
    arguments = parser.parse_args()
    for name in arguments.names or studies:
        studies[name](arguments.out / name)


if __name__ == "__main__":
    main()

"""Write the tables of docs/results.md and the README from the stored studies. It runs no model."""

import re
from pathlib import Path

import pandas as pd

import textflow_kit as tk

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "docs/results.md", ROOT / "README.md"]


def table(rows: list[dict]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def accuracy(study: tk.Study) -> dict:
    """An answer that the rules cannot score counts as wrong, so that no figure is flattered."""
    worst = study.select()
    worst.runs = study.runs.fillna({"correct": False})
    [row] = worst.summary().itertuples()
    return {
        "right": f"{row.correct} of {row.questions}",
        "accuracy (95% interval)": f"{row.accuracy:.0%} ({row.low:.0%}–{row.high:.0%})",
        "unscored": study.runs["correct"].isna().sum(),
    }


def tokens(study: tk.Study) -> dict:
    total = study.runs["input_tokens"] + study.runs["output_tokens"]
    uncached = total - study.runs["cached_tokens"]
    return {"uncached tokens": f"{uncached.median():,.0f}", "all tokens": f"{total.median():,.0f}"}


def behaviour(name: str, study: tk.Study) -> dict:
    runs = [study.run(row) for row in study.runs.itertuples()]
    failed = [any(result.failed for step in run.steps for result in step.results) for run in runs]
    right = study.runs["correct"].fillna(False).to_numpy()
    exists = (study.runs["answer"] != "no such step").to_numpy()
    return {
        "questions": f"{name} ({len(runs)})",
        "calls in several replies": sum(len(run.steps) > 2 for run in runs),
        "several calls in one reply": sum(any(len(s.calls) > 1 for s in run.steps) for run in runs),
        "a mistaken call": (exists & failed).sum(),
        "right after one": (exists & failed & right).sum(),
        "read the chart": study.runs["chart_in_view"].sum(),
    }


def tables() -> dict[str, str]:
    names = ["process", "everyday", "structure", "content", "sizes", "pictures"]
    process, everyday, structure, content, sizes, pictures = map(tk.example_study, names)
    lean, plain = content.select(strategy="lean"), content.select(strategy="plain")
    headline = {
        "order, necessity, routes, counts, negations, chains, languages, missing steps": process,
        "simple structure, in everyday wording": everyday,
        "FlowVQA, structure": structure,
        "FlowVQA, structure, from the picture": pictures,
        "content": lean,
        "content, under `plain`": plain,
    }
    by_kind = {kind: process.select(kind=kind) for kind in sorted(pd.unique(process.runs["kind"]))}
    by_size = {size: sizes.select(nodes=size) for size in sorted(pd.unique(sizes.runs["nodes"]))}
    behaving = {"process": process, "everyday": everyday, "content": lean}
    return {
        "headline": table([{"questions": k, **accuracy(s)} for k, s in headline.items()]),
        "tokens": table([{"questions": k, **tokens(s)} for k, s in headline.items()]),
        "kinds": table([{"kind": kind, **accuracy(s)} for kind, s in by_kind.items()]),
        "sizes": table(
            [{"nodes": f"{n:,}", **accuracy(s), **tokens(s)} for n, s in by_size.items()]
        ),
        "behaviour": table([behaviour(name, study) for name, study in behaving.items()]),
    }


def pages() -> dict[Path, str]:
    made, marked = tables(), re.compile(r"(?s)<!-- (\w+) -->.*?<!-- end -->")

    def filled(marker: re.Match) -> str:
        return f"<!-- {marker[1]} -->\n{made[marker[1]]}\n<!-- end -->"

    return {page: marked.sub(filled, page.read_text(encoding="utf-8")) for page in PAGES}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")

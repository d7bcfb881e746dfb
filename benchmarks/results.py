"""Write the tables of docs/results.md and the README from the stored studies. It runs no model."""

import re
from pathlib import Path

import textflow_kit as tk
from textflow_kit.models.prices import price
from textflow_kit.study.report.summaries import in_usual_order

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "docs/results.md", ROOT / "README.md"]
HOSTED = "gpt-6-luna"
STRUCTURE = ["topological", "process"]
CONTENT = ["fact_retrieval", "applied_scenario", "flow_referential"]
HEADLINE = {
    "process": "order, necessity, routes, counts, negations, chains, languages, missing steps",
    "everyday": "simple structure, in everyday wording",
    "flowvqa": "FlowVQA, structure",
    "pictures": "FlowVQA, structure, from the picture",
    "content": "what the chart says",
}


def table(rows: list[dict]) -> str:
    names = list(max(rows, key=len))
    lines = [names, ["---"] * len(names), *([row.get(n, "") for n in names] for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def arms(study: tk.Study) -> dict[str, tk.Study]:
    return {name: study.select(strategy=name) for name in in_usual_order(study.strategies)}


def parts(study: tk.Study, column: str) -> dict:
    return {value: study.select(**{column: value}) for value in sorted(set(study.runs[column]))}


def effect(study: tk.Study) -> dict:
    """An answer that the rules cannot score counts as wrong, so that no accuracy is flattered."""
    worst = study.select()
    worst.runs = study.runs.fillna({"correct": False})
    cells = {"questions": study.runs.groupby(["key", "question_id"]).ngroups}
    for name, arm in arms(worst).items():
        [row] = arm.summary().itertuples()
        cells[f"`{name}`"] = f"{row.accuracy:.0%} ({100 * row.low:.0f}–{100 * row.high:.0f})"
    if "plain" in study.strategies:
        gain = 100 * worst.compare("lean", "plain").iloc[0][["difference", "low", "high"]]
        cells["`lean` gains, points"] = "{:+.0f} ({:+.0f} to {:+.0f})".format(*gain)
    return cells


def dollars(runs, cached: bool) -> str:
    """For a thousand questions. The mean request is priced, since rates rise with its length."""
    counts = runs[["input_tokens", "output_tokens", "cached_tokens"]].sum() / runs["requests"].sum()
    usage = tk.Usage(*map(round, counts * [1, 1, cached]))
    return f"{1000 * runs['requests'].mean() * price(HOSTED, usage):.2f}"


def cost(study: tk.Study) -> dict:
    runs = study.runs
    return {
        "right": f"{runs['correct'].sum()} of {len(runs)}",
        "unscored": runs["correct"].isna().sum(),
        "uncached tokens": f"{(runs['tokens'] - runs['cached_tokens']).mean():,.0f}",
        "all tokens": f"{runs['tokens'].mean():,.0f}",
        "$ per 1,000": dollars(runs, cached=True),
        "$ with no cache": dollars(runs, cached=False),
    }


def at_size(study: tk.Study) -> dict:
    cells = {}
    for name, arm in arms(study).items():
        runs = arm.runs.query("outcome != 'too_long'")
        right = f"{runs['correct'].sum()} of {len(arm.runs)}"
        cells[f"`{name}`: right"] = right if len(runs) else "does not fit"
        cells[f"`{name}`: all tokens"] = f"{runs['tokens'].mean():,.0f}" if len(runs) else ""
    lean = study.select(strategy="lean").runs
    return cells | {"`lean`: uncached": f"{(lean['tokens'] - lean['cached_tokens']).median():.0f}"}


def behaviour(study: tk.Study) -> dict:
    runs = [study.run(row) for row in study.runs.itertuples()]
    failed = [any(result.failed for step in run.steps for result in step.results) for run in runs]
    right = study.runs["correct"].fillna(False).to_numpy()
    exists = (study.runs["answer"] != "no such step").to_numpy()
    return {
        "runs": len(runs),
        "calls in several replies": sum(len(run.steps) > 2 for run in runs),
        "several calls in one reply": sum(any(len(s.calls) > 1 for s in run.steps) for run in runs),
        "a mistaken call": (exists & failed).sum(),
        "right after one": (exists & failed & right).sum(),
        "read the chart": study.runs["chart_in_view"].sum(),
    }


def tables() -> dict[str, str]:
    held = {name: tk.example_study(name) for name in HEADLINE}
    by_model = parts(tk.example_study("bundled"), "model")
    behaving = {f"SmolLM3-3B, {name}": held[name] for name in ("process", "everyday", "content")}
    behaving |= {f"{model}, bundled": study for model, study in by_model.items()}
    rows = {
        "headline": [{"about": HEADLINE[name], **effect(study)} for name, study in held.items()],
        "kinds": [{"kind": k, **effect(s)} for k, s in parts(held["process"], "kind").items()],
        "models": [
            {"model": model, "about": about, **effect(study.select(type=types))}
            for about, types in {"structure": STRUCTURE, "content": CONTENT}.items()
            for model, study in by_model.items()
        ],
        "cost": [
            {"study": name, "strategy": f"`{strategy}`", **cost(arm)}
            for name, study in held.items()
            for strategy, arm in arms(study).items()
        ],
        "sizes": [
            {"nodes": f"{size:,}", **at_size(study)}
            for size, study in parts(tk.example_study("growing"), "nodes").items()
        ],
        "behaviour": [
            {"model and study": name, **behaviour(study.select(strategy="lean"))}
            for name, study in behaving.items()
        ],
    }
    return {name: table(each) for name, each in rows.items()}


def pages() -> dict[Path, str]:
    made, marked = tables(), re.compile(r"(?s)<!-- (\w+) -->.*?<!-- end -->")

    def filled(marker: re.Match) -> str:
        return f"<!-- {marker[1]} -->\n{made[marker[1]]}\n<!-- end -->"

    return {page: marked.sub(filled, page.read_text(encoding="utf-8")) for page in PAGES}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")

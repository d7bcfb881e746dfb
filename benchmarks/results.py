"""Write the tables of docs/results.md and the README from the stored studies. It runs no model."""

import re
from dataclasses import replace
from pathlib import Path

import textflow_kit as tk
from textflow_kit.models.prices import price
from textflow_kit.study.report.summaries import in_usual_order

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "docs/results.md", ROOT / "README.md"]
DEFAULT = "SmolLM3-3B"
HELD_OUT = ["process", "everyday", "content"]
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


def on_shared_questions(study: tk.Study) -> tk.Study:
    askers = study.runs.groupby("question_id")["model"].transform("nunique")
    return study.select(question_id=set(study.runs["question_id"][askers == askers.max()]))


def at_worst(study: tk.Study) -> tk.Study:
    """An answer that the rules cannot score counts as wrong, so that no accuracy is flattered."""
    return replace(study, runs=study.runs.fillna({"correct": False}))


def accuracy(study: tk.Study) -> str:
    [row] = at_worst(study).summary().itertuples()
    return f"{row.accuracy:.0%} ({100 * row.low:.0f}–{100 * row.high:.0f})"


def gain(study: tk.Study) -> str:
    points = at_worst(study).compare("lean", "plain").iloc[0][["difference", "low", "high"]]
    return "{:+.0f} ({:+.0f} to {:+.0f})".format(*100 * points)


def effect(study: tk.Study) -> dict:
    cells = {"questions": study.runs.groupby(["key", "question_id"]).ngroups}
    cells |= {f"`{name}`": accuracy(arm) for name, arm in arms(study).items()}
    if "plain" in study.strategies:
        cells["`lean` over `plain`, points"] = gain(study)
    return cells


def dollars(runs, cached: bool) -> str:
    """For a thousand questions. The mean request is priced, since rates rise with its length."""
    counts = runs[["input_tokens", "output_tokens", "cached_tokens"]].sum() / runs["requests"].sum()
    usage = tk.Usage(*map(round, counts * [1, 1, cached]))
    return f"{1000 * runs['requests'].mean() * price(HOSTED, usage):.2f}"


def cost(study: tk.Study) -> dict:
    runs = study.runs
    return {
        "uncached tokens": f"{(runs['tokens'] - runs['cached_tokens']).mean():,.0f}",
        "cached tokens": f"{runs['cached_tokens'].mean():,.0f}",
        "seconds": f"{runs['seconds'].mean():.1f}",
        "$ per 1,000": dollars(runs, cached=True),
        "$ with no cache": dollars(runs, cached=False),
    }


def behaviour(study: tk.Study) -> dict:
    runs = [study.run(row) for row in study.runs.itertuples()]
    failed = [any(result.failed for step in run.steps for result in step.results) for run in runs]
    right = study.runs["correct"].fillna(False).to_numpy()
    exists = (study.runs["answer"] != "no such step").to_numpy()
    return {
        "runs": len(runs),
        "a chain": sum(map(chains, runs)),
        "a repeated call": sum(map(repeats_a_call, runs)),
        "a mistaken call": (exists & failed).sum(),
        "right after one": (exists & failed & right).sum(),
    }


def calls_by_reply(run: tk.Run) -> list[list[str]]:
    return [[f"{call.name}{call.arguments}" for call in step.calls] for step in run.steps]


def chains(run: tk.Run) -> bool:
    """Whether the model made a new call after it had seen a result."""
    first, *later = calls_by_reply(run) or [[]]
    return any(call not in first for calls in later for call in calls)


def repeats_a_call(run: tk.Run) -> bool:
    calls = [call for calls in calls_by_reply(run) for call in calls]
    return len(set(calls)) < len(calls)


def tables() -> dict[str, str]:
    held = {name: tk.example_study(name) for name in HEADLINE}
    bundled = tk.example_study("bundled")
    by_model = parts(on_shared_questions(bundled), "model")
    default = bundled.select(model=DEFAULT)
    by_type = {f"bundled, `{name}`": default.select(type=name) for name in STRUCTURE + CONTENT}
    unseen = tk.load_study([held[name].path for name in HELD_OUT])
    costly = {f"{DEFAULT}, held out": unseen, f"{DEFAULT}, FlowVQA": held["flowvqa"]}
    costly |= {f"{name}, bundled": study for name, study in parts(bundled, "model").items()}
    rows = {
        "headline": [
            {"about": HEADLINE[name], **effect(study.select(strategy=["plain", "lean"]))}
            for name, study in held.items()
        ],
        "price": [{"strategy": f"`{name}`", **cost(arm)} for name, arm in arms(unseen).items()],
        "kinds": [{"kind": k, **effect(s)} for k, s in parts(held["process"], "kind").items()],
        "strategies": [
            {"set and type": name, **effect(study)}
            for name, study in {"FlowVQA, structure": held["flowvqa"], **by_type}.items()
        ],
        "models": [
            {"model": model, "about": about, **effect(study.select(type=types))}
            for about, types in {"structure": STRUCTURE, "content": CONTENT}.items()
            for model, study in by_model.items()
        ],
        "cost": [
            {"model and questions": name, "strategy": f"`{strategy}`", **cost(arm)}
            for name, study in costly.items()
            for strategy, arm in arms(study).items()
        ],
        "sizes": [
            {"nodes": f"{size:,}", "strategy": f"`{strategy}`", "right": accuracy(arm), **cost(arm)}
            for size, study in parts(tk.example_study("growing"), "nodes").items()
            for strategy, arm in arms(study).items()
            if (arm.runs["outcome"] != "too_long").any()
        ],
        "behaviour": [
            {"model and questions": name, "strategy": f"`{strategy}`", **behaviour(arm)}
            for name, study in costly.items()
            for strategy, arm in arms(study).items()
            if strategy in ("lean", "tools") and not study.settings["scores_only"]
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

"""Write the tables of docs/results.md from the stored studies. Needs TEXTFLOW_CORPORA, no model."""

import os
import re
from collections import Counter
from pathlib import Path

import pandas as pd
from textflow_kit.lean.routing import route

import textflow_kit as tk
from textflow_kit.questions.audit import read_intent

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/results.md"
ORDER = ["plain", "textflow", "tools", "lean"]
CONTENT = ["fact_retrieval", "applied_scenario", "flow_referential"]
QUESTION = ["key", "question_id"]


def table(rows: list[dict]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def score(row) -> str:
    return f"{row.accuracy:.1%} ({row.low:.0%}–{row.high:.0%})"


def keeping(study: tk.Study, wanted) -> tk.Study:
    return tk.Study(study.runs[wanted], study.results)


def by_strategy(studies: dict[str, tk.Study], order: list[str] = ORDER) -> str:
    rows = []
    for name, study in studies.items():
        summary = study.summary().set_index("strategy")
        for row in summary.loc[[each for each in order if each in summary.index]].itertuples():
            rows.append(
                {
                    "questions": name,
                    "strategy": f"`{row.Index}`",
                    "right": f"{row.correct} of {row.questions}",
                    "accuracy (95% interval)": score(row),
                    "tokens": "–" if pd.isna(row.tokens) else f"{row.tokens:,.0f}",
                    "requests": "–" if pd.isna(row.tokens) else f"{row.requests:.1f}",
                }
            )
            name = ""
    return table(rows)


def differences(studies: dict[str, tk.Study]) -> str:
    def points(study, a, b):
        row = study.compare(a, b).iloc[0]
        return f"{100 * row.difference:+.0f} ({100 * row.low:+.0f} to {100 * row.high:+.0f})"

    pairs = [("tools", "plain"), ("textflow", "plain"), ("lean", "tools"), ("lean", "plain")]
    return table(
        [
            {"questions": name, **{f"`{a}` − `{b}`": points(study, a, b) for a, b in pairs}}
            for name, study in studies.items()
        ]
    )


def by_kind(columns: dict[str, tk.Study]) -> str:
    cells = {
        name: {
            row.kind: f"{row.correct}/{row.questions} ({row.low:.0%}–{row.high:.0%})"
            for row in study.summary("kind").itertuples()
        }
        for name, study in columns.items()
    }
    kinds = sorted({kind for column in cells.values() for kind in column})
    return table(
        [{"kind": f"`{k}`", **{name: cells[name].get(k, "") for name in cells}} for k in kinds]
    )


def asked(dataset: tk.Dataset, types) -> list[tuple[tk.Question, tk.Chart]]:
    charts = {key: tk.parse(text) for key, text in dataset.charts.items()}
    return [(each, charts[each.key]) for each in dataset.select(types).questions]


def labels(chart: tk.Chart) -> dict[str, str]:
    return {node.id: node.label for node in chart.nodes.values()}


def kind_of(question: tk.Question, chart: tk.Chart) -> str:
    intent = read_intent(question.question, labels(chart).values())
    return question.kind or (intent.kind if intent else "other")


def is_right_without_model(question: tk.Question, chart: tk.Chart, as_example: bool) -> bool:
    """Run `lean`'s first-ranked tool, on the names in the question's or the example's order."""
    found = route(chart, question.question)
    if found.topic == "content":
        return False
    example, tools = found.nearest[0], tk.graph_tools(chart)
    order = example.arguments if as_example else sorted(example.arguments, key=lambda n: n == "N2")
    names = [found.question.mentions[placeholder].name for placeholder in order]
    arguments = dict(zip(tools[example.tool].args, names, strict=False))
    result = tools.result(tk.ToolCall("", example.tool, arguments))
    answers = [result.answers[form] for form in found.gist.forms if form in result.answers]
    return bool(
        tk.match([*answers, result.text][0], question.answer, question.question, labels(chart))
    )


def controls(sets: dict[str, tuple[tk.Dataset, tk.Study]]) -> str:
    rows = []
    for name, (dataset, study) in sets.items():
        pairs, golds = asked(dataset, "topological"), {}
        for question, chart in pairs:
            golds.setdefault(kind_of(question, chart), Counter())[question.answer] += 1
        right = {
            "the commonest answer of its kind": sum(max(each.values()) for each in golds.values()),
            "the first-ranked tool": sum(is_right_without_model(*pair, False) for pair in pairs),
            "the example's call": sum(is_right_without_model(*pair, True) for pair in pairs),
            "`lean`, with the model": study.runs["correct"].sum(),
        }
        rows.append({"questions": name, **{k: f"{n / len(pairs):.1%}" for k, n in right.items()}})
    return table(rows)


def chart_shown(sets: dict[str, tk.Dataset]) -> str:
    rows = []
    for name, dataset in sets.items():
        topics = Counter(route(chart, q.question).topic for q, chart in asked(dataset, CONTENT))
        shares = {"in the first request": "content", "after one call": "unsure", "not": "structure"}
        total = topics.total()
        cells = {f"chart shown {k}": f"{topics[v] / total:.1%}" for k, v in shares.items()}
        rows.append({"content questions": f"{name} ({total})", **cells})
    return table(rows)


def tables() -> dict[str, str]:
    published = tk.load_dataset(Path(os.environ["TEXTFLOW_CORPORA"]) / "flowvqa/test.json")
    everyday = tk.load_dataset(ROOT / "benchmarks/heldout/everyday.jsonl")
    bundled, flowvqa, heldout, growing, ablations = map(
        tk.example_study, ["bundled", "flowvqa", "heldout", "growing", "ablations"]
    )
    kinds = {(q.key, q.question_id): kind_of(q, c) for q, c in asked(published, "topological")}
    ids = pd.MultiIndex.from_frame(flowvqa.runs[QUESTION])
    flowvqa.runs["kind"] = ids.map(kinds)
    sample = keeping(flowvqa, ids.isin(ids[flowvqa.runs["strategy"] == "plain"]))
    whole, structure = flowvqa.select(strategy="lean"), bundled.select(type="topological")
    compared = {
        "FlowVQA, a seeded 120": sample,
        "bundled, structure": structure,
        "bundled, content": bundled.select(type=CONTENT),
    }
    sizes = sorted(growing.runs["nodes"].unique())
    return {
        "accuracy": by_strategy(
            {
                "FlowVQA, structure": whole,
                "the same, without the 9 wrong gold answers": keeping(
                    whole, ~whole.runs["disputed"]
                ),
                "held-out everyday wording": heldout,
                **compared,
            }
        ),
        "differences": differences(compared),
        "kinds": by_kind(
            {
                "FlowVQA, `lean`": whole,
                "held-out, `lean`": heldout,
                **{f"bundled, `{name}`": structure.select(strategy=name) for name in ORDER},
            }
        ),
        "sizes": by_strategy({f"{size:,} nodes": growing.select(nodes=size) for size in sizes}),
        "ablations": by_strategy(
            {"60 held-out": ablations}, list(ablations.settings["strategies"])
        ),
        "controls": controls(
            {
                "FlowVQA": (published, whole),
                "held-out": (everyday, heldout),
                "bundled": (tk.load_dataset(), structure.select(strategy="lean")),
            }
        ),
        "shown": chart_shown({"FlowVQA": published, "bundled": tk.load_dataset()}),
    }


def page() -> str:
    made, text = tables(), PAGE.read_text(encoding="utf-8")
    marked = r"(?s)<!-- (\w+) -->.*?<!-- end -->"
    return re.sub(marked, lambda at: f"<!-- {at[1]} -->\n{made[at[1]]}\n<!-- end -->", text)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

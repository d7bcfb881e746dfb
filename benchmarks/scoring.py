"""How often `tk.match`, or a judge, agrees with the published judge of GPT-4o's FlowVQA answers.

Needs TEXTFLOW_CORPORA. With `--judge MODEL`, that model votes once on each of a seeded sample of
the replies about content that the rules leave unscored.
"""

import argparse
import json
import os
import random
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

import textflow_kit as tk
from textflow_kit.scoring.judge import judge_messages, read_vote


class Case(NamedTuple):
    response: str
    gold: str
    question: str
    chart: tk.Chart
    right: bool

    def matched(self) -> bool | None:
        return tk.match(self.response, self.gold, self.question, self.chart)


def cases() -> tuple[list[Case], list[Case], list[Case]]:
    """The replies about structure, those about content, and the gold answers' own paraphrases."""
    folder = Path(os.environ["TEXTFLOW_CORPORA"], "flowvqa")
    published = json.loads((folder / "test.json").read_bytes())
    charts = {key: tk.parse(entry["mermaid"]) for key, entry in published.items()}
    structure, content, paraphrases = [], [], []
    for row in json.loads((folder / "judged-gpt-4o.json").read_bytes()).values():
        asked = published[row["key"]]["qa"][row["question_id"]]
        about = row["answer"], row["question"], charts[row["key"]]
        case = Case(row["response"], *about, row["final_decision"] == "Correct")
        if asked["type"] == "topological":
            structure.append(case)
        else:
            content.append(case)
            paraphrases += [Case(asked[other], *about, True) for other in ("A2", "A3")]
    return structure, content, paraphrases


def print_row(name: str, cases: list[Case], verdicts: list[bool | None]) -> None:
    firm = [(v, case.right) for v, case in zip(verdicts, cases, strict=True) if v is not None]
    agreed = sum(verdict == right for verdict, right in firm)
    share = f"{agreed / len(firm):.1%}" if firm else "-"
    lenient, strict = firm.count((True, False)), firm.count((False, True))
    print(
        f"| {name} | {len(cases):,} | {len(firm):,} | {agreed} ({share}) | {lenient} | {strict} |"
    )


def vote(judge: tk.Model, case: Case) -> bool | None:
    reply = judge.reply(judge_messages(judge, case.question, case.gold, case.response))
    return read_vote(reply.text) if reply.finish == "done" else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judge", metavar="MODEL", help="such as local")
    parser.add_argument("--sample", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    structure, content, paraphrases = cases()
    print("| replies | all | firm verdicts | agree | wrongly accepted | wrongly denied |")
    print("| --- | --- | --- | --- | --- | --- |")
    groups = {"structure": structure, "content": content, "gold paraphrases": paraphrases}
    for name, group in groups.items():
        print_row(name, group, [case.matched() for case in group])
    if options.judge:
        judge = tk.connect(options.judge)
        unscored = [case for case in content if case.matched() is None]
        random.Random(options.seed).shuffle(unscored)
        sample = unscored[: options.sample]
        print_row(f"unscored, by {judge.name}", sample, [vote(judge, c) for c in tqdm(sample)])
        print_row("the same, all taken as right", sample, [True] * len(sample))


if __name__ == "__main__":
    main()

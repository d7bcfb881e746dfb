"""A stored study, as DataFrames, reports and figures. It opens without any model."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from textflow_kit.bundled import DATA
from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row
from textflow_kit.loop import Run
from textflow_kit.models.connect import connect
from textflow_kit.models.model import Model
from textflow_kit.questions.datasets import Source
from textflow_kit.study.ledger import bills, read_charges
from textflow_kit.study.loading import Results, open_results, read_runs
from textflow_kit.study.marking import Scorer
from textflow_kit.study.paid_jobs import SCORER, Pace
from textflow_kit.study.report import plots, sections, summaries
from textflow_kit.study.report.summaries import ARM, QUESTION, By
from textflow_kit.study.textflow_files import EARLIER_JUDGE
from textflow_kit.study.votes import VOTES, Verdicts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OTHER_NAMES = {"heldout": "everyday", "structure": "flowvqa", "sizes": "growing"}


def load_study(path: str | Path | Iterable[str | Path], dataset: Source = None) -> Study:
    """Open a study's folder or a results file of TextFlow's, or several of them as one study.

    Such a file knows nothing of question types or charts: `dataset` adds them. A model that
    answered a question in two folders, or whose settings differ, is named "NAME (FOLDER)".
    """
    results = open_results([path] if isinstance(path, str | os.PathLike) else path, dataset)
    runs, unfinished = read_runs(results)
    return Study(runs, results, unfinished=unfinished)


def example_study(name: str = "bundled") -> Study:
    """A study that the embedded model answered, and that ships with the kit."""
    folders = {folder.name: folder for folder in sorted((DATA / "studies").iterdir())}
    if not (folder := folders.get(_OTHER_NAMES.get(name, name))):
        raise TextflowError(f"No study is named {name!r}. Choose from: {', '.join(folders)}.")
    return load_study(folder)


@dataclass(repr=False, eq=False)
class Study:
    """`runs` has a row for each question, model, strategy and repeat. Unscored ones lack `correct`.

    In every method, `by` names further columns to group by: "type", "kind", "chart_size", ...
    """

    runs: pd.DataFrame
    results: dict[str, Results]  # by the name in the column `folder`
    priced_as: str | None = None
    unfinished: Sequence[Row] = ()  # the bills of questions that have no run

    @property
    def path(self) -> Path:
        """The study's folder; of several, the first."""
        return next(iter(self.results.values())).path

    @property
    def settings(self) -> dict[str, Any]:
        return next(iter(self.results.values())).settings

    @property
    def strategies(self) -> list[str]:
        return sorted(self.runs["strategy"].unique())

    def summary(self, by: By = None) -> pd.DataFrame:
        """Accuracy with its 95% interval (`low`, `high`), and what it took.

        `at_worst` and `at_best` count the unscored answers as all wrong, and as all right.
        Requests, tokens and seconds are means per run that got a reply.
        `cost` is the total in US dollars, and `cost_per_right` that of the scored questions
        over the right answers. Failed attempts are included, and `unmetered` counts the requests
        that gave no usage, whose cost is missing.
        """
        return summaries.summarise(self.runs, by)

    def compare(self, a: str, b: str, by: By = None) -> pd.DataFrame:
        """The accuracy of strategy `a` less that of `b`, on the questions scored under both.

        `wins` counts those that only `a` got right. Two models' or folders' names compare those.
        """
        return summaries.compare(self.runs, a, b, by)

    def disagreements(self, a: str, b: str) -> pd.DataFrame:
        """The questions that just one of `a` and `b` got right, with both responses."""
        pairs = summaries.paired(self.runs, a, b)
        pairs = pairs[(pairs["correct"] != pairs["correct_b"]).fillna(False)].reset_index(drop=True)
        shown = [*(name for name in ARM if name in pairs), *QUESTION, "type", "question", "answer"]
        shown += ["repeat"] if self.runs["repeat"].nunique() > 1 else []
        right = pairs["correct"].map({True: a, False: b})
        return pairs[shown].assign(
            right=right, response_a=pairs["response"], response_b=pairs["response_b"]
        )

    def failures(self, by: By = None) -> pd.DataFrame:
        """How many answers were `wrong`, and how many for each cause."""
        return summaries.failures(self.runs, by)

    def select(self, **wanted: Any) -> Study:
        """The runs with these values: `select(type="topological", strategy=["plain", "lean"])`."""
        runs = self.runs
        for name, values in wanted.items():
            column = (summaries.grouping(runs, name) or [name])[0]
            values = list(values) if isinstance(values, list | tuple | set) else [values]
            known = sorted(map(str, runs[column].dropna().unique()))
            runs = runs[runs[column].isin(values)]
            if runs.empty:
                raise TextflowError(
                    f"No run has the {name} {values}. Try: {', '.join(known[:20])}."
                )
        return replace(self, runs=runs.reset_index(drop=True))

    def repriced(self, model: str) -> Study:
        """This study with its tokens at a hosted model's list prices, none of them as cached.

        It is an estimate: that model would count tokens, and answer, in its own way.
        """
        runs = self.runs.assign(cost=summaries.prices(self.runs, model))
        return replace(self, runs=runs, priced_as=model)

    def run(self, row: int | Mapping[str, Any] | pd.Series) -> Run:
        """The whole run behind a row of `runs`, or behind its number."""
        found: Any = self.runs.loc[row] if pd.api.types.is_integer(row) else row
        found = dict(found._asdict() if hasattr(found, "_asdict") else found)
        name = found.get("folder") or next(iter(self.results))
        if len(self.results) > 1:
            found["model"] = found["model"].removesuffix(f" ({name})")
        return self.results[name].run(found)

    def calls(self) -> pd.DataFrame:
        """Every tool call: its run, `step`, `tool`, `arguments`, `result`, and if it `failed`."""
        names = [*QUESTION, *ARM, "repeat", "correct"]
        calling = self.runs[self.runs.get("calls", self.runs["steps"]).fillna(1) > 0]
        rows = [
            (
                *map(row.get, names),
                number,
                each.call.name,
                each.call.unreadable or each.call.arguments,
                each.failed,
                each.text,
            )
            for row in calling.to_dict("records")
            for number, step in enumerate(self.run(row).steps, 1)
            for each in step.results
        ]
        return pd.DataFrame(rows, columns=[*names, "step", "tool", "arguments", "failed", "result"])

    @cached_property
    def readings(self) -> pd.DataFrame:
        """For each chart that was read from a picture, what that cost and how right it was."""
        keys = set(self.runs["key"].unique())
        found = [
            row for each in self.results.values() for row in each.readings() if row["key"] in keys
        ]
        return pd.DataFrame(found).drop_duplicates(ignore_index=True)  # folders may share them

    def overheads(self) -> pd.DataFrame:
        """What no run's cost includes: reading pictures, judging, and questions left unfinished."""
        found = [{"job": "reading", **reading} for reading in self.readings.to_dict("records")]
        found += [
            {"job": "judging" if bill["model"] == SCORER else "unfinished", **bill}
            for bill in self.unfinished
        ]
        for each in self.results.values():
            judges = bills(read_charges(each.verdicts_file), itemgetter("model"))
            found += [{"job": "judging", "model": name, **bill} for name, bill in judges.items()]
        return summaries.overheads(found)

    def judge(
        self, model: Model | str, votes: int = VOTES, everything: bool = False, **pace: Any
    ) -> Study:
        """Have `model` vote on the unscored answers, or on `everything`, and store its decisions.

        The same call goes on after an interruption. `pace` takes `concurrency`, `max_cost` and
        `progress`, as in `run_study`. Returns the whole study, read again.
        """
        if any(each.settings.get("scores_only") for each in self.results.values()):
            raise TextflowError("This study keeps scores and usage only, so none can be judged.")
        if len(self.results) > 1 and pace.get("max_cost") is not None:
            raise TextflowError("A budget covers one folder, so judge one folder at a time.")
        model, runs = connect(model), self.runs[self.runs["response"].fillna("") != ""]
        judges = runs.get("judge", pd.Series(index=runs.index, dtype=object))
        open_to_it = runs["correct"].isna() | (judges.notna() & (judges != EARLIER_JUDGE))
        runs = runs if everything else runs[open_to_it]
        for name, each in self.results.items():
            verdicts = Verdicts(each.verdicts_file, model, votes)
            cases = runs[runs["folder"] == name] if len(self.results) > 1 else runs
            if len(cases):
                verdicts.collect(
                    cases[["question", "answer", "response"]].to_dict("records"), Pace(**pace)
                )
                each.decide(verdicts)
        return self._reread()

    def rescore(self, dataset: Source = None, scorer: Scorer | None = None) -> Study:
        """Score the stored responses again: by `dataset`'s gold answers and `scorer`, if given."""
        for each in self.results.values():
            each.rescore(dataset, scorer)
        return self._reread()

    def _reread(self) -> Study:
        self.runs, self.unfinished = read_runs(self.results)
        self.priced_as = None
        return self

    def report(
        self,
        format: str = "text",
        by: By = None,
        baseline: str | None = None,
        table: str | None = None,
        label: str | None = None,
    ) -> str:
        """All the tables as "text", "markdown", "latex", "html", "json" or "csv".

        `table` gives just the "grid" of models by strategies or the "calls", with a LaTeX `label`.
        """
        if format not in sections.FORMATS:
            raise TextflowError(f"Choose a format from: {', '.join(sections.FORMATS)}.")
        if table not in ("grid", "calls") and (table or label):
            raise TextflowError("Choose the table 'grid' or 'calls'. A label needs one of them.")
        if self.runs.empty:
            spent = self.overheads()["cost"].sum()
            paid = f" Unfinished questions have cost ${spent:.4f}." if spent else ""
            raise TextflowError(f"{self.path} has no results yet.{paid}")
        if not table:
            return self._report().whole(format, by, baseline, self.overheads(), self.readings)
        section = (
            self._report().grid(format) if table == "grid" else sections.calls(self.calls(), format)
        )
        return sections.one_table(section._replace(label=label or section.label), format)

    def _report(self) -> sections.Report:
        names = dict.fromkeys(
            filter(None, (r.settings.get("dataset") for r in self.results.values()))
        )
        return sections.Report(self.runs, ", ".join(names) or None, self.priced_as)

    def plot_accuracy(self, by: str | None = None, ax: Axes | None = None) -> Axes:
        """Accuracy with its intervals."""
        return plots.accuracy(self.runs, by, ax)

    def plot_grid(self, ax: Axes | None = None) -> Axes:
        """Models by strategies, with the accuracy and its interval in each cell."""
        return plots.grid(self.runs, ax)

    def plot_cost(self, ax: Axes | None = None) -> Axes:
        """Accuracy against cost, or against tokens where a price is unknown or nothing."""
        return plots.cost(self.runs, self.priced_as, ax)

    def plot_size(self, axes: Sequence[Axes] | None = None) -> Sequence[Axes]:
        """Accuracy, and tokens, against the size of the chart."""
        return plots.size(self.runs, axes)

    def __repr__(self) -> str:
        questions = len(self.runs[QUESTION].drop_duplicates())
        return (
            f"<Study: {questions:,} questions under {', '.join(self.strategies) or 'no strategy'}>"
        )

    def _repr_html_(self) -> str:
        return self._report().overview()

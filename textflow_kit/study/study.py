"""A stored study, as DataFrames, reports and figures. It opens without any model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from textflow_kit.bundled import DATA
from textflow_kit.errors import TextflowError
from textflow_kit.loop import Run
from textflow_kit.models.connect import connect
from textflow_kit.models.model import Model
from textflow_kit.study import figures, report, summaries
from textflow_kit.study.judge import VOTES, Verdicts
from textflow_kit.study.results import EARLIER_JUDGE, Folder, Source, TextflowFile, open_results
from textflow_kit.study.summaries import ARM, QUESTION, By

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def load_study(path: str | Path, dataset: Source = None) -> Study:
    """Open a study's folder, or a results file of TextFlow's.

    Such a file knows nothing of question types or charts: `dataset` adds them.
    """
    return _read(open_results(path, dataset))


def example_study(name: str = "bundled") -> Study:
    """A study that the embedded model answered, and that ships with the kit."""
    folders = {folder.name: folder for folder in sorted((DATA / "studies").iterdir())}
    if name not in folders:
        raise TextflowError(f"No study is named {name!r}. Choose from: {', '.join(folders)}.")
    return load_study(folders[name])


def _read(results: Folder | TextflowFile) -> Study:
    return Study(summaries.runs_table(results.rows()), results)


@dataclass(repr=False, eq=False)
class Study:
    """`runs` has one row for each question, model and strategy. Unscored ones lack `correct`.

    In every method, `by` names further columns to group by: "type", "kind", "chart_size", ...
    """

    runs: pd.DataFrame
    results: Folder | TextflowFile
    priced_as: str | None = None

    @property
    def path(self) -> Path:
        return self.results.path

    @property
    def settings(self) -> dict[str, Any]:
        return self.results.settings

    @property
    def strategies(self) -> list[str]:
        return sorted(self.runs["strategy"].unique())

    def summary(self, by: By = None) -> pd.DataFrame:
        """Accuracy with its 95% interval (`low`, `high`), and what it took.

        Requests, tokens and seconds are means per question that got a reply.
        `cost` is the total in US dollars, and `cost_per_right` that of the scored questions
        over the right answers.
        """
        return summaries.summarise(self.runs, by)

    def compare(self, a: str, b: str, by: By = None) -> pd.DataFrame:
        """The accuracy of strategy `a` less that of `b`, on the questions scored under both.

        `wins` counts those that only `a` got right. Two models' names compare the models.
        """
        return summaries.compare(self.runs, a, b, by)

    def disagreements(self, a: str, b: str) -> pd.DataFrame:
        """The questions that just one of `a` and `b` got right, with both responses."""
        pairs = summaries.paired(self.runs, a, b)
        pairs = pairs[pairs["correct"] != pairs["correct_b"]].reset_index(drop=True)
        shown = [*(name for name in ARM if name in pairs), *QUESTION, "type", "question", "answer"]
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
        found = self.runs.loc[row] if pd.api.types.is_integer(row) else row
        return self.results.run(found._asdict() if hasattr(found, "_asdict") else found)

    @cached_property
    def readings(self) -> pd.DataFrame:
        """For each chart that was read from a picture, what that cost and how right it was."""
        keys = set(self.runs["key"].unique())
        return pd.DataFrame([each for each in self.results.readings() if each["key"] in keys])

    def overheads(self) -> pd.DataFrame:
        """What reading the pictures and judging the answers took. No run's cost includes it."""
        jobs = {
            "reading": self.readings,
            "judging": pd.DataFrame(Verdicts(self.results.verdicts_file).lines),
        }
        amounts = ["requests", "input_tokens", "output_tokens", "cost"]
        rows = [
            {"job": job, "model": model, **part[amounts].astype(float).sum(skipna=False)}
            for job, table in jobs.items()
            if len(table)
            for model, part in table.groupby("model")
        ]
        return pd.DataFrame(rows, columns=["job", "model", *amounts])

    def judge(
        self, model: Model | str, votes: int = VOTES, everything: bool = False, **pace: Any
    ) -> Study:
        """Have `model` vote on the unscored answers, or on `everything`, and store its decisions.

        The same call goes on after an interruption. `pace` takes `concurrency`, `max_cost` and
        `progress`, as in `run_study`. Returns the whole study, read again.
        """
        if self.settings.get("scores_only"):
            raise TextflowError("This study keeps scores and usage only, so none can be judged.")
        model, verdicts = connect(model), Verdicts(self.results.verdicts_file)
        runs = self.runs[self.runs["response"].fillna("") != ""]
        judges = runs.get("judge", pd.Series(index=runs.index, dtype=object))
        open_to_it = runs["correct"].isna() | (judges.notna() & (judges != EARLIER_JUDGE))
        cases = (runs if everything else runs[open_to_it])[["question", "answer", "response"]]
        if len(cases):
            verdicts.collect(cases.to_dict("records"), model, votes, **pace)
            self.results.apply(verdicts, model.name, votes)
        return self._reread()

    def rescore(self, dataset: Source = None) -> Study:
        """Score the stored responses again, by `dataset`'s gold answers if given."""
        self.results.rescore(dataset)
        return self._reread()

    def _reread(self) -> Study:
        self.runs, self.priced_as = _read(self.results).runs, None
        return self

    def report(self, format: str = "text", by: By = None, baseline: str | None = None) -> str:
        """All the tables as "text", "markdown", "latex", "html", "json" or "csv"."""
        return report.render(self, format, by, baseline)

    def plot_accuracy(self, by: str | None = None, ax: Axes | None = None) -> Axes:
        """Accuracy with its intervals."""
        return figures.accuracy(self, by, ax)

    def plot_cost(self, ax: Axes | None = None) -> Axes:
        """Accuracy against cost, or against tokens where a price is unknown or nothing."""
        return figures.cost(self, ax)

    def plot_size(self, axes: Sequence[Axes] | None = None) -> Sequence[Axes]:
        """Accuracy, and tokens, against the size of the chart."""
        return figures.size(self, axes)

    def __repr__(self) -> str:
        questions = len(self.runs[QUESTION].drop_duplicates())
        return (
            f"<Study: {questions:,} questions under {', '.join(self.strategies) or 'no strategy'}>"
        )

    def _repr_html_(self) -> str:
        return report.overview(self)

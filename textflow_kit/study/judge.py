"""A model's votes on the answers that `match` cannot score."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from threading import Event

from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Journal, Row, locked, read_lines
from textflow_kit.models.model import Model, Reply, TooLongError, TransportError, Usage, add_cost
from textflow_kit.questions.datasets import digest
from textflow_kit.scoring.judge import judge_messages, read_vote
from textflow_kit.study.store import LOST
from textflow_kit.study.workers import CONCURRENCY, Meter, check_limits, work_through

FORMAT_VERSION = 1
VOTES = 3


class Verdicts:
    """A file of votes. Equal responses to one question share them. It holds none of their text."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.lines = list(read_lines(file))
        if any(line.get("format", 0) > FORMAT_VERSION for line in self.lines):
            raise TextflowError(f"{file} was made by a newer textflow-kit. Upgrade to open it.")
        self._votes: dict[tuple[str, str], list[bool]] = {}
        for line in self.lines:
            self._count(line)

    def _count(self, line: Row) -> None:
        self._votes.setdefault((line["model"], line["case"]), []).extend(line["votes"])

    def votes(self, row: Row, judge: str) -> list[bool]:
        return self._votes.get((judge, _case(row)), [])

    def decision(self, row: Row, judge: str, votes: int) -> bool | None:
        return _majority(self.votes(row, judge), votes)

    def collect(
        self,
        rows: Iterable[Row],
        model: Model,
        votes: int = VOTES,
        concurrency: int = CONCURRENCY,
        max_cost: float | None = None,
        progress: bool = True,
    ) -> None:
        """Ask until each row has a majority of `votes`. Two that agree settle a best of three."""
        if votes < 1 or votes % 2 == 0:
            raise TextflowError("The number of votes must be odd, such as 1 or 3.")
        check_limits([model], concurrency, max_cost)
        cases = {_case(row): row for row in rows}
        todo = [row for row in cases.values() if self.decision(row, model.name, votes) is None]
        spent: float | None = 0.0
        for line in self.lines:
            spent = add_cost(spent, line["cost"]) if line["model"] == model.name else spent

        def ask(row: Row, stopped: Event) -> Row:
            return _ask(model, row, self.votes(row, model.name), votes)

        def keep(line: Row) -> Row:
            journal.write(line)
            self.lines.append(line)
            self._count(line)
            return line

        with (
            locked(self.file),
            Meter(len(cases), len(cases) - len(todo), spent, max_cost, progress) as meter,
            Journal(self.file) as journal,
        ):
            work_through(todo, ask, keep, model, concurrency, meter)
        undecided = sum(self.decision(row, model.name, votes) is None for row in todo)
        if undecided and not meter.left:
            warnings.warn(
                f"{model.name} gave no verdict on {undecided:,} of the answers. Judging again "
                "asks about those alone.",
                stacklevel=3,
            )


def _case(row: Row) -> str:
    return digest(row["question"], row["answer"], row["response"])


def _majority(cast: list[bool], votes: int) -> bool | None:
    return next((side for side in (True, False) if cast[:votes].count(side) > votes / 2), None)


def _ask(model: Model, row: Row, earlier: list[bool], votes: int) -> Row:
    messages = judge_messages(model, row["question"], row["answer"], row["response"])
    replies: list[Reply] = []
    cast: list[bool] = []
    outcome, problem = "answered", None
    cost: float | None = 0.0
    try:
        while len(replies) < votes and _majority(earlier + cast, votes) is None:
            replies.append(reply := model.reply(messages))
            cost = add_cost(cost, reply.cost)
            if reply.finish == "done" and (vote := read_vote(reply.text)) is not None:
                cast.append(vote)
    except (TransportError, TooLongError) as error:
        outcome, problem = LOST if isinstance(error, TransportError) else "too_long", str(error)
    return {
        "format": FORMAT_VERSION,
        "case": _case(row),
        "model": model.name,
        "votes": cast,
        "outcome": outcome,
        "error": problem,
        "requests": len(replies),
        **vars(sum((reply.usage for reply in replies), Usage())),
        "cost": cost,
    }

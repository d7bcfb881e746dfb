"""A judge's votes on the answers that the rules cannot score."""

import json
import warnings
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from textflow_kit.errors import TextflowError, refuse_newer
from textflow_kit.jsonl import Journal, Row, locked, read_lines
from textflow_kit.models.model import Model, TooLongError, TransportError
from textflow_kit.questions.datasets import digest
from textflow_kit.scoring.judge import judge_messages, read_vote, votes_needed
from textflow_kit.study.paid_jobs import LOST, Job, Pace, work_through

FORMAT_VERSION = 2
VOTES = 3


class Verdicts:
    """One judge's votes in a file. Equal responses to one question share them."""

    def __init__(self, file: Path, judge: Model, votes: int = VOTES) -> None:
        if votes < 1 or votes % 2 == 0:
            raise TextflowError("The number of votes must be odd, such as 1 or 3.")
        self.file, self.judge, self.votes = file, judge, votes_needed(judge, votes)
        # Another address, setting or prompt makes another judge, whatever its name.
        asking = [judge.name, judge.settings, judge_messages(judge, "", "", "")]
        self._fingerprint = digest(json.dumps(asking, sort_keys=True))
        self._cast: dict[str, list[bool]] = defaultdict(list)

    def cast(self, row: Row) -> list[bool]:
        return self._cast.get(_case(row), [])

    def decision(self, row: Row) -> bool | None:
        return self._majority(self.cast(row))

    def collect(self, rows: Iterable[Row], pace: Pace) -> None:
        """Ask until each row has a majority of the votes. Two that agree settle a best of three."""
        pace.check([self.judge])
        cases = {_case(row): row for row in rows}

        def keep(line: Row) -> Row:
            journal.write(line)
            self._count(line)
            return line

        with locked(self.file):
            for line in read_lines(self.file):
                self._count(line)
            todo = {case: row for case, row in cases.items() if self.decision(row) is None}
            jobs = (Job({"case": case}, partial(self._ask, row)) for case, row in todo.items())
            with Journal(self.file) as journal:
                sizes = {"total": len(cases), "left": len(todo)}
                batch = self.judge, jobs
                left = work_through([batch], keep, self.file, pace, **sizes, only=self.judge.label)
        if (undecided := sum(self.decision(row) is None for row in todo.values())) and not left:
            warnings.warn(
                f"{self.judge.label} gave no verdict on {undecided:,} of the answers. Judging "
                "again asks about those alone.",
                stacklevel=3,
            )

    def _count(self, line: Row) -> None:
        refuse_newer(self.file, line.get("format", 0), FORMAT_VERSION)
        if line.get("judge") == self._fingerprint:
            self._cast[line["case"]] += line["votes"]

    def _majority(self, cast: list[bool]) -> bool | None:
        counted = cast[: self.votes]
        return next((side for side in (True, False) if counted.count(side) > self.votes / 2), None)

    def _ask(self, row: Row, model: Model) -> Row:
        messages = judge_messages(self.judge, row["question"], row["answer"], row["response"])
        line: Row = {"format": FORMAT_VERSION, "case": _case(row), "model": model.label}
        line |= {"judge": self._fingerprint, "votes": [], "outcome": "answered", "error": None}
        try:
            for _ in range(self.votes):
                if self._majority(self.cast(row) + line["votes"]) is not None:
                    break
                reply = model.reply(messages)
                if reply.finish == "done" and (vote := read_vote(reply.text)) is not None:
                    line["votes"].append(vote)
        except (TransportError, TooLongError) as error:
            outcome = LOST if isinstance(error, TransportError) else "too_long"
            line |= {"outcome": outcome, "error": str(error)}
        return line


def _case(row: Row) -> str:
    return digest(row["question"], row["answer"], row["response"])

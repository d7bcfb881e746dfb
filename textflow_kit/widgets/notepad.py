"""The questions that the lab knows true answers to, and those that were tried in it."""

from dataclasses import replace

from textflow_kit.errors import TextflowError
from textflow_kit.questions.datasets import Dataset, Question, digest
from textflow_kit.widgets.editor import tidy

Asked = tuple[str, str]  # a chart's text, and a question without its case and spacing


def identify(source: str, question: str) -> Asked:
    return tidy(source), " ".join(question.casefold().split())


class Notepad:
    """A true answer belongs to one exact chart: after an edit, it may no longer be true."""

    def __init__(self, dataset: Dataset) -> None:
        self.tried: list[Asked] = []
        self._known: dict[str, dict[str, Question]] = {}
        for each in dataset.questions:
            source, wording = identify(dataset.charts.get(each.key, ""), each.question)
            self._known.setdefault(source, {})[wording] = each

    def about(self, source: str) -> list[Question]:
        return list(self._known.get(tidy(source), {}).values())

    def find(self, asked: Asked) -> Question | None:
        return self._known.get(asked[0], {}).get(asked[1])

    def add(self, source: str, question: str, answer: str) -> None:
        source, wording = asked = identify(source, question)
        key = next((each.key for each in self.about(source)), f"chart-{digest(source)[:6]}")
        entry = self.find(asked) or Question(key, digest(*asked), question, answer)
        self._known.setdefault(source, {})[wording] = replace(entry, answer=answer)
        if asked not in self.tried:
            self.tried.append(asked)

    def dataset(self, name: str) -> tuple[Dataset, list[str]]:
        """The questions tried that have a true answer, and the words of those that have none."""
        entries = [(source, self._known[source][wording]) for source, wording in self.tried]
        questions = [entry for _, entry in entries if entry.answer]
        if not questions:
            raise TextflowError("Nothing to save yet. Ask a question, and give its true answer.")
        charts = {entry.key: source for source, entry in entries if entry.answer}
        left_out = [entry.question for _, entry in entries if not entry.answer]
        return Dataset.from_questions(name, questions, charts), left_out

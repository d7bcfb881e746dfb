"""The lab's charts, questions and true answers, kept on disk so that a restart loses none."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path

from textflow_kit.charts.names import plain
from textflow_kit.errors import TextflowError
from textflow_kit.files import read_text
from textflow_kit.jsonl import replace_file
from textflow_kit.questions.datasets import Dataset, Question, digest, load_dataset

OWN = "(your own)"
EDITED = ", edited"


def tidy(source: str) -> str:
    """Chart text as a browser's text area gives it back."""
    return source.replace("\r\n", "\n").strip()


@dataclass
class Page:
    """One exact chart text and its questions. After an edit, an answer may no longer be true."""

    name: str
    text: str
    origin: str = ""  # the key of the data set's chart that this is, or was edited from
    typed: bool = False  # it came from the editor, so running the notebook will not bring it back
    answers: dict[str, str] = field(default_factory=dict)  # by question; "" where none is known


class Notepad:
    """`pages` holds the data set's charts, then the user's. `drafts` is the folder that keeps them.

    A draft is named by its chart's text, so two labs in one folder never write over each other.
    """

    def __init__(self, dataset: Dataset, drafts: Path | None) -> None:
        self.pages = {key: Page(key, tidy(text), key) for key, text in dataset.charts.items()}
        self.pages.setdefault(OWN, Page(OWN, ""))
        self.drafts = drafts
        self.problem = ""  # why a draft could not be read or written
        self._dataset = dataset
        self._known: dict[str, dict[str, Question]] = {}
        for each in dataset.questions:
            self._known.setdefault(each.key, {})[plain(each.question)] = each
        self._removed: set[tuple[str, str]] = set()  # keys and ids, to take out of a saved set
        self.restored: list[Page] = []  # oldest first
        for file in sorted(drafts.glob("*.json") if drafts else [], key=_modified):
            with self._reporting():
                draft = Page(**json.loads(file.read_bytes()))
                page = self.open(draft.text, draft.name)
                page.origin, page.typed = page.origin or draft.origin, draft.typed
                self.restored.append(page)

    def is_given(self, page: Page) -> bool:
        """Whether it is the data set's own chart, unchanged."""
        return page.name == page.origin and page.name in self._dataset.charts

    def open(self, text: str, name: str = OWN) -> Page:
        """The page with this text. If it is new, it gets `name`, or that and a number."""
        text = tidy(text)
        if not (page := next((each for each in self.pages.values() if each.text == text), None)):
            taken = {each.name for each in self.pages.values() if each.text}
            names = (f"{name} {number}" if number > 1 else name for number in count(1))
            name = next(each for each in names if each not in taken)
            self.pages[name] = page = Page(name, text)
        self._refresh(page)
        return page

    def add(self, text: str, name: str = OWN) -> Page:
        """`open`, for a chart that was pasted or uploaded."""
        page = self.open(text, name)
        page.typed = not self.is_given(page)
        self._store(page)
        return page

    def edit(self, old: Page, text: str) -> Page:
        """The page for the editor's new text. An edit keeps the questions, without their answers.

        The old page stays if it is the data set's, has a true answer, or was wholly replaced.
        """
        words = set(re.findall(r"\w+", old.text))
        if len(words) > 3 and len(words & set(re.findall(r"\w+", text))) <= len(words) / 2:
            return self.add(text)
        self._refresh(old)
        stays = self.is_given(old) or any(old.answers.values())
        if not stays:
            self.pages[old.name] = Page(old.name, "")
        page = self.open(text, old.name.removesuffix(EDITED) + EDITED if stays else old.name)
        page.origin, page.typed = page.origin or old.origin, not self.is_given(page)
        page.answers = dict.fromkeys(old.answers, "") | page.answers
        if self._store(page) and self.drafts and not stays:
            self._file(old).unlink(missing_ok=True)
        return page

    def examples(self, page: Page) -> list[str]:
        """The data set's questions about this chart, or about the one that it was edited from."""
        return [each.question for each in self._known.get(page.origin, {}).values()]

    def answer(self, page: Page, question: str) -> str:
        known = self._known_question(page, question)
        return page.answers.get(_as_listed(page, question)) or (known.answer if known else "")

    def note(self, page: Page, question: str, answer: str) -> None:
        self._refresh(page)
        page.answers[_as_listed(page, question)] = answer
        self._store(page)

    def remove(self, page: Page, question: str) -> None:
        self._refresh(page)
        page.answers.pop(question, None)
        removed = self._question(page, question)
        self._removed.add((removed.key, removed.question_id))
        self._store(page)

    def save(self, folder: Path) -> tuple[int, list[str]]:
        """Add the questions that have a true answer to the data set in `folder`, or start one.

        Returns how many it then holds, and the questions that were left out.
        """
        tried = [(p, self._question(p, each)) for p in self.pages.values() for each in p.answers]
        questions = [question for _, question in tried if question.answer]
        if not questions:
            raise TextflowError("Nothing to save yet. Type a question and its true answer.")
        charts = {question.key: page.text for page, question in tried if question.answer}
        dataset = Dataset.from_questions(folder.name, questions, charts)
        if (folder / "questions.jsonl").exists():
            self._add_to(folder, dataset)
        elif any(folder.glob("questions.*")):
            raise TextflowError(f"{folder} holds questions in another format. Save to a new one.")
        else:
            dataset.save(folder)
        left_out = [question.question for _, question in tried if not question.answer]
        return len(load_dataset(folder)), left_out

    def _add_to(self, folder: Path, dataset: Dataset) -> None:
        """Row by row, so that the other rows and columns stay as they were written."""
        rows = dict(_rows(folder))
        for key in self._removed:
            rows.pop(key, None)
        with tempfile.TemporaryDirectory() as scratch:
            for key, row in _rows(dataset.save(scratch)):
                ours, theirs = Path(scratch, row["chart"]), folder / rows.get(key, row)["chart"]
                if not theirs.exists():
                    theirs.parent.mkdir(exist_ok=True)
                    shutil.copyfile(ours, theirs)
                elif tidy(read_text(theirs)) != tidy(read_text(ours)):
                    raise TextflowError(f"{theirs} holds another chart. Save to a new folder.")
                rows[key] = rows.get(key, row) | {"answer": row["answer"]}
        replace_file(folder / "questions.jsonl", map(json.dumps, rows.values()))

    def _known_question(self, page: Page, question: str) -> Question | None:
        known = self._known.get(page.origin, {})
        return known.get(plain(question)) if self.is_given(page) else None

    def _question(self, page: Page, question: str) -> Question:
        key = page.origin if self.is_given(page) else f"chart-{digest(page.text)[:6]}"
        new = Question(key, digest(page.text, plain(question)), question, "")
        entry = self._known_question(page, question) or new
        return replace(entry, answer=self.answer(page, question))

    def _file(self, page: Page) -> Path:
        assert self.drafts
        return self.drafts / f"{digest(page.text)}.json"

    def _refresh(self, page: Page) -> None:
        """Take in the page's draft, to which another lab may have added."""
        if self.drafts and self._file(page).exists():
            with self._reporting():
                page.answers |= json.loads(self._file(page).read_bytes())["answers"]

    def _store(self, page: Page) -> bool:
        """Keep the page, if it holds anything that the data set does not. Tells if that worked."""
        if not self.drafts:
            return True
        known = {question: self._known_question(page, question) for question in page.answers}
        is_new = any(not k or k.answer != self.answer(page, q) for q, k in known.items())
        with self._reporting():
            if is_new or (page.typed and page.text):
                self.drafts.mkdir(parents=True, exist_ok=True)
                replace_file(self._file(page), [json.dumps(asdict(page))])
            else:
                self._file(page).unlink(missing_ok=True)
            return True
        return False

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """The lab works on without its drafts, and says so."""
        try:
            yield
        except (OSError, ValueError, TypeError, KeyError) as error:
            self.problem = f"Not all of your work can be kept in {self.drafts}: {error}"


def _modified(file: Path) -> int:
    return file.stat().st_mtime_ns


def _as_listed(page: Page, question: str) -> str:
    """The question as the page has it already, perhaps in another case or spacing."""
    return next((each for each in page.answers if plain(each) == plain(question)), question)


def _rows(folder: Path) -> Iterator[tuple[tuple[str, str], dict[str, str]]]:
    """A saved data set's rows, each under its question's key and id."""
    questions = load_dataset(folder / "questions.jsonl").questions
    lines = filter(str.strip, read_text(folder / "questions.jsonl").split("\n"))
    for question, line in zip(questions, lines, strict=True):
        yield (question.key, question.question_id), json.loads(line)

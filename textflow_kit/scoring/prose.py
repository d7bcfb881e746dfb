"""Reading a text about a chart: the nodes that it names, its topic, and which way its flow runs.

A named node is replaced by a one-character mark, so that the numbers, negations and full stops in
its label are not taken for the speaker's own.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from textflow_kit.charts.names import WORD, stem

VOCABULARY = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))


def any_of(words: str) -> str:
    """A pattern for one of these whole words."""
    return rf"\b(?:{'|'.join(words.split())})\b"


MARK = "[\U000f0000-\U000ffffd]"  # a private-use plane
NEGATION = re.compile(rf"{any_of(VOCABULARY['negations'])}|n't\b", re.I)
ANSWER = re.compile(
    r"(?<!if the )(?<!when the )\b(?:answer|respuesta|antwort|réponse|risposta|resposta)"
    r"(?: to (?:the|your|this) question)?(?: (?:is|would be|es|ist|est|è|é)\b|\W?\s?[:=])"
    r"|\bboxed\b|^#### (?=\S+$)",
    re.I | re.M,
)
CONCLUSION = re.compile(
    r"(?:^|[,;:—–]|\band\s)\W*(?:so|thus|therefore|hence|in (?:conclusion|summary|short)"
    r"|(?:this|that|which) (?:means|makes|gives))\b",
    re.I,
)
# After one of these, what was said before may no longer hold.
TURN = re.compile(
    any_of("but however although though actually correction mistake oops sorry except unless")
    + r"|\bwait[,.!:]|\b(?:i mean|second thought|pero|aber|mais|mas|ma)\b",
    re.I,
)
DOUBT = re.compile(any_of("maybe perhaps possibly alternatively might otherwise either"), re.I)
LIST_ITEM = re.compile(r"^ ?(?:[-*•]|\d{1,6}[.)]) (.*)", re.M)

Key = tuple[str, ...]
Index = tuple[dict[Key, list[str]], dict[str, set[int]]]
Span = tuple[int, int, str]  # a stretch of text, and what replaces it

_QUOTED = re.compile(
    r'""(?!"")(.{1,400}?)""(?!")|(?<!\w)"([^"\n]{1,400})"|`([^`\n]{1,400})`'
    r"|(?<!\w)'((?:[^'\n]|(?<=\w)'(?=\w)){1,400})'(?!\w)"
)
_ARTICLES = ("a", "an", "An", "the", "The")  # "A" is as often a node
_CLAUSE = re.compile(
    r"; (?=[a-z])|[()]| [-–—] |—|, (?=then\b|as\b|not\b)"
    r"|,? (?=(?:because|since|which|whereas|while|but|although|followed by|and then|so)\b)"
)


def tidy(text: str) -> str:
    """`text` without Markdown emphasis or tags, and with one kind of quote and of arrow."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    text = text.replace("°F", "° Fahrenheit").replace("°C", "° Celsius").replace("°", " degrees ")
    text = re.sub(r'"(\w+)":|(?:^|(?<=, ))([A-Za-z]+) =', r"\1\2:", text)  # a key and its value
    text = re.sub("[‘’]", "'", re.sub("[“”„]|« ?| ?»", '"', text))
    text = re.sub(r"<br\s?/?>|</?(?:answer|tool_response)>|\\text\b|\\[()\[\]]|```\w*", " ", text)
    text = re.sub(rf"\*\*|(?<!\w)[*_]{{1,2}}(?=\w)|(?<=\w)[*_]{{1,2}}(?!\w)|{MARK}", "", text)
    text = re.sub(r"(?i)\b(in|out)[- ](?=degree)", r"\1", re.sub(r"[-=.]{1,4}>", "→", text))
    return re.sub(r" ?\n\s*", "\n", re.sub(r"[^\S\n]+", " ", text)).strip()


def _words(text: str) -> list[re.Match[str]]:
    return [word for word in WORD.finditer(text) if word[0] not in _ARTICLES]


def key(text: str) -> Key:
    """What two spellings of one name have in common."""
    return tuple(stem(word[0].casefold()) for word in _words(text))


_MEANINGS = dict.fromkeys(key(f"{VOCABULARY['fillers']} {VOCABULARY['negations']}"), "") | {
    word: meaning for meaning, words in VOCABULARY["synonyms"].items() for word in key(words)
}


def marks(text: str) -> set[str]:
    return set(re.findall(MARK, text))


def topic(text: str) -> set[str]:
    """The marks and words that say what `text` is about. Synonyms count as one word."""
    words = key(re.sub(r"(?:ca|wo)?n't\b", "", text))
    return {_MEANINGS.get(word, word) for word in words if word.isalnum()} - {""} | marks(text)


def sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[.!?])(?<!^\d\.)(?<!^\d\d\.) +|\n|(?<=。)", text, flags=re.M)
    return [part.strip() for part in parts if part.strip()]


def clauses(text: str) -> list[str]:
    """The parts of `text` that each make one statement."""
    parts = (part for sentence in sentences(text) for part in _CLAUSE.split(sentence))
    return [part.strip() for part in parts if re.search(rf"\w|{MARK}", part)]


def asking_part(question: str) -> str:
    """The sentence that asks, without the context before it or the instructions after it."""
    parts = sentences(question) or [""]
    return next((part for part in reversed(parts) if part.endswith("?")), parts[-1])


@lru_cache(maxsize=64)
def _index(labels: tuple[str, ...]) -> Index:
    """The labels by key, and for each first word the lengths of the keys that it opens."""
    by_key: dict[Key, list[str]] = {}
    lengths: dict[str, set[int]] = {}
    for label in dict.fromkeys(labels):
        for spelling in {key(tidy(label)), key(tidy(label).lower())} - {()}:
            by_key.setdefault(spelling, []).append(label)
            lengths.setdefault(spelling[0], set()).add(len(spelling))
    return by_key, lengths


class Marker:
    """Replaces `labels`, and whatever stands in quotes, by marks: one name, one mark.

    A label of one word is a common word too ("End"), so it counts only as the chart spells it.
    The `wanted` labels are found in any spelling.
    """

    def __init__(self, labels: Iterable[str] = (), wanted: Iterable[str] = ()) -> None:
        self._labels = _index(tuple(labels))
        self._wanted = _index(tuple(wanted))
        self._quoted: list[str] = []
        self._marks: dict[str, str] = {}
        self.names: dict[str, str] = {}  # by mark

    def label(self, text: str) -> str | None:
        """The chart's label that `text` spells."""
        return _choose([self._labels], key(tidy(text)), text)

    def mark_of(self, name: str) -> str:
        mark = self._marks.setdefault(name, chr(0xF0000 + len(self._marks) % 0xFFFD))
        self.names[mark] = name
        return mark

    def mark(self, text: str) -> str:
        """`text`, tidied and marked. What it quotes is known in later texts, quoted or not."""
        text = tidy(text)
        indexes = [self._labels, self._wanted, _index(tuple(self._quoted))]
        mentions = list(self._mentions(text, indexes))
        inside = {at for start, end, _ in mentions for at in range(start + 1, end)}
        # A label may itself hold quotes, which then enclose no name of their own.
        quotations = (found for found in _QUOTED.finditer(text) if found.end() not in inside)
        spans = mentions + [span for found in quotations if (span := self._quote(found, indexes))]
        pieces, done = [], 0
        for start, end, replacement in sorted(spans):
            if start >= done:
                pieces += [text[done:start], replacement]
                done = end
        return "".join([*pieces, text[done:]])

    def _mentions(self, text: str, indexes: list[Index]) -> Iterator[Span]:
        """At each word, the longest known name that starts there."""
        words = _words(text)
        stems = key(text)
        for at, word in enumerate(words):
            sizes = {size for _, lengths in indexes for size in lengths.get(stems[at], ())}
            for size in sorted((n for n in sizes if at + n <= len(words)), reverse=True):
                start, end = word.start(), words[at + size - 1].end()
                name = _choose(indexes, stems[at : at + size], text[start : end + 1])
                if name and self._is_mention(name, text[start:end]):
                    asks = name[-1] == "?" and re.match(r"\?(?! [A-Z]|\n|$)", text[end : end + 3])
                    yield start, end + bool(asks), self.mark_of(name)
                    break

    def _is_mention(self, name: str, written: str) -> bool:
        if "\n" in written or (re.search("[.→]", written) and not re.search("[.>→]", name)):
            return False
        if key(written) in self._wanted[0]:
            return True
        return not _is_answer_word(name) and (len(key(written)) > 1 or written in name)

    def _quote(self, found: re.Match[str], indexes: list[Index]) -> Span | None:
        quoted = found[found.lastindex or 0]
        if key(quoted) not in self._wanted[0] and _is_answer_word(quoted):
            return None
        if (name := _choose(indexes, key(quoted), quoted)) is None:
            self._quoted.append(name := quoted)
        goes_on = re.match(r" ?[a-z,.?[(]", found.string[found.end() : found.end() + 2])
        closes = quoted[-1] == "," or (quoted[-1] in ".?!" and not goes_on)
        return found.start(), found.end(), self.mark_of(name) + (quoted[-1] if closes else "")


def _choose(indexes: list[Index], spelling: Key, written: str) -> str | None:
    """Of labels that differ only in their endings ("Approve", "Approved?"), the one written."""
    names = next((by_key[spelling] for by_key, _ in indexes if spelling in by_key), [])
    exact = (name for name in names if written.casefold().startswith(name.casefold()))
    return max(exact, key=len, default=names[0] if names else None)


def _is_answer_word(text: str) -> bool:
    return bool(re.fullmatch(r"\W*(?:yes|no|true|false|\d+)?\W*", text, re.I))


_NAMING = r"(?: (?:the|a|node|step|box|decision|called|labell?ed|named))* ?$"
_LATER = r"(?:successors?|child(?:ren)?|descendants?|downstream|next (?:step|node)s?)"
_EARLIER = r"(?:predecessors?|parents?|ancestors?|upstream|ahead|previous (?:step|node)s?)"
_BEFORE_SOURCE = re.compile(
    rf"\b(?:{_LATER} (?:of|to|for)|from|after|follow(?:s|ing)?|succeeds?|preceded by|out of"
    rf"|later than|leav(?:es?|ing)|exits?|(?:start|begin)(?:s|n?ing)? (?:at|with)|once){_NAMING}",
    re.I,
)
_BEFORE_TARGET = re.compile(
    rf"\b(?:{_EARLIER} (?:of|to|for)|to|into|before|preced(?:es?|ing)|followed by|enter(?:s|ing)?"
    rf"|earlier than|reach(?:es|ing)?|(?:arrives?|arriving|ends? up|points?) at){_NAMING}|→ ?$",
    re.I,
)


def role(text: str, mark: str) -> str | None:
    """Whether `text` speaks of a node as the "source" or the "target" of some flow."""
    before = text.partition(mark)[0][-60:]
    if _BEFORE_SOURCE.search(before):
        return "source"
    return "target" if _BEFORE_TARGET.search(before) else None


def flow(text: str) -> tuple[str, str] | None:
    """The two nodes that `text` names as (source, target), where its wording tells which is which.

    "A follows B", "B leads to A" and "the predecessor of A is B" all give (B, A).
    """
    named = list(dict.fromkeys(re.findall(MARK, text)))
    if len(named) != 2:
        return None
    first, second = named
    roles = role(text, first), role(text, second)
    if roles[0] == roles[1]:
        return None
    return (first, second) if roles[0] == "source" or roles[1] == "target" else (second, first)

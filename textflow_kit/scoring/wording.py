"""Reading English about a chart: which nodes a text names, and which way it says they are joined.

A named node is replaced by a one-character mark, so that the numbers, negations and full stops in
its label are not taken for the speaker's own.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

Key = tuple[str, ...]
Index = tuple[dict[Key, list[str]], dict[str, list[int]]]
Span = tuple[int, int, str]  # a stretch of text, and what replaces it

MARK = "[\U000f0000-\U000ffffd]"  # a private-use plane
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 20 + 10 * n for n, word in enumerate(_TENS.split())
}
EDGE_WORDS = r"(?:edge|arrow|link|connection|connector|transition|hop|arc|line|move|jump)s?"
NODE_WORDS = r"(?:nodes?|box(?:es)?|steps?|shapes?|blocks?|vertex|vertices|elements?|stages?)"
CONCLUSION = re.compile(
    r"(?:^|[,;:]\s|\band\s)\W*(?:so|thus|therefore|hence|overall|actually|in (?:conclusion|summary"
    r"|short)|(?:this|that|which) (?:means|makes|gives))\b",
    re.I,
)
ANSWER = (
    r"\b(?:(?<!if the )(?<!when the )answer(?: to (?:the|your|this) question)?"
    r"(?: is| would be|\W?\s?[:=])|boxed)"
)
DOUBT = re.compile(r"\b(?:maybe|perhaps|possibly|alternatively|(?:might|could|may)(?: also)? be)\b")

_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"  # Chinese and Japanese, read a character at a time
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+|[<>!=]=|[<>≤≥]")
_QUOTED = re.compile(
    r'""(.{1,400}?)""(?!")|(?<!\w)"([^"\n]{1,400})"|`([^`\n]{1,400})`'
    r"|(?<!\w)'((?:[^'\n]|(?<=\w)'(?=\w)){1,400})'(?!\w)"
)
_SPELLING = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "−": "-", "°": " degrees "})
_ARTICLES = ("a", "an", "An", "the", "The")  # "A" is as often a node
_FILLERS = (
    "is are was were be been do does did can could will would should it its this that there of to "
    "in on at for from by with and or what which how many much i you we if when given flowchart "
    "chart diagram have has s"
)


def tidy(text: str) -> str:
    """`text` without Markdown emphasis or tags, and with one kind of quote and of arrow."""
    text = unicodedata.normalize("NFKC", text).translate(_SPELLING)
    text = re.sub(r"<br\s?/?>|</?(?:answer|tool_response)>|\\text\b|\\[()\[\]]", " ", text)
    text = re.sub(rf"\*\*|(?<!\w)[*_]{{1,2}}(?=\w)|(?<=\w)[*_]{{1,2}}(?!\w)|{MARK}", "", text)
    text = re.sub(r"[-=.]{1,4}>", "→", text)
    return re.sub(r"[^\S\n]+", " ", text).strip()


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """A form that "ship", "Ships", "shipped" and "shipping" share."""
    word = word.casefold()
    if word in NUMBER_WORDS or word[0].isdigit():
        return str(NUMBER_WORDS.get(word, word)).replace(",", "")
    word = re.sub(r"(?<=..)(?:ies|ied)$", "y", word)
    word = re.sub(r"(?<=...)(?:ing|ed)$|(?<=..[^s])s$", "", word)
    return re.sub(r"(?<=..)(.)\1$", r"\1", re.sub(r"(?<=...)e$", "", word))


def _words(text: str) -> list[re.Match[str]]:
    return [word for word in _WORD.finditer(text) if word[0] not in _ARTICLES]


def key(text: str) -> Key:
    """What two spellings of one name have in common."""
    return tuple(stem(word[0]) for word in _words(text))


_FILLER_STEMS = frozenset(key(_FILLERS))


def topic(text: str) -> set[str]:
    """The words and marks that say what `text` is about."""
    return set(key(text)) - _FILLER_STEMS | set(re.findall(MARK, text))


def sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[.!?])(?<!^\d\.)(?<!^\d\d\.) +|\n", text, flags=re.M)
    return [part.strip() for part in parts if part.strip()]


def asking_part(question: str) -> str:
    """The sentence that asks, without the context before it or the instructions after it."""
    parts = sentences(question) or [""]
    return next((part for part in reversed(parts) if part.endswith("?")), parts[-1])


@lru_cache(maxsize=64)
def _index(labels: tuple[str, ...]) -> Index:
    """The labels by key, and for each first word the lengths of the keys, longest first."""
    by_key: dict[Key, list[str]] = {}
    for label in dict.fromkeys(labels):
        for spelling in {key(tidy(label)), key(tidy(label).lower())} - {()}:
            by_key.setdefault(spelling, []).append(label)
    lengths: dict[str, set[int]] = {}
    for spelling in by_key:
        lengths.setdefault(spelling[0], set()).add(len(spelling))
    return by_key, {word: sorted(found, reverse=True) for word, found in lengths.items()}


class Names:
    """Replaces `labels`, and whatever stands in quotes, by marks: one name, one mark.

    A label of one word is a common word too ("End"), so it counts only as the chart spells it.
    The `wanted` names are found in any spelling, even inside a longer quotation.
    """

    def __init__(self, labels: Iterable[str] = (), wanted: Iterable[str] = ()) -> None:
        self._labels = _index(tuple(labels))
        self._wanted = _index(tuple(wanted))
        self._quoted: list[str] = []
        self.marks: dict[str, str] = {}

    def label(self, text: str) -> str | None:
        """The chart's label that `text` spells."""
        return self._choose([self._labels], key(tidy(text)), text)

    def mark_of(self, name: str) -> str:
        return self.marks.setdefault(name, chr(0xF0000 + len(self.marks) % 0xFFFD))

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
        indexes = [index for index in indexes if index[0]]
        words = _words(text) if indexes else []
        stems = tuple(stem(word[0]) for word in words)
        for at, word in enumerate(words):
            sizes = {size for _, lengths in indexes for size in lengths.get(stems[at], ())}
            for size in sorted((n for n in sizes if at + n <= len(words)), reverse=True):
                start, end, spelling = (
                    word.start(),
                    words[at + size - 1].end(),
                    stems[at : at + size],
                )
                name = self._choose(indexes, spelling, text[start : end + 1])
                if name and self._is_mention(name, spelling, text[start:end]):
                    asks = name[-1] == "?" and re.match(r"\?(?! [A-Z]|\n|$)", text[end : end + 3])
                    yield start, end + bool(asks), self.mark_of(name)
                    break

    def _is_mention(self, name: str, spelling: Key, written: str) -> bool:
        if "\n" in written or (re.search("[.→]", written) and not re.search("[.>→]", name)):
            return False
        if spelling in self._wanted[0]:
            return True
        return not _is_answer_word(name) and (len(spelling) > 1 or written in name)

    def _quote(self, found: re.Match[str], indexes: list[Index]) -> Span | None:
        quoted = found[found.lastindex or 0]
        spelling = key(quoted)
        if spelling not in self._wanted[0] and _is_answer_word(quoted):
            return None
        if (name := self._choose(indexes, spelling, quoted)) is None:
            if any(f" {' '.join(w)} " in f" {' '.join(spelling)} " for w in self._wanted[0]):
                return None
            self._quoted.append(name := quoted)
        goes_on = re.match(r" ?[a-z,.?[(]", found.string[found.end() : found.end() + 2])
        closes = quoted[-1] == "," or (quoted[-1] in ".?!" and not goes_on)
        return found.start(), found.end(), self.mark_of(name) + (quoted[-1] if closes else "")

    @staticmethod
    def _choose(indexes: list[Index], spelling: Key, written: str) -> str | None:
        """Of labels that differ only in their endings ("Approve", "Approved?"), the one written."""
        names = next((by_key[spelling] for by_key, _ in indexes if spelling in by_key), [])
        exact = (name for name in names if written.casefold().startswith(name.casefold()))
        return max(exact, key=len, default=names[0] if names else None)


def mark_rewording(text: str, name: str, mark: str) -> str:
    """Marks the first place where all of `name`'s words stand close together, in any order."""
    needed = topic(name)
    for sentence in sentences(text) if len(needed) > 1 else ():
        last_seen: dict[str, re.Match[str]] = {}
        for word in _words(sentence):
            if stem(word[0]) in needed:
                last_seen[stem(word[0])] = word
                start = min(seen.start() for seen in last_seen.values())
                if len(last_seen) == len(needed) and word.end() - start <= len(name) + 25:
                    span = sentence[start : word.end()]
                    if not re.search(rf"\b(?:not|never|no|or)\b|n't|[,;]|{MARK}", span):
                        return text.replace(span, mark, 1)
    return text


def _is_answer_word(text: str) -> bool:
    return bool(re.fullmatch(r"\W*(?:yes|no|true|false|\d+)?\W*", text, re.I))


_INWARD = re.compile(
    r"\b(?:in-? ?degree|incoming|inbound|into|enter\w*|arriv\w+|(?:point\w*|end) (?:at|to))\b"
)
_OUTWARD = re.compile(
    r"\b(?:out-? ?degree|outgoing|outbound|out of|leav\w+|exits?|branches|start at)\b"
)
_NAMING = r"(?: (?:the|a|node|step|box|decision|called|labell?ed|named))* ?$"
_LATER = r"(?:successors?|child(?:ren)?|descendants?|downstream|next (?:step|node)s?)"
_EARLIER = r"(?:predecessors?|parents?|ancestors?|upstream|ahead|previous (?:step|node)s?)"
_AS = r"(?:'s| as(?: an?| its| the)?)(?: direct| immediate)? "
_BEFORE_SOURCE = re.compile(
    rf"\b(?:{_LATER} (?:of|to|for)|from|after|follow(?:s|ing)?|succeeds?|preceded by|out of"
    rf"|leav(?:es?|ing)|exits?|(?:start|begin)(?:s|n?ing)? (?:at|with)|once){_NAMING}",
    re.I,
)
_BEFORE_TARGET = re.compile(
    rf"\b(?:{_EARLIER} (?:of|to|for)|to|into|before|preced(?:es?|ing)|followed by|enter(?:s|ing)?"
    rf"|reach(?:es|ing)?|feeds?|(?:arrives?|arriving|ends? up|points?|pointing) at){_NAMING}",
    re.I,
)


def direction(text: str) -> str | None:
    """Whether `text` speaks of edges going "in" or "out", if of only one of the two."""
    inward, outward = bool(_INWARD.search(text)), bool(_OUTWARD.search(text))
    return None if inward == outward else "in" if inward else "out"


def role(text: str, mark: str) -> str | None:
    """Whether `text` speaks of a node as the "source" or the "target" of some flow."""
    before, _, after = text.partition(mark)
    if named := re.match(rf"{_AS}(?:({_LATER})|{_EARLIER})", after):
        return "source" if bool(named[1]) == after.startswith("'s") else "target"
    if _BEFORE_SOURCE.search(before[-60:]):
        return "source"
    return "target" if _BEFORE_TARGET.search(before[-60:]) else None


def flow(text: str) -> tuple[str, str] | None:
    """The two nodes that `text` names as (source, target), where its wording tells which is which.

    "A follows B", "B leads to A" and "the predecessor of A is B" all give (B, A).
    """
    marks = list(dict.fromkeys(re.findall(MARK, text)))
    if len(marks) != 2:
        return None
    first, second = marks
    roles = role(text, first), role(text, second)
    if roles[0] == roles[1]:
        return None
    return (first, second) if roles[0] == "source" or roles[1] == "target" else (second, first)

"""From a picture to a chart: its lines are traced, or a vision model writes it as text."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

from textflow_kit.charts import documents
from textflow_kit.charts.chart import Chart, Repair
from textflow_kit.charts.parsing import embeds_chart, load, load_bytes, parse, recognise
from textflow_kit.errors import ParseError, TextflowError
from textflow_kit.models.connect import connect
from textflow_kit.models.images import ImageSource, image_parts, open_picture
from textflow_kit.models.local import LocalModel
from textflow_kit.models.model import Model, ModelError, Paid, Reply, TooLongError
from textflow_kit.tools.calls import Message

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_ATTEMPTS = 3
DOUBTS_LISTED = 10
NO_CHART = "NO FLOWCHART"
PROMPT = """Write the flowchart in the picture as {name}.
Copy every label exactly. Include every node, and every arrow with its direction and label. \
Two nodes with the same label are still two nodes. Add nothing, and leave out colours and styling.
If the picture holds no flowchart, reply {no_chart}.
Otherwise reply with one code block and nothing else. This example shows the syntax only:

```{fence}
{example}
```"""

# Each notation's name, its name on a code fence, and an example.
_NOTATIONS = {
    "mermaid": (
        "a Mermaid flowchart",
        "mermaid",
        'flowchart TD\nA(["Start"]) --> B{"Example question?"}\n'
        'B -->|"Yes"| C["Example step"]\nB -->|"No"| D(["End"])\nC --> D',
    ),
    "graphviz": (
        "a Graphviz DOT graph",
        "dot",
        'digraph {\nA [label="Start", shape=oval]\nB [label="Example question?", shape=diamond]\n'
        'C [label="Example step", shape=box]\nD [label="End", shape=oval]\n'
        'A -> B\nB -> C [label="Yes"]\nB -> D [label="No"]\nC -> D\n}',
    ),
    "plantuml": (
        "a PlantUML activity diagram",
        "plantuml",
        "@startuml\nstart\nif (Example question?) then (Yes)\n:Example step;\nelse (No)\nendif\n"
        "stop\n@enduml",
    ),
}


@dataclass(repr=False)
class Reading(Paid):
    """What was read from a picture. It parses; whether it is right is another matter."""

    text: str
    chart: Chart
    replies: list[Reply]  # one for each attempt of a vision model

    @property
    def warnings(self) -> list[str]:
        """Doubtful labels, and repairs to the text."""
        return [str(warning) for warning in self.chart.warnings]

    def __repr__(self) -> str:
        how = f"at attempt {len(self.replies)}" if self.replies else "traced"
        return f"<Reading: {self.chart!r} {how}>"


class ReadingError(Paid, ParseError):
    """No attempt gave a chart. `text` is the last one, and `usage` and `cost` cover them all."""

    def __init__(self, reason: str, text: str, replies: list[Reply], line: int = 1) -> None:
        super().__init__(reason, line)
        self.text, self.replies = text, replies

    def __str__(self) -> str:
        return self.reason


class DoubtfulPictureError(ReadingError):
    """Tracing left doubts. `text` is the draft, and `marked` the picture with `doubts` numbered."""

    def __init__(self, doubts: list[str], text: str, marked: Image) -> None:
        listed = [f"  {number}. {doubt}" for number, doubt in enumerate(doubts[:DOUBTS_LISTED], 1)]
        if len(doubts) > DOUBTS_LISTED:
            listed.append(f"  and {len(doubts) - DOUBTS_LISTED} more")
        advice = "Correct this draft and use it as the chart, or name a vision model:"
        opening = "The picture could not be traced with certainty. In doubt:"
        super().__init__("\n".join([opening, *listed, advice, "", text]), text, [])
        self.doubts, self.marked = doubts, marked
        self.add_note("The error's `marked` is the picture with these places numbered.")


def textualize(
    image: ImageSource,
    model: Model | str | None = None,
    notation: str = "mermaid",
    max_attempts: int = MAX_ATTEMPTS,
) -> Reading:
    """Write the chart in `image` (a path, bytes or a Pillow image) in `notation`.

    A PNG from draw.io holds its chart, which is taken as it is.
    With no model, or a local one, which cannot see, the picture is traced on this machine.
    A vision model has `max_attempts` to write a chart that parses.
    Raises `ReadingError` if no sure chart comes of it, and `ImageError` before any request.
    """
    notation = "graphviz" if notation.lower() == "dot" else notation.lower()
    if notation not in _NOTATIONS:
        raise TextflowError(f"There is no notation {notation!r}. Use {', '.join(_NOTATIONS)}.")
    if max_attempts < 1:
        raise TextflowError("max_attempts must be at least 1.")
    if notation != "plantuml" and embeds_chart(image):
        chart = load_bytes(image) if isinstance(image, bytes) else load(cast(str, image))
        text = _text(chart, notation)
        return Reading(text, replace(parse(text, notation), warnings=chart.warnings), [])
    if seeing := vision_model(model):
        return _by_model(image, seeing, notation, max_attempts)
    return _by_tracing(image, notation)


def vision_model(model: Model | str | None) -> Model | None:
    """The model to show a picture to, or None if the picture is to be traced."""
    connected = connect(model or "local")
    return None if isinstance(connected, LocalModel) else connected


def _by_tracing(image: ImageSource, notation: str) -> Reading:
    if notation == "plantuml":
        raise ModelError("Only a vision model writes PlantUML. Name one, or use mermaid or dot.")
    picture = open_picture(image)
    try:
        from textflow_kit.pictures import doubts, drafting, page, stages, tracing

        traced = tracing.trace(picture)
    except ImportError as error:
        raise ModelError(
            "Reading a picture without a vision model needs the extra `pictures`. "
            'In the project\'s folder, run: pip install ".[pictures]"'
        ) from error
    except page.NoChartError as error:
        raise ReadingError(str(error), "", []) from None
    draft = drafting.draft(traced)
    text = _text(draft, notation)
    if found := doubts.find_doubts(traced):
        reasons = [doubts.describe(doubt, traced) for doubt in found]
        raise DoubtfulPictureError(reasons, text, stages.mark(picture, traced.page, found))
    warnings = [Repair(0, warning) for warning in doubts.text_warnings(traced)]
    return Reading(text, replace(parse(text, notation), warnings=warnings), [])


def _text(chart: Chart, notation: str) -> str:
    return (chart.to_dot() if notation == "graphviz" else chart.text).strip()


def _by_model(image: ImageSource, model: Model, notation: str, max_attempts: int) -> Reading:
    """A reply that does not parse, or was cut off, goes back to the model with the reason."""
    name, fence, example = _NOTATIONS[notation]
    prompt = PROMPT.format(name=name, fence=fence, example=example, no_chart=NO_CHART)
    parts = [*image_parts(image), {"type": "text", "text": prompt}]
    messages: list[Message] = [{"role": "user", "content": parts}]

    replies: list[Reply] = []
    while len(replies) < max_attempts:
        try:
            reply = model.reply(messages)
        except TooLongError:
            if not replies:
                raise
            break  # no room for another attempt
        replies.append(reply)
        text = _chart_text(reply.text)
        if reply.finish == "refused":
            raise ReadingError(f"{model.name} refused the picture. {text}".strip(), text, replies)
        if text.upper().startswith(NO_CHART):
            raise ReadingError(f"{model.name} sees no flowchart in the picture.", text, replies)
        try:
            return Reading(text, _read(text, notation, reply), replies)
        except ParseError as error:
            problem = error
        said = reply.message if reply.text else {"role": "assistant", "content": "(nothing)"}
        again = f"That cannot be used: {problem}\nReply with the whole chart, in one code block."
        messages += [said, {"role": "user", "content": again}]

    reason = f"{model.name} wrote no readable chart. Attempt {len(replies)}, the last: {problem}"
    if replies[-1].finish == "cut_off":
        reason += "\nA higher max_tokens may help."
    raise ReadingError(reason, text, replies, problem.line)


def _chart_text(reply: str) -> str:
    """The chart without its fence. Of several, the last: models correct themselves."""
    blocks = [block.text for block in documents.blocks(reply)]
    charts = [text for text in blocks if recognise(text)]
    return (charts or ([] if recognise(reply) else blocks) or [reply])[-1].strip()


def _read(text: str, notation: str, reply: Reply) -> Chart:
    if reply.finish == "cut_off":  # half a chart often parses
        reason = "The reply was cut off. Write it more briefly: short ids, each label once."
        raise ParseError(reason, text.count("\n") + 1, text)
    if not recognise(text):  # a lone word such as "Sorry" would pass for a node
        opening = _NOTATIONS[notation][2].partition("\n")[0]
        raise ParseError(f"The chart must start with `{opening}`.", 1, text)
    chart = parse(text, notation)
    if not chart.nodes:
        raise ParseError("The chart has no nodes.")
    if {"Example question?", "Example step"} <= {node.label for node in chart.nodes.values()}:
        raise ParseError("That is the example. Write the chart that the picture shows.")
    return chart

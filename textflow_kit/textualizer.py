"""From a picture to a chart: a vision model writes it as text, and mends what does not parse."""

from dataclasses import dataclass

from textflow_kit.charts import documents
from textflow_kit.charts.chart import Chart
from textflow_kit.charts.reading import ParseError, parse, recognise
from textflow_kit.errors import TextflowError
from textflow_kit.models.connect import connect
from textflow_kit.models.images import ImageSource, image_parts
from textflow_kit.models.model import Model, Paid, Reply, TooLongError
from textflow_kit.tools.calls import Message

MAX_ATTEMPTS = 3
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
    """What a model read from a picture. It parses; whether it is right is another matter."""

    text: str
    chart: Chart
    replies: list[Reply]  # one for each attempt

    def __repr__(self) -> str:
        return f"<Reading: {self.chart!r} at attempt {len(self.replies)}>"


class ReadingError(Paid, ParseError):
    """No attempt gave a chart. `text` is the last one, and `usage` and `cost` cover them all."""

    def __init__(self, reason: str, text: str, replies: list[Reply], line: int = 1) -> None:
        super().__init__(reason, line)
        self.text, self.replies = text, replies

    def __str__(self) -> str:
        return self.reason


def textualize(
    image: ImageSource,
    model: Model | str = "local",
    notation: str = "mermaid",
    max_attempts: int = MAX_ATTEMPTS,
) -> Reading:
    """Have a vision model write `image` (a path, bytes or a Pillow image) in `notation`.

    A reply that does not parse, or was cut off, goes back to the model with the reason.
    Raises `ReadingError` after `max_attempts`, and `ImageError` before any request.
    """
    notation = "graphviz" if notation.lower() == "dot" else notation.lower()
    if notation not in _NOTATIONS:
        raise TextflowError(f"There is no notation {notation!r}. Use {', '.join(_NOTATIONS)}.")
    if max_attempts < 1:
        raise TextflowError("max_attempts must be at least 1.")
    name, fence, example = _NOTATIONS[notation]
    prompt = PROMPT.format(name=name, fence=fence, example=example, no_chart=NO_CHART)
    parts = [*image_parts(image), {"type": "text", "text": prompt}]
    messages: list[Message] = [{"role": "user", "content": parts}]
    model = connect(model)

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

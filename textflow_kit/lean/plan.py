"""What `lean` shows the model, and when a tool's result is the answer."""

import json
from dataclasses import dataclass, field, replace

from textflow_kit import prompts
from textflow_kit.lean.routing import Route, route
from textflow_kit.lean.scope import SCOPES, is_relevant
from textflow_kit.lean.showing import chart_text
from textflow_kit.lean.vocabulary import PLACEHOLDER
from textflow_kit.loop import Plan, Step, Task
from textflow_kit.models.model import ToolChoice
from textflow_kit.tools.calls import Message, ToolCall, ToolResult
from textflow_kit.tools.graph import graph_tools
from textflow_kit.tools.tool import Tool, tool
from textflow_kit.tools.toolbox import Toolbox

OFFERED_TOOLS = 2
SHOWN_EXAMPLES = 2
INSTRUCTIONS = f"{prompts.ROLE} N1 and N2 are nodes. Call a tool for the last question."


@tool
def more_tools() -> str:
    """Get the chart's text and all other tools, if one call is not enough."""
    return "All tools are now available."


def lean(task: Task) -> Plan:
    """The question and a few relevant tools; the chart's text only when the question needs it."""
    found = route(task.chart, task.question)
    everything = graph_tools(task.chart) + [more_tools] + task.tools
    names = list(dict.fromkeys(example.tool for example in found.nearest))[:OFFERED_TOOLS]
    # A small model leans towards the last tool, so the likeliest goes there.
    few = Toolbox([more_tools]) + task.tools + everything.only(*reversed(names))
    if found.topic == "content":
        text, notes = chart_text(task, found)
        messages = prompts.reading(text, task.question)
        return LeanPlan(messages, everything, True, notes, task=task, route=found, few=few)
    best = found.nearest[0]
    arguments = dict(zip(everything[best.tool].args, best.arguments, strict=False))
    if best.arguments == ("N2", "N1"):
        # A small model writes N1 before N2 whatever it is shown, so the target comes first.
        arguments = dict(reversed(arguments.items()))
        few += [_with_arguments_reversed(few[best.tool])]
    messages = prompts.conversation(INSTRUCTIONS, _with_examples(found, arguments))
    return LeanPlan(messages, everything, False, task=task, route=found, few=few)


def _with_arguments_reversed(original: Tool) -> Tool:
    properties = dict(reversed(original.args.items()))
    order = {"properties": properties, "required": list(properties)}
    return replace(original, parameters=original.parameters | order)


def _with_examples(found: Route, arguments: dict[str, str]) -> str:
    """The question, after the nearest examples. They show one call: a mix confuses small models."""
    best = found.nearest[0]
    alike = [e for e in found.nearest if (e.tool, e.arguments) == (best.tool, best.arguments)]
    call = json.dumps({"name": best.tool, "arguments": arguments})
    shown = [f"Question: {each.question}\nCall: {call}\n\n" for each in alike[:SHOWN_EXAMPLES]]
    return "".join(reversed(shown)) + f"Question: {found.question.text}"


@dataclass(kw_only=True)
class LeanPlan(Plan):
    task: Task
    route: Route
    few: Toolbox
    earlier: list[Step] = field(default_factory=list)

    def offer(self, steps: list[Step]) -> tuple[Toolbox, ToolChoice]:
        self.earlier = list(steps)
        if any(call.name == more_tools.name for step in steps for call in step.calls):
            return Toolbox(each for each in self.tools if each is not more_tools), "none"
        if not self.chart_in_view:
            return self.few, "required"
        if other := self._other_half():
            return Toolbox([more_tools]) + self.task.tools + other, "required"
        return self.few, "auto" if self.task.tools and not steps else "none"

    def _other_half(self) -> Toolbox:
        """After one call for "nodes and edges", the tool for what a small model would guess."""
        asked, calls = self.route.gist, [call for step in self.earlier for call in step.calls]
        if not (self.route.topic == "unsure" and asked.is_compound and len(calls) == 1):
            return Toolbox()
        unused = (name for name in self.few.names if name in SCOPES and name != calls[0].name)
        return self.tools.only(*(name for name in unused if is_relevant(name, asked)))

    def run_calls(self, calls: list[ToolCall]) -> list[ToolResult]:
        return self.tools.run_all([self._unmasked(call) for call in calls])

    def early_answer(self, step: Step) -> str | None:
        if len(step.results) != 1 or step.reply.text:
            return None  # the model has a plan of its own
        name = step.calls[0].name
        if not (name in self._other_half() if self.earlier else self.route.settles(name)):
            return None
        answers = [self._as_answer(each.results[0]) for each in (*self.earlier, step)]
        return " ".join(answers) if all(answers) else None

    def _as_answer(self, result: ToolResult) -> str:
        forms = self.route.gist.forms if self.names_all_mentions(result) else ()
        return next((result.answers[form] for form in forms if form in result.answers), "")

    def names_all_mentions(self, result: ToolResult) -> bool:
        """Whether the call was about just the nodes that the question names."""
        given = [value for value in result.call.arguments.values() if value]
        named = [mention.name for mention in self.route.question.mentions.values()]
        return all(name in given for name in named) and all(value in named for value in given)

    def report(self, step: Step) -> list[Message]:
        """A run that goes on gets the chart, and the question with its real names."""
        messages = super().report(step)
        if messages and not self.chart_in_view and not self.early_answer(step):
            text, notes = chart_text(self.task, self.route)
            self.notes += notes
            self.chart_in_view = True
            # In the last result, because some endpoints refuse a user's message straight after it.
            shown = f"{text.strip()}\n\nResult: {messages[-1]['content']}"
            messages[-1]["content"] = (
                f"{prompts.with_chart(shown, self.task.question)}\n{prompts.STYLE}"
            )
        return messages

    def _unmasked(self, call: ToolCall) -> ToolCall:
        if self.route.topic == "content":
            return call
        names = {
            placeholder: mention.name
            for placeholder, mention in self.route.question.mentions.items()
            if not self.earlier or placeholder not in self.task.chart.nodes
        }
        arguments = {
            key: PLACEHOLDER.sub(lambda match: names.get(match[0], match[0]), value)
            if isinstance(value, str)
            else value
            for key, value in call.arguments.items()
        }
        return replace(call, arguments=arguments)

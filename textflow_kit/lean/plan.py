"""What `lean` shows the model, and when a tool's result is the answer."""

import json
from dataclasses import dataclass, replace

from textflow_kit import prompts
from textflow_kit.lean.examples import Example
from textflow_kit.lean.routing import Route, route
from textflow_kit.lean.showing import chart_text
from textflow_kit.lean.vocabulary import PLACEHOLDER
from textflow_kit.loop import Plan, Step, Task
from textflow_kit.models.model import ToolChoice
from textflow_kit.tools.calls import Message, ToolCall, ToolResult
from textflow_kit.tools.graph import graph_tools
from textflow_kit.tools.tool import tool
from textflow_kit.tools.toolbox import Toolbox

OFFERED_TOOLS = 3
SHOWN_EXAMPLES = 4


@tool
def more_tools() -> str:
    """Get the chart's text and all other tools, if one call is not enough."""
    return "All tools are now available."


def lean(task: Task) -> Plan:
    """The question and a few relevant tools; the chart's text only when the question needs it."""
    found = route(task.chart, task.question)
    everything = graph_tools(task.chart) + [more_tools] + task.tools
    if found.topic == "content":
        text, notes = chart_text(task, found)
        few = Toolbox([more_tools]) + task.tools
        messages = prompts.reading(text, task.question)
        return LeanPlan(messages, everything, True, notes, task=task, route=found, few=few)
    names = list(dict.fromkeys(example.tool for example in found.nearest))[:OFFERED_TOOLS]
    few = everything.only(more_tools.name, *names) + task.tools
    shown = [example for example in found.nearest if example.tool in names][:SHOWN_EXAMPLES]
    messages = prompts.conversation(instructions(shown, everything), found.question.text)
    return LeanPlan(messages, everything, False, task=task, route=found, few=few)


def instructions(examples: list[Example], tools: Toolbox) -> str:
    lines = [f"{prompts.ROLE} N1 and N2 are its nodes. Examples:"]
    for example in reversed(examples):  # a small model follows the last one most
        arguments = dict(zip(tools[example.tool].args, example.arguments, strict=False))
        call = json.dumps({"name": example.tool, "arguments": arguments})
        lines.append(f"{example.question}\n{call}")
    return "\n".join(lines)


@dataclass(kw_only=True)
class LeanPlan(Plan):
    task: Task
    route: Route
    few: Toolbox
    first_round: bool = True

    def offer(self, steps: list[Step]) -> tuple[Toolbox, ToolChoice]:
        self.first_round = not steps
        if any(call.name == more_tools.name for step in steps for call in step.calls):
            return Toolbox(each for each in self.tools if each is not more_tools), "none"
        if not self.chart_in_view:
            return self.few, "required"
        return self.few, "auto" if self.task.tools and not steps else "none"

    def run_calls(self, calls: list[ToolCall]) -> list[ToolResult]:
        return self.tools.run_all([self._unmasked(call) for call in calls])

    def early_answer(self, step: Step) -> str | None:
        if not self.first_round or len(step.results) != 1 or step.reply.text:
            return None
        result = step.results[0]
        given = [*result.call.arguments.values()]
        named = [mention.name for mention in self.route.question.mentions.values()]
        if not all(name in given for name in named) or not all(n in named for n in given if n):
            return None
        return result.answers.get(self.route.form_settled_by(result.call.name) or "")

    def report(self, step: Step) -> list[Message]:
        """A run that goes on gets the chart, and the question with its real names."""
        messages = super().report(step)
        if messages and not self.chart_in_view and not self.early_answer(step):
            text, notes = chart_text(self.task, self.route)
            self.notes += notes
            self.chart_in_view = True
            # In the last result, because some endpoints refuse a user's message straight after it.
            shown = prompts.with_chart(text, self.task.question)
            messages[-1]["content"] = f"{shown}\n\nResult: {messages[-1]['content']}"
        return messages

    def _unmasked(self, call: ToolCall) -> ToolCall:
        if self.route.topic == "content":
            return call
        names = {
            placeholder: mention.name
            for placeholder, mention in self.route.question.mentions.items()
            if self.first_round or placeholder not in self.task.chart.nodes
        }
        arguments = {
            key: PLACEHOLDER.sub(lambda match: names.get(match[0], match[0]), value)
            if isinstance(value, str)
            else value
            for key, value in call.arguments.items()
        }
        return replace(call, arguments=arguments)

"""A model that says what a test tells it to."""

import json

from textflow_kit.models.model import Model, Reply, Usage
from textflow_kit.tools.calls import ToolCall


def call(name, /, **arguments):
    return name, arguments


class ScriptedModel(Model):
    """Each line of the script is a text, a `call`, a list of calls, a Reply or an exception.

    A single function instead is asked for the line, given each request.
    """

    def __init__(self, *script, name="scripted"):
        self.name = name
        self.script = script
        self.requests = []

    def send(self, request):
        self.requests.append(request)
        first = self.script[0]
        line = first(request) if callable(first) else self.script[len(self.requests) - 1]
        usage = Usage(input_tokens=100, output_tokens=10)
        if isinstance(line, BaseException):
            raise line
        if isinstance(line, Reply):
            return line
        if isinstance(line, str):
            return Reply({"role": "assistant", "content": line}, line, usage=usage)
        calls = [
            ToolCall(f"call_{len(request.messages)}_{index}", name, arguments)
            for index, (name, arguments) in enumerate(line if isinstance(line, list) else [line])
        ]
        written = [
            {
                "id": each.id,
                "type": "function",
                "function": {"name": each.name, "arguments": json.dumps(each.arguments)},
            }
            for each in calls
        ]
        message = {"role": "assistant", "content": None, "tool_calls": written}
        return Reply(message, tool_calls=calls, usage=usage)

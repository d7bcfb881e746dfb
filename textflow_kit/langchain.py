"""The kit's tools and models, for LangChain and LangGraph. It needs the extra `langchain`.

The other way needs no call: `tk.ask(..., tools=[...])` takes LangChain's tools as they are.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import InstanceOf

from textflow_kit.errors import TextflowError
from textflow_kit.models.connect import connect
from textflow_kit.models.model import Model, ModelError, Reply, Request, add_cost
from textflow_kit.tools.calls import Message, ToolCall, chosen_tools
from textflow_kit.tools.tool import Tool
from textflow_kit.tools.toolbox import Toolbox

try:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
    from langchain_core.messages.ai import UsageMetadata
    from langchain_core.outputs import ChatGeneration, ChatResult
    from langchain_core.runnables import Runnable
    from langchain_core.tools import BaseTool, ToolException
    from langchain_core.utils.function_calling import convert_to_openai_function
except ImportError:  # `from textflow_kit import *` works without the extra; only a call needs it
    BaseTool = BaseChatModel = object  # type: ignore[assignment, misc]


class MissingExtraError(TextflowError, ImportError):
    """LangChain is not installed."""


def to_langchain(tools: Iterable[Any]) -> list[BaseTool]:
    """LangChain tools with the same names, schemas and results, for `bind_tools` or a `ToolNode`.

    A bad call, or any `ToolError`, gives the message that it gives in `tk.ask`. Any other
    exception is raised, for LangChain to handle.
    """
    _require_extra()
    return [KitTool.of(tool) for tool in Toolbox(tools)]


def langchain_model(model: Model | str = "local") -> BaseChatModel:
    """A LangChain chat model whose replies come from `model`.

    It sends what `model.reply(messages, tools)` would send, so a recording serves both.
    Settings such as `temperature` go to `tk.connect`, only local models are told `tool_choice`,
    and replies do not stream.
    """
    _require_extra()
    return KitChatModel(model=connect(model))


def _require_extra() -> None:
    if BaseTool is object:
        raise MissingExtraError(
            'LangChain is not installed. In the kit\'s folder, run: pip install ".[langchain]" '
            "(or anywhere: pip install langchain-core langgraph)."
        )


class KitTool(BaseTool):
    tool: InstanceOf[Tool]

    @classmethod
    def of(cls, tool: Tool) -> KitTool:
        return cls(
            name=tool.name,
            description=tool.description,
            args_schema=tool.parameters,
            handle_tool_error=True,
            tool=tool,
        )

    def _run(self, /, *values: Any, **arguments: Any) -> str:
        arguments |= zip(self.tool.args, values, strict=False)  # LangChain allows one bare string
        result = Toolbox([self.tool]).result(ToolCall("", self.name, arguments), raising=True)
        if result.failed:
            raise ToolException(result.text)
        return result.text

    def __repr__(self) -> str:
        return f"<LangChain tool {self.tool.signature}>"


class KitChatModel(BaseChatModel):
    model: InstanceOf[Model]

    @property
    def _llm_type(self) -> str:
        return "textflow-kit"

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **options: Any
    ) -> Runnable[Any, AIMessage]:
        """`tool_choice` is "auto", "any", "none" or a tool's name. Only local models are told."""
        schemas, choice = chosen_tools([_schema(tool) for tool in tools], tool_choice)
        if options.pop("ls_structured_output_format", None):  # from `with_structured_output`
            options["must_call"] = True
        return self.bind(tools=schemas, tool_choice=choice, **options)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        tools: Sequence[dict[str, Any]] = (),
        tool_choice: Any = None,
        parallel_tool_calls: bool | None = None,
        must_call: bool = False,
        **options: Any,
    ) -> ChatResult:
        given = {"stop": stop, **options}
        if settings := [name for name, value in given.items() if value is not None]:
            raise ModelError(f"Give {', '.join(settings)} to tk.connect, which holds the settings.")
        schemas = [tool.get("function", tool) for tool in tools]  # `bind` gives OpenAI's form
        request = Request(list(map(_to_kit, messages)), *chosen_tools(schemas, tool_choice))
        reply = self.model.charged(request)
        if must_call and not _calls_tool(reply, request):
            reply = self._insist(request, reply)
        if parallel_tool_calls is False:  # servers ignore that setting, so it is kept here
            reply = replace(reply, tool_calls=reply.tool_calls[:1])
        return ChatResult(generations=[ChatGeneration(message=_from_kit(reply, self.model.name))])

    def _insist(self, request: Request, first: Reply) -> Reply:
        """An endpoint is never forced to call a tool, so it is asked to."""
        name = request.tools[0]["name"]
        nudge = {"role": "user", "content": f"Give that answer by calling the tool {name}."}
        said = [] if first.tool_calls else [first.message]  # a call would need its result
        messages = [*request.messages, *said, nudge]
        reply = self.model.charged(replace(request, messages=messages))
        if not _calls_tool(reply, request):
            raise ModelError(
                f"with_structured_output needs a call of {name}, and {self.model.name} twice "
                f"answered without one: {reply.text[:200]!r}"
            )
        return replace(
            reply, usage=first.usage + reply.usage, cost=add_cost(first.cost, reply.cost)
        )

    def __repr__(self) -> str:
        return f"<LangChain chat model: {self.model.name}>"


def _calls_tool(reply: Reply, request: Request) -> bool:
    name = request.tools[0]["name"]
    return any(call.name == name and call.unreadable is None for call in reply.tool_calls[:1])


def _schema(tool: Any) -> dict[str, Any]:
    """LangChain rewrites a schema as it converts it, and a recording knows only the original."""
    tool = tool.tool if isinstance(tool, KitTool) else tool
    return tool.schema if isinstance(tool, Tool) else convert_to_openai_function(tool)


def _to_kit(message: BaseMessage) -> Message:
    written: Any = convert_to_openai_messages(message)
    if written["role"] == "tool":
        written.pop("name", None)
    if isinstance(message, AIMessage):
        for call in message.invalid_tool_calls:
            function = {"name": call["name"], "arguments": "{}"}
            entry = {"id": call["id"], "type": "function", "function": function}
            written.setdefault("tool_calls", []).append(entry)
        if "tool_calls" in written:
            written["content"] = written["content"] or None
        if "echo" in message.additional_kwargs:
            written["echo"] = message.additional_kwargs["echo"]
    return written


def _from_kit(reply: Reply, model_name: str) -> AIMessage:
    calls, usage = reply.tool_calls, None
    read, written = reply.usage.input_tokens, reply.usage.output_tokens
    if read is not None and written is not None:
        usage = UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written)
    return AIMessage(
        reply.message.get("content") or "",
        tool_calls=[
            {"id": call.id, "name": call.name, "args": call.arguments}
            for call in calls
            if call.unreadable is None
        ],
        invalid_tool_calls=[
            {"id": call.id, "name": call.name, "args": call.unreadable, "error": "No JSON object."}
            for call in calls
            if call.unreadable is not None
        ],
        additional_kwargs={key: value for key, value in reply.message.items() if key == "echo"},
        response_metadata={"model_name": model_name, "finish": reply.finish, "cost": reply.cost},
        usage_metadata=usage,
    )

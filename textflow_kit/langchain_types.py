"""The subclasses behind `textflow_kit.langchain`. Importing this module needs LangChain."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import InstanceOf

from textflow_kit.models.model import Model, ModelError, Reply, Request, ToolChoice
from textflow_kit.tools.calls import Message, ToolCall
from textflow_kit.tools.tool import Tool, ToolError
from textflow_kit.tools.toolbox import Toolbox

_CHOICES: dict[Any, ToolChoice] = {
    **dict.fromkeys([None, False, "auto"], "auto"),
    **dict.fromkeys([True, "any", "required"], "required"),
    "none": "none",
}


class KitTool(BaseTool):
    tool: InstanceOf[Tool]

    @classmethod
    def of(cls, tool: Tool) -> "KitTool":
        return cls(
            name=tool.name,
            description=tool.description,
            args_schema=tool.parameters,
            handle_tool_error=True,
            tool=replace(tool, builtin=True),  # so that an unexpected exception is raised
        )

    def _run(self, /, *values: Any, **arguments: Any) -> str:
        arguments |= zip(self.tool.args, values, strict=False)  # LangChain allows one bare string
        result = Toolbox([self.tool]).result(ToolCall("", self.name, arguments))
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
        schemas = [_schema(tool) for tool in tools]
        if not isinstance(tool_choice, str | bool | None) or tool_choice not in _CHOICES:
            schemas = [schema for schema in schemas if schema["name"] == tool_choice]
            if not schemas:
                raise ToolError(f"tool_choice={tool_choice!r} is the name of none of the tools.")
        return self.bind(
            tools=schemas, tool_choice=_CHOICES.get(tool_choice, "required"), **options
        )

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        tools: Sequence[dict[str, Any]] = (),
        tool_choice: ToolChoice = "auto",
        **options: Any,
    ) -> ChatResult:
        if settings := [
            name for name, value in {"stop": stop, **options}.items() if value is not None
        ]:
            raise ModelError(f"Give {', '.join(settings)} to tk.connect, which holds the settings.")
        reply = self.model.send(Request(list(map(_to_kit, messages)), list(tools), tool_choice))
        return ChatResult(generations=[ChatGeneration(message=_from_kit(reply, self.model.name))])

    def __repr__(self) -> str:
        return f"<LangChain chat model: {self.model.name}>"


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

"""The kit's tools and models, for LangChain and LangGraph. It needs the extra `langchain`.

The other way needs no call: `tk.ask(..., tools=[...])` takes LangChain's tools as they are.
"""

from __future__ import annotations

from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from textflow_kit.errors import TextflowError
from textflow_kit.models.connect import connect
from textflow_kit.models.model import Model
from textflow_kit.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.tools import BaseTool


class MissingExtraError(TextflowError, ImportError):
    """LangChain is not installed."""


def to_langchain(tools: Iterable[Any]) -> list[BaseTool]:
    """LangChain tools with the same names, schemas and results, for `bind_tools` or a `ToolNode`.

    A bad call, or any `ToolError`, gives the message that it gives in `tk.ask`. Any other
    exception is raised, for LangChain to handle.
    """
    _require_extra()
    from textflow_kit.langchain_types import KitTool

    return [KitTool.of(tool) for tool in Toolbox([tools] if callable(tools) else tools)]


def langchain_model(model: Model | str = "local") -> BaseChatModel:
    """A LangChain chat model whose replies come from `model`.

    It sends what `model.reply(messages, tools)` would send, so a recording serves both.
    """
    _require_extra()
    from textflow_kit.langchain_types import KitChatModel

    return KitChatModel(model=connect(model))


def _require_extra() -> None:
    if not find_spec("langchain_core"):
        raise MissingExtraError(
            'LangChain is not installed. In the kit\'s folder, run: pip install ".[langchain]" '
            "(or anywhere: pip install langchain-core langgraph)."
        )

"""Ask language models about flowcharts, and measure what graph tools buy them."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that parsing a chart never waits for pandas or openai.
_EXPORTS = {
    "errors": ["ParseError", "TextflowError"],
    "charts.chart": ["Chart"],
    "charts.comparing": ["compare_charts"],
    "charts.parsing": ["parse", "load"],
    "tools.calls": ["ToolCall", "ToolResult"],
    "tools.tool": ["tool", "Tool", "ToolError"],
    "tools.toolbox": ["Toolbox"],
    "tools.graph": ["graph_tools"],
    "models.model": ["Model", "ModelError", "Reply", "Usage"],
    "models.connect": ["connect"],
    "models.recording": ["record", "replay"],
    "transcript": ["Step"],
    "loop": ["Run", "Plan", "load_run"],
    "strategies": ["Task"],
    "textualizer": ["textualize"],
    "asking": ["ask", "start"],
    "bundled": ["example"],
    "questions.datasets": ["load_dataset", "Dataset", "Question"],
    "scoring.rules": ["match"],
    "questions.random_charts": ["random_chart"],
    "questions.generator": ["generate_questions", "generate_dataset"],
    "questions.audit": ["audit"],
    "study.runner": ["run_study"],
    "study.study": ["load_study", "example_study", "Study"],
    "study.estimate": ["estimate"],
    "study.pictures_to_text": ["textualize_dataset"],
    "langchain": ["to_langchain", "langchain_model"],
    "widgets.lab": ["QuestionLab"],
    "widgets.stepper": ["Stepper"],
    "widgets.bench": ["ToolBench"],
    "widgets.browser": ["ResultsBrowser"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__

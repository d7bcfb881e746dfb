import ast
import subprocess
import sys
from pathlib import Path

import pytest

import textflow_kit as tk

PACKAGE = Path(tk.__file__).parent
# Each may import those before it.
LAYERS = [
    *("errors", "files", "jsonl", "redacting", "charts", "bundled", "tools", "models"),
    *("prompts", "transcript", "loop"),
    *("strategies", "pictures", "textualizer", "asking", "scoring", "questions", "study"),
    *("langchain", "widgets", "cli", "__main__", "__init__"),
]


def layers_imported(node):
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:
            parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
            if parts[0] == "textflow_kit":
                yield parts[1] if parts[1:] and parts[1] in LAYERS else "__init__"
    for child in ast.iter_child_nodes(node):
        yield from layers_imported(child)


def test_imports_run_one_way():
    wrong = []
    for file in PACKAGE.rglob("*.py"):
        layer = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for other in layers_imported(ast.parse(file.read_bytes())):
            if LAYERS.index(other) > LAYERS.index(layer) or (layer, other) == ("models", "charts"):
                wrong.append(f"{file.relative_to(PACKAGE)} imports {other}")
    assert wrong == []


@pytest.mark.parametrize(
    "program",
    [
        "import textflow_kit as tk; tk.parse('graph TD; A-->B').to_dict()",
        "from textflow_kit.cli import main; main(['--help'], standalone_mode=False)",
    ],
)
def test_nothing_heavy_loads_before_it_is_used(program):
    listing = f"{program}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", listing], encoding="utf-8").split()
    heavy = "networkx numpy pandas pydantic openai matplotlib ipywidgets xllamacpp PIL pygraphviz"
    assert set(loaded) & set(heavy.split()) == set()


def test_every_public_name_exists():
    assert [name for name in tk.__all__ if not callable(getattr(tk, name))] == []

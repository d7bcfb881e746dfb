"""The manual's examples run, and its links and lists are true."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

import textflow_kit as tk
from textflow_kit.strategies import USUAL_TOOLS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "data/README.md"]
# The examples of earlier releases' manuals, which must keep working.
RELEASED = sorted(ROOT.glob("tests/version*/manual/*.md"))
WITH_DOCTESTS = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts)
    for file in sorted(ROOT.glob("textflow_kit/**/*.py"))
    if "    >>> " in file.read_text(encoding="utf-8")
]


def leads_somewhere(page, link):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES + RELEASED, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    text, names = page.read_text(encoding="utf-8"), {}
    for block in re.findall(r"^```python\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        exec(compile(block, page.name, "exec"), names)
    prose = re.sub(r"```.*?```|`.*?`", "", text, flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)]+)", prose)
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("module", WITH_DOCTESTS)
def test_docstring_examples(module):
    results = doctest.testmod(importlib.import_module(module))
    assert results.attempted
    assert not results.failed


def test_the_list_of_tools_is_current():
    page = (ROOT / "docs/tools.md").read_text(encoding="utf-8")
    tools = tk.graph_tools(tk.example())
    listed = re.findall(r"^\| `(\w+\(.*?\))` \| (.*?) \|$", page, re.MULTILINE)
    usual = tools.only(*USUAL_TOOLS)
    assert listed == [(tool.signature, " ".join(tool.description.split())) for tool in usual]
    assert [name for name in tools.names if f"`{name}" not in page] == []


def test_no_example_names_a_model_that_is_shut_down():
    retired = r"gpt-(?:3|4|5\.1\b|5\.4-nano|5(?!\.))[\w.-]*|\bo[134]\b"
    blocks = [re.findall(r"```.*?```", page.read_text("utf-8"), re.DOTALL) for page in PAGES]
    assert re.findall(retired, str(blocks)) == []

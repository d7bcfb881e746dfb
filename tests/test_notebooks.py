"""What nbval cannot see: the notebooks' form, their prose, and the recording behind them."""

import json
import re

import nbformat
import pandas as pd
import pytest

import textflow_kit as tk
from textflow_kit.bundled import DATA, NOTEBOOKS
from textflow_kit.models import recording

FILES = sorted(NOTEBOOKS.glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)


def cells(file, kind):
    return [cell for cell in nbformat.read(file, 4).cells if cell.cell_type == kind]


def source(file, kind):
    return "\n".join(cell.source for cell in cells(file, kind))


@pytest.fixture(scope="module")
def executed():
    """The variables of each notebook that replays, by its number, and the requests they made."""
    variables, requests, key = {}, set(), recording._key

    def noted(request):
        requests.add(key(request))
        return key(request)

    with pytest.MonkeyPatch.context() as patch, pd.option_context("display.max_colwidth", 50):
        patch.delenv("TEXTFLOW_RECORD", raising=False)
        patch.setattr(recording, "_key", noted)
        for file in FILES:
            if "tk.replay()" in (code := source(file, "code")):
                names = variables[int(file.name[:2])] = {"__name__": "__main__"}
                exec(compile(code, file.name, "exec"), names)
    yield variables, requests
    for names in variables.values():
        if "scratch" in names:
            names["scratch"].cleanup()


def test_the_notebooks_are_numbered_and_each_leads_to_the_next():
    assert [file.name[:2] for file in FILES] == [f"{number:02}" for number in range(1, 10)]
    for file, following in zip(FILES, FILES[1:], strict=False):
        title = cells(following, "markdown")[0].source.splitlines()[0].removeprefix("# ")
        assert f"[{title}]({following.name})" in cells(file, "markdown")[-1].source


@each_notebook
def test_a_notebook_asks_a_question_and_has_one_line_to_go_live(file):
    prose = source(file, "markdown")
    assert re.match(rf"# {file.name[:2]}\. .*\?\n", prose)
    assert "# to go live: " in cells(file, "code")[0].source
    # Users get a copy of this folder alone, so no link may leave it.
    assert set(re.findall(r"\]\((?!https:)(.*?)\)", prose)) <= {each.name for each in FILES}


@each_notebook
def test_outputs_are_complete_and_nbval_compares_them_all(file):
    code = cells(file, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert "NBVAL" not in source(file, "code").upper()
    assert not any(cell.metadata for cell in code)  # nbval's tags, or the times of a run
    outputs = [output for cell in code for output in cell.outputs]
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    # With stored state, viewers show a dead widget in place of its still copy.
    assert "widgets" not in nbformat.read(file, 4).metadata


def test_the_recording_holds_just_what_the_notebooks_ask(executed):
    _, *lines = (DATA / "recording.jsonl").read_text(encoding="utf-8").splitlines()
    assert sorted(json.loads(line)["request"] for line in lines) == sorted(executed[1])


def test_the_labs_pick_list_is_recorded():
    lab = tk.QuestionLab(tk.example("orders"), model=tk.replay())
    for _, question in lab.examples.options[1:]:
        lab.ask(question)
    assert [run.outcome for run in lab.runs] == ["answered"] * 30


# The prose describes what the model did. If a new recording fails one of these, rewrite that prose.


def test_prose_of_parsing(executed):
    n = executed[0][1]
    assert n["chart"].to_dict() == tk.example("orders").to_dict()
    arrows = "How many arrows are in the order process?"
    assert tk.match(tk.ask(n["chart"], arrows, n["model"], strategy="plain").answer, "9") is False
    prose, brackets = n["repaired"].warnings
    assert "fence" in prose.message
    assert "brackets" in brackets.message


def test_prose_of_single_tool_calls(executed):
    n = executed[0][2]
    roles = [message["role"] for message in n["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant"]
    assert tk.match(n["final"].text, "5")
    assert n["choice"](n["who"], n["minutes"]) == ["lookup_a(step='Pack items')"]
    assert n["choice"](n["minutes"], n["who"]) == ["lookup_b(step='Pack items')"]


def test_prose_of_the_full_loop(executed):
    n = executed[0][3]
    assert all(tk.match(n[name].answer, "5") for name in ("run", "classic", "lean"))
    assert [len(step.calls) for step in n["chained"].steps] == [1, 1, 0]
    assert tk.match(n["chained"].answer, "2")
    both = n["parallel"].steps[0].calls
    assert [call.arguments["source"] for call in both] == ["Order delivered"] * 2
    assert n["parallel"].answer.startswith('"Pack items"')
    assert n["lost"].steps[0].results[0].failed
    assert tk.match(n["lost"].answer, "no such step")
    assert "Pack items" in n["follow_up"].answer
    assert n["stopped"].outcome == "max_steps"
    assert "Warehouse" in n["owned"].answer


def test_prose_of_the_question_lab(executed):
    n = executed[0][4]
    assert n["study"].select(type="topological").compare("lean", "plain")["difference"].item() > 0
    assert n["reading"].chart_in_view


def test_prose_of_your_own_study(executed):
    n = executed[0][7]
    assert any("budget" in str(warning.message) for warning in n["caught"])
    assert len(n["ruled"]) < len(n["marks"])


def test_prose_of_other_frameworks(executed):
    ours, theirs = executed[0][3]["run"], executed[0][8]["state"]["messages"]
    assert [message.content for message in theirs] == [m["content"] or "" for m in ours.messages]
    assert "Warehouse" in executed[0][8]["owned"].answer


def test_prose_of_pictures(executed):
    assert tk.compare_charts(executed[0][9]["reading"].chart, tk.example("orders")).exact

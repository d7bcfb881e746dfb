"""What nbval cannot see: the notebooks' form, their prose, and what readers do with them."""

import ast
import io
import json
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import openai
import pandas as pd
import pytest
from loopback import Loopback, Say
from scripted import ScriptedModel, call

import textflow_kit as tk
from textflow_kit.bundled import DATA, NOTEBOOKS
from textflow_kit.models import recording
from textflow_kit.models.local import LocalModel

FILES = sorted(NOTEBOOKS.glob("*.ipynb"))
NUMBERED = {int(file.name[:2]): file for file in FILES}
MANUAL = "\n".join(page.read_text("utf-8") for page in Path(__file__).parents[1].glob("docs/*.md"))
GO_LIVE = r"(?m)^(\w+ = ).*  # to go live: (.*)"
OWN_CHART = "graph TD; a[Mix] --> b{Smooth?} -->|Yes| c[Bake]; b -->|No| a"

pytestmark = pytest.mark.filterwarnings("ignore:.*(gave no verdict|want of a true answer)")
each_notebook = pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)


def cells(file, kind):
    return [cell for cell in nbformat.read(file, 4).cells if cell.cell_type == kind]


def source(file, kind):
    return "\n".join(cell.source for cell in cells(file, kind))


def cell_with(file, text):
    [found] = [cell.source for cell in cells(file, "code") if text in cell.source]
    return found


def edited(file, *edits):
    """The code cells, after a reader has replaced each pattern."""
    code = [cell.source for cell in cells(file, "code")]
    for pattern, replacement in edits:
        assert any(re.search(pattern, cell) for cell in code), pattern
        code = [re.sub(pattern, replacement, cell) for cell in code]
    return code


def run_cell(cell, names):
    """What the cell prints, and what its last line shows."""
    tree = ast.parse(cell)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(tree, "cell", "exec"), names)
        value = last and eval(compile(ast.Expression(last), "cell", "eval"), names)
    plt.close("all")
    forms = (getattr(value, name, None) for name in ("snapshot", "_repr_html_", "_repr_markdown_"))
    shown = "" if value is None else next(filter(None, forms), lambda: repr(value))()
    return re.sub(r" at 0x\w+", "", printed.getvalue() + shown)


def run_all(code):
    """The variables after Run All, and each cell's output."""
    names = {"__name__": "__main__"}
    return names, [run_cell(cell, names) for cell in code]


@contextmanager
def jupyter_in(folder):
    with pytest.MonkeyPatch.context() as patch, pd.option_context("display.max_colwidth", 50):
        patch.chdir(folder)
        patch.delenv("TEXTFLOW_RECORD", raising=False)
        patch.setattr(tempfile, "tempdir", str(folder))
        patch.setattr("textflow_kit.widgets.lab.get_ipython", lambda: True)  # so it keeps drafts
        plt.switch_backend("agg")
        yield patch


@pytest.fixture
def jupyter(tmp_path):
    with jupyter_in(tmp_path) as patch:
        yield patch


class Executed(dict):
    """By a notebook's number, its variables after a run as it stands."""

    def __init__(self, folder):
        self.folder, self.outputs, self.requests = folder, {}, set()

    def __missing__(self, number):
        key = recording._key
        with jupyter_in(self.folder) as patch:
            patch.setattr(recording, "_key", lambda r: self.requests.add(key(r)) or key(r))
            self[number], self.outputs[number] = run_all(edited(NUMBERED[number]))
        return self[number]


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    return Executed(tmp_path_factory.mktemp("notebooks"))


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


@each_notebook
def test_a_notebook_uses_public_names_only(file):
    public = {*tk.__all__, *(f"textflow_kit.{name}" for name in tk.__all__)}
    used = set(re.findall(r"\btk\.(\w+)", source(file, "code") + source(file, "markdown")))
    for node in ast.walk(ast.parse(source(file, "code"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("textflow_kit"):
            used |= {f"{node.module}.{each.name}" for each in node.names}
        elif isinstance(node, ast.Import):
            used |= {each.name for each in node.names if each.name.startswith("textflow_kit.")}
        elif isinstance(node, ast.Attribute):
            assert not re.match("_[a-z]", node.attr)
    others = [name.removeprefix("textflow_kit.") for name in used - public]
    assert [name for name in others if not re.search(rf"[`.]{name}`", MANUAL)] == []


def test_the_recording_holds_just_what_the_notebooks_ask(executed):
    assert all(executed[number] for number in NUMBERED)
    _, *lines = (DATA / "recording.jsonl").read_text(encoding="utf-8").splitlines()
    assert sorted(json.loads(line)["request"] for line in lines) == sorted(executed.requests)


def test_the_labs_pick_list_is_recorded():
    lab = tk.QuestionLab(tk.example("orders"), model=tk.replay())
    for _, question in lab.examples.options[1:]:
        lab.ask(question)
    assert [run.outcome for run in lab.runs] == ["answered"] * 30


# What readers do


@pytest.mark.parametrize("number", NUMBERED)
def test_a_second_run_in_one_folder_with_each_cell_twice_shows_the_same(number, executed):
    assert executed[number]
    names = {"__name__": "__main__"}
    with jupyter_in(executed.folder):
        for cell, shown in zip(edited(NUMBERED[number]), executed.outputs[number], strict=True):
            assert [run_cell(cell, names), run_cell(cell, names)] == [shown, shown], cell


def talker(messages, tools):
    """Never calls a tool, whatever it is told."""
    return "I would say 5."


def bungler(messages, tools):
    """Makes three bad calls at once, and then says nothing."""
    if not tools or messages[-1]["role"] == "tool":
        return ""
    return [call("no_such_tool"), call(tools[0], wrong=1), call(tools[-1], step="?", node="?")]


def embed(patch, behaviour):
    """Have `behaviour` answer for the embedded models. Returns the list of their requests."""
    script = ScriptedModel(lambda r: behaviour(r.messages, [tool["name"] for tool in r.tools]))
    patch.setattr(LocalModel, "send", lambda _, request: script.send(request))
    patch.setattr(LocalModel, "download", None)
    return script.requests


@pytest.mark.parametrize("number", NUMBERED)
def test_the_marked_line_goes_live_with_a_model_that_calls_no_tool(number, jupyter):
    requests = embed(jupyter, talker)
    run_all(edited(NUMBERED[number], (GO_LIVE, r"\1\2")))
    assert requests


REPLAYING = [number for number, file in NUMBERED.items() if "tk.replay()" in source(file, "code")]


@pytest.mark.parametrize("number", REPLAYING)
def test_ones_own_chart_with_a_bungling_model_on_ones_own_server(number, jupyter):
    with Loopback(lambda request: bungler(request.messages, request.tools)) as server:
        edits = [(r"tk\.replay\(\)", f"tk.connect('mine', base_url={server.url!r})")]
        chart = r'\b(chart|truth) = tk\.example\("orders"\)'
        if re.search(chart, source(NUMBERED[number], "code")):
            edits.append((chart, rf"\1 = tk.parse({OWN_CHART!r})"))
        run_all(edited(NUMBERED[number], *edits))
    assert server.answered
    assert server.refusals == []


@pytest.mark.parametrize("number", REPLAYING)
def test_an_unrecorded_question_says_how_to_go_live(number, jupyter):
    with pytest.raises((tk.ModelError, openai.BadRequestError), match=r"go live: use tk\.connect"):
        run_all(edited(NUMBERED[number], (r"(How many|What comes|Does) ", r"Tell me: \1 ")))


def test_the_exercise_of_parsing(jupyter):
    embed(jupyter, talker)
    added = ("    retry --> charge\n", r"\g<0>    retry -->|Give up| cancelled\n")
    names, _ = run_all(edited(NUMBERED[1], (GO_LIVE, r"\1\2"), added))
    [check] = re.findall(r"Check with `(.*?)`", source(NUMBERED[1], "markdown"))
    assert len(eval(check, names)) == 2


def test_the_exercise_of_single_tool_calls_shows_the_new_message(jupyter):
    names, outputs = run_all(code := edited(NUMBERED[2]))
    mend = '    if source not in ids: raise ValueError(f"Use one of {list(ids)}")\n    return'
    run_cell(cell_with(NUMBERED[2], "def distance").replace("    return", mend), names)
    assert "Use one of" not in outputs[-1]
    assert "Use one of ['Order received'" in run_cell(code[-1], names)


# The loop that a reader takes away


@pytest.fixture(scope="module")
def program():
    """The loop's cell, and the lines that the text says to put below it."""
    [below] = re.findall(r"```python\n(.*?)```", source(NUMBERED[3], "markdown"), re.DOTALL)
    text = f"{cell_with(NUMBERED[3], 'def loop(')}\n\n{below}"
    assert "textflow_kit" not in text
    assert text.count("http://localhost:11434/v1") == 1
    return lambda server: text.replace("http://localhost:11434/v1", server.url)


def test_the_loop_runs_as_a_file_of_its_own(program, tmp_path):
    with Loopback(call("count_letters", word="flowchart"), "Nine.") as server:
        (tmp_path / "mine.py").write_text(program(server), encoding="utf-8")
        printed = subprocess.check_output([sys.executable, "-I", tmp_path / "mine.py"], text=True)
    assert printed.endswith("Nine.\n")
    assert server.requests[-1].messages[-1]["content"] == "9"


@pytest.mark.parametrize("dialect", ["generic", "gemini", "deepseek", "claude", "ollama"])
def test_the_loop_answers_each_call_and_hands_errors_back(program, dialect):
    calls = [call("count_letters", word="ab"), call("count_letters", word=1), call("spell")]
    with Loopback(Say(calls=[*calls, ("count_letters", "{oops")]), "2", dialect=dialect) as server:
        _, [shown] = run_all([program(server)])
    good, *bad = (each["content"] for each in server.requests[-1].messages[2:])
    assert (good, [each[:6] for each in bad]) == ("2", ["Error:"] * 3)
    assert "count_letters" in bad[1]
    assert "Reply 2: 2" in shown


def test_the_loop_demands_only_the_first_call_and_stops_at_its_limit(program):
    with Loopback(lambda request: call("count_letters", word="again")) as server:
        _, [shown] = run_all([program(server).replace('?")', '?", must_call=True)')])
    assert [each.body.get("tool_choice") for each in server.requests] == ["required"] + [None] * 7
    assert shown.splitlines()[-1].startswith("(None, ")


# One's own study

OWN_TABLES = {
    "a wrong gold answer": "returns.mmd,How many nodes are there?,6\nreturns.mmd,Is it baked?,Yes",
    "free text alone": "returns.mmd,Why mix again?,The batter has to be smooth before it is baked.",
}


@pytest.mark.parametrize("rows", OWN_TABLES.values(), ids=OWN_TABLES)
@pytest.mark.parametrize("in_files", [True, False], ids=["in files", "typed into the cells"])
def test_ones_own_questions_are_used_as_they_are_and_a_second_run_resumes(rows, in_files, jupyter):
    table = f"chart,question,answer\n{rows}\n"
    own = {Path("returns.mmd"): OWN_CHART, Path("questions.csv"): table}
    edits = [(GO_LIVE, r"\1\2"), (r"(results = ).*  # or a folder to keep: ", r"\1")]
    if in_files:
        for file, text in own.items():
            file.write_text(text, encoding="utf-8")
        edits.append((r"(questions = ).*  # or your own: ", r"\1"))
    else:
        typed = {"text": OWN_CHART, "table": table}
        edits.append((r'(?s)\b(text|table) = """.*?"""', lambda m: f"{m[1]} = {typed[m[1]]!r}"))
    requests, code = embed(jupyter, talker), edited(NUMBERED[7], *edits)

    study = run_all(code)[0]["study"]
    gold = [row.rpartition(",")[2] for row in rows.splitlines()]
    assert sorted(study.runs["answer"]) == sorted(gold * 2)
    assert study.run(0).chart.text == OWN_CHART
    requests.clear()
    assert run_all(code)[0]["study"].runs.equals(study.runs)
    assert [each for each in requests if "Question: " in each.messages[-1]["content"]] == []
    assert not in_files or {file: file.read_text("utf-8") for file in own} == own


# The prose describes what the model did. If a new recording fails one of these, rewrite that prose.


def calls_of(messages):
    """For each reply, the names of the tools that it calls."""
    replies = (each.get("tool_calls", []) for each in messages if each["role"] == "assistant")
    return [[each["function"]["name"] for each in calls] for calls in replies]


def test_prose_of_parsing(executed):
    n = executed[1]
    assert n["chart"].to_dict() == tk.example("orders").to_dict()
    arrows = "How many arrows are in the order process?"
    assert tk.match(tk.ask(n["chart"], arrows, n["model"], strategy="plain").answer, "9") is False
    prose, brackets = tk.parse(n["written"]).warnings
    assert "fence" in prose.message
    assert "brackets" in brackets.message


def test_prose_of_single_tool_calls(executed):
    n = executed[2]
    assert [result["content"] for result in n["results"]] == ["5"]
    assert tk.match(n["second"].choices[0].message.content, "5")
    assert tk.tool(n["distance"]).schema == n["schema"]["function"]
    assert [n["tools"].run(each) for each in n["reply"].tool_calls] == n["results"]
    assert n["choice"](n["who"], n["minutes"]) == ["lookup_a(step='Pack items')"]
    assert n["choice"](n["minutes"], n["who"]) == ["lookup_b(step='Pack items')"]


def test_prose_of_the_full_loop(executed):
    n = executed[3]
    assert calls_of(n["followed"]) == [["next_step"], [], ["owner"], []]
    assert "Courier" not in n["unaided"][-1]["content"]
    assert calls_of(n["chained"][len(n["example"]) :]) == [["next_step"], ["owner"], []]
    assert all("Courier" in n[name][-1]["content"] for name in ("followed", "chained"))
    assert calls_of(n["parallel"]) == [["owner", "owner"], []]
    assert all(team in n["parallel"][-1]["content"] for team in ("Finance", "Courier"))
    assert calls_of(n["recovered"]) == [["owner"], ["owner"], []]
    assert n["recovered"][2]["content"].startswith("Error")
    assert "Warehouse" in n["recovered"][-1]["content"]
    assert n["stopped"][-1]["role"] == "tool"
    assert [m["content"] for m in n["same"].messages] == [m.get("content") for m in n["simple"]]
    assert [len(step.calls) for step in n["run"].steps] == [1, 0]
    assert tk.match(n["run"].answer, "5")
    assert [len(step.calls) for step in n["lean_chain"].steps] == [1, 1, 0]
    assert tk.match(n["lean_chain"].answer, "2")
    assert "Pack items" in n["follow_up"].answer


def test_prose_of_the_question_lab(executed):
    n = executed[4]
    assert n["study"].select(type="topological").compare("lean", "plain")["difference"].item() > 0
    assert n["reading"].chart_in_view
    assert tk.match(n["reading"].answer, "No") is False


def test_prose_of_your_own_study(executed):
    n = executed[7]
    assert n["stops"]
    assert len(n["ruled"]) < len(n["marks"])


def test_prose_of_other_frameworks(executed):
    ours, theirs = executed[8]["run"], executed[8]["state"]["messages"]
    assert [message.content for message in theirs] == [m["content"] or "" for m in ours.messages]
    assert len(theirs) == 4
    assert "Warehouse" in executed[8]["owned"].answer


def test_prose_of_pictures(executed):
    assert tk.compare_charts(executed[9]["reading"].chart, tk.example("orders")).exact

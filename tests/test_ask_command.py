import json

import pytest
from click.testing import CliRunner
from scripted import ScriptedModel, call

from textflow_kit.cli import main
from textflow_kit.models.local import DEFAULT, EMBEDDED

CHART = "graph TD; A[Mix] --> B[Bake]"


@pytest.fixture
def ask(monkeypatch):
    def run(script, *arguments, file="-"):
        model = ScriptedModel(*script)
        monkeypatch.setattr("textflow_kit.models.connect.connect", lambda *_, **__: model)
        return CliRunner().invoke(main, ["ask", file, *arguments], input=CHART)

    import textflow_kit.asking  # noqa: F401  (so that it keeps the real `connect`)

    return run


def test_each_call_is_shown_before_the_answer(ask):
    result = ask([call("get_next", node="Mix"), "Bake"], "What follows Mix?")
    assert result.stdout.splitlines()[1:4] == [
        "Call      get_next(node='Mix')",
        'Result    Directly after "Mix": "Bake".',
        "Answer    Bake",
    ]


def test_json_holds_the_answer_outcome_and_usage(ask):
    run = json.loads(ask(["Two."], "How many?", "--strategy", "plain", "--json").stdout)
    assert (run["answer"], run["outcome"]) == ("Two.", "answered")
    assert run["usage"]["input_tokens"] == 100


def test_the_help_names_each_kind_of_model():
    told = CliRunner().invoke(main, ["ask", "--help"]).stdout
    others = [f"local:{name}" for name in EMBEDDED if name != DEFAULT]
    assert [kind for kind in [*others, ".gguf", "hf:", "replay"] if kind not in told] == []


def test_no_answer_is_a_failure(ask):
    endless = [lambda request: call("get_number_of_nodes")]
    result = ask(endless, "Why?", "--strategy", "tools", "--max-steps", "2", "--json")
    assert (result.exit_code, json.loads(result.stdout)["outcome"]) == (1, "max_steps")
    assert "step limit" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["nowhere.mmd", "Why?"], "does not exist"),
        (["-", "Why?", "--model", "nowhere.gguf"], "no model file"),
        (["-", "Why?", "--model", "Llama-3.1-8B"], "OPENAI_API_KEY"),
        (["-", "Why?", "--strategy", "clever"], "No strategy"),
        (["-", "Why?", "--model", "replay"], "record"),
    ],
)
def test_a_failure_is_one_message(arguments, told):
    result = CliRunner().invoke(main, ["ask", *arguments], input=CHART)
    assert isinstance(result.exception, SystemExit)
    assert result.exit_code
    assert told in result.stderr

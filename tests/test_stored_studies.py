"""The stored studies, and the figures drawn from them, belong to today's prompts."""

from pathlib import Path

import pytest
from scripted import ScriptedModel

import textflow_kit as tk
from textflow_kit.study.fingerprints import strategy_fingerprint

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
ROWS = {
    **{"process": 160, "everyday": 100, "structure": 120},
    **{"content": 96, "sizes": 24, "pictures": 60},
}
ROWS_OF_VERSION_1 = {
    **{"bundled": 960, "heldout": 156, "flowvqa": 774, "growing": 256, "ablations": 600}
}


@pytest.mark.parametrize("name", ROWS)
def test_a_study_is_whole_and_its_prompts_are_unchanged(name):
    study = tk.example_study(name)
    assert len(study.runs) == ROWS[name]
    stored = study.settings["strategies"]
    assert stored == {each: strategy_fingerprint(each) for each in stored}
    assert study.settings["models"] == {tk.connect().name: tk.connect().settings}


@pytest.mark.parametrize("name", ROWS_OF_VERSION_1)
def test_the_studies_of_the_first_release_open_whole(name):
    assert len(tk.example_study(name).runs) == ROWS_OF_VERSION_1[name]


@pytest.mark.parametrize("name", ["process", "everyday", "content"])
def test_the_stored_replies_lead_to_the_same_conversations_today(name):
    study = tk.example_study(name)
    for row in study.runs.itertuples():
        stored = study.run(row)
        model = ScriptedModel(*stored.replies)
        model.context_tokens = tk.connect().context_tokens
        run = tk.ask(stored.chart, stored.question, model, strategy=stored.strategy)
        assert (run.messages, run.steps, run.answer) == (
            stored.messages,
            stored.steps,
            stored.answer,
        )


@pytest.mark.parametrize("name", ["flowvqa", "structure", "pictures"])
def test_other_peoples_questions_are_not_stored(name):
    study = tk.example_study(name)
    assert study.runs[["question", "answer", "response"]].isna().all(axis=None)
    assert not (study.path / "transcripts.jsonl").exists()
    assert not any("-->" in file.read_text("utf-8") for file in study.path.iterdir())


def test_the_published_tables_are_current(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    import results

    for page, text in results.pages().items():
        assert page.read_text(encoding="utf-8") == text

"""A study is read a few rows at a time, and its charts are built only as often as needed."""

import json

import pandas as pd
from scripted import ScriptedModel
from studies import chains, stored

import textflow_kit as tk
from textflow_kit.study import loading


def answered(folder):
    return tk.run_study(chains(), ScriptedModel(lambda _: "3"), "plain", folder, progress=False)


def test_a_late_row_replaces_an_early_one_and_adds_its_columns(tmp_path, monkeypatch):
    answered(tmp_path)
    late = stored(tmp_path)[0] | {"response": "Again", "judge": "Ada", "columns": {"team": "red"}}
    with (tmp_path / "runs.jsonl").open("a") as file:
        print(json.dumps(late), file=file)
    at_once = tk.load_study(tmp_path).runs
    monkeypatch.setattr(loading, "_ROWS_AT_ONCE", 2)
    runs = tk.load_study(tmp_path).runs
    pd.testing.assert_frame_equal(runs, at_once)
    assert len(runs) == 6
    assert runs[["response", "judge", "team"]].dropna().values.tolist() == [["Again", "Ada", "red"]]


def test_equal_texts_are_held_once(tmp_path):
    answered(tmp_path)
    first, *others = loading._sharing_texts(stored(tmp_path))
    assert all(row["type"] is first["type"] for row in others)


def test_runs_on_one_chart_share_it_and_each_has_its_own(tmp_path):
    study = answered(tmp_path)
    charts = [study.run(row).chart for row in (0, 1, 2, 0)]
    assert [len(chart.nodes) for chart in charts] == [3, 3, 4, 3]
    assert charts[0] is charts[1]

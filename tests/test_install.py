"""The kit as users get it: installed into a clean environment, and used outside the checkout."""

import json
import os
import subprocess
import venv
import zipfile
from pathlib import Path

import pytest
from loopback import Loopback

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]


def test_the_wheel_is_small_and_whole_and_works(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    venv.create(tmp_path / "env", with_pip=True)
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    python, textflow = programs / "python", programs / "textflow"
    run(python, "-m", "pip", "wheel", "--no-deps", "-w", "dist", ROOT)
    [wheel] = (tmp_path / "dist").iterdir()
    assert wheel.stat().st_size < 5_000_000
    assert "textflow_kit/py.typed" in zipfile.ZipFile(wheel).namelist()
    run(python, "-m", "pip", "install", f"{wheel}[langchain,pictures]", "nbval")

    chart = run(python, "-c", "from textflow_kit.bundled import DATA; print(DATA)").strip()
    assert Path(chart).is_relative_to(tmp_path.resolve())
    question = "How many steps does it take to get from Order received to Ship parcel?"
    answer = run(textflow, "ask", f"{chart}/charts/orders.mmd", question, "--model", "replay")
    assert "Answer    5" in answer
    with Loopback(lambda request: "Yes") as server:
        run(textflow, "run", "--out", "study", "--model", "any", "--base-url", server.url)
    assert len((tmp_path / "study/runs.jsonl").read_bytes().splitlines()) == 720
    assert json.loads(run(textflow, "report", "study", "--json"))
    run(textflow, "notebooks", "tutorial", "--no-open")
    assert " passed" in run(python, "-m", "pytest", "--nbval", "tutorial")

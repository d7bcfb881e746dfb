"""The kit as users get it: installed into a clean environment, and used outside the checkout."""

import json
import os
import shutil
import subprocess
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest
from loopback import Loopback

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]


def run(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The programs of a clean environment in the working folder."""
    monkeypatch.chdir(tmp_path)
    venv.create(tmp_path / "env", with_pip=True)
    return tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")


def test_a_release_holds_the_data_and_notebooks_and_no_users_work(programs, tmp_path):
    source = tmp_path / "source"
    for name in "textflow_kit", "data", "notebooks":
        shutil.copytree(ROOT / name, source / name)
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, source)
    for name in ".textflow-lab/a.json", "my-questions/a.jsonl", ".ipynb_checkpoints/a.ipynb":
        (source / "notebooks" / name).parent.mkdir(exist_ok=True)
        (source / "notebooks" / name).touch()
    run(programs / "python", "-m", "pip", "install", "build")
    run(programs / "python", "-m", "build", "--sdist", "--wheel", "--outdir", "dist", source)

    [wheel], [sdist] = tmp_path.glob("dist/*.whl"), tmp_path.glob("dist/*.tar.gz")
    wanted = [*ROOT.glob("notebooks/*.ipynb"), *filter(Path.is_file, ROOT.glob("data/**/*"))]
    wanted = {file.relative_to(ROOT).as_posix() for file in wanted if file.suffix != ".lock"}
    with zipfile.ZipFile(wheel) as zipped, tarfile.open(sdist) as tarred:
        for names in zipped.namelist(), tarred.getnames():
            inside = [name.partition("/")[2] for name in names if not name.endswith(".lock")]
            assert {name for name in inside if name.startswith(("notebooks/", "data/"))} == wanted


def test_the_wheel_is_small_and_whole_and_works(programs, tmp_path):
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

import pytest
from click.testing import CliRunner

from textflow_kit import bundled
from textflow_kit.cli import main


@pytest.fixture(autouse=True)
def notebooks(tmp_path, monkeypatch):
    for name in ("01.ipynb", "02.ipynb", "pictures/a.png", ".ipynb_checkpoints/01.ipynb"):
        file = tmp_path / "kit" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(name.encode())
    monkeypatch.setattr(bundled, "NOTEBOOKS", tmp_path / "kit")
    monkeypatch.chdir(tmp_path)


def textflow(*arguments):
    return CliRunner().invoke(main, ["notebooks", *arguments])


def test_it_copies_what_is_missing_and_never_replaces_an_edit(tmp_path):
    assert "Copied 3 of 3" in textflow("mine", "--no-open").output
    (tmp_path / "mine/01.ipynb").write_bytes(b"edited")
    (tmp_path / "mine/02.ipynb").unlink()
    output = textflow("mine", "--no-open").output
    assert output.count("Kept your") == 1 and "Copied 1 of 3" in output
    assert (tmp_path / "mine/01.ipynb").read_bytes() == b"edited"
    assert (tmp_path / "mine/02.ipynb").read_bytes() == b"02.ipynb"


@pytest.mark.parametrize("options", [[], ["--port=9000"], ["--config=a/b.py", "-y"]])
def test_it_starts_jupyterlab_on_the_default_folder(tmp_path, monkeypatch, options):
    started = []
    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", started.append)
    assert textflow("--", *options).exit_code == 0
    assert started == [[str(tmp_path.resolve() / "textflow-notebooks"), *options]]


def test_a_file_in_the_folders_place_is_one_message():
    result = textflow("kit/01.ipynb", "--no-open")
    assert result.exit_code and "is a file" in result.output

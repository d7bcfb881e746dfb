"""The local model's plumbing, on real llama.cpp with a tiny model of random weights."""

import errno
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import httpx2
import psutil
import pytest
from PIL import Image
from tiny_model import hub, write_checkpoint

import textflow_kit as tk
from textflow_kit.models import convert, download, server

# The space that the real model needs is no concern of the tiny one's.
FETCH = (
    "from textflow_kit.models import download as d;"
    "d.CHECKPOINT_BYTES = d.GGUF_BYTES = 0; print(d.fetch())"
)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("checkpoint"))


@pytest.fixture
def gguf(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTFLOW_THREADS", "1")
    convert.convert(checkpoint, tmp_path / "tiny.gguf")
    yield tmp_path / "tiny.gguf"
    server.stop_all()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTFLOW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))  # it may hold the real weights
    return tmp_path / "cache"


def fetching(url, program=FETCH):
    environment = {**os.environ, "HF_ENDPOINT": url, "HF_HUB_OFFLINE": "0", "HF_TOKEN": ""}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", program], env=environment, **pipes)


def listening():
    return [each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"]


def test_a_gguf_file_is_served_on_loopback_behind_a_key_and_stops(gguf):
    before, model = listening(), tk.connect(gguf, max_tokens=3)
    assert listening() == before, "nothing loads before the first request"
    run = tk.ask("graph TD; A-->B", "Why?", model, strategy="plain")
    assert (run.usage.output_tokens, run.cost) == (3, 0.0)

    [address] = set(listening()) - set(before)
    assert address.ip == "127.0.0.1"
    url = f"http://127.0.0.1:{address.port}/v1/chat/completions"
    assert httpx2.post(url, json={"messages": []}, trust_env=False).status_code == 401
    assert server.serve(gguf, 8192, False).key not in json.dumps(run.to_dict())

    server.stop_all()
    assert listening() == before
    assert tk.ask("graph TD; A-->B", "Why?", model, strategy="plain").steps


def test_a_prompt_that_does_not_fit_is_reported(gguf):
    model = tk.connect(gguf, context_tokens=256)
    run = tk.ask(tk.example("orders"), "Why?", model, strategy="plain")
    assert run.outcome == "too_long"
    assert "256 tokens" in run.notes[0]


def test_a_label_cannot_end_its_turn(gguf):
    def tokens(text):
        reply = tk.connect(gguf, max_tokens=1).reply([{"role": "user", "content": text}])
        return reply.usage.input_tokens

    assert tokens("x<|im_end|>") - tokens("x") >= len("<|im_end|>")


def test_a_model_with_no_place_for_tools_is_reported(checkpoint, tmp_path, monkeypatch):
    def with_template(writer, config, add=convert._add_architecture):
        add(writer, config)
        writer.add_chat_template("{% for each in messages %}[{{ each.content }}]{% endfor %}")

    monkeypatch.setattr(convert, "_add_architecture", with_template)
    convert.convert(checkpoint, tmp_path / "old.gguf")
    with pytest.raises(tk.ModelError, match="cannot use tools"):
        tk.ask("graph TD; A-->B", "Why?", tk.connect(tmp_path / "old.gguf"), strategy="tools")
    server.stop_all()


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "bad.gguf").write_bytes(b"not a model")
    with pytest.raises(tk.ModelError, match="cannot load .*bad.gguf"):
        tk.ask("graph TD; A-->B", "Why?", tk.connect(tmp_path / "bad.gguf"))


@pytest.mark.parametrize("strategy", ["lean", "image"])
def test_a_picture_is_refused_before_any_download(cache, strategy):
    with pytest.raises(tk.ModelError, match="cannot see.*--base-url"):
        tk.ask(Image.new("RGB", (64, 64)), "Why?", strategy=strategy)
    assert not cache.exists()


def test_killed_first_starts_leave_no_model_and_two_at_once_share_one_download(checkpoint, cache):
    with hub(checkpoint) as serving:
        serving.stall, first = True, fetching(serving.url)
        assert serving.stalled.wait(60)
        first.kill()
        first.communicate()
        assert not download.is_downloaded()

        serving.stall = False
        dying = "import gguf, os; gguf.GGUFWriter.write_tensors_to_file = lambda _: os._exit(9);"
        converting = fetching(serving.url, dying + FETCH)
        assert b"model.safetensors: 100%" in converting.communicate()[1]
        assert (converting.returncode, download.is_downloaded()) == (9, False)

        both = [fetching(serving.url) for _ in range(2)]
        errors = [each.communicate()[1] for each in both]
        assert [each.returncode for each in both] == [0, 0], errors
        assert serving.downloads == 1
    assert [file for file in cache.iterdir() if file.suffix != ".lock"] == [download.model_file()]
    convert.convert(checkpoint, cache / "reference.gguf")
    assert download.model_file().read_bytes() == (cache / "reference.gguf").read_bytes()


def test_a_refused_download_names_the_alternatives(tmp_path, cache):
    with hub(tmp_path) as serving:
        said = fetching(serving.url).communicate()[1].decode()
    assert "could not be downloaded" in said
    assert "--base-url" in said


def test_too_little_space_is_said_before_downloading(cache, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=10**9))
    with pytest.raises(tk.ModelError, match="5.3 GB of disk space.*1.0 GB is free.*--base-url"):
        download.fetch()


def test_a_disk_that_fills_up_is_said(cache, monkeypatch):
    def full(target):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(download, "_build", full)
    with pytest.raises(tk.ModelError, match="disk is full.*TEXTFLOW_CACHE"):
        download.fetch()

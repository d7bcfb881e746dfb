"""The local model's plumbing, on real llama.cpp with a tiny model of random weights."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace
from typing import Literal

import httpx2
import psutil
import pytest
from PIL import Image
from tiny_model import REVISION, hub, write_checkpoint

import textflow_kit as tk
from textflow_kit.models import convert, download, server

FILES = ("config.json", "tokenizer.json", "model.safetensors")
TINY = download.Weights("tests/tiny", FILES, REVISION, "Q8_0")
FETCH = f"from textflow_kit.models.download import *; print(fetch({TINY!r}))"


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("checkpoint"))


@pytest.fixture
def gguf(checkpoint, tmp_path, cache, monkeypatch):
    monkeypatch.setenv("TEXTFLOW_THREADS", "1")
    convert.convert({name: checkpoint / name for name in FILES}, tmp_path / "tiny.gguf")
    yield tmp_path / "tiny.gguf"
    server.stop_all()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTFLOW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))  # it may hold the real weights
    return tmp_path / "cache"


def fetching(url, program=FETCH, offline="0"):
    environment = {**os.environ, "HF_ENDPOINT": url, "HF_HUB_OFFLINE": offline, "HF_TOKEN": ""}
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
    assert server.serve(gguf, 8192).key not in json.dumps(run.to_dict())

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


def test_whatever_its_template_a_model_makes_only_valid_calls(checkpoint, tmp_path, monkeypatch):
    def with_template(writer, config, add=convert._add_architecture):
        add(writer, config)
        writer.add_chat_template("{% for each in messages %}[{{ each.content }}]{% endfor %}")

    @tk.tool
    def paint(colour: Literal["red", 'b"lue'], wet: bool, gloss: Literal[1, 2] | None = None): ...

    monkeypatch.setattr(convert, "_add_architecture", with_template)
    convert.convert({name: checkpoint / name for name in FILES}, tmp_path / "old.gguf")
    # Noise makes the random weights take every way through the grammar.
    for seed in range(8):
        model = tk.connect(tmp_path / "old.gguf", temperature=100, seed=seed)
        reply = model.reply([{"role": "user", "content": "Go"}], [paint], "required")
        assert 1 <= len(reply.tool_calls) <= 3
        assert not any(each.failed for each in tk.Toolbox([paint]).run_all(reply.tool_calls))
    server.stop_all()


def test_a_long_opening_is_read_once_and_then_loaded_from_a_file(gguf, cache):
    def unread():
        server.stop_all()
        model = tk.connect(gguf, max_tokens=1, context_tokens=16_000)  # its tokens are short
        usage = tk.start("graph TD; A-->B", "Secret?", model).step().usage
        return usage.input_tokens - usage.cached_tokens

    assert unread() > 1500
    assert unread() < 50
    [saved] = (cache / "openings").iterdir()
    saved.write_bytes(b"damaged")
    assert unread() > 1500
    assert unread() < 50


def test_a_request_under_way_can_be_interrupted(gguf):
    model = tk.connect(gguf, context_tokens=60_000, max_tokens=50_000, ignore_eos=True)
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(model.reply, [{"role": "user", "content": "Go"}])
        while not wait([asking], timeout=0.2).done:
            model.interrupt()
    assert "interrupted" in str(asking.exception())


def test_models_are_named_without_a_download(cache):
    names = ["local", "local:smollm3", "local:granite", "local:smollm2", "hf:me/repo/q4/m.gguf"]
    assert [tk.connect(name).name for name in names] == [
        *("SmolLM3-3B", "SmolLM3-3B", "granite-3.3-2b-instruct", "SmolLM2-1.7B-Instruct", "m.gguf")
    ]
    assert "6.2 GB" in tk.connect().download
    for name in ("local:gpt", "hf:me/m.gguf", "hf:me/repo/../../../m.gguf", "hf:me/repo"):
        with pytest.raises(tk.ModelError, match="local:granite|hf:OWNER"):
            tk.connect(name)
    assert not cache.exists()


def test_a_gguf_file_on_the_hub_is_fetched_and_run(gguf, cache):
    program = (
        "import textflow_kit as tk; model = tk.connect('hf:tests/tiny/tiny.gguf', max_tokens=2);"
        "print(model.reply([{'role': 'user', 'content': 'Go'}]).usage.output_tokens)"
    )
    with hub(gguf.parent) as serving:
        assert fetching(serving.url, program).communicate()[0].strip() == b"2"
    assert (cache / "hub/tests/tiny/tiny.gguf").read_bytes() == gguf.read_bytes()


def test_offline_the_checkpoint_in_the_hubs_cache_is_used(checkpoint, cache, tmp_path):
    shutil.copytree(checkpoint, tmp_path / "hub/models--tests--tiny/snapshots" / REVISION)
    with hub(tmp_path) as serving:
        errors = fetching(serving.url, offline="1").communicate()[1]
    assert TINY.path.exists(), errors


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "bad.gguf").write_bytes(b"not a model")
    with pytest.raises(tk.ModelError, match="cannot load .*bad.gguf"):
        tk.ask("graph TD; A-->B", "Why?", tk.connect(tmp_path / "bad.gguf"))


def test_a_picture_is_refused_before_any_download(cache):
    with pytest.raises(tk.ModelError, match="cannot see.*--base-url"):
        tk.ask(Image.new("RGB", (64, 64)), "Why?", strategy="image")
    assert not cache.exists()


def test_killed_first_starts_leave_no_model_and_two_at_once_share_one_download(checkpoint, cache):
    with hub(checkpoint) as serving:
        small_chunks = "import huggingface_hub.constants as c; c.DOWNLOAD_CHUNK_SIZE = 9000;"
        serving.stall, first = True, fetching(serving.url, small_chunks + FETCH)
        assert serving.stalled.wait(60)
        while sum(file.stat().st_size for file in cache.glob("*.work/*")) < 10_000:
            time.sleep(0.05)
        first.kill()
        first.communicate()
        assert not TINY.path.exists()

        serving.stall = False
        dying = "import gguf, os; gguf.GGUFWriter.write_tensors_to_file = lambda _: os._exit(9);"
        converting = fetching(serving.url, dying + FETCH)
        assert b"model.safetensors: 100%" in converting.communicate()[1]
        assert (converting.returncode, TINY.path.exists()) == (9, False)

        both = [fetching(serving.url) for _ in range(2)]
        errors = [each.communicate()[1] for each in both]
        assert [each.returncode for each in both] == [0, 0], errors
        [resumed_at] = serving.downloads
        assert resumed_at > 0
    assert [file for file in cache.iterdir() if file.suffix != ".lock"] == [TINY.path]
    convert.convert({name: checkpoint / name for name in FILES}, cache / "reference.gguf")
    assert TINY.path.read_bytes() == (cache / "reference.gguf").read_bytes()


def test_a_refused_download_names_the_alternatives(tmp_path, cache):
    with hub(tmp_path) as serving:
        said = fetching(serving.url).communicate()[1].decode()
    assert "could not be downloaded" in said
    assert "--base-url" in said


def test_too_little_space_is_said_before_downloading(cache, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=10**9))
    with pytest.raises(tk.ModelError, match="8.0 GB of disk space.*1.0 GB is free.*--base-url"):
        tk.ask("graph TD; A-->B", "Why?")


def test_a_disk_that_fills_up_is_said(cache, monkeypatch):
    def full(target):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(download, "_build", full)
    with pytest.raises(tk.ModelError, match="disk is full.*TEXTFLOW_CACHE"):
        tk.ask("graph TD; A-->B", "Why?")

import base64
import io
import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from loopback import Loopback
from PIL import Image
from scripted import ScriptedModel, call

import textflow_kit as tk
from textflow_kit import bundled
from textflow_kit.models import local
from textflow_kit.models.model import Request, TooLongError, TransportError
from textflow_kit.models.recording import NotRecordedError

CHART = "graph TD; A-->B; A-->C;"


def says(text):
    return [{"role": "user", "content": text}]


def parrot():
    return ScriptedModel(lambda request: f"You said {request.messages[-1]['content']}")


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.delenv("TEXTFLOW_RECORD", raising=False)
    return tmp_path / "new" / "recording.jsonl"


@pytest.mark.parametrize(("dialect", "api"), [("gemini", "chat"), ("openai", "responses")])
def test_a_replayed_run_is_the_recorded_one(path, dialect, api):
    with Loopback(call("get_number_of_nodes"), "3", dialect=dialect) as server:
        model = tk.connect("m", base_url=server.url, api=api, temperature=1)
        model.context_tokens = 9000
        live = tk.ask(CHART, "How many?", model=tk.record(model, path), strategy="tools")
    replayed = tk.replay(path)
    again = tk.ask(CHART, "How many?", model=replayed, strategy="tools")
    assert (again.answer, again.steps, again.messages) == ("3", live.steps, live.messages)
    assert (replayed.name, replayed.settings, replayed.context_tokens) == (
        "m",
        model.settings,
        9000,
    )


@pytest.mark.parametrize(
    "near",
    [
        Request(says("Hello ")),
        Request(says("hello")),
        Request(says("Hello"), tool_choice="none"),
        Request(says("Hello"), [{"name": "owner"}]),
        Request([{"role": "system", "content": "Be brief."}, *says("Hello")]),
    ],
)
def test_a_near_match_is_an_error_that_says_how_to_go_live(path, near):
    tk.record(parrot(), path).reply(says("Hello"))
    with pytest.raises(NotRecordedError, match=r"tk\.connect\(\)"):
        tk.replay(path).send(near)


def test_a_version_1_file_replays(path):
    path.parent.mkdir()
    path.write_bytes(
        b'{"format":"textflow-recording","version":1,"model":"m","settings":{},"context_tokens":8}\r\n'
        b'{"request":"1c25be59798973a12aa5214b9f605f42",'
        b'"hint":"Hello","reply":{"message":{"role":"assistant",'
        b'"content":"Hi"},"text":"Hi","tool_calls":[],"finish":"done","usage":{"input_tokens":5,'
        b'"output_tokens":1,"cached_tokens":null,"cache_write_tokens":null,"reasoning_tokens":null},'
        b'"cost":0.25,"seconds":1.5}}\r\n'
    )
    reply = tk.replay(path).reply(says("Hello"))
    assert (reply.text, reply.usage.input_tokens, reply.cost, reply.seconds) == ("Hi", 5, 0.25, 1.5)


def test_recording_goes_on_after_a_crash_at_any_byte(path):
    first = tk.record(parrot(), path)
    for text in "aé":
        first.reply(says(text))
    whole = path.read_bytes()
    ends = [index for index, byte in enumerate(whole) if byte == ord("\n")][1:]
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        model = parrot()
        recorder = tk.record(model, path)
        for text in "aéc":
            recorder.reply(says(text))
        assert len(model.requests) == 3 - sum(end <= size for end in ends)
        replayed = tk.replay(path)
        assert [replayed.reply(says(text)).text[-1] for text in "aéc"] == list("aéc")


def test_threads_and_recorders_agree_on_one_reply_for_each_request(path):
    numbers = itertools.count()
    model = ScriptedModel(lambda _: str(next(numbers)))
    recorders = [tk.record(model, path), tk.record(model, path)]
    with ThreadPoolExecutor(8) as pool:
        texts = list(pool.map(lambda n: recorders[n % 2].reply(says(str(n // 8))).text, range(160)))
    replayed = tk.replay(path)
    assert texts == [replayed.reply(says(str(n // 8))).text for n in range(160)]


def test_too_long_is_recorded_and_a_lost_request_is_not(path):
    recorder = tk.record(ScriptedModel(TransportError("Lost."), TooLongError("Too long.")), path)
    for model, error in [(recorder, TransportError), (recorder, TooLongError)]:
        with pytest.raises(error):
            model.reply(says("Hello"))
    with pytest.raises(TooLongError, match="Too long."):
        tk.replay(path).reply(says("Hello"))


def test_changing_a_reply_does_not_change_the_recording(path):
    recorder = tk.record(parrot(), path)
    recorder.reply(says("a")).message["content"] = "Changed"
    assert recorder.reply(says("a")).message["content"] == "You said a"


def test_an_image_is_matched_by_its_pixels_and_not_stored(path):
    def showing(colour, level):
        Image.new("RGB", (900, 900), colour).save(file := io.BytesIO(), "PNG", compress_level=level)
        url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
        return says([{"type": "image_url", "image_url": {"url": url}}])

    tk.record(ScriptedModel("Red"), path).reply(showing("red", 0))
    assert path.stat().st_size < 1000
    assert tk.replay(path).reply(showing("red", 9)).text == "Red"
    with pytest.raises(NotRecordedError):
        tk.replay(path).reply(showing("blue", 0))


def test_two_models_never_share_a_file(path):
    tk.record(parrot(), path).reply(says("a"))
    with pytest.raises(tk.ModelError, match="recording of scripted"):
        tk.record(ScriptedModel(name="other"), path)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("My notes\n", "not a recording"),
        ('{"key": "a"}\n', "not a recording"),
        (json.dumps({"format": "textflow-recording", "version": 2}), "newer"),
    ],
)
def test_another_kind_of_file_is_refused_and_left_alone(path, content, words):
    path.parent.mkdir()
    path.write_bytes(content.encode())
    for use in (tk.replay, lambda path: tk.record(parrot(), path)):
        with pytest.raises(tk.ModelError, match=words):
            use(path)
    assert path.read_bytes() == content.encode()


def test_a_missing_recording_says_how_to_make_one(path):
    with pytest.raises(tk.ModelError, match="tk.record"):
        tk.replay(path)


def test_the_environment_turns_a_bare_replay_into_a_recording(path, monkeypatch):
    monkeypatch.setattr(local, "LocalModel", parrot)
    monkeypatch.setattr(bundled, "DATA", path.parent)
    with monkeypatch.context() as recording:
        recording.setenv("TEXTFLOW_RECORD", str(path))
        tk.replay().reply(says("a"))
        with pytest.raises(NotRecordedError):
            tk.replay(path).reply(says("b"))
    assert tk.connect("replay").reply(says("a")).text == "You said a"

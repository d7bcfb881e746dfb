"""What a listener hears of charges and waits, and what a model is called."""

import random
from contextlib import suppress

import pytest
from loopback import DROP, Loopback, Raw, Say, error
from scripted import ScriptedModel

import textflow_kit as tk
from textflow_kit.models import endpoint
from textflow_kit.models.model import UNKNOWN_USAGE, Charge, Wait, listening

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_WAIT", 0.0001)


def heard(model, kind=Charge):
    events = []
    with listening(events.append), suppress(tk.ModelError):
        model.reply(HELLO)
    return [event for event in events if isinstance(event, kind)]


@pytest.mark.parametrize("seed", range(3))
def test_the_charges_add_up_to_a_faulty_servers_own_bill(seed):
    dice, bill = random.Random(seed), []

    def script(_):
        usage = {"prompt_tokens": 9, "completion_tokens": 1, "cost": dice.randrange(1, 100)}
        billed = [
            Raw({"choices": [{"message": {"content": "Hi"}}], "usage": usage}),
            Raw({"choices": [], "usage": usage}),
            Raw({"error": {"code": 502}, "usage": usage}),
            Raw({"error": {"code": "bio_policy"}, "usage": usage}),
            Raw({"error": {"code": "context_length_exceeded"}, "usage": usage}, 400),
        ]
        line = dice.choice([*billed, error(429), error(500), error(400)])
        if line in billed:
            bill.append(usage["cost"])
        return line

    with Loopback(script) as server:
        model = tk.connect("m", base_url=server.url, retries=1)
        assert [charge.cost for _ in range(20) for charge in heard(model)] == bill


@pytest.mark.parametrize("line", [DROP, error(400, code="content_filter")])
def test_an_attempt_that_may_be_billed_without_usage_is_an_unknown_charge(line):
    with Loopback(line) as server:
        model = tk.connect("m", base_url=server.url, retries=0)
        assert heard(model) == [Charge(UNKNOWN_USAGE, None)]
    assert heard(model) == []  # nobody is there now


def test_a_users_model_is_charged_once_and_its_recording_is_told_apart(tmp_path):
    recorder = tk.record(ScriptedModel("Hi"), tmp_path / "tape.jsonl")
    paid, replayed = (Charge(tk.Usage(100, 10), None, each) for each in (False, True))
    assert heard(ScriptedModel("Hi")) == heard(recorder) == [paid]
    assert heard(recorder) == heard(tk.replay(tmp_path / "tape.jsonl")) == [replayed]


def test_a_model_around_an_endpoint_prices_its_attempts():
    class Priced(tk.Model):
        name = "priced"

        def send(self, request):
            return tk.connect("m", base_url=server.url).send(request)

        def price(self, usage):
            return usage.input_tokens / 10

    with Loopback(Say("Hi", usage=(50, 1))) as server:
        assert [charge.cost for charge in heard(Priced())] == [5]


def test_a_wait_says_why_and_for_how_long():
    with Loopback(error(429), "Hi") as server:
        [wait] = heard(tk.connect("m", base_url=server.url), Wait)
    assert str(wait) == "rate limited, again in 1 s"


def test_a_label_is_never_sent_and_leaves_the_given_model_alone():
    with Loopback("Hi") as server:
        hot = tk.connect("m", base_url=server.url, label="hot")
        hot.reply(HELLO)
    assert "hot" not in f"{server.requests[0].body} {hot.settings}"
    assert (hot.name, tk.connect(hot, label="cold").label, hot.label) == ("m", "cold", "hot")
    assert ScriptedModel().label == "scripted"

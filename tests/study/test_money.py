"""Budgets and reports, against a loopback server that keeps its own bill."""

import random
import threading
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from loopback import DROP, Loopback, Raw, Say, call, error
from PIL import Image
from scripted import ScriptedModel
from studies import about, chain, chains

import textflow_kit as tk
from textflow_kit.models.endpoint import Endpoint
from textflow_kit.models.model import ModelError

pytestmark = pytest.mark.filterwarnings("ignore:Stopped at the budget")
SOON = {"retry-after-ms": "1"}
NO_QUOTA = error(429, "Pay up", code="insufficient_quota")


class Shop(Endpoint):
    """A dollar for a thousand tokens of reply. The prompt is free."""

    def __init__(self, server, **options):
        super().__init__("shop", base_url=server.url, **options)

    def price(self, usage):
        return usage.output_tokens / 1000 if usage.known else None


class Till:
    """A script for the server. `decide(request)` gives the tokens to bill, and what goes wrong."""

    def __init__(self, decide):
        self.decide, self.bills = decide, []

    def __call__(self, request):
        tokens, fault = self.decide(request)
        if isinstance(fault, Raw):
            return fault
        self.bills.append((request, tokens / 1000, fault))
        usage = {"prompt_tokens": 500, "completion_tokens": tokens}
        if fault == "no message":
            return Raw({"choices": [], "usage": usage}, headers=SOON)
        if fault == "no usage":
            return Raw({"choices": [{"message": {"role": "assistant", "content": "3"}}]})
        if fault == "dropped":
            return DROP
        first = request.tools and request.messages[-1]["role"] != "tool"
        calls = [call("get_number_of_nodes")] if first else []
        return Say(None if first else "3", calls, usage=(request.size, tokens))

    @property
    def total(self):
        return sum(dollars for _, dollars, _ in self.bills)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("textflow_kit.models.endpoint.FIRST_WAIT", 0.001)


def reported(folder):
    study = tk.load_study(folder)
    tables = study.summary(), study.overheads()
    return [sum(table[name].sum() for table in tables) for name in ("cost", "unmetered")]


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.sampled_from([1, 4, 64]), st.floats(0.01, 1.5), st.booleans())
@example(seed=0, concurrency=64, budget=0.12, hides=False)
@example(seed=1, concurrency=64, budget=0.04, hides=False)
def test_the_record_is_the_servers_bill_and_a_budget_is_passed_by_one_question_at_most(
    tmp_path_factory, seed, concurrency, budget, hides
):
    dice, out = random.Random(seed), tmp_path_factory.mktemp("study")
    faults = ["no message", error(500, headers=SOON), error(429, headers=SOON), *[None] * 12]
    faults += ["no usage", "dropped"] * hides

    def decide(request):
        """Later charts and tools are far dearer. A hidden bill is no dearer than the cheapest."""
        fault = NO_QUOTA if dice.random() < 0.01 else dice.choice(faults)
        dear = request.tools or about(request) > "c5"
        return 1 if fault in ("no usage", "dropped") or not dear else dice.randint(1, 40), fault

    with Loopback(till := Till(decide), latency=0.01 * (concurrency > 4)) as server:
        for _ in range(3):
            first = len(till.bills)
            with suppress(ModelError):
                model = Shop(server, retries=1, max_tokens=50)
                pace = {"concurrency": concurrency, "max_cost": budget, "progress": False}
                tk.run_study(chains(4, 6), model, ["plain", "tools"], out, **pace)
            questions = {}
            for request, dollars, _ in till.bills[first:]:
                name = about(request), bool(request.tools)
                questions[name] = questions.get(name, 0) + dollars
            assert not questions or till.total - max(questions.values()) < budget + 1e-9

    hidden = [dollars for _, dollars, fault in till.bills if fault in ("no usage", "dropped")]
    assert reported(out) == pytest.approx([till.total - sum(hidden), len(hidden)])


def test_a_wide_budget_leaves_the_concurrency_alone(tmp_path):
    together = threading.Barrier(8, timeout=20)

    def decide(request):
        if about(request) >= "c4":
            together.wait()
        return 1, None

    with Loopback(Till(decide)) as server:
        study = tk.run_study(chains(2, 8), Shop(server), "plain", tmp_path, max_cost=500)
    assert set(study.runs["outcome"]) == {"answered"}


def test_questions_that_fail_halfway_are_paid_from_the_budget_on_every_run(tmp_path):
    till = Till(lambda request: (1000, error(500) if len(request.messages) > 2 else None))
    with Loopback(till) as server:
        for _ in range(4):
            tk.run_study(chains(1, 5), Shop(server, retries=0), "tools", tmp_path, max_cost=10)
    assert till.total == tk.load_study(tmp_path).runs["cost"].sum() == 10


def test_a_stop_counts_and_keeps_what_was_under_way(tmp_path):
    together, refused = threading.Barrier(12, timeout=20), threading.Event()

    class Watched(Shop):
        def interrupt(self):
            refused.set()

    def decide(request):
        together.wait()
        if about(request) == "c3/1":
            return 0, NO_QUOTA
        assert refused.wait(20)
        return 1000, None

    for strategy, answers, job in ("plain", 11, []), ("tools", 0, ["unfinished"]):
        refused.clear()
        with Loopback(till := Till(decide)) as server, pytest.raises(ModelError, match="Pay up"):
            tk.run_study(
                chains(3, 4), Watched(server), strategy, tmp_path / strategy, concurrency=12
            )
        study = tk.load_study(tmp_path / strategy)
        assert (len(study.runs), study.overheads()["job"].tolist()) == (answers, job)
        assert reported(study.path) == [till.total, 0] == [11, 0]


def test_requests_that_ctrl_c_cut_off_are_on_record(tmp_path):
    together, ended = threading.Barrier(3, timeout=20), threading.Event()

    def script(request):
        together.wait()
        return KeyboardInterrupt() if about(request) == "c3/1" else str(ended.wait(20))

    with pytest.raises(KeyboardInterrupt):
        tk.run_study(chains(1, 3), ScriptedModel(script), "plain", tmp_path)
    ended.set()
    assert tk.load_study(tmp_path).overheads()["unmetered"].tolist() == [2]


def test_a_refusal_leaves_the_other_costs_standing_and_blocks_no_judge(tmp_path):
    filtered = error(400, "The prompt was filtered.", code="content_filter")
    till = Till(lambda request: (1000, filtered if about(request) == "c3/1" else None))
    with Loopback(till) as server:
        study = tk.run_study(chains(), Shop(server), "plain", tmp_path)
        assert study.summary()[["cost", "output_tokens"]].values.tolist() == [[5, 1000]]
        assert "at least $5.00" in study.report()
    with Loopback(filtered, *[Say("Correct", usage=(9, 1))] * 5) as server:
        for budget in 0.0025, 1:
            study.judge(Shop(server), 1, everything=True, max_cost=budget, progress=False)
            server.script = [lambda _: Say("Correct", usage=(9, 1))]
    assert study.summary()["correct"].tolist() == [5]
    assert study.overheads()[["cost", "unmetered"]].values.tolist() == [[0.005, 1]]


def test_a_pictures_failed_attempts_are_counted(tmp_path):
    Image.new("RGB", (50, 50), "red").save(tmp_path / "c3.png")
    dataset, file = replace(chains(1, 1), images={"c3": tmp_path / "c3.png"}), tmp_path / "eye.json"
    nonsense, chart = (Say(text, usage=(9, 1000)) for text in ("Sorry", chain(3)))
    with Loopback(nonsense, error(500), chart) as server:
        with pytest.raises(ModelError, match="no reply"):
            tk.textualize_dataset(dataset, Shop(server, retries=0), out=file)
        tk.textualize_dataset(dataset, Shop(server), out=file, max_cost=1)
        assert len(server.requests) == 2
        tk.textualize_dataset(dataset, Shop(server), out=file)
    study = tk.run_study(dataset, ScriptedModel("3"), "plain", tmp_path / "out", readings=file)
    assert study.overheads()[["job", "cost"]].values.tolist() == [["reading", 2]]


def test_a_model_that_a_tool_asks_is_counted(tmp_path):
    def consult() -> str:
        "Ask an expert."
        return Shop(expert).reply([{"role": "user", "content": "Well?"}]).text

    with (
        Loopback(Say("3", usage=(9, 2000))) as expert,
        Loopback(
            Say(calls=[call("consult")], usage=(8, 1000)), Say("3", usage=(9, 1000))
        ) as server,
    ):
        study = tk.run_study(chains(1, 1), Shop(server), "tools", tmp_path, tools=[consult])
    assert study.runs["cost"].tolist() == [4]


def test_a_price_put_on_a_free_recording_is_counted(tmp_path):
    free = tk.Reply({"role": "assistant", "content": "3"}, "3", usage=tk.Usage(9, 1), cost=0.0)
    tk.run_study(chains(), tk.record(ScriptedModel(lambda _: free), tmp_path / "tape"), "plain")

    class Billed(tk.Model):
        name = "billed"

        def price(self, usage):
            return 1.0

        def send(self, request):
            return replace(tk.replay(tmp_path / "tape").send(request), cost=1.0)

    study = tk.run_study(chains(), Billed(), "plain", tmp_path / "out", max_cost=2)
    assert study.runs["cost"].tolist() == [1, 1]


def test_a_model_that_a_scorer_asks_is_counted(tmp_path):
    with Loopback(till := Till(lambda _: (10, None))) as server:

        def scorer(response, question):
            return Shop(server).reply([{"role": "user", "content": response}]).text == "3"

        options = {"scorer": scorer, "max_cost": 0.05, "progress": False}
        tk.run_study(chains(4, 6), Shop(server), "plain", tmp_path, **options)
    assert till.total < 0.05 + 0.02
    assert reported(tmp_path) == pytest.approx([till.total, 0])

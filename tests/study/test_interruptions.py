"""The real command in a process of its own, against a loopback server, with things going wrong."""

import random
import re
import signal
import sys
import threading
import time
from collections import defaultdict

import pytest
from loopback import Hang, Loopback, error, faulty, one_call_then_answer
from studies import asked, chains, stored, textflow, textflow_process

from textflow_kit.study.store import Store

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def command(folder, server, *more):
    return [
        *("run", "--dataset", folder / "chains", "--out", folder / "out"),
        *("--strategy", "textflow", "--model", "any", "--base-url", server.url, *more),
    ]


def about(request):
    return re.search(r"How many nodes are there\? \(c\d+/\d+\)", str(request.messages))[0]


@posix
def test_a_second_run_is_refused_and_ctrl_c_does_not_wait_for_a_hung_request(tmp_path):
    chains().save(tmp_path / "chains")
    hung, mended = threading.Event(), threading.Event()

    def script(request):
        if "c4/2" in about(request) and not mended.is_set():
            hung.set()
            return Hang()
        return one_call_then_answer(request)

    with Loopback(script) as server:
        arguments = command(tmp_path, server, "--concurrency", 1)
        # A test run in the background would pass on its deafness to Ctrl-C.
        listen = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
        with textflow_process(*arguments, preexec_fn=listen) as first:
            assert hung.wait(60)
            second = textflow(*arguments)
            first.send_signal(signal.SIGINT)
            message = first.communicate(timeout=60)[1]
        assert (second.exit_code, "Another run is writing" in second.stderr) == (1, True)
        assert first.returncode == 130
        assert message.endswith("The same command goes on from here.\n")
        assert len(stored(tmp_path / "out")) == 3
        mended.set()
        assert textflow(*arguments).exit_code == 0
        assert len(server.answered) == 2 * len(stored(tmp_path / "out")) == 12


@posix
def test_a_full_disk_stops_the_run_and_loses_only_what_was_in_flight(tmp_path):
    import resource

    chains(3, 10).save(tmp_path / "chains")
    with Loopback() as server:
        arguments = command(tmp_path, server, "--concurrency", 2)
        small = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))  # noqa: E731
        with textflow_process(*arguments, preexec_fn=small) as process:
            message = process.communicate(timeout=60)[1]
        assert process.returncode == 1
        assert re.search(r"Error: .*transcripts.jsonl'\n$", message)
        assert 0 < len(stored(tmp_path / "out")) < 30
        assert textflow(*arguments).exit_code == 0
        assert len(stored(tmp_path / "out")) == 30
        assert len(server.answered) <= 2 * (30 + 2)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (error(401, "Incorrect API key"), "API key"),
        (error(429, "Pay up", code="insufficient_quota"), "Pay up"),
    ],
)
def test_a_bad_key_or_no_quota_stops_at_once(tmp_path, answer, cause):
    chains(3, 20).save(tmp_path / "chains")
    with Loopback(lambda _: answer) as server:
        result = textflow(*command(tmp_path, server, "--concurrency", 4))
    assert (result.exit_code, cause in result.stderr) == (1, True)
    assert len(server.requests) <= 4
    assert stored(tmp_path / "out") == []


def test_a_rate_limit_is_waited_out_and_no_key_is_stored(tmp_path, monkeypatch):
    chains(1, 1).save(tmp_path / "chains")
    monkeypatch.setenv("TEXTFLOW_API_KEY", "sk-very-secret")
    busy = error(429, headers={"retry-after-ms": "1"})
    with Loopback(*[busy] * 6, "3", key="sk-very-secret") as server:
        assert textflow(*command(tmp_path, server)).exit_code == 0
    assert [row["correct"] for row in stored(tmp_path / "out")] == [True]
    assert not any(b"very-secret" in file.read_bytes() for file in (tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("each", "kills", "width"), [(3, 2, 16), pytest.param(500, 12, 64, marks=pytest.mark.stress)]
)
def test_faults_and_kills_leave_each_question_once_with_its_own_usage(tmp_path, each, kills, width):
    dataset, out, dice = chains(20, each), tmp_path / "out", random.Random(0)
    dataset.save(tmp_path / "chains")
    kept_by = []  # at each kill, how many requests had come, and which answers were stored
    with Loopback(faulty(one_call_then_answer, rate=0.1, hang=2)) as server:
        arguments = command(
            tmp_path, server, "--concurrency", width, "--retries", 1, "--timeout", 1.5
        )
        for moment in sorted(dice.sample(range(1, int(len(dataset) * 1.6)), kills)):
            with textflow_process(*arguments) as process:
                while len(server.answered) < moment and process.poll() is None:
                    time.sleep(0.002)
                process.kill()
            kept = {row["question"] for row in Store(out).rows() if row["outcome"] == "answered"}
            kept_by.append((len(server.requests), kept))
        for _ in range(10):
            if (result := textflow(*arguments)).exit_code == 0:
                break

    rows = stored(out)
    assert result.exit_code == 0, result.stderr
    questions = list(map(about, server.requests))
    assert all(kept.isdisjoint(questions[count:]) for count, kept in kept_by)
    assert len(rows) == len({asked(row) for row in rows}) == len(dataset)
    assert all(row["correct"] for row in rows)
    usages = defaultdict(dict)
    for request in server.answered:
        usages[about(request)].setdefault(len(request.messages), []).append(request.usage)
    for row in rows:
        firsts, seconds = usages[row["question"]].values()
        sums = {(a + c, b + d) for a, b in firsts for c, d in seconds}
        assert (row["input_tokens"], row["output_tokens"]) in sums
    study = Store(out)
    assert all(study.run(row).answer == row["response"] for row in rows)

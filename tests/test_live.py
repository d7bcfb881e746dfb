"""The real embedded model. Run with `pytest -m live`."""

import json
import subprocess
import sys
import time

import psutil
import pytest
from jupyter_client.manager import start_new_kernel

import textflow_kit as tk
from textflow_kit.bundled import example_files
from textflow_kit.models import download

pytestmark = pytest.mark.live


@pytest.fixture(scope="module", autouse=True)
def downloaded():
    try:
        download.fetch(tk.connect().source)
    except download.DownloadError as error:
        if "huggingface.co refused" not in str(error):
            raise
        pytest.skip(f"THE REAL MODEL WAS NOT TESTED: {error}")


def test_the_command_answers_and_shows_its_call():
    asked = [str(example_files()["orders"]), "Does Ship parcel come right after Pack items?"]
    said = subprocess.run(
        [sys.executable, "-m", "textflow_kit", "ask", *asked], capture_output=True, encoding="utf-8"
    )
    assert (said.returncode, said.stderr) == (0, "")
    assert "Call      has_edge(" in said.stdout
    assert "Answer    Yes" in said.stdout


def test_the_classic_loop_calls_a_tool_and_uses_its_result():
    run = tk.ask(tk.example("orders"), "How many edges are there?", strategy="textflow")
    assert run.steps[0].calls[0].name == "get_number_of_edges"
    assert tk.match(run.answer, "9", run.question), json.dumps(run.messages)


@pytest.mark.filterwarnings("error:.*dropping messages")
def test_a_users_tool_is_called():
    @tk.tool
    def owner(step: str) -> str:
        """Who is responsible for a step."""
        return "The warehouse team"

    run = tk.ask(tk.example("orders"), "Who is responsible for Pack items?", tools=[owner])
    assert "warehouse team" in run.answer.lower()


def test_a_huge_chart_gets_the_right_count():
    run = tk.ask(tk.random_chart(10_000, seed=1), "How many boxes are in the chart?")
    assert tk.match(run.answer, "10000", run.question), run


def test_the_model_chains_two_calls_and_takes_a_follow_up():
    run = tk.ask(tk.example("orders"), "How many arrows leave the step after Charge card?")
    assert [[call.name for call in step.calls] for step in run.steps[:2]] == [
        *(["get_next"], ["get_degree"])
    ]
    assert tk.match(run.answer, "2", run.question), run
    first = tk.ask(tk.example("orders"), "What comes after Pack items?")
    assert "Order delivered" in first.ask("And after that?").answer


def test_restarting_a_busy_kernel_leaves_no_process_or_port():
    manager, client = start_new_kernel()
    try:
        kernel = psutil.Process(manager.provisioner.pid)
        client.execute_interactive("import textflow_kit as tk; tk.example().draw().svg", timeout=60)
        before = {each.laddr for each in kernel.net_connections() if each.status == "LISTEN"}
        client.execute("tk.ask(tk.example('warehouse'), 'Why?', strategy='tools')")
        deadline, ports = time.monotonic() + 60, set()
        while not ports and time.monotonic() < deadline:
            time.sleep(0.5)
            ports = {c.laddr for c in kernel.net_connections() if c.status == "LISTEN"} - before
        assert ports
        time.sleep(3)
        family = [kernel, *kernel.children(recursive=True)]
        manager.restart_kernel()
        _, alive = psutil.wait_procs(family, timeout=15)
        assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
        assert not ports & {c.laddr for c in psutil.net_connections() if c.status == "LISTEN"}
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)

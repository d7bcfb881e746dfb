"""The widgets in real JupyterLab, worked with the mouse and the keyboard."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from jupyter import CHROMIUM, chromium, command, jupyterlab, open_notebook, write_notebook
from loopback import Loopback, error

pytestmark = pytest.mark.browser

SCRIPT, IMAGE = "<script>window.ran=1</script>", "<img src=x onerror=window.ran=1>"
CAKE = "graph TD\nA[Mix] --> B{Smooth?}\nB -->|Yes| C[Bake]\nB -->|No| A"
CHART = f'digraph {{ a [label="{SCRIPT}"]; b [label="{IMAGE}"]; a -> b -> c }}'
CELLS = [
    f"""
import os, pathlib, time
os.environ.update(TEXTFLOW_CACHE="cache", HF_ENDPOINT="HUB", HF_HUB_OFFLINE="0")
import textflow_kit as tk
from scripted import ScriptedModel, call

def say(request):
    while "Slowly" in str(request.messages) and not pathlib.Path("go").exists():
        time.sleep(0.05)
    if request.tools and len(request.messages) == 2:
        return call("get_shortest_path_length", source="a", target="c")
    return "2 arrows, for $5 or $6. " + {IMAGE!r}

model = ScriptedModel(say)
lab = tk.QuestionLab(model=[model, "hf:some/where/tiny.gguf"], strategies=["plain", "tools"])
lab
""",
    f"tk.ToolBench({CHART!r})",
    "tk.ResultsBrowser(tk.run_study(model=model, strategies='plain', limit=12, progress=False))",
    "print('The kernel counts', len(lab.runs), 'runs')",
    "tk.ToolBench(tk.example('warehouse'))",
]


class RefusingHub(BaseHTTPRequestHandler):
    may_answer = threading.Event()

    def do_HEAD(self):
        self.may_answer.wait(120)
        self.send_error(403)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def page(folder):
    assert CHROMIUM, "The browser tests need Chromium on PATH."
    hub = HTTPServer(("127.0.0.1", 0), RefusingHub)
    threading.Thread(target=hub.serve_forever, daemon=True).start()
    cells = [cell.replace('"HUB"', f'"http://127.0.0.1:{hub.server_port}"') for cell in CELLS]
    write_notebook(folder / "widgets.ipynb", *cells)
    with jupyterlab(folder) as url, chromium(height=4000) as page:
        open_notebook(page, url("widgets.ipynb"))
        page.get_by_text("The kernel counts 0 runs").wait_for()
        yield page
    RefusingHub.may_answer.set()
    hub.shutdown()


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    return expect


def panel(page, number):
    return page.locator(".jp-OutputArea-output > .tk-panel").nth(number)


def press(scope, caption):
    scope.locator("button:visible", has_text=caption).last.click()


def assert_all_is_text(page):
    assert page.locator(".tk-panel :is(img, script, mjx-container)").count() == 0
    assert page.evaluate("window.ran") is None


def test_paste_ask_step_and_save(page, folder, expect):
    lab = panel(page, 0)
    lab.locator("textarea").fill("graph TD\nA --> B[oops")
    expect(lab).to_contain_text("line 2")
    lab.locator("textarea").fill(CHART)
    expect(lab.locator("svg").first).to_contain_text("<script>")

    lab.get_by_placeholder("Type one").press_sequentially("How many arrows from a to c?")
    press(lab, "Ask")
    expect(lab.get_by_text(f"2 arrows, for $5 or $6. {IMAGE}")).to_have_count(2)
    expect(lab).to_contain_text("QuestionHow many arrows from a to c?")

    press(lab, "Step through")
    stepper = lab.locator(".tk-panel")
    for title in ("Request 1", "Reply 1"):
        expect(stepper).to_contain_text(title)
        press(stepper, "Next")
    expect(stepper).to_contain_text(f'"{SCRIPT}"')
    expect(stepper.locator("svg [fill='#ffe3a3']")).to_have_count(3)
    assert_all_is_text(page)

    lab.get_by_placeholder("if you know it").fill("2")
    press(lab, "Save as a data set")
    expect(lab).to_contain_text("Saved 1 question")
    assert (folder / "my-questions" / "questions.jsonl").exists()


def test_the_kernel_is_free_while_the_model_works_and_stop_stops(page, folder, expect):
    lab = panel(page, 0)
    lab.get_by_placeholder("Type one").fill("Slowly?")
    page.keyboard.press("Enter")
    expect(lab).to_contain_text("asking the model")

    cell = page.locator(".jp-CodeCell").nth(3)
    cell.locator(".cm-content").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text("print('Free:', lab.busy)")
    command(page, "notebook:run-cell")
    expect(cell.locator(".jp-OutputArea-output")).to_contain_text("Free: True")

    press(lab, "Stop")
    expect(lab.get_by_text("stopped")).to_have_count(2)
    (folder / "go").touch()
    expect(lab.get_by_text("2 arrows")).to_have_count(1)


def upload(page, file, content):
    file.write_text(content, encoding="utf-8-sig")
    with page.expect_file_chooser() as chooser:
        press(panel(page, 0), "Upload")
    chooser.value.set_files(file)


def test_upload_twice_and_a_document_with_two_charts(page, folder, expect):
    lab = panel(page, 0)
    for label in ("Crème", "Brûlée"):
        upload(page, folder / "up.mmd", f"graph TD\nA[{label}] --> B")
        expect(lab.locator("svg").first).to_contain_text(label)
    fenced = (f"```mermaid\ngraph TD\n{name} --> B\n```\n" for name in ("One", "Two"))
    upload(page, folder / "notes.md", "\n".join(fenced))
    expect(lab).to_contain_text("holds 2 charts")
    for name, label in [("notes.md, chart 2", "Two"), ("up.mmd", "Crème")]:
        lab.get_by_label("Chart", exact=True).select_option(name)
        expect(lab.locator("svg").first).to_contain_text(label)


def test_a_typo_in_a_tall_chart_is_reported_within_a_small_screen(page, expect):
    lab = panel(page, 0)
    tall = "graph TD\n" + "\n".join(f"step{n} --> step{n + 1}" for n in range(30))
    lab.locator("textarea").fill(tall)
    expect(lab.locator("svg").first).to_contain_text("step30")
    lab.locator("textarea").fill(tall + "[oops")
    message = lab.locator("pre", has_text="line 31").bounding_box()
    assert message["y"] + message["height"] - lab.bounding_box()["y"] < 300


def test_a_server_that_refuses_is_waited_for_in_view_and_its_key_stays_out(page, expect):
    lab = panel(page, 0)
    lab.locator("textarea").fill(CAKE)
    lab.get_by_label("Model").select_option("another model…")
    with Loopback(error(429, headers={"retry-after": "60"})) as server:
        lab.get_by_label("Name").fill("busy")
        lab.get_by_label("Base URL").fill(f"{server.url}?code=s3cret")
        lab.get_by_placeholder("Type one").fill("Is it busy?")
        press(lab, "Ask")
        expect(lab).to_contain_text(re.compile(r"rate limited, again in \d+ s · 0:0[2-9]"))
        expect(lab.get_by_label("Base URL")).to_have_value(f"{server.url}?code=[hidden]")
        press(lab, "Stop")
        expect(lab).not_to_contain_text("rate limited")
        assert len(server.requests) == 1


def test_the_first_download_waits_for_consent_and_says_why_it_failed(page, expect):
    lab = panel(page, 0)
    lab.locator("textarea").fill(CAKE)
    lab.get_by_label("Model").select_option("hf:some/where/tiny.gguf")
    lab.get_by_placeholder("Type one").fill("Is it here?")
    press(lab, "Ask")
    expect(lab).to_contain_text("This downloads some/where")
    press(lab, "Download and ask")
    expect(lab).to_contain_text("downloading the model")
    RefusingHub.may_answer.set()
    expect(lab.get_by_text("could not be downloaded")).to_have_count(2)


def test_a_lit_node_of_a_large_chart_is_in_view_at_full_size(page, expect):
    bench = panel(page, 3)
    bench.get_by_label("Tool").select_option("get_outdegree")
    for node in (bench.get_by_label("node").locator("option").nth(n).inner_text() for n in (-1, 0)):
        bench.get_by_label("node").select_option(node)
        expect(bench.locator(".tk-scroll")).to_contain_text(node)
        page.wait_for_timeout(1000)
        lit = bench.locator("svg [fill='#ffe3a3']").first.bounding_box()
        view = bench.locator(".tk-chart").bounding_box()
        assert lit["height"] > 35
        for start, size in [("x", "width"), ("y", "height")]:
            assert view[start] < lit[start] + lit[size] / 2 < view[start] + view[size]


def test_bench_and_results_browser(page, expect):
    bench, browser = panel(page, 1), panel(page, 2)
    bench.get_by_label("Tool").select_option("get_direct_successors")
    expect(bench).to_contain_text(f'"{IMAGE}"')
    bench.get_by_label("Tool").select_option("search_labels")
    expect(bench).to_contain_text("Fill in the arguments")

    press(browser, "Next page")
    expect(browser).to_contain_text("Runs 9 to 12 of 12")
    browser.locator(".tk-results button").first.click()
    expect(browser.locator(".tk-panel")).to_contain_text("Request 1")
    assert_all_is_text(page)


def test_the_work_is_back_after_a_restart(page, expect):
    lab = panel(page, 0)
    lab.locator("textarea").fill(CAKE + "\nC --> D[Cool]")
    for question, answer in [("Is it cooled?", "Yes"), ("Is it iced?", "No")]:
        lab.get_by_placeholder("Type one").fill(question)
        page.keyboard.press("Tab")
        expect(lab).to_contain_text(question)
        page.keyboard.type(answer)
        page.keyboard.press("Tab")
    expect(lab.get_by_placeholder("true answer", exact=True).last).to_have_value("No")
    advice = page.get_by_text("QuestionLab: if you see no controls")
    expect(advice).to_be_hidden()

    command(page, "docmanager:save")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.restart()")
    open_notebook(page, page.url, run=False)
    expect(advice).to_be_visible()
    command(page, "notebook:run-all-cells")
    expect(lab).to_contain_text("Your earlier work is back")
    expect(lab.locator("textarea")).to_have_value(CAKE + "\nC --> D[Cool]")
    expect(lab.get_by_placeholder("true answer", exact=True).nth(-2)).to_have_value("Yes")

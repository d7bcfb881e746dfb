"""The widgets in real JupyterLab, worked with the mouse and the keyboard."""

import pytest
from jupyter import CHROMIUM, chromium, command, jupyterlab, open_notebook, write_notebook

pytestmark = pytest.mark.browser

SCRIPT, IMAGE = "<script>window.ran=1</script>", "<img src=x onerror=window.ran=1>"
CHART = f'digraph {{ a [label="{SCRIPT}"]; b [label="{IMAGE}"]; a -> b -> c }}'
CELLS = [
    f"""
import pathlib, time
import textflow_kit as tk
from scripted import ScriptedModel, call

def say(request):
    while "Slowly" in str(request.messages) and not pathlib.Path("go").exists():
        time.sleep(0.05)
    if request.tools and len(request.messages) == 2:
        return call("get_path", source="a", target="c")
    return "2 arrows, for $5 or $6. " + {IMAGE!r}

model = ScriptedModel(say)
lab = tk.QuestionLab(model=model, strategies=["plain", "tools"])
lab
""",
    f"tk.ToolBench({CHART!r})",
    "tk.ResultsBrowser(tk.run_study(model=model, strategies='plain', limit=12, progress=False))",
    "print('The kernel counts', len(lab.runs), 'runs')",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def page(folder):
    assert CHROMIUM, "The browser tests need Chromium on PATH."
    write_notebook(folder / "widgets.ipynb", *CELLS)
    with jupyterlab(folder) as url, chromium(height=4000) as page:
        open_notebook(page, url("widgets.ipynb"))
        page.get_by_text("The kernel counts 0 runs").wait_for()
        yield page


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
    expect(stepper).to_contain_text(f'"{SCRIPT}" -> "{IMAGE}"')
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


def test_upload_twice(page, folder, expect):
    lab = panel(page, 0)
    for label in ("Crème", "Brûlée"):
        (folder / "up.mmd").write_text(f"graph TD\nA[{label}] --> B", encoding="utf-8-sig")
        with page.expect_file_chooser() as chooser:
            press(lab, "Upload")
        chooser.value.set_files(folder / "up.mmd")
        expect(lab.locator("svg").first).to_contain_text(label)


def test_bench_and_results_browser(page, expect):
    bench, browser = panel(page, 1), panel(page, 2)
    bench.get_by_label("Tool").select_option("get_direct_successors")
    expect(bench).to_contain_text(f'"{IMAGE}" is directly after "{SCRIPT}"')

    press(browser, "Next page")
    expect(browser).to_contain_text("Runs 9 to 12 of 12")
    browser.locator(".tk-result button").first.click()
    expect(browser.locator(".tk-panel")).to_contain_text("Request 1")
    assert_all_is_text(page)

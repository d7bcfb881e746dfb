"""Real JupyterLab on loopback, started by `textflow notebooks`, in headless Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# The command itself, with the folder's own notebooks standing for the bundled ones.
COMMAND = """
import pathlib, sys
from textflow_kit import bundled, cli
bundled.NOTEBOOKS = pathlib.Path(sys.argv[2])
cli.main()
"""


def write_notebook(path, *cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(cell.strip()) for cell in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)


@contextmanager
def jupyterlab(folder):
    """Serves `folder`, which holds a notebook, and yields a function from its name to its URL."""
    with tempfile.TemporaryDirectory() as home:
        token = secrets.token_hex()
        places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        paths = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | dict.fromkeys(places, home)
        environment |= {"JUPYTER_TOKEN": token, "PYTHONPATH": os.pathsep.join(paths)}
        options = [
            *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
            *("--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"),
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ]
        log = Path(home, "log")
        with log.open("wb") as output:
            server = subprocess.Popen(
                [sys.executable, "-c", COMMAND, "notebooks", str(folder), "--", *options],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            address = _address(Path(home), server, log)
            yield lambda name: f"{address}lab/tree/{name}?reset&token={token}"
        finally:
            server.terminate()
            server.wait(60)


def _address(home, server, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        if "is running at" in log.read_text(encoding="utf-8"):
            return json.loads(next(home.glob("jpserver-*.json")).read_bytes())["url"]
        time.sleep(0.2)
    raise RuntimeError(f"JupyterLab did not start:\n{log.read_text(encoding='utf-8')}")


@contextmanager
def chromium(width=1250, height=1600, **options):
    """Yields a page."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(90_000)
        yield page
        browser.close()


def command(page, name, **arguments):
    page.evaluate(
        "async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments]
    )


def open_notebook(page, url, run=True):
    page.goto(url)
    page.wait_for_function(
        """() => window.jupyterapp?.shell.currentWidget?.sessionContext
            ?.session?.kernel?.connectionStatus === 'connected'"""
    )
    page.evaluate("async () => { await jupyterapp.restored; jupyterapp.shell.collapseLeft() }")
    if run:
        command(page, "notebook:run-all-cells")

"""How long a new process takes, beside a bare `import networkx`. Wall time, the median of 9."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import textflow_kit as tk
from textflow_kit.bundled import DATA

PYTHON, TEXTFLOW = [sys.executable, "-c"], [sys.executable, "-m", "textflow_kit"]
CHART = str(DATA / "charts/orders.mmd")
QUESTION = "How many steps does it take to get from Order received to Ship parcel?"


def seconds(command, repeats=9):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.mmd")
        large.write_text(tk.random_chart(10_000, seed=3), encoding="utf-8")
        commands = {
            "`import networkx`": [*PYTHON, "import networkx"],
            "`import textflow_kit` and a first parse": [
                *PYTHON,
                f"import textflow_kit as tk; tk.load({CHART!r}).to_dict()",
            ],
            "`textflow --help`": [*TEXTFLOW, "--help"],
            "`textflow parse`": [*TEXTFLOW, "parse", CHART],
            "`textflow parse --json`, 10,000 nodes": [*TEXTFLOW, "parse", large, "--json"],
            "`textflow parse --draw`": [*TEXTFLOW, "parse", CHART, "--draw", f"{folder}/a.svg"],
            "`textflow ask`, replayed": [*TEXTFLOW, "ask", CHART, QUESTION, "--model", "replay"],
            "`textflow report`, the bundled study": [*TEXTFLOW, "report", DATA / "studies/bundled"],
        }
        times = {
            name: seconds(each, 3 if "report" in name else 9) for name, each in commands.items()
        }
    print("| process | ms | times `import networkx` |\n| --- | ---: | ---: |")
    for name, taken in times.items():
        print(f"| {name} | {1000 * taken:.0f} | {taken / times['`import networkx`']:.2f} |")


if __name__ == "__main__":
    main()

"""Time and peak memory to run, resume and report on a study, at two sizes ten times apart.

The model answers at once, so the figures are the kit's own. Ten such models answer each question.
Each stage is a fresh process, whose start and imports are included. Needs psutil.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import textflow_kit as tk

SIZES = 10_000, 100_000
MODELS, QUESTIONS_PER_CHART, NODES = 10, 50, 20


class Instant(tk.Model):
    def __init__(self, name):
        self.name = name

    def send(self, request):
        return tk.Reply({"role": "assistant", "content": "20"}, "20", usage=tk.Usage(300, 2))


def run(size, out):
    from textflow_kit.study.runner import Design

    keys = [f"chart{n}" for n in range(size // MODELS // QUESTIONS_PER_CHART)]
    questions = [
        tk.Question(key, str(n), "How many nodes are there?", str(NODES), "topological")
        for key in keys
        for n in range(QUESTIONS_PER_CHART)
    ]
    dataset = tk.Dataset("scale", questions, {key: tk.random_chart(NODES, key) for key in keys})
    models = [Instant(f"instant{n}") for n in range(MODELS)]
    Design(dataset, models, "plain").run(out, progress=False)


def report(size, out):
    study = tk.load_study(out)
    assert len(study.runs) == size and study.report()


STAGES = {"run": run, "resume": run, "report": report}


def measure(*arguments):
    """Wall seconds, CPU seconds and peak resident bytes of one stage."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, __file__, *arguments], stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        return time.perf_counter() - started, float(process.stdout.read()), peak


def main():
    print("| results | stage | wall time | CPU time | peak memory |")
    print("| ---: | --- | ---: | ---: | ---: |")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as out:
            for stage in STAGES:
                wall, cpu, peak = measure(stage, str(size), out)
                print(f"| {size:,} | {stage} | {wall:.1f} s | {cpu:.1f} s | {peak / 1e6:.0f} MB |")


if __name__ == "__main__":
    if sys.argv[1:]:
        STAGES[sys.argv[1]](int(sys.argv[2]), Path(sys.argv[3]))
        print(time.process_time())
    else:
        main()

"""Fuzzes the Mermaid reader with atheris: `python tests/fuzz_mermaid.py -max_total_time=60`."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
from random_mermaid import random_charts

with atheris.instrument_imports(include=["textflow_kit"]):
    from textflow_kit.charts import mermaid, parsing  # noqa: F401 (instrumented now, used later)


def read(data):
    text = data.decode("utf-8", "replace")
    with suppress(parsing.ParseError):
        chart = parsing.parse(text, "mermaid")
        assert set(chart.graph) == set(chart.nodes)
        if not chart.warnings:
            assert parsing.parse(text, "mermaid", strict=True).to_dict() == chart.to_dict()
    with suppress(parsing.ParseError):
        parsing.parse(text, "mermaid", strict=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as seeds:
        for number, text in enumerate(random_charts(seed=0, count=300)):
            Path(seeds, str(number)).write_bytes(text.encode())
        atheris.Setup([*sys.argv, "-max_len=600", "-timeout=5", seeds], read)
        atheris.Fuzz()

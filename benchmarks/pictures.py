"""How often tracing reads a picture rightly, on the pictures that were set aside.

    python benchmarks/pictures.py FOLDER [SET:VARIANT ...] [--tuned] [--readings FILE]

The pictures are drawn into FOLDER once (see picture_sets.py). Times are processor seconds.
"""

import json
import time
from dataclasses import replace
from pathlib import Path

import click
import pandas as pd
import picture_sets
from rapidfuzz import fuzz, process

import textflow_kit as tk
from textflow_kit.charts.shapes import mermaid_shape
from textflow_kit.textualizer import ReadingError


def letters(label):
    return "".join(filter(str.isalnum, label.casefold())) or label


def forgiven(label, truths):
    """The true label whose letters and digits are at least 80% like this one's, or else itself."""
    nearest = process.extractOne(
        label, truths, scorer=fuzz.ratio, processor=letters, score_cutoff=80
    )
    return nearest[0] if nearest and label not in truths else label


def compare_forgivingly(read, true):
    steps, branches = [n.label for n in true.nodes.values()], [e.label for e in true.edges]
    nodes = {id: n._replace(label=forgiven(n.label, steps)) for id, n in read.nodes.items()}
    edges = [edge._replace(label=forgiven(edge.label, branches)) for edge in read.edges]
    return tk.compare_charts(replace(read, nodes=nodes, edges=edges), true)


def judge(file, variant):
    picture, true = picture_sets.picture(file, variant), tk.parse(file.read_text("utf-8"))
    started = time.process_time()
    try:
        reading = tk.textualize(picture)
    except ReadingError:
        return {"refused": 1, "seconds": time.process_time() - started, "text": ""}
    row = {"seconds": time.process_time() - started, "text": reading.text}
    found = compare_forgivingly(reading.chart, true)
    if not found.exact:
        return row | {"wrong": 1}
    decisions = [
        (node.shape == "diam", mermaid_shape(true.nodes[found.matches[id]].shape) == "diam")
        for id, node in reading.chart.nodes.items()
    ]
    return row | {
        "right": 1,
        "to the letter": tk.compare_charts(reading.chart, true).exact,
        "decisions right": all(read == drawn for read, drawn in decisions),
    }


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.argument("chosen", nargs=-1)
@click.option("--tuned", is_flag=True, help="Read the two thirds that the reader was tuned on.")
@click.option("--readings", type=Path, help="Write FlowVQA's readings here, as {key: text}.")
def main(folder, chosen, tuned, readings):
    sets = picture_sets.draw_missing_sets(folder)
    variants = {name: ["png"] if "public" in name else ["png", "jpeg", "half"] for name in sets}
    counts = ["right", "refused", "wrong", "to the letter", "decisions right"]
    print(f"| pictures | number | {' | '.join(counts)} | median seconds |\n|{' --- |' * 8}")
    for group in chosen or [f"{name}:{variant}" for name in sets for variant in variants[name]]:
        name, variant = group.split(":")
        files = {file.stem: file for file in (folder / name).glob("*.txt")}
        aside = picture_sets.set_aside(files)
        keys = sorted(files.keys() - aside if tuned else aside)
        rows = pd.DataFrame([judge(files[key], variant) for key in keys], keys)
        totals = rows.reindex(columns=counts).astype(float).sum().astype(int)
        cells = [group, len(rows), *totals, f"{rows.seconds.median():.1f}"]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
        rows.to_csv(folder / f"{name}-{variant}.csv")
        if readings and group == "flowvqa:png":
            readings.write_text(json.dumps(rows.text.to_dict(), indent=2), "utf-8")


if __name__ == "__main__":
    main()

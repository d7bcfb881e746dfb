"""Reading Mermaid: `tk.parse(text).to_dict()` beside merman, in CPU time.

The FlowVQA row needs TEXTFLOW_CORPORA.
"""

import json
import os
import time
from pathlib import Path

import merman

import textflow_kit as tk


def generated(edges):
    lines = (f'n{n // 2} -->|"case {n}"| n{n + 1}["Step number {n + 1}"]' for n in range(edges))
    return "flowchart TD\n" + "\n".join(lines)


def workloads():
    """A name, some charts, and whether merman takes part."""
    if folder := os.environ.get("TEXTFLOW_CORPORA"):
        lines = (Path(folder) / "flowvqa/graphs.jsonl").read_bytes().splitlines()
        yield "a FlowVQA chart", [json.loads(line)["source"] for line in lines], True
    yield "10,000 edges", [generated(10_000)], True
    yield "100,000 edges", [generated(100_000)], False
    for edges in (10_000, 100_000):
        chain = "flowchart TD; " + "-->".join(f"n{n}" for n in range(edges + 1))
        yield f"{edges:,} edges in one chain", [chain], edges == 10_000


def milliseconds(read, texts, rounds=3):
    """For one chart, in the best of a few rounds."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        for text in texts:
            read(text)
        times.append(time.process_time() - start)
    return 1000 * min(times) / len(texts)


def main():
    peer = merman.Merman()
    print("| input | textflow-kit, ms | merman, ms | times faster |\n| --- | --: | --: | --: |")
    for name, texts, compared in workloads():
        ours = milliseconds(lambda text: tk.parse(text).to_dict(), texts)
        if compared:
            theirs = milliseconds(lambda text: json.loads(peer.parse_json(text, None)), texts)
            print(f"| {name} | {ours:.3g} | {theirs:,.2f} | {theirs / ours:.1f} |")
        else:
            print(f"| {name} | {ours:,.0f} | | |")


if __name__ == "__main__":
    main()

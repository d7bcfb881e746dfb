"""Reading DOT (beside pygraphviz and pydot) and PlantUML, and drawing.

Times are by the clock, because Graphviz works in a child process: use an idle machine.
"""

import time

import pydot
import pygraphviz

import textflow_kit as tk
from textflow_kit.charts.drawing import layout


def plantuml(blocks):
    """Five nodes and seven edges to a block."""
    block = (
        ":Receive parcel number {0};\nif (Is parcel {0} damaged?) then (yes)\n:Report it;\nendif\n"
        "repeat\n:Scan the label;\nrepeat while (Unreadable?) is (yes) not (no)\n"
    )
    return "@startuml\n" + "".join(map(block.format, range(blocks))) + "@enduml\n"


def with_pygraphviz(text):
    graph = pygraphviz.AGraph(string=text)
    return [dict(item.attr) for item in graph.nodes() + graph.edges()]


def milliseconds(work, *arguments, rounds=3):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return f"{1000 * min(times):,.1f}"


def draw_afresh(chart):
    layout.solve.cache_clear()
    return chart.draw()


def main():
    print("| reading | PlantUML, ms | DOT, ms | pygraphviz, ms | pydot, ms |")
    print("| --- | --: | --: | --: | --: |")
    for blocks in (5, 1430, 14_300):
        text = plantuml(blocks)
        chart = tk.parse(text)
        dot, rounds = chart.to_dot(), 1 if blocks > 2000 else 3
        jobs = [(tk.parse, text), (tk.parse, dot), (with_pygraphviz, dot)]
        cells = [milliseconds(*job, rounds=rounds) for job in jobs]
        cells.append(milliseconds(pydot.graph_from_dot_data, dot) if blocks < 10 else "")
        print(f"| {len(chart.edges):,} edges | {' | '.join(cells)} |")

    print("\n| drawing | SVG, ms | SVG with another highlight, ms | PNG, ms |")
    print("| --- | --: | --: | --: |")
    for blocks in (2, 10, 50, 2000):
        chart = tk.parse(plantuml(blocks))
        cells = [
            milliseconds(draw_afresh, chart),
            milliseconds(chart.draw, ["n2"]),
            milliseconds(lambda chart: draw_afresh(chart).png, chart),
        ]
        print(f"| {chart.draw().summary} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

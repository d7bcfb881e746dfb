"""Fuzzes the DOT and PlantUML readers: `python tests/fuzz_notations.py -max_total_time=60`."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["textflow_kit"]):
    from textflow_kit.charts.dot import read_dot
    from textflow_kit.charts.plantuml import read_plantuml
    from textflow_kit.errors import ParseError

SEEDS = [
    'digraph { subgraph cluster_a { label="\\G"; cluster_a; "%b" } /**/ {a,b} -> c:n [dir=back] }',
    'graph { a [shape=record label="<p>x|{y|\\N}"]; a -- b [label=<<b>&lt;</b><br/>>] # c\n}',
    "|#red|l|\nif (a) is (b) then\n:**c**\\n[[d e]]|\n(f) elseif (g)\n(A)\nelse\nkill\nendif",
    "partition p {\nrepeat :a;\nbreak\nbackward :b;\nrepeat while (c) not (d)\n-[hidden]-> e;\n}",
    "switch (a)\ncase (b)\nfork\nlabel c\nfork again\ngoto c\nend fork\nendswitch\nnote\nend note",
    "@startuml\nskinparam {\n}\n/'b'/\nwhile (<U+0041>) is (&#65;)\nstop\nendwhile (c)\n@enduml",
]


def read(data):
    text = data.decode("utf-8", "replace")
    with suppress(ParseError):
        chart = (read_dot if "graph" in text[:20] else read_plantuml)(text)
        places = {*chart.nodes, *(group.id for group in chart.subgraphs)}
        assert all(end in places for edge in chart.edges for end in edge[:2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as seeds:
        for number, text in enumerate(SEEDS):
            Path(seeds, str(number)).write_bytes(text.encode())
        atheris.Setup([*sys.argv, "-max_len=400", "-timeout=5", seeds], read)
        atheris.Fuzz()

"""Input past each stated limit is refused in a process with little memory and CPU time."""
# ruff: noqa: E501

import re
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.stress,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory"),
]

CAPPED = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_DATA, (700_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
import textflow_kit as tk
def many(pattern, count, between="\\n"): return between.join(map(pattern.format, range(count)))
def group(name, count): return f"subgraph {name}\\n" + many(name + "{}", count) + "\\nend\\n"
def sparse(path, size):
    with open(path, "wb") as file: file.truncate(size)
    return path
def blank(side):
    from PIL import Image
    Image.new("1", (side, side)).save("blank.png")
    return "blank.png"
try:
    eval(sys.argv[1])
except tk.TextflowError as error:
    print("refused:", str(error)[:300])
"""

PAST_THE_LIMIT = {
    "text": "tk.parse('graph TD;' + 'A-->B;' * 4_000_000)",
    "file": "tk.load(sparse('huge.mmd', 10**10))",
    "subgraphs": "tk.parse('graph TD\\n' + many('subgraph s{}', 10**5) + '\\nend' * 10**5)",
    "fan-out": "tk.parse('graph TD;' + many('a{}', 10**4, ' & ') + '-->' + many('b{}', 10**4, ' & '))",
    "links to subgraphs": "tk.parse('graph TD\\n' + group('a', 10**4) + group('b', 10**4) + 'a-->b').graph",
    "metadata": "tk.parse('graph TD; A@{ label: ' + '[' * 10**5 + ']' * 10**5 + ' }')",
    "DOT nesting": "tk.parse('digraph {' + '{' * 10**5 + 'a' + '}' * 10**5 + '}')",
    "DOT fan-out": "tk.parse('digraph {{' + many('a{}', 10**4) + '}->{' + many('b{}', 10**4) + '}}')",
    "PlantUML nesting": "tk.parse('@startuml\\n' + many('if (q{}) then', 10**5) + '\\nendif' * 10**5 + '\\n@enduml')",
    "question": "tk.ask('graph TD; A', 'why ' * 10**6)",
    "pixels": "tk.ask(blank(12_000), 'Why?', strategy='image')",
    "picture file": "tk.ask(sparse('huge.png', 10**10), 'Why?', strategy='image')",
    "generated chart": "tk.random_chart(10**9)",
}


@pytest.mark.parametrize("limit", PAST_THE_LIMIT)
def test_input_past_a_limit_is_refused_cheaply(limit, tmp_path):
    command = [sys.executable, "-c", CAPPED, PAST_THE_LIMIT[limit]]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    assert re.search(
        r"(?s)^refused: .*(limit|at most|maximum|(more|larger) than|too |\d to )", done.stdout
    )

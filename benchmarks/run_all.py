"""Run the benchmarks, or those named, on an idle machine, and put their tables in docs/speed.md."""

import re
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs/speed.md"


def main():
    for name in sys.argv[1:] or re.findall(r"<!-- (?!end)(\w+) -->", PAGE.read_text("utf-8")):
        command = [sys.executable, "-X", "utf8", FOLDER / f"{name}.py"]
        table = subprocess.check_output(command, encoding="utf-8").strip()
        print(f"{name}\n\n{table}\n", flush=True)
        before, marker, rest = PAGE.read_text("utf-8").partition(f"<!-- {name} -->")
        if marker:  # a new benchmark has no place on the page yet
            after = rest[rest.index("<!-- end -->") :]
            PAGE.write_text(f"{before}{marker}\n{table}\n{after}", "utf-8")


if __name__ == "__main__":
    main()

"""How long each notebook takes from a cold kernel, on recorded replies."""

import time

import nbformat
from nbclient import NotebookClient

from textflow_kit.bundled import NOTEBOOKS


def main():
    print("| notebook | seconds |\n| --- | ---: |")
    for file in sorted(NOTEBOOKS.glob("*.ipynb")):
        started = time.perf_counter()
        NotebookClient(nbformat.read(file, as_version=4)).execute()
        print(f"| {file.stem} | {time.perf_counter() - started:.1f} |")


if __name__ == "__main__":
    main()

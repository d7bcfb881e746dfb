"""Where the charts, questions, recordings and notebooks that ship with the kit are."""

from pathlib import Path
from typing import TYPE_CHECKING

from textflow_kit.errors import TextflowError

if TYPE_CHECKING:
    from textflow_kit.charts.chart import Chart

_PACKAGE = Path(__file__).parent
# A wheel holds both folders inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "data").is_dir() else _PACKAGE.parent
DATA = _ROOT / "data"
NOTEBOOKS = _ROOT / "notebooks"


def example_files() -> dict[str, Path]:
    """The bundled charts, by name."""
    return {file.stem: file for file in sorted((DATA / "charts").iterdir())}


def example(name: str = "orders") -> "Chart":
    """A bundled chart."""
    from textflow_kit.charts.parsing import load

    files = example_files()
    if name not in files:
        raise TextflowError(f"No bundled chart is named {name!r}. Choose from: {', '.join(files)}.")
    return load(files[name])

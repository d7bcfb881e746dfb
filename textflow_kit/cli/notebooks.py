"""`textflow notebooks`: copy the tutorials to a folder, and open them."""

from collections.abc import Iterator
from pathlib import Path

import click

from textflow_kit import bundled
from textflow_kit.errors import TextflowError

FOLDER = "textflow-notebooks"


@click.command("notebooks")
@click.argument("place", default=FOLDER, metavar="[FOLDER]", type=click.Path(file_okay=False))
@click.argument("lab_options", nargs=-1, metavar="[-- JUPYTERLAB_OPTIONS]")
@click.option("--no-open", is_flag=True, help="Copy the notebooks, and start nothing.")
def command(place: str, lab_options: tuple[str, ...], no_open: bool) -> None:
    """Copy the tutorial notebooks, and open them in JupyterLab.

    FOLDER is textflow-notebooks by default. A file that is there already is never replaced.
    """
    if place.startswith("-"):  # `notebooks -- --port=9000` names no folder
        place, lab_options = FOLDER, (place, *lab_options)
    folder = Path(place).expanduser()
    names = list(_files(bundled.NOTEBOOKS))
    if not names:
        raise TextflowError(f"There are no notebooks in {bundled.NOTEBOOKS}. Reinstall the kit.")
    copied = 0
    for name in names:
        content, target = (bundled.NOTEBOOKS / name).read_bytes(), folder / name
        if _create(target, content):
            copied += 1
        elif not target.is_file() or target.read_bytes() != content:
            click.echo(f"Kept your {target}. For the kit's version, rename it and run this again.")
    click.echo(f"Copied {copied} of {len(names)} files to {folder}.")
    if not no_open:
        from jupyterlab.labapp import LabApp

        LabApp.launch_instance([str(folder.resolve()), *lab_options])


def _files(folder: Path) -> Iterator[Path]:
    """Without what Jupyter, Python and pytest keep beside the notebooks."""
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder)
        if file.is_file() and not any(p.startswith((".", "__", "conftest")) for p in name.parts):
            yield name


def _create(target: Path, content: bytes) -> bool:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        file = target.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except BaseException:
        target.unlink()  # the next run would take half a notebook for an edited one
        raise
    return True

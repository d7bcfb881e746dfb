"""Getting the embedded model onto this machine, once."""

import errno
import os
import shutil
import sys
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from textflow_kit.models.model import ModelError

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REVISION = "31b70e2e869a7173562077fd711b654946d38674"
CHECKPOINT_BYTES = 3_430_000_000
GGUF_BYTES = 1_830_000_000

ALTERNATIVES = (
    "Other ways to get a model: a GGUF file that you have (--model path/to/model.gguf), a server "
    "(--model NAME --base-url URL), or the notebooks' recorded replies (tk.replay())."
)


class DownloadError(ModelError):
    """The embedded model could not be fetched or stored."""


def model_file() -> Path:
    folder = Path(os.environ.get("TEXTFLOW_CACHE") or user_cache_path("textflow-kit"))
    return folder / f"SmolLM2-1.7B-Instruct-{REVISION[:7]}-Q8_0.gguf"


def is_downloaded() -> bool:
    return model_file().exists()


def fetch() -> Path:
    """The embedded model's file, downloaded and converted first if need be.

    The file gets its name only once it is whole, and of several processes one does the work.
    """
    target = model_file()
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(target.with_suffix(".lock"))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            _say("Waiting for another process that is downloading the model.")
            lock.acquire()
        try:
            if not target.exists():
                _build(target)
        finally:
            lock.release()
    except OSError as error:
        cause = "The disk is full" if error.errno == errno.ENOSPC else str(error)
        raise DownloadError(
            f"{cause}, so the model cannot be stored in {target.parent}. "
            f"Set TEXTFLOW_CACHE to another folder. {ALTERNATIVES}"
        ) from error
    return target


def _build(target: Path) -> None:
    from textflow_kit.models.convert import convert

    work = target.with_suffix(".work")  # kept after an interruption, so finished files are reused
    partial = work / "partial.gguf"
    partial.unlink(missing_ok=True)
    kept = sum(file.stat().st_size for file in work.glob("*.safetensors"))
    needed, free = CHECKPOINT_BYTES + GGUF_BYTES - kept, shutil.disk_usage(target.parent).free
    if free < needed:
        raise DownloadError(
            f"The model needs {needed / 1e9:.1f} GB of disk space in {target.parent} to set up, "
            f"and {free / 1e9:.1f} GB is free. Free some, or set TEXTFLOW_CACHE to another "
            f"folder. {ALTERNATIVES}"
        )
    _say(f"Downloading {REPOSITORY}, once: 3.4 GB, kept as 1.8 GB in {target.parent}.")
    _download(work)
    convert(work, partial)
    with partial.open("rb+") as written:
        os.fsync(written.fileno())
    partial.replace(target)
    shutil.rmtree(work, ignore_errors=True)


def _download(folder: Path) -> None:
    from huggingface_hub import hf_hub_download
    from tqdm.auto import tqdm

    from textflow_kit.models.convert import CHECKPOINT_FILES

    try:
        for name in CHECKPOINT_FILES:
            # The hub's own bar shows only on a terminal, and a silent 3.4 GB looks like a hang.
            hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=folder, tqdm_class=tqdm)
    except Exception as error:  # the hub's errors and its HTTP client's share no base class
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        raise DownloadError(
            f"The model could not be downloaded: there is no network, or huggingface.co refused "
            f"({type(error).__name__}). Run the same command to try again. {ALTERNATIVES}"
        ) from error


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)

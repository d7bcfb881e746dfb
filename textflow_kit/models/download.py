"""Getting a model's weights onto this machine, once."""

import errno
import hashlib
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from textflow_kit.errors import TextflowError
from textflow_kit.models.model import ModelError, Wait, tell

ALTERNATIVES = (
    "Other ways to get a model: a GGUF file that you have (--model path/to/model.gguf), a server "
    "(--model NAME --base-url URL), or the notebooks' recorded replies (tk.replay())."
)


class DownloadError(ModelError):
    """A model could not be fetched or stored."""


def cache_folder() -> Path:
    return Path(os.environ.get("TEXTFLOW_CACHE") or user_cache_path("textflow-kit"))


@dataclass(frozen=True)
class Weights:
    """Files on Hugging Face: a checkpoint to convert with `quantization`, or one GGUF file."""

    repository: str
    files: tuple[str, ...]
    revision: str = "main"
    quantization: str | None = None
    download_bytes: float = 0
    kept_bytes: float = 0

    @property
    def path(self) -> Path:
        if not self.quantization:
            return cache_folder() / "hub" / self.repository / self.files[0]
        name = self.repository.partition("/")[2]
        return cache_folder() / f"{name}-{self.revision[:7]}-{self.quantization}.gguf"

    def __str__(self) -> str:
        sizes = f": {self.download_bytes / 1e9:.1f} GB, kept as {self.kept_bytes / 1e9:.1f} GB"
        return (
            f"{self.repository}, once{sizes if self.kept_bytes else ', kept'} in {cache_folder()}"
        )


def fetch(weights: Weights) -> Path:
    """The GGUF file, downloaded and converted first if need be.

    The file gets its name only once it is whole, and of several processes one does the work.
    """
    target = weights.path
    if target.exists():
        return target
    from filelock import FileLock, Timeout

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
                _build(weights)
        finally:
            lock.release()
    except OSError as error:
        cause = "The disk is full" if error.errno == errno.ENOSPC else str(error)
        raise DownloadError(
            f"{cause}, so the model cannot be stored in {target.parent}. "
            f"Set TEXTFLOW_CACHE to another folder. {ALTERNATIVES}"
        ) from error
    return target


def _build(weights: Weights) -> None:
    from huggingface_hub import try_to_load_from_cache

    from textflow_kit.models.convert import convert

    target = weights.path
    work = target.with_suffix(".work")  # kept after an interruption, so that the download resumes
    work.mkdir(exist_ok=True)
    (partial := work / "converted").unlink(missing_ok=True)
    files = {
        name: Path(found)
        for name in weights.files
        if isinstance(
            found := try_to_load_from_cache(weights.repository, name, revision=weights.revision),
            str,
        )
    }
    have = sum(file.stat().st_size for file in [*files.values(), *work.iterdir()])
    needed, free = weights.download_bytes + weights.kept_bytes - have, shutil.disk_usage(work).free
    if free < needed:
        raise DownloadError(
            f"The model needs {needed / 1e9:.1f} GB of disk space in {target.parent} to set up, "
            f"and {free / 1e9:.1f} GB is free. Free some, or set TEXTFLOW_CACHE to another "
            f"folder. {ALTERNATIVES}"
        )
    if len(files) < len(weights.files):
        _say(f"Downloading {weights}.")
    files = {name: files.get(name) or _download(weights, name, work) for name in weights.files}
    if weights.quantization:
        convert(files, partial, weights.quantization)
    else:
        [file] = files.values()
        (shutil.move if file.parent == work else shutil.copyfile)(file, partial)
    with partial.open("rb+") as written:
        os.fsync(written.fileno())
    partial.replace(target)
    shutil.rmtree(work, ignore_errors=True)


def _download(weights: Weights, name: str, folder: Path) -> Path:
    """`hf_hub_download` would start a killed download again from its first byte."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers
    from tqdm.auto import tqdm

    class Progress(tqdm):  # the hub's own bar shows only on a terminal
        def update(self, n: float | None = 1) -> None:
            super().update(n or 0)
            tell(Wait(f"downloading {name}, {self.n / (self.total or 1):.0%}"))

    url = hf_hub_url(weights.repository, name, revision=weights.revision)
    try:
        remote = get_hf_file_metadata(url)
        file = folder / hashlib.sha256(f"{name} {remote.etag}".encode()).hexdigest()[:16]
        with file.open("ab") as partial:
            http_get(
                url,
                partial,
                resume_size=partial.tell(),
                headers=build_hf_headers(),
                expected_size=remote.size,
                displayed_filename=name,
                tqdm_class=Progress,
            )
    except Exception as error:  # the hub's errors and its HTTP client's share no base class
        if isinstance(error, TextflowError) or getattr(error, "errno", None) == errno.ENOSPC:
            raise
        raise DownloadError(
            f"{name} of {weights.repository} could not be downloaded: there is no network, no such "
            f"file, or huggingface.co refused ({type(error).__name__}). Run the same command to "
            f"try again. {ALTERNATIVES}"
        ) from error
    if len(remote.etag or "") == 64:  # a large file's tag is its checksum
        with file.open("rb") as whole:
            intact = hashlib.file_digest(whole, "sha256").hexdigest() == remote.etag
        if not intact:
            file.unlink()
            raise DownloadError(f"{name} arrived damaged. Run the same command to try again.")
    return file


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)

"""Where a model's files are, and reading them. This module needs nothing from the extra."""

import hashlib
import re
import time
import zlib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from skillsync.support import events, files, folders, locks
from skillsync.support.errors import Error

DEFAULT = "Xenova/all-MiniLM-L6-v2"
DEFAULT_COMMIT = "751bff37182d3f1213fa05d7196b954e230abad9"
"""The one that search was tuned with. It also keeps a change on the hub from reaching anyone."""
_DEFAULT_SHA256 = (
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
)
"""Of its network and its tokenizer. The hub's client checks only their sizes."""
TOKENIZER = "tokenizer.json"
NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
"""In order of preference."""
HINT = 'In config.toml, `search_model` takes a model on the hub, a folder, or "none".'

_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "py3langid", "tokenizers")
_HUB_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
_SEAL = "checksum"
_SLOW_SECONDS = 3
_PAUSE_MINUTES = 15


class NotReady(Error):
    """Nothing is wrong, but a download or an encoding has to finish first."""


class ModelFiles(NamedTuple):
    network: bytes
    tokenizer: bytes
    checksum: str


class Model(NamedTuple):
    """A model on the Hugging Face hub, or one in a folder, whose `name` is an absolute path."""

    name: str

    @property
    def is_on_hub(self) -> bool:
        return not Path(self.name).is_absolute()

    @property
    def commit(self) -> str | None:
        return DEFAULT_COMMIT if self.name == DEFAULT else None

    @property
    def folder(self) -> Path:
        if not self.is_on_hub:
            return Path(self.name)
        stem = self.name.partition("/")[2]
        return folders.cache() / "models" / f"{stem}-{folders.key(self.name, self.commit)}"

    def unusable(self, cause: object) -> Error:
        return Error(f"the model {self.name} cannot be used: {cause}", HINT)


def is_installed() -> bool:
    """Return whether the `semantic` extra is installed."""
    return all(map(find_spec, _LIBRARIES))


def parse(written: str, base: Path) -> Model:
    """Return the model that a setting names. A relative folder starts at `base`."""
    if written.startswith((".", "~")) or Path(written).is_absolute():
        with suppress(RuntimeError):  # it names the home of an unknown user
            return Model(str(base.absolute() / Path(written).expanduser()))
    elif _HUB_NAME.fullmatch(written):
        return Model(written)
    raise Error(
        f"{written!r} does not name a model",
        'Write OWNER/NAME for one on the hub, a folder that starts with /, ./ or ~/, or "none".',
    )


def read(model: Model, *, may_download: bool) -> ModelFiles:
    """Return a model's files. A download that is damaged is made again, or raises NotReady."""
    try:
        if not model.is_on_hub:
            return _read_folder(model)
        if found := _read_download(model):
            return found
        if not may_download:
            raise NotReady(f"the model {model.name} has not been downloaded yet")
        with locks.holding(locks.path_for(model.folder), model.name, wait=False):
            return _read_download(model) or _download(model)
    except locks.Busy:
        raise NotReady(f"another skillsync is downloading the model {model.name}") from None
    except OSError as error:
        raise model.unusable(error) from error


def reject(model: Model) -> None:
    """Have a download that proved unusable made again, after a pause."""
    if model.is_on_hub:
        with suppress(OSError):
            (model.folder / _SEAL).unlink()
            _failure_marker(model).touch()


def _read_folder(model: Model) -> ModelFiles:
    folder = model.folder
    if not folder.is_dir():
        raise model.unusable("there is no such folder")
    found = next((folder / path for path in NETWORKS if (folder / path).is_file()), None)
    if found is None or not (folder / TOKENIZER).is_file():
        raise model.unusable(f"the folder needs {TOKENIZER}, and model.onnx or {NETWORKS[0]}")
    network, tokenizer = found.read_bytes(), (folder / TOKENIZER).read_bytes()
    return ModelFiles(network, tokenizer, f"{zlib.crc32(network):08x}{zlib.crc32(tokenizer):08x}")


def _read_download(model: Model) -> ModelFiles | None:
    """Return the files of a finished download, unless they have changed since.

    A network with a flipped bit still runs, and gives wrong answers.
    """
    seal = model.folder / _SEAL
    if not seal.is_file():
        return None
    with suppress(Error, OSError):
        found = _read_folder(model)
        if found.checksum.encode() == seal.read_bytes():
            return found
    events.warn(f"the model in {model.folder} is damaged, and has to be downloaded again")
    return None


def _download(model: Model) -> ModelFiles:
    """Download a model. After a slow failure, fail at once for a while, or each search waits."""
    failure = _failure_marker(model)
    if failure.is_file() and 0 <= time.time() - failure.stat().st_mtime < 60 * _PAUSE_MINUTES:
        raise Error(
            f"the model {model.name} could not be downloaded a moment ago",
            f"It is tried again in {_PAUSE_MINUTES} minutes, or if you delete {failure}. {HINT}",
        )
    events.note(
        f"Downloading {model.name} from the Hugging Face hub, once, to search by meaning. "
        "No query or skill is sent."
    )
    files.remove(model.folder)
    started = time.monotonic()
    try:
        found = _fetch(model)
    except Error as error:
        if time.monotonic() - started > _SLOW_SECONDS:
            failure.parent.mkdir(parents=True, exist_ok=True)
            failure.touch()
        raise Error(f"the model {model.name} cannot be downloaded: {error.message}", HINT) from None
    files.replace(model.folder / _SEAL, found.checksum.encode())
    return found


def _fetch(model: Model) -> ModelFiles:
    try:
        from skillsync.embedding import hub
    except (ImportError, ValueError) as error:  # it parses its variables on import
        raise Error(f"the hub's client or an HF_* variable is broken ({error})") from error
    hub.download(model.name, model.commit, [[TOKENIZER], NETWORKS], model.folder)
    found = _read_folder(model)
    digests = tuple(hashlib.sha256(data).hexdigest() for data in (found.network, found.tokenizer))
    if model.name == DEFAULT and digests != _DEFAULT_SHA256:
        raise Error("other files arrived than the ones expected")
    return found


def _failure_marker(model: Model) -> Path:
    return model.folder.with_name(f"{model.folder.name}.failed")

"""Downloading files from the Hugging Face hub, with its own client and its `HF_*` variables."""

import logging
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # the client reads it on import

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, model_info
from huggingface_hub.utils.tqdm import tqdm

from skillsync.support import events
from skillsync.support.errors import Error

_TIMEOUT_SECONDS = 10
_CHUNK_BYTES = 1 << 18
_LABEL = "Downloading the model (KiB)"


def download(name: str, commit: str | None, wanted: Sequence[Sequence[str]], folder: Path) -> None:
    """Download, for each list of paths in `wanted`, the first that the model has."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it prints each retry
    warnings.filterwarnings("ignore", module="huggingface_hub")
    constants.DOWNLOAD_CHUNK_SIZE = _CHUNK_BYTES  # at its own 10 MB, progress moves twice in all
    listener = events.listener()  # some downloads report from a thread of their own

    class Progress(tqdm):
        """A bar that draws nothing, and tells the listener instead."""

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            listener.progress(_LABEL, int(self.n) >> 10, int(self.total or 0) >> 10)

    try:
        # The two questions fail quickly, where a download would be retried for up to minutes.
        about = model_info(name, revision=commit, timeout=_TIMEOUT_SECONDS)
        held = {file.rfilename for file in about.siblings or ()}
        for path in [_first_held(paths, held) for paths in wanted]:
            get_hf_file_metadata(
                hf_hub_url(name, path, revision=about.sha), timeout=_TIMEOUT_SECONDS
            )
            hf_hub_download(name, path, revision=about.sha, local_dir=folder, tqdm_class=Progress)
    except Exception as error:  # the client and its transports share no narrower class
        raise Error(str(error).strip().partition("\n")[0].rstrip(".") or repr(error)) from error
    finally:
        listener.progress(_LABEL, 0, 0)


def _first_held(paths: Sequence[str], held: set[str]) -> str:
    for path in paths:
        if path in held:
            return path
    raise Error(f"it has no {' or '.join(paths)}")

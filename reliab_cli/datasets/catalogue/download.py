"""Checked downloads of the catalogue's files into the user's cache."""

import logging
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from reliab_cli.datasets.cache import cache_folder
from reliab_cli.datasets.catalogue.entries import Entry, RemoteFile
from reliab_cli.datasets.files import impostor, sha256
from reliab_cli.errors import InputError

RETRY_PAUSES = (1.0, 3.0)  # seconds before the second and the third attempt
TIMEOUT = 30  # seconds of silence


class _Failure(Exception):
    def __init__(self, reason: str, *, transient: bool) -> None:
        super().__init__(reason)
        self.transient = transient


def download_folder(entry: Entry) -> Path:
    """Downloads are laid out like a data folder, so a copy of them serves as one on another machine."""
    return cache_folder() / "data" / entry.subfolder


def download(entry: Entry) -> list[Path]:
    """The entry's files, each fetched unless a sound copy is there. A bad download is never kept."""
    return [_fetch(entry, file) for file in entry.files]


def _fetch(entry: Entry, file: RemoteFile) -> Path:
    target = download_folder(entry) / file.name
    if target.is_file() and sha256(target) == file.sha256:
        return target
    pauses = list(RETRY_PAUSES)
    while True:
        try:
            _retrieve(file, target)
        except _Failure as failure:
            if not (failure.transient and pauses):
                raise InputError(
                    f"Cannot download {entry.name} from {file.url}: {failure}. Nothing was stored. "
                    f"Try again later, or put {file.name} in DIR/{entry.subfolder}/ and give "
                    "--data-dir DIR."
                ) from failure
            time.sleep(pauses.pop(0))
        else:
            return target


def _retrieve(file: RemoteFile, target: Path) -> None:
    import pooch
    import requests

    def downloader(url: str, partial: str, _: object) -> None:
        with _Progress(file) as progress, ExitStack() as responses:
            # pooch leaves the connection of an abandoned download open.
            hooks = {"response": lambda response, **_: responses.enter_context(response)}
            pooch.HTTPDownloader(progressbar=progress, timeout=TIMEOUT, chunk_size=1 << 16, hooks=hooks)(
                url, partial, None
            )
        _check_arrival(Path(partial), file)

    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(file.url, f"sha256:{file.sha256}", target.name, target.parent, downloader=downloader)
    except requests.HTTPError as error:
        assert error.response is not None
        status = error.response.status_code
        reason = f"the server answered {status} {error.response.reason}"
        raise _Failure(reason, transient=status >= 500 or status == 429) from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise _Failure("the download was cut off", transient=True) from error
    except requests.RequestException as error:
        raise _Failure("the server cannot be reached or does not answer", transient=True) from error
    except ValueError as error:
        raise _Failure("its SHA-256 checksum is not the catalogue's", transient=True) from error
    except OSError as error:
        raise InputError(
            f"Cannot write to {target.parent}: {error.strerror or error}. "
            "Make room, or set RELIAB_CACHE to another folder."
        ) from error


def _check_arrival(partial: Path, file: RemoteFile) -> None:
    """Name the usual causes of a wrong checksum."""
    with partial.open("rb") as stream:
        what = impostor(stream.read(1024))
    if what and not what.startswith("packed"):
        raise _Failure(f"the server sent {what.partition('. ')[0]}", transient=False)
    if (size := partial.stat().st_size) < file.size:
        reason = f"the download was cut off after {size:,} of {file.size:,} bytes, so its checksum is wrong"
        raise _Failure(reason, transient=True)


class _Progress:
    """The part of tqdm's interface that pooch drives, drawn by rich. It also ends an endless download."""

    total = 0

    def __init__(self, file: RemoteFile) -> None:
        from rich.console import Console
        from rich.progress import DownloadColumn, Progress

        console = Console(stderr=True)
        columns = *Progress.get_default_columns(), DownloadColumn()
        self._bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._task = self._bar.add_task(file.name, total=file.size)
        self._allowed = 2 * file.size + (1 << 22)  # pooch counts whole chunks, and the total again at the end
        self._received = 0
        console.print(f"Downloading {file.name} ({file.size / 1e6:.1f} MB)", markup=False, highlight=False)

    def __enter__(self) -> Any:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def update(self, count: int) -> None:
        self._received += count
        self._bar.advance(self._task, count)
        if self._received > self._allowed:
            raise _Failure("it is far larger than the file with the catalogue's checksum", transient=False)

    def reset(self) -> None:
        self._received = 0

    def close(self) -> None:
        pass

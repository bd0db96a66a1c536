"""Checked downloads of the catalogue's files into the user's cache."""

import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reliab_cli.datasets.cache import cache_folder
from reliab_cli.datasets.catalogue.entries import Entry, NotAvailable, RemoteFile
from reliab_cli.datasets.files import impostor, sha256
from reliab_cli.utils.errors import InputError

RETRY_PAUSES = (1.0, 3.0)  # seconds before the second and the third attempt
LONGEST_PAUSE = 60  # seconds that a server may ask us to wait
TIMEOUT = 30  # seconds of silence
_CHUNK = 1 << 16
_ROOM_FOR_A_PAGE = 1 << 20  # so that a sign-in page in a small file's place is named as such


class _Failure(Exception):
    def __init__(
        self, reason: str, *, transient: bool, remedy: str = "Try again later", pause: float = 0
    ) -> None:
        super().__init__(reason)
        self.transient, self.remedy, self.pause = transient, remedy, pause


def download_folder(entry: Entry) -> Path:
    """Downloads are laid out like a data folder, so a copy of them serves as one on another machine."""
    return cache_folder() / "data" / entry.subfolder


def download(entry: Entry) -> list[Path]:
    """Return the entry's files, each fetched unless a sound copy is there. A bad download is never kept."""
    return [_fetch(entry, file) for file in entry.files]


def is_offline() -> bool:
    """Tell whether RELIAB_OFFLINE forbids downloads."""
    return os.environ.get("RELIAB_OFFLINE", "").strip().lower() not in {"", "0", "false", "no", "off"}


def _fetch(entry: Entry, file: RemoteFile) -> Path:
    target = download_folder(entry) / file.name
    pauses = list(RETRY_PAUSES)
    while True:
        try:
            if not (target.is_file() and sha256(target) == file.sha256):
                if is_offline():
                    raise NotAvailable(
                        f"{entry.name} is not available: {file.name} needs a download, and RELIAB_OFFLINE is "
                        f"set. Unset it, or put the file in DIR/{entry.subfolder}/ and give --data-dir DIR."
                    )
                _retrieve(file, target)
        except _Failure as failure:
            if not (failure.transient and pauses):
                raise InputError(
                    f"Cannot download {entry.name} from {file.url}: {failure}. Nothing was stored. "
                    f"{failure.remedy}, or put {file.name} in DIR/{entry.subfolder}/ and give --data-dir DIR."
                ) from failure
            if failure.pause:
                _say(f"Waiting {failure.pause:.0f} s, as the server asks")
            time.sleep(max(pauses.pop(0), failure.pause))
        except OSError as error:
            raise InputError(
                f"Cannot store {entry.name} in {target.parent}: {error.strerror or error}. Set RELIAB_CACHE "
                "to a folder that you can write to and that has room, or give --data-dir."
            ) from error
        else:
            return target


def _retrieve(file: RemoteFile, target: Path) -> None:
    import pooch
    import requests

    # pooch's own message for a folder that it cannot write to names a variable that we do not have.
    target.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=target.parent).close()
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(
            file.url,
            f"sha256:{file.sha256}",
            target.name,
            target.parent,
            downloader=lambda _, partial, __: _receive(file, Path(partial)),
        )
    except requests.HTTPError as error:
        assert error.response is not None
        answer = error.response
        raise _refusal(answer.status_code, answer.reason, answer.headers.get("Retry-After", "0")) from error
    except requests.RequestException as error:
        raise _broken_connection(error) from error
    except ValueError as error:
        raise _Failure("its SHA-256 checksum is not the catalogue's", transient=True) from error


def _receive(file: RemoteFile, partial: Path) -> None:
    """Download a file. pooch's own downloader does not count the bytes that arrive."""
    import requests

    partial.unlink()  # it was made for its owner alone; a new file gets the umask's mode
    size = 0
    with (
        _progress(file) as advance,
        partial.open("xb") as stream,
        requests.get(file.url, stream=True, timeout=TIMEOUT) as response,
    ):
        response.raise_for_status()
        for chunk in response.iter_content(_CHUNK):
            size += stream.write(chunk)
            advance(len(chunk))
            if size > file.size + _ROOM_FOR_A_PAGE:
                raise _Failure(
                    "it is far larger than the file with the catalogue's checksum", transient=False
                )
    with partial.open("rb") as stream:
        what = impostor(stream.read(1024))
    if what and size != file.size and not what.startswith("packed"):
        raise _Failure(f"the server sent {what.partition('. ')[0]}", transient=False)
    if size < file.size:
        reason = f"the download was cut off after {size:,} of {file.size:,} bytes, so its checksum is wrong"
        raise _Failure(reason, transient=True)


def _refusal(status: int, phrase: str, retry_after: str) -> _Failure:
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    pause = 0.0
    with suppress(InvalidHeader, ValueError, OverflowError):
        pause = Retry().parse_retry_after(retry_after)
    reason = f"the server answered {status} {phrase}"
    if pause > LONGEST_PAUSE:
        return _Failure(
            reason, transient=False, remedy=f"It asks for a wait of {pause:,.0f} s. Try again then"
        )
    return _Failure(reason, transient=status >= 500 or status in {408, 429} or pause > 0, pause=pause)


def _broken_connection(error: BaseException) -> _Failure:
    import ssl

    import requests

    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return _Failure(
                f"the server's certificate cannot be verified ({cause.verify_message})",
                transient=False,
                remedy="Behind a proxy with its own certificate, set REQUESTS_CA_BUNDLE to that file",
            )
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, requests.exceptions.SSLError):
        return _Failure("no secure (TLS) connection could be made", transient=True)
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return _Failure("the download was cut off", transient=True)
    return _Failure("the server cannot be reached or does not answer", transient=True)


def _say(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def _progress(file: RemoteFile) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    _say(f"Downloading {file.name} ({file.size / 1e6:.1f} MB)")
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), DownloadColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(file.name, total=file.size)
        yield lambda count: bar.advance(task, count)

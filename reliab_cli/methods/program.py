"""Run the program of a method that is given as a `command`."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from reliab_cli.utils.cost import Usage
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.processes import ONE_THREAD, SCRATCH_VARIABLE

_LOG = "printed.txt"
_LAST_LINES, _LAST_BYTES = 15, 2000


class ProgramError(InputError):
    """A program failed, or left no usable answer. Below its first line stands the end of what it printed."""


def find_program(word: str, folder: Path) -> Path | None:
    """Find a command's first word as a shell in `folder` would."""
    has_folder = os.sep in word or "/" in word
    found = shutil.which(folder / Path(word).expanduser() if has_folder else word)
    return Path(found).absolute() if found else None


def require_program(word: str, folder: Path) -> Path:
    if found := find_program(word, folder):
        return found
    if os.path.isfile(folder / word):  # noqa: PTH113 (never raises)
        remedy = f"Put its interpreter first, or make it executable and write './{word.removeprefix('./')}'."
    elif " " in word:
        remedy = 'No shell splits it, so give each word apart, as in ["Rscript", "mine.R", "{input}"].'
    else:
        remedy = "Install it, or give its full path."
    raise InputError(f"there is no program {word!r} to run. {remedy}")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a private folder for one run of a program."""
    parent = os.environ.get(SCRATCH_VARIABLE)
    with TemporaryDirectory(prefix="reliab-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def run_program(words: Sequence[str], folder: Path, scratch: Path) -> Usage:
    """Run the words in `folder`, on one thread and without a shell. An exit code other than 0 is an error."""
    from reliab_cli.methods import supervisor

    program = require_program(words[0], folder)
    with (
        (scratch / _LOG).open("wb") as log,
        # However this block is left, the pipe closes, which tells the supervisor to end the program.
        subprocess.Popen(
            [sys.executable, "-P", supervisor.__file__, scratch, program, *words[1:]],
            cwd=folder,
            env=os.environ | ONE_THREAD | {"PWD": str(folder)},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # a signal to the run's group must leave it to do that
        ) as process,
    ):
        process.wait()
    if process.returncode:
        raise failure(f"{words[0]} could not be run.", scratch)
    report = json.loads((scratch / supervisor.REPORT).read_bytes())
    if code := report.pop("code"):
        how = f"was ended by a signal ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
        raise failure(f"{words[0]} {how}.", scratch)
    return Usage(**report)


def failure(cause: str, scratch: Path) -> ProgramError:
    """Add the end of the program's output to the cause. The temporary folder, new each time, is left out."""
    text = ""
    with suppress(OSError), (scratch / _LOG).open("rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - _LAST_BYTES))
        text = log.read().decode(errors="replace")
    plain = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f]", "", text)  # colours and the like
    lines = [line.rstrip() for line in plain.splitlines() if line.strip()][-_LAST_LINES:]
    message = (
        "\n    ".join([f"{cause} Its output ends:", *lines]) if lines else f"{cause} It printed nothing."
    )
    return ProgramError(message.replace(f"{scratch.as_posix()}/", "").replace(f"{scratch}{os.sep}", ""))

"""Find the files that a command's program may read, so that a change to one refits the method.

Another program cannot be watched as Python code can. So this follows names: from the command's words to
scripts, and from each script to the files, folders and functions that it mentions. In doubt a file counts.
"""

import os
import re
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from reliab_cli.methods.dependencies import file_version

# For each language, the suffixes of the files that its code can name without their suffix.
_LANGUAGES = (
    {".m", ".p", ".mlx", ".oct", ".mex", ".mexa64", ".mexw64", ".mexmaci64", ".mexmaca64", ".mat"},
    {".java", ".class", ".jar", ".scala", ".kt", ".groovy"},
    {".py", ".pyx", ".so", ".pyd"},
    {".jl"},
    {".js", ".mjs", ".ts"},
    {".lua"},
    {".pl", ".pm"},
    {".rb"},
)
_CODE = set().union(*_LANGUAGES, {".r", ".sh", ".bat", ".ps1", ".c", ".cpp", ".h", ".exe", ".dll"}) - {".mat"}
_SEARCH_PATHS = ("MATLABPATH", "OCTAVE_PATH", "CLASSPATH", "PYTHONPATH")
_NOT_THE_USERS = ("run.json", "cache/.lock", "pyvenv.cfg", "conda-meta")  # results, and environments
_SYSTEM = ("/bin/", "/dev/", "/etc/", "/lib/", "/proc/", "/sys/", "/usr/bin/", "/usr/lib/", "/usr/share/")
_READS = re.compile(r"load|read|importdata|scan", re.IGNORECASE)
_WRITES = re.compile(r"save|write|dump|download|>", re.IGNORECASE)
_MOST_ENTRIES = 20_000  # of a folder with its subfolders, the nearest first: a config may lie in one's home
_LONGEST_SCRIPT = 2**21
_LONGEST_PATH = 1000


@dataclass
class ProgramFiles:
    """What a command names. Paths are absolute.

    code: each script and compiled part, with its version; these are in the cache key.
    data: each other file or folder, present or not. Those that the program leaves unchanged are its input.
    """

    code: dict[Path, str] = field(default_factory=dict)
    data: set[Path] = field(default_factory=set)
    lines: list[str] = field(default_factory=list)  # of the words and the scripts

    def is_only_read(self, path: Path) -> bool:
        """Tell whether all lines that name a file read it, so that a change to it must be the user's."""
        lines = [line for line in self.lines if path.name in line]
        return bool(lines) and all(_READS.search(line) and not _WRITES.search(line) for line in lines)

    def edited(self) -> list[Path]:
        """List the code that is no longer as it was found."""
        return [path for path, version in self.code.items() if file_version(path) != version]

    @contextmanager
    def recording(self, inputs: dict[Path, str]) -> Iterator[None]:
        """Add to `inputs` the versions of the data that stays unchanged inside: not of a program's log."""
        before = {path: _marks(path) for path in self.data}
        for path in filter(self.is_only_read, filter(os.path.isfile, self.data)):
            inputs.setdefault(path, file_version(path))
        yield
        for path, marks in before.items():
            # An empty file is a flag or a lock.
            members = [each for each, (size, _) in marks.items() if size] if marks else [path]
            for member in members if _marks(path) == marks else filter(_is_code, members):
                inputs.setdefault(member, file_version(member))


def find_files(words: Iterable[str], folder: Path) -> ProgramFiles:
    """Follow the names in a command that runs in `folder`. Nothing is run."""
    search = _Search(folder)
    for variable in _SEARCH_PATHS:
        for place in filter(os.path.isabs, os.environ.get(variable, "").split(os.pathsep)):
            search.add_to_index(_entries(Path(place), deep=False))
    for word in words:
        search.read(word, None)
    search.finish()
    return search.found


class _Search:
    def __init__(self, folder: Path) -> None:
        self.folder, self.found = folder, ProgramFiles()
        self.by_name: dict[str, set[Path]] = defaultdict(set)
        self.by_stem: dict[str, set[Path]] = defaultdict(set)
        self.names: set[str] = set()  # of files, mentioned without their folder
        self.stems: dict[str, set[str]] = defaultdict(set)  # each with the suffixes that it may stand for
        self.places = {folder}  # where a relative path may start
        self.add_to_index(_entries(folder))

    def add_to_index(self, paths: Iterable[Path]) -> None:
        for path in filter(os.path.isfile, paths):
            self.by_name[path.name].add(path)
            self.by_stem[path.parent.name if path.stem == "__init__" else path.stem.split("$")[0]].add(path)

    def read(self, text: str, script: Path | None) -> None:
        """Take note of all that a script, or else a word of the command, mentions."""
        quoted = {each for line in text.splitlines() for each in re.split("['\"]", line)[1:-1]}
        tokens = set(re.findall(r"[\w.~/\\+@-]+", text))
        if script is None:  # `--weights=my file.mat`, and a class path
            quoted |= {text, text.partition("=")[2], *(each.rstrip("*") for each in text.split(os.pathsep))}
        for name in sorted(quoted | tokens):
            # In a script, a bare word is more likely a variable than a folder.
            is_path = script is None or name in quoted or "/" in name
            if re.search(r"\w|\.\.", name) and len(name) < _LONGEST_PATH and (is_path or "." in name):
                self._follow(name, script, is_quoted=name in quoted)
        self.names |= {name.rpartition("/")[2] for name in quoted | tokens if "." in name}
        suffix = script.suffix.lower() if script else ""
        suffixes = next((each for each in _LANGUAGES if suffix in each), set())
        if suffix in ("", ".sh", ".bat", ".ps1"):  # these start programs of any language
            suffixes = set().union(*_LANGUAGES)
        stems = (token for token in tokens if token.rpartition("/")[2] not in self.by_name)
        for stem in re.findall(r"\w+", " ".join(stems)):
            self.stems[stem] |= suffixes
        self.found.lines += text.splitlines()

    def _follow(self, name: str, script: Path | None, is_quoted: bool) -> None:
        for place in sorted({self.folder, script.parent if script else self.folder}):
            path = Path(os.path.abspath(place / os.path.expanduser(name)))  # noqa: PTH100, PTH111
            if is_installed(path, self.folder):
                continue
            if os.path.isfile(path):  # noqa: PTH113 (these never raise)
                self._take(path)
            elif os.path.isdir(path):  # noqa: PTH112
                self._take_folder(path)
            elif is_quoted and re.fullmatch(r"[\w./-]*\w\.[A-Za-z]\w*", name):  # it may appear later
                self.found.data.add(path)

    def _take_folder(self, path: Path) -> None:
        if self.folder.is_relative_to(path) or Path(tempfile.gettempdir()).is_relative_to(path):
            self.add_to_index(_entries(path, deep=False))  # as in addpath('..'): it holds much else
        elif path not in self.found.data and _is_users(path) and (entries := _entries(path)):
            self.found.data.add(path)
            self.add_to_index(entries)

    def _take(self, path: Path) -> None:
        if path in self.found.code or not _is_code(path):
            self.found.data |= {path} - self.found.code.keys()
            return
        self.found.code[path] = file_version(path)
        if path.parent not in self.places:
            self.places.add(path.parent)
            self.add_to_index(_entries(path.parent, deep=False))
        with suppress(OSError), path.open("rb") as file:
            content = file.read(_LONGEST_SCRIPT)
            if b"\0" not in content or path.suffix == ".class":  # that names the classes that it uses
                self.read(content.decode(errors="replace"), path)

    def finish(self) -> None:
        """Take the files that are mentioned without their path, until they mention no more."""
        while due := set(self._mentioned()) - self.found.code.keys() - self.found.data:
            for path in sorted(due):
                self._take(path)

    def _mentioned(self) -> Iterator[Path]:
        for name in self.names & self.by_name.keys():
            yield from self.by_name[name]
        starts = [stem for stem in self.stems if stem.endswith("_") and stem.strip("_")]  # ['kernel_' kind]
        for stem, paths in self.by_stem.items():
            mentions = [stem, *filter(stem.startswith, starts)]
            suffixes = set().union(*(self.stems.get(each, ()) for each in mentions))
            yield from (path for path in paths if path.suffix.lower() in suffixes)


def is_installed(path: Path, folder: Path) -> bool:
    """Tell whether a file or folder belongs to the system or to an installed program, such as MATLAB."""
    return not path.is_relative_to(folder) and (f"{path}/".startswith(_SYSTEM) or path.parent.name == "bin")


def _is_code(path: Path) -> bool:
    is_executable = not path.suffix and os.access(path, os.X_OK)
    return (path.suffix.lower() in _CODE or is_executable) and path.is_file()


def _is_users(folder: Path) -> bool:
    return not any(os.path.lexists(folder / mark) for mark in _NOT_THE_USERS)


def _entries(folder: Path, deep: bool = True) -> list[Path]:
    """List the files and subfolders, without those that are hidden, derived or written by reliab."""

    def walk() -> Iterator[Path]:
        waiting = deque([folder])
        while waiting:
            with suppress(OSError):
                for path in sorted(waiting.popleft().iterdir()):
                    if path.name.startswith(".") or path.name in ("__pycache__", "node_modules"):
                        continue
                    if not path.is_dir():
                        yield path
                    elif deep and _is_users(path):
                        waiting.append(path)
                        yield path

    return list(islice(walk(), _MOST_ENTRIES))


def _marks(path: Path) -> dict[Path, tuple[int, int]]:
    """Return the size and the time of the last change of a file, or of all that a folder holds."""
    marks = {}
    for each in [path, *_entries(path)]:
        with suppress(OSError):
            status = each.stat()
            marks[each] = status.st_size, status.st_mtime_ns
    return marks

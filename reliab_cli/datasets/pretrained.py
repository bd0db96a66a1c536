"""Find a pretrained encoder's files, on the Hugging Face Hub or in a folder, and pin their revision."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Sequence
from fnmatch import fnmatch
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from reliab_cli.datasets.catalogue.download import is_offline
from reliab_cli.datasets.files import sha256, user_path
from reliab_cli.utils.errors import InputError

# A Hub name with a commit, or an absolute folder with "sha256:" and the hash of its files.
Encoder = tuple[str, str]

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_HASHED = "sha256:"
_COMMIT = re.compile(r"[0-9a-f]{40}")
# Weights, settings and vocabularies. Code and pickles are never fetched.
_WANTED = ("*.safetensors", "*.json", "*.txt", "*.model")
_UNWANTED = ("onnx/*", "openvino/*", ".*")


def find_encoder(name: str | os.PathLike[str]) -> Encoder:
    """Pin what `--encoder` names: a folder, NAME or NAME@REVISION. Download it if it is not here yet."""
    _check_extra()
    if (folder := user_path(name)).is_dir():
        _check_files(folder, str(name))
        return str(folder.resolve()), _folder_revision(folder)
    if not isinstance(name, str) or name.startswith((".", "/", "~")) or "\\" in name:
        raise InputError(
            f"The encoder's folder {name} does not exist. Give a folder, or a name like {ENGLISH}."
        )
    name, _, revision = name.partition("@")
    return _full_name(name), _hub_folder(_full_name(name), revision or None).name


def names_encoder(given: str | Path, encoder: Encoder) -> bool:
    """Tell whether a value of `--encoder` stands for this encoder. Nothing is downloaded."""
    if (folder := user_path(given)).is_dir():
        return _folder_revision(folder) == encoder[1]
    name, _, revision = str(given).partition("@")
    return _full_name(name) == encoder[0] and encoder[1].startswith(revision)


def _full_name(name: str) -> str:
    return name if "/" in name else f"sentence-transformers/{name}"  # as that library has it


def is_pinned(name: object, revision: object) -> bool:
    """Tell whether these values, as read from a model's file, can be those of `find_encoder`."""
    if not (isinstance(name, str) and name.isprintable() and isinstance(revision, str)):
        return False
    return bool(re.fullmatch(f"{_COMMIT.pattern}|{_HASHED}[0-9a-f]{{64}}", revision))


def encoder_folder(encoder: Encoder) -> Path:
    """Find the files of exactly this revision."""
    _check_extra()
    name, revision = encoder
    if not revision.startswith(_HASHED):
        return _hub_folder(name, revision)
    folder = user_path(os.environ.get("RELIAB_ENCODER") or name)
    if not folder.is_dir():
        raise InputError(
            f"The model's encoder is the folder {folder}, which does not exist. If it has moved, set "
            "RELIAB_ENCODER to its new place."
        )
    if _folder_revision(folder) != revision:
        raise InputError(
            f"The encoder in {folder} has changed since the model was fitted. Restore it, set RELIAB_ENCODER "
            "to a copy of the old one, or fit the model again."
        )
    _check_files(folder, name)
    return folder


def _check_extra() -> None:
    if not all(map(find_spec, ("sentence_transformers", "torch"))):
        raise InputError(
            "An encoder needs the extra 'text', which is not installed. Install it with: "
            "pip install 'reliab-cli[text]' (in a clone: pip install '.[text]')."
        )


def _folder_revision(folder: Path) -> str:
    paths = sorted(path for pattern in _WANTED for path in folder.rglob(pattern))
    names = ((path.relative_to(folder).as_posix(), path) for path in paths if path.is_file())
    hashes = [
        (name, _file_hash(path, path.stat().st_ctime_ns))
        for name, path in names
        if not any(fnmatch(name, pattern) for pattern in _UNWANTED)
    ]
    return _HASHED + hashlib.sha256(json.dumps(sorted(hashes)).encode()).hexdigest()


@cache
def _file_hash(path: Path, changed: int) -> str:
    return sha256(path)


def _hub_folder(name: str, revision: str | None) -> Path:
    """Return the Hub client's copy. One that is whole is never updated, so a name keeps its meaning."""
    if (folder := _local_copy(name, revision, _WANTED)) is None:
        try:
            folder = _download(name, revision)
        except InputError:
            # sentence-transformers itself fetches only the files that it reads, and those will do.
            if (folder := _local_copy(name, revision, ["config.json"])) is None:
                raise
    _check_files(folder, name)
    return folder


def _snapshot(name: str, revision: str | None, wanted: Sequence[str], *, is_local: bool) -> Path:
    from huggingface_hub import snapshot_download

    files: Any = {"allow_patterns": list(wanted), "ignore_patterns": list(_UNWANTED)}
    return Path(snapshot_download(name, revision=revision, local_files_only=is_local, **files))


def _local_copy(name: str, revision: str | None, wanted: Sequence[str]) -> Path | None:
    try:
        folder = _snapshot(name, revision, wanted, is_local=True)
    except OSError:
        return None
    except ValueError as error:  # no model can have this name
        raise _unknown(name) from error
    return folder if any(folder.rglob("*.safetensors")) else None  # a download may have been cut off


def _download(name: str, revision: str | None) -> Path:
    full_name = f"{name}@{revision}" if revision else name
    if is_offline():
        raise InputError(
            f"The encoder {full_name} needs a download, and RELIAB_OFFLINE is set. Unset it, or copy the "
            "encoder into this machine's Hugging Face cache."
        )
    try:
        folder = _snapshot(name, revision, _WANTED, is_local=False)
    except Exception as error:  # the client passes on those of its HTTP library
        answer = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if getattr(answer, "status_code", None) in (401, 403, 404):
            raise _unknown(full_name) from error
        cause = (str(error.__cause__ or error).strip().splitlines() or [type(error).__name__])[0][:120]
        raise InputError(
            f"Cannot download the encoder {full_name} ({cause.rstrip('.')}). Check the network and the room "
            "on the disk, or fit with a folder as the encoder."
        ) from error
    print(f"Downloaded the encoder {name}, revision {folder.name}.", file=sys.stderr)
    return folder


def _unknown(name: str) -> InputError:
    return InputError(
        f"There is no encoder {name!r}: it is neither a folder nor a model that the Hugging Face Hub offers "
        f"you. Check the name; one for English is {ENGLISH}."
    )


def _check_files(folder: Path, name: str) -> None:
    """Refuse an encoder that has no weights as safetensors, or that would run code of its own."""
    if not any(folder.rglob("*.safetensors")):
        raise InputError(
            f"The encoder {name} has no weights as safetensors. Other formats can run code, and are not "
            f"loaded. Choose another, such as {ENGLISH}."
        )
    try:
        modules = json.loads(path.read_bytes()) if (path := folder / "modules.json").exists() else []
        foreign = [each["type"] for each in modules if not each["type"].startswith("sentence_transformers.")]
        foreign += [
            "auto_map" for path in folder.rglob("config.json") if "auto_map" in json.loads(path.read_bytes())
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"The encoder {name} has a damaged settings file. Fetch or copy it again."
        ) from error
    if foreign:
        raise InputError(
            f"The encoder {name} needs code of its own, which reliab never runs. Choose another, such as "
            f"{ENGLISH}."
        )

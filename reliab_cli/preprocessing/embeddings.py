"""Embed texts with a pretrained encoder. Each training text is embedded once, and kept in a cache."""

import hashlib
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reliab_cli.datasets import limits
from reliab_cli.datasets.cache import cache_folder
from reliab_cli.datasets.pretrained import Encoder, encoder_folder
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.progress_bar import progress_bar

Vectors = NDArray[np.float32]

_CACHE_VERSION = 1
_TEXTS_AT_ONCE = 256  # between two writes to the cache, so that an interrupted run loses little
_LONGEST_TEXT = 100_000  # characters; far more than any encoder reads, and it tokenises all before it cuts


def new_network(encoder: Encoder) -> Any:
    """Load a SentenceTransformer from local files, onto a GPU if there is one."""
    folder = encoder_folder(encoder)
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        network = SentenceTransformer(
            str(folder),
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"use_safetensors": True},
        )
    except Exception as error:  # each of the libraries has errors of its own
        cause = " ".join(str(error).split())[:200].rstrip(". ") or type(error).__name__
        raise InputError(
            f"The encoder {encoder[0]} does not load ({cause}). Fetch or copy it again, or choose another."
        ) from error
    return network.float().eval()


shared_network = cache(new_network)  # for those who leave its weights alone


def encoder_input(text: str) -> str:
    """Bring a text into the form in which the encoder reads it."""
    valid = text[:_LONGEST_TEXT].encode(errors="replace").decode()  # JSON can hold half a surrogate pair
    return unicodedata.normalize("NFC", valid).strip()


def embed(encoder: Encoder, texts: Sequence[str]) -> Vectors:
    """Return a vector of length 1 for each text, and zeros for an empty one. Nothing is stored."""
    inputs = list(map(encoder_input, texts))
    found = _remembered(encoder)
    missing = [text for text in dict.fromkeys(inputs) if text not in found]
    fresh = _embed_new(encoder, tuple(missing)) if missing else {}
    return np.stack([fresh[text] if text in fresh else found[text] for text in inputs])


@lru_cache(1)  # several blocks of features ask for the same texts in turn
def _embed_new(encoder: Encoder, texts: tuple[str, ...]) -> dict[str, Vectors]:
    return dict(zip(texts, _encode(encoder, list(texts)), strict=True))


def remember(encoder: Encoder, texts: Sequence[str]) -> None:
    """Embed those of the texts that the cache lacks, and keep all at hand for `embed`."""
    found = _remembered(encoder)
    if not (wanted := [text for text in dict.fromkeys(map(encoder_input, texts)) if text not in found]):
        return
    with _opened_cache(encoder) as database:
        for text in wanted:
            if row := database.execute("SELECT vector FROM vectors WHERE key = ?", [_key(text)]).fetchone():
                found[text] = np.frombuffer(row[0], "<f4")
        # Texts of like length waste little padding.
        missing = sorted((text for text in wanted if text not in found), key=len, reverse=True)
        with progress_bar("Embedding texts", len(missing)) as advance:
            for start in range(0, len(missing), _TEXTS_AT_ONCE):
                batch = missing[start : start + _TEXTS_AT_ONCE]
                found.update(zip(batch, _encode(encoder, batch), strict=True))
                with suppress(sqlite3.Error), database:  # a full cache only costs time
                    rows = [(_key(text), found[text].astype("<f4").tobytes()) for text in batch]
                    database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
                advance(len(batch))
        if missing:
            with suppress(sqlite3.Error), database:
                n_kept = limits.CACHE_BYTES.value // (2 * found[missing[0]].nbytes)  # pages are not full
                database.execute(
                    "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?", [n_kept]
                )


def _encode(encoder: Encoder, texts: list[str]) -> Vectors:
    vectors = shared_network(encoder).encode(texts, normalize_embeddings=True, show_progress_bar=False)
    vectors[[not text for text in texts]] = 0
    return np.asarray(vectors, np.float32)


@cache
def _remembered(encoder: Encoder) -> dict[str, Vectors]:
    return {}


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def cache_path(encoder: Encoder) -> Path:
    name = hashlib.sha256(ascii((_CACHE_VERSION, *encoder)).encode()).hexdigest()[:32]
    return cache_folder() / "embeddings" / f"{name}.sqlite"


@contextmanager
def _opened_cache(encoder: Encoder) -> Iterator[sqlite3.Connection]:
    """Open the encoder's cache, or one in memory if that fails. Other processes wait their turn."""
    from filelock import FileLock

    def connect(place: Path | str) -> sqlite3.Connection:
        database = stack.enter_context(closing(sqlite3.connect(place)))
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        return database

    path = cache_path(encoder)
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
            database = connect(path)
        except (OSError, sqlite3.Error):
            database = connect(":memory:")
        yield database

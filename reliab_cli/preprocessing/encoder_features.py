"""Features from an encoder: a text's embedding, its likeness to the labels' names, and its tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.pretrained import Encoder, is_pinned
from reliab_cli.preprocessing.embeddings import embed, encoder_input, remember, shared_network
from reliab_cli.preprocessing.vocabulary import name_as_text
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.errors import InputError

_MOST_TOKENS = 256


@dataclass(frozen=True, eq=False)
class _EncoderFeatures:
    kind: ClassVar[str]

    name: str
    encoder: Encoder
    size: int

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        if not (is_pinned(*record["encoder"]) and isinstance(record["size"], int) and record["size"] > 0):
            raise ValueError("its encoder has no valid name, revision or size")
        limits.COLUMNS.check(record["size"], "its encoder")
        given = {each.name: record[each.name] for each in fields(cls)}
        given["encoder"] = tuple(record["encoder"])
        return cls(**given)

    def as_record(self) -> dict[str, Any]:
        return {"kind": self.kind, **{each.name: getattr(self, each.name) for each in fields(self)}}

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}:{self.kind}[{number + 1}]" for number in range(self.size))

    def transform(self, texts: Sequence[str]) -> sparse.csr_array:
        rows = self._compute(texts) if len(texts) else np.zeros((0, self.size))
        return sparse.csr_array(rows, dtype=np.float64)

    def _compute(self, texts: Sequence[str]) -> Any:
        raise NotImplementedError


class Embedding(_EncoderFeatures):
    """The encoder's vector of each text, of length 1. An empty text has zeros."""

    kind = "embedding"

    @classmethod
    def learn(cls, name: str, texts: Sequence[str], encoder: Encoder) -> Self:
        return cls(name, encoder, embed(encoder, texts[:1]).shape[1])

    def _compute(self, texts: Sequence[str]) -> Any:
        return embed(self.encoder, texts)


@dataclass(frozen=True, eq=False)
class NameSimilarity(_EncoderFeatures):
    """The cosine of a text's embedding with that of each label's name, each less the mean of its kind."""

    kind = "name-embedding"

    centre: Floats  # of the training texts
    directions: Floats  # of the names, (labels, dimensions)

    @classmethod
    def learn(cls, name: str, texts: Sequence[str], encoder: Encoder, labels: Sequence[str]) -> Self:
        remember(encoder, names := list(map(name_as_text, labels)))
        vectors = embed(encoder, names).astype(np.float64)
        centre = embed(encoder, texts).mean(axis=0, dtype=np.float64)
        return cls(name, encoder, len(labels), centre, _unit(vectors - vectors.mean(axis=0)))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        block = super().from_record(record)
        is_finite = np.isfinite(block.directions).all() and np.isfinite(block.centre).all()
        if block.directions.shape != (block.size, *block.centre.shape) or not is_finite:
            raise ValueError("the embeddings of its labels' names do not fit together")
        return block

    def _compute(self, texts: Sequence[str]) -> Any:
        vectors = embed(self.encoder, texts)
        return _unit(vectors - self.centre) @ self.directions.T * vectors.any(axis=1, keepdims=True)


class Tokens(_EncoderFeatures):
    """The numbers of a text's first tokens, each plus 1, and then zeros.

    In this form the texts reach a fine-tuned encoder as columns of the one matrix that all methods take.
    """

    kind = "tokens"

    @classmethod
    def learn(cls, name: str, encoder: Encoder) -> Self:
        network = shared_network(encoder)
        if getattr(network[0], "auto_model", None) is None:
            raise InputError(f"The encoder {encoder[0]} is no transformer, and cannot be fine-tuned.")
        return cls(name, encoder, min(network.max_seq_length or _MOST_TOKENS, _MOST_TOKENS))

    def _compute(self, texts: Sequence[str]) -> Any:
        inputs, rows = list(map(encoder_input, texts)), np.zeros((len(texts), self.size))
        tokens = shared_network(self.encoder).tokenizer(inputs, truncation=True, max_length=self.size)
        for row, text, numbers in zip(rows, inputs, tokens["input_ids"], strict=True):
            row[: len(numbers)] = np.add(numbers, 1) if text else 0
        return rows


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)

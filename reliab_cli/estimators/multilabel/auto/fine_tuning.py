"""`auto`'s member that trains a pretrained encoder, with a linear layer on its embedding."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import lru_cache
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit

from reliab_cli.estimators.constraints import COUNT, POSITIVE, Rules
from reliab_cli.estimators.multilabel.auto.blending import label_log_odds
from reliab_cli.estimators.multilabel.auto.rows import Blocks, TextMember, check_blocks, of_kind, span
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier, draw_seed
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.common.unknown_labels import check_observed, training_entries
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.preprocessing.embeddings import shared_network
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.progress_bar import progress_bar

_BATCH_ROWS = 16
_SORTED_BATCHES = 8  # so many batches are drawn together and split by length, which saves padding
_WARM_UP = 0.1  # of the steps
_LAYER_RATE = 1e-2
_LENGTH = 5.0  # of an embedding as the linear layer sees it
_PROBE_STEPS, _PROBE_RATE, _PROBE_RIDGE = 100, 0.05, 1.0
_TIMED_BATCHES = 4


class FineTunedEncoder(TextMember, MultiLabelClassifier):
    """An encoder and a linear layer, trained with AdamW on the log loss of the known labels.

    The layer is first fitted to the frozen encoder, so that its early gradients do not undo the pretraining.
    The tokens' own vectors stay frozen: few of them occur in training, and they are most of the weights.
    `weights_` holds the others, as safetensors.
    """

    _parameter_constraints: ClassVar[Rules] = {
        "n_epochs": [COUNT],
        "learning_rate": [POSITIVE],
        "random_state": ["random_state"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {
        "coefficients_": ArraySpec("q width"),
        "intercepts_": ArraySpec("q"),
    }

    def __init__(
        self, *, n_epochs: int = 4, learning_rate: float = 1e-4, blocks: Blocks = (), random_state: Any = None
    ) -> None:
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.blocks = blocks
        self.random_state = random_state

    def _cost(self, size: Workload) -> Cost:
        """Estimate the cost for an encoder of MiniLM's size on one core, from the number of words."""
        return Cost(0.3 + (self.n_epochs + 0.5) * (size.n_rows * 8e-3 + size.n_entries * 1.5e-3), 2.0**31)

    @property
    def _encoder(self) -> tuple[str, str]:
        name, revision = of_kind(self.blocks, "tokens")[0]["encoder"]
        return name, revision

    def fit(self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None = None) -> Self:
        """Learn from the tokens in X (n, d) and 0/1 labels y (n, q), of which `observed` are known."""
        import torch
        from safetensors.torch import save

        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        texts, seed = self._texts(features), draw_seed(self.random_state)
        network = _trainable_copy(self._encoder)
        targets, mask = (_tensor(each, network) for each in (Y, training_entries(Y, known)))
        with _seeded_torch(seed):
            layer = _probe(
                _tensor(_embeddings(network, texts), network), targets, mask, label_log_odds(Y, known)
            )
            batches = [batch for epoch in range(self.n_epochs) for batch in _batches(texts, [seed, epoch])]
            optimiser = self._optimiser(network, layer)
            rise = math.ceil(_WARM_UP * len(batches))
            schedule = torch.optim.lr_scheduler.LambdaLR(
                optimiser,
                lambda step: min((step + 1) / rise, (len(batches) - step) / (len(batches) - rise + 1)),
            )
            network.train()
            with progress_bar(f"Fine-tuning on {len(Y)} rows", len(batches)) as advance:
                for batch in batches:
                    logits = layer(_forward(network, [texts[row] for row in batch]))
                    _step(optimiser, _log_loss(logits, targets[batch], mask[batch]) / len(batch))
                    schedule.step()
                    advance(1)
        self.coefficients_, self.intercepts_ = (
            each.detach().cpu().double().numpy() for each in layer.parameters()
        )
        self.weights_ = save(
            {name: each.detach().cpu().contiguous() for name, each in _trained(network).items()}
        )
        return self

    def seconds_for_a_row(self, X: sparse.csr_array) -> float:
        """Time a few steps on a copy of the encoder, to estimate what each row adds to a fit."""
        texts, network = self._texts(X), _trainable_copy(self._encoder).train()
        # Batches from the shortest to the longest stand for all. The first step also allocates memory.
        batches = sorted(_batches(texts, [0]), key=lambda batch: len(texts[batch[-1]]))
        timed = [batches[int((at + 0.5) * len(batches) / _TIMED_BATCHES)] for at in range(_TIMED_BATCHES)]
        optimiser, times = self._optimiser(network), []
        with _seeded_torch(0):
            for batch in (timed[0], *timed):
                _step(optimiser, _forward(network, [texts[row] for row in batch])[:, 0].sum())
                times.append(perf_counter())
        # Embedding a row for the probe and scoring it take about half an epoch.
        return (self.n_epochs + 0.5) * (times[-1] - times[0]) / sum(map(len, timed))

    def _optimiser(self, network: Any, *layers: Any) -> Any:
        import torch

        groups = [{"params": list(_trained(network).values()), "lr": self.learning_rate}]
        groups += [{"params": list(layer.parameters()), "lr": _LAYER_RATE} for layer in layers]
        return torch.optim.AdamW(groups, fused=network.device.type in ("cpu", "cuda"))

    def _texts(self, X: Matrix) -> list[Ints]:
        """Read each row's tokens. Several columns of text are joined, and share the encoder's length."""
        blocks = of_kind(self.blocks, "tokens")
        columns = [as_csr(X[:, span(block)]) for block in blocks]
        longest = columns[0].shape[1]
        texts: list[Ints] = []
        for parts in zip(*(np.split(each.data, each.indptr[1:-1]) for each in columns), strict=True):
            most = longest if sum(map(len, parts)) <= longest else longest // len(parts)
            texts.append(np.concatenate([part[:most] for part in parts]).astype(np.int64) - 1)
        return texts

    def _probabilities(self, X: Matrix) -> Floats:
        texts = self._texts(X)
        if not any(map(len, texts)):  # so a model opens, and is checked, without its encoder
            return np.tile(expit(self.intercepts_), (len(texts), 1))
        vectors = _embeddings(_tuned_network(self._encoder, self.weights_), texts)
        return expit(vectors @ self.coefficients_.T + self.intercepts_)

    def _check_stored(self) -> None:
        super()._check_stored()
        check_blocks(self.blocks, self.n_features_in_, len(self.classes_))
        if not isinstance(self.weights_, bytes) or not of_kind(self.blocks, "tokens"):
            raise ValueError("the fine-tuned encoder has no weights or no tokens")


def _trainable_copy(encoder: tuple[str, str]) -> Any:
    """Copy the encoder. The copy shares the tokens' vectors and the tokeniser, which do not change."""
    network = shared_network(encoder)
    vectors = network[0].auto_model.get_input_embeddings().weight.requires_grad_(False)
    return deepcopy(network, {id(each): each for each in (vectors, network.tokenizer)})


def _trained(network: Any) -> dict[str, Any]:
    """Name the weights as the transformer does, which is the same in every release of the libraries."""
    return {name: each for name, each in network[0].auto_model.named_parameters() if each.requires_grad}


@lru_cache(1)
def _tuned_network(encoder: tuple[str, str], weights: bytes) -> Any:
    from safetensors import SafetensorError
    from safetensors.torch import load

    network = _trainable_copy(encoder)
    try:
        tensors = load(weights)
        for name, parameter in _trained(network).items():
            parameter.data.copy_(tensors[name])
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise InputError(
            f"The model's fine-tuned weights do not fit {encoder[0]}. Fit the model again."
        ) from error
    return network


@contextmanager
def _seeded_torch(seed: int) -> Iterator[None]:
    """Seed PyTorch's generators, which dropout draws from, and restore them afterwards."""
    import torch

    with torch.random.fork_rng(devices=range(torch.cuda.device_count())), torch.enable_grad():
        torch.manual_seed(seed)
        yield


def _batches(texts: list[Ints], seed: list[int]) -> list[Ints]:
    """Draw the batches of one epoch."""
    random, lengths = np.random.RandomState(seed), np.array(list(map(len, texts)))
    batches: list[Ints] = []
    for drawn in np.array_split(
        random.permutation(len(texts)), math.ceil(len(texts) / _BATCH_ROWS / _SORTED_BATCHES)
    ):
        batches += np.array_split(
            drawn[np.argsort(lengths[drawn], kind="stable")], math.ceil(len(drawn) / _BATCH_ROWS)
        )
    return [batches[position] for position in random.permutation(len(batches))]


def _tensor(values: Floats | Bools, network: Any) -> Any:
    import torch

    return torch.as_tensor(values.astype(np.float32), device=network.device)


def _forward(network: Any, texts: list[Ints]) -> Any:
    """Embed one batch of tokens. A text without any gets zeros."""
    import torch

    lengths = np.array(list(map(len, texts)))
    numbers = np.full((len(texts), max(1, lengths.max())), network.tokenizer.pad_token_id or 0, np.int64)
    for row, text in zip(numbers, texts, strict=True):
        row[: len(text)] = text
    mask = (np.arange(numbers.shape[1]) < lengths.clip(1)[:, None]).astype(np.int64)
    inputs = {"input_ids": numbers, "attention_mask": mask}
    vectors = network({key: torch.as_tensor(each, device=network.device) for key, each in inputs.items()})
    unit = torch.nn.functional.normalize(vectors["sentence_embedding"])
    return unit * _tensor(_LENGTH * (lengths > 0)[:, None], network)


def _embeddings(network: Any, texts: list[Ints]) -> Floats:
    import torch

    network.eval()
    order = np.argsort(list(map(len, texts)), kind="stable")
    batches = np.array_split(order, math.ceil(len(texts) / (2 * _BATCH_ROWS)))
    with torch.no_grad():
        vectors = [_forward(network, [texts[row] for row in batch]).cpu().numpy() for batch in batches]
    return np.vstack(vectors)[np.argsort(order)].astype(np.float64)


def _probe(vectors: Any, targets: Any, mask: Any, log_odds: Floats) -> Any:
    """Fit a penalised linear layer to the frozen embeddings."""
    import torch

    layer = torch.nn.Linear(vectors.shape[1], targets.shape[1], device=vectors.device)
    layer.weight.data.zero_()
    layer.bias.data.copy_(torch.as_tensor(log_odds.astype(np.float32)))
    optimiser = torch.optim.Adam(layer.parameters(), _PROBE_RATE)
    for _ in range(_PROBE_STEPS):
        optimiser.zero_grad()
        (_log_loss(layer(vectors), targets, mask) + _PROBE_RIDGE * layer.weight.square().sum()).backward()
        optimiser.step()
    return layer


def _log_loss(logits: Any, targets: Any, mask: Any) -> Any:
    from torch.nn.functional import binary_cross_entropy_with_logits

    return binary_cross_entropy_with_logits(logits, targets, weight=mask, reduction="sum")


def _step(optimiser: Any, loss: Any) -> None:
    from torch.nn.utils import clip_grad_norm_

    optimiser.zero_grad()
    loss.backward()
    clip_grad_norm_(optimiser.param_groups[0]["params"], 1.0).item()  # which also waits for a GPU
    optimiser.step()

"""The training loop of the feed-forward networks: Adam on cross-entropy, stopped early.

Every random number comes from the caller's generator, so PyTorch's global state is neither read nor changed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.sparse import issparse
from scipy.stats import entropy
from torch.nn import functional

from fastcrime.errors import InputError
from fastcrime.neural.classifiers import FeedForward
from fastcrime.neural.weights import Weights
from fastcrime.progress import track

DIVERGED = "The network's loss is not finite. Scale the inputs, or lower `learning_rate`."
_BLOCK_ROWS = 8192  # Rows moved to the device at once; a convention.


@dataclass(frozen=True)
class Rows:
    """Numbers (dense or sparse) or codes, with each row's class number and weight."""

    X: Any
    label: NDArray[np.int64]
    weight: NDArray[np.float32]

    def batches(self, order: NDArray[np.intp], size: int, device: torch.device) -> Iterator[Any]:
        """Rows are gathered, made dense and moved in blocks: a batch at a time costs as much as the step."""
        block = size * max(1, _BLOCK_ROWS // size)
        for start in range(0, len(order), block):
            rows = order[start : start + block]
            X = self.X[rows].toarray() if issparse(self.X) else self.X[rows]
            parts = (torch.from_numpy(part).to(device) for part in (X, self.label[rows], self.weight[rows]))
            yield from zip(*(part.split(size) for part in parts), strict=True)


class _TorchWeights:
    """`Weights` as tensors. Each embedding has a first row of zeros, which the code -1 picks."""

    def __init__(
        self, start: Weights, dropout: float, rng: np.random.Generator, device: torch.device
    ) -> None:
        tables = [np.pad(table, ((1, 0), (0, 0))) for table in start.embeddings]
        self.matrices, self.biases, self.embeddings = (
            [torch.tensor(array, device=device, requires_grad=True) for array in arrays]
            for arrays in (start.matrices, start.biases, tables)
        )
        self.dropout, self.rng, self.device = dropout, rng, device

    def logits(self, X: torch.Tensor, training: bool) -> torch.Tensor:
        if self.embeddings:
            columns = zip((X + 1).T, self.embeddings, strict=True)
            X = torch.cat([functional.embedding(codes, table, padding_idx=0) for codes, table in columns], 1)
        for matrix, bias in zip(self.matrices[:-1], self.biases, strict=False):
            X = torch.addmm(bias, X, matrix).relu_()
            if training and self.dropout:
                kept = self.rng.integers(2**16, size=X.shape, dtype=np.uint16) >= self.dropout * 2**16
                X = X * torch.from_numpy(kept * np.float32(1 / (1 - self.dropout))).to(self.device)
        return torch.addmm(self.biases[-1], X, self.matrices[-1])

    def run(self, rows: Rows, batch_size: int, optimiser: torch.optim.Optimizer | None) -> list[float]:
        """One pass, which learns if it has an optimiser. Gives the mean loss and the accuracy."""
        training = optimiser is not None
        order = self.rng.permutation(len(rows.label)) if training else np.arange(len(rows.label))
        sums = torch.zeros(2, device=self.device)
        for X, label, weight in rows.batches(order, batch_size, self.device):
            with torch.set_grad_enabled(training):
                logits = self.logits(X, training)
                loss = functional.cross_entropy(logits, label, reduction="none") @ weight
                if optimiser is not None:
                    optimiser.zero_grad()
                    (loss / batch_size).backward()
                    optimiser.step()
            sums += torch.stack([loss.detach(), weight @ (logits.argmax(1) == label).float()])
        return [total / float(rows.weight.sum()) for total in sums.tolist()]

    def weights(self) -> Weights:
        def copied(tensors: list[torch.Tensor]) -> tuple[Any, ...]:
            return tuple(tensor.detach().cpu().numpy().copy() for tensor in tensors)

        return Weights(copied(self.matrices), copied(self.biases), copied([e[1:] for e in self.embeddings]))


def train(
    start: Weights, rows: Rows, validation: Rows | None, settings: FeedForward, rng: np.random.Generator
) -> tuple[Weights, int, pd.DataFrame]:
    """Give the weights of the epoch with the least validation loss (or the last), its number, and the curves."""
    network = _TorchWeights(start, settings.dropout, rng, usable_device(settings.device))
    tensors = [*network.matrices, *network.biases, *network.embeddings]
    optimiser = torch.optim.Adam(tensors, settings.learning_rate, fused=True)
    best, best_epoch, least, history = start, 0, np.inf, []
    prior_loss, last_at_prior = entropy(np.bincount(rows.label, rows.weight)), 0
    for epoch in track(range(1, settings.max_epochs + 1), "Training a network"):
        figures = network.run(rows, settings.batch_size, optimiser)
        if not np.isfinite(figures[0]):
            raise InputError(DIVERGED, "diverged")
        figures += [np.nan] * 2 if validation is None else network.run(validation, _BLOCK_ROWS, None)
        history.append(figures)
        # Under heavy dropout a deep network gets worse before it starts to learn. That is no reason to stop.
        if figures[0] >= prior_loss:
            last_at_prior = epoch
        if validation is None or figures[2] < least:
            best, best_epoch, least = network.weights(), epoch, figures[2]
        elif epoch - max(best_epoch, last_at_prior) >= settings.patience:
            break
    names = ["loss", "accuracy", "validation_loss", "validation_accuracy"]
    return best, best_epoch, pd.DataFrame(history, pd.RangeIndex(1, len(history) + 1, name="epoch"), names)


def usable_device(name: str) -> torch.device:
    """The PyTorch device of this name, or an InputError if this machine has none such."""
    try:
        torch.zeros(1, device=name).tolist()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:120].rstrip(".")
        raise InputError(
            f"The device {name!r} cannot be used ({cause}). Choose another, such as `device='cpu'`."
        ) from None
    return torch.device(name)

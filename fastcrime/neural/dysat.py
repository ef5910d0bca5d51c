"""DySAT (Sankar, Wu, Gou, Zhang and Yang, 2020) as a supervised node classifier."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv
from torch_geometric.utils import add_self_loops

from fastcrime.errors import InputError


class DySAT(nn.Module):
    """Graph attention within each snapshot, then causal self-attention over a node's snapshots.

    The defaults are those of the São Paulo study.

    Parameters
    ----------
    n_inputs : int
    window : int
        The snapshots that one prediction sees.
    units : int
        The width of both layers.
    heads : int
        The attention heads that share that width.
    structural_dropout : float
        The share of the graph attention's weights dropped in training.
    temporal_dropout : float
        The same for the attention over snapshots.

    Examples
    --------
    >>> edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    >>> DySAT(n_inputs=4)(torch.ones(6, 3, 4), edge_index).shape
    torch.Size([5, 3])
    """

    def __init__(
        self,
        n_inputs: int,
        *,
        window: int = 2,
        units: int = 128,
        heads: int = 16,
        structural_dropout: float = 0.4,
        temporal_dropout: float = 0.5,
    ) -> None:
        super().__init__()
        if units % heads:
            raise InputError(f"`units` ({units}) must be a multiple of `heads` ({heads}).")
        self.window, self.heads, self.temporal_dropout = window, heads, temporal_dropout
        self.structural = GATConv(
            n_inputs, units // heads, heads, dropout=structural_dropout, add_self_loops=False, residual=True
        )
        self.positions = nn.Parameter(nn.init.xavier_uniform_(torch.empty(window, units)))
        self.query = nn.Linear(units, units, bias=False)
        self.key_value = nn.Linear(units, 2 * units, bias=False)
        self.feed_forward = nn.Linear(units, units)
        self.classifier = nn.Linear(units, 1)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        """Give a logit for each node and each run of `window` snapshots.

        `x` has the shape (snapshots, nodes, inputs); the result, (snapshots - window + 1, nodes).
        Overlapping windows share each snapshot's structural embedding.
        """
        windows = self.embed(x, edge_index).unfold(0, self.window, 1).permute(3, 0, 1, 2)
        return self.classifier(self.attend(windows, self.window - 1)).squeeze(-1)

    def embed(self, x: Tensor, edge_index: Tensor) -> Tensor:
        """The structural embeddings, shape (snapshots, nodes, units)."""
        looped = add_self_loops(edge_index, num_nodes=x.shape[1])[0]
        return torch.stack([functional.elu(self.structural(snapshot, looped)) for snapshot in x])

    def attend(self, embeddings: Tensor, step: int) -> Tensor:
        """The temporal embedding at one `step` of `embeddings`, whose shape is (window, ..., units).

        This is that step's row of the paper's masked attention. Later steps are cut off rather than
        masked, and the other rows, which no prediction uses, are not computed.
        """
        seen = [embedding + position for embedding, position in zip(embeddings, self.positions, strict=True)]
        seen = seen[: step + 1]
        query = self.query(seen[-1]).unflatten(-1, (self.heads, -1))
        keys, values = zip(
            *(self.key_value(each).unflatten(-1, (2, self.heads, -1)).unbind(-3) for each in seen),
            strict=True,
        )
        scores = torch.stack([(query * key).sum(-1) for key in keys]) / query.shape[-1] ** 0.5
        weights = functional.dropout(scores.softmax(0), self.temporal_dropout, self.training)
        mixed = sum(weight.unsqueeze(-1) * value for weight, value in zip(weights, values, strict=True))
        mixed = torch.as_tensor(mixed).flatten(-2)
        return functional.relu(self.feed_forward(mixed)) + mixed + seen[-1]

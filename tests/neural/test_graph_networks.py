from functools import partial

import numpy as np
import pytest

pytest.importorskip("torch_geometric")

import torch

from fastcrime.neural.dysat import DySAT
from fastcrime.neural.evolvegcn import EvolveGCN
from fastcrime.neural.graph_training import Windows, train_network

PATH = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
SMALL = {
    "dysat": partial(DySAT, window=2, units=16, heads=2, structural_dropout=0, temporal_dropout=0),
    "evolvegcn": partial(EvolveGCN, window=2, units=12),
}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_attention_sees_every_earlier_snapshot_and_no_later_one():
    network, x = DySAT(3, window=4).eval(), torch.randn(4, 3, 3, requires_grad=True)
    for step in range(4):
        (gradient,) = torch.autograd.grad(network.attend(network.embed(x, PATH), step).sum(), x)
        assert (gradient.abs().sum((1, 2)) > 0).tolist() == [seen <= step for seen in range(4)]


def test_attention_is_the_papers_masked_attention():
    network, embeddings = DySAT(3, window=4, units=8, heads=2).eval(), torch.randn(4, 5, 8)
    x = embeddings.transpose(0, 1) + network.positions
    heads = (
        part.unflatten(-1, (2, 4)).transpose(1, 2)
        for part in (network.query(x), *network.key_value(x).chunk(2, -1))
    )
    mixed = (
        torch.nn.functional.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).flatten(2)
    )
    expected = network.feed_forward(mixed).relu() + mixed + x
    torch.testing.assert_close(
        torch.stack([network.attend(embeddings, step) for step in range(4)], 1), expected
    )


@pytest.mark.parametrize("name", SMALL)
def test_windows_computed_together_equal_windows_computed_alone(name):
    network, x = SMALL[name](3).eval(), torch.randn(5, 3, 3)
    alone = torch.cat([network(x[start : start + 2], PATH) for start in range(4)])
    torch.testing.assert_close(network(x, PATH), alone)


@pytest.mark.parametrize("layer", ["first", "second"])
def test_evolving_weights_carry_over_learn_and_start_afresh(layer):
    network, x, steps = EvolveGCN(2, window=2), torch.randn(2, 3, 2), []
    layer = getattr(network, layer)
    layer.cell.register_forward_hook(lambda _, given, evolved: steps.append((given[1], evolved)))
    first = network(x, PATH)
    assert torch.equal(steps[0][0], layer.initial.T)
    assert torch.equal(steps[1][0], steps[0][1])
    assert not torch.equal(steps[1][0], steps[0][0])

    first.sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in layer.parameters())

    assert torch.equal(network(x, PATH), first)
    assert torch.equal(steps[2][0], layer.initial.T)


def planted(n_snapshots, rng, n_nodes=60):
    """A node is struck if its partner's mark is up; or down, if the snapshot before had the city's sign down."""
    marks = rng.choice([-1.0, 1.0], (n_snapshots, n_nodes))
    signs = rng.choice([-1.0, 1.0], (n_snapshots, 1)).repeat(n_nodes, axis=1)
    labels = marks[1:, np.arange(n_nodes) ^ 1] * signs[:-1] > 0
    return Windows(np.stack([marks, signs], -1).astype(np.float32), labels)


def train(build, edges, training, validation, **settings):
    settings = {"learning_rate": 0.02, "weight_decay": 0, "positive_weight": 1, "max_epochs": 16} | settings
    return train_network(partial(build, 2), edges, training, validation, **settings)


PAIRS = np.array([np.arange(60), np.arange(60) ^ 1])


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("blind_to", [None, "neighbours", "time"])
def test_a_pattern_that_needs_neighbours_and_time_is_found_only_with_both(name, blind_to):
    rng = np.random.default_rng(0)
    training, validation, test = planted(41, rng), planted(13, rng), planted(61, rng)
    build, edges = SMALL[name], PAIRS[:, :0] if blind_to == "neighbours" else PAIRS
    if blind_to == "time":
        build = partial(build, window=1)
        training, validation, test = (
            Windows(part.x[1:], part.labels) for part in (training, validation, test)
        )
    # One start in three stalls, and which one depends on the processor's rounding.
    starts = [
        train(build, edges, training, validation, patience=4 if blind_to else 16, seed=seed)
        for seed in (1, 2)
    ]
    trained = min(starts, key=lambda start: start.curves["validation_loss"].min())
    accuracy = np.mean((np.stack(list(trained.logits(test.x))) > 0) == test.labels)
    assert accuracy < 0.7 if blind_to else accuracy > 0.95


def test_training_is_seeded_stops_early_and_keeps_the_best_epoch():
    rng = np.random.default_rng(0)
    training, validation = planted(5, rng), planted(5, rng)
    training.labels[:], validation.labels[:] = True, False
    state = torch.get_rng_state()
    first, again, other = (
        train(DySAT, PAIRS, training, validation, seed=seed, patience=2) for seed in (1, 1, 2)
    )
    assert torch.equal(torch.get_rng_state(), state)
    assert first.curves.equals(again.curves)
    assert not first.curves.equals(other.curves)
    assert len(first.curves) == first.best_epoch + 2
    loss = np.logaddexp(0, np.stack(list(first.logits(validation.x)))).mean()
    assert loss == pytest.approx(first.curves["validation_loss"].min(), rel=1e-4)

"""DySAT and EvolveGCN-H on street snapshots, with the study's settings."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fastcrime.errors import require
from fastcrime.streets.inputs import Inputs
from fastcrime.streets.models import Fitted, Settings

_MOST_CELLS = 4_000_000  # Segments times training snapshots: the latest are kept.
_MOST_WINDOWS = 60


@dataclass(frozen=True)
class _Recipe:
    window: int
    learning_rate: float
    weight_decay: float
    positive_weight: float


_RECIPES = {"dysat": _Recipe(2, 0.01, 5e-4, 4.0), "evolvegcn": _Recipe(5, 0.001, 0.0, 10.0)}
NETWORKS = tuple(_RECIPES)


def check_device(device: str) -> None:
    """Fail now, before any long work, if the networks cannot run."""
    require("torch_geometric", extra="neural")
    from fastcrime.neural.training import usable_device

    usable_device(device)


def fit_network(name: str, inputs: Inputs, settings: Settings) -> Fitted:
    from fastcrime.neural.dysat import DySAT
    from fastcrime.neural.evolvegcn import EvolveGCN
    from fastcrime.neural.graph_training import Windows, train_network

    recipe, snapshots, split = _RECIPES[name], inputs.snapshots, inputs.split
    wanted = settings.window or recipe.window
    window = min(wanted, len(split.training) - 1)
    lessons = range(max(window, inputs.lessons.start), split.training.stop)
    latest = lessons[-min(_MOST_WINDOWS, max(_MOST_CELLS // len(snapshots.graph), 1)) :]
    notes = []
    if window < wanted:
        notes.append(f"{name} sees {window} of its usual {wanted} snapshots, as training is short.")
    if latest != lessons:
        notes.append(f"{name} is trained on the latest {len(latest)} of {len(lessons):,} windows.")

    def seen_for(targets: range) -> range:
        return range(targets.start - window, targets.stop - 1)

    def windows(targets: range) -> Windows:
        return Windows(np.stack(list(inputs.after(seen_for(targets)))), snapshots.labels(targets))

    trained = train_network(
        partial(DySAT if name == "dysat" else EvolveGCN, len(inputs.names), window=window),
        snapshots.graph.edge_index,
        windows(latest),
        windows(split.validation),
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        positive_weight=recipe.positive_weight,
        max_epochs=settings.epochs,
        seed=settings.seed,
        device=settings.device,
    )
    scores = np.stack(list(trained.logits(inputs.after(seen_for(inputs.ahead)))))
    return Fitted(scores, trained.curves, trained.best_epoch, tuple(notes))

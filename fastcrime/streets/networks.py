"""DySAT and EvolveGCN-H on street snapshots, with the study's settings."""

from functools import partial
from typing import Any

import numpy as np

from fastcrime.errors import Note
from fastcrime.streets.inputs import Inputs
from fastcrime.streets.models import FitOptions, Fitted

_MOST_CELLS, _MOST_WINDOWS = 4_000_000, 60  # Bound memory and time: the latest segment-periods and windows.
_WINDOWS = {"dysat": 2, "evolvegcn": 5}
NETWORKS: dict[str, dict[str, Any]] = {
    "dysat": {"learning_rate": 0.01, "weight_decay": 5e-4, "positive_weight": 4.0},
    "evolvegcn": {"learning_rate": 0.001, "weight_decay": 0.0, "positive_weight": 10.0},
}
_EPOCHS, _LITERAL_EPOCHS = 100, 1_000  # A convention; and past the study's 800 or so for EvolveGCN.
# As in the authors' code, except that EvolveGCN is never stopped early.
_LITERAL_TRAINING: dict[str, dict[str, Any]] = {
    "dysat": {"patience": 30},
    "evolvegcn": {"patience": None, "keep": "f1"},
}
_LITERAL_SHAPE: dict[str, dict[str, Any]] = {
    "dysat": {},
    "evolvegcn": {"classifier_units": 306, "skip": False},
}


def fit_network(name: str, inputs: Inputs, options: FitOptions) -> Fitted:
    from fastcrime.neural.dysat import DySAT
    from fastcrime.neural.evolvegcn import EvolveGCN
    from fastcrime.neural.graph_training import Windows, train_network

    snapshots, split = inputs.snapshots, inputs.split
    wanted = options.window or _WINDOWS[name]
    window = min(wanted, len(split.training) - 1)
    usable = range(max(window, inputs.lessons.start), split.training.stop)
    latest = usable[-min(_MOST_WINDOWS, max(_MOST_CELLS // len(snapshots.graph), 1)) :]
    notes = []
    if window < wanted:
        text = f"{name} sees {window} of its usual {wanted} snapshots, as training is short."
        notes.append(Note(text, "short_window", "window"))
    if latest != usable:
        notes.append(
            Note(f"{name} is trained on the latest {len(latest)} of {len(usable):,} windows.", "sampled")
        )

    def seen_for(targets: range) -> range:
        return range(targets.start - window, targets.stop - 1)

    def windows(targets: range) -> Windows:
        return Windows(np.stack(list(inputs.after(seen_for(targets)))), snapshots.labels(targets))

    shape, training = (_LITERAL_SHAPE[name], _LITERAL_TRAINING[name]) if options.literal else ({}, {})
    usual_epochs = _LITERAL_EPOCHS if options.literal else _EPOCHS
    trained = train_network(
        partial(DySAT if name == "dysat" else EvolveGCN, len(inputs.names), window=window, **shape),
        snapshots.graph.edge_index,
        windows(latest),
        windows(split.validation),
        **NETWORKS[name],
        **training,
        max_epochs=usual_epochs if options.epochs is None else options.epochs,
        seed=options.seed,
        device=options.device,
    )
    scores = np.stack(list(trained.logits(inputs.after(seen_for(inputs.ahead)))))
    return Fitted(scores, trained.curves, trained.best_epoch, tuple(notes))

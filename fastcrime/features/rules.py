"""Groups of crime types and derived features, as a user writes them in a TOML file."""

import fnmatch
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastcrime.errors import InputError
from fastcrime.features.stateless import Stateless
from fastcrime.geo import Projection
from fastcrime.io import value_keys
from fastcrime.io.files.sources import PathLike
from fastcrime.io.values import is_number, name_key

NO_RULE = "no"
MAX_BYTES = 2**20  # A convention, far above any file of rules.

_CIRCLE = "within"
Condition = Mapping[str, Any]


@dataclass(frozen=True)
class Rules:
    """What a rules file holds.

    Attributes
    ----------
    groups : mapping
        For `Regroup`.
    features : mapping
        For `DerivedFeatures`.
    inputs : sequence of str
        Further columns to offer a model, where a file has them.
    source : str
        What to call the rules in a message.
    """

    groups: Mapping[str, Any] = field(default_factory=dict)
    features: Mapping[str, Any] = field(default_factory=dict)
    inputs: Sequence[str] = ()
    source: str = "the rules"


def read_rules(path: PathLike) -> Rules:
    """Read and check a TOML file of ``inputs``, ``[groups]`` and ``[features]``, of up to 1 MB.

    Examples
    --------
    >>> file = getfixture("tmp_path") / "rules.toml"
    >>> _ = file.write_text('[groups]\\nviolent = ["homicide", "*assault*"]')
    >>> read_rules(file).groups
    {'violent': ['homicide', '*assault*']}
    """
    file = Path(path)
    if not file.is_file() or file.stat().st_size > MAX_BYTES:
        code = "over_limit" if file.is_file() else "not_found"
        raise InputError(f"{path} must be a TOML file of at most {MAX_BYTES >> 20} MB.", code, "path")
    try:
        content = tomllib.loads(file.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.", "malformed", "path") from None
    content = {key.lower(): value for key, value in content.items()}
    try:
        if unknown := set(content) - {"groups", "features", "inputs"}:
            raise InputError(f"{min(unknown)!r} is none of inputs, groups and features.")
        inputs = [str(name) for name in _listed(content.get("inputs", []), "inputs")]
        rules = Rules(content.get("groups", {}), content.get("features", {}), inputs, file.name)
        _groups(rules.groups), _features(rules.features)
    except InputError as error:
        raise InputError(f"In {path}: {error}", "malformed", "path") from None
    return rules


class Regroup(Stateless):
    """Give crime types the name of the first group that fits. Other types keep their names.

    It takes a column of types, or a frame whose ``type`` it replaces, and learns nothing.

    Parameters
    ----------
    groups : mapping of str to list of str
        The patterns of each group. Letter case and punctuation do not matter, and ``*`` stands for anything.

    Examples
    --------
    >>> Regroup({"violent": ["homicide", "*assault*"]}).transform(["SEXUAL ASSAULT", "Theft"]).tolist()
    ['violent', 'Theft']
    """

    def __init__(self, groups: Mapping[str, Any]) -> None:
        self.groups = groups

    def transform(self, X: Any) -> Any:
        """Regroup the types. A missing type stays missing."""
        if isinstance(X, pd.DataFrame):
            if "type" not in X:
                raise InputError("`X` needs a column 'type', as read_incidents gives.", "missing_column")
            return X.assign(type=self.transform(X["type"]))
        types = pd.Series(X)
        codes, found = pd.factorize(types)
        old = pd.Series(np.asarray(found, dtype=object))
        new = old.copy()
        for name, patterns in reversed(_groups(self.groups).items()):
            new[_matches(old, [name, *patterns])] = name
        recode, names = pd.factorize(new.infer_objects())
        return pd.Series(
            pd.Categorical.from_codes(np.append(recode, -1)[codes], names), types.index, name="type"
        )


class DerivedFeatures(TransformerMixin, BaseEstimator):
    """Add to a frame a column of categories for each rule.

    Parameters
    ----------
    features : mapping
        For each feature, each of its values with a condition or a list of them, one of which must hold.
        A row gets the first value that fits, or "no". A condition maps columns, or earlier features, to
        patterns as in `Regroup`, and all must fit. Its key ``within`` takes ``latitude``, ``longitude``
        and ``metres``. A condition on a column that the frame lacks never holds.
    label_columns : sequence of str
        The columns that give the type away.
    leak : bool
        Add the features that are made from those too. They flatter any score.

    Attributes
    ----------
    added_, leaking_ : list of str
        The features that are added, and those made from a label column, whether added or not.
    lacking_ : dict of str to list of str
        The features that cannot be made, with the columns that they ask for in vain.

    Examples
    --------
    >>> rules = {"home": {"yes": {"premise": "residen*"}}, "loss": {"yes": {"type": "theft"}}}
    >>> derived = DerivedFeatures(rules).fit(table := pd.DataFrame({"premise": ["RESIDENCE", "BAR"], "type": "theft"}))
    >>> derived.transform(table)["home"].tolist(), derived.added_, derived.leaking_
    (['yes', 'no'], ['home'], ['loss'])
    """

    def __init__(
        self, features: Mapping[str, Any], *, label_columns: Sequence[str] = ("type",), leak: bool = False
    ) -> None:
        self.features = features
        self.label_columns = label_columns
        self.leak = leak

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Find which rules these columns can serve, and which of them read the label."""
        known, from_label = {name_key(str(name)) for name in X}, set(map(name_key, self.label_columns))
        self.feature_names_in_ = np.array(list(X), dtype=object)
        self.added_, self.leaking_, self.lacking_ = [], [], {}
        for name, values in _features(self.features).items():
            if name_key(name) in known:
                raise InputError(f"The feature {name!r} has the name of a column. Rename it in the rules.")
            wanted = [_columns(condition) for conditions in values.values() for condition in conditions]
            read = {name_key(column) for columns in wanted for column in columns}
            served = any(known.issuperset(map(name_key, columns)) for columns in wanted)
            if read & from_label:
                from_label.add(name_key(name))
                self.leaking_.append(name)
            if not served:
                self.lacking_[name] = sorted(
                    {c for columns in wanted for c in columns if name_key(c) not in known}
                )
            elif self.leak or name not in self.leaking_:
                known.add(name_key(name))
                self.added_.append(name)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Give `X` with the features after its own columns."""
        check_is_fitted(self)
        columns = {name_key(str(name)): X[name] for name in reversed(self.feature_names_in_) if name in X}
        rules, added = _features(self.features), {}
        for name in self.added_:
            levels = list(dict.fromkeys([*rules[name], NO_RULE]))
            fits = [
                np.any([_holds(condition, columns, len(X)) for condition in conditions], axis=0)
                for conditions in rules[name].values()
            ]
            codes = np.select(fits, list(range(len(fits))), levels.index(NO_RULE))
            added[name] = columns[name_key(name)] = pd.Series(
                pd.Categorical.from_codes(codes, levels), X.index
            )
        return pd.concat([X, pd.DataFrame(added, X.index)], axis=1)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns."""
        check_is_fitted(self)
        return np.array([*self.feature_names_in_, *self.added_], dtype=object)


def _words(values: Iterable[object]) -> list[str]:
    """Lower case, with one space for any run of punctuation. A number keeps its sign, in one spelling."""
    keys = [key or "" for key in value_keys(np.array(list(values), object))]
    return [key if is_number(key) else re.sub(r"(?:[^\w*]|_)+", " ", key).strip() for key in keys]


def _matches(column: pd.Series, patterns: list[Any]) -> NDArray[np.bool_]:
    codes, found = pd.factorize(column)
    fitting = re.compile("|".join(map(fnmatch.translate, _words(patterns))) or "(?!)")
    return np.array([*(bool(fitting.match(words)) for words in _words(found)), False])[codes]


def _columns(condition: Condition) -> list[str]:
    return [
        column for key in condition for column in (("longitude", "latitude") if key == _CIRCLE else (key,))
    ]


def _holds(condition: Condition, columns: Mapping[str, pd.Series], n_rows: int) -> NDArray[np.bool_]:
    if any(name_key(name) not in columns for name in _columns(condition)):
        return np.zeros(n_rows, bool)
    holds = np.ones(n_rows, bool)
    for name, wanted in condition.items():
        if name == _CIRCLE:
            centre = Projection(wanted["longitude"], wanted["latitude"])
            holds &= (
                np.hypot(*centre.to_metres(columns["longitude"], columns["latitude"]).T) <= wanted["metres"]
            )
        else:
            holds &= _matches(columns[name_key(name)], wanted)
    return holds


def _table(value: Any, where: str, example: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{where} must be a table, as in {example}; it is {str(value)[:60]}.")
    return value


def _listed(value: Any, where: str) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    if not all(isinstance(item, str | int | float) for item in values):
        raise InputError(f'{where} must be text, a number or a list of those, as in ["bar", "*store*"].')
    return values


def _groups(groups: Any) -> dict[str, list[Any]]:
    table = _table(groups, "groups", '[groups] violent = ["homicide"]')
    return {name: _listed(patterns, f"groups.{name}") for name, patterns in table.items()}


def _features(features: Any) -> dict[str, dict[str, list[Condition]]]:
    """The rules, checked, with a list wherever one item may stand for a list."""
    example = '[features.home] yes.premise = ["residen*"]'
    checked: dict[str, dict[str, list[Condition]]] = {}
    for name, values in _table(features, "features", example).items():
        checked[name] = {}
        for value, given in _table(values, f"features.{name}", example).items():
            where = f"features.{name}.{value}"
            conditions = given if isinstance(given, list) and given else [given]
            checked[name][value] = [_condition(_table(one, where, example), where) for one in conditions]
        if not checked[name]:
            raise InputError(f"features.{name} has no rule. Add one, as in {example}.")
    return checked


def _condition(condition: Condition, where: str) -> Condition:
    if _CIRCLE in condition:
        circle, limits = condition[_CIRCLE], {"latitude": 90, "longitude": 180, "metres": 2e7}
        if not isinstance(circle, Mapping) or not all(
            isinstance(circle.get(key), int | float) and abs(circle[key]) <= limit
            for key, limit in limits.items()
        ):
            raise InputError(
                f"{where}.within must be like {{ latitude = 41.88, longitude = -87.63, metres = 2000 }}."
            )
    return {
        key: wanted if key == _CIRCLE else _listed(wanted, f"{where}.{key}")
        for key, wanted in condition.items()
    }

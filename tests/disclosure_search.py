"""Search a file for texts, numbers and points, whatever it has packed them in."""

import base64
import gzip
import html
import json
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyproj import Transformer

from fastcrime.geo import Projection

NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
MERCATOR = Transformer.from_crs(4326, 3857, always_xy=True)


@dataclass
class Contents:
    """A file's `text` in lower case, its `runs` of numbers, and the `planes` that its metres may be on."""

    text: str
    runs: list
    planes: list

    @classmethod
    def of(cls, path):
        if path.suffix == ".parquet":
            return cls.of_text(pd.read_parquet(path).to_csv())
        if zipfile.is_zipfile(path):
            return cls.of_zip(path)
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".html":
            plots = [
                json.loads(found)
                for found in re.findall(r'(?s)<script type="application/json".*?>(.*?)</script>', text)
            ]
            prose = html.unescape(re.sub(r"(?s)<script.*?</script>", " ", text))
            arrays = list(arrays_in(plots))
            return cls.of_text(f"{prose} {re.sub('<[^>]*>', ' ', prose)} {plots}", arrays)
        if path.suffix in (".json", ".geojson"):
            return cls.of_text(f"{text} {json.loads(text)}", arrays_in(json.loads(text)))
        return cls.of_text(text)

    @classmethod
    def of_zip(cls, path):
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        model = json.loads(members.get("model.json", "{}"))
        text = " ".join([str(model), *(f"{name} {data.decode('latin-1')}" for name, data in members.items())])
        plane = model.get("encoding", {}).get("plane")
        found = cls.of_text(str(model) if model else text, arrays_in(model, members))
        return cls(text.lower(), found.runs, [Projection(**plane["projection"])] if plane else [])

    @classmethod
    def of_text(cls, text, arrays=()):
        text = text.lower().replace("\N{MINUS SIGN}", "-")
        runs = [np.array(NUMBER.findall(text), float)]
        for array in arrays:
            runs += [array.ravel(), *(array.T if array.ndim == 2 and array.shape[1] <= 4 else ())]
        return cls(text, runs, [])

    def has_number(self, number):
        return any((run == number).any() for run in self.runs)

    def has_point(self, longitude, latitude):
        """Whether two numbers, side by side or at one index of two arrays, are within about a metre of it."""
        forms = [((longitude, latitude), 1e-5), ((round(longitude, 4), round(latitude, 4)), 1e-9)]
        forms.append((MERCATOR.transform(longitude, latitude), 1))
        forms += [(plane.to_metres(longitude, latitude)[0], 1) for plane in self.planes]
        for point, reach in forms:
            hits = defaultdict(set), defaultdict(set)
            for run in self.runs:
                for axis, value in zip(hits, point, strict=True):
                    axis[len(run)].update(np.flatnonzero(np.abs(run - value) <= reach))
            if any(hits[1][size] & {at - 1, at, at + 1} for size, found in hits[0].items() for at in found):
                return True
        return False


def arrays_in(node, members=None):
    """The lists of numbers in JSON, Bokeh's encoded arrays, and the arrays that a model file names."""
    if isinstance(node, list) and node and all(isinstance(item, int | float) for item in node):
        if len(node) > 2:  # A pair is side by side in the text.
            yield np.array(node, float)
    elif (
        isinstance(node, dict)
        and "array" in node
        and node.get("dtype", "object") != "object"
        and not isinstance(node["array"], list)
    ):
        data = members[node["array"]] if members else base64.b64decode(node["array"]["data"])
        data = gzip.decompress(data) if not members and data[:2] == b"\x1f\x8b" else data
        yield np.frombuffer(data, node["dtype"]).reshape(node.get("shape", -1)).astype(float)
        node["array"] = None  # Base64 spells any short text by chance.
    elif isinstance(node, list | dict):
        for item in node.values() if isinstance(node, dict) else node:
            yield from arrays_in(item, members)

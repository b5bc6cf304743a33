"""The columns of format 2, for rows that lack them."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from sweep.analysis.columns import codes, numbers, texts_at
from sweep.results import Results

_NEW = ("score", "size", "sweeps", "duration", "lanes", "parameters")
_KEYS = {"schedule": "schedule", "t0": "t0_method", "move": "move", "acceptance": "acceptance"}


def _parameters(table: pa.Table) -> pa.Array:
    (setting, _), (instance, names) = codes(table, "setting_id"), codes(table, "instance")
    _, first, cell = np.unique(setting.astype(int) * len(names) + instance, True, True)
    texts = []
    for spec, *kinds in zip(
        *(texts_at(table, name, first) for name in ("setting_spec", *_KEYS.values())), strict=True
    ):
        flat: dict[str, Any] = {key: kind for key, kind in zip(_KEYS, kinds, strict=True) if kind}
        for key, value in json.loads(spec).items():
            parts = value if isinstance(value, dict) else {"kind": value}
            flat |= {key if k == "kind" else f"{key}.{k}": v for k, v in parts.items()}
        texts.append(json.dumps(flat))
    return pa.array(texts, pa.string()).dictionary_encode().take(cell)


def read(results: Results, names: list[str]) -> pa.Table:
    stored = [name for name in names if name not in _NEW]
    table = results.read(list(dict.fromkeys([*stored, *_KEYS.values()])))
    position, instances = codes(table, "instance")
    sizes = np.array([results.manifest["instances"][name]["size"] for name in instances], float)
    new = dict.fromkeys(("sweeps", "duration", "lanes"), pa.nulls(len(table), pa.float64()))
    new |= {"score": pa.array(numbers(table, "best")), "size": pa.array(sizes[position])}
    for name, column in (new | {"parameters": _parameters(table)}).items():
        table = table.append_column(name, column)
    return table

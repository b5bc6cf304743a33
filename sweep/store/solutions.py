"""A solution as a row of `solutions/`: its bytes, and a header that like solutions share."""

import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from sweep.plain_values import as_key, plain, with_keys

_JSON = '{"type":"json"}'


def encode(solution: Any) -> tuple[str, bytes]:
    if isinstance(solution, Mapping) and set(map(type, solution.values())) in ({int}, {float}):
        labels, values = tuple(solution), np.array(list(solution.values()))
    else:
        labels, values = None, solution
    if not (isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and values.size):
        return _JSON, json.dumps(plain(solution, keeps_keys=True), separators=(",", ":")).encode()
    stored = values.dtype
    if stored.kind in "iu":
        widths = (np.iinfo(f"i{size}") for size in (1, 2, 4))
        low, high = values.min(), values.max()
        stored = next((w.dtype for w in widths if w.min <= low and high <= w.max), stored)
    stored = stored.newbyteorder("<")
    header = _header(stored.str, values.dtype.name, values.shape, labels)
    return header, values.astype(stored).tobytes()


@lru_cache(maxsize=4)
def _header(stored: str, dtype: str, shape: tuple[int, ...], labels: Any) -> str:
    header = {"type": "array", "stored": stored, "dtype": dtype, "shape": shape}
    return json.dumps(header | ({"labels": plain(labels)} if labels else {}), separators=(",", ":"))


def decoder(encoding: str) -> Callable[[bytes], Any]:
    header = json.loads(encoding)
    if header["type"] == "json":
        return lambda content: with_keys(json.loads(content))
    labels = [as_key(label) for label in header.get("labels", ())]

    def decode(content: bytes) -> Any:
        values = np.frombuffer(content, header["stored"]).astype(header["dtype"])
        if labels:
            return dict(zip(labels, values.tolist(), strict=True))
        return values.reshape(header["shape"])

    return decode

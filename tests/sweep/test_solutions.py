import dataclasses
import json
from collections import deque

import numpy as np

from sweep.plain_values import plain


@dataclasses.dataclass
class Shift:
    who: frozenset
    hours: np.ndarray


def test_any_shape_becomes_json():
    solution = {(0, "am"): Shift(frozenset({10, 9}), np.arange(2)), 3: deque([np.float32(0.5)])}
    assert json.loads(json.dumps(plain(solution))) == {
        '[0, "am"]': {"who": [9, 10], "hours": [0, 1]},
        "3": [0.5],
    }


def test_keys_that_would_collide_are_kept_apart():
    assert plain({1: "a", "1": "b"}) == [[1, "a"], ["1", "b"]]

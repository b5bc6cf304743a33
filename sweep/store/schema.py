"""The columns of `runs/` and `traces/`. Every file has all of them."""

from collections.abc import Iterator
from typing import Any, get_args

import pyarrow as pa

from solvers.acceptance import ACCEPTANCES
from solvers.components import Component, Family
from solvers.schedules import SCHEDULES
from solvers.temperatures import METHODS

# Repeated text travels as a dictionary; Parquet stores it, and readers see it, as plain strings.
TEXT = pa.dictionary(pa.int32(), pa.string())
WHOLE, REAL = pa.int64(), pa.float64()

#: Where the parameters of each component of a setting go.
PREFIXES = {"schedule": "", "t0": "t0_", "t_final": "t_final_", "acceptance": "acceptance_"}


def _column_type(annotation: Any) -> pa.DataType | None:
    if annotation in (int, float):
        return WHOLE if annotation is int else REAL
    return next(filter(None, map(_column_type, get_args(annotation))), None)


def _parameters(key: str, family: Family[Any]) -> Iterator[tuple[str, pa.DataType]]:
    for member in family:
        if key != "t_final" or not member.sets_move_size:
            for name, field in member.model_fields.items():
                if name != "value":  # a plain number, which the key's own column holds
                    yield PREFIXES[key] + name, _column_type(field.annotation) or TEXT


def parameter_values(key: str, component: Component) -> dict[str, Any]:
    return {
        PREFIXES[key] + name: str(value) if isinstance(value, Component) else value
        for name, value in vars(component).items()
    }


RUNS = pa.schema(
    {
        "instance": TEXT,
        "sense": TEXT,
        "setting_id": TEXT,
        "setting": TEXT,
        "restart": WHOLE,
        "seed": WHOLE,
        "schedule": TEXT,
        **dict(_parameters("schedule", SCHEDULES)),
        "t0_method": TEXT,
        "t0": REAL,
        **dict(_parameters("t0", METHODS)),
        "t_final_method": TEXT,
        "t_final": REAL,
        **dict(_parameters("t_final", METHODS)),
        "cool_every": WHOLE,
        "cycles": WHOLE,
        "move": TEXT,
        "move_scale": TEXT,
        "acceptance": TEXT,
        **dict(_parameters("acceptance", ACCEPTANCES)),
        "stop_at_target": pa.bool_(),
        "patience": WHOLE,
        "max_seconds": REAL,
        "budget": WHOLE,
        "steps": WHOLE,
        "steps_done": WHOLE,
        "accepted": WHOLE,
        "best": REAL,
        "final": REAL,
        "best_step": WHOLE,
        "target": REAL,
        "gap": REAL,
        "hit_step": WHOLE,
        "pilot_steps": WHOLE,
        "seconds": REAL,
        "status": TEXT,
        "stop_reason": TEXT,
        "error": TEXT,
        "trial": WHOLE,
        "phase": TEXT,
        "setting_spec": TEXT,
    }
)

TRACES = pa.schema(
    {
        "instance": TEXT,
        "setting_id": TEXT,
        "restart": WHOLE,
        "step": WHOLE,
        "temperature": REAL,
        "cost": REAL,
        "best": REAL,
        "acceptance_rate": REAL,
    }
)

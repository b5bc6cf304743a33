"""The stored columns. They are fixed: a parameter without one is data in `parameters`."""

import pyarrow as pa

# Repeated text travels as a dictionary; Parquet stores it, and readers see it, as plain strings.
TEXT = pa.dictionary(pa.int32(), pa.string())
WHOLE, REAL, FLAG = pa.int64(), pa.float64(), pa.bool_()

RUNS = pa.schema(
    {
        "instance": TEXT,
        "sense": TEXT,
        "setting_id": TEXT,
        "setting": TEXT,
        "restart": WHOLE,
        "seed": WHOLE,
        "schedule": TEXT,
        "alpha": REAL,
        "beta": REAL,
        "t0_method": TEXT,
        "t0": REAL,
        "t0_factor": REAL,
        "t0_acceptance": REAL,
        "t0_cells": WHOLE,
        "t0_coverage": REAL,
        "t0_accept": TEXT,
        "t_final_method": TEXT,
        "t_final": REAL,
        "t_final_factor": REAL,
        "t_final_acceptance": REAL,
        "cool_every": WHOLE,
        "cycles": WHOLE,
        "move": TEXT,
        "move_scale": TEXT,
        "acceptance": TEXT,
        "stop_at_target": FLAG,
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
        # Format 1 ends here.
        "solver": TEXT,
        "size": WHOLE,
        "score": REAL,
        "feasible": FLAG,
        "sweeps": REAL,
        "duration": REAL,
        "polish": FLAG,
        "lanes": WHOLE,
        "parameters": TEXT,
    }
)

_KEYS = {"instance": TEXT, "setting_id": TEXT, "restart": WHOLE}
TRACES = pa.schema(
    _KEYS
    | {"step": WHOLE, "temperature": REAL, "cost": REAL, "best": REAL, "acceptance_rate": REAL}
)
SOLUTIONS = pa.schema(_KEYS | {"encoding": TEXT, "solution": pa.large_binary()})
PARTS = {"runs": RUNS, "traces": TRACES, "solutions": SOLUTIONS}

#: The parameters that have a column, where that is not their own name with `_` for `.`.
_COLUMNS = {"schedule.alpha": "alpha", "schedule.beta": "beta", "steps": "budget"}
# A user's rule for a temperature may have a parameter `method`, but these hold the rule's name.
_OF_NO_PARAMETER = ("t0_method", "t_final_method")


def column_of(parameter: str) -> str | None:
    column = _COLUMNS.get(parameter, parameter.replace(".", "_"))
    return column if column in RUNS.names and column not in _OF_NO_PARAMETER else None

"""Which restarts are ranked together: equal budgets, and settings that met the same instances."""

from collections.abc import Iterator

import numpy as np

from sweep.analysis.sample import Rows, Sample
from sweep.analysis.statistics import partition, renumbered


def contests(sample: Sample, is_growing: bool) -> Iterator[Rows]:
    """Yield sets of rows in which every setting ran on every instance, smallest budget first.

    Within a budget, instances go together if the same settings ran on them, and the largest set
    comes last. A set of settings that is part of another is left out if it has a single member,
    or if more rows are to come.
    """
    runs = sample.runs
    # A setting without any result, or an instance without, has no place in a ranking.
    for codes in ("setting", "instance"):
        owner = getattr(runs, codes)
        runs = runs.take((np.bincount(owner, runs.values["failed"] < 1) > 0)[owner])
    for chosen in partition(sample.settings["budget"][runs.setting]):
        rows = runs.take(chosen)
        (settings, setting), (instances, instance) = (
            renumbered(rows.setting),
            renumbered(rows.instance),
        )
        met = np.zeros((len(instances), len(settings)), dtype=bool)
        met[instance, setting] = True
        if met.all():
            yield rows
            continue
        fields, field, breadth = np.unique(met, axis=0, return_inverse=True, return_counts=True)
        sizes, members = fields.sum(axis=1), partition(field[instance])
        for index in np.argsort(breadth * (sizes - 1), kind="stable"):
            is_part = fields[:, fields[index]].all(axis=1).sum() > 1
            if not (is_part and (is_growing or sizes[index] == 1)):
                yield rows.take(members[index])

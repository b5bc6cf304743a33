"""Puts a folder in order before it is written to: after a kill, a loss, or an older release."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from sweep.store import layout
from sweep.store.bests import LEADER_COLUMNS, Leaders, stored_best
from sweep.store.copies import delete_copies, mend_copies
from sweep.store.folder import Folder
from sweep.store.format1 import upgraded
from sweep.store.journal import delete_journal, journal_numbers, read_journal
from sweep.store.ledger import Ledger
from sweep.store.losses import LOSS_COLUMNS, Losses
from sweep.store.parts import is_current, scan_part
from sweep.store.restart_set import KEYS, RestartSet, succeeded
from sweep.store.schema import RUNS, TRACES
from sweep.store.segment import Segment, marked, marks_of


@dataclass
class Holdings:
    """What a writer must know of the rows that are there."""

    next_number: int
    ledger: Ledger = field(default_factory=Ledger)
    leaders: Leaders = field(default_factory=Leaders)
    failed_rows: list[pa.Table] = field(default_factory=list)
    losses: Losses = field(default_factory=Losses)


def recover(folder: Folder, manifest: dict[str, Any]) -> Holdings:
    """Each step can be cut short at any moment, and is then taken up by the next command."""
    mend_copies(folder, layout.MANIFEST, manifest)
    _seal_journals(folder)
    holdings = Holdings(_next_number(folder))
    promised = {part: RestartSet() for part in layout.COMPANIONS}
    for number in layout.SEGMENTS["runs"].numbers(folder):
        runs = _migrated(folder, manifest, number)
        holdings.ledger.record(runs)
        holdings.leaders.offer_rows(runs)
        for part, restarts in promised.items():
            restarts.add(runs.select(KEYS).filter(marks_of(runs, part)))
    if layout.FAILED.numbers(folder) or layout.WITHDRAWN.numbers(folder):
        for runs in scan_part(folder, manifest, "runs"):
            if not (is_ok := succeeded(runs)).all():
                holdings.failed_rows.append(runs.filter(~is_ok))
                holdings.ledger.record(holdings.failed_rows[-1])

    present = {part: _drop_orphans(folder, part, holdings.ledger.done) for part in promised}
    unsolved = _mend_bests(folder, manifest, holdings.leaders)
    if unsolved or not all(present[part].covers(promised[part]) for part in promised):
        for runs in scan_part(folder, manifest, "runs", LOSS_COLUMNS):
            lacks = {p: promised[p].holds(runs) & ~present[p].holds(runs) for p in promised}
            holdings.losses.note(runs, lacks, unsolved)

    # With a first file, however empty, other programs can read a sweep from its start.
    for part, empty in (("traces", TRACES.empty_table()), ("runs", marked(RUNS.empty_table(), {}))):
        if not layout.SEGMENTS[part].numbers(folder):
            folder.write_table(layout.segment_name(part, 0), empty)
    return holdings


def _seal_journals(folder: Folder) -> None:
    pending, sealed = folder.names(layout.PENDING), layout.SEGMENTS["runs"].numbers(folder)
    for number in journal_numbers(pending):
        if number in sealed:
            delete_journal(folder, number)
            continue
        folder.delete(layout.FAILED.name(number))  # it may hold rows that the journal lacks
        segment = Segment(folder, number)
        segment.append(read_journal(folder, number, pending))
        segment.seal()


def _next_number(folder: Folder) -> int:
    series = (*layout.SEGMENTS.values(), layout.FAILED, layout.WITHDRAWN)
    return 1 + max(max(files.numbers(folder), default=0) for files in series)


def _migrated(folder: Folder, manifest: dict[str, Any], number: int) -> pa.Table:
    """Some columns of a file of `runs/`, which is first rewritten if it is of format 1."""
    name = layout.segment_name("runs", number)
    runs = folder.require_table(name, [*LEADER_COLUMNS, "status"])
    if b"format" in (runs.schema.metadata or {}):
        return runs
    runs = folder.require_table(name)
    runs = runs if is_current(runs) else upgraded(runs, manifest)
    if not (is_ok := succeeded(runs)).all():
        folder.write_table(layout.WITHDRAWN.name(number), runs.filter(~is_ok))
        runs = runs.filter(is_ok)
    if traces := folder.read_table(layout.segment_name("traces", number), KEYS):
        is_traced = RestartSet(traces).holds(runs)
    else:
        most = manifest["spec"]["traces"]
        is_traced = runs["restart"].to_numpy() < (min(1, most) if "tuning" in manifest else most)
    runs = marked(runs, {"traces": is_traced})
    folder.write_table(name, runs)
    return runs


def _drop_orphans(folder: Folder, part: str, done: RestartSet) -> RestartSet:
    """Remove what belongs to no row, and return the restarts that are left."""
    present = RestartSet()
    for name in map(layout.SEGMENTS[part].name, layout.SEGMENTS[part].numbers(folder)):
        keys = folder.require_table(name, KEYS)
        has_row = done.holds(keys)
        if not has_row.all():
            folder.write_table(name, folder.require_table(name).filter(has_row))
        present.add(keys.filter(has_row))
    return present


def _mend_bests(folder: Folder, manifest: dict[str, Any], leaders: Leaders) -> Leaders:
    """Return the leaders whose solution is in neither copy."""
    unsolved, files = Leaders(), set(folder.names("best"))
    for instance in manifest["instances"]:
        name, leader = layout.best_name(instance), leaders.get(instance)
        if leader and (best := stored_best(folder, leader)):
            mend_copies(folder, name, best.record(), indent=None)
            leaders[instance] = best._replace(solution=None)
            continue
        if name in files:
            delete_copies(folder, name)
        if leader:
            unsolved[instance] = leader
    return unsolved

"""A study: a search, then its confirmation, on the executor and the store that `run` uses."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from solvers.errors import InputError
from sweep.execution.session import Session
from sweep.execution.turns import in_turns
from sweep.execution.work import Cell
from sweep.experiment.space import Point
from sweep.experiment.spec import Spec, SpecLike, blaming, load_spec
from sweep.results import Results
from sweep.store.folder import Folder, StoreError
from sweep.store.manifest import read_manifest
from sweep.text import counted
from sweep.tuning.confirmation import FINALISTS, Confirmation, usual_restarts
from sweep.tuning.outputs import write_best_spec, write_journal, write_record
from sweep.tuning.plan import TuningPlan
from sweep.tuning.race import Trial, usual_cost
from sweep.tuning.run_cache import COLUMNS, Need, RunCache
from sweep.tuning.search import Search
from sweep.verdict.tuning_record import read_record

_RECORD_SECONDS = 5.0
_CHANGES = {
    "space": "the [settings] table",
    "training": "the set of training instances",
    "restarts": "the number of restarts",
}


def plan_tuning(source: SpecLike, overrides: Mapping[str, Any] | None) -> TuningPlan:
    tables = source
    # An instance file gets the default space, not the default sweep's grid.
    path = None if isinstance(source, Spec | Mapping) else Path(source)
    if path and path.suffix.lower() != ".toml" and path.exists():
        tables = {"problem": [path]}
    with blaming(source):
        return TuningPlan(load_spec(tables, overrides))


def check_same_study(folder: Folder, plan: TuningPlan) -> None:
    manifest = read_manifest(folder) or {}
    if manifest and manifest["spec"]["seed"] != plan.spec.seed:
        return  # the store refuses this, in its own words
    for key, value in manifest.get("tuning", {}).items():
        if plan.signature.get(key) != value:
            raise InputError(
                f"cannot go on with the study in {folder.location}: "
                f"{_CHANGES.get(key, f'tune.{key}')} has changed. Use another folder; this one "
                "can still be read"
            )


class Study:
    def __init__(self, plan: TuningPlan, session: Session) -> None:
        self._plan, self._session, self._folder = plan, session, session.store.folder
        self._cache = RunCache(session.instances, plan.spec.traces)
        self._search = Search(plan, self._cache, self._stored_points())
        #: For each trial that has successful rows from an earlier command, their setting ids.
        self._stored: dict[int, set[str]] = defaultdict(set)
        self._last_stored = -1
        self._started = self._next_record = time.monotonic()
        self._usual_steps = plan.usual_steps()

    def run(self) -> None:
        session, search = self._session, self._search
        self._read_stored()
        session.execute(self._cells(self._searching()), self._cache.record, give_up=False)
        session.progress.foresee(0, 0)
        self._tell_of_faults(search.trials)

        default = self._cache.candidate(self._plan.default, None)
        finalists = search.finalists(FINALISTS, default)
        session.progress.announce(
            f"{counted(len(search.trials), 'trial')} done. Confirming "
            f"{counted(len(finalists), 'finalist')} and the default on fresh seeds"
        )
        confirmation = Confirmation(self._plan, self._cache, default, finalists)
        session.execute(self._cells(confirmation.needs()), self._cache.record, give_up=False)

        recommendation = confirmation.recommendation()
        record = search.record().model_copy(update={"recommendation": recommendation})
        write_best_spec(self._folder, session.store.manifest["spec"], recommendation)
        write_journal(self._folder, record)
        write_record(self._folder, record)

    def _stored_points(self) -> list[Point]:
        """Sampling them again would take most of the time that resuming does."""
        with suppress(StoreError):
            record = read_record(self._folder)
            if record and self._session.store.ledger.successes():
                return [trial.params for trial in record.trials]
        return []

    def _read_stored(self) -> None:
        """A stored failure stands, since the search has steered by it; unless all are failures."""
        status, succeeded, failed = self._session.store.status, 0, 0
        if not self._session.store.ledger.successes():
            return
        for table in Results(self._folder).scan([*COLUMNS, "trial", "phase"]):
            self._cache.record(table)
            facts = (table[name].to_pylist() for name in ("status", "phase", "trial", "setting_id"))
            for (outcome, phase, trial, setting_id), count in Counter(
                zip(*facts, strict=True)
            ).items():
                succeeded += count * (outcome == "ok")
                failed += count * (outcome != "ok")
                if (outcome, phase) == ("ok", "search"):
                    self._stored[trial].add(setting_id)
        self._last_stored = max(self._stored, default=-1)
        self._session.expect(0, 0, done=succeeded)
        status.planned += failed
        status.failed += failed

    def _cells(self, stages: Iterable[list[Need]]) -> Iterator[Cell | None]:
        """Each stage's missing restarts. An empty stage waits for results."""
        for needs in stages:
            cells = self._cache.order(needs)
            self._session.expect(*self._session.measure(cells))
            yield from in_turns(cells) if needs else [None]

    def _searching(self) -> Iterator[list[Need]]:
        search, limit = self._search, self._plan.options.max_seconds
        for needs in search.needs(self._check_replay):
            is_new = search.asked > self._last_stored
            if not is_new:  # replaying takes none of the time limit
                self._started = time.monotonic()
            elapsed = time.monotonic() - self._started
            if is_new and limit and elapsed > limit:
                search.stop()
            trials = float(search.most - max(search.asked, self._last_stored))
            if limit:
                trials = min(trials, search.asked * (limit - elapsed) / max(elapsed, 1.0))
            restarts = round(max(0, trials) * usual_cost(search.rounds)) + usual_restarts(
                self._plan
            )
            self._session.progress.foresee(restarts, restarts * self._usual_steps)
            if is_new and (begun := time.monotonic()) >= self._next_record:
                write_record(self._folder, search.record())
                self._next_record = begun + max(_RECORD_SECONDS, 30 * (time.monotonic() - begun))
            yield needs

    def _check_replay(self, trials: list[Trial]) -> None:
        for trial in trials:
            proposed = set(trial.candidate.key if trial.candidate else ())
            if not self._stored.get(trial.number, proposed) <= proposed:
                raise InputError(
                    f"cannot go on with the study in {self._folder.location}: the sampler now "
                    f"proposes another setting for trial {trial.number}. Make the sampler anew "
                    "with its first seed, arguments and version of Optuna, or use another folder"
                )

    def _tell_of_faults(self, trials: list[Trial]) -> None:
        if errors := [trial.error for trial in trials if trial.error]:
            self._session.progress.warn(
                f"{counted(len(errors), 'trial')} had an invalid setting and did not run, "
                f"such as: {errors[0]}"
            )
        self._session.warn_of_failures()

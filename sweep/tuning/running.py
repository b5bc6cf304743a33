"""`tune`: a search, then its confirmation, on the executor and the store that `run` uses."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from optuna.samplers import BaseSampler

from solvers.errors import InputError
from sweep.analysis.text import counted
from sweep.execution.session import Session, open_session
from sweep.execution.work import Cell
from sweep.results import Results, read_manifest
from sweep.running import blaming
from sweep.spec import Spec, SpecLike, load_spec
from sweep.store.folder import Folder
from sweep.tuning.book import COLUMNS, Book, Need
from sweep.tuning.confirming import FINALISTS, Confirmation, usual_restarts
from sweep.tuning.options import quiet_optuna
from sweep.tuning.plan import TuningPlan
from sweep.tuning.racing import Trial, usual_cost
from sweep.tuning.record import Tuned, write_best_spec, write_journal, write_record
from sweep.tuning.search import Search

_RECORD_SECONDS = 5.0
_CHANGES = {
    "space": "the [settings] table",
    "training": "the set of training instances",
    "restarts": "the number of restarts",
}


def tune(
    spec: SpecLike,
    out: str | os.PathLike[str],
    *,
    sampler: BaseSampler | str | None = None,
    workers: int | None = None,
    address: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
    on_saved: Callable[[Tuned], None] | None = None,
) -> Tuned:
    """Search for the best setting, and confirm it on fresh seeds. Resumes or extends a study.

    Parameters
    ----------
    spec
        As for `run`. Lists are choices and ranges are intervals; with neither, a default space
        around the `auto` temperatures is searched.
    sampler
        Takes the place of the spec's: a name, or any Optuna sampler. To resume a study, make
        yours anew with the same seed.

    The other parameters are those of `run`. The result's `recommendation` says what to use, and
    `best.toml` in the folder is a spec with that setting.
    """
    plan = plan_tuning(spec, dict(overrides or {}) | ({"tune.sampler": sampler} if sampler else {}))
    check_same_study(Folder(out), plan)
    saved = (lambda: on_saved(Tuned(Folder(out)))) if on_saved else None
    with (
        quiet_optuna(),
        open_session(
            plan.spec, plan.instances, out, workers, address, progress, plan.signature, saved
        ) as session,
    ):
        _Study(plan, session).run()
    return Tuned(Folder(out))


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


class _Study:
    def __init__(self, plan: TuningPlan, session: Session) -> None:
        self._plan, self._session, self._folder = plan, session, session.store.folder
        self._book = Book(session.instances, plan.spec.traces)
        self._search = Search(plan, self._book)
        #: For each trial that has successful rows from an earlier command, their setting ids.
        self._stored: dict[int, set[str]] = defaultdict(set)
        self._last_stored = -1
        self._started = self._recorded = time.monotonic()
        self._usual_steps = plan.usual_steps()

    def run(self) -> None:
        session, search = self._session, self._search
        self._read_stored()
        session.execute(self._cells(self._searching()), self._book.record, give_up=False)
        session.progress.foresee(0, 0)
        self._tell_of_faults(search.trials)

        default = self._book.candidate(self._plan.default, None)
        finalists = search.finalists(FINALISTS, default)
        session.progress.announce(
            f"{counted(len(search.trials), 'trial')} done. Confirming "
            f"{counted(len(finalists), 'finalist')} and the default on fresh seeds"
        )
        confirmation = Confirmation(self._plan, self._book, default, finalists)
        session.execute(self._cells(confirmation.needs()), self._book.record, give_up=False)

        recommendation = confirmation.recommendation()
        record = search.record().model_copy(update={"recommendation": recommendation})
        write_best_spec(self._folder, session.store.manifest["spec"], recommendation)
        write_journal(self._folder, record)
        write_record(self._folder, record)

    def _read_stored(self) -> None:
        """A stored failure stands, since the search has steered by it; unless all are failures."""
        status, succeeded, failed = self._session.store.status, 0, 0
        if not self._session.store.ledger.successes():
            return
        for table in Results(self._folder).scan([*COLUMNS, "trial", "phase"]):
            self._book.record(table)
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
            cells = self._book.order(needs)
            self._session.expect(*self._session.measure(cells))
            yield from cells if needs else [None]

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
            if is_new and time.monotonic() - self._recorded > _RECORD_SECONDS:
                write_record(self._folder, search.record())
                self._recorded = time.monotonic()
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

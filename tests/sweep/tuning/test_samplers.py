import cmaes
import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

from sweep.tuning import samplers
from tests.sweep.tuning.studies import Bowl, bowls, by_ratios, tours, tune


@pytest.mark.parametrize(("trials", "parallel", "generations"), [(60, None, 10), (100, 25, 4)])
def test_cma_es_learns_from_every_trial(tmp_path, monkeypatch, trials, parallel, generations):
    told, tell = [], cmaes.CMA.tell
    monkeypatch.setattr(cmaes.CMA, "tell", lambda self, wave: told.append(wave) or tell(self, wave))
    spec = tours(trials, t0=by_ratios(0.01, 100), t_final=by_ratios(1e-5, 0.01))
    tune(spec | {"tune": spec["tune"] | {"sampler": "cma-es", "parallel": parallel}}, tmp_path)
    assert (len(told), sum(map(len, told))) == (generations, trials)


def test_optuna_sees_a_bounded_past_and_a_finished_study_not_at_all(tmp_path, monkeypatch):
    sizes, propose = [], samplers.Sampler.propose

    def noting(self, numbers, known):
        sizes.append(len(known))
        return propose(self, numbers, known)

    monkeypatch.setattr(samplers.Sampler, "propose", noting)
    spec = bowls(Bowl(), trials=400, restarts=1, sampler="random")
    first = tune(spec, tmp_path)
    assert 128 < max(sizes) <= 192
    sizes.clear()
    assert tune(spec, tmp_path).trials.equals(first.trials) and not sizes


def test_a_sampler_of_the_users_is_told_each_trial_once_and_in_order_of_merit(tmp_path):
    class Noting(optuna.samplers.RandomSampler):
        def after_trial(self, study, trial, state, values):
            self.study, self.told = study, [*getattr(self, "told", []), *values]

    sampler = Noting(seed=1)
    trials = tune(bowls(Bowl(slope=50), trials=40), tmp_path, sampler=sampler).trials
    assert [trial.value for trial in sampler.study.trials] == sampler.told
    assert trials.assign(told=sampler.told)[["told", "rank"]].corr("spearman").iloc[0, 1] > 0.9


def test_an_open_dashboard_reads_on_when_a_study_is_extended(tmp_path):
    tune(tours(6), tmp_path)
    storage = JournalStorage(JournalFileBackend(str(tmp_path / "optuna.log")))
    open_study = optuna.load_study(study_name="anneal-sweep", storage=storage)
    assert len(open_study.trials) == 6
    extended = tune(tours(14), tmp_path)
    assert [t.params for t in open_study.trials] == [t.params for t in extended.record.trials]


def test_a_search_goes_on_until_it_finds_the_feasible_corner(tmp_path):
    class Level:
        def __init__(self, height=0.0):
            self.height = height

        def start(self, rng):
            return self.height

        def cost(self, state):
            return 1.0

        def neighbour(self, state, rng):
            return state

    problem = {"kind": "python", "object": Level, "score": lambda x: x if x > 0.99 else None}
    settings = {"steps": 1, "t0": 1, "t_final": 1, "params": {"height": {"low": 0, "high": 1}}}
    spec = {"problem": problem, "settings": settings, "restarts": 1}
    results = tune(spec | {"tune": {"trials": 128, "sampler": "qmc"}}, tmp_path)
    assert (results.trials.state[:32] == "infeasible").all() and len(results.trials) == 128
    assert results.recommendation.settings["params"]["height"] > 0.99

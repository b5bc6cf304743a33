import pytest

import sweep

pytestmark = pytest.mark.filterwarnings("ignore:.*restarts failed")


def statuses(folder, t_final):
    t0 = {"kind": "johnson", "acceptance": [0.3, 0.4, 0.5, 0.6, 0.7, 0.8]}
    settings = {"steps": 100, "t_final": t_final, "t0": t0, "schedule": "linear"}
    spec = {"restarts": 24, "problem": {"kind": "tsp", "cities": 30}, "settings": settings}
    return sweep.run(spec, folder, workers=0, progress=False).runs.status.value_counts()


@pytest.mark.parametrize("t_final", [[50, 0.001], [0.001, 50]])
def test_failing_settings_do_not_keep_the_others_from_running(tmp_path, t_final):
    assert statuses(tmp_path, t_final)["ok"] == 6 * 24


def test_an_instance_where_everything_fails_costs_few_tries(tmp_path):
    assert statuses(tmp_path, [50, 60, 70])["error"] <= 5 * 16 + 13 * 2


def test_a_dry_run_may_ask_for_no_workers(cli, write_spec):
    spec = write_spec({"restarts": 1, "problem": {"kind": "tsp", "cities": 9}})
    code, shown, _ = cli("run", spec, "--dry-run", "--workers", 0)
    assert code == 0 and "on 1 worker" in shown

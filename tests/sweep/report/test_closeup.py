"""The close look at one instance."""

import json

import dimod

import sweep
from sweep.report.content import Content
from sweep.report.page import live_closeup


def test_a_solution_whose_labels_are_tuples_is_shown(tmp_path):
    model = dimod.BQM({("x", 1): 1, "Nouméa": -1}, {(("x", 1), "Nouméa"): 1}, 0, "SPIN")
    (file := tmp_path / "model.json").write_text(json.dumps(model.to_serializable()))
    spec = {"problem": str(file), "restarts": 2, "settings": {"steps": 100}}
    results = sweep.run(spec, out=tmp_path / "out", workers=0)
    page = live_closeup(Content(results), "model", frozenset())
    assert "1]&#34;: -1, &#34;Nouméa&#34;: 1}" in page

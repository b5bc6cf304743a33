"""Figures of a study's search: its history, what mattered, and each parameter's slice."""

import warnings
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution

from solvers.components import describe
from sweep.analysis.objectives import OBJECTIVES
from sweep.report.chart import Chart
from sweep.report.style import GREY, INK, PALETTE, faded, inert, labelled_rows, titled
from sweep.results import Results
from sweep.verdict.optuna_study import frozen_trial, quiet_optuna
from sweep.verdict.tuning_record import Record, TrialRecord, read_record

_FEWEST_FOR_IMPORTANCE, _MOST_SLICES = 10, 12
_SHOWN_SHARE = 0.8
_MARKERS: dict[str, dict[str, Any]] = {
    "dropped early": {"color": faded(GREY, 0.65), "size": 6},
    "off the scale": {"color": faded(GREY, 0.65), "size": 7},
    "no result": {"color": faded(PALETTE[7], 0.7), "size": 7, "symbol": "x-thin-open"},
    "went furthest": {"color": faded(PALETTE[1], 0.85), "size": 8},
    "best finalist": {"color": PALETTE[0], "size": 15, "symbol": "star"},
}


def tuning_charts(results: Results) -> dict[str, Chart]:
    """Return "history", "importance" and "slice/PARAMETER"."""
    record = read_record(results.folder)
    if record is None or all(trial.value is None for trial in record.trials):
        return {}
    scale, importances = _Scale(record), _importances(record)
    figures = {"history": _history(record, scale)}
    if len(importances) > 1:
        figures["importance"] = _importance(importances)
    for name in list(importances or record.space)[:_MOST_SLICES]:
        if trials := [trial for trial in record.trials if name in trial.params]:
            figures[f"slice/{name}"] = _slice(record, scale, name, trials)
    return figures


class _Scale:
    """The objective's axis. It spans the better trials, and the rest line up at its bad end."""

    def __init__(self, record: Record) -> None:
        self._record, self.sign = record, -1 if record.maximise else 1
        costs = [self.sign * trial.value for trial in record.trials if trial.value is not None]
        self._edge = float(np.quantile(costs, _SHOWN_SHARE if len(costs) >= 10 else 1.0))
        if self._edge == min(costs):
            self._edge = max(costs)
        objective, instance = OBJECTIVES[record.objective], record.scale_instance
        title = (record.recommendation or objective).metric.title
        self.axis = {
            "title": {"text": f"{title},<br>on the scale of {inert(instance[:30])}"},
            "type": "log" if objective.counts_moves else "linear",
            "exponentformat": "SI" if objective.counts_moves else "e",
            "minexponent": 3 if objective.counts_moves else 7,
        }
        self.direction = f"{'Higher' if record.maximise else 'Lower'} is better."

    def height(self, trial: TrialRecord) -> float:
        cost = np.inf if trial.value is None else self.sign * trial.value
        return self.sign * min(cost, self._edge)

    def dots(self, trials: list[TrialRecord], places: list[float]) -> list[dict[str, Any]]:
        sorts = [self._sort(trial) for trial in trials]
        arrow = {"symbol": "triangle-down" if self._record.maximise else "triangle-up"}
        return [
            {
                "x": [places[row] for row in rows],
                "y": [self.height(trials[row]) for row in rows],
                "name": sort,
                "mode": "markers",
                "marker": marker | (arrow if sort == "off the scale" else {}),
                "text": [_hover(trials[row]) for row in rows],
                "hoverinfo": "text",
            }
            for sort, marker in _MARKERS.items()
            if (rows := [row for row, other in enumerate(sorts) if other == sort])
        ]

    def _sort(self, trial: TrialRecord) -> str:
        recommendation = self._record.recommendation
        if trial.value is None:
            return "no result"
        if recommendation and trial.trial == recommendation.trial:
            return "best finalist"
        if self.sign * trial.value > self._edge:
            return "off the scale"
        return "went furthest" if trial.state == "complete" else "dropped early"


def _hover(trial: TrialRecord) -> str:
    value = trial.state if trial.value is None else f"{trial.value:.6g}"
    outcome = f"trial {trial.trial}: {value}, {trial.restarts} restarts"
    params = (f"{name} = {describe(chosen)}" for name, chosen in trial.params.items())
    return "<br>".join(map(inert, [outcome, *params]))


def _history(record: Record, scale: _Scale) -> Chart:
    traces = scale.dots(record.trials, [trial.trial for trial in record.trials])
    if full := [t for t in record.trials if t.state == "complete" and t.value is not None]:
        best = scale.sign * np.minimum.accumulate([scale.sign * scale.height(t) for t in full])
        line = {
            "x": [*(trial.trial for trial in full), record.trials[-1].trial],
            "y": [*best, best[-1]],
            "name": "best of those so far",
            "mode": "lines",
            "line": {"color": INK, "width": 1.2, "shape": "hv"},
            "hoverinfo": "skip",
        }
        traces.insert(0, line)
    return Chart(
        "How the search went",
        f"One mark per trial. {scale.direction} These are the search's own restarts, which "
        "flatter the leaders.",
        traces,
        {"xaxis": titled("trial"), "yaxis": scale.axis},
    )


def _importances(record: Record) -> dict[str, float]:
    """PED-ANOVA on the trials' ranks, with the failed ones last."""
    ranks = [1.0 if trial.rank is None else trial.rank for trial in record.trials]
    if len(ranks) < _FEWEST_FOR_IMPORTANCE or len(set(ranks)) < 2:
        return {}
    with quiet_optuna(), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # of parameters that few trials have
        study = optuna.create_study()
        study.add_trials(
            frozen_trial(record, trial, value=rank)
            for trial, rank in zip(record.trials, ranks, strict=True)
        )
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
        found = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return dict(sorted(found.items(), key=lambda pair: (-pair[1], pair[0])))


def _importance(importances: dict[str, float]) -> Chart:
    shares = list(importances.values())
    bars = {
        "type": "bar",
        "x": shares,
        "y": list(range(len(shares))),
        "orientation": "h",
        "width": 0.22,
        "marker": {"color": PALETTE[1]},
        "hovertemplate": "%{x:.0%}<extra></extra>",
    }
    axis = titled("share of the importance") | {"tickformat": ".0%", "rangemode": "tozero"}
    return Chart(
        "Which parameters mattered",
        "How sharply each parameter sets the best quarter of the trials apart from the rest "
        "(PED-ANOVA). It holds for these ranges only.",
        [bars],
        {"xaxis": axis} | labelled_rows({name: name for name in importances}),
    )


def _slice(record: Record, scale: _Scale, name: str, trials: list[TrialRecord]) -> Chart:
    distribution: Any = record.space[name]
    places = [trial.params[name] for trial in trials]
    axis = titled(name)
    if isinstance(distribution, CategoricalDistribution):
        choices = distribution.choices
        # Multiples of the golden ratio scatter evenly, and the same way every time.
        places = [choices.index(x) + (i * 0.618 % 1 - 0.5) * 0.4 for i, x in enumerate(places)]
        labels = [inert(describe(choice)) for choice in choices]
        axis |= {"tickvals": list(range(len(choices))), "ticktext": labels, "showgrid": False}
        axis["range"] = [-0.5, len(choices) - 0.5]
    elif distribution.log:
        is_narrow = distribution.high < 1000 * distribution.low
        axis |= {"type": "log", "dtick": "D2" if is_narrow else None, "exponentformat": "e"}
        axis["minorloglabels"] = "complete"
    return Chart(
        f"Trials by {name}",
        f"The other parameters vary too. {scale.direction}",
        scale.dots(trials, places),
        {"xaxis": axis, "yaxis": scale.axis},
    )

"""The `[tune]` table of a spec, and the samplers that it can name."""

from collections.abc import Callable
from typing import Annotated, Any

from optuna import samplers
from pydantic import BeforeValidator, Field

from solvers.components import Model, Positive, Whole, plain_name
from solvers.errors import InputError, unknown
from sweep.analysis.objectives import ObjectiveName

DEFAULT_TRIALS, MAX_TRIALS, MAX_PARALLEL, MAX_RESTARTS = 100, 10_000, 1_000, 100_000

#: Each is made from a seed and from whether the space is conditional.
SAMPLERS: dict[str, Callable[[int, bool], samplers.BaseSampler]] = {
    "tpe": lambda seed, conditional: samplers.TPESampler(
        seed=seed, n_startup_trials=8, group=conditional
    ),
    # CMA-ES takes the numbers that every trial has, and leaves the rest to TPE.
    "cma-es": lambda seed, conditional: samplers.CmaEsSampler(
        seed=seed,
        independent_sampler=samplers.TPESampler(seed=seed, n_startup_trials=8),
        warn_independent_sampling=False,
    ),
    "qmc": lambda seed, conditional: samplers.QMCSampler(
        seed=seed, scramble=True, warn_independent_sampling=False
    ),
    "random": lambda seed, conditional: samplers.RandomSampler(seed=seed),
}
_OTHER_NAMES = {"cmaes": "cma-es", "cma": "cma-es"}


def _sampler(value: Any) -> Any:
    if isinstance(value, samplers.BaseSampler):
        return value
    name = _OTHER_NAMES.get(plain_name(str(value)), plain_name(str(value)))
    if name not in SAMPLERS:
        raise InputError(unknown("sampler", value, SAMPLERS))
    return name


class Options(Model):
    trials: Annotated[Whole, Field(ge=1, le=MAX_TRIALS)] | None = Field(
        default=None, description="how many settings the sampler proposes"
    )
    sampler: Annotated[Any, BeforeValidator(_sampler)] = Field(
        default="tpe", description="a name, or from Python any Optuna sampler"
    )
    objective: ObjectiveName = Field(
        default="mean", description="what makes one setting better than another"
    )
    max_seconds: Positive | None = Field(
        default=None, description="start no further trials after this long"
    )
    parallel: Annotated[Whole, Field(ge=1, le=MAX_PARALLEL)] | None = Field(
        default=None, description="how many trials are proposed at a time"
    )
    confirm: Annotated[Whole, Field(ge=2, le=MAX_RESTARTS)] | None = Field(
        default=None, description="fresh restarts per instance with which the final begins"
    )

    @property
    def most_trials(self) -> int:
        return self.trials or (MAX_TRIALS if self.max_seconds else DEFAULT_TRIALS)

    @property
    def sampler_name(self) -> str:
        return self.sampler if isinstance(self.sampler, str) else type(self.sampler).__name__

    def make_sampler(self, seed: int, conditional: bool) -> samplers.BaseSampler:
        if isinstance(self.sampler, str):
            return SAMPLERS[self.sampler](seed, conditional)
        return self.sampler

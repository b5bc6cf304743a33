"""The `[tune]` table of a spec, and the samplers that it can name."""

from typing import Annotated, Any

from optuna import samplers
from pydantic import BeforeValidator, Field

from solvers.components import Model, Positive, Whole, plain_name
from solvers.errors import InputError, unknown
from sweep.analysis.objectives import ObjectiveName

DEFAULT_TRIALS, MAX_TRIALS, MAX_PARALLEL, MAX_RESTARTS = 100, 10_000, 1_000, 100_000

SAMPLERS = ("tpe", "cma-es", "qmc", "random")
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

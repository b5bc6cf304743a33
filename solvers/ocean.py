"""A dimod sampler that stands in for dwave-samplers' class of the same name. It needs dimod."""

import math
import secrets
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from numbers import Integral
from time import perf_counter_ns
from typing import Any

import numpy as np

from solvers.acceptance import Glauber, Metropolis
from solvers.errors import InputError, unknown
from solvers.problems.spins.energy import Energy, check_total
from solvers.problems.spins.layouts import Layouts
from solvers.problems.spins.problems import Ising, Qubo
from solvers.problems.spins.reads import Reads, reads_at_random, reads_in_order

try:
    import dimod
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "solvers.ocean needs dimod: pip install dimod", name="dimod"
    ) from error

_RULES = {"metropolis": Metropolis, "gibbs": Glauber}
_SCHEDULE_TYPES = ("linear", "geometric", "custom")


class SimulatedAnnealingSampler(dimod.Sampler, dimod.Initialized):
    """Simulated annealing for binary quadratic models, many reads at a time.

    Examples
    --------
    >>> sampler = SimulatedAnnealingSampler()
    >>> float(sampler.sample_ising({}, {("a", "b"): 1, ("b", "c"): 1}, num_reads=10).first.energy)
    -2.0
    """

    parameters: Any = None
    properties: Any = None

    def __init__(self) -> None:
        self.parameters = {
            "beta_range": [],
            "num_reads": [],
            "num_sweeps": [],
            "num_sweeps_per_beta": [],
            "beta_schedule_type": ["beta_schedule_options"],
            "seed": [],
            "interrupt_function": [],
            "beta_schedule": [],
            "initial_states": [],
            "initial_states_generator": [],
            "randomize_order": [],
            "proposal_acceptance_criteria": [],
        }
        self.properties = {"beta_schedule_options": _SCHEDULE_TYPES}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        beta_range: Sequence[float] | None = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str = "geometric",
        seed: int | None = None,
        interrupt_function: Callable[[], Any] | None = None,
        beta_schedule: Sequence[float] | None = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str = "Metropolis",
        **kwargs: Any,
    ) -> dimod.SampleSet:
        """Anneal `bqm`, and return the state in which each read ends.

        Parameters
        ----------
        beta_range
            The first and last 1/T. By default `default_beta_range(bqm)`.
        num_reads
            How many anneals. By default one for each initial state, or one.
        num_sweeps, num_sweeps_per_beta
            Sweeps in all (1,000 by default), and at each value of the schedule.
        beta_schedule_type, beta_schedule
            "geometric" or "linear" across the range, or "custom" with a list of values.
        seed
            Below 2^32. By default a fresh one.
        interrupt_function
            Called after each read. Once it returns true, the reads so far are returned.
        initial_states, initial_states_generator
            A state for each read, and what makes up a shortfall: "random", "tile" or "none".
        randomize_order
            Whether each step tries a random variable, not the next in the order of the labels.
        proposal_acceptance_criteria
            "Metropolis" or "Gibbs".
        """
        began = perf_counter_ns()
        self.remove_unknown_kwargs(**kwargs)
        seed = secrets.randbits(32) if seed is None else _whole("seed", seed, 0, 2**32 - 1)
        if interrupt_function and not callable(interrupt_function):
            raise TypeError(f"interrupt_function must be callable, not {interrupt_function!r}")
        if (criteria := str(proposal_acceptance_criteria).lower()) not in _RULES:
            raise InputError(unknown("proposal_acceptance_criteria", criteria, _RULES))
        sweeps = _whole("num_sweeps_per_beta", num_sweeps_per_beta, 1)
        labels, starts = self._starts(
            bqm, num_reads, initial_states, initial_states_generator, seed
        )
        energy = _energy_of(bqm, labels)
        if beta_range is None and beta_schedule_type != "custom":
            beta_range = _beta_range(energy if bqm.vartype is dimod.SPIN else _as_spins(bqm))
        betas = _betas(beta_schedule_type, beta_range, beta_schedule, num_sweeps, sweeps)

        prepared = perf_counter_ns()
        with _RULES[criteria]().rule() as rule, np.errstate(divide="ignore", over="ignore"):
            if len(betas) and labels:
                reads = reads_at_random if randomize_order else reads_in_order
                groups = reads(Layouts(energy), starts, 1 / np.abs(betas), sweeps, rule, seed)
            else:
                groups = iter([(starts, np.array([energy.cost(bits) for bits in starts]))])
            bits, energies = map(
                np.concatenate, zip(*_until(interrupt_function, groups), strict=True)
            )

        sampled = perf_counter_ns()
        bits = bits.astype(np.int8)
        samples = dimod.SampleSet.from_samples(
            (1 - 2 * bits if bqm.vartype is dimod.SPIN else bits, labels),
            bqm.vartype,
            energies,
            info={"beta_range": beta_range, "beta_schedule_type": beta_schedule_type},
            sort_labels=False,
        )
        samples.info["timing"] = {
            "preprocessing_ns": prepared - began,
            "sampling_ns": sampled - prepared,
            "postprocessing_ns": perf_counter_ns() - sampled,
        }
        return samples

    def _starts(
        self, bqm: Any, reads: int | None, states: Any, generator: Any, seed: int
    ) -> tuple[list[Any], np.ndarray]:
        """The variables in the order of a sweep, and a row of bits for each read."""
        if states is None and generator == "random":  # dimod would work out their energies too
            labels = list(bqm.variables)
            with suppress(TypeError):
                labels = sorted(labels)
            shape = 1 if reads is None else _whole("num_reads", reads, 1), len(labels)
            return labels, np.random.default_rng(seed).integers(0, 2, shape, np.int8)
        parsed = self.parse_initial_states(bqm, states, generator, reads, seed).initial_states
        values = parsed.record.sample
        if not np.isin(values, list(bqm.vartype.value)).all():
            raise InputError("initial_states must hold only -1 and 1, or only 0 and 1")
        bits = values < 0 if bqm.vartype is dimod.SPIN else values
        return list(parsed.variables), bits.astype(np.int8)


def default_beta_range(bqm: dimod.BinaryQuadraticModel) -> list[float]:
    """dwave-samplers' choice, from the model's Ising form.

    At first every flip has a chance of one half or more. At last, if the smallest bias were the
    whole field of the spins that have it, one sweep in 100 would excite any of them.
    """
    return _beta_range(_as_spins(bqm))


def _as_spins(bqm: Any) -> Energy:
    return _energy_of(bqm.change_vartype(dimod.SPIN, inplace=False), list(bqm.variables))


def _beta_range(energy: Energy) -> list[float]:
    pair = energy.rows != energy.columns
    ends = np.concatenate([energy.rows, energy.columns[pair]])
    sizes = np.abs(np.concatenate([energy.values, energy.values[pair]]))
    if not len(sizes):
        warnings.warn("all biases of the model are zero, so beta runs from 0.1 to 1", stacklevel=3)
        return [0.1, 1.0]
    smallest, strongest = float(sizes.min()), float(np.bincount(ends, sizes).max())
    weakest_spins = np.count_nonzero(np.bincount(ends[sizes == smallest]))
    return [math.log(2) / (2 * strongest), math.log(100 * weakest_spins) / (2 * smallest)]


def _energy_of(bqm: Any, labels: list[Any]) -> Energy:
    linear, (rows, columns, pairs), offset = bqm.to_numpy_vectors(labels)
    values = np.concatenate([linear, pairs]).astype(np.float64)
    check_total(values, float(offset))
    used, own = values != 0, np.arange(len(labels))
    ends = (np.concatenate([own, end]).astype(np.uint32)[used] for end in (rows, columns))
    form = (Ising if bqm.vartype is dimod.SPIN else Qubo).form
    return Energy(len(labels), next(ends), next(ends), values[used], *form, float(offset))


def _betas(kind: str, ends: Any, given: Any, num_sweeps: int | None, sweeps: int) -> np.ndarray:
    if kind not in _SCHEDULE_TYPES:
        raise InputError(unknown("beta_schedule_type", kind, _SCHEDULE_TYPES))
    if (kind == "custom") != (given is not None):
        raise InputError('beta_schedule and beta_schedule_type="custom" must be given together')
    if kind == "custom":
        betas = _not_negative("beta_schedule", given)
        if num_sweeps not in (None, len(betas) * sweeps):
            raise InputError(
                f"num_sweeps is {num_sweeps}, but the schedule has {len(betas) * sweeps}"
            )
        if ends is not None and (ends[0], ends[-1]) != (betas[0], betas[-1]):
            raise InputError("beta_range must be the ends of beta_schedule, or be left out")
        return betas

    count, rest = divmod(
        1000 if num_sweeps is None else _whole("num_sweeps", num_sweeps, 0), sweeps
    )
    if rest:
        raise InputError(f"num_sweeps must be a multiple of num_sweeps_per_beta, which is {sweeps}")
    ends = _not_negative("beta_range", ends)
    if len(ends) != 2:
        raise InputError(f"beta_range must be two numbers, not {len(ends)}")
    if count == 1:
        return ends[1:]
    if ends.max() == math.inf or (kind == "geometric" and ends.min() == 0):
        raise InputError(f"a {kind} schedule cannot span the beta_range {ends.tolist()}")
    shares = np.arange(count) / (count - 1)
    if kind == "linear":
        return ends[0] * (1 - shares) + ends[1] * shares
    return np.exp(math.log(ends[0]) * (1 - shares) + math.log(ends[1]) * shares)


def _not_negative(name: str, values: Any) -> np.ndarray:
    with suppress(TypeError, ValueError):
        numbers = np.array(values, np.float64)
        if numbers.ndim == 1 and numbers.min() >= 0:
            return numbers
    raise InputError(f"{name} must be a list of numbers, none of them negative")


def _whole(name: str, value: Any, lowest: int, highest: float = math.inf) -> int:
    wanted = f"at least {lowest}" if highest == math.inf else f"from {lowest} to {highest}"
    if not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, {wanted}, not {value!r}")
    if not lowest <= int(value) <= highest:
        raise InputError(f"{name} must be {wanted}, not {value}")
    return int(value)


def _until(is_over: Callable[[], Any] | None, groups: Iterator[Reads]) -> Iterator[Reads]:
    for bits, energies in groups:
        for count in range(1, len(bits) + 1) if is_over else ():
            if is_over and is_over():
                yield bits[:count], energies[:count]
                return
        yield bits, energies

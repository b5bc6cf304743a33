"""The order of `minimize`'s searches: an opening, and then most of whatever has paid.

A *stage* is one search from a fresh start, with its polish.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from solvers.problems.continuous.evolution import usual_members
from solvers.problems.continuous.polish import Found
from solvers.problems.continuous.searches import Searches
from solvers.problems.continuous.tally import HIGHEST, LOWEST

# Evaluations per variable.
_OPENING, _UNPOLISHED_OPENING = (5, 20, 45, 95, 155, 300, 500), (620,)
_DESCENT = 20
_FIRST_ANNEAL = 500
_DESCENTS_HEAD_START = 50
_LAST_POLISH = 20
_ANNEALS_FROM = 2000  # within the default budget, evolution gains more

_SHORTEST_ANNEAL = 500  # evaluations in all: fewer would go mostly to the pilot
_MOST_EVOLVED = 100  # variables: an evaluation costs their square
_FIRST_POPULATION, _MOST_MEMBERS = 4, 2000  # times the usual one; in all
_FIRST_CLOUD = 0.2  # of the ranges
# Shares of the evaluations. The kind of stage that found the best minimum has its share multiplied.
_DESCENTS_SHARE, _EVOLUTION_SHARE, _ANNEALS_SHARE, _LEADER_FACTOR = 2, 3, 2, 4
_SAME_COST, _SHARE_OF_SPREAD, _ROUNDING = 1e-10, 1e-6, 1e-14

Search = Callable[[], Found]


class Stages:
    """`anneal(steps)` runs one from a random point, and `finish` follows every search."""

    def __init__(
        self,
        searches: Searches,
        budget: float,
        anneal: Callable[[int], Found],
        finish: Callable[[Found], Found],
    ) -> None:
        self.searches, self.budget, self.anneal, self.finish = searches, budget, anneal, finish
        self.ranges = searches.problem.high - searches.problem.low
        self.size = int(np.count_nonzero(self.ranges))
        self._members = _FIRST_POPULATION * usual_members(self.size)
        self._steps = max(_FIRST_ANNEAL * self.size, _SHORTEST_ANNEAL)

    @property
    def left(self) -> float:
        return self.budget - self.searches.calls

    def anneals_after(self, calls: float) -> bool:
        """Whether `mixed` counts anneals among its stages once it has made so many evaluations."""
        return self.size > _MOST_EVOLVED or calls > _ANNEALS_FROM * self.size

    def is_same_minimum(self, one: Found, other: Found) -> bool:
        """Whether the costs differ by little more than rounding, or the points hardly at all."""
        figures = self.searches.tally.figures
        spread = max(figures[HIGHEST] - figures[LOWEST], 0.0)
        # A large constant term would make all valleys match to many digits.
        slack = min(_SAME_COST * abs(one.cost), _SHARE_OF_SPREAD * spread)
        if math.isclose(one.cost, other.cost, rel_tol=_ROUNDING, abs_tol=slack):
            return True
        near = 1e-3 * np.minimum(self.ranges, np.abs(one.x)) + 1e-6 * self.ranges
        return bool((np.abs(one.x - other.x) <= near).all())

    def anneals(self) -> Iterator[Found]:
        """Ever longer ones, and nothing else."""
        while self.left > 0:
            yield self.finish(self._longer_anneal())

    def mixed(self, polishes: bool) -> Iterator[Found]:
        searches = self.searches
        yield self._opening(_OPENING if polishes else _UNPOLISHED_OPENING)

        # Each kind of search, with the evaluations that it counts as having had, and its share.
        spent: dict[Search, float] = {}
        shares: dict[Search, int] = {}
        if polishes:
            spent[self._descent], shares[self._descent] = 0, _DESCENTS_SHARE
        if self.size <= _MOST_EVOLVED:
            shares[self._evolution] = _EVOLUTION_SHARE
            spent[self._evolution] = _EVOLUTION_SHARE * _DESCENTS_HEAD_START * self.size
        leader: Search | None = None
        while self.left > 0:
            if self.anneals_after(searches.calls):
                shares[self._longer_anneal] = _ANNEALS_SHARE
            search = min(
                shares,
                key=lambda s: spent.get(s, 0) / shares[s] / (_LEADER_FACTOR if s == leader else 1),
            )
            calls, best = searches.calls, searches.best
            found = self.finish(search())
            spent[search] = spent.get(search, 0) + searches.calls - calls
            if not self.is_same_minimum(found, best):
                if found.cost < best.cost:
                    leader = search
                elif leader is None and search == self._evolution:
                    leader = self._descent  # the opening is one
            yield found

    def _opening(self, rounds: tuple[int, ...]) -> Found:
        """Rounds of greedy steps along the axes, for as long as they promise better valleys."""
        searches, problem = self.searches, self.searches.problem
        start = problem.start
        x = searches.random_point() if start is None else problem.variables.point(start)
        found, is_separable = Found(x, math.nan), False
        for number, per_variable in enumerate(rounds):
            before = found
            steps = min(per_variable * self.size, self.left)
            found = searches.slide(before.x, int(steps), before.cost)
            if found.cost != before.cost:
                found = self.finish(found)
            if self.left <= 0:
                break
            if number and not is_separable and self.is_same_minimum(found, before):
                is_separable = searches.is_separable(found)
                if not is_separable:
                    break
        return found

    def _descent(self) -> Found:
        return self.searches.slide(self.searches.random_point(), _DESCENT * self.size)

    def _evolution(self) -> Found:
        affordable = self.left / (100 + 15 * self.size)  # over the generations that a run takes
        members = affordable if affordable < 2 * self._members else self._members
        members = min(max(members, usual_members(self.size)), _MOST_MEMBERS)
        self._members = min(2 * self._members, _MOST_MEMBERS)
        problem = self.searches.problem
        x = 0.8 * self.searches.random_point() + 0.1 * problem.low + 0.1 * problem.high
        calls = max(self.left - _LAST_POLISH * self.size, self.left / 2)
        return self.searches.evolve(x, _FIRST_CLOUD, int(members), calls)

    def _longer_anneal(self) -> Found:
        steps = self.left if self.left < 2.5 * self._steps else self._steps
        self._steps *= 2
        return self.anneal(math.ceil(steps))

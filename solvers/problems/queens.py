"""N queens: one queen per column, and as few attacking pairs as possible."""

import copy
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from solvers.components import Whole
from solvers.engine.chain import Chain
from solvers.engine.compiler import compiled, signed, uncounted
from solvers.engine.launch import Outcome
from solvers.engine.rng import Rng
from solvers.errors import InputError
from solvers.problems.base import SOURCES, Problem, Sense, Source, whole_numbers

MAX_QUEENS = 100_000_000

Move = tuple[int, int, int]  # column, its new row, the column it swaps with or -1


class Board(NamedTuple):
    rows: np.ndarray
    lines: np.ndarray  # queens on each row, rising diagonal and falling diagonal, in turn
    suspects: np.ndarray  # columns; holds at least one queen of every attacking pair
    is_suspect: np.ndarray
    queue: np.ndarray  # how many suspects there are, and whose turn it was last


@compiled
class QueensWalker(NamedTuple):
    size: int
    swaps: bool
    given: np.ndarray  # empty for a random start
    counter: np.ndarray  # empty; its type is the one that counts the queens on a line

    def start(self, rng: Rng) -> Board:
        n = self.size
        rows = np.empty(n, np.uint32)
        suspects = np.empty(n, np.uint32)
        for column in range(n):
            suspects[column] = column
            if len(self.given):
                rows[column] = self.given[column]
            else:
                rows[column] = column if self.swaps else rng.randrange(n)
        if self.swaps and not len(self.given):
            rng.shuffle(rows)
        lines = np.zeros(5 * n, self.counter.dtype)
        for column in range(n):
            self.place(lines, column, rows[column], 1)
        return Board(rows, lines, suspects, np.ones(n, np.bool_), np.array([n, 0]))

    def cost(self, board: Board) -> float:
        lines = np.zeros(5 * self.size, self.counter.dtype)
        pairs = 0
        for column in range(self.size):
            pairs += self.queens_seen(lines, column, board.rows[column])
            self.place(lines, column, board.rows[column], 1)
        return float(pairs)

    def diagonals(self, column: int, row: int) -> tuple[int, int]:
        return self.size + column + row, 4 * self.size + column - row

    def place(self, lines: np.ndarray, column: int, row: int, change: int) -> None:
        rising, falling = self.diagonals(column, row)
        if not self.swaps:  # swaps keep one queen on each row, and spare the memory traffic
            lines[row] += change
        lines[rising] += change
        lines[falling] += change

    def queens_seen(self, lines: np.ndarray, column: int, row: int) -> int:
        rising, falling = self.diagonals(column, row)
        return lines[rising] + lines[falling] + (0 if self.swaps else lines[row])

    def attacked_column(self, board: Board) -> int:
        """The suspects take turns, which reads memory in order."""
        queue = board.queue
        while queue[0] > 0:
            queue[1] = place = (queue[1] if queue[1] > 0 else queue[0]) - 1
            column = signed(board.suspects[place])
            if self.queens_seen(board.lines, column, board.rows[column]) > 2:
                return column
            queue[0] -= 1
            board.suspects[place] = board.suspects[queue[0]]
            board.is_suspect[column] = False
        return 0

    @uncounted
    def propose(self, board: Board, rng: Rng, size: float) -> tuple[float, Move]:
        n, rows, lines = self.size, board.rows, board.lines
        if not self.swaps:
            column = rng.randrange(n)
            row = signed(rows[column])
            reach = max(1, int(size * n / 2))
            new_row = rng.randrange(n)
            if 2 * reach < n - 1:
                new_row = (row + n - reach + rng.randrange(2 * reach + 1)) % n
            change = self.queens_seen(lines, column, new_row) - self.queens_seen(lines, column, row)
            return float(change + 3 * (new_row != row)), (column, new_row, -1)

        column = self.attacked_column(board)
        other = rng.randrange(n - 1)
        other += other >= column
        row, other_row = signed(rows[column]), signed(rows[other])
        before = self.queens_seen(lines, column, row) + self.queens_seen(lines, other, other_row)
        after = self.queens_seen(lines, column, other_row) + self.queens_seen(lines, other, row)
        # Two queens that share a diagonal share one after the swap too.
        facing = abs(column - other) == abs(row - other_row)
        return float(after - before + 4 + 2 * facing), (column, other_row, other)

    @uncounted
    def commit(self, board: Board, move: Move) -> None:
        column, new_row, other = move
        old_row = signed(board.rows[column])
        self.relocate(board, column, new_row)
        if other >= 0:
            self.relocate(board, other, old_row)

    def relocate(self, board: Board, column: int, row: int) -> None:
        self.place(board.lines, column, board.rows[column], -1)
        self.place(board.lines, column, row, 1)
        board.rows[column] = row
        if not board.is_suspect[column]:
            board.is_suspect[column] = True
            board.suspects[board.queue[0]] = column
            board.queue[0] += 1


class Queens(Problem):
    """Place `size` queens so that none attacks another. A solution lists each column's row."""

    kind = "queens"
    moves = {"swap": ("fixed",), "row": ("fixed", "temperature")}  # noqa: RUF012
    climb_rates = (0.002, 0.0001)
    bound = 0.0
    target = 0.0

    def __init__(self, size: int) -> None:
        self.size = QueensSource.parse({"size": size}).size

    @property
    def default_steps(self) -> int:
        return max(100_000, 100 * self.size)

    def engine(self, move: str, move_scale: str, restarts: int) -> Chain:
        given = np.empty(0, np.uint32) if self.start is None else self.start
        # Bytes keep a large board in the cache, and only a given start can crowd a line past them.
        counter = np.empty(0, np.int8 if self.start is None else np.int32)
        walker = QueensWalker(self.size, move == "swap", given, counter)
        return Chain(walker, journal_size=self.size // 64)

    def solution(self, state: Board) -> np.ndarray:
        return state.rows.astype(np.int64)

    def checked_start(self, solution: Any) -> np.ndarray:
        return whole_numbers(solution, self.size, "rows", permutation=False)

    def placed(self, solution: Any) -> Outcome:
        by_rows = copy.copy(self)  # swaps take it for granted that no two queens share a row
        by_rows.moves = {"row": ("fixed",)}
        return Problem.placed(by_rows, solution)

    def miniature(self) -> "Queens":
        """One board serves for all: a conflict costs 1 on any, and small ones end too soon."""
        return Queens(500)

    def check_move(self, move: str) -> None:
        if move == "swap" and self.start is not None and len(np.unique(self.start)) < self.size:
            raise InputError('swaps cannot part two queens that start on one row; use move = "row"')

    def content(self) -> list[Any]:
        return [self.size]


@SOURCES.add
class QueensSource(Source):
    """N queens. `swap` exchanges the rows of an attacked queen and a random one; `row` puts a
    random queen on a random row."""

    kind = "queens"
    formula = "minimise the pairs of queens that share a row or a diagonal"
    size: Annotated[Whole, Field(ge=2, le=MAX_QUEENS, description="the number of queens")]

    def load(self, target_sense: Sense | None) -> Queens:
        return Queens(self.size)

    def default_name(self) -> str:
        return f"queens{self.size}"

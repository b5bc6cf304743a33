"""Draw the best solution of an instance."""

import math
from typing import Any

import numpy as np
import plotly.graph_objects as go

from sweep.report.chart import Chart
from sweep.report.style import INK, PALETTE, inert, titled
from sweep.results import Results

LARGEST_DRAWN = 20_000
LARGEST_PLACED, LARGEST_NAMED = 1000, 40
LARGEST_CHEQUERED = 64
_HIDDEN: dict[str, Any] = {"visible": False, "constrain": "domain"}
_SQUARE: dict[str, Any] = {"xaxis": _HIDDEN, "yaxis": _HIDDEN | {"scaleanchor": "x"}}
_FROM_THE_TOP = _SQUARE | {"yaxis": _SQUARE["yaxis"] | {"autorange": "reversed"}}

Drawing = tuple[str, list[Any], dict[str, Any]]


def _tour(solution: list[Any], problem: Any) -> Drawing | None:
    points, names = problem.map_points(), problem.cities.names
    what = "tour"
    if points is None:
        if problem.size > LARGEST_PLACED:
            return None
        what, points = "tour (cities placed roughly by distance)", _placed(problem.cities.matrix)
    order = problem.checked_start(solution)
    closed = np.append(order, order[0])
    x, y = (points[closed] - points.min(axis=0)).astype(np.float32).T
    few, is_named = len(order) <= 1000, bool(names) and len(order) <= LARGEST_NAMED
    marker = {"color": INK, "size": 5 if len(order) <= 200 else 2.5}
    if problem.is_directed:
        marker |= {
            "symbol": "arrow",
            "angleref": "previous",
            "size": 11 if len(order) <= 200 else 5,
        }
    labels = [inert(names[city]) if names else f"city {city}" for city in closed] if few else None
    line = go.Scatter(
        x=x,
        y=y,
        mode="lines" + "+markers" * few + "+text" * is_named,
        line={"color": PALETTE[0], "width": 2 if len(order) <= 200 else 1},
        marker=marker,
        text=labels,
        textposition="top center",
        cliponaxis=False,
        hoverinfo="text" if few else "skip",
    )
    return what, [line], _SQUARE


def _placed(distances: np.ndarray) -> np.ndarray:
    """Points in the plane that are about this far apart (classical multidimensional scaling)."""
    from scipy.sparse.csgraph import csgraph_from_dense, shortest_path

    lengths = np.abs(distances)
    if np.isinf(lengths).any():
        lengths = shortest_path(csgraph_from_dense(lengths, null_value=np.inf), directed=False)
    squares = ((lengths + lengths.T) / (lengths.max() or 1.0)) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(squares)
    return vectors[:, :2] * np.sqrt(np.abs(values[:2]))


def _grid(cells: np.ndarray, colours: tuple[str, str], gap: int) -> go.Heatmap:
    scale = list(enumerate(colours))
    return go.Heatmap(
        z=cells,
        zmin=0,
        zmax=1,
        colorscale=scale,
        showscale=False,
        hoverinfo="skip",
        xgap=gap,
        ygap=gap,
    )


def _board(rows: np.ndarray) -> Drawing:
    size = len(rows)
    chequered = size <= LARGEST_CHEQUERED
    squares = (np.indices((size, size)).sum(axis=0) % 2).astype(np.int8) if chequered else None
    queens = go.Scatter(
        x=np.arange(size),
        y=rows,
        mode="markers",
        marker={"color": INK, "size": float(np.clip(190 / size, 2, 26))},
        hovertemplate="column %{x}, row %{y}<extra></extra>",
    )
    board = [] if squares is None else [_grid(squares, ("#f1f5f0", "#a9d6c5"), 0)]
    edges = {"range": [-0.5, size - 0.5]}
    return "board", [*board, queens], {name: axis | edges for name, axis in _SQUARE.items()}


def _bits(values: np.ndarray) -> Drawing:
    width = math.ceil(math.sqrt(1.5 * len(values)))
    cells = np.full(width * math.ceil(len(values) / width), np.nan, dtype=np.float32)
    cells[: len(values)] = values > 0
    grid = _grid(cells.reshape(-1, width), ("#e3e9e6", PALETTE[0]), int(width < 80))
    return "assignment (dark is 1)", [grid], _FROM_THE_TOP


def _points(values: np.ndarray, what: str, x_title: str, y_title: str) -> Drawing:
    dots = go.Scatter(y=values, mode="markers", marker={"color": PALETTE[0], "size": 7})
    return what, [dots], {"xaxis": titled(x_title), "yaxis": titled(y_title)}


def solution(results: Results, best: dict[str, Any], found_by: str) -> Chart | None:
    """Draw an entry of `results.best()`, if its kind of problem has a picture."""
    instance = results.manifest["instances"][best["instance"]]
    kind = instance["kind"]
    if not isinstance(best["solution"], list) or len(best["solution"]) > LARGEST_DRAWN:
        return None
    values = best["solution"]
    is_stored = instance["source"]["kind"] == "tsp"  # unlike a Tsp that was made in Python
    if is_stored and (tour := _tour(values, results.problem(best["instance"]))):
        what, traces, layout = tour
    elif kind == "queens":
        what, traces, layout = _board(np.array(values))
    elif kind in ("maxcut", "ising", "qubo"):
        what, traces, layout = _bits(np.array(values))
    elif kind == "qap":
        what, traces, layout = _points(np.array(values), "permutation", "facility", "location")
    elif kind == "function":
        what, traces, layout = _points(np.array(values), "point", "coordinate", "value")
    else:
        return None
    return Chart(
        f"Best {what}: {best['best']:,.10g}",
        f"Found by restart {best['restart']} of {found_by}.",
        traces,
        layout | {"showlegend": False, "height": 380},
    )

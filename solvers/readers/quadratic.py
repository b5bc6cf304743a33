"""Graphs, Ising models and QUBOs: what the entries of a file mean for each kind."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from solvers.errors import InputError
from solvers.readers.dimod_files import is_dimod_file, read_dimod_file
from solvers.readers.marked_lists import PROBLEM_LINE, read_marked
from solvers.readers.packed import read_bytes
from solvers.readers.plain_lists import read_plain
from solvers.readers.terms import MAX_VARIABLES, Listing, Terms
from solvers.readers.text import LARGEST_NUMBER, NUMBER, Text, decoded, not_a_number, quote

__all__ = ["MAX_VARIABLES", "Terms", "declared_kind", "read_gset", "read_ising", "read_qubo"]

_KINDS = {"SPIN": "ising", "BINARY": "qubo"}
_COMMENT = r'^[^\S\n]*"?(?:[#%]++|c\b)'
_VARTYPE = re.compile(rf"{_COMMENT}.*?vartype *[:=] *([\w.-]*)", re.IGNORECASE | re.MULTILINE)
_OFFSET = re.compile(
    rf"{_COMMENT}(.*?)(?:offset|constant)(?:[ _](?:offset|term))?\b"
    r'(?:[^\S\n]|[:=,;"])*(.*)',
    re.IGNORECASE | re.MULTILINE,
)
_OF_THE_COST = re.compile(r"(?:vartype\W+\w+\W*)?(?:objective|energy|qubo|ising)?_?", re.IGNORECASE)
_MOST_UNUSED = 100_000  # vertex numbers, beyond which they are taken for ids


def read_gset(path: Path | str, weight: str | None = None) -> Terms:
    """Read a graph in any format, with one entry per edge."""
    listing = _read(Path(path), "maxcut", weight)
    terms, text = listing.terms, listing.body
    loops = np.flatnonzero(terms.rows == terms.columns)
    if len(loops) and listing.layout == "counted":
        raise listing.error(
            f"vertex {terms.rows[loops[0]] + listing.first} has an edge to itself. Remove it, or "
            "read the file as kind 'qubo' or 'ising' if that is what it holds.",
            loops[0],
        )
    edges = _each_edge_once(listing)
    if len(loops):
        text.warn(f"{len(loops):,} edge(s) from a vertex to itself are left out; no cut has them.")
        edges = edges.only(edges.rows != edges.columns)
    is_sparse = edges.size > 2 * len(edges.rows) + _MOST_UNUSED
    return _by_id(edges, listing) if is_sparse and listing.layout == "entries" else edges


def read_ising(path: Path | str, weight: str | None = None) -> Terms:
    listing = _read(Path(path), "ising", weight)
    terms = _whole_matrix(listing) if listing.layout == "triangle" else listing.terms
    mirrored, pairs = _mirrored(listing.terms)
    if pairs and (listing.layout == "triangle" or 2 * len(mirrored) == pairs):
        listing.body.warn(
            "both halves of the symmetric matrix J count, so each pair counts twice. For a sum "
            "over pairs, give one triangle."
        )
    return terms


def read_qubo(path: Path | str, weight: str | None = None) -> Terms:
    listing = _read(Path(path), "qubo", weight)
    if listing.layout not in ("counted", "triangle"):
        return listing.terms
    for entry in _mirrored(listing.terms)[0][:1]:
        raise listing.error(
            "this pair is listed in both orders, but in this format an entry already stands for "
            "both halves of the matrix. Keep only one of the two.",
            entry,
        )
    return _whole_matrix(listing)


def declared_kind(text: Text) -> str | None:
    """The kind that a file states itself, in a comment or a `p qubo` line."""
    head = text.head()
    if found := _VARTYPE.search(head.content):
        if found[1].upper() not in _KINDS:
            message = f"the vartype is {quote(found[1])}. Write SPIN or BINARY."
            raise text.error(message, head.line_at(found.start()))
        return _KINDS[found[1].upper()]
    problem = PROBLEM_LINE.search(head.content)
    return "qubo" if problem and problem[1].lower() == "qubo" else None


def _read(path: Path, kind: str, weight: str | None) -> Listing:
    data = read_bytes(path)
    if is_dimod_file(data):
        terms, vartype = read_dimod_file(path, data)
        _check_kind(path, kind, _KINDS[vartype])
        return Listing(terms, "entries", Text(path, ""))
    text = decoded(path, data)
    del data
    declared = declared_kind(text)
    _check_kind(path, kind, declared)
    listing = read_marked(text)
    if listing and weight is not None:
        raise text.error("weight does not apply to a file without column names. Leave it out.")
    is_coo = bool(declared) or text.suffix == ".coo"
    listing = listing or read_plain(text, kind, weight, is_list=is_coo)
    if not listing.is_weighted and kind != "maxcut" and listing.layout in ("counted", "entries"):
        raise listing.error("expected 'i j value', but the lines have no value. Add them.", 0)
    terms = replace(listing.terms, offset=_offset(text, kind))
    if is_coo and listing.first and listing.layout == "entries":
        # dimod's indices are its labels, also where none is 0.
        terms = replace(terms, size=terms.size + 1, rows=terms.rows + 1, columns=terms.columns + 1)
    return replace(listing, terms=terms)


def _check_kind(path: Path, kind: str, declared: str | None) -> None:
    if declared not in (None, kind):
        raise InputError(
            f"{path}, line 1: by its own header, this is a model of kind {declared!r}, not "
            f"{kind!r}. Read it as that kind."
        )


def _by_id(edges: Terms, listing: Listing) -> Terms:
    ids, ends = np.unique(np.r_[edges.rows, edges.columns], return_inverse=True)
    if not len(ids):
        return edges
    rows, columns = np.split(ends, 2)
    return Terms(len(ids), rows, columns, edges.values, labels=(ids + listing.first).tolist())


def _offset(text: Text, kind: str) -> float:
    """A constant that a comment adds to every cost."""
    head = text.head()
    has_more_words = any(text.content.find(letter, len(head.content)) >= 0 for letter in "tT")
    offsets: list[float] = []
    for found in _OFFSET.finditer((text if has_more_words else head).content):
        word = re.split(r'[\s;"]|,*$', found[2])[0].replace("−", "-")
        if found[1].strip(' ,;"_').lower() != "objective" and not re.match(r"[-+.]*\d", word):
            continue  # a remark
        line = text.line_at(found.start())
        if not _OF_THE_COST.fullmatch(re.sub(r"^\W+|\W+$", "", found[1])):
            text.warn(f"line {line} is a comment. To add to every cost, write '# offset = {word}'.")
            continue
        if not NUMBER.fullmatch(word) or not abs(float(word)) < LARGEST_NUMBER:
            raise text.error(f"the offset: {not_a_number(word)}", line)
        if offsets:
            raise text.error("a second offset. Keep one.", line)
        if kind == "maxcut" and float(word):
            raise text.error("a graph has no offset. Read it as kind 'qubo' or 'ising'.", line)
        offsets.append(float(word))
    return sum(offsets, 0.0)


def _whole_matrix(listing: Listing) -> Terms:
    terms = listing.terms
    return replace(terms, values=np.where(terms.rows == terms.columns, 1, 2) * terms.values)


def _mirrored(terms: Terms) -> tuple[np.ndarray, int]:
    """The entries i > j whose pair is also listed as j, i; and how many entries have i ≠ j."""
    above, below = terms.rows < terms.columns, terms.rows > terms.columns
    pairs = int(np.count_nonzero(above) + np.count_nonzero(below))
    if not (above.any() and below.any()):
        return np.empty(0, int), pairs
    marked = terms.pair_keys()  # worked on in place, since fresh memory costs more than sorting
    marked *= 2
    marked += below
    marked.sort()
    last_bytes = marked.astype(np.uint8)
    near = np.flatnonzero((last_bytes[1:] ^ last_bytes[:-1]) == 1)
    both = marked[near][(marked[near] ^ marked[near + 1]) == 1] // 2
    if not len(both):
        return np.empty(0, int), pairs
    # Few pairs usually repeat, and their rows narrow the search.
    is_suspect = np.zeros(terms.size, np.bool_)
    is_suspect[both // terms.size] = True
    suspects = np.flatnonzero(below & is_suspect[terms.columns])
    keys = terms.only(suspects).pair_keys()
    return suspects[both[np.minimum(np.searchsorted(both, keys), len(both) - 1)] == keys], pairs


def _each_edge_once(listing: Listing) -> Terms:
    terms, text = listing.terms, listing.body
    mirrored, pairs = _mirrored(terms)
    is_matrix = listing.layout == "matrix"
    is_one_sided = (terms.rows <= terms.columns).all() or (terms.rows >= terms.columns).all()
    is_list = listing.lines is None or not (is_matrix and listing.is_weighted)
    if not len(mirrored) and (is_one_sided or is_list):
        return terms
    if 2 * len(mirrored) == pairs and _is_symmetric(terms):
        if not is_matrix:
            text.warn("every edge is listed in both directions, and counts once.")
        return terms.only(terms.rows <= terms.columns)
    if not listing.is_weighted:
        text.warn(f"{len(mirrored):,} edge(s) are listed in both directions, and count once.")
        return terms.only(np.delete(np.arange(len(terms.rows)), mirrored))
    if is_matrix or (4 * len(mirrored) > pairs and listing.layout != "counted"):
        entry = mirrored[0] if len(mirrored) else 0
        raise listing.error(
            "the weights differ by direction, as in a directed graph. Give each pair one weight: "
            "in both directions, or only from its lower vertex to its higher.",
            entry,
        )
    text.warn(f"{len(mirrored):,} edge(s) are listed in both directions; their weights add up.")
    return terms


def _is_symmetric(terms: Terms) -> bool:
    sides = [terms.only(terms.rows < terms.columns), terms.only(terms.rows > terms.columns)]
    keys = [side.pair_keys() for side in sides]
    one, other = (np.argsort(key, kind="stable") for key in keys)
    return np.array_equal(keys[0][one], keys[1][other]) and np.allclose(
        sides[0].values[one], sides[1].values[other], rtol=1e-12, atol=0
    )

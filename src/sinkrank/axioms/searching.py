"""The seeded search for a violation: draw instances, climb towards the brink, and shrink what is found."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle, islice
from typing import Any

import numpy as np

from sinkrank.axioms.catalogue import Entry, look_up
from sinkrank.axioms.ranking import TOLERANCE, Finding, Method, Rater
from sinkrank.axioms.recipes import Counts, Recipe
from sinkrank.axioms.witness import Witness, judged
from sinkrank.errors import InputError, NoSolutionError, check_whole, counted
from sinkrank.results import Floats, result

MOST_PLAYERS = 6
LARGEST_COUNT = 99
DRAWS = 40  # fresh instances between one climb and the next
PATIENCE = 12  # nudges in a row that may fail before a climb ends
LONGEST_CLIMB = 80
SHRINKING_TRIALS = 600

Trial = tuple[Recipe, Counts, Finding]
Judge = Callable[[Recipe, Counts], Finding]


@result
class Search:
    """What a search found, and how far it went.

    Attributes
    ----------
    method, axiom : str
        What was searched.
    witness : Witness or None
        The violation, if one was found.
    trials : int
        How many instances were tried.
    tested : int
        In how many of those the method had ratings and the premise held.

    Examples
    --------
    >>> search("score", "INV", trials=50).witness is None
    True
    """

    method: str
    axiom: str
    witness: Witness | None
    trials: int
    tested: int

    def __str__(self) -> str:
        if self.witness:
            return str(self.witness)
        return (
            f"No violation of {self.axiom} by {self.method} was found in {counted(self.trials, 'trial')}, "
            f"of which {self.tested:,} met the premise. That is not a proof."
        )


def find_violation(method: Method, axiom: str, seed: int | None = 0, **options: Any) -> Witness | None:
    """Search for a small instance on which a method breaks an axiom or shows a paradox.

    Parameters
    ----------
    method, axiom, seed
        As for ``search``, which raises the same errors.
    **options
        ``trials``, ``prior``, ``epsilon`` and ``tol``, as for ``search``.

    Returns
    -------
    Witness or None
        ``None`` means that none was found, which is not a proof.

    Notes
    -----
    The cost is that of ``search``.

    Examples
    --------
    >>> find_violation("fair_bets", "INV", seed=1).recheck()
    True
    >>> find_violation(lambda A: A.sum(axis=1) - A.sum(axis=0), "INV", trials=100) is None
    True
    """
    return search(method, axiom, seed, **options).witness


def search(
    method: Method,
    axiom: str,
    seed: int | None = 0,
    *,
    trials: int | None = None,
    prior: float | str = 0,
    epsilon: float | None = None,
    tol: float = TOLERANCE,
) -> Search:
    """Look for a violation among irreducible problems of 3 to 6 players, and report how far the search went.

    Parameters
    ----------
    method : str or callable
        A method of ``rate``, or a deterministic function from a matrix of results to ratings, higher being better.
    axiom : str
        A name from ``AXIOMS`` or ``PARADOXES``.
    seed : int or None
        The same seed gives the same answer.
    trials : int, optional
        The most instances to try. The default is from 200 to 2,500, depending on the axiom.
    prior, epsilon
        As for ``rate``, except that ``prior="auto"`` is refused, for it could differ between the matrices compared.
    tol : float
        The accuracy of the ratings. Two that differ by no more are level.

    Returns
    -------
    Search

    Raises
    ------
    InputError
        If a name is unknown, or ``method`` rates one matrix in two ways.

    Notes
    -----
    Each trial calls the method a few times. Random draws alternate with hill climbing towards a violation, and a
    witness is then shrunk by dropping players and lowering counts.

    Examples
    --------
    >>> print(search("score", "SYM", trials=1))  # doctest: +ELLIPSIS
    No violation of SYM by score was found in 1 trial, of which ... met the premise. That is not a proof.
    """
    entry, rater = look_up(axiom), Rater(method, prior, epsilon, tol, irreducible_only=True)
    if trials is not None:
        check_whole("trials", trials, 1)
    if seed is not None:
        check_whole("seed", seed, 0)

    def judge(recipe: Recipe, counts: Counts) -> Finding:
        if (built := recipe.build(counts)) is None:
            return Finding()
        try:
            return entry.judge(rater, built[0], **built[1])
        except NoSolutionError:
            return Finding()

    spent = tested = 0
    for recipe, counts, finding in islice(_explore(entry, judge, np.random.default_rng(seed)), trials or entry.trials):
        spent += 1
        tested += bool(finding.nearness > -np.inf)
        if finding.reason and (built := recipe.build(_shrunk(recipe, counts, judge))):
            if (witness := judged(rater, axiom, built[0].as_data(), built[1])) is None:
                raise InputError(f"{rater.name} rated the same matrix in two ways; it must be deterministic")
            return Search(rater.name, axiom, witness, spent, tested)
    return Search(rater.name, axiom, None, spent, tested)


def _explore(entry: Entry, judge: Judge, rng: "np.random.Generator") -> Iterator[Trial]:
    """For ever draw instances from every recipe, and then climb from the best draw of each recipe in turn."""
    drawing = cycle(entry.recipes)
    for favoured in cycle(entry.recipes):
        best, height = None, -1 + 1e-6  # at -1 the ground is level, and there is nothing to climb
        for recipe in islice(drawing, DRAWS):
            counts = _drawn(recipe, rng)
            finding = judge(recipe, counts)
            yield recipe, counts, finding
            if recipe is favoured and finding.nearness > height:
                best, height = counts, finding.nearness
        if best is not None:
            yield from _climb(favoured, best, height, judge, rng)


def _climb(recipe: Recipe, best: Counts, height: float, judge: Judge, rng: "np.random.Generator") -> Iterator[Trial]:
    """Keep each nudge that is no further from a violation, until they stop coming appreciably nearer."""
    last_gain = 0
    for step in range(LONGEST_CLIMB):
        counts = _nudged(best, rng)
        finding = judge(recipe, counts)
        yield recipe, counts, finding
        if finding.nearness > 0.98 * height + 1e-6:
            last_gain = step
        if finding.nearness >= height:
            best, height = counts, finding.nearness
        if step - last_gain >= PATIENCE:
            return


def _drawn(recipe: Recipe, rng: "np.random.Generator") -> Counts:
    """Draw counts that are even or lopsided, and dense or sparse."""
    n = int(rng.integers(recipe.fewest_players, MOST_PLAYERS + 1))
    largest, density = (3, 10, 40)[rng.integers(3)], (0.6, 0.8, 1.0)[rng.integers(3)]

    def draw(*shape: int) -> Floats:
        return np.floor((largest + 1.0) ** rng.random(shape)) * (rng.random(shape) < density)

    return Counts(draw(recipe.tables, n, n) * (1 - np.eye(n)), draw(recipe.lists, n), draw(recipe.numbers))


def _nudged(counts: Counts, rng: "np.random.Generator") -> Counts:
    """Change one or two of the counts, by a step of any size up to about their own."""
    nudged, places = _copied(counts), _places(counts)
    for _ in range(1 + (rng.random() < 0.3)):
        part, at = places[int(rng.random() * len(places))]
        old = nudged[part].flat[at]
        step = int((old + 3) ** rng.random()) * (1 if not old or rng.random() < 0.5 else -1)
        nudged[part].flat[at] = min(max(old + step, 0), LARGEST_COUNT)
    return nudged


def _shrunk(recipe: Recipe, counts: Counts, judge: Judge) -> Counts:
    """Drop players and lower counts for as long as the violation survives."""
    spent = count()
    while True:
        start = counts
        for simplify in _simplifications(recipe, start):
            while (simpler := simplify(counts)) is not None:
                if next(spent) >= SHRINKING_TRIALS:
                    return counts
                if not judge(recipe, simpler).reason:
                    break
                counts = simpler
            if counts.lists.shape[1] < start.lists.shape[1]:
                break
        if counts is start:
            return counts


def _simplifications(recipe: Recipe, start: Counts) -> Iterator[Callable[[Counts], Counts | None]]:
    for player in reversed(range(start.lists.shape[1])):
        yield partial(_dropped, player, recipe.fewest_players)
    yield _halved
    for lower in (lambda old: 0, lambda old: old // 2, lambda old: old - 1):
        for part, at in _places(start):
            yield partial(_lowered, part, at, lower)


def _dropped(player: int, fewest: int, counts: Counts) -> Counts | None:
    if counts.lists.shape[1] <= max(fewest, player):
        return None
    tables = np.delete(np.delete(counts.tables, player, axis=1), player, axis=2)
    return Counts(tables, np.delete(counts.lists, player, axis=1), counts.numbers)


def _halved(counts: Counts) -> Counts | None:
    if max(part.max(initial=0) for part in counts) <= 1:
        return None
    return Counts(*(np.ceil(part / 2) for part in counts))


def _lowered(part: int, at: int, lower: Callable[[float], float], counts: Counts) -> Counts | None:
    if not (old := counts[part].flat[at]):
        return None
    simpler = _copied(counts)
    simpler[part].flat[at] = lower(old)
    return simpler


def _copied(counts: Counts) -> Counts:
    return Counts(*(part.copy() for part in counts))


def _places(counts: Counts) -> list[tuple[int, int]]:
    """The part and flat index of every count that may change, which leaves out the diagonals."""
    n = counts.lists.shape[1]
    return [
        (part, at) for part, values in enumerate(counts) for at in range(values.size) if part or at % (n * n) % (n + 1)
    ]

"""Checking one instance, and the evidence that a violation leaves."""

import inspect
from collections.abc import Hashable, Iterator
from dataclasses import replace
from string import ascii_lowercase
from typing import Any

from sinkrank.axioms.catalogue import look_up
from sinkrank.axioms.instance import Instance
from sinkrank.axioms.ranking import TOLERANCE, Method, Ranking, Rater
from sinkrank.errors import NoSolutionError, counted, listing
from sinkrank.report.text import aligned
from sinkrank.results import Floats, result

MOST_PRINTED = 12  # players or ballots


@result
class Witness:
    """An instance on which a method breaks an axiom or shows a paradox. Print it to see the whole story.

    Attributes
    ----------
    axiom : str
        The name of the axiom or the paradox.
    reason : str
        The violation, in a sentence.
    players : tuple
        The players that ``reason`` is about.
    data, given
        The arguments with which ``check(method, axiom, data, **given)`` finds it again.

    Examples
    --------
    >>> witness = check("keener", "SYM", [[0, 1, 1], [1, 0, 0], [1, 0, 0]])
    >>> witness.players, witness.ratings["A"].round(3)
    ((0, 1), array([0.414, 0.293, 0.293]))
    >>> witness.method, witness.matrices["A"].shape
    ('keener', (3, 3))
    """

    axiom: str
    reason: str
    players: tuple[Hashable, ...]
    data: Any
    given: dict[str, Any]
    _rater: Rater
    _case: Instance
    _rankings: tuple[Ranking, ...]

    @property
    def method(self) -> Method:
        """The name or function that was checked."""
        return self._rater.method

    @property
    def matrices(self) -> dict[str, Floats]:
        """Each results matrix that was rated, by label."""
        return {ranking.label: ranking.matrix for ranking in self._rankings}

    @property
    def ratings(self) -> dict[str, Floats]:
        """The ratings of each of the ``matrices``, under the same labels."""
        return {ranking.label: ranking.ratings for ranking in self._rankings}

    @property
    def names(self) -> dict[str, list[Hashable]]:
        """The player in each row of the ``matrices``, under the same labels. Clones share their original's name."""
        return {ranking.label: [self._case.names[row] for row in ranking.rows] for ranking in self._rankings}

    def recheck(self, method: Method | None = None) -> bool:
        """Rate the instance afresh, by the same method or another, and say whether the violation is there.

        Another method gets no prior, and the answer is false if it has no ratings here. It costs one ``check``.

        >>> witness = check("keener", "SYM", [[0, 1, 1], [1, 0, 0], [1, 0, 0]])
        >>> witness.recheck(), witness.recheck("score")
        (True, False)
        """
        rater = self._rater if method is None else replace(self._rater, method=method, prior=0, epsilon=None)
        try:
            return bool(look_up(self.axiom).judge(rater, self._case, **self.given).reason)
        except NoSolutionError:
            return False

    def __repr__(self) -> str:
        return f"Witness({self._rater.name}, {self.axiom}: {self.reason})"

    def __str__(self) -> str:
        case = self._case
        lines = [f"{self._rater.name} fails {self.axiom} ({look_up(self.axiom).title}):", f"{self.reason}."]
        if 0 < len(case.counts) <= MOST_PRINTED:
            lines.append("Ballots")
            lines += [f"  {counted(count, 'voter')}: {case.spelled(places)}" for places, count in case.blocs()]
        for ranking in self._rankings:
            lines += [ranking.label, *self._rows(ranking)]
        return "\n".join(lines)

    def _rows(self, ranking: Ranking) -> list[str]:
        """A matrix beside its ratings or, if it is large, only the ratings that matter."""
        names = self.names[ranking.label]
        is_small = len(names) <= MOST_PRINTED
        cells = [["", *(map(str, names) if is_small else ()), "rating"]]
        for name, results, rating, height in zip(names, ranking.matrix, ranking.ratings, ranking.heights, strict=True):
            if is_small or name in self.players:
                is_noise = rating == height and abs(rating) < ranking.unit / 1000
                scores = [f"{entry:g}" for entry in results] if is_small else []
                cells.append([str(name), *scores, "0" if is_noise else f"{rating:.7g}"])
        # Names may repeat, so they are the first row, under a letter for each column that is then left off.
        columns = dict(zip(ascii_lowercase, zip(*cells, strict=True), strict=False))
        return [f"  {line}" for line in aligned(columns)[1:]]


def check(
    method: Method,
    axiom: str,
    data: Any,
    *,
    prior: float | str = 0,
    epsilon: float | None = None,
    tol: float = TOLERANCE,
    **given: Any,
) -> Witness | None:
    """Check whether a method breaks an axiom, or shows a paradox, on your data.

    Parameters
    ----------
    method : str or callable
        A method of ``rate``, or a deterministic function from a matrix of results to ratings, higher being better.
    axiom : str
        A name from ``AXIOMS`` or ``PARADOXES``.
    data
        Anything that ``rate`` takes, with 2 to 2,000 players in one connected group.
    prior, epsilon
        As for ``rate``, except that ``prior="auto"`` is refused, for it could differ between the matrices compared.
    tol : float
        The accuracy of the ratings. Two that differ by no more are level.
    **given
        The rest of the premise: ``A_prime`` (FP, OP, IIM, PRB, NNRB), ``factors`` (NRL) and optionally ``order``
        (ANO), ``k`` (HOM), ``side`` (BPI), ``ballot`` and ``count`` (no_show, add_top, add_top_rating), ``candidate``
        and ``among`` (clones).

    Returns
    -------
    Witness or None
        ``None`` if there is no violation here.

    Raises
    ------
    InputError
        If the data does not fit the premise.
    NoSolutionError
        If the method has no ratings for the data.
    TypeError
        If ``given`` lacks an argument that the axiom needs, or has one that it does not take.

    Notes
    -----
    An axiom costs a few ratings and at most O(n^3) besides. A paradox costs a rating for each change of the ballots
    that it tries.

    References
    ----------
    González-Díaz, Hendrickx and Lohmann, "Paired comparisons analysis: an axiomatic approach to ranking methods"
    (2013). Smith, "Sinkhorn ratings" (2005), section 8.

    Examples
    --------
    >>> check("score", "BPI", [[0, 1, 0], [1, 0, 3], [0, 1, 0]]).reason
    'player 1 is above player 0 in A, but level with player 0 on their side of player 1 alone'
    >>> check("bradley_terry", "BPI", [[0, 1, 0], [1, 0, 3], [0, 1, 0]]) is None
    True
    """
    parameters = list(inspect.signature(look_up(axiom).judge).parameters.values())[2:]
    accepted = [parameter.name for parameter in parameters]
    if unknown := [name for name in given if name not in accepted]:
        raise TypeError(f"{axiom} takes no {listing(unknown)}; its own arguments are {listing(accepted)}")
    if missing := [item.name for item in parameters if item.default is item.empty and item.name not in given]:
        raise TypeError(f"{axiom} also needs {listing(missing)}")
    given = {name: list(value) if isinstance(value, Iterator) else value for name, value in given.items()}
    return judged(Rater(method, prior, epsilon, tol), axiom, data, given)


def judged(rater: Rater, axiom: str, data: Any, given: dict[str, Any]) -> Witness | None:
    case = Instance.of_data(data)
    finding = look_up(axiom).judge(replace(rater, names=case.names), case, **given)
    if not finding.reason:
        return None
    players = tuple(case.names[player] for player in finding.players)
    return Witness(axiom, finding.reason, players, data, given, rater, case, finding.rankings)

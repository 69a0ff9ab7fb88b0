"""``compare``: every method on the same games, side by side."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.names import Names
from sinkrank.errors import InputError, counted, joined
from sinkrank.ratings.models.fitting import suited, usable_by
from sinkrank.ratings.models.table import MODELS, find_model, method_names, methods_that
from sinkrank.ratings.priors.automatic import Prior
from sinkrank.ratings.rating import games_for, rate
from sinkrank.ratings.result import Ratings
from sinkrank.report.frames import players_frame
from sinkrank.report.leaderboard import ROWS_PRINTED, format_places, framed, printed
from sinkrank.report.text import Table, aligned
from sinkrank.results import Floats, Ints, result


@result
class Comparison:
    """The ``ratings`` of each method by name, and their Spearman ``correlations`` within the largest group.

    Attributes
    ----------
    ratings : dict
        From each method's name to its ``Ratings``.
    correlations : ndarray
        Entry (i, j) belongs to ``methods[i]`` and ``methods[j]``. It is NaN if either ranks everyone level.
    ignores_covariates : bool
        Whether the games have covariates which some of the methods cannot use.

    Examples
    --------
    >>> both = compare([[0, 3], [1, 0]], ["score", "keener"])
    >>> both.methods, both.players, both.ranks.tolist()
    (('score', 'keener'), (0, 1), [[1, 1], [2, 2]])
    >>> both.notes(), both.to_frame().shape, both.first.method
    (['Ranks by 2 methods: 2 players, 4 games'], (2, 5), 'score')
    """

    ratings: dict[str, Ratings]
    correlations: Floats
    ignores_covariates: bool

    @property
    def methods(self) -> tuple[str, ...]:
        """The names of the methods, in the order of the columns."""
        return tuple(self.ratings)

    @property
    def first(self) -> Ratings:
        """The ratings whose order the table follows."""
        return next(iter(self.ratings.values()))

    @property
    def players(self) -> Names:
        """The names of the players, in the order of the rows of ``ranks``."""
        return self.first.players

    @property
    def ranks(self) -> Ints:
        """A row for each player and a column for each method."""
        return np.stack([ratings.ranks for ratings in self.ratings.values()], axis=1)

    def to_frame(self, backend: str | None = None) -> Any:
        """Return each player's group and ranks as a frame, in the order of the first method."""
        ranks = {name: ratings.ranks for name, ratings in self.ratings.items()}
        return players_frame(
            self.first, {"group": self.first.groups} | ranks | {"provisional": self.first.provisional}, backend
        )

    def notes(self) -> list[str]:
        """Return the lines that head the table."""
        notes = [f"Ranks by {counted(len(self.ratings), 'method')}: {self.first.comparisons.summary()}"]
        for prior in dict.fromkeys(ratings.prior for ratings in self.ratings.values() if ratings.prior != 0):
            notes.append(f"Prior {prior}: {', '.join(name for name, r in self.ratings.items() if r.prior == prior)}")
        if self.ignores_covariates:
            able = joined(methods_that(lambda model: model.fits_covariates))
            notes.append(f"Only {able} can allow for covariates; the other methods rate the results alone")
        return notes + [f"The first {ROWS_PRINTED} players are shown"] * (len(self.players) > ROWS_PRINTED)

    def __repr__(self) -> str:
        return f"Comparison({counted(len(self.ratings), 'method')}, {counted(len(self.players), 'player')})"

    def __str__(self) -> str:
        names = [f"{number:2} {name}" for number, name in enumerate(self.methods, 1)]
        cells = {str(k): [f"{value:.2f}" for value in column] for k, column in enumerate(self.correlations, 1)}
        correlations = aligned({"Rank correlations": names, **cells}, left=["Rank correlations"])
        return Table(self.notes(), self._columns(), ["", *correlations]).as_text()

    def _repr_html_(self) -> str:
        return Table(self.notes(), self._columns()).as_html()

    def _columns(self) -> dict[str, list[str]]:
        ranks = {name: format_places(ratings.ranks[printed(self.first)]) for name, ratings in self.ratings.items()}
        return {name: cells for name, cells in framed(self.first, ranks).items() if name not in ("Rank", "Games")}


def applicable_methods(data: Comparisons) -> list[str]:
    """Those that can rate this data, less any that would only repeat Bradley-Terry."""
    names = []
    for name, model in MODELS.items():
        with suppress(InputError):
            names += [name] * (not suited(model, usable_by(model, data)).is_redundant(data))
    return names


def compare(data: Any, methods: Iterable[str] | None = None, prior: Prior = "auto") -> Comparison:
    """Rate the same games by several methods, side by side.

    Parameters
    ----------
    data
        Anything that ``rate`` takes.
    methods : list of str, optional
        By default, all that suit the games.
    prior : float, "auto" or "laplace"
        As for ``rate``.

    Returns
    -------
    Comparison

    Notes
    -----
    It costs one ``rate`` for each method. A method that cannot fit covariates rates the results alone, and the table
    says so.

    Examples
    --------
    >>> compare([[0, 4, 5], [1, 0, 25], [0, 1, 0]], ["bradley_terry", "row_sum"]).ranks.tolist()
    [[1, 2], [2, 1], [3, 3]]
    """
    names = [] if methods is None else method_names(methods)
    games = games_for(data, map(find_model, names))
    names = names or applicable_methods(games)
    ratings = {name: rate(usable_by(find_model(name), games), name, prior) for name in names}
    ranks = [rated.ranks[rated.groups == 0] for rated in ratings.values()]
    midranks = np.array([rank + (np.bincount(rank)[rank] - 1) / 2 - (len(rank) + 1) / 2 for rank in ranks])
    products = np.einsum("ap,bp->ab", midranks, midranks)
    with np.errstate(invalid="ignore"):
        correlations = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    ignores_covariates = any(rated.comparisons is not games for rated in ratings.values())
    return Comparison(ratings, correlations, ignores_covariates)

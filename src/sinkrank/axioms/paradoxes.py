"""The voting paradoxes of Smith's section 8, each as a judgement of one election."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sinkrank.axioms.definitions import overtaking
from sinkrank.axioms.instance import MAX_PLAYERS, UNSEEN, Instance, pairwise, positive, preference, without
from sinkrank.axioms.ranking import CLEAR_LEAD, Finding, Ranking, Rater, nearest
from sinkrank.data import condorcet
from sinkrank.errors import InputError, counted
from sinkrank.matrix import validation
from sinkrank.results import Floats

EVERY_SIZE_UP_TO = 16  # larger blocs of voters are tried by doubling


def favourite_betrayal(rate: Rater, case: Instance) -> Finding:
    case.require_ballots("favourite_betrayal")
    honest = rate(case.A)
    if (winner := honest.winner()) is None:
        return Finding()

    def betrayals() -> Iterator[Finding]:
        for places, total in case.blocs():
            favourite = int(places.argmin())
            preferred = (places < places[winner]) & (places[winner] != UNSEEN)
            for compromise in np.flatnonzero(preferred & (places > places[favourite])).tolist():
                insincere = places.copy()
                insincere[compromise] = places[favourite] - 1
                for count in _bloc_sizes(total):
                    A = without(case.A, count * pairwise(places)) + count * pairwise(insincere)
                    if (after := rate.attempt(A, "A after the betrayal")) is None:
                        continue
                    if (better := after.winner()) is None or not preferred[better]:
                        yield Finding(_nearness_to_winning(after, compromise))
                        continue
                    reason = (
                        f"{case.name(winner)} wins, but if {_voters(case, places, count)} voted "
                        f"{case.spelled(insincere)}, the winner would be {case.name(better)}, whom they prefer"
                    )
                    yield Finding(0, reason, (winner, better, favourite), (honest, after))

    return nearest(betrayals())


def dark_horse(rate: Rater, case: Instance) -> Finding:
    case.require_ballots("dark_horse")
    if not isinstance(horse := condorcet.condorcet_loser(case.A), int):
        return Finding()
    best = case.places.min(axis=1)
    honest = case.places[:, [horse]]
    tactical = np.minimum(honest, best[:, None] + 0.5)
    A = case.A.copy()
    A[horse] = without(A[horse], case.counts @ preference(honest, case.places))
    A[horse] += case.counts @ preference(tactical, case.places)
    A[:, horse] = without(A[:, horse], case.counts @ preference(case.places, honest))
    A[:, horse] += case.counts @ preference(case.places, tactical)
    A[horse, horse] = case.A[horse, horse]
    if (after := rate.attempt(A, "A after the tactical votes")) is None:
        return Finding()
    if after.winner() != horse:
        return Finding(_nearness_to_winning(after, horse))
    if (before := rate.attempt(case.A, "A")) and before.winner() == horse:  # the tactics changed nothing
        return Finding(-1)
    reason = (
        f"{case.name(horse)} loses to every other candidate head to head, but wins if the voters move that "
        "candidate up to second place, to bury their favourites' rivals"
    )
    return Finding(0, reason, (horse,), (after,))


def condorcet_winner(rate: Rater, case: Instance) -> Finding:
    if not isinstance(champion := condorcet.condorcet_winner(case.A), int):
        return Finding()
    ranking = rate(case.A)
    rival = _best_rival(ranking, champion)
    if not ranking.at_most[champion, rival]:
        return Finding(-ranking.gaps[champion, rival] / ranking.gaps.max())
    reason = (
        f"{case.name(champion)} beats every other candidate head to head, "
        f"but is {ranking.relation(champion, rival)} {case.name(rival)}"
    )
    return Finding(0, reason, (champion, rival), (ranking,))


def condorcet_loser(rate: Rater, case: Instance) -> Finding:
    if not isinstance(loser := condorcet.condorcet_loser(case.A), int):
        return Finding()
    if (ranking := rate(case.A)).winner() != loser:
        return Finding(_nearness_to_winning(ranking, loser))
    return Finding(0, f"{case.name(loser)} loses to every other candidate head to head, but wins", (loser,), (ranking,))


def no_show(rate: Rater, case: Instance, ballot: Any = None, count: Any = None) -> Finding:
    def judge(places: Floats, voters: str, absent: Ranking, present: Ranking) -> Finding:
        prefers = pairwise(places) == 1
        if not prefers.any():
            return Finding()
        if not (broken := prefers & absent.above & present.above.T).any():
            return Finding(overtaking(absent.gaps[prefers] * absent.unit, present.gaps[prefers] * present.unit))
        i, j = max(np.argwhere(broken).tolist(), key=lambda pair: present.heights[pair[1]])
        outcome = " and wins" if present.winner() == j else ""
        reason = (
            f"{case.name(i)} is above {case.name(j)} without {voters}, "
            f"but with them {case.name(j)} is above {case.name(i)}{outcome}"
        )
        return Finding(0, reason, (i, j), (absent, present))

    return _over_turnouts(judge, rate, case, ballot, count)


def add_top(rate: Rater, case: Instance, ballot: Any = None, count: Any = None) -> Finding:
    def judge(places: Floats, voters: str, absent: Ranking, present: Ranking) -> Finding:
        if (top := _sole_favourite(places)) is None:
            return Finding()
        if absent.winner() != top:
            return Finding(_nearness_to_winning(absent, top) / 4 - 0.75)
        rival = _best_rival(present, top)
        if not present.at_most[top, rival]:
            before, after = (np.delete(ranking.gaps[top], top) * ranking.unit for ranking in (absent, present))
            return Finding(0.75 * overtaking(before, after))
        reason = (
            f"{case.name(top)} wins without {voters}, "
            f"but with them is {present.relation(top, rival)} {case.name(rival)}"
        )
        return Finding(0, reason, (top, rival), (absent, present))

    return _over_turnouts(judge, rate, case, ballot, count)


def add_top_rating(rate: Rater, case: Instance, ballot: Any = None, count: Any = None) -> Finding:
    def judge(places: Floats, voters: str, absent: Ranking, present: Ranking) -> Finding:
        if (top := _sole_favourite(places)) is None:
            return Finding()
        return _rating_moves(case, top, 1, absent, present, f"adding {voters}")

    return _over_turnouts(judge, rate, case, ballot, count)


def monotonicity(rate: Rater, case: Instance) -> Finding:
    before = rate(case.A)

    def reversals() -> Iterator[Finding]:
        reversible = _reversible(case)
        for loser, gainer in np.argwhere(reversible).tolist():
            moved = np.zeros_like(case.A)
            moved[loser, gainer] = reversible[loser, gainer]
            if after := rate.attempt(without(case.A, moved) + moved.T, "A after the change"):
                change = f"turning one result of {case.name(loser)} over {case.name(gainer)} around"
                yield _rating_moves(case, gainer, 1, before, after, change)
                yield _rating_moves(case, loser, -1, before, after, change)

    return nearest(reversals())


def clones(rate: Rater, case: Instance, candidate: Any = None, among: Any = None) -> Finding:
    n, before = len(case.A), rate(case.A)
    inner = None if among is None else validation.nonnegative(among, "among", square=True)
    if inner is not None and not 2 <= inner.shape[0] <= MAX_PLAYERS:
        raise InputError(f"among must hold the results between 2 to {MAX_PLAYERS:,} clones")
    contenders = ~before.above.any(axis=0)
    certain = before.at_most.all(axis=0)

    def judge(original: int, results: Floats) -> Finding:
        rows = [*range(n), *[original] * (len(results) - 1)]
        copies = np.flatnonzero(np.equal(rows, original))
        A = case.A[np.ix_(rows, rows)]
        A[np.ix_(copies, copies)] = results + case.A[original, original] * np.eye(len(results))
        if (after := rate.attempt(A, "A with the clones")) is None:
            return Finding()
        after.rows = rows
        may_win = np.bincount(rows, ~after.above.any(axis=0)) > 0
        wins = np.bincount(rows, after.at_most.all(axis=0)) > 0
        if not (changed := (certain & ~may_win) | (wins & ~contenders)).any():
            leader = int(before.heights.argmax())
            rivals = np.not_equal(rows, leader)
            return Finding(-after.gaps[leader, rivals].min() / max(after.gaps.max(), 1))
        was, now = (" and ".join(map(case.name, np.flatnonzero(top).tolist())) for top in (contenders, may_win))
        reason = f"splitting {case.name(original)} into {len(results)} clones moves first place from {was} to {now}"
        return Finding(0, reason, (original, int(changed.argmax())), (before, after))

    def clonings() -> Iterator[Finding]:
        for original in range(n) if candidate is None else case.indices([candidate], "candidate"):
            # Whoever compared the original with anyone splits evenly between its clones.
            voters = np.delete(case.A[original] + case.A[:, original], original).max()
            for results in [voters / 2 * (1 - np.eye(k)) for k in (2, 3)] if inner is None else [inner.to_array()]:
                yield judge(original, results)

    return nearest(clonings())


def _over_turnouts(judge: Callable[..., Finding], rate: Rater, case: Instance, ballot: Any, count: Any) -> Finding:
    """Judge the arrival of the given voters or, if none are given, the absence of each bloc that did vote."""
    if ballot is not None:
        places, count = case.ballot(ballot), 1.0 if count is None else positive(count, "count")
        present = rate(case.A + count * pairwise(places), "A with those voters")
        return judge(places, _voters(case, places, count), rate(case.A), present)
    if count is not None:
        raise InputError("count is the number of voters who cast ballot, so give ballot too")
    case.require_ballots("letting voters stay at home")
    present = rate(case.A)
    return nearest(
        judge(places, _voters(case, places, size), absent, present)
        for places, total in case.blocs()
        for size in _bloc_sizes(total)
        if (absent := rate.attempt(without(case.A, size * pairwise(places)), "A without those voters"))
    )


def _rating_moves(case: Instance, player: int, sign: int, before: Ranking, after: Ranking, change: str) -> Finding:
    """Judge a change that should move the player's rating in the direction of ``sign``, if at all."""
    moves = (after.heights - before.heights) / max(before.unit, after.unit)
    if sign * moves[player] >= -CLEAR_LEAD:
        return Finding(-sign * moves[player] / max(np.abs(moves).max(), CLEAR_LEAD))
    reason = (
        f"{change} {'lowers' if sign > 0 else 'raises'} the rating of {case.name(player)} "
        f"from {before.ratings[player]:.7g} to {after.ratings[player]:.7g}"
    )
    return Finding(0, reason, (player,), (before, after))


def _reversible(case: Instance) -> Floats:
    """How much of i's score against j, up to 1, can be reversed without touching another pair."""
    if not len(case.counts):
        return np.minimum(case.A - np.diag(case.A.diagonal()), 1)
    order = case.places.argsort(axis=1)
    places = np.take_along_axis(case.places, order, axis=1)
    apart = np.pad(places[:, :-1] < places[:, 1:], ((0, 0), (1, 1)), constant_values=True)
    alone = apart[:, :-1] & apart[:, 1:] & (places != UNSEEN)
    ballots, at = np.nonzero(alone[:, :-1] & alone[:, 1:])
    adjacent = np.zeros_like(case.A)
    np.add.at(adjacent, (order[ballots, at], order[ballots, at + 1]), case.counts[ballots])
    return np.minimum(adjacent, 1)


def _bloc_sizes(total: float) -> Iterator[float]:
    size = 1.0
    while size < total:
        yield size
        size += 1 if size < EVERY_SIZE_UP_TO else size
    yield total


def _voters(case: Instance, places: Floats, count: float) -> str:
    return f"{counted(count, 'voter')} of {case.spelled(places)}"


def _sole_favourite(places: Floats) -> int | None:
    return int(places.argmin()) if np.count_nonzero(places == places.min()) == 1 else None


def _best_rival(ranking: Ranking, player: int) -> int:
    return int(np.where(np.arange(len(ranking.heights)) == player, -np.inf, ranking.heights).argmax())


def _nearness_to_winning(ranking: Ranking, player: int) -> float:
    return float(ranking.gaps[player].min() / max(ranking.gaps.max(), 1))

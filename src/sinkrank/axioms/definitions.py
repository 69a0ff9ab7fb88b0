"""The axioms of González-Díaz, Hendrickx and Lohmann, each as a judgement of one instance.

A premise about the data alone raises ``InputError`` when it fails. One about the method's own ranking, such as
flatness, makes the axiom hold emptily.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sinkrank.axioms.instance import Instance, positive
from sinkrank.axioms.ranking import CLEAR_LEAD, TOLERANCE, Finding, Ranking, Rater, nearest
from sinkrank.data.groups import bridge_players
from sinkrank.errors import InputError
from sinkrank.graph.structure.components import strong_components
from sinkrank.matrix import validation
from sinkrank.results import Bools, Floats, Ints

ROUNDING = 1e-12  # the relative difference below which two counts of games are equal
NO_LEAD = 1e-3  # in tolerances; where an axiom asks for a lead of any size, even a tiny one must count


def anonymity(rate: Rater, case: Instance, order: Any = None) -> Finding:
    n = len(case.A)
    # A rotation and one exchange generate every order.
    orders = [[*range(1, n), 0], [1, 0, *range(2, n)]] if order is None else [case.indices(order, "order")]
    if len(orders[0]) != n:
        raise InputError(f"order must list all {n} players")
    before = rate(case.A)

    def judge(order: list[int]) -> Finding:
        after = rate(case.A[np.ix_(order, order)], "A in another order")
        back = np.argsort(order)
        label = f"A with its rows and columns handed over in the order {order}"
        return _same_order(case, before, after.reordered(back, label))

    return nearest(map(judge, orders))


def homogeneity(rate: Rater, case: Instance, k: Any = 2) -> Finding:
    k = positive(k, "k")
    return _same_order(case, rate(case.A), rate(k * case.A, f"{k:g} A"))


def symmetry(rate: Rater, case: Instance) -> Finding:
    if not _equal(case.A, case.A.T).all():
        raise InputError("SYM needs data in which every pair of players is level, so that A equals its transpose")
    return _flat(case, "A is symmetric", rate(case.A))


def flatness_preservation(rate: Rater, case: Instance, A_prime: Any) -> Finding:
    B = case.other(A_prime)
    if not ((first := rate(case.A)).is_flat() and (second := rate(B, "A'")).is_flat()):
        return Finding()
    return _flat(case, "all players are level in A and in A'", first, second, rate(case.A + B, "A + A'"))


def order_preservation(rate: Rater, case: Instance, A_prime: Any) -> Finding:
    B = case.other(A_prime)
    first, second = rate(case.A), rate(B, "A'")
    growth = _matches(B).sum(axis=1) / _matches(case.A).sum(axis=1)
    premise = _equal(growth[:, None], growth) & first.above & second.above
    if not premise.any():
        return Finding()
    both = rate(case.A + B, "A + A'")
    if pair := _first(premise & both.at_most):
        i, j = map(case.name, pair)
        reason = (
            f"{i} is above {j} in A and in A', with their games in the same ratio, "
            f"but {both.relation(*pair)} {j} in A + A'"
        )
        return Finding(0, reason, pair, (first, second, both))
    lead = (both.gaps * both.unit)[premise].clip(min=0)
    return Finding(-(lead / (lead + np.minimum(first.gaps * first.unit, second.gaps * second.unit)[premise])).min())


def inversion(rate: Rater, case: Instance) -> Finding:
    before, after = rate(case.A), rate(case.A.T.copy(), "A reversed")
    return _same_order(case, before, after, reverse=True)


def negative_response_to_losses(rate: Rater, case: Instance, factors: Any) -> Finding:
    factors = validation.real_array(factors, "factors")
    if factors.shape != (len(case.A),) or not ((factors > 0) & (factors < np.inf)).all():
        raise InputError(f"factors must be {len(case.A)} positive numbers, one for each player's losses")
    if not (before := rate(case.A)).is_flat():
        return Finding()
    after = rate(case.A * factors, "A with the losses multiplied")
    required = Ranking("", case.A, factors, -np.log(factors), TOLERANCE)
    pair, nearness = _disagreement(required.gaps, after.gaps)
    if not pair:
        return Finding(nearness)
    i, j = map(case.name, pair)
    reason = (
        f"all players are level in A, but multiplying the losses of {i} by {factors[pair[0]]:g} "
        f"and of {j} by {factors[pair[1]]:g} puts {i} {after.relation(*pair)} {j}"
    )
    return Finding(0, reason, pair, (before, after))


def score_consistency(rate: Rater, case: Instance) -> Finding:
    games = _matches(case.A)[~np.eye(len(case.A), dtype=bool)]
    if not _equal(games, games[0]).all():
        raise InputError("SCC needs a round robin, in which every pair of players has the same number of games")
    return homogeneous_treatment_of_victories(rate, case)


def homogeneous_treatment_of_victories(rate: Rater, case: Instance) -> Finding:
    ranking, matches = rate(case.A), _matches(case.A)
    played = matches.sum(axis=1)
    alike = _equal(played[:, None], played)
    np.fill_diagonal(alike, False)
    for i in np.flatnonzero(alike.any(axis=1)):
        # Two such rows also differ in their own two columns, if the two players have met.
        differences = np.count_nonzero(~_equal(matches[i], matches[alike[i]]), axis=1)
        alike[i, alike[i].copy()] = differences == 2 * (matches[i, alike[i]] > 0)
    if not alike.any():
        return Finding()
    scores = (case.A.sum(axis=1) - case.A.diagonal()) / played
    pair, nearness = _disagreement(Ranking("", case.A, scores, scores, TOLERANCE).gaps * alike, ranking.gaps * alike)
    if not pair:
        return Finding(nearness)
    first, second = map(case.name, pair)
    reason = (
        f"{first} and {second} have the same schedule and score {scores[pair[0]]:.6g} and {scores[pair[1]]:.6g} "
        f"a game, but {first} is {ranking.relation(*pair)} {second}"
    )
    return Finding(0, reason, pair, (ranking,))


def independence_of_irrelevant_matches(rate: Rater, case: Instance, A_prime: Any) -> Finding:
    B = case.other(A_prime)
    changed = ~_equal(case.A, B)
    involved: Bools = (changed | changed.T).sum(axis=0) > 0
    if np.count_nonzero(involved) != 2 or changed.diagonal().any():
        raise InputError("IIM needs an A_prime that differs from data in the results of exactly one pair of players")
    first, second = map(case.name, np.flatnonzero(involved).tolist())
    premise = f"only the results between {first} and {second} differ, yet "
    return _same_order(case, rate(case.A), rate(B, "A'"), premise, among=~(involved[:, None] | involved))


def positive_responsiveness(rate: Rater, case: Instance, A_prime: Any) -> Finding:
    return _responsiveness(rate, case, case.other(A_prime), strict=True)


def nonnegative_responsiveness(rate: Rater, case: Instance, A_prime: Any) -> Finding:
    return _responsiveness(rate, case, case.other(A_prime), strict=False)


def _responsiveness(rate: Rater, case: Instance, B: Floats, *, strict: bool) -> Finding:
    changed = ~_equal(case.A, B)
    gain = _first(changed & (case.A < B))
    if not (gain and np.count_nonzero(changed) == 2 and _equal(case.A + case.A.T, B + B.T).all()):
        raise InputError("A_prime must differ from data only in turning one player's losses to one opponent into wins")
    i, k = gain
    before, after = rate(case.A), rate(B, "A'")
    others = np.arange(len(B)) != i
    broken = others & before.at_most[:, i] & (after.gaps[i] <= NO_LEAD if strict else after.above[:, i])
    if broken.any():
        j = int(broken.argmax())
        reason = (
            f"{case.name(i)} is {before.relation(i, j)} {case.name(j)} in A, and {after.relation(i, j)} "
            f"{case.name(j)} in A', where losses to {case.name(k)} have become wins"
        )
        return Finding(0, reason, (i, j, k), (before, after))
    return Finding(overtaking(before.gaps[i, others] * before.unit, after.gaps[i, others] * after.unit))


def overtaking(before: Floats, after: Floats) -> float:
    """The nearness of some lead to being lost: first make it shrink, and then make it small beside that change."""
    change = after - before
    if change.min() >= -1e-6 * (largest := np.abs(change).max()):
        return float(-0.75 - change.min() / (4 * largest)) if largest else -1.0
    shrinking = change < -1e-6 * largest
    distance = np.maximum(-before, after)[shrinking].clip(min=0)
    return float(-0.5 * (distance / (distance - change[shrinking])).min())


def bridge_player_independence(rate: Rater, case: Instance, side: Any = None) -> Finding:
    whole, met = rate(case.A), _matches(case.A) > 0
    if side is None:
        sides = list(_sides(met))
    else:
        inside = np.zeros(len(met), bool)
        inside[case.indices(side, "side")] = True
        if np.count_nonzero(inside) < 2 or np.count_nonzero(met[inside][:, ~inside].any(axis=1)) != 1:
            raise InputError("side must list two or more players, of whom exactly one has met anybody outside it")
        sides = [np.flatnonzero(inside)]

    def judge(side: Ints) -> Finding:
        block = np.ix_(side, side)
        if (part := rate.attempt(case.A[block], "one side alone")) is None:
            return Finding()
        pair, nearness = _disagreement(whole.gaps[block], part.gaps)
        if not pair:
            return Finding(nearness)
        i, j = side[list(pair)].tolist()
        bridge = int(side[np.delete(met[side], side, axis=1).any(axis=1).argmax()])
        reason = (
            f"{case.name(i)} is {whole.relation(i, j)} {case.name(j)} in A, but {part.relation(*pair)} "
            f"{case.name(j)} on their side of {case.name(bridge)} alone"
        )
        part.rows = side.tolist()
        return Finding(0, reason, (i, j, bridge), (whole, part))

    return nearest(map(judge, sides))


def _sides(met: Bools) -> Iterator[Ints]:
    """Yield, for each bridge player, each piece that hangs from it and the rest, both with the bridge."""
    for bridge in bridge_players(met):
        cut = met.astype(float)
        cut[bridge] = cut[:, bridge] = 0
        pieces = strong_components(cut)
        labels = pieces.labels
        for label in range(pieces.count):
            if label != labels[bridge]:
                yield np.flatnonzero((labels == label) | (labels == labels[bridge]))
                if pieces.count > 3:
                    yield np.flatnonzero(labels != label)


def self_consistent_monotonicity(rate: Rater, case: Instance) -> Finding:
    """Player i dominates j if each win of j has its own win of i over someone at least as strong, and each loss
    of i has its own loss of j to someone at most as strong.

    By Hall's theorem such pairings exist exactly when, at every level of the ranking, i has at least as many wins
    from that level up, and at most as many losses from that level down. Games between i and j pair with nothing
    else, so i must have at least half of them.
    """
    ranking, n = rate(case.A), len(case.A)
    A = case.A - np.diag(case.A.diagonal())
    order = np.argsort(-ranking.heights)
    steps = ranking.gaps[order[:-1], order[1:]]
    played = _matches(A).sum(axis=1)
    sorted_wins, sorted_losses = A[:, order], A.T[:, order]

    def judge(i: int) -> Finding:
        apart = (order != i) & (order != np.arange(n)[:, None])  # row j leaves out the games between i and j
        wins = ((sorted_wins[i] - sorted_wins) * apart).cumsum(axis=1)
        losses = ((sorted_losses - sorted_losses[i]) * apart)[:, ::-1].cumsum(axis=1)[:, ::-1]
        # Column t is i's surplus on either side of the cut below place t; the last columns hold the totals.
        surplus = np.hstack([wins[:, :-1], losses[:, 1:], wins[:, -1:], losses[:, :1], (A[i] - A[:, i])[:, None]])
        cuts = np.concatenate([steps, steps, [np.inf] * 3])
        slack = ROUNDING * (played[i] + played)[:, None]
        dominates = (surplus[:, cuts > 1] >= -slack).all(axis=1)
        strictly = dominates & (surplus[:, cuts > CLEAR_LEAD] > 1e6 * slack).any(axis=1)
        broken = (dominates & ranking.above[:, i]) | (strictly & (ranking.gaps[i] <= NO_LEAD))
        if broken.any():
            j = int(broken.argmax())
            reason = (
                f"game for game, {case.name(i)} has results as good as those of {case.name(j)} against opponents "
                f"as strong{', and some better' if strictly[j] else ''}, but is {ranking.relation(i, j)} {case.name(j)}"
            )
            return Finding(0, reason, (i, j), (ranking,))
        leads = ranking.gaps[i, strictly]
        return Finding(-leads.min() / max(ranking.gaps.max(), 1)) if len(leads) else Finding()

    return nearest(map(judge, range(n)))


def _matches(A: Floats) -> Floats:
    matches = A + A.T
    np.fill_diagonal(matches, 0)
    return matches


def _equal(first: Floats, second: Floats) -> Bools:
    return np.abs(first - second) <= ROUNDING * first


def _first(marked: Bools) -> tuple[int, int] | None:
    return divmod(int(marked.argmax()), marked.shape[1]) if marked.any() else None


def _flat(case: Instance, premise: str, *rankings: Ranking) -> Finding:
    last = rankings[-1]
    if not (pair := _first(last.above)):
        return Finding(-1)
    i, j = map(case.name, pair)
    return Finding(0, f"{premise}, but {i} is above {j} in {last.label}", pair, rankings)


def _disagreement(first: Floats, second: Floats) -> tuple[tuple[int, int] | None, float]:
    """Return a pair with a clear lead in one table of gaps and none in the other, or else the nearness to one."""
    low, high = np.minimum(first, second), np.maximum(first, second)
    clear = high > CLEAR_LEAD
    if (ratio := (low[clear] / high[clear]).min(initial=1.0)) > 1 / CLEAR_LEAD:
        return None, -float(ratio)
    return _first(clear & (low < -CLEAR_LEAD)) or _first(clear & (low <= 1)), min(-float(ratio), 0)


def _same_order(
    case: Instance,
    first: Ranking,
    second: Ranking,
    premise: str = "",
    *,
    among: Bools | bool = True,
    reverse: bool = False,
) -> Finding:
    pair, nearness = _disagreement(first.gaps * among, (second.gaps.T if reverse else second.gaps) * among)
    if not pair:
        return Finding(nearness)
    i, j = map(case.name, pair)
    reason = f"{premise}{i} is {first.relation(*pair)} {j} in A, and {second.relation(*pair)} {j} in {second.label}"
    return Finding(0, reason, pair, (first, second))

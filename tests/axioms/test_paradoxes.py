"""Condorcet winners and losers, and the voting paradoxes on Smith's examples, in elections and by search."""

from itertools import permutations

import numpy as np
import pytest
from datasets import known_answers
from numpy.testing import assert_allclose

from sinkrank.axioms import PARADOXES, check, find_violation, search
from sinkrank.axioms.instance import Instance, pairwise
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.condorcet import condorcet_loser, condorcet_winner
from sinkrank.errors import InputError
from sinkrank.reference import ratings as reference

MATRICES = {example["id"]: np.array(example["matrix"], float) for example in known_answers("paper_examples")}
both_methods = pytest.mark.parametrize("method", ["sinkhorn", "keener"])


def election(**blocs):
    return Comparisons.from_ballots([list(order) for order in blocs], list(blocs.values()))


def last_matrix(witness):
    return list(witness.matrices.values())[-1]


def test_condorcet_winner_and_loser_by_definition(rng):
    for n in rng.integers(1, 5, size=300):
        A = rng.integers(3, size=(n, n))
        for find, beats in ((condorcet_winner, A > A.T), (condorcet_loser, A < A.T)):
            assert find(A) == next((i for i in range(n) if beats[i].sum() == n - 1 > 0), None)


def test_condorcet_ignores_rounding_and_stays_sparse():
    assert condorcet_winner(Comparisons.from_games(["A", "A", "B"], ["B", "B", "A"], weight=[0.1, 0.2, 0.3])) is None
    star = Comparisons.from_games(np.zeros(200_000, int), np.arange(1, 200_001))
    assert (condorcet_winner(star), condorcet_loser(star)) == (0, None)
    assert condorcet_winner(np.zeros((0, 0))) is None


@both_methods
def test_favourite_betrayal(method):
    votes = election(BCA=8, CAB=6, ABC=5)
    assert_allclose(votes.matrix().toarray(), MATRICES["smith-18-left"])
    witness = check(method, "favourite_betrayal", votes)
    assert witness.recheck()
    assert witness.players == ("B", "A", "C")
    assert "C > A > B voted A > C > B" in witness.reason


@both_methods
def test_dark_horse(method):
    witness = check(method, "dark_horse", Comparisons.from_ballots([[*order, "D"] for order in permutations("ABC")]))
    assert witness.players == ("D",)
    assert_allclose(last_matrix(witness), MATRICES["smith-21"])


def test_a_candidate_who_wins_anyway_is_no_dark_horse():
    votes = election(DA=2, AD=3, DB=4, BD=5)
    assert check("keener", "condorcet_loser", votes).players == ("D",)
    assert check("keener", "dark_horse", votes) is None


def test_clones_do_not_inherit_the_diagonal_as_games_with_each_other():
    A = MATRICES["smith-32-left"]
    witness = check("keener", "clones", A + 5 * np.eye(3), candidate=2, among=A)
    assert_allclose(last_matrix(witness), MATRICES["smith-32-right"] + 5 * np.eye(5))


def test_condorcet_paradoxes():
    assert check("keener", "condorcet_winner", MATRICES["smith-22"]).players == (0, 1)
    assert check("sinkhorn_add_one", "condorcet_winner", MATRICES["smith-22"]).players == (0, 1)
    assert check("keener", "condorcet_winner", MATRICES["smith-23"]).players == (0, 1)
    assert check("keener", "condorcet_loser", [[0, 2, 4], [3, 0, 0], [5, 0, 0]]).players == (0,)


@pytest.mark.parametrize(
    ("method", "paradox", "example", "players"),
    [
        ("sinkhorn", "no_show", "smith-24-left", (2, 3)),
        ("keener", "no_show", "smith-24-left", None),
        ("keener", "add_top_rating", "smith-25-left", (0,)),
        ("keener", "add_top", "smith-25-left", None),
        ("sinkhorn", "add_top_rating", "smith-26-left", (0,)),
        ("sinkhorn", "no_show", "smith-27-first", (2, 3)),
        ("keener", "no_show", "smith-27-second", (2, 3)),
        ("keener", "no_show", "smith-27-third", (0, 1)),
    ],
)
def test_one_more_vote(method, paradox, example, players):
    witness = check(method, paradox, MATRICES[example], ballot=range(len(MATRICES[example])))
    assert (witness and witness.players) == players


@both_methods
def test_clones(method):
    A = MATRICES["smith-32-left"]
    witness = check(method, "clones", A, candidate=2, among=A)
    assert_allclose(last_matrix(witness), MATRICES["smith-32-right"])
    assert witness.reason.endswith("to player 1")
    assert check(method, "clones", election(ABC=1, BCA=1, CAB=1))
    assert check(method, "clones", election(AB=3, BA=2)) is None


def test_monotonicity_and_reversal():
    A = [[0, 27, 1], [3, 0, 1], [29, 29, 0]]
    assert "from 0.2315" in check("keener", "monotonicity", A).reason
    assert check("sinkhorn", "monotonicity", A) is None
    assert check("keener", "reversal_symmetry", MATRICES["smith-4"])
    assert check("sinkhorn", "reversal_symmetry", MATRICES["smith-4"]) is None


@both_methods
def test_no_show_among_those_who_voted(method):
    found = find_violation(method, "no_show")
    turnout = found.data + Comparisons.from_ballots([found.given["ballot"]], [found.given["count"]])
    witness = check(method, "no_show", turnout)
    assert witness.recheck()
    assert_allclose(witness.matrices["A"], turnout.matrix().toarray())


def test_sinkhorn_can_fail_add_top():
    witness = check("sinkhorn", "add_top", election(BAEDC=6, AEDCB=1, EDCBA=1, ABCDE=1))
    assert witness.players == ("A", "B")
    assert witness.recheck(lambda A: reference.rate(A.tolist(), "sinkhorn"))
    assert find_violation("sinkhorn", "add_top", trials=30_000).recheck()


@pytest.mark.parametrize("unranked", ["unseen", "last"])
def test_partial_ballots_with_ties(unranked):
    ballots = [["A", {"B", "C"}], ["C", "A"], [{"A", "D"}, "B"], ["D"], [], ["C", "A"], ["B", "D", "C"], ["A", "B"]]
    votes = Comparisons.from_ballots(ballots, [0.1, 0.2, 3, 4, 5, 0.7, 2, 0], unranked) + election(EA=1, BE=2)
    case = Instance.of_data(votes)
    assert_allclose(sum(count * pairwise(places) for places, count in case.blocs()), case.A)
    for paradox in PARADOXES:
        witness = check("keener", paradox, votes, prior=1)
        assert witness is None or witness.recheck()


@pytest.mark.parametrize(
    "paradox", ["favourite_betrayal", "dark_horse", "condorcet_winner", "no_show", "add_top_rating", "clones"]
)
@both_methods
def test_search_finds_smiths_paradoxes(method, paradox):
    for seed in range(2):
        witness = find_violation(method, paradox, seed=seed)
        assert witness.recheck()
        assert "Ballots" in str(witness)


def test_search_separates_keener_from_sinkhorn():
    for paradox in ("monotonicity", "reversal_symmetry"):
        assert find_violation("keener", paradox).recheck()
    assert find_violation("sinkhorn", "reversal_symmetry", trials=200) is None


@pytest.mark.parametrize(
    ("method", "paradox"),
    [("sinkhorn", "condorcet_loser"), ("keener", "condorcet_loser")]
    + [("score", paradox) for paradox in ("condorcet_loser", "no_show", "add_top", "add_top_rating", "monotonicity")],
)
def test_search_respects_theorems(method, paradox):
    outcome = search(method, paradox, trials=200)
    assert outcome.witness is None
    assert outcome.tested > 50


@pytest.mark.parametrize(
    ("paradox", "given", "message"),
    [
        ("favourite_betrayal", {}, "needs ballots"),
        ("dark_horse", {}, "needs ballots"),
        ("no_show", {}, "needs ballots"),
        ("no_show", {"count": 2}, "give ballot too"),
        ("no_show", {"ballot": "012"}, "must be a list"),
        ("add_top", {"ballot": [0, 7]}, "not a player"),
        ("clones", {"among": [[0]]}, "among must"),
    ],
)
def test_bad_input(paradox, given, message):
    with pytest.raises(InputError, match=message):
        check("keener", paradox, MATRICES["smith-4"], **given)

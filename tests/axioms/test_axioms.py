"""The axioms: the table, the checks on known witnesses, and the search."""

import pickle

import numpy as np
import pytest
from datasets import known_answers
from numpy.testing import assert_allclose, assert_array_equal

from sinkrank import axioms
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError, NoSolutionError
from sinkrank.reference import ratings as reference

KNOWN = known_answers("axiom_table")["table"]
MATRICES = {example["id"]: np.array(example["matrix"], float) for example in known_answers("paper_examples")}
TABLE = axioms.table()
CELLS = [(method, axiom) for method in TABLE for axiom in axioms.AXIOMS]
WITNESSED = [(method, axiom) for method, axiom in CELLS if "witness" in KNOWN.get(method, {}).get(axiom, {})]
PAPER_METHODS = {method for method in KNOWN if not method.startswith(("sinkhorn", "keener"))}
CYCLE = [[0, 2, 1], [1, 0, 2], [2, 1, 0]]


def test_table_is_the_published_one():
    for method, row in KNOWN.items():
        assert TABLE[method] == {axiom: cell["status"] == "satisfied" for axiom, cell in row.items()}
    assert TABLE["recursive_buchholz"] == TABLE["least_squares"]


def test_methods_with():
    assert axioms.methods_with("NRL") == ("sinkhorn", "fair_bets")
    assert axioms.methods_with("SYM", "PRB", "BPI") == ()
    assert axioms.methods_with("SCM", without=["BPI"]) == ("row_sum",)
    assert axioms.methods_with() == tuple(TABLE)
    with pytest.raises(InputError, match="'INVERSE' is unknown"):
        axioms.methods_with("INVERSE")


@pytest.mark.parametrize(("method", "axiom"), WITNESSED)
def test_known_witness_is_confirmed(method, axiom):
    known = KNOWN[method][axiom]["witness"]
    arguments = {"A_prime": "A_prime", "lambda": "factors", "N1": "side"} | ({"k": "k"} if axiom == "HOM" else {})
    given = {name: known[key] for key, name in arguments.items() if key in known}
    witness = axioms.check(method, axiom, known["A"], **given)
    assert witness.recheck()
    assert_allclose(list(witness.ratings.values())[-1], list(known["ratings"].values())[-1], rtol=1e-8)


@pytest.mark.parametrize(
    ("axiom", "first", "given", "failing"),
    [
        ("FP", "gd-4.1-A", {"A_prime": MATRICES["gd-4.1-Aprime"]}, {"neustadtl", "buchholz"}),
        ("OP", "gd-4.2-A", {"A_prime": MATRICES["gd-4.2-Aprime"]}, PAPER_METHODS - {"score"}),
        ("INV", "gd-4.4-A", {}, {"neustadtl", "fair_bets"}),
        ("SCC", "gd-4.4-A", {}, {"neustadtl", "fair_bets"}),
        ("IIM", "gd-6.1-A", {"A_prime": MATRICES["gd-6.1-Aprime"]}, PAPER_METHODS - {"score"}),
        ("PRB", "gd-6.2-A", {"A_prime": MATRICES["gd-6.2-Aprime"]}, PAPER_METHODS - {"score", "row_sum"}),
        (
            "NNRB",
            "gd-6.2-A",
            {"A_prime": MATRICES["gd-6.2-Aprime"]},
            {"neustadtl", "buchholz", "recursive_performance"},
        ),
        ("BPI", "gd-6.2-Aprime", {}, PAPER_METHODS - {"bradley_terry", "fair_bets", "least_squares"}),
        ("SCM", "gd-6.3", {}, {"neustadtl", "least_squares", "recursive_performance", "buchholz"}),
    ],
)
def test_published_example_separates_the_methods(axiom, first, given, failing):
    assert {method for method in PAPER_METHODS if axioms.check(method, axiom, MATRICES[first], **given)} == failing


def test_other_published_examples():
    assert axioms.check("score", "SCM", MATRICES["gd-6.4-A"]).players == (0, 1)
    assert axioms.check("fair_bets", "SCM", MATRICES["gd-6.4-Aprime"]).players == (3, 4)
    assert axioms.check("row_sum", "SCM", MATRICES["gd-6.3"], epsilon=2).players == (0, 1)
    assert axioms.check("score", "OP", MATRICES["gd-4.3-A"], A_prime=MATRICES["gd-4.3-Aprime"]) is None
    for method in ("neustadtl", "buchholz"):
        assert axioms.check(method, "NRL", MATRICES["gd-4.5-A"], factors=[0.99, 2, 1, 1])
    assert axioms.check("buchholz", "SCC", [[0, 0.75], [0.25, 0]])


@pytest.mark.parametrize(("method", "axiom"), [cell for cell in CELLS if not TABLE[cell[0]][cell[1]]])
def test_search_finds_every_violation(method, axiom):
    def twin(A):
        name = method.removesuffix("_add_one")
        return reference.rate(A.tolist(), name, 0 if name == method else "laplace")

    for seed in range(2):
        witness = axioms.find_violation(method, axiom, seed=seed)
        assert axioms.check(method, axiom, witness.data, **witness.given).reason == witness.reason
        assert witness.recheck(twin)
        assert witness.reason in str(witness)


@pytest.mark.parametrize(("method", "axiom"), [cell for cell in CELLS if TABLE[cell[0]][cell[1]]])
def test_search_finds_nothing_in_a_satisfied_cell(method, axiom):
    outcome = axioms.search(method, axiom, seed=1, trials=150)
    assert outcome.witness is None
    assert outcome.trials == 150
    assert outcome.tested > 10
    assert "not a proof" in str(outcome)


def test_search_is_repeatable_and_its_witness_small():
    first, second = (axioms.find_violation("keener", "SYM", seed=7) for _ in range(2))
    assert_array_equal(first.data, second.data)
    assert first.data.sum() == 4
    assert pickle.loads(pickle.dumps(first)).recheck()
    assert not first.recheck("bradley_terry")


def test_own_function():
    def wins(A):
        A += 1  # the search must not see this
        return A.sum(axis=1).tolist()

    def favouritism(A):
        return A.sum(axis=1) + (np.arange(len(A)) == 0)

    assert axioms.find_violation(wins, "INV").recheck()
    assert axioms.find_violation(wins, "IIM", trials=200) is None
    assert "favouritism fails ANO" in str(axioms.find_violation(favouritism, "ANO"))


def test_noise_within_tol_is_no_violation():
    def rough(A):
        return A.sum(axis=1) - A.sum(axis=0) + 1e-5 * np.sin(np.arange(len(A)))

    assert axioms.find_violation(rough, "SYM")
    assert axioms.find_violation(rough, "SYM", trials=100, tol=1e-4) is None


def test_tiny_lead_is_a_lead():
    """Player 0's one extra win is over an opponent who was almost sure to lose."""
    A = np.diag([0, 300, 300, 300, 300], 1) + np.diag([0, 1, 1, 1, 1], -1)
    A[0, 2], A[2, 0], A[0, 5] = 300, 1, 1
    assert axioms.check("bradley_terry", "SCM", A) is None
    assert axioms.check("least_squares", "SCM", A).players == (0, 1)


def test_function_that_declines_or_misbehaves():
    def declines(A):
        raise NoSolutionError("never")

    assert axioms.search(declines, "INV", trials=20).tested == 0
    for function in (lambda A: A, lambda A: A[0] * np.nan, lambda A: None, lambda A: {0: 1}, lambda A: ["x"] * len(A)):
        with pytest.raises(InputError, match="<lambda>"):
            axioms.find_violation(function, "INV")


def test_named_players_and_priors():
    games = Comparisons.from_games(["Ann", "Ann", "Bo"], ["Bo", "Cy", "Cy"], [0.5, 1, 1])
    with pytest.raises(NoSolutionError):
        axioms.check("bradley_terry", "INV", games)
    assert axioms.check("bradley_terry", "INV", games, prior=1) is None
    names, order = ["Di", "Cy", "Bo", "Ann"], [2, 0, 3, 1]
    changed = Comparisons.from_matrix(MATRICES["gd-6.1-Aprime"][np.ix_(order, order)], [names[at] for at in order])
    witness = axioms.check("fair_bets", "IIM", Comparisons.from_matrix(MATRICES["gd-6.1-A"], names), A_prime=changed)
    assert set(witness.players) == {"Cy", "Bo"}


def test_large_witness_prints_only_the_players_concerned(rng):
    witness = axioms.check("keener", "INV", rng.random((60, 60)))
    assert len(str(witness).splitlines()) == 10


@pytest.mark.parametrize(
    ("axiom", "data", "given", "message"),
    [
        ("inv", CYCLE, {}, "choose from"),
        ("L-SOL", CYCLE, {}, "no instance can refute"),
        ("INV", [[0]], {}, "1 player"),
        ("INV", CYCLE, {"prior": "auto"}, "give a number"),
        ("INV", CYCLE, {"epsilon": 1}, "for row_sum only"),
        ("INV", CYCLE, {"tol": 0}, "tol=0"),
        ("SYM", CYCLE, {}, "equals its transpose"),
        ("SCC", MATRICES["gd-6.3"], {}, "round robin"),
        ("HOM", CYCLE, {"k": -1}, "positive number"),
        ("ANO", CYCLE, {"order": [0, 1]}, "all 3 players"),
        ("ANO", CYCLE, {"order": [0, 1, 1]}, "twice"),
        ("NRL", CYCLE, {"factors": [1, 0, 1]}, "3 positive numbers"),
        ("FP", CYCLE, {"A_prime": np.ones((2, 2))}, "same 3 players"),
        ("IIM", CYCLE, {"A_prime": np.transpose(CYCLE)}, "exactly one pair"),
        ("PRB", CYCLE, {"A_prime": [[0, 3, 1], [1, 0, 2], [2, 1, 0]]}, "into wins"),
        ("BPI", CYCLE, {"side": [0, 1]}, "exactly one has met"),
    ],
)
def test_bad_input(axiom, data, given, message):
    with pytest.raises(InputError, match=message):
        axioms.check("score", axiom, data, **given)


def test_bad_calls():
    with pytest.raises(TypeError, match="also needs 'A_prime'"):
        axioms.check("score", "FP", CYCLE)
    with pytest.raises(TypeError, match="takes no 'kk'"):
        axioms.check("score", "HOM", CYCLE, kk=2)
    with pytest.raises(NoSolutionError, match="each group alone"):
        axioms.check("score", "INV", np.kron(np.eye(2), CYCLE))
    for options in ({"trials": 0}, {"seed": -1}, {"seed": 0.5}):
        with pytest.raises(InputError, match="whole number"):
            axioms.search("score", "INV", **options)
    with pytest.raises(InputError, match="did you mean 'keener'"):
        axioms.search("kener", "INV")


@pytest.mark.parametrize(("order", "fault"), [([0, 0], "names 0 twice"), ([0, 7], "names 7, who is not a player")])
def test_a_bad_list_of_players_is_explained(order, fault):
    with pytest.raises(InputError, match=fault):
        axioms.check("score", "ANO", [[0, 2], [1, 0]], order=order)


def test_methods_without_something_that_is_no_axiom():
    with pytest.raises(InputError, match="unknown"):
        axioms.methods_with(without=5)


@pytest.mark.parametrize("weight", [1e-200, 1e-12, 1e200])
def test_the_weight_of_the_games_makes_no_witness(weight):
    A, B = (MATRICES[name] * weight for name in ("gd-6.2-A", "gd-6.2-Aprime"))
    assert axioms.check("net_score", "PRB", A, A_prime=B) is None
    assert axioms.check("net_score", "HOM", MATRICES["gd-6.3"], k=weight) is None
    assert axioms.check("net_score", "ANO", B) is None
    assert axioms.check("net_score", "BPI", B)
    assert (
        axioms.check("score", "OP", MATRICES["gd-4.3-A"] * weight, A_prime=MATRICES["gd-4.3-Aprime"] * weight) is None
    )


def test_a_busy_pair_does_not_turn_the_games_of_others_into_rounding():
    A = np.array([[0, 0, 3, 0], [0, 0, 1, 0], [1, 1, 0, 1e14], [0, 0, 1e14, 0]])
    assert axioms.check("bradley_terry", "SCM", A) is None


@pytest.mark.filterwarnings("ignore:overflow")
def test_results_that_overflow_are_refused():
    for axiom, given in (("HOM", {"k": 1e308}), ("NRL", {"factors": [1, 1, 1e308]})):
        with pytest.raises(InputError, match="takes none above"):
            axioms.check("keener", axiom, CYCLE, **given)


def test_data_without_ratings_is_refused_by_name_with_advice_that_works():
    games = Comparisons.from_games(["Ann", "Bo"], ["Bo", "Cy"])
    with pytest.raises(NoSolutionError, match="players 'Ann' and 'Cy' in A; give a positive prior") as refusal:
        axioms.check("bradley_terry", "INV", games)
    assert refusal.value.players == ["Ann", "Cy"]


def test_a_series_is_read_by_its_index():
    pandas = pytest.importorskip("pandas")
    assert not axioms.find_violation(lambda A: pandas.Series(A.sum(axis=1)).sort_values(), "ANO", trials=50)


def test_a_witness_prints_names_as_aligned_text():
    games = Comparisons.from_matrix([[0, 1, 1], [1, 0, 0], [1, 0, 0]], ["\x1b[2J\n", "東京", "rating"])
    witness = axioms.check("keener", "SYM", games)
    lines = str(witness).replace("東京", "wide").split("\n")
    assert all(line.isprintable() for line in [repr(witness), *lines])
    assert len(set(map(len, lines[3:]))) == 1


def test_a_witness_outlives_its_arguments():
    A = np.array([[0, 1, 0], [1, 0, 3], [0, 1, 0.0]])
    witness = axioms.check("score", "BPI", A, side=iter([1, 0]))
    A[:] = 1
    assert witness.recheck()
    assert witness.names == {"A": [0, 1, 2], "one side alone": [0, 1]}

import pickle
import re
import signal
import sys
import threading
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import survey
from scipy.optimize import linprog

import sinkrank as sr
from sinkrank.plot.weights import raking as draw
from sinkrank.reference import raking as twin
from sinkrank.scaling.raking import programs, tables

SAMPLE = {"age": ["young", "old", "old", "old"], "sex": ["f", "f", "m", "m"]}
SEX = {"f": 0.5, "m": 0.5}
TARGETS = {"age": {"young": 0.3, "old": 0.7}, "sex": SEX}


def equations(columns, targets):
    """The incidence of levels and respondents, and the levels' targets."""
    levels = [(name, level) for name, margin in targets.items() for level in margin]
    return np.array([columns[k] == level for k, level in levels], float), np.array([targets[k][v] for k, v in levels])


def least_cap(A, shares, low):
    n = A.shape[1]
    limits = np.c_[np.eye(n), -np.ones(n)], np.zeros(n)
    return linprog(np.r_[np.zeros(n), 1], *limits, np.c_[A, 0 * shares], n * shares, bounds=(low, None)).fun


def test_the_weights_meet_the_margins_and_are_products_of_factors(rng):
    columns, targets = survey(rng, 3000)
    base = rng.lognormal(0, 0.5, 3000)
    found, (A, shares) = sr.rake(columns, targets, base), equations(columns, targets)
    assert abs(A @ found.weights / 3000 / shares - 1).max() <= found.residual + 1e-14 <= 1e-10
    logs = np.log(found.weights / base)
    assert abs(A.T @ np.linalg.lstsq(A.T, logs, rcond=None)[0] - logs).max() < 1e-10
    assert found.design_effect == pytest.approx(1 + found.weights.var() / found.weights.mean() ** 2)
    assert found.effective_sample_size == pytest.approx(3000 / found.design_effect)
    table = found.to_frame()
    assert table["before"].to_numpy() == pytest.approx(A @ base / base.sum())
    assert table["after"].to_numpy() == pytest.approx(shares)
    assert table["respondents"].tolist() == A.sum(axis=1).tolist()


@pytest.mark.parametrize("bounds", [(0, np.inf), (0.72, 1.25)])
def test_the_twin_agrees(rng, bounds):
    columns, targets = survey(rng, 80, (2, 3, 3), 0.2)
    base = rng.uniform(1, 3, 80)
    found = sr.rake(columns, targets, base, bounds)
    expected = twin.rake(list(zip(*columns.values(), strict=True)), list(targets.values()), base.tolist(), bounds)
    assert found.weights / 80 == pytest.approx(expected, rel=1e-7)
    assert bool(found.at_bounds) == bool(bounds[0])


@pytest.mark.parametrize("seed", range(6))
def test_bounds_are_met_up_to_the_limit_of_the_possible_and_refused_beyond_it(seed):
    columns, targets = survey(np.random.default_rng(seed), 200, (3, 4, 3), 0.25)
    A, shares = equations(columns, targets)
    cap = least_cap(A, shares, 0.3)
    weights = sr.rake(columns, targets, bounds=(0.3, cap * (1 + 1e-6))).weights
    assert abs(A @ weights / 200 / shares - 1).max() <= 1e-10
    assert 0.3 - 1e-15 <= weights.min() <= weights.max() <= cap * (1 + 1.01e-6)
    with pytest.raises(sr.NoSolutionError, match=r"within the bounds 0.3 and .*'answer \d' of 'q\d'") as refusal:
        sr.rake(columns, targets, bounds=(0.3, cap * 0.999))
    assert float(re.search(r"(?:at least|factor of) (\d[\d.]*)", str(refusal.value))[1]) == pytest.approx(cap, rel=2e-3)


def test_a_lower_bound_that_is_too_high_is_named():
    with pytest.raises(sr.NoSolutionError, match=r"lower bound can be at most 0\.(8|7999);"):
        sr.rake(SAMPLE, TARGETS, bounds=(0.85, None))


@pytest.mark.parametrize(
    "form",
    [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, lambda columns: pd.DataFrame(columns, dtype="category")],
)
def test_any_frame_will_do(form):
    assert sr.rake(form(SAMPLE), TARGETS).weights == pytest.approx([1.2, 0.8, 1, 1])


def test_counts_series_numbers_and_a_column_of_base_weights():
    frame = pd.DataFrame({0: [1.0, 1.0, 2.0], "design": [1, 3, 0.5]}, index=[7, 3, 5])
    found = sr.rake(frame, {0: pd.Series({2: 60, 1: 40, 3: 0})}, "design")
    assert found.weights == pytest.approx([10, 30, 60])
    assert found.margins[0].levels == (2, 1, 3)
    with pytest.raises(sr.InputError, match="different orders"):
        sr.rake(frame, {0: {1: 40, 2: 60}}, frame["design"].sort_index())


def test_joint_margins_missing_answers_with_a_target_and_zero_targets():
    joint = {("young", "f"): 0.2, ("old", "f"): 0.3, ("old", "m"): 0.5}
    assert sr.rake(SAMPLE, {("age", "sex"): joint, "sex": SEX}).weights == pytest.approx([0.8, 1.2, 1, 1])
    answers = {"x": ["a", None, np.nan, " ", "b"]}
    assert sr.rake(answers, {"x": {"a": 7, None: 3, "b": 0}}).weights == pytest.approx([7, 1, 1, 1, 0])


def test_more_combinations_than_an_integer_can_number_and_any_number_of_threads(rng):
    columns, targets = survey(rng, 30_000, [10] * 21, 0.05)
    sr.set_threads(1)
    weights, (A, shares) = sr.rake(columns, targets).weights, equations(columns, targets)
    assert abs(A @ weights / 30_000 / shares - 1).max() <= 1e-10
    sr.set_threads(3)
    assert np.array_equal(sr.rake(columns, targets).weights, weights)


def test_rounded_targets_are_rescaled_only_if_asked():
    rounded = {"age": {"young": 0.3, "old": 0.699}, "sex": {"f": 50, "m": 50}}
    with pytest.raises(sr.InputError, match=r"0.999 for 'age' and 100 for 'sex'.*rescale=True"):
        sr.rake(SAMPLE, rounded)
    assert sr.rake(SAMPLE, rounded, rescale=True).weights[[0, 3]] == pytest.approx([1.2 / 0.999, 1])


@pytest.mark.parametrize(
    ("data", "targets", "options", "message"),
    [
        (SAMPLE, {"sex": {"f": 0.5, "m": 0.4, "x": 0.1}}, {}, "'sex' has a target but no respondents for 'x'"),
        (SAMPLE, {"sex": {"f": 1}}, {}, r"'sex' has no target for 'm' \(2 respondents\)"),
        (SAMPLE, {"sex": {"f": 0.5, "M": 0.5}}, {}, "no target for 'm'.*no respondents for 'M'; check the spelling"),
        ({"sex": ["f", "m", None, ""]}, {"sex": SEX}, {}, "'sex' is missing for 2 respondents, first in row 2"),
        (pl.DataFrame({"k": [1, None]}), {"k": {1: 1}}, {}, "'k' is missing for 1 respondent"),
        (SAMPLE, {"sex": {"f": 0.5, "m": 0.4}}, {}, "shares for 'sex' total 0.9, not 1"),
        (SAMPLE, {"sex": {"f": 1.5, "m": -0.5}}, {}, "target for 'm' of 'sex' is -0.5"),
        (SAMPLE, {"sex": {}}, {}, "no target for 'f'"),
        (SAMPLE, {"sex": [0.5, 0.5]}, {}, "must be a dict or a series"),
        (SAMPLE, {"gender": SEX}, {}, "no column 'gender'; the columns are 'age' and 'sex'"),
        (SAMPLE, {("age", "sex"): SEX}, {}, "tuple of 2 answers"),
        (SAMPLE, {}, {}, "an entry for each margin"),
        ({"sex": []}, {"sex": SEX}, {}, "no respondents"),
        (SAMPLE, TARGETS, {"weights": [1, 2]}, r"\(2,\) for weights"),
        (SAMPLE, TARGETS, {"weights": [1, np.nan, 1, 1]}, r"weights\[1\] is nan"),
        (SAMPLE, TARGETS, {"weights": [0, 0, 0, 0]}, "all zero"),
        (SAMPLE, TARGETS, {"bounds": (100, 900)}, "bounds must be a pair"),
        (SAMPLE, TARGETS, {"bounds": 3}, "bounds must be a pair"),
        (np.ones((2, 3)), {0: [1, 2], 1: [1, 1, 2]}, {}, "3 for axis 0 and 4 for axis 1"),
        (np.ones((2, 3)), {(1, 0): np.ones((2, 3))}, {}, r"shape \(3, 2\), not \(2, 3\)"),
        (np.ones((2, 3)), {2: [1]}, {}, "one of the table's 2 axes"),
        (np.ones((1, 2, 1)), {(0, 1): [[1, 3]], (1, 2): [[2], [2]]}, {}, "at 0 on axis 1 they total 1 and 2"),
        ([[1e-300, 1e300]], {0: [1]}, {}, "too wide a range"),
        ("survey.csv", TARGETS, {}, "need a data frame or a dict of columns, not a str"),
        (np.ones((2, 3)), {(0, -2): [1]}, {}, "an axis twice"),
        ([[1, -1]], {0: [1]}, {}, r"data\[0, 1\] is -1"),
        ([[1, 1]], {0: [1]}, {"weights": [1]}, "its own base weights"),
    ],
)
def test_bad_input_is_named(data, targets, options, message):
    with pytest.raises(sr.InputError, match=message):
        sr.rake(data, targets, **options)


THREE = {"a": [0, 0, 1, 1, 1], "b": [0, 1, 0, 1, 1], "c": [1, 0, 0, 1, 0]}  # nobody has (0, 0, 0) or (0, 1, 1)


@pytest.mark.parametrize(
    ("data", "targets", "options", "message"),
    [
        (
            SAMPLE,
            {"age": {"young": 0.6, "old": 0.4}, "sex": SEX},
            {},
            "'young' of 'age'.*60%.*all in 'f' of 'sex'.*50%",
        ),
        (SAMPLE, {"age": {"young": 0.5, "old": 0.5}, "sex": SEX}, {}, "weight of zero.*'old' of 'age' and 'f' of"),
        (SAMPLE, TARGETS, {"bounds": (0.5, 1.1)}, "'young' of 'age' must go from 25% to 30%.*factor of 1.2"),
        (SAMPLE, TARGETS, {"weights": [0, 1, 1, 1]}, "'young' of 'age' is positive.*zero from the start"),
        (SAMPLE, TARGETS | {"sex": {"f": 0, "m": 1}}, {}, "'young' of 'age' is positive.*zero by another target"),
        (THREE, {k: {0: 0.7, 1: 0.3} for k in "abc"}, {}, "conflict is among . of 'a', and . of 'b', and . of 'c'"),
        (THREE, {k: {0: 2, 1: 1} for k in "abc"}, {}, "weight of zero, such as those in 1 of 'a', 1 of 'b'"),
        (np.zeros((1, 1)), {0: [1]}, {}, "0 of axis 0 is positive"),
    ],
)
def test_impossible_targets_are_named(data, targets, options, message):
    with pytest.raises(sr.NoSolutionError, match=message):
        sr.rake(data, targets, **options)


def test_targets_just_inside_the_possible_are_met():
    found = sr.rake(SAMPLE, {"age": {"young": 0.5 - 1e-7, "old": 0.5 + 1e-7}, "sex": SEX}, tol=1e-13)
    assert found.weights[1] == pytest.approx(4e-7, rel=1e-5)


def test_a_table_with_margins_over_any_axes_recovers_a_log_linear_model(rng):
    seed = rng.lognormal(size=(3, 4, 5, 2)) * (rng.random((3, 4, 5, 2)) < 0.9)
    truth = seed * rng.lognormal(size=(3, 4, 1, 1)) * rng.lognormal(size=(3, 1, 5, 1)) * rng.lognormal(size=2)
    targets = {(0, 1): truth.sum(axis=(2, 3)), (2, 0): truth.sum(axis=(1, 3)).T, -1: truth.sum(axis=(0, 1, 2))}
    found = sr.rake(seed, targets)
    assert found.table == pytest.approx(truth, rel=1e-8, abs=0)
    assert found.margins[2, 0].before == pytest.approx(seed.sum(axis=(1, 3)).T)
    assert found.margins[2, 0].after == pytest.approx(targets[2, 0], rel=1e-10)


@pytest.mark.parametrize("shape", [(7,), (40, 3), (3, 20, 17), (5, 6, 2, 3), (3, 2, 4, 2, 3), (70, 50, 60)])
@pytest.mark.parametrize("ways", [1, 2])
def test_a_table_fitted_where_it_lies_is_as_from_its_cells(rng, monkeypatch, shape, ways):
    seed, truth = rng.lognormal(0, 0.5, (2, *shape))
    truth[0] = seed.flat[-1] = truth.flat[-1] = 0
    keys = [key[::-1] for key in combinations(range(len(shape)), min(ways, len(shape)))]
    targets = {key: np.einsum(truth, range(len(shape)), key) for key in keys}
    with monkeypatch.context() as patch:
        patch.setattr(tables, "fit_dense", lambda *_: None)
        expected = sr.rake(seed, targets)
    monkeypatch.delattr(tables, "solve")
    sr.set_threads(1)
    found = sr.rake(np.asfortranarray(seed), targets)
    np.testing.assert_allclose(found.table, expected.table, rtol=1e-8)
    for key, margin in found.margins.items():
        np.testing.assert_allclose(np.einsum(found.table, range(len(shape)), key), targets[key], rtol=1e-10)
        np.testing.assert_allclose([margin.target, margin.after], [targets[key]] * 2, rtol=1e-10)
        np.testing.assert_allclose(margin.before, expected.margins[key].before)
    sr.set_threads(3)
    assert np.array_equal(sr.rake(seed, targets).table, found.table)


@pytest.mark.parametrize("tol", [1e-6, 1e-10])
def test_an_entry_that_would_have_to_vanish_is_named(tol):
    with pytest.raises(sr.NoSolutionError, match="weight of zero"):
        sr.rake([[1, 1], [0, 1]], {0: [1, 1], 1: [1, 1]}, tol=tol)


def test_a_large_linear_program_gives_the_same_advice_from_its_own_process(monkeypatch):
    monkeypatch.setattr(programs, "BRIEF_ENTRIES", 0)
    monkeypatch.setattr("sinkrank.scaling.raking.obstacles.SECONDS_FOR_ADVICE", 600)
    with pytest.raises(sr.NoSolutionError, match=r"lower bound can be at most 0\.(8|7999);"):
        sr.rake(SAMPLE, TARGETS, bounds=(0.85, None))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_linear_program(monkeypatch):
    monkeypatch.setattr(programs, "_CHILD", "import time; time.sleep(600)")
    timer = threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            programs._in_child({}, 600)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)


def test_a_matrix_is_raked_as_it_is_balanced(rng):
    A, rows, cols = rng.lognormal(0, 3, (30, 20)), np.arange(30.0), np.full(20, 435 / 20)
    assert sr.rake(A, {0: rows, 1: cols}).table == pytest.approx(sr.balance(A, rows, cols).matrix(), rel=1e-7, abs=0)


def test_the_result_prints_pickles_and_draws_its_labels_as_text():
    found = pickle.loads(pickle.dumps(sr.rake({"x": ["<b>\x1b", "$a^$"]}, {"x": {"<b>\x1b": 0.25, "$a^$": 0.75}})))
    assert "<b>\\x1b            1  50.00%  25.00%  25.00%" in repr(found)
    assert "&lt;b&gt;" in found._repr_html_()
    figure = draw(found)
    figure.draw_without_rendering()
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["x: <b>\\x1b", "x: $a^$"]

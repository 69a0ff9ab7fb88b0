import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from shell import LEAGUE, TRIPS, games_file, run

import sinkrank as sr
from sinkrank import plot

pytestmark = pytest.mark.no_sanitizer  # the time goes to other libraries

Figure = pytest.importorskip("matplotlib.figure").Figure


@pytest.fixture
def two_groups():
    return sr.Comparisons.from_games(list("CCBBAXY"), list("BACACYX"), weight=[5, 3, 1, 2, 1, 9, 1])


def names(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


def cells(ax):
    return ax.images[0].get_array().filled(np.nan)


def test_the_leaderboard_draws_the_intervals_best_first():
    intervals = sr.rate(LEAGUE).intervals(elo=True)
    figure, best = plot.leaderboard(intervals, top=3), intervals.ratings.order[:3]
    (ax,) = figure.axes
    assert names(figure) == ["1. Alder Quay", "2. Brindle Moor", "3. Copper Hollow"]
    assert ax.yaxis_inverted()
    assert ax.lines[0].get_xdata().tolist() == intervals.values[best].tolist()
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert ends.T.tolist() == [intervals.low[best].tolist(), intervals.high[best].tolist()]
    with pytest.raises(sr.InputError, match="their own scale"):
        plot.leaderboard(intervals, anchor="Alder Quay")


@pytest.mark.parametrize(("method", "lowest"), [("bradley_terry", -np.inf), ("keener", 0)])
def test_endless_and_missing_intervals_do_not_look_like_exact_ratings(method, lowest):
    intervals = sr.rate([[0, 1e6, 1e6], [1, 0, 9], [1, 1, 0]], method).intervals(resamples=20)
    low, high = np.array([intervals.values[0], np.nan, lowest]), np.array([np.inf, np.nan, intervals.values[2]])
    (ax,) = plot.leaderboard(replace(intervals, low=low, high=high)).axes
    ax.figure.savefig(io.BytesIO())
    (left, right), (_, *marks) = ax.get_xlim(), ax.lines
    expected = [("<", [[left, 2]]), (">", [[right, 0]]), ("o", [[intervals.values[1], 1]])]
    assert [(mark.get_marker(), mark.get_xydata().tolist()) for mark in marks] == expected
    first, _, last = ax.collections[0].get_segments()
    assert (first[1, 0], last[0, 0]) == (right, left)
    assert "hollow" in ax.get_xlabel()


def test_close_ratings_are_labelled_in_full():
    figure = plot.leaderboard([[0, 1e6], [1e6 + 30, 0]])
    figure.draw_without_rendering()
    assert all(abs(float(label.get_text()) - 1500) < 1 for label in figure.axes[0].get_xticklabels())


@pytest.mark.parametrize("draw", [plot.leaderboard, plot.head_to_head, plot.ranks])
def test_any_result_can_be_drawn_and_bad_arguments_are_named(draw):
    ratings = sr.rate(LEAGUE)
    for data in (ratings, ratings.intervals(), sr.compare(LEAGUE)):
        assert names(draw(data)) == names(draw(LEAGUE))
    for options, message in (({"ax": Figure()}, "not on a Figure"), ({"min_games": "5"}, "min_games must")):
        with pytest.raises(sr.InputError, match=message):
            draw(ratings, **options)


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(sr.InputError, match="no place on the scale"):
        plot.leaderboard(LEAGUE, anchor=("Alder Quay", 1e308))
    with pytest.raises(sr.InputError, match="result of balance"):
        plot.balancing(np.eye(2), np.eye(2))


@pytest.mark.parametrize("players", [["a", "b"], ["W" * 60, "M" * 60]])
@pytest.mark.parametrize("draw", [plot.leaderboard, plot.head_to_head, plot.ranks])
def test_the_figure_holds_all_its_text(draw, players):
    figure = draw(sr.Comparisons.from_matrix([[0, 2], [1, 0]], players))
    figure.draw_without_rendering()
    drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert 0 <= drawn.x0 < drawn.x1 <= width
    assert 0 <= drawn.y0 < drawn.y1 <= height
    assert figure.axes[0].bbox.width > 2 * figure.dpi


def test_long_names_keep_what_tells_them_apart():
    models = [f"some-laboratory/long-model-{size}-instruct-quantised-v2" for size in ("8B", "70B")]
    first, second = names(plot.head_to_head(sr.Comparisons.from_matrix([[0, 2], [1, 0]], models)))
    assert ("-8B-" in first, "-70B-" in second, len(first)) == (True, True, plot.ratings.LONGEST_NAME)


def test_only_a_clean_sweep_reads_100_percent():
    texts = plot.head_to_head([[0, 999, 5], [1, 0, 0], [0, 0, 0]]).axes[0].texts[:4]
    assert {text.get_text() for text in texts} == {">99%\nof 1k", "<1%\nof 1k", "100%\nof 5", "0%\nof 5"}


def test_groups_never_share_a_scale(two_groups):
    figure = plot.leaderboard(two_groups, min_games=7)
    assert names(figure) == ["1. C", "2. B"]
    assert figure.axes[0].texts[0].get_text() == "2 players with 7 games or more in the largest of 2 groups"
    assert names(plot.leaderboard(two_groups, anchor="Y")) == names(plot.leaderboard(two_groups, group=1))
    for options in ({"group": 2}, {"group": 0, "anchor": "Y"}, {"min_games": 99}, {"top": 0}):
        with pytest.raises(sr.InputError):
            plot.leaderboard(two_groups, **options)


def test_ratios_that_are_far_apart_get_a_log_scale():
    scales = [plot.leaderboard(sr.rate([[0, wins], [1, 0]], "keener")).axes[0].get_xscale() for wins in (1e6, 4)]
    assert scales == ["log", "linear"]


def test_letters_that_the_font_lacks_cost_one_warning(tmp_path):
    done = run("rate", games_file(tmp_path, ("東京", "大阪")), "--plot", tmp_path / "a.png")
    assert (done.status, done.err.count("\n"), "font.family" in done.err) == (0, 1, True)


def test_head_to_head_is_the_row_s_share_in_rank_order():
    games = sr.Comparisons.from_matrix([[0, 1, 9], [3, 0, 0], [1, 0, 0]], ["mid", "top", "low"])
    figure = plot.head_to_head(games)
    assert names(figure) == ["top", "mid", "low"]
    np.testing.assert_allclose(cells(figure.axes[0]), [[np.nan, 75, np.nan], [25, np.nan, 90], [np.nan, 10, np.nan]])
    assert figure.axes[0].texts[0].get_text() == "75%\nof 4"


def test_ranks_are_coloured_against_the_first_method():
    figure = plot.ranks(sr.compare([[0, 4, 5], [1, 0, 25], [0, 1, 0]], ["bradley_terry", "row_sum"]))
    assert cells(figure.axes[0]).tolist() == [[0, -1], [0, 1], [0, 0]]


@pytest.mark.parametrize("draw", [plot.leaderboard, plot.head_to_head, plot.ranks])
def test_names_stay_text(draw):
    odd = [r"$\broken{$", "\x1b[2J", "x" * 300 + " v2"]
    figure = Figure()
    assert draw(sr.Comparisons.from_games(odd, odd[1:] + odd[:1]), ax=figure.subplots()) is figure
    figure.savefig(io.BytesIO(), format="svg")
    assert all(name.isprintable() and len(name) < 40 for name in names(figure))
    assert any(name.endswith(" v2") for name in names(figure))


def test_balancing_shows_logs_on_scales_of_equal_length():
    A = np.array([[1, 400], [1, 1.0]])
    for figure in (plot.balancing(A), plot.balancing(np.log(A), log=True)):
        before, after = figure.axes
        np.testing.assert_allclose(10 ** cells(before), A)
        np.testing.assert_allclose(10 ** cells(after), np.array([[1, 20], [20, 1]]) / 21)
        assert np.ptp(before.images[0].get_clim()) == pytest.approx(np.ptp(after.images[0].get_clim()))


def test_a_lone_entry_of_a_huge_matrix_stays_visible():
    n = 200_000
    A = sparse.eye(n, format="csr") + sparse.csr_matrix(([1e-9], ([0], [n - 1])), shape=(n, n))
    before, after = map(cells, plot.balancing(A, sr.balance(A, limit=True)).axes)
    assert (before[0, -1], np.isnan(after[0, -1])) == (-9, True)
    assert max(before.shape) <= plot.matrices.MOST_CELLS


def test_block_form_marks_the_entries_between_blocks():
    (ax,) = plot.block_form([[1, 0, 0], [1, 1, 1], [0, 1, -1]]).axes
    np.testing.assert_array_equal(cells(ax), [[0, 0, 1], [0, 0, np.nan], [np.nan, np.nan, 0]])
    lone = sparse.eye(5000) + sparse.coo_matrix(([1], ([0], [1])), (5000, 5000))
    assert np.nansum(cells(plot.block_form(lone).axes[0])) == 1
    plot.block_form(np.zeros((2, 9))).savefig(io.BytesIO())
    with pytest.raises(sr.InputError, match="nothing to draw"):
        plot.block_form(np.zeros((0, 0)))


@pytest.mark.parametrize(
    ("command", "name", "start"),
    [
        (["rate", LEAGUE, "--intervals", "--top", 999], "a.png", b"\x89PNG"),
        (["compare", LEAGUE], "a.svg", b"<?xml"),
        (["inspect", LEAGUE], "a.PDF", b"%PDF"),
        (["inspect", TRIPS, "--matrix"], "a.png", b"\x89PNG"),
        (["balance", TRIPS], "a.png", b"\x89PNG"),
    ],
)
def test_the_plot_flag(tmp_path, command, name, start):
    assert run(*command, "--plot", tmp_path / name) == run(*command)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_history_has_the_chosen_players_bands_and_breaks():
    dates = [*range(10), 100, 101]
    track = sr.track(sr.Comparisons.from_games(["_a$b$"] * 12, ["B", "C"] * 6, date=dates) + _regulars())
    history = track.history()
    (ax,) = plot.history(track, "_a$b$", start=2, level=0.6826895).axes
    drawn = (history.player == "_a$b$") & (history.date >= 2)
    (line,) = ax.lines
    np.testing.assert_array_equal(line.get_ydata(), np.insert(history.elo[drawn], 8, np.nan))
    highest = max(path.vertices[:, 1].max() for path in ax.collections[0].get_paths())
    assert highest == pytest.approx((history.elo + history.standard_error)[drawn].max())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_a$b$"]
    ax.figure.savefig(io.BytesIO())
    for options, cause in ({"players": "Z"}, "not among"), ({"top": 11}, "1 to 10"), ({"start": 500}, "no game"):
        with pytest.raises(sr.InputError, match=cause):
            plot.history(track, **options)


def _regulars():
    return sr.Comparisons.from_games(["X"] * 102, ["Y"] * 102, 0.5, date=np.arange(102))


@pytest.mark.parametrize("make", [sr.whole_history, lambda games: sr.track(games, "elo"), lambda games: games])
def test_a_history_is_of_the_leaders_by_default(make):
    figure = plot.history(make(LEAGUE), top=2)
    figure.savefig(io.BytesIO())
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == ["Alder Quay", "Brindle Moor"]


def test_calibration_draws_results_against_forecasts():
    evaluation = sr.evaluate([[0, 7200], [2800, 0]], ["bradley_terry", "score"], priors=1)
    (ax,) = plot.calibration(evaluation).axes
    _, line = ax.lines
    assert line.get_xydata().tolist() == [pytest.approx([72, 72], abs=0.05)]
    assert np.ptp(ax.collections[0].get_segments()[0][:, 1]) == pytest.approx(2 * 1.96 * (0.72 * 0.28) ** 0.5, rel=1e-3)
    with pytest.raises(sr.InputError, match="gives chances"):
        plot.calibration(sr.evaluate([[0, 7], [3, 0]], "score"))


def test_bins_of_few_games_are_joined():
    evaluation = sr.evaluate("examples/league.csv", ["track"], start="2025-04-01")
    forecast, observed, games = (row[0] for row in evaluation.calibration)
    assert np.count_nonzero(games) > 1
    means = [100 * np.nansum(shares * games) / games.sum() for shares in (forecast, observed)]
    assert plot.calibration(evaluation).axes[0].lines[1].get_xydata().tolist() == [pytest.approx(means)]


def test_pyplot_is_never_loaded():
    program = "import sys, sinkrank.plot as p; p.ranks([[0, 2], [1, 0]]); sys.exit('matplotlib.pyplot' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)

"""The web page, as text and in a real browser that opens it from a file."""

import shutil

import numpy as np
import pytest
from shell import LEAGUE

import sinkrank as sr

pytest.importorskip("jinja2")
pytestmark = pytest.mark.no_sanitizer

MARKUP = [
    "<script>document.title = 'ran'</script>",
    "</script><b>bold</b>",
    '"><img src=x onerror="document.title = \'ran\'">',
    "{{ 7 * 7 }} &amp; <!--",
    "Zoë 東京",
]
PHONE = {"viewport": {"width": 320, "height": 640}}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    found = [path for name in ("chromium", "chromium-browser", "google-chrome") if (path := shutil.which(name))]
    if not found:
        pytest.skip("no Chromium is installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found[0])


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page. It must then log no error, and ask for nothing but itself."""
    path, requests, errors, pages = tmp_path / "board.html", [], [], []

    def opened(html, fragment="", **options):
        path.write_bytes(html.encode())
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.on("console", lambda message: errors.append(message.text))
        page.goto(path.as_uri() + fragment)
        return page

    yield opened
    for page in pages:
        page.close()
    assert ({url.partition("#")[0] for url in requests}, errors) == ({path.as_uri()}, [])


@pytest.fixture(scope="module")
def league():
    return sr.rate(LEAGUE)


def cells(page, kind=".name bdi"):
    return page.locator(f".board.current .standings tbody {kind}").all_text_contents()


def details(page, name):
    page.locator(".board.current .standings").get_by_role("button", name=name, exact=True).click()
    page.wait_for_selector("dialog[open]")
    return page.locator("dialog")


def opponents(dialog):
    rows = dialog.locator(".opponents tbody tr").all()
    return {row.locator("bdi").text_content(): row.locator(".count").all_text_contents() for row in rows}


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_the_table_has_the_ratings_and_can_be_sorted_and_searched(visit, league):
    page, intervals = visit(league.to_html()), league.intervals(elo=True)
    names = [league.players[k] for k in league.order]
    assert cells(page) == names
    assert cells(page, ".rating") == [f"{elo:.0f}" for elo in league.elo()[league.order]]
    assert cells(page, ".interval")[0] == f"{intervals.low[0]:.0f}\N{EN DASH}{intervals.high[0]:.0f}"
    page.get_by_role("button", name="Lost").click()
    lost = [league.record.losses[league.index(name)] for name in cells(page)]
    assert lost == sorted(lost, reverse=True) != sorted(lost)
    page.get_by_role("button", name="Lost").click()
    assert [league.record.losses[league.index(name)] for name in cells(page)] == sorted(lost)
    page.get_by_label("Search names").fill("QUAY al")
    assert (cells(page), page.locator(".pager span").text_content()) == (["Alder Quay"], "Found 1 of 6.")


def test_categories_have_addresses_and_their_own_head_to_head(visit):
    blitz = sr.Comparisons.from_games(list("AAAB"), list("BBCC"), [1, 0.5, 0, 1], weight=[3, 2, 1, 1])
    rapid = sr.Comparisons.from_games(list("BA"), list("AB"), weight=[5, 1])
    page = visit(sr.to_html({"Blitz": sr.rate(blitz), "Rapid play": sr.rate(rapid)}), "#rapid-play")
    assert cells(page) == ["B", "A"]
    page.get_by_role("link", name="Blitz").click()
    page.wait_for_selector("#blitz.current")
    dialog = details(page, "A")
    assert opponents(dialog) == {"B": ["5", "3", "2", "0"], "C": ["1", "0", "0", "1"]}
    assert dialog.locator(".categories dd").all_text_contents()[1] == "1360, rank 2"
    dialog.get_by_role("button", name="B", exact=True).click()
    dialog.get_by_role("heading", name="B", exact=True).wait_for()
    assert opponents(dialog)["A"] == ["5", "0", "2", "3"]


def test_the_history_is_the_tracker_s_and_fits_a_phone(visit):
    track = sr.track(LEAGUE)
    history, page = track.history(), visit(track.to_html(), **PHONE)
    assert not overflows(page)
    dialog, entries = details(page, "Copper Hollow"), np.flatnonzero(history.player == "Copper Hollow")
    dialog.locator("svg .band").wait_for()
    for key, k in ("End", entries[-1]), ("Home", entries[0]), ("ArrowRight", entries[1]):
        dialog.locator(".chart").press(key)
        expected = f"{history.elo[k]:.0f} ± {1.959964 * history.standard_error[k]:.0f} after {history.date[k]}"
        assert dialog.locator(".readout").text_content() == expected
    assert dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")


def test_everything_can_be_read_without_scripts(visit, league):
    page = visit(sr.to_html({"All": league, "Keener": sr.rate(LEAGUE, "keener")}), java_script_enabled=False, **PHONE)
    assert page.locator(".standings tbody tr:visible").count() == 12
    assert page.locator(".crosstable:visible").count() == page.get_by_text("How this was made").count() == 2
    assert page.locator("input:visible, button:visible").count() == 0
    assert not overflows(page)


def test_names_stay_text(visit):
    names = [*MARKUP, "x" * 300]
    track = sr.track(sr.Comparisons.from_games(names, names[1:] + names[:1]))
    page = visit(sr.to_html({MARKUP[2]: track, MARKUP[1]: track}, title=MARKUP[0]), **PHONE)
    assert sorted(cells(page)) == sorted(names)
    assert page.locator("nav a").all_text_contents() == [MARKUP[2], MARKUP[1]]
    assert not overflows(page)
    page.get_by_label("Search names").first.fill("zoe")
    assert cells(page) == [MARKUP[4]]
    page.get_by_label("Search names").first.fill("")
    assert set(opponents(details(page, MARKUP[1]))) == {MARKUP[0], MARKUP[2]}
    assert (page.title(), page.locator("img").count(), page.get_by_text("bold", exact=True).count()) == (
        MARKUP[0],
        0,
        0,
    )


def test_ten_thousand_players_are_laid_out_a_page_at_a_time(visit, rng):
    first = np.arange(40_000) % 10_000
    games = sr.Comparisons.from_games(first, (first + rng.integers(1, 10_000, len(first))) % 10_000)
    ratings = sr.track(games, "elo", k=32).ratings()
    html, last = ratings.to_html(), str(ratings.order[-1])
    page = visit(html)
    assert (len(html) < 4e6, len(cells(page))) == (True, 100)
    page.get_by_role("button", name="Show more").click()
    assert cells(page) == list(map(str, ratings.order[:500]))
    page.get_by_label("Search names").fill(last)
    played = sum(float(counts[0]) for counts in opponents(details(page, last)).values())
    assert played == ratings.games[int(last)]


def test_a_shorter_list_keeps_its_own_records(visit, league):
    page = visit(league.to_html(top=3))
    assert cells(page) == ["Alder Quay", "Brindle Moor", "Copper Hollow"]
    assert page.get_by_text("Listed: the first 3 of 6").is_visible()
    assert page.locator(".crosstable tbody tr").count() == 3
    whole = opponents(details(visit(league.to_html()), "Brindle Moor"))
    assert opponents(details(page, "Brindle Moor")) == {name: whole[name] for name in ("Alder Quay", "Copper Hollow")}


@pytest.mark.parametrize("method", sr.ratings.models.table.MODELS)
def test_every_method_has_a_page_that_names_it(method):
    games = sr.Comparisons.from_scores(list("AABXZ"), list("BCCYZ"), [2, 1, 0, 3, 1], [0, 1, 1, 1, 1])
    ratings = sr.rate(games, method)
    html = ratings.to_html()
    assert f"{ratings.model.title} ratings" in html
    assert all(text in html for text in ("Group 2", "Not rated"))
    assert ">nan" not in html


def test_the_file_is_the_page_and_bad_arguments_are_named(tmp_path, league):
    assert sr.whole_history(LEAGUE).to_html(tmp_path / "a.html") == (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "Not listed: 6 players" in league.to_html(min_games=99)
    for boards, options, cause in [
        ({}, {}, "empty"),
        ([league], {}, "not list"),
        ({"a": 1}, {}, r"boards\['a'\]"),
        (league, {"top": 0}, "top"),
        (league, {"min_games": "3"}, "min_games"),
    ]:
        with pytest.raises(sr.InputError, match=cause):
            sr.to_html(boards, **options)

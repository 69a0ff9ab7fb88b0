"""Make the tutorials' data: ``python examples/generate.py``. Every name and every result here is invented."""

import csv
import math
from datetime import date, timedelta
from itertools import permutations
from pathlib import Path

from numpy.random import RandomState  # unlike Generator, it promises the same numbers in every version of NumPy

TEAMS = [
    "Alder Quay", "Brindle Moor", "Copper Hollow", "Dunlin Sands", "Elver Bridge",
    "Fennel Cross", "Gorse Valley", "Heron Wharf", "Ivy Junction", "Juniper Bay",
]  # fmt: skip

# Each model's skill in log-odds, what it gains at writing code, and the usual length of its answers in words.
MODELS = {
    "atlas-70b": (0.9, 0.0, 260),
    "atlas-8b": (-0.3, -0.2, 240),
    "bramble-2": (0.3, -0.3, 520),
    "cinder-code": (-0.1, 1.3, 200),
    "drift-large": (0.7, 0.1, 150),
    "drift-mini": (-0.9, 0.0, 170),
}

# Each member's true strength in Elo points.
CLUB = {
    "Avocet": 2080, "Bittern": 1990, "Curlew": 1930, "Dipper": 1860, "Egret": 1820, "Fulmar": 1760,
    "Gannet": 1700, "Hoopoe": 1660, "Ibis": 1600, "Jackdaw": 1520,
}  # fmt: skip
OPENINGS = ["1. e4 e5 2. Nf3 Nc6", "1. e4 c5 2. Nf3 d6", "1. d4 d5 2. c4 e6", "1. d4 Nf6 2. c4 g6"]


def round_robin(n):
    """Yield the rounds of a double round robin of an even number of players, by the circle method."""
    for is_return in False, True:
        for turn in range(n - 1):
            circle = [0, *((turn + k) % (n - 1) + 1 for k in range(n - 1))]
            pairs = [(circle[k], circle[-1 - k]) for k in range(n // 2)]
            yield [pair[::-1] if (turn + is_return) % 2 else pair for pair in pairs]


def football(rng):
    """Eight seasons, and one round yet to be played. Strengths drift, and each side's goals are Poisson."""
    yield "date", "home_team", "away_team", "home_score", "away_score"
    strength = rng.normal(0, 0.3, len(TEAMS))
    for year in range(2018, 2026):
        for number, pairs in enumerate(round_robin(len(TEAMS))):
            day = date(year, 3, 1) + timedelta(weeks=2 * number)
            strength = 0.995 * strength + rng.normal(0, 0.04, len(TEAMS))
            for home, away in pairs:
                lead = strength[home] - strength[away] + 0.15
                yield day, TEAMS[home], TEAMS[away], *rng.poisson([1.25 * math.exp(lead), 1.25 * math.exp(-lead)])
    for home, away in next(round_robin(len(TEAMS))):
        yield date(2026, 3, 1), TEAMS[home], TEAMS[away], "", ""


def battles(rng):
    """Three votes on each of 400 prompts. The votes on a prompt share its luck, and voters like long answers."""
    yield "prompt", "topic", "model_a", "model_b", "winner", "extra_words"
    pairs = list(permutations(MODELS, 2))
    for prompt in range(1, 401):
        is_code = rng.rand() < 0.35
        a, b = pairs[rng.randint(len(pairs))]
        skill_a, skill_b = (MODELS[name][0] + is_code * MODELS[name][1] for name in (a, b))
        words_a, words_b = (round(MODELS[name][2] * rng.lognormal(0, 0.4)) for name in (a, b))
        lead = skill_a - skill_b + 0.004 * (words_a - words_b) + rng.normal(0, 1.2)
        for opinion in lead + rng.logistic(size=3):
            winner = "tie" if abs(opinion) < 0.4 else "model_a" if opinion > 0 else "model_b"
            yield prompt, "code" if is_code else "chat", a, b, winner, words_a - words_b


def club(rng):
    """Two double round robins, and a visitor who wins their only game. Only the first moves are recorded."""
    names, games = list(CLUB), []
    for week, pairs in enumerate([*round_robin(len(names))] * 2):
        for white, black in ((names[i], names[j]) for i, j in pairs):
            lead = (CLUB[white] - CLUB[black] + 35) * math.log(10) / 400 + rng.logistic()
            games.append((week, white, black, "1/2-1/2" if abs(lead) < 0.55 else "1-0" if lead > 0 else "0-1"))
    games.append((games[-1][0] + 1, "Kestrel", "Avocet", "1-0"))
    for week, white, black, outcome in games:
        day = date(2025, 1, 7) + timedelta(weeks=week)
        tags = {"Event": "Invented club", "Date": f"{day:%Y.%m.%d}", "White": white, "Black": black, "Result": outcome}
        yield from (f'[{tag} "{value}"]\n' for tag, value in tags.items())
        yield f"\n{OPENINGS[rng.randint(len(OPENINGS))]} {outcome}\n\n"


def survey(rng):
    """A sample with too few of the young and of city dwellers, who are the likeliest to cycle."""
    yield "age", "area", "cycles"
    by_age, by_area = {"18-34": 0.45, "35-54": 0.25, "55+": 0.08}, {"city": 0.15, "town": 0.0, "country": -0.05}
    for _ in range(800):
        age, area = rng.choice(list(by_age), p=[0.13, 0.32, 0.55]), rng.choice(list(by_area), p=[0.3, 0.4, 0.3])
        yield age, area, int(rng.rand() < by_age[age] + by_area[area])


def subscribers():
    """The chance that a customer in the row's state is in the column's state a month later."""
    yield "from", "Trial", "Basic", "Premium", "Paused", "Gone"
    yield "Trial", 0, 0.35, 0.1, 0, 0.55
    yield "Basic", 0, 0.86, 0.04, 0.05, 0.05
    yield "Premium", 0, 0.03, 0.94, 0.02, 0.01
    yield "Paused", 0, 0.2, 0.05, 0.55, 0.2
    yield "Gone", 0.04, 0, 0, 0, 0.96


def write_all(folder):
    tables = {
        "football.csv": football(RandomState(1)),
        "battles.csv": battles(RandomState(2)),
        "survey.csv": survey(RandomState(3)),
        "subscribers.csv": subscribers(),
    }
    for name, rows in tables.items():
        with open(folder / name, "w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    (folder / "club.pgn").write_text("".join(club(RandomState(4))), newline="\n")


if __name__ == "__main__":
    write_all(Path(__file__).parent)

"""Reading chess games, against python-chess."""

import tempfile
from collections import Counter
from pathlib import Path

from contest import Entry, Row

import sinkrank as sr
from sinkrank.reference import pgn as reference

SHARES = {"1-0": 1.0, "0-1": 0.0, "1/2-1/2": 0.5}
MOVES = ["e4", "d5", "Nf3", "Nc6", "Bxb5+", "exd4", "Qe7", "Rad1", "h6", "Kg2"] * 3 + ["O-O"]


def commented_moves(rng):
    """Between 20 and 120 half-moves, each with the clock in a comment, as online servers export them."""
    words = []
    for ply, move in enumerate(rng.choice(MOVES, rng.integers(20, 120))):
        clock = f"0:{rng.integers(10):02}:{rng.integers(60):02}"
        words.append(f"{ply // 2 + 1}{'...' if ply % 2 else '.'} {move} {{ [%clk {clock}] }}")
    return " ".join(words)


class Pgn(Row):
    """Each contender is read as the number of games for each White, Black and share."""

    name, target = "files-pgn", 20

    def __init__(self, rng, scale):
        self.folder, self.expected = tempfile.TemporaryDirectory(), Counter()
        self.path = Path(self.folder.name, "games.pgn")
        n, moves = max(10, round(50_000 * scale)), [commented_moves(rng) for _ in range(500)]
        whites = rng.integers(2000, size=n)
        blacks = (whites + rng.integers(1, 2000, n)) % 2000
        with self.path.open("w") as file:
            for k, (white, black, result) in enumerate(zip(whites, blacks, rng.choice(list(SHARES), n), strict=True)):
                tags = {"Event": "Rated blitz game", "Site": f"Board {k}", "Date": "2024.05.01", "Round": "-"}
                tags |= {"White": f"Player {white}", "Black": f"Player {black}", "Result": result}
                tags |= {"WhiteElo": 1000 + white, "BlackElo": 1000 + black, "TimeControl": "600+0"}
                file.writelines(f'[{name} "{value}"]\n' for name, value in tags.items())
                file.write(f"\n{moves[rng.integers(len(moves))]} {result}\n\n")
                self.expected[tags["White"], tags["Black"], SHARES[result]] += 1

    def ours(self):
        def counts(found):
            games, names = found.games, found.players
            return Counter(
                (names[a], names[b], share) for a, b, share in zip(games.a, games.b, games.result, strict=True)
            )

        return Entry(lambda: sr.read(self.path), counts)

    def reference(self):
        def counts(games):
            return Counter((white.decode(), black.decode(), SHARES[ending]) for white, black, *_, ending, _ in games)

        return Entry(lambda: reference.scan(self.path.read_bytes()), counts)

    def peer_python_chess(self):
        from chess.pgn import read_headers

        def games():
            with self.path.open() as file:
                headers = iter(lambda: read_headers(file), None)
                return [(tags["White"], tags["Black"], SHARES[tags["Result"]]) for tags in headers]

        return Entry(games, Counter)

    def check(self, answer):
        assert answer == self.expected

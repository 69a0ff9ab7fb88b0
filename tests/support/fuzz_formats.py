"""Mutate small files and read them: each must give an answer or an ``InputError``, PGN must match its twin, and
a table or a matrix must be the same whichever splitter reads it.

Run ``python tests/fuzz_formats.py pgn SECONDS SEED`` (or ``table``, ``preflib``, ``matrix``), best on a
SINKRANK_CHECKED=1 build.
"""

import io
import itertools
import random
import sys
import time
import warnings
from unittest import mock

import numpy as np
from scipy import sparse
from shell import INPUTS

from sinkrank import InputError, read, read_matrix
from sinkrank.data.tabular import summing
from sinkrank.io import splitting
from sinkrank.io.games import _pgn, pgn
from sinkrank.reference import pgn as reference

MOVES = b"1. e4 { [%clk 0:03:00] } 1... e5 {a-b; 1-0} 2. Nf3 (2. f4 0-1) 2... Nc6 $1 3. Bb5 a6 4. O-O 0-0-0 " * 2
GAMES = [
    b'[Event "x"]\n[White "Ann"]\n[Black "B\\"o"]\n[Result "1-0"]\n\n' + MOVES + b"1-0\n\n",
    b'[Black "Ann"][White "C\xe9"]\r\n' + MOVES + b'; [White "x"] {\r\n%{ 0-1\r\n' + MOVES + b"1/2-1/2\r\n",
    b'[Result "0-1"]\n[White "Ann"]\n[Black "Cy"]\n\n',
    b'[\nWhite\n"Bo"\n]\n[Site "C:\\"]\n[Black "Cy"]\n[Termination "forfeit"]\n{no\nshow} 0-1\n',
    b'[White "?"]\n[Black "Cy"]\n' + MOVES + b'{quoted:\n[White "Di"]\n' + b"words " * 20 + b"} " + MOVES + b"*\n",
]
BALLOTS = [
    b"# DATA TYPE: toi\n# NUMBER ALTERNATIVES: 3\n# ALTERNATIVE NAME 1: A\n# ALTERNATIVE NAME 2: B\n"
    b"# ALTERNATIVE NAME 3: C\n2: 1,{2,3}\n3: 3,1\n",
    b"# DATA TYPE: soc\n# NUMBER VOTERS: 5\n2: 1,2,3\n3: 3,2,1\n",
    b"3\n1,A\n2,B\n3,C\n5,5,2\n2,1,{2,3}\n3,3,1\n",
]
RESULTS = sorted(path for path in INPUTS.iterdir() if path.suffix in (".csv", ".json"))
TABLES = [
    b"%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 3\n1 1 2.5\n2 1 1e-3\n3 2 4\n",
    b"%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2\n3\n",
    b',A,B\nA,0,1.5\n"B",2,0\n',
    b"x;y;z\n0,5;1;2\n1;;3\n",
    b"# edges\nfrom\tto\nx\ty\ny\tz\n",
    b"Title,,,\nto,kind,from,weight\nx,a,y,1\n,,,\n",
    b"3 2\n0 1 0.5\n1 2 2\n",
    b"%%MatrixMarket matrix coordinate real general\n4 4 9\n" + b"1 2 0.5\n2 3 1e-3\n4 1 7\n" * 3,
    b"from\tto\n" + b"10\t2\n2\t30\n0\t10\n" * 4,
    b"0 1 0.5\n1 2 2\n2 0 1e-02\n" * 4,
    b"to,from,weight\n" + b'x,y,1\n"y, z",x,2.5\n7,x,3\n' * 4,
    b"0.5,1.5,,2\n3,4,5,6\n" * 5,
    b"0.5,1.5,2\n3.5,4.5,5\n" * 5,
    b",1,2,3,4,5,6,7,8\n" + b"".join(b"%d,0,1,,2,3,4,5,6\n" % k for k in range(1, 9)),
    b"a,b,c,d,e,f,g,h\n" + b"1,0,1,,2,3,4,5\n" * 8,
]
PIECES = [bytes([c]) for c in b'[]{}()"\\;%*#:,-/ \t\r\n\0\xff0129.e'] + [
    *(b"\n\n", b"\r\n", b" 1-0 ", b" 0-1", b"1/2-1/2", b'[White "Ann"]', b'\n[White "', b'[Result "*"]', b"9" * 12),
]


def saved(save, *arrays):
    file = io.BytesIO()
    save(file, *arrays)
    return file.getvalue()


def mutated(random, data):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 3, 8])):
        at, other = random.randrange(len(data) + 1), random.randrange(len(data) + 1)
        copied = data[other : other + random.randrange(80)]
        inserted = random.choice([b"", random.choice(PIECES), random.choice(PIECES), random.randbytes(1), copied])
        data[at : at + random.choice([0, 0, 1, 1, 5, 70, len(data)])] = inserted
    return bytes(data)


def scanned(data, cuts=()):
    """The compiled scanner's games in the form of the twin's, reading blocks that end at ``cuts``."""
    games = []
    for rows, values in pgn.scan(data[start:end] for start, end in itertools.pairwise([0, *cuts, len(data)])):
        texts = list(values)
        for *tags, comment, ending, line in rows.tolist():
            comment = None if comment == _pgn.HAS_MOVES else texts[comment]
            games.append((*(texts[tag] for tag in tags), comment, _pgn.ENDINGS[ending], line))
    return games


def outcome(call, *args, error=InputError, **options):
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of names that look alike
            return call(*args, **options)
    except error:
        return None


def try_pgn(random):
    data = mutated(random, b"".join(random.choices(GAMES, k=random.randint(1, 3))))
    cuts = sorted(random.choices(range(len(data) + 1), k=random.choice([0, 1, 5])))
    assert outcome(scanned, data, cuts) == outcome(reference.scan, data, error=ValueError), (data, cuts)
    return outcome(read, io.BytesIO(data), format="pgn")


def try_preflib(random):
    data = mutated(random, random.choice(BALLOTS))
    games = outcome(read, io.BytesIO(data), format="preflib", unranked=random.choice(["unseen", "last"]))
    if games is not None and len(games.players) < 100:
        assert games.matrix().data.min(initial=1) > 0, data
    return games


def contents(found):
    if found is None:
        return None
    entries = sparse.coo_array(found.matrix)
    return (
        found.reading,
        found.names,
        found.row_names,
        *(part.tobytes() for part in (entries.row, entries.col, entries.data)),
    )


def try_matrix(random):
    if random.random() < 0.8:
        data = random.choice(TABLES)
    else:
        data = random.choice([saved(np.save, np.eye(2)), saved(sparse.save_npz, sparse.csr_array(np.eye(2)))])
    options = {"format": random.choice([None, None, None, "dense", "edges"]), "symmetric": random.random() < 0.2}
    data = mutated(random, data)
    found = outcome(read_matrix, io.BytesIO(data), **options)
    with mock.patch.object(splitting, "FEWEST_ARROW_BYTES", 0):
        assert contents(outcome(read_matrix, io.BytesIO(data), **options)) == contents(found), (data, options)
    if found is not None and found.names is not None:
        assert found.matrix.shape == (len(set(found.names)),) * 2
    return found


def games_in(data, **options):
    games = outcome(read, io.BytesIO(data), **options)
    return games and (games.players, games.unplayed, games.reading, games.matrix().toarray().round(9).tolist())


def try_table(random):
    """The same games, whichever route splits the rows, however they are batched, and summed or not."""
    header, *rows = random.choice(RESULTS).read_bytes().splitlines(keepends=True)
    data = mutated(random, b"".join([header, *rows * random.choice([1, 1, 30] if header.strip() != b"[" else [1])]))
    found = games_in(data, encoding="latin-1")
    with (
        mock.patch.object(splitting, "FEWEST_ARROW_BYTES", 0),
        mock.patch.object(splitting, "MOST_PLAIN_BYTES", 100),
        mock.patch.object(summing, "FEWEST_ROWS_TO_SUM", 0),
    ):
        assert games_in(data, encoding="latin-1", summed=True) == found, data
    return found


TRIALS = {"table": try_table, "pgn": try_pgn, "preflib": try_preflib, "matrix": try_matrix}

if __name__ == "__main__":
    trial, deadline, source = TRIALS[sys.argv[1]], time.monotonic() + float(sys.argv[2]), random.Random(sys.argv[3])
    accepted = []
    while time.monotonic() < deadline:
        accepted.append(trial(source) is not None)
    print(f"{sys.argv[1]}: {len(accepted):,} inputs, {sum(accepted):,} accepted")

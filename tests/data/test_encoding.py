"""The compiled encoders of names, at the lengths and magnitudes where they change their way."""

import numpy as np
import pytest

from sinkrank.data.names import encode


def assert_encodes(column, expected):
    names, (codes,) = encode({"a": column})
    assert list(names) == sorted(set(expected))
    assert [names[code] for code in codes] == expected


@pytest.mark.parametrize("kind", ["string", "large_string", "string_view", "numpy"])
@pytest.mark.parametrize("longest", [3, 24, 45])
def test_names_that_differ_in_one_byte_or_in_length_stay_apart(rng, kind, longest):
    arrow = pytest.importorskip("pyarrow")
    names = ["x" * at + "y" + "x" * (length - at - 1) for length in range(1, longest + 1) for at in range(length)]
    names += ["x" * length for length in range(1, longest + 1)] + ["x\0", "x\0\0"] * (kind != "numpy")
    rows = [names[k] for k in rng.integers(len(names), size=30_000)] + ["x", "y"]  # short ones end the buffer
    column = np.array(rows) if kind == "numpy" else arrow.chunked_array([rows[:9000], rows[9000:]], kind)
    assert_encodes(column, rows)
    assert_encodes(column[7:20_003], rows[7:20_003])


@pytest.mark.parametrize(
    "ids",
    [
        [5, -3, 0],
        [2**40, 2**40 - 7, 2**40 + 2],
        [2**31 - 1, 2**31, 2**31 + 1],
        [1, 2**32 + 1, 2],
        [0, -(2**31), 2**31],
        [2**63 - 1, -(2**63), 2**63 - 2],
        [-(2**63), 2**63 - 1, -(2**63) + 1],
    ],
)
def test_integers_whose_low_bits_agree_stay_apart(ids):
    assert_encodes(np.array(ids * 3), ids * 3)

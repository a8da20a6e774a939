"""exp2 may flush a subnormal result only where no result can show it."""

from pathlib import Path

import numpy as np
import pytest

from .launch import assignments, tlc

SOURCE = Path(__file__).with_name("powers.tl")


def exponents(rng):
    """Rows that are ordinary, subnormal, masked, on the edge, and subnormal but for one element."""
    x = rng.integers(-8, 1, (3, 16, 256)).astype("float32")
    x[:, 1] -= 135
    x[:, 2] = -np.inf
    x[:, 3] -= 122
    x[:, 4:6] -= 130
    x[:, 4, 77], x[:, 5, 200] = -118, 0
    # A GPU gets a subnormal power by squaring, which misses the largest one by its last bit.
    x[x == -127] = -128
    return x


def flushes(**define):
    return "ex2.approx.ftz" in tlc(SOURCE, *assignments("-D", define | {"steps": 3}))


@pytest.mark.parametrize(
    ("define", "is_flushed"),
    [
        ({}, True),
        ({"dtype": "bfloat16"}, False),
        ({"then": "scale"}, False),
        ({"then": "keep"}, False),
    ],
    ids=str,
)
def test_subnormal_powers_count(device, rng, tmp_path, define, is_flushed):
    x = exponents(rng)
    names = ["Weights", "Sums", "Last"]
    got = device.run(SOURCE, {"X": x}, names, tmp_path, assignments("-D", define))
    powers = np.exp2(x.astype(float))
    np.testing.assert_allclose(got["Sums"], powers.sum(-1), rtol=1e-6)
    if define.get("dtype"):
        weights = np.where(x < -133, 0, powers)
    else:
        with np.errstate(over="ignore"):
            weights = (powers * (2.0**120 if define.get("then") == "scale" else 1)).astype(
                "float16"
            )
    np.testing.assert_array_equal(got["Weights"], weights)
    if define.get("then") == "keep":
        np.testing.assert_array_equal(got["Last"], powers[-1])
    assert flushes(**define) == is_flushed

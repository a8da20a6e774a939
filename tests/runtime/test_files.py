"""The .npy and .ptx files that `tlc run` reads."""

import io

import numpy as np
import pytest
from numpy.lib import format as npy

DTYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
]
THROUGH = ["run", "k.tir", "--device", "ref", "--in", "X=x.npy", "--out", "X=y.npy"]


@pytest.fixture
def write_program(tmp_path):
    """Writes k.tir, which takes X and leaves it alone."""

    def write(dtype="f32", shape="%a, %b, 4", extents="ab"):
        scalars = "".join(f", %{name}: i32 {{extent}}" for name in extents)
        (tmp_path / "k.tir").write_text(
            f"tir 1\nprogram k(@X: input {dtype}[{shape}]{scalars}) {{\n}}\n"
        )

    return write


def saved(array, version=None):
    file = io.BytesIO()
    npy.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_way_of_saving_gives_the_same_tensor(command, write_program, tmp_path, dtype):
    kind = np.dtype(dtype)
    write_program(dtype if dtype == "bool" else f"{kind.kind}{8 * kind.itemsize}")
    x = (np.random.default_rng(0).integers(0, 1000, (2, 3, 4)) * 9).astype(dtype)
    for version, order, byte_order in [(1, "C", "<"), (2, "F", "<"), (3, "C", ">"), (1, "F", ">")]:
        stored = x.astype(kind.newbyteorder(byte_order), order=order)
        (tmp_path / "x.npy").write_bytes(saved(stored, (version, 0)))
        command(*THROUGH)
        y = np.load(tmp_path / "y.npy")
        assert y.dtype == kind and y.flags.c_contiguous and np.array_equal(x, y)


@pytest.mark.parametrize("shape", [(0,), (1,), (3, 0), (1,) * 8, (70000,)])
def test_odd_shapes(command, write_program, tmp_path, shape):
    names = "abcdefgh"[: len(shape)]
    write_program(shape=", ".join(f"%{name}" for name in names), extents=names)
    x = np.random.default_rng(0).random(shape, "float32")
    np.save(tmp_path / "x.npy", x)
    command(*THROUGH)
    assert np.array_equal(np.load(tmp_path / "y.npy"), x)


def test_bfloat16_travels_as_float32(command, write_program, tmp_path):
    write_program("bf16", "3", "")
    np.save(tmp_path / "x.npy", np.float32([1 + 2**-8, 1 + 3 * 2**-8, -np.inf]))
    command(*THROUGH)
    assert np.load(tmp_path / "y.npy").tolist() == [1, 1 + 2**-6, -np.inf]
    np.save(tmp_path / "x.npy", np.float16([1, 2, 3]))
    assert (
        "float16, but the kernel takes bfloat16, as float32" in command(*THROUGH, status=1).stderr
    )


GOOD = saved(np.zeros((2, 3, 4), "float32"))


@pytest.mark.parametrize(
    "contents, says",
    [
        (b"", "cut short"),
        (GOOD[:40], "cut short"),
        (GOOD[:-1], "cut short"),
        (GOOD + GOOD, "past the end of its array"),
        (b"1.0, 2.0, 3.0\n", "not a .npy file"),
        (b"PK\3\4" + GOOD, ".npz"),
        (GOOD.replace(b"NUMPY\1", b"NUMPY\4"), "version 4"),
        (GOOD.replace(b"shape", b"shope"), "damaged"),
        (GOOD.replace(b"(2, 3", b"(2,-3"), "damaged"),
        (GOOD.replace(b"2, 3, 4), }" + b" " * 12, b"2000000000000, 3, 4), }"), "cut short"),
        (GOOD.replace(b"2, 3, 4), }" + b" " * 20, b"9" * 21 + b", 3, 4), }"), "can be addressed"),
        (saved(np.zeros(2, "complex64")), "dtype '<c8'"),
        (saved(np.zeros(2, [("a", "i4")])), "records"),
        (saved(np.zeros((1,) * 9)), "more than 8 dimensions"),
        (saved(np.zeros((2, 3, 4))), "X has dtype float64, but the kernel takes float32"),
        (saved(np.zeros((2, 3), "float32")), "X has rank 2, but the kernel takes rank 3"),
        (saved(np.zeros((2, 3, 5), "float32")), "shape (2, 3, 5), but the kernel takes (2, 3, 4)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_npy_file_is_named_with_its_fault(command, write_program, tmp_path, contents, says):
    write_program()
    (tmp_path / "x.npy").write_bytes(contents)
    assert says in command(*THROUGH, status=1).stderr
    assert not (tmp_path / "y.npy").exists()


def tensor(shape):
    return [{"name": "X", "role": "input", "dtype": "int8", "shape": shape}]


@pytest.mark.parametrize(
    "fields, says",
    [
        ({"version": 4}, "version 4, but this tlc reads versions 1 to 3"),
        ({"launch": {"cluster": [0, 1, 1]}}, "a side of a cluster must be from 1 to 16"),
        ({"launch": {"cluster": [8, 4, 1]}}, "a cluster has too many blocks"),
        ({"launch": {"cluster": [2, 1, 1], "cooperative": True}}, "is cooperative"),
        ({"alignment": 0}, "alignment must be from 1"),
        ({"variants": 3}, "a list is missing"),
        ({"params": tensor([["param", 1]])}, "a parameter's number"),
        ({"params": tensor([["param", 0]])}, "a tensor and a scalar are confused"),
        ({"params": tensor([["add", "int32", 1]])}, "malformed"),
        ({"params": tensor([["add", "int32", 1, 0.5]])}, "mixes dtypes"),
        ({"params": tensor([0.5])}, "not an integer"),
        ({"params": tensor([1] * 9)}, "rank"),
        ({"params": tensor([-1])}, "negative extent"),
        ({"params": tensor([2**40, 2**40])}, "too large to address"),
        ({"params": tensor([2**50])}, "not enough memory"),
        ({"launch": {"threads": 2000}}, "threads must be from 1 to 1024"),
    ],
)
def test_a_bad_manifest_is_refused(command, write_ptx, fields, says):
    write_ptx(**{"params": [], **fields})
    assert says in command("run", "k.ptx", "--device", "sim", status=1).stderr


def test_other_ptx_is_refused(command, tmp_path):
    (tmp_path / "k.ptx").write_text(".version 7.0\n")
    assert "does not start with a manifest" in command("run", "k.ptx", status=1).stderr

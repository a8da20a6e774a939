"""What matters only to an assembler: the PTX version, and code that ptxas gets wrong."""

import ctypes
import re
import subprocess

import numpy as np
import pytest

from .launch import ROOT, tlc

SOURCE = ROOT / "tests/kernels/ptx.tl"

VERSIONS = [
    ("sm_80", "multiply dtype=float8_e4m3fn", "7.0"),
    ("sm_86", "add dtype=float32", "7.1"),
    ("sm_89", "multiply dtype=bfloat16", "7.8"),
    ("sm_89", "convert source=float32 result=float8_e5m2", "8.1"),
    ("sm_89", "convert source=float8_e4m3fn result=float32", "8.1"),
    ("sm_89", "multiply dtype=float8_e4m3fn", "8.4"),
    ("sm_90", "convert source=float32 result=float8_e4m3fn", "8.0"),
    ("sm_90", "add dtype=float32", "8.1"),
    ("sm_90", "multiply dtype=float8_e5m2", "8.4"),
    ("sm_90a", "add dtype=bfloat16", "8.1"),
    ("sm_90a", "add dtype=float64", "8.0"),
    ("sm_90a", "multiply dtype=float16", "8.0"),
    ("sm_90a", "multiply dtype=float8_e4m3fn", "8.0"),
    ("sm_100", "add dtype=float32", "8.6"),
    ("sm_120", "multiply dtype=float8_e4m3fn", "8.7"),
]
# For these, the version before does not have the target, or the target's TMA.
FIRST_VERSIONS = {"7.0", "7.1", "7.8", "8.0", "8.6", "8.7"}


def compile_ptx(arch, call):
    kernel, *defines = call.split()
    return tlc(SOURCE, "--arch", arch, "-k", kernel, *(f"-D{define}" for define in defines))


def ptxas(ptx, arch, folder):
    (folder / "k.ptx").write_text(ptx)
    words = ["ptxas", f"-arch={arch}", "k.ptx", "-o", "k.cubin"]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False).stderr


@pytest.mark.parametrize(("arch", "call", "version"), VERSIONS)
def test_the_version_follows_the_code(arch, call, version):
    assert re.findall(r"^\.version (.*)", compile_ptx(arch, call), re.MULTILINE) == [version]


@pytest.mark.ptxas
@pytest.mark.parametrize(("arch", "call", "version"), VERSIONS)
def test_the_version_is_enough_and_no_more(tmp_path, arch, call, version):
    ptx = compile_ptx(arch, call)
    assert ptxas(ptx, arch, tmp_path) == ""
    if version not in FIRST_VERSIONS:
        older = ptx.replace(f".version {version}", f".version {float(version) - 0.1:.1f}")
        assert f"requires PTX ISA .version {version}" in ptxas(older, arch, tmp_path)


def test_a_shift_stays_signed_only_if_every_definition_is_safe():
    assert "shr.s32" in compile_ptx("sm_80", "loaded")
    assert "shr.s32" not in compile_ptx("sm_80", "carried_negation")


@pytest.mark.parametrize(
    ("settings", "permuted"),
    [
        ("stages=1 width=64", 16),
        ("stages=1 width=32 score_dtype=float16", 16),
        ("stages=1 width=32", 0),
        ("stages=2 width=64", 0),
    ],
)
def test_a_held_operand_is_no_plain_copy_where_two_wgmmas_take_turns(settings, permuted):
    assert compile_ptx("sm_90a", f"held_operand {settings}").count("0x3210;") == permuted


@pytest.mark.parametrize("stages", [1, 2])
def test_a_held_operand_outlasts_its_loop(check, rng, stages):
    q, k = rng.integers(-1, 2, (128, 64)), rng.integers(-1, 2, (8, 64, 64))
    inputs = {"Q": q.astype("float16"), "K": k.astype("float16")}
    define = {"stages": stages, "width": 64}
    check(SOURCE, "held_operand", inputs, {"O": (q @ k @ k).sum(0)}, define=define)


def run_cubin(cubin, entry, arrays, scalar):
    """Runs one warp through the driver alone, and updates the arrays."""
    cuda, context, module, function = ctypes.CDLL("libcuda.so.1"), *map(ctypes.c_void_p, [0] * 3)

    def call(name, *args):
        assert getattr(cuda, name)(*args) == 0, name

    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxPushCurrent_v2", context)
    call("cuModuleLoadData", ctypes.byref(module), cubin)
    call("cuModuleGetFunction", ctypes.byref(function), module, entry.encode())
    addresses = [ctypes.c_uint64() for _ in arrays]
    for address, array in zip(addresses, arrays, strict=True):
        call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(array.nbytes))
        call("cuMemcpyHtoD_v2", address, array.ctypes, ctypes.c_size_t(array.nbytes))
    values = [*addresses, scalar]
    pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    call("cuLaunchKernel", function, 1, 1, 1, 32, 1, 1, 0, None, pointers, None)
    for address, array in zip(addresses, arrays, strict=True):
        call("cuMemcpyDtoH_v2", array.ctypes, address, ctypes.c_size_t(array.nbytes))
        call("cuMemFree_v2", address)
    call("cuModuleUnload", module)
    call("cuCtxPopCurrent_v2", ctypes.byref(context))
    call("cuDevicePrimaryCtxRelease_v2", 0)


@pytest.mark.gpu
@pytest.mark.ptxas
def test_a_cubin_from_ptxas_shifts_a_carried_negation(tmp_path, rng):
    tlc(SOURCE, "-kcarried_negation", "--emit", "cubin", "-o", tmp_path / "k.cubin")
    x, y = rng.integers(-999, 999, (32, 32)), rng.integers(-999, 999, (32, 32), "int32")
    wanted = (np.vstack([y[0], -x[:-1]]) >> 4) + 9
    cubin = (tmp_path / "k.cubin").read_bytes()
    run_cubin(cubin, "carried_negation_kernel", [x, y], ctypes.c_int32(32))
    np.testing.assert_array_equal(y, wanted)

"""PyTorch: operators, autograd, torch.compile and torchrun."""

import importlib
import runpy
import socket
import subprocess
import sys

import pytest

from .conftest import EXAMPLES, HERE, load, package

tlc = package()
torch = pytest.importorskip("torch")
custom_op = importlib.import_module("tlc.torch").custom_op


def counting(graphs):
    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    return backend


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float64", "int8", "int64"])
def test_dtypes(device, dtype):
    dtype = getattr(torch, dtype)
    y = load("scale", dtype=dtype)(torch.arange(5, device=device).to(dtype))
    assert y.dtype == dtype and y.float().tolist() == [0, 2, 4, 6, 8]


def test_parameters_and_inference_tensors_pass(device):
    x = torch.nn.Parameter(torch.ones(4, device=device))
    assert load("scale")(x).tolist() == [2] * 4
    with torch.inference_mode():
        y = load("scale")(x)
        load("step")(x, y)
        assert y.is_inference() and y.tolist() == [2] * 4


def test_autograd_learns_of_a_write(device):
    x, saved = torch.ones(4, device=device, requires_grad=True), torch.ones(4, device=device)
    product = (x * saved).sum()
    load("step")(x, saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


def freed(x, start):
    whole = x.new_ones(start + len(x))
    part = whole[start:]
    whole.untyped_storage().resize_(0)
    return part


UNREADABLE = {
    "negated": (torch._neg_view, "resolve_neg"),
    "conjugated": (lambda x: torch.complex(x, x).conj().imag, "resolve_neg"),
    "freed": (lambda x: freed(x, 0), "storage has been freed"),
    "part of a freed one": (lambda x: freed(x, 1 << 20), "storage has been freed"),
    "zero": (lambda x: torch._efficientzerotensor(8, device=x.device)[4:], "no memory"),
    "meta": (lambda x: x.to("meta"), "X is on the device meta"),
    "fake": (lambda x: torch._subclasses.FakeTensorMode().from_tensor(x), "custom_op"),
    "sparse": (lambda x: x.to_sparse(), "sparse_coo"),
    "nested": (lambda x: torch.nested.nested_tensor([x, x]), "nested"),
}


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("kind", UNREADABLE)
def test_tensors_whose_memory_is_not_their_value_are_refused(device, kind):
    kernel, x = load("scale"), torch.ones(4, device=device)
    make, message = UNREADABLE[kind]
    for _ in ("cold", "warm"):
        with pytest.raises(tlc.ArgumentError, match=message):
            kernel(make(x))
        assert kernel(x).tolist() == [2] * 4
    with pytest.raises(tlc.ArgumentError):
        kernel(x, Y=make(x + 1))


@pytest.mark.parametrize("transform", ["vmap", "grad", "functionalize"])
def test_the_wrappers_of_function_transforms_are_refused(transform):
    kernel, x = load("scale"), torch.ones(4)
    kernel(x)
    with pytest.raises(tlc.ArgumentError, match="custom_op"):
        getattr(torch.func, transform)(kernel)(torch.ones(4, 4) if transform == "vmap" else x)


def test_an_output_with_no_memory_is_refused():
    kernel, x = load("scale"), torch.ones(4)
    with pytest.raises(tlc.ArgumentError, match="custom_op"):
        torch.func.functionalize(lambda _: kernel(x))(x)
    with pytest.raises(tlc.ArgumentError, match="meta"):
        load("count").like(x.to("meta"))(0, n=4)


def test_empty_tensors_need_no_storage(device):
    assert load("scale")(torch.ones(0, device=device)).shape == (0,)


def test_an_operator_takes_the_value_of_a_negated_tensor():
    op = custom_op("negated::scale", load("scale"))
    assert op(torch._neg_view(torch.ones(4))).tolist() == [-2] * 4


def test_operators_pass_pytorchs_checks(device):
    x = torch.arange(9.0, device=device)
    checks = ("test_schema", "test_faketensor")
    calls = {"axpy": (x, x + 1, 2.0), "halves": (x,), "step": (x, x + 1), "three": (x[:1],)}
    for name, args in calls.items():
        op = custom_op(f"checked_{device}::{name}", load(name))
        assert set(torch.library.opcheck(op, args, test_utils=checks).values()) == {"SUCCESS"}


def test_one_graph_serves_every_size(device):
    halves, graphs = custom_op(f"sizes_{device}::halves", load("halves")), []

    @torch.compile(backend=counting(graphs), fullgraph=True, dynamic=True)
    def lengths(x):
        even, odd = halves(x)
        return even, even.shape[0], odd.shape[0]

    for n in (7, 10, 301):
        x = torch.arange(float(n), device=device)
        even, *sizes = lengths(x)
        assert torch.equal(even, x[::2]) and sizes == [(n + 1) // 2, n // 2]
    assert len(graphs) == 1


def test_a_graph_is_specialised_where_the_kernel_must_be(device):
    kernel = tlc.load(EXAMPLES / "kernels/norm.tl", "rms_norm", dtype=torch.float32, threads=32)
    example = torch.empty(1, 8, device="meta"), torch.empty(8, device="meta")
    op = custom_op(f"static_{device}::rms_norm", kernel, *example)
    compiled = torch.compile(lambda x, w: op(x, w), backend="eager", fullgraph=True, dynamic=True)
    for width in (32, 48):
        x, w = torch.randn(3, width, device=device), torch.randn(width, device=device)
        torch.testing.assert_close(compiled(x, w), torch.rms_norm(x, (width,), w, 1e-5))


def test_a_dynamic_extent_stays_symbolic_beside_a_static_one(device):
    kernel, graphs = load("differences"), []
    op = custom_op(f"mixed_{device}::differences", kernel, torch.ones(3, 8))
    compiled = torch.compile(
        lambda x: op(x, 2.0, 0.0), backend=counting(graphs), fullgraph=True, dynamic=True
    )
    for rows, width in [(5, 8), (6, 8), (9, 8), (7, 16), (4, 16)]:
        x = torch.rand(rows, width, device=device)
        assert torch.equal(compiled(x), (2 * x.diff(dim=0)).relu())
    assert len(graphs) == 2


@pytest.mark.parametrize("floor", [-0.5, 0, float("-inf")])
def test_an_operator_takes_settings_as_defaults(floor):
    torch.compiler.reset()
    kernel, x = load("differences", factor=3, floor=floor), torch.rand(5, 8)
    op = custom_op(f"defaults::differences_{abs(hash(floor))}", kernel, x)
    for call in (op, torch.compile(lambda *args: op(*args), backend="eager", fullgraph=True)):
        assert torch.equal(call(x), (3 * x.diff(dim=0)).clamp(min=floor))
        assert torch.equal(call(x, 2.0), (2 * x.diff(dim=0)).clamp(min=floor))
        assert torch.equal(call(x, 3.0, 1.0), (3 * x.diff(dim=0)).clamp(min=1))


def test_an_operator_keeps_a_functions_defaults():
    T = tlc.language

    @tlc.jit
    def shift(X: T.Tensor((1,), T.int32), by: T.int32 = -3, twice: T.bool = True):
        with T.Kernel(1, threads=1):
            X[0] += by * (1 + T.int32(twice))

    op, x = custom_op("defaults::shift", shift), torch.zeros(1, dtype=torch.int32)
    op(x)
    assert x.item() == -6
    op(x, twice=False)
    assert x.item() == -9


def test_a_write_survives_compilation(device):
    step = custom_op(f"write_{device}::step", load("step"))
    x, y = torch.ones(4, device=device), torch.zeros(4, device=device)
    torch.compile(lambda x, y: step(x, y), backend="aot_eager", fullgraph=True)(x, y)
    assert y.tolist() == [2] * 4


def test_a_plain_kernel_only_breaks_the_graph(device):
    scale, step = load("scale"), load("step")

    @torch.compile(backend="eager")
    def compiled(x):
        step(scale(x + 1), x)
        return x * 1

    for _ in range(2):
        assert compiled(torch.ones(4, device=device)).tolist() == [5] * 4
    traced = [metrics.co_name for metrics in torch._dynamo.utils.get_compilation_metrics()]
    assert "compiled" in traced and not {"_plan", "_make_plan"} & set(traced)


@pytest.mark.gpu
def test_inductor_with_autograd_and_cuda_graphs():
    scale = custom_op("inductor::scale", load("scale", factor=3))
    scale.register_autograd(lambda context, gradient: scale(gradient))
    compiled = torch.compile(lambda x: scale(scale(x)), fullgraph=True, mode="reduce-overhead")
    for value in range(4):
        x = torch.full((1000,), float(value), device="cuda", requires_grad=True)
        y = compiled(x)
        y.backward(x.detach() + 1)
        assert y.tolist() == [9 * value] * 1000 and x.grad.tolist() == [9 * value + 9] * 1000


def test_training_matches_pytorch(device):
    train = runpy.run_path(str(EXAMPLES / "custom_gradient.py"))
    ours, theirs = train["compare"](device, steps=8, backend="aot_eager")
    assert ours == pytest.approx(theirs, rel=1e-4) and ours[-1] < 0.9 * ours[0]


RANK = """
import os, sys, torch, tlc
rank = int(os.environ["LOCAL_RANK"])
device = f"cuda:{rank % torch.cuda.device_count()}" if sys.argv[1] == "cuda" else "cpu"
y = tlc.load(sys.argv[2], "scale")(torch.full((3,), rank + 1.0, device=device))
assert y.device == torch.device(device)
open(f"{rank}.txt", "w").write(str(y.tolist()))
"""


@pytest.mark.gpu
def test_the_ranks_of_torchrun_share_a_cold_cache(tmp_path, monkeypatch):
    (tmp_path / "rank.py").write_text(RANK)
    monkeypatch.setenv("TLC_CACHE_DIR", str(tmp_path / "cache"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    subprocess.run(
        [*launcher, "rank.py", "cuda", HERE / "kernels.tl"], cwd=tmp_path, check=True, timeout=120
    )
    for rank in (0, 1):
        assert (tmp_path / f"{rank}.txt").read_text() == str([2.0 * (rank + 1)] * 3)


def test_a_backward_pass_through_a_plain_kernel_is_refused(device):
    weights = torch.ones(4, device=device, requires_grad=True)
    scale = load("scale")
    given = torch.empty(8, device=device)[:4]
    for result in scale(weights), scale(weights), scale(weights, Y=given):
        assert result.tolist() == [2] * 4
        with pytest.raises(tlc.Error, match="kernel scale, which has no gradient.*custom_op"):
            (weights + result).sum().backward()
    with torch.no_grad():
        assert not scale(weights).requires_grad
    assert not scale(weights.detach()).requires_grad


def test_a_parameter_that_a_kernel_updates_stays_a_leaf(device):
    weights = torch.zeros(4, device=device, requires_grad=True)
    load("scale")(torch.ones(4, device=device), Y=weights)
    weights.sum().backward()
    assert weights.tolist() == [2] * 4 and weights.grad.tolist() == [1] * 4


def test_the_simulator_keeps_denormals_that_the_host_flushes():
    scale, x = load("scale"), torch.tensor([1e-40])
    expected = (2 * x).view(torch.int32)
    scale(x)
    torch.set_flush_denormal(True)
    try:
        assert torch.equal(scale(x).view(torch.int32), expected) and expected.item()
    finally:
        torch.set_flush_denormal(False)

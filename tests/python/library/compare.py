"""Compares a function of tlc.kernels with its definition, which PyTorch computes in float64."""

import contextlib
import importlib
from collections import Counter

import pytest

from ..conftest import package

tlc = package()
torch = pytest.importorskip("torch")
kernels = importlib.import_module("tlc.kernels")
F = torch.nn.functional

# Relative to each element, plus as much of the mean magnitude.
TOLERANCES = {torch.float32: 2e-5, torch.float16: 3e-3, torch.bfloat16: 2.4e-2}


def assert_near(actual, expected, dtype, least_atol=0):
    finite = expected[expected.isfinite()]
    typical = finite.abs().mean().item() if finite.numel() else 0
    tolerance = TOLERANCES[dtype]
    atol = max(tolerance * typical, least_atol)
    torch.testing.assert_close(actual.double(), expected, rtol=tolerance, atol=atol, equal_nan=True)


def is_float(value):
    return torch.is_tensor(value) and value.is_floating_point()


def results(function, arguments, wide, gradients):
    """The outputs, and then the gradients of the floating-point arguments."""

    def leaf(x):
        return (x.double() if wide else x).detach().requires_grad_(gradients)

    arguments = [leaf(each) if is_float(each) else each for each in arguments]
    outputs = function(*arguments)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    if not gradients:
        return outputs
    seed = torch.Generator().manual_seed(1)
    weights = [
        (torch.randint(-8, 9, y.shape, generator=seed, device="cpu") / 8).to(y) for y in outputs
    ]
    return *outputs, *torch.autograd.grad(outputs, [*filter(is_float, arguments)], weights)


def compare(function, definition, *arguments, gradients=True, precision=None):
    """Returns the first output. The default precision is the first floating-point argument's."""
    precision = precision or next(filter(is_float, arguments)).dtype
    actual = results(function, arguments, False, gradients)
    for ours, theirs in zip(actual, results(definition, arguments, True, gradients), strict=True):
        assert_near(ours, theirs, precision)
    return actual[0]


def compare_with_pytorchs_error(function, definition, *arguments, gradients=True):
    """For results that are differences of far larger rounded terms, as attention's gradients are.

    An error may also be three times the worst that PyTorch makes in the arguments' own dtype.
    """
    ours, theirs = (results(each, arguments, False, gradients) for each in (function, definition))
    exacts = results(definition, arguments, True, gradients)
    for a, b, exact in zip(ours, theirs, exacts, strict=True):
        assert_near(a, exact, a.dtype, least_atol=3 * (b - exact).abs().max().item())


def compare_compiled(function, definition, make_arguments, **options):
    """One graph, with no break, must serve several lengths."""
    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")
    compare(compiled, definition, *make_arguments(5), **options)
    with torch.compiler.set_stance("fail_on_recompile"):
        compare(compiled, definition, *make_arguments(19), **options)


@contextlib.contextmanager
def compiles_at_most(limit):
    """Of each kernel. The block must use a layer's shape that no other test does."""
    counts = Counter()
    compile_source = tlc.source.FileSource.compile

    def counting(source, *arguments, **options):
        counts[source.path, source.kernel] += options.get("emit") != tlc.source.Emit.ESTIMATE
        return compile_source(source, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tlc.source.FileSource, "compile", counting)
        yield counts
    assert 0 < max(counts.values()) <= limit, counts


def traps(message, capfd, function, *arguments, **keywords):
    with pytest.raises(tlc.DeviceError, match="an assertion failed"):
        function(*arguments, **keywords)
    assert f"{function.__name__}: {message}" in capfd.readouterr().out


def refuses(message, function, *arguments, **keywords):
    with pytest.raises(tlc.ArgumentError) as caught:
        function(*arguments, **keywords)
    assert str(caught.value).startswith(f"{function.__name__}: {message}")

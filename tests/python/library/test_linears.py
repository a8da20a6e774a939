from functools import partial

import pytest

from .compare import (
    F,
    compare,
    compare_compiled,
    compare_with_pytorchs_error,
    compiles_at_most,
    kernels,
    refuses,
    tlc,
    torch,
)

ACTIVATIONS = {"silu": F.silu, "gelu": F.gelu, "gelu_tanh": partial(F.gelu, approximate="tanh")}


def with_residual(x, weight, bias, residual):
    return kernels.linear(x, weight, bias, residual=residual)


def plus_residual(x, weight, bias, residual):
    return F.linear(x, weight, bias) + residual


def gated(activation):
    return (
        partial(kernels.gated_linear, activation=activation),
        lambda x, gate, up: ACTIVATIONS[activation](x @ gate.T) * (x @ up.T),
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_linear(target, dtype):
    weight, bias = torch.randn(136, 200, dtype=dtype) / 8, torch.randn(136, dtype=dtype)
    x = torch.randn(2, 70, 216, dtype=dtype)
    for view in [x[0, 0, :200], x[:, -1, 8:208], x[..., :200], x[:, :9, 3:203], x[:0, :, :200]]:
        residual = torch.randn(*view.shape[:-1], 144, dtype=dtype)[..., :136]
        compare(with_residual, plus_residual, view, weight, bias, residual)


def test_ragged_features_and_a_transposed_weight(target):
    x, weight = torch.randn(35, 13).bfloat16(), torch.randn(13, 7).bfloat16().T
    assert compare(kernels.linear, F.linear, x, weight).dtype == torch.bfloat16
    compare(kernels.linear, F.linear, x[:3, :1], weight[:1, :1])


@pytest.mark.parametrize(
    ("activation", "dtype", "rows"),
    [("silu", torch.float16, 3), ("silu", torch.bfloat16, 131)]
    + [(activation, torch.float32, 3) for activation in ACTIVATIONS],
    ids=str,
)
def test_gated(target, activation, dtype, rows):
    x, weights = torch.randn(rows, 72, dtype=dtype), torch.randn(2 * 88, 72, dtype=dtype) / 4
    compare(*gated(activation), x, *weights.chunk(2))
    compare(*gated(activation), x[:0], weights[::2], weights[1::2])


@pytest.mark.parametrize("rows", [1, 8, 9, 16, 17, 32])
def test_few_rows(target, rows):
    """Hopper reads the dense weight in halves, whose steps along K are ragged."""
    x, weight = torch.randn(rows, 312).half()[:, 8:], torch.randn(40, 608).half() / 8
    for view in (weight[:, :304], weight[:, :304].contiguous()):
        arguments = x, view, torch.randn(40), torch.randn(rows, 40).half()
        compare(with_residual, plus_residual, *arguments, gradients=False)


def test_k_split_among_blocks(target):
    x, weight = torch.randn(40, 2600).half(), torch.randn(24, 2600).half() / 8
    arguments = x, weight, torch.randn(24), torch.randn(40, 24).half()
    compare(with_residual, plus_residual, *arguments, gradients=False)


@pytest.mark.parametrize("is_gated", [False, True])
@pytest.mark.parametrize("is_large", [False, True])
def test_each_tiling_that_the_model_may_choose(target, monkeypatch, is_gated, is_large):
    x, weights = torch.randn(131, 72).bfloat16(), torch.randn(2, 264, 72).bfloat16() / 4
    residual, gpu = torch.randn(131, 264).bfloat16(), kernels.launching.gpu_of(x)
    for tiling in kernels.tilings.linear_candidates(gpu, is_gated)[is_large]:
        monkeypatch.setattr(kernels.linears, "tiling_for", lambda *_, chosen=tiling: chosen)
        if is_gated:
            compare(*gated("silu"), x, *weights, gradients=False)
        else:
            compare(with_residual, plus_residual, x, weights[0], weights[1, :, 0], residual)


def test_the_model_fills_the_machine():
    """On 132 SMs, 2,048 rows of 3,584 columns are two waves of tiles that are 224 wide."""
    with tlc.simulate("sm_90a"):
        gpu = kernels.launching.simulated_gpu()
        layer = kernels.modelled.Layer(gpu, torch.device("cpu"), 2, 3584, 3584)
        small, large = (kernels.modelled.tiling_for(layer, rows) for rows in (40, 2048))
    assert (small["block_M"], large["block_M"], large["block_N"]) == (64, 128, 224)


def normed(x, gain, gate, up):
    return kernels.gated_linear(x, gate, up, norm_weight=gain, eps=0.5)


def normed_definition(x, gain, gate, up):
    return gated("silu")[1](F.rms_norm(x, gain.shape, gain, 0.5), gate, up)


@pytest.mark.parametrize("rows", [3, 12, 30, 40])
def test_gated_after_a_norm(target, rows):
    x, weights = torch.randn(rows, 264).bfloat16(), torch.randn(2, 40, 264).bfloat16() / 16
    compare_with_pytorchs_error(normed, normed_definition, x * 3, x[0], *weights, gradients=False)


@pytest.mark.parametrize("rows", [2, 20])
def test_tiles_as_wide_as_a_large_models(target, rows):
    """A tile's width, and so its number of warps, follows from the layer's."""
    x, weights = torch.randn(rows, 40).bfloat16(), torch.randn(2, 14336, 40).bfloat16() / 8
    compare(kernels.linear, F.linear, x, weights[0], gradients=False)
    compare_with_pytorchs_error(normed, normed_definition, x, x[0], *weights, gradients=False)


def test_gradients_through_the_norm(one_target):
    x, weights = torch.randn(3, 72).bfloat16(), torch.randn(2, 88, 72).bfloat16() / 8
    compare_with_pytorchs_error(normed, normed_definition, x, x[0], *weights)


def test_autocast(one_target, device):
    x, weight, residual = torch.randn(3, 16), torch.randn(8, 16), torch.randn(3, 8)
    half = {"precision": torch.bfloat16}
    with torch.autocast(device, torch.bfloat16):
        assert compare(kernels.linear, F.linear, x, weight, **half).dtype == torch.bfloat16
        assert compare(*gated("silu"), x, weight, weight, **half).dtype == torch.bfloat16
        y = compare(with_residual, plus_residual, x, weight, weight[:, 0], residual, **half)
    assert y.dtype == torch.float32


def test_compiled_under_autocast(one_target, device):
    def feed_forward(x, gate, up, down):
        with torch.autocast(device, torch.float16):
            return kernels.linear(kernels.gated_linear(x, gate, up), down, residual=x)

    def arguments(length):
        return torch.randn(length, 16), *torch.randn(2, 24, 16) / 4, torch.randn(16, 24) / 4

    def definition(x, gate, up, down):
        return x + gated("silu")[1](x, gate, up) @ down.T

    compare_compiled(feed_forward, definition, arguments, precision=torch.float16)


def test_lengths_share_three_kernels(one_target):
    weight = torch.randn(24, 40).half()
    with compiles_at_most(3) as counts:
        for length in [*range(1, 100), 9000]:
            x = torch.randn(length, 40).half()
            compare(kernels.linear, F.linear, x, weight, gradients=False)
    assert counts.total() <= 3


def test_wrong_arguments():
    linear, x, w = kernels.linear, torch.ones(2, 8), torch.ones(4, 8)
    refuses("weight has shape (8, 4), but must have (out_features, 8)", linear, x, w.T)
    refuses("weight has dtype torch.float16, but must have torch.float32", linear, x, w.half())
    refuses("residual has shape (2, 8), but must have (2, 4)", linear, x, w, residual=x)
    refuses("the number of rows of weight is 0", linear, x, w[:0])
    refuses("up_weight has shape (2, 8), but must have (4, 8)", kernels.gated_linear, x, w, x)
    refuses("activation is 'relu'", kernels.gated_linear, x, w, w, activation="relu")

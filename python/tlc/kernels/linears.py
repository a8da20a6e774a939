"""Linear layers: with a bias and a residual, or gated."""

from typing import Any, Literal

import torch
from torch import Tensor

from tlc.kernels import tilings
from tlc.kernels.checks import FLOATS, Checks, autocast
from tlc.kernels.launching import dense, flattened, gpu_of, launch_gemm, parts, rows
from tlc.kernels.modelled import Layer, tiling_for
from tlc.kernels.norms import norm_ahead, rms_norm

MAX_FEATURES = 2**20


def linear(
    input: Tensor, weight: Tensor, bias: Tensor | None = None, *, residual: Tensor | None = None
) -> Tensor:
    """`input @ weight.T + bias + residual`."""
    check = Checks("linear")
    input, weight, bias = autocast(input), autocast(weight), autocast(bias)
    check_layer(check, input, "weight", weight)
    check.optional("bias", bias, FLOATS, weight.shape[:1])
    check.optional("residual", residual, FLOATS, (*input.shape[:-1], weight.shape[0]))
    return _linear(input, weight, bias, residual)


def gated_linear(
    input: Tensor,
    gate_weight: Tensor,
    up_weight: Tensor,
    *,
    activation: Literal["silu", "gelu", "gelu_tanh"] = "silu",
    norm_weight: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """`activation(input @ gate_weight.T) * (input @ up_weight.T)`.

    With a `norm_weight`, `rms_norm(input, norm_weight, eps)` stands for the input.
    """
    check = Checks("gated_linear")
    input, gain = norm_ahead(check, input, norm_weight, eps, gate_weight, up_weight)
    input, gate_weight, up_weight = autocast(input), autocast(gate_weight), autocast(up_weight)
    check_layer(check, input, "gate_weight", gate_weight)
    check.tensor("up_weight", up_weight, [input.dtype], gate_weight.shape)
    check.choice("activation", activation, ("silu", "gelu", "gelu_tanh"))
    return _gated(input, gate_weight, up_weight, gain, eps, activation)


def check_layer(check: Checks, input: Tensor, name: str, weight: Tensor) -> None:
    check.tensor("input", input, FLOATS, ("...", "in_features"))
    check.tensor(name, weight, [input.dtype], ("out_features", input.shape[-1]))
    check_features(check, name, weight)


def check_features(check: Checks, name: str, weight: Tensor) -> None:
    check.integer(f"the number of rows of {name}", weight.shape[0], 1, MAX_FEATURES)
    check.integer(f"the number of columns of {name}", weight.shape[1], 1, MAX_FEATURES)


def _project(
    x: Tensor, w: Tensor, bias: Tensor | None, residual: Tensor | None, y: Tensor, backward: bool
) -> Tensor:
    if not y.numel():
        return y
    gpu, (count, columns), depth = gpu_of(x), flattened(y).shape, x.shape[-1]
    tensors = {"X": rows(x), "W": rows(w), "Bias": dense(bias), "Residual": rows(residual)}
    if tilings.are_few(count, x.itemsize) and not backward:
        in_halves = w.is_contiguous() and tilings.is_in_halves(gpu, columns, depth)
        launch_gemm(
            "few_rows",
            "project_few",
            **tensors | ({"X": dense(tensors["X"])} if in_halves else {}),
            Y=flattened(y),
            in_halves=in_halves,
            tilings=tilings.few_rows(gpu, columns, depth, 1, in_halves),
        )
        return y
    tiling = tiling_for(
        Layer(gpu, x.device, x.itemsize, columns, depth, is_backward=backward), count
    )
    splits = tilings.linear_splits(gpu, tiling, count, columns, depth)
    outputs = {"Y": flattened(y), "Parts": parts(flattened(y), splits)}
    launch_gemm("linear", "project", **tensors, **outputs, backward=backward, **tiling)
    return y


def _output(x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None) -> Tensor:
    dtype = x.dtype if residual is None else torch.promote_types(x.dtype, residual.dtype)
    return x.new_empty((*x.shape[:-1], weight.shape[0]), dtype=dtype)


@torch.library.custom_op("tlc::linear", mutates_args=())
def _linear(x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None) -> Tensor:
    return _project(x, weight, bias, residual, _output(x, weight, bias, residual), backward=False)


def _like_input(dy: Tensor, weight: Tensor, *_: object) -> Tensor:
    return dy.new_empty((*dy.shape[:-1], weight.shape[1]))


@torch.library.custom_op("tlc::linear_input_gradient", mutates_args=())
def input_gradient(dy: Tensor, weight: Tensor, addend: Tensor | None) -> Tensor:
    return _project(dy, weight, None, addend, _like_input(dy, weight), backward=True)


def _like_weight(dy: Tensor, x: Tensor) -> Tensor:
    return x.new_empty((dy.shape[-1], x.shape[-1]))


@torch.library.custom_op("tlc::linear_weight_gradient", mutates_args=())
def _weight_gradient(dy: Tensor, x: Tensor) -> Tensor:
    dw = _like_weight(dy, x)
    if not x.numel():
        return dw.zero_()
    tiling = tilings.weight_gradient(x.itemsize)
    launch_gemm("linear", "weight_gradient", dY=rows(dy), X=rows(x), dW=dw, **tiling)
    return dw


def _save_linear(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])


def _differentiate_linear(ctx: Any, dtotal: Tensor) -> tuple[Tensor | None, ...]:
    x, weight = ctx.saved_tensors
    wants_x, wants_weight, wants_bias, wants_residual = ctx.needs_input_grad
    dy = dtotal.to(x.dtype)
    return (
        input_gradient(dy, weight, None) if wants_x else None,
        _weight_gradient(dy, x) if wants_weight else None,
        flattened(dtotal).sum(0, dtype=torch.float32) if wants_bias else None,
        dtotal if wants_residual else None,
    )


_linear.register_fake(_output)
input_gradient.register_fake(_like_input)
_weight_gradient.register_fake(_like_weight)
_linear.register_autograd(_differentiate_linear, setup_context=_save_linear)


def _launch_gated(x: Tensor, gate: Tensor, up: Tensor, activation: str, **given: Tensor) -> None:
    if x.numel():
        layer = Layer(gpu_of(x), x.device, x.itemsize, len(gate), x.shape[-1], is_gated=True)
        launch_gemm(
            "linear",
            "gated",
            X=rows(x),
            Gate=rows(gate),
            Up=rows(up),
            **dict.fromkeys(["Y", "dY", "dGated", "dRaised"])
            | {name: dense(flattened(each)) for name, each in given.items()},
            activation=activation,
            **tiling_for(layer, len(flattened(x))),
        )


def _gated_output(x: Tensor, gate: Tensor, *_: object) -> Tensor:
    return _output(x, gate, None, None)


@torch.library.custom_op("tlc::gated_linear", mutates_args=())
def _gated(
    x: Tensor, gate: Tensor, up: Tensor, gain: Tensor | None, eps: float, activation: str
) -> Tensor:
    y, count = _gated_output(x, gate), len(flattened(x))
    if tilings.are_few(count, x.itemsize):
        launch_gemm(
            "few_rows",
            "gated_few",
            X=rows(x),
            Gain=dense(gain),
            Gate=rows(gate),
            Up=rows(up),
            Y=flattened(y),
            eps=eps,
            activation=activation,
            tilings=tilings.few_rows(gpu_of(x), len(gate), x.shape[-1], 2),
        )
    else:
        _launch_gated(x if gain is None else rms_norm(x, gain, eps), gate, up, activation, Y=y)
    return y


def _like_products(x: Tensor, gate: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    return _gated_output(x, gate), _gated_output(x, gate)


@torch.library.custom_op("tlc::gated_linear_backward", mutates_args=())
def _product_gradients(
    x: Tensor, gate: Tensor, up: Tensor, activation: str, dy: Tensor
) -> tuple[Tensor, Tensor]:
    dgated, draised = _like_products(x, gate)
    _launch_gated(x, gate, up, activation, dY=dy, dGated=dgated, dRaised=draised)
    return dgated, draised


def _save_gated(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    *tensors, _, _, ctx.activation = inputs
    ctx.save_for_backward(*tensors)


def _differentiate_gated(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    x, gate, up = ctx.saved_tensors
    wants_x, wants_gate, wants_up, *_ = ctx.needs_input_grad
    dgated, draised = _product_gradients(x, gate, up, ctx.activation, dy)
    return (
        input_gradient(dgated, gate, input_gradient(draised, up, None)) if wants_x else None,
        _weight_gradient(dgated, x) if wants_gate else None,
        _weight_gradient(draised, x) if wants_up else None,
        *[None] * 3,
    )


_gated.register_fake(_gated_output)
_product_gradients.register_fake(_like_products)
_gated.register_autograd(_differentiate_gated, setup_context=_save_gated)

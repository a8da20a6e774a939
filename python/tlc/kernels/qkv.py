"""What a layer does before attention when it serves: norm, projection, rotation and append."""

import torch
from torch import Tensor

from tlc.kernels import tilings
from tlc.kernels.checks import FLOATS, HALVES, INDICES, Checks, autocast
from tlc.kernels.embeddings import check_angles, rotate
from tlc.kernels.launching import column, dense, flattened, gpu_of, launch_gemm, rows
from tlc.kernels.linears import check_layer, linear
from tlc.kernels.norms import norm_ahead, rms_norm
from tlc.kernels.paged import append, check_caches


@torch.no_grad()
def project_qkv(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor,
    key_cache: Tensor,
    value_cache: Tensor,
    slots: Tensor,
    *,
    interleaved: bool = False,
    norm_weight: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """The rotated queries of `input[..., features]`. Its keys and values go to the caches.

    This is `linear`, whose outputs are the heads of the queries, the keys and the values; then
    `rope` of the first two; then `append_to_cache` of the last two. With a `norm_weight`,
    `rms_norm(input, norm_weight, eps)` stands for the input.
    """
    check = Checks("project_qkv")
    input, gain = norm_ahead(check, input, norm_weight, eps)
    input, weight, bias = autocast(input), autocast(weight), autocast(bias)
    check.tensor("input", input, HALVES, ("...", "in_features"))
    check_layer(check, input, "weight", weight)
    check.optional("bias", bias, FLOATS, weight.shape[:1])
    check_caches(check, key_cache, value_cache)
    kv_heads, dim = key_cache.shape[2:]
    if weight.shape[0] % dim or weight.shape[0] <= 2 * kv_heads * dim:
        raise check.error(
            f"weight has {weight.shape[0]} rows, but must have {dim} for each head of the queries, "
            f"and {2 * kv_heads * dim} for the keys and values"
        )
    check_angles(check, cos, sin, dim)
    check.tensor("positions", positions, INDICES, input.shape[:-1])
    check.tensor("slots", slots, INDICES, input.shape[:-1])
    tensors = input, weight, bias, key_cache, value_cache, slots, cos, sin, positions, gain
    return _project(*tensors, eps, interleaved)


def _queries(x: Tensor, weight: Tensor, bias: Tensor | None, k: Tensor, *_: object) -> Tensor:
    kv_heads, dim = k.shape[2:]
    return x.new_empty((*x.shape[:-1], weight.shape[0] // dim - 2 * kv_heads, dim))


@torch.library.custom_op("tlc::project_qkv", mutates_args=["k", "v"])
def _project(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    k: Tensor,
    v: Tensor,
    slots: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor,
    gain: Tensor | None,
    eps: float,
    interleaved: bool,
) -> Tensor:
    q = _queries(x, weight, bias, k)
    if not q.numel():
        return q
    x, positions, (kv_heads, dim) = flattened(x), positions.flatten(), k.shape[2:]
    is_fused = tilings.are_few(len(x), x.itemsize) and interleaved and dim % 2 == 0
    if is_fused and k.stride(-1) == v.stride(-1) == 1:
        launch_gemm(
            "qkv",
            "project_qkv",
            X=rows(x),
            Gain=dense(gain),
            W=rows(weight),
            Bias=dense(bias),
            Cos=dense(cos),
            Sin=dense(sin),
            Positions=column(positions),
            Slots=column(slots.flatten()),
            Q=flattened(q, 2),
            K=k,
            V=v,
            eps=eps,
            tilings=tilings.few_rows(gpu_of(x), len(weight), x.shape[-1]),
        )
        return q
    heads = linear(x if gain is None else rms_norm(x, gain, eps), weight, bias).view(
        len(x), -1, dim
    )
    queries, keys, values = heads.split([q.shape[-2], kv_heads, kv_heads], 1)
    queries, keys = [
        rotate("project_qkv", each, cos, sin, positions, interleaved) for each in (queries, keys)
    ]
    append("project_qkv", k, v, keys, values, slots)
    return queries.view(q.shape)


_project.register_fake(_queries)

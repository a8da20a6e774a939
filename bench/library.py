"""The rows for examples/kernels. For a peer that needs CUDA, a dry run takes the definition."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from rows import GEMM, GEMM_TILINGS, Defines, Function, Outputs, Row, tilings, unpack
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

EPS = 1e-5
INT4_GROUP = 128
ATTENTION = "block_M block_N num_stages threads"
# Relative lengths of the sequences in a batch, and of the experts' shares of the tokens.
SEGMENTS = (31, 7, 19, 2, 43, 13, 23, 11)


def row(name: str, file: str, extents: Defines, inputs: str, define: Function, **more: Any) -> Row:
    return Row(
        f"library/{name}", f"kernels/{file}.tl", extents, inputs, define, tilelang=False, **more
    )


def rms_norm(x: Tensor, w: Tensor) -> Tensor:
    return F.rms_norm(x, w.shape, w, EPS)


def layer_norm(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return F.layer_norm(x, w.shape, w, b, EPS)


def norm_backward(x: Tensor, w: Tensor, dy: Tensor, centred: bool) -> Outputs:
    x, dy = x.float(), dy.float()
    x = x - x.mean(1, keepdim=True) if centred else x
    factor = (x.square().mean(1, keepdim=True) + EPS).rsqrt()
    x, pull = x * factor, dy * w
    dx = pull - x * (pull * x).mean(1, keepdim=True)
    dx = dx - pull.mean(1, keepdim=True) if centred else dx
    gradients = [dx * factor, (dy * x).sum(0), dy.sum(0)][: 2 + centred]
    return tuple(gradient.to(w.dtype) for gradient in gradients)


def rms_norm_backward(x: Tensor, w: Tensor, dy: Tensor) -> Outputs:
    return norm_backward(x, w, dy, centred=False)


def layer_norm_backward(x: Tensor, w: Tensor, dy: Tensor) -> Outputs:
    return norm_backward(x, w, dy, centred=True)


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return F.silu(gate) * up


def rope(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    (a, b), cos, sin = x.chunk(2, -1), cos[:, None], sin[:, None]
    return torch.cat([(a * cos - b * sin).to(x.dtype), (b * cos + a * sin).to(x.dtype)], -1)


def top_k(x: Tensor) -> Outputs:
    return tuple(x.topk(8))


def memory_rows() -> Iterator[Row]:
    size = {"N": 16384, "M": 4096}
    forward = tilings("rows threads", (1, 128), (1, 512), (2, 256))
    backward = tilings("blocks threads", (264, 512), (396, 256), (264, 128))
    norms: list[tuple[Function, str, list[Defines]]] = [
        (rms_norm, "N M, M", forward),
        (layer_norm, "N M, M, M", forward),
        (rms_norm_backward, "N M, M, N M", backward),
        (layer_norm_backward, "N M, M, N M", backward),
    ]
    for function, inputs, choices in norms:
        name = function.__name__
        yield row(name, "norm", size, inputs, function, kernel=name, tilings=choices)
    blocks = tilings("block_M threads", (2048, 128), (2048, 256), (512, 64))
    yield row("swiglu", "swiglu", {"N": 4096, "M": 14336}, "N M, N M", swiglu, tilings=blocks)
    yield row(
        "rope",
        "rope",
        {"tokens": 16384, "heads": 32, "dim": 128, "half": 64},
        "tokens heads dim, tokens half:float32, tokens half:float32",
        rope,
        tilings=tilings("block_H threads", (32, 256), (32, 64)),
        small={"half": 64},
    )
    yield row(
        "top_k",
        "top_k",
        {"N": 65536, "M": 256},
        "N M",
        top_k,
        dtype="float32",
        tilings=tilings("rows threads", (4, 128), (16, 128), (32, 256)),
        finish_inputs=lambda x: [x.argsort(1).float()],  # PyTorch breaks ties as it likes.
        compiled=False,
    )


def scaled_product(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor) -> Tensor:
    return a.float() @ b.float().T * scale_a[:, None] * scale_b


def scaled_mm(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor) -> Tensor:
    if not a.is_cuda:
        return scaled_product(a, b, scale_a, scale_b)
    scales = scale_a.view(-1, 1), scale_b.view(1, -1)
    return torch._scaled_mm(a, b.T, *scales, out_dtype=torch.bfloat16, use_fast_accum=True)


def fp8_inputs(a: Tensor, b: Tensor, per_row: bool) -> list[Tensor]:
    return [a, b, *(0.5 + torch.rand(len(x) if per_row else 1, device=x.device) for x in (a, b))]


def int4_inputs(x: Tensor, w: Tensor) -> list[Tensor]:
    scales = torch.rand(len(w.T) // INT4_GROUP, len(w), device=x.device, dtype=x.dtype)
    return [x, w[:, ::2].contiguous(), (1 + scales) / 64]


def int4_weights(packed: Tensor, scales: Tensor) -> Tensor:
    return unpack(packed, scales.dtype) * scales.T.repeat_interleave(INT4_GROUP, 1)


def segment_starts(rows: int) -> list[int]:
    return [rows * part // sum(SEGMENTS) for part in itertools.accumulate(SEGMENTS, initial=0)]


def with_starts(*inputs: Tensor) -> list[Tensor]:
    first = inputs[0]
    starts = torch.tensor(segment_starts(len(first)), dtype=torch.int32, device=first.device)
    return [*inputs, starts]


def grouped_product(x: Tensor, w: Tensor, starts: Tensor) -> Tensor:
    bounds = itertools.pairwise(starts.tolist())
    return torch.cat([x[start:end] @ w[e].T for e, (start, end) in enumerate(bounds)])


def gemm_rows() -> Iterator[Row]:
    gemm = partial(row, compiled=False, flops_per_point=2)
    yield gemm(
        "split_k",
        "split_k",
        {"M": 256, "N": 1024, "K": 16384},
        "M K, K N",
        torch.matmul,
        tilings=tilings(f"splits {GEMM}", (16, 128, 256, 64, 4, 256), (4, 128, 64, 128, 4, 256)),
        library=("cuBLAS", torch.matmul),
    )
    for per_row in [False, True]:
        yield gemm(
            f"fp8/per_{'row' if per_row else 'tensor'}",
            "gemm_fp8",
            {"M": 8192, "N": 8192, "K": 8192},
            "M K:float8_e4m3fn, N K:float8_e4m3fn",
            scaled_product,
            dtype="bfloat16",
            settings={"per_row": per_row},
            tilings=tilings(GEMM, (256, 128, 128, 4, 256), (128, 128, 128, 6, 256)),
            finish_inputs=partial(fp8_inputs, per_row=per_row),
            library=("scaled_mm", scaled_mm),
        )
    yield row(
        "int4",
        "gemm_int4",
        {"M": 16, "N": 8192, "K": 8192},
        "M K, N K:uint8",
        lambda x, packed, scales: x @ int4_weights(packed, scales).T,
        tilings=tilings(
            "splits block_N num_stages threads", (8, 128, 4, 256), (4, 128, 6, 256), (4, 64, 6, 128)
        ),
        finish_inputs=int4_inputs,
        library=("cuBLAS", F.linear),
        library_inputs=lambda x, packed, scales: [x, int4_weights(packed, scales)],
        compiled=False,
    )
    yield gemm(
        "grouped",
        "grouped_gemm",
        {"tokens": 16384, "experts": len(SEGMENTS), "N": 4096, "K": 4096},
        "tokens K, experts N K",
        grouped_product,
        dtype="bfloat16",
        tilings=GEMM_TILINGS,
        flops_per_point=2 / len(SEGMENTS),
        finish_inputs=with_starts,
        library=("grouped_mm", lambda x, w, ends: torch._grouped_mm(x, w, ends)),
        library_inputs=lambda x, w, starts: [x, w.mT, starts[1:].clone()],
    )


def scores_of(q: Tensor, k: Tensor, causal: bool) -> Tensor:
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    if causal:
        scores.masked_fill_(torch.ones_like(scores[0], dtype=torch.bool).triu(1), -math.inf)
    return scores


def with_forward(q: Tensor, k: Tensor, v: Tensor, do: Tensor, causal: bool) -> list[Tensor]:
    o, log_total = torch.empty_like(q), torch.empty(q.shape[:-1], device=q.device)
    for item in range(len(q)):
        scores = scores_of(q[item].float(), k[item].float(), causal)
        o[item], log_total[item] = scores.softmax(-1) @ v[item].float(), scores.logsumexp(-1)
    return [q, k, v, o, log_total, do]


def attention_backward(*inputs: Tensor, causal: bool) -> Outputs:
    gradients = []
    for q, k, v, o, log_total, do in zip(*(x.float() for x in inputs), strict=True):
        p = (scores_of(q, k, causal) - log_total[..., None]).exp()
        ds = p * (do @ v.mT - (do * o).sum(-1, keepdim=True)) / math.sqrt(q.shape[-1])
        gradients.append((ds @ k, ds.mT @ q, p.mT @ do))
    return tuple(map(torch.stack, zip(*gradients, strict=True)))


def flash_backward_call(*inputs: Tensor, causal: bool) -> list[Any]:
    if not inputs[0].is_cuda:
        return [partial(attention_backward, *inputs, causal=causal)]
    # It keeps the heads of a token together, and would spend time copying any other layout.
    q, k, v, o, _, do = (x.transpose(1, 2).contiguous().transpose(1, 2) for x in inputs)
    forward = torch.ops.aten._scaled_dot_product_flash_attention(q, k, v, 0.0, causal)
    lengths, random_state = forward[2:6], forward[6:8]
    backward = torch.ops.aten._scaled_dot_product_flash_attention_backward
    return [partial(backward, do, q, k, v, o, inputs[4], *lengths, 0.0, causal, *random_state)]


def varlen(q: Tensor, k: Tensor, v: Tensor, starts: Tensor) -> Tensor:
    k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    parts = (x.transpose(0, 1).split(starts.diff().tolist(), 1) for x in (q, k, v))
    results = [scores_of(q, k, True).softmax(-1) @ v for q, k, v in zip(*parts, strict=True)]
    return torch.cat(results, 1).transpose(0, 1)


def flash_varlen(q: Tensor, k: Tensor, v: Tensor, starts: Tensor, longest: int) -> Tensor:
    if not q.is_cuda:
        return varlen(q, k, v, starts)
    forward = torch.ops.aten._flash_attention_forward
    return forward(q, k, v, starts, starts, longest, longest, 0.0, True, False)[0]


def decode(q: Tensor, k: Tensor, v: Tensor, _lengths: Tensor) -> Tensor:
    groups = q.unflatten(1, (k.shape[1], -1))
    return (scores_of(groups, k, False).softmax(-1) @ v).flatten(1, 2)


def flash_decode(q: Tensor, k: Tensor, v: Tensor, _lengths: Tensor) -> Tensor:
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION if q.is_cuda else SDPBackend.MATH):
        return F.scaled_dot_product_attention(q[:, :, None], k, v, enable_gqa=True)[:, :, 0]


def with_full_lengths(q: Tensor, k: Tensor, v: Tensor) -> list[Tensor]:
    return [q, k, v, torch.full((len(k),), k.shape[2], dtype=torch.int32, device=k.device)]


def attention_rows() -> Iterator[Row]:
    choices = {
        64: tilings(ATTENTION, (128, 128, 3, 256), (64, 128, 3, 256)),
        128: tilings(ATTENTION, (64, 128, 3, 256), (32, 128, 4, 256)),
    }
    for dim, causal in itertools.product(choices, [False, True]):
        yield row(
            f"backward/d{dim}/{'causal' if causal else 'full'}",
            "attention_backward",
            {"batch": 4, "heads": 16, "seq": 4096, "dim": dim},
            ", ".join(["batch heads seq dim"] * 4),
            partial(attention_backward, causal=causal),
            settings={"causal": causal},
            tilings=choices[dim],
            flops_per_point=5 if causal else 10,
            finish_inputs=partial(with_forward, causal=causal),
            least_magnitude=0.01,  # A query that sees only one key has no gradient.
            library=("flash", lambda call: call()),
            library_inputs=partial(flash_backward_call, causal=causal),
            compiled=False,
        )

    size = {"tokens": 16384, "heads": 32, "kv_heads": 8, "dim": 128, "bounds": len(SEGMENTS) + 1}
    pairs = sum((b - a) ** 2 / 2 for a, b in itertools.pairwise(segment_starts(size["tokens"])))
    yield row(
        "varlen",
        "attention_varlen",
        size,
        "tokens heads dim, tokens kv_heads dim, tokens kv_heads dim",
        varlen,
        tilings=tilings(ATTENTION, (128, 128, 3, 256), (128, 64, 4, 256)),
        flops_per_point=4 * pairs * size["heads"] * size["dim"] / math.prod(size.values()),
        finish_inputs=with_starts,
        small={"kv_heads": 1},
        library=("flash", flash_varlen),
        library_inputs=lambda *inputs: [*inputs, int(inputs[-1].diff().max())],
        compiled=False,
    )
    yield row(
        "decode",
        "decode",
        {"batch": 16, "heads": 32, "kv_heads": 8, "seq": 8192, "dim": 128},
        "batch heads dim, batch kv_heads seq dim, batch kv_heads seq dim",
        decode,
        tilings=tilings(
            "splits block_H block_N num_stages", (2, 16, 64, 3), (4, 16, 64, 3), (1, 64, 128, 3)
        ),
        finish_inputs=with_full_lengths,
        small={"kv_heads": 1},
        library=("flash", flash_decode),
        compiled=False,
    )


LIBRARY_ROWS = [*memory_rows(), *gemm_rows(), *attention_rows()]

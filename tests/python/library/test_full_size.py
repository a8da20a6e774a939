"""At a real model's widths, every kernel compiles for a small GPU and a large one.

The simulator would take too long over such a layer, so each launch is replaced by its compilation.
"""

import re
import subprocess

import pytest

from .compare import kernels, tlc, torch


def train_and_decode(dtype, dim):
    def tensor(*shape):
        return torch.empty(shape, dtype=dtype).requires_grad_()

    ids, starts = torch.zeros(64, dtype=torch.int64), torch.tensor([0, 64])
    x, weight, heads = tensor(64, 4096), tensor(1024, 4096), tensor(64, 32, dim)
    shared, cache, angles = heads[:, :8], tensor(4, 16, 8, dim), torch.empty(64, dim // 2)
    many, inner = tensor(2048, 4096), tensor(14336, 4096)
    outputs = [
        kernels.scaled_dot_product_attention(*[heads.transpose(0, 1)] * 3),
        kernels.varlen_attn(heads, shared, shared, starts, starts, 64, 64, enable_gqa=True),
        kernels.rope(heads, angles, angles, ids),
        kernels.embedding(ids, weight),
        *kernels.add_rms_norm(x, x, weight[0]),
        kernels.cross_entropy(tensor(2, 128256), ids[:2]),
        *(kernels.linear(rows, weight) for rows in (many, x, x[:1])),
        *(kernels.gated_linear(rows, weight, weight) for rows in (many, x[:1])),
        kernels.grouped_linear(x, weight.view(2, 512, -1), starts, indices=ids),
    ]
    sum(each.sum() for each in outputs).backward()
    with torch.no_grad():
        kernels.sample(tensor(2, 128256))
        kernels.argmax(tensor(2, 128256), -1)
        kernels.append_to_cache(cache, cache, shared, shared, ids)
        kernels.paged_attention(heads, cache, cache, ids[:, None], ids)
        boxes, qkv = tensor(2, 128, 8, dim), tensor(48 * dim, 4096)
        kernels.paged_attention(heads, boxes, boxes, ids[:, None], ids)
        kernels.paged_prefill_attention(heads, boxes, boxes, ids[:1, None], ids[:1], starts, 64)
        for n in (1, 32):
            places = angles, angles, ids[:n], boxes, cache.new_empty(boxes.shape), ids[:n]
            kernels.project_qkv(x[:n], qkv, None, *places, interleaved=True, norm_weight=x[0])
            kernels.gated_linear(x[:n], inner, inner, norm_weight=x[0])
        packed, scales = torch.empty(1024, 2048, dtype=torch.uint8), torch.empty(32, 1024)
        kernels.int4_linear(many, packed, scales)


def compiled(monkeypatch, arch, dim):
    codes = set()

    class CompileOnly:
        def __init__(self, *which):
            self.kernel = load(*which)
            self.like = self.kernel.like  # The cost model chooses tilings as usual.

        def __call__(self, **arguments):
            codes.add(self.kernel.ptx(**arguments))

    load = kernels.launching._kernel
    monkeypatch.setattr(kernels.launching, "_kernel", CompileOnly)
    with tlc.simulate(arch):
        train_and_decode(torch.bfloat16, dim)
    return codes


def test_tilings_fit_the_least_shared_memory(monkeypatch):
    for code in compiled(monkeypatch, "sm_86", 256):
        assert max(map(int, re.findall(r'"shared_bytes": (\d+)', code))) <= 99 * 1024


@pytest.mark.ptxas
def test_ptxas_takes_the_code_and_serialises_no_wgmma(monkeypatch, tmp_path):
    for code in compiled(monkeypatch, "sm_90a", 128):
        (tmp_path / "k.ptx").write_text(code)
        command = ["ptxas", "-arch=sm_90a", "k.ptx"]
        said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert "(C75" not in said.stderr

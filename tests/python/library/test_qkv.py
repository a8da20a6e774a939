import pytest

from .compare import F, assert_near, compiles_at_most, kernels, refuses, torch, traps

HEADS, KV_HEADS, PAGES, PAGE_SIZE = 3, 2, 30, 4


def rotated(x, angles, interleaved):
    pairs = torch.arange(angles.shape[-1])
    first, second = (2 * pairs, 2 * pairs + 1) if interleaved else (pairs, pairs + len(pairs))
    turned = torch.complex(x[..., first], x[..., second]) * (1j * angles[..., None, :]).exp()
    x = x.clone()
    x[..., first], x[..., second] = turned.real, turned.imag
    return x


def check(x, dim, pairs, function=kernels.project_qkv, interleaved=True, has_norm=True):
    """The caches are views, and must keep their NaN wherever no token is written."""
    tokens, features, dtype = x.shape[:-1], x.shape[-1], x.dtype
    weight = (torch.randn((HEADS + 2 * KV_HEADS) * dim, features) / 8).to(dtype)
    bias, gain = torch.randn(len(weight)).to(dtype), torch.randn(features).to(dtype)
    angles, positions = torch.randn(9, pairs), torch.randint(9, tokens)
    slots = torch.randperm(PAGES * PAGE_SIZE)[: tokens.numel()].view(tokens)
    slots.view(-1)[1::5] = -1
    caches = torch.full((2, PAGES, KV_HEADS, PAGE_SIZE, dim), torch.nan).to(dtype).transpose(2, 3)
    q = function(
        *(x, weight, bias, angles.cos(), angles.sin(), positions, *caches, slots),
        interleaved=interleaved,
        norm_weight=gain if has_norm else None,
        eps=0.5,
    )

    x = F.rms_norm(x.double(), (features,), gain.double(), 0.5) if has_norm else x.double()
    heads = F.linear(x, weight.double(), bias.double()).unflatten(-1, (-1, dim))
    turned = rotated(heads, angles.double()[positions], interleaved)
    assert_near(q, turned[..., :HEADS, :], dtype)
    for cache, new in zip(caches, [turned[..., HEADS:-KV_HEADS, :], heads[..., -KV_HEADS:, :]]):
        expected = torch.full(cache.shape, torch.nan).double().flatten(0, 1)
        expected[slots[slots >= 0]] = new[slots >= 0]
        assert_near(cache.flatten(0, 1), expected, dtype)


@pytest.mark.parametrize("tokens", [3, 12, 29, 40, 0])
def test_tokens(target, tokens):
    check(torch.randn(tokens, 272).bfloat16()[:, 8:], 16, 8)


@pytest.mark.parametrize("tokens", [1, 32])
def test_tiles_that_straddle_heads(target, tokens):
    """The 6,160 columns have tiles as wide as Llama-3-8B's."""
    check(torch.randn(tokens, 40).bfloat16(), 880, 440)


def test_ragged_heads_that_turn_in_part(target):
    check(torch.randn(2, 3, 21).half(), 10, 3, has_norm=False)


def test_float16_and_distant_pairs(one_target):
    check(torch.randn(3, 32).half() * 1e4, 16, 8)
    check(torch.randn(3, 32).half(), 16, 8, interleaved=False)


def test_compiled(one_target):
    torch.compiler.reset()
    compiled = torch.compile(kernels.project_qkv, fullgraph=True, backend="aot_eager")
    check(torch.randn(3, 264).bfloat16(), 16, 8, compiled)


def test_lengths_share_two_kernels(one_target):
    with compiles_at_most(2):
        for length in range(1, 101):
            check(torch.randn(length, 8).bfloat16(), 8, 4)


@pytest.mark.parametrize("interleaved", [False, True])
def test_wrong_arguments(capfd, interleaved):
    x, weight, cache = (torch.ones(shape).half() for shape in [(1, 8), (24, 8), (1, 4, 1, 8)])
    project, cos, zero = kernels.project_qkv, torch.ones(2, 4), torch.tensor([0])

    def arguments(weight=weight, positions=zero, slots=zero):
        return x, weight, None, cos, cos, positions, cache, cache.clone(), slots

    refuses("weight has 16 rows, but must have 8 for each", project, *arguments(weight[:16]))
    refuses("slots has shape (), but must have (1)", project, *arguments(slots=zero[0]))
    refuses("norm_weight has shape (4), but", project, *arguments(), norm_weight=cos[0])
    for message, wrong in [
        ("positions has", {"positions": zero + 2}),
        ("slots", {"slots": zero + 4}),
    ]:
        traps(message, capfd, project, *arguments(**wrong), interleaved=interleaved)

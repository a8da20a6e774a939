import pytest

from .compare import F, compare, compare_compiled, compiles_at_most, kernels, refuses, torch, traps


def test_embedding(target):
    ids, weight = torch.randint(7, (5, 3)).T, torch.randn(7, 1100).bfloat16()[:, :1029]
    compare(kernels.embedding, F.embedding, ids, weight)
    compare(kernels.embedding, F.embedding, torch.tensor([6, 0, 6, 0]), weight, -1)
    compare(kernels.embedding, F.embedding, ids[0, 0], weight)
    compare(kernels.embedding, F.embedding, ids[:0], weight)
    compare(kernels.embedding, F.embedding, ids.int(), torch.randn(4, 7).T)


def turning(cos, sin, interleaved=False):
    """The library's function and its definition, as functions of x and the positions."""

    def definition(x, positions=None):
        pairs = cos.shape[1]
        positions = torch.arange(x.shape[-3]) if positions is None else positions
        turn = torch.complex(cos.double(), sin.double())[positions].unsqueeze(-2)
        axis = -1 if interleaved else -2
        points = x[..., : 2 * pairs].unflatten(-1, (pairs, 2) if interleaved else (2, pairs))
        turned = torch.complex(*points.unbind(axis)) * turn
        y = torch.stack([turned.real, turned.imag], axis).flatten(-2)
        return torch.cat([y, x[..., 2 * pairs :]], -1)

    def function(x, positions=None):
        return kernels.rope(x, cos, sin, positions, interleaved=interleaved)

    return function, definition


def angles(positions, pairs):
    angle = torch.rand(positions, pairs) * 6
    return angle.cos(), angle.sin()


@pytest.mark.parametrize(("interleaved", "pairs"), [(False, 16), (True, 5)])
def test_rope(target, interleaved, pairs):
    both = turning(*angles(9, pairs), interleaved)
    x = torch.randn(2, 19, 3, 32).half().transpose(1, 2)
    compare(*both, x)
    compare(*both, x, torch.randint(9, (2, 3)))
    compare(*both, x, torch.randint(9, (3,)))
    compare(*both, x[0])
    compare(*both, x[:, :0])


def test_compiled(one_target):
    rope, definition = turning(*angles(32, 4))
    compare_compiled(
        lambda ids, weight: rope(kernels.embedding(ids, weight).view(2, -1, 3, 8)),
        lambda ids, weight: definition(weight[ids].view(2, -1, 3, 8)),
        lambda length: (torch.randint(7, (2, length)), torch.randn(7, 24)),
    )


def test_lengths_share_one_kernel(one_target):
    weight = torch.randn(7, 6)
    with compiles_at_most(1):
        for length in range(1, 101):
            x = kernels.embedding(torch.randint(7, (1, length)), weight).view(1, length, 1, 6)
            compare(*turning(*angles(length, 3)), x, gradients=False)


def test_wrong_arguments(capfd):
    x, table, ids = torch.ones(3, 2, 8), torch.ones(4, 4), torch.tensor([0, 4, 1])
    refuses("input has dtype torch.float32", kernels.embedding, x, table)
    refuses("padding_idx is 4, but must be from -4 to 3", kernels.embedding, ids, table, 4)
    refuses("x has 3 tokens, but cos has only 2 rows", kernels.rope, x, table[:2], table[:2])
    refuses("the number of columns of cos", kernels.rope, x[..., :4], table, table)
    refuses("positions has shape (2), but must have (3)", kernels.rope, x, table, table, ids[:2])
    refuses("cos requires a gradient", kernels.rope, x, table.clone().requires_grad_(), table)
    traps("input has an index that is no row of weight", capfd, kernels.embedding, ids, table)
    traps("positions has an entry that is no row of cos", capfd, kernels.rope, x, table, table, ids)

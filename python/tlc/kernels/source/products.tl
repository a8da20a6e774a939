# What the kernels of linear layers share: a step along K, and the split of K among blocks.
import tilelang.language as T


@T.macro
def multiply_add(a, b, sums, transpose_A=False, transpose_B=False):
    if a.dtype == T.float32:
        # Tensor cores would round float32 to 10 bits of fraction, which PyTorch does not.
        for i, j in T.Parallel(*sums.shape):
            for k in T.serial(a.shape[0 if transpose_A else 1]):
                left = a[k, i] if transpose_A else a[i, k]
                sums[i, j] += left * (b[j, k] if transpose_B else b[k, j])
    else:
        T.gemm(a, b, sums, transpose_A=transpose_A, transpose_B=transpose_B)


def share_of(steps, split, splits):
    """The range of steps that is one block's, when `splits` blocks share them."""
    return steps * split // splits, steps * (split + 1) // splits


# If several blocks share each tile, they leave their sums in Parts[splits, M, N]. This launch adds
# those up, in a fixed order, and hands each total to `store`. With one block a tile it is empty.
@T.macro
def add_parts(Parts, store, block=512, threads=128):
    splits, M, N = Parts.shape
    with T.Kernel(M * T.min(splits - 1, 1), T.ceildiv(N, block), threads=threads) as (row, by):
        totals = T.alloc_fragment((block,), T.float32)
        T.clear(totals)
        for first in T.serial(0, splits, 4):
            for j in T.Parallel(block):
                totals[j] += sum([Parts[first + s, row, by * block + j] for s in range(4)])
        for j in T.Parallel(block):
            store(row, by * block + j, totals[j])

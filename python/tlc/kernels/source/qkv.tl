# All that a step of decoding does before attention, in one launch: the norm, the projection, the
# rotation of queries and keys, and the append of keys and values to their caches.
#
# The rows of W are the heads of Q, then of K, then of V. A rotated pair is two neighbouring columns
# of the product, so one block has both.
import tilelang
import tilelang.language as T
from attention import strided
from few_rows import blocks_of, products


@tilelang.jit
def project_qkv(X, Gain, W, Bias, Cos, Sin, Positions, Slots, Q, K, V, eps: T.float32, tilings, dtypes):
    N, features, heads, kv_heads = T.const("N, features, heads, kv_heads")
    dim, half, page_size = T.const("dim, half, page_size")
    M, angles, pages, x_stride, w_stride = T.dynamic("M, angles, pages, x_stride, w_stride")
    dtype = dtypes["X"]
    X: T.StridedTensor((M, features), (x_stride, 1), dtype)
    Gain: T.Tensor((features,), dtype)
    W: T.StridedTensor((N, features), (w_stride, 1), dtype)
    Bias: T.Tensor((N,), dtypes.get("Bias", T.float32))
    Cos: T.Tensor((angles, half), dtypes["Cos"])
    Sin: T.Tensor((angles, half), dtypes["Sin"])
    Positions: T.Tensor((M, 1), dtypes["Positions"])
    Slots: T.Tensor((M, 1), dtypes["Slots"])
    Q: T.Tensor((M, heads, dim), dtype)
    K: strided("K", (pages, page_size, kv_heads, dim), dtypes)
    V: strided("V", (pages, page_size, kv_heads, dim), dtypes)

    @T.macro
    def store_pair(token, n, x, y, position, slot):
        head, j = n // dim, n % dim
        cos, sin = Cos[position, j // 2], Sin[position, j // 2]
        turned = x * cos - y * sin, y * cos + x * sin
        turned = [T.Select(j < 2 * half, new, old) for new, old in zip(turned, (x, y))]
        page, entry = slot // page_size, slot % page_size  # A negative page is outside.
        if head < heads:
            Q[token, head, j], Q[token, head, j + 1] = turned
        elif head < heads + kv_heads:
            K[page, entry, head - heads, j], K[page, entry, head - heads, j + 1] = turned
        else:
            v_head = head - heads - kv_heads
            V[page, entry, v_head, j], V[page, entry, v_head, j + 1] = x, y

    for tiling in tilings:
        block_M, block_N = tiling["block_M"], tiling["block_N"]
        with T.Kernel(blocks_of(tiling, tilings, M, N), threads=tiling["threads"]) as bx:
            # These are not used until the end, since they may queue for microseconds behind the weights.
            positions = T.alloc_fragment((block_M,), dtypes["Positions"])
            slots = T.alloc_fragment((block_M,), dtypes["Slots"])
            for i in T.Parallel(block_M):
                positions[i], slots[i] = Positions[i, 0], Slots[i, 0]

            product, = products(X, Gain if "Gain" in dtypes else None, eps, [W], bx * block_N, **tiling)

            for i in T.Parallel(block_M):
                assert 0 <= positions[i] < angles, \
                    "project_qkv: positions has an entry that is no row of cos and sin"
                assert slots[i] < pages * page_size, \
                    "project_qkv: slots has an entry past the cache's end"
            for i, pair in T.Parallel(block_M, block_N // 2):
                n = bx * block_N + 2 * pair
                x, y = [product(i, 2 * pair + e) + (Bias[n + e] if "Bias" in dtypes else 0) for e in (0, 1)]
                store_pair(i, n, x, y, positions[i], slots[i] if i < M else -1)

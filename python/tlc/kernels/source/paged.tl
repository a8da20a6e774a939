# A cache of keys and values in pages, [pages, page_size, kv_heads, dim]. Token t of an item is in
# page Table[item, t // page_size, 0].
#
# What lies past an item's length is never read, since a weight of 0 would not hide a NaN. If each
# tile is within one page (`boxed`), it is one box of the cache, which the TMA can load. The last tile
# is then moved back to end at the length, and what it repeats is masked. Otherwise a tile is gathered
# row by row.
import tilelang
import tilelang.language as T
from attention import FAST_MATH, strided
from online_softmax import LOG2_E, start_rows, weigh
from products import share_of

MERGED_AT_ONCE = 32


# Attention of the queries in the tile `q` to tiles `first` to `last` of an item's tokens, which are
# counted from the token `start`. Row i sees token t if sees(i, t).
@T.macro
def attend(q, K, V, Table, item, kv_head, start, length, first, last, sees, scale, boxed, block_N,
           num_stages, eviction_policy=None):
    (rows, width), page_size = q.shape, K.shape[1]
    k, v = [T.alloc_shared((block_N, width), q.dtype) for _ in range(2)]
    scores = T.alloc_fragment((rows, block_N), T.float32)
    weights = T.alloc_fragment((rows, block_N), q.dtype)

    @T.macro
    def load(Cache, tile, key, moved):
        if boxed:
            page, slot = T.int32(Table[item, key // page_size, 0]), key % page_size - moved
            T.copy(Cache[page, slot : slot + block_N, kv_head, 0:width], tile,
                   eviction_policy=eviction_policy)
        else:
            for i, j in T.Parallel(block_N, width):
                page, slot = Table[item, (key + i) // page_size, 0], (key + i) % page_size
                tile[i, j] = Cache[page, slot, kv_head, j] if key + i < length else 0

    peak, total, sums = start_rows(rows, width, T.min_value(T.float32))
    for step in T.Pipelined(first, last, num_stages=num_stages):
        key = step * block_N + (0 if boxed else start)
        moved = T.max(key + block_N - length, 0) if boxed else 0
        load(K, k, key, moved)
        T.gemm(q, k, scores, transpose_B=True, clear_accum=True)
        for i, j in T.Parallel(rows, block_N):
            exists = moved <= j if boxed else key + j < length
            score = scores[i, j] * (scale * LOG2_E)
            scores[i, j] = score if T.And(exists, sees(i, key - moved + j)) else -T.infinity(T.float32)
        weigh(scores, weights, peak, total, sums, 1)
        load(V, v, key, moved)
        T.gemm(weights, v, sums)
    return peak, total, sums


# Checks an item's length, and the pages that hold its tokens from `begin` up to `end`.
@T.macro
def check_pages(function, K, Table, Lengths, item, begin, end):
    pages, page_size = K.shape[:2]
    assert 0 <= Lengths[item] <= Table.shape[1] * page_size, \
        f"{function}: lengths has an entry that is negative, or more than block_table holds"
    last = T.ceildiv(end, page_size) if begin < end else 0
    for first in T.serial(begin // page_size, last, 128):
        for i in T.Parallel(128):
            assert first + i >= last or 0 <= Table[item, first + i, 0] < pages, \
                f"{function}: block_table has an entry that is no page of key_cache"


# Attention of one query for each item to the last `reach` of its Lengths[item] tokens. All query heads
# that share a head of the cache go through one gemm. If its keys are split among blocks, a second
# launch merges their results.
@tilelang.jit(pass_configs=FAST_MATH)
def decode(Q, K, V, Table, Lengths, O, Peaks, Totals, Sums, reach: T.int32, scale: T.float32, boxed,
           block_H, block_N, num_stages, threads, dtypes):
    kv_heads, group, dim, page_size = T.const("kv_heads, group, dim, page_size")
    batch, pages, columns, splits = T.dynamic("batch, pages, columns, splits")
    dtype, width = dtypes["Q"], T.align_up(dim, 16)
    Q: strided("Q", (batch, kv_heads, group, dim), dtypes)
    K: strided("K", (pages, page_size, kv_heads, dim), dtypes)
    V: strided("V", (pages, page_size, kv_heads, dim), dtypes)
    Table: T.Tensor((batch, columns, 1), dtypes["Table"])
    Lengths: T.Tensor((batch,), dtypes["Lengths"])
    O: T.Tensor((batch, kv_heads, group, dim), dtype)
    Peaks: T.Tensor((batch, kv_heads, splits, group), T.float32)
    Totals: T.Tensor((batch, kv_heads, splits, group), T.float32)
    Sums: T.Tensor((batch, kv_heads, splits, group, dim), T.float32)

    grid = batch * splits, kv_heads, T.ceildiv(group, block_H)
    with T.Kernel(*grid, threads=threads) as (bx, kv_head, bz):
        item, split, row = bx // splits, bx % splits, bz * block_H
        length = T.int32(T.clamp(Lengths[item], 0, columns * page_size))
        start = T.max(length - reach, 0)
        first, last = share_of(T.ceildiv(length - start, block_N), split, splits)
        begin, end = start + first * block_N, T.min(start + last * block_N, length)
        check_pages("paged_attention", K, Table, Lengths, item, begin, end)
        q = T.alloc_shared((block_H, width), dtype)
        T.copy(Q[item, kv_head, row, 0], q)
        peak, total, sums = attend(q, K, V, Table, item, kv_head, start, length, first, last,
                                   lambda i, token: True, scale, boxed, block_N, num_stages,
                                   "evict_first")
        if splits == 1:
            for i, j in T.Parallel(block_H, width):
                O[item, kv_head, row + i, j] = 0 if total[i] == 0 else sums[i, j] / total[i]
        else:
            T.copy(peak, Peaks[item, kv_head, split, row])
            T.copy(total, Totals[item, kv_head, split, row])
            T.copy(sums, Sums[item, kv_head, split, row, 0])

    # The time goes on waiting for memory, so many parts are loaded before any is used.
    with T.Kernel(batch * T.min(splits - 1, 1), kv_heads, group, threads=128) as (item, kv_head, i):
        for j in T.Parallel(dim):
            highest = T.alloc_var(T.float32, T.min_value(T.float32))
            whole, merged = T.alloc_var(T.float32), T.alloc_var(T.float32)
            for first in T.serial(0, splits, MERGED_AT_ONCE):
                parts = [(item, kv_head, first + s, i) for s in range(MERGED_AT_ONCE)]
                peaks = [T.Select(at[2] < splits, Peaks[at], highest) for at in parts]
                totals, terms = [Totals[at] for at in parts], [Sums[(*at, j)] for at in parts]
                top = max(highest, *peaks)
                shrink = [T.exp2(peak - top) for peak in (highest, *peaks)]
                whole = sum([s * each for s, each in zip(shrink, (whole, *totals))])
                merged = sum([s * each for s, each in zip(shrink, (merged, *terms))])
                highest = top
            O[item, kv_head, i, j] = 0 if whole == 0 else merged / whole


# Item s has the queries Starts[s] to Starts[s + 1], which are the last of its Lengths[s] tokens. Each
# sees the `reach` tokens that end with its own.
@tilelang.jit(pass_configs=FAST_MATH)
def prefill(Q, K, V, Table, Lengths, Starts, O, max_q: T.int32, reach: T.int32, scale: T.float32,
            boxed, block_M, block_N, num_stages, threads, dtypes):
    heads, kv_heads, dim, page_size = T.const("heads, kv_heads, dim, page_size")
    tokens, batch, pages, columns = T.dynamic("tokens, batch, pages, columns")
    dtype, width = dtypes["Q"], T.align_up(dim, 16)
    Q: T.StridedTensor((tokens, heads, dim), (*T.dynamic("q_stride, q_head_stride"), 1), dtype)
    K: strided("K", (pages, page_size, kv_heads, dim), dtypes)
    V: strided("V", (pages, page_size, kv_heads, dim), dtypes)
    Table: T.Tensor((batch, columns, 1), dtypes["Table"])
    Lengths: T.Tensor((batch,), dtypes["Lengths"])
    Starts: T.Tensor((batch + 1,), dtypes["Starts"])
    O: T.Tensor((tokens, heads, dim), dtype)

    def span(item):
        """The item's first query, its number of queries and of tokens, and the first that is seen."""
        offset, count = T.int32(Starts[item]), T.int32(Starts[item + 1] - Starts[item])
        length = T.int32(Lengths[item])
        return offset, count, length, T.max(length - count - reach + 1, 0)

    # An assertion makes ptxas run a kernel's wgmmas one at a time, so these have their own launch. It
    # also clears the tokens that are in no item.
    with T.Kernel(batch, threads=128) as item:
        offset, count, length, start = span(item)
        assert 0 <= Starts[item] <= Starts[item + 1] <= tokens, \
            "paged_prefill_attention: cu_seq_q must not fall, nor leave query"
        assert count <= max_q, "paged_prefill_attention: an item has more queries than max_q"
        check_pages("paged_prefill_attention", K, Table, Lengths, item, start,
                    length if count > 0 else 0)
        assert count <= length, "paged_prefill_attention: an item has more queries than its length"
        before, after = T.Select(item == 0, offset, 0), T.Select(item == batch - 1, offset + count, tokens)
        for i, head, j in T.Parallel(before + tokens - after, heads, dim):
            O[T.Select(i < before, i, i - before + after), head, j] = 0

    # Later queries see more tokens, so their blocks go first, and the short ones fill the gaps.
    tiles = T.ceildiv(max_q, block_M)
    with T.Kernel(batch * tiles * heads, threads=threads) as bx:
        item, head = bx // heads // tiles, bx % heads
        row = (tiles - 1 - bx // heads % tiles) * block_M
        offset, count, length, start = span(item)
        q = T.alloc_shared((block_M, width), dtype)
        if row < count:
            at = T.max(offset + row, 0)  # The TMA stores only to rows that cannot be negative.
            position = length - count + row

            def sees(i, token):
                is_past = token <= position + i
                return is_past if boxed else T.And(is_past, position + i - reach < token)

            first = 0 if boxed else T.max(position - reach + 1 - start, 0) // block_N
            last = T.ceildiv(T.min(position + block_M, length) - start, block_N)
            T.copy(Q[at : at + block_M, head, 0:width], q)
            _, total, sums = attend(q, K, V, Table, item, head // (heads // kv_heads), start, length,
                                    first, last, sees, scale, boxed, block_N, num_stages)
            for i in T.Parallel(block_M):
                total[i] = 1 / total[i]
            for i, j in T.Parallel(block_M, width):
                if row + i < count:
                    O[at + i, head, j] = sums[i, j] * total[i]


# Writes each token of Key and Value to its slot of the caches K and V, unless the slot is negative.
@tilelang.jit
def append(K, V, Key, Value, Slots, function, threads, dtypes):
    kv_heads, dim, page_size, k_step, v_step = T.const("kv_heads, dim, page_size, k_step, v_step")
    tokens, pages = T.dynamic("tokens, pages")
    K: strided("K", (pages, page_size, kv_heads, dim), dtypes, k_step)
    V: strided("V", (pages, page_size, kv_heads, dim), dtypes, v_step)
    Key: strided("Key", (tokens, kv_heads, dim), dtypes)
    Value: strided("Value", (tokens, kv_heads, dim), dtypes)
    Slots: T.Tensor((tokens,), dtypes["Slots"])
    with T.Kernel(tokens, threads=threads) as token:
        slot = Slots[token]
        assert slot < pages * page_size, f"{function}: slots has an entry past the cache's end"
        if slot >= 0:
            for head, j in T.Parallel(kv_heads, dim):
                K[slot // page_size, slot % page_size, head, j] = Key[token, head, j]
                V[slot // page_size, slot % page_size, head, j] = Value[token, head, j]

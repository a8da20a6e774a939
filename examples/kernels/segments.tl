# Rows that come in segments of any length, end to end: segment s is rows Starts[s] to Starts[s + 1].
# Tiles must not straddle segments, and the grid must be known without reading Starts.
import tilelang.language as T


def count_blocks(Starts, rows, tile):
    """Enough even if every segment ends in a part of a tile."""
    return rows // tile + Starts.shape[0] - 1


def find_tile(Starts, block, tile):
    """The block's segment, that segment's first row and its end, and the block's first row.

    Blocks that are left over get a row at or past the end.
    """
    segment = first_block = blocks = 0
    for s in list(range(1, Starts.shape[0] - 1)):
        blocks += T.ceildiv(Starts[s] - Starts[s - 1], tile)
        segment = T.Select(blocks <= block, s, segment)
        first_block = T.Select(blocks <= block, blocks, first_block)
    start, end = Starts[segment], Starts[segment + 1]
    # The TMA stores only to rows that are known not to be negative.
    return segment, start, end, T.max(start + (block - first_block) * tile, 0)

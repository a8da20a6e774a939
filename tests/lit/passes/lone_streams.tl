# RUN: tlc %s --arch sm_80 -D blocks=8 --emit plan | FileCheck %s --check-prefix ALONE
# RUN: tlc %s --arch sm_80 -D blocks=1024 --emit plan | FileCheck %s --check-prefix MANY
# RUN: tlc %s --arch sm_80 -D blocks=8 | FileCheck %s --check-prefix BOOLS
# RUN: tlc run %s --device sim --arch sm_80 -D blocks=2 --check
import tilelang
import tilelang.language as T


# Only its own loads ahead can cover the latency of a block that has its SM to itself.
# ALONE: tile is loaded ahead with cp.async; 4 stages
# MANY: tile is loaded ahead with cp.async; 2 stages
# A thread's four bools are read together.
# BOOLS: .entry
# BOOLS-NOT: ld.global{{.*}}u8
@tilelang.jit
def masked_sums(X, Keep, blocks):
    X: T.Tensor((blocks, 16, 512), T.float32)
    Keep: T.Tensor((512,), T.bool)
    Y = T.empty((blocks, 512), T.float32)
    with T.Kernel(blocks, threads=128) as block:
        tile, sums = T.alloc_shared((512,), T.float32), T.alloc_fragment((512,), T.float32)
        T.clear(sums)
        for k in T.Pipelined(16, num_stages=2):
            T.copy(X[block, k, :], tile)
            for i in T.Parallel(512):
                sums[i] += tile[i]
        for i in T.Parallel(512):
            Y[block, i] = T.if_then_else(Keep[i], sums[i], 0)
    return Y

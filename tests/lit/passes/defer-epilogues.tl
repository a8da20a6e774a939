# RUN: tlc opt %s --arch sm_90a --passes ..defer-epilogues | FileCheck %s
# RUN: tlc opt %s --arch sm_90a --passes ..defer-epilogues -D rows=512 | FileCheck %s --check-prefix ONE_WAVE
# RUN: tlc %s --arch sm_90a -D rows=4096 -D ends_with_a_store=True | FileCheck %s --check-prefix AT_ONCE
import tilelang
import tilelang.language as T


# Four rounds stand under the gemms, none after them, and four after the last tile.
# CHECK: wgmma_commit
# CHECK-COUNT-4: tma_store
# CHECK-NOT: tma_store
# CHECK: wgmma_wait
# CHECK-NOT: tma_store
# CHECK: write @ahead
# CHECK: }
# CHECK-COUNT-4: tma_store
# CHECK-NOT: tma_store
# A store to another shared tile is no part of a round.
# AT_ONCE-COUNT-4: global.shared::cta.bulk_group
# AT_ONCE-NOT: global.shared::cta.bulk_group
# ONE_WAVE: wgmma_commit
# ONE_WAVE-NOT: tma_store
# ONE_WAVE: wgmma_wait
@tilelang.jit
def product(A, B, rows=4096, ends_with_a_store=False):
    A: T.Tensor((rows, 512), T.float16)
    B: T.Tensor((512, 4096), T.float16)
    C = T.empty((rows, 4096), T.float16)
    with T.Kernel(16, rows // 128, threads=256) as (x, y):
        a, b = T.alloc_shared((128, 64), T.float16), T.alloc_shared((64, 256), T.float16)
        sums = T.alloc_fragment((128, 256), T.float32)
        bias = T.alloc_shared((256,), T.float32)
        T.clear(sums)
        for k in T.Pipelined(8, num_stages=3):
            T.copy(A[y * 128, k * 64], a)
            T.copy(B[k * 64, x * 256], b)
            T.gemm(a, b, sums)
        if ends_with_a_store:
            T.copy(B[0, x * 256], bias)
            for i, j in T.Parallel(128, 256):
                sums[i, j] += bias[j]
            T.sync_threads()
        T.copy(sums, C[y * 128, x * 256])
        if ends_with_a_store:
            T.clear(bias)
    return C

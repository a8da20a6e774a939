# RUN: tlc opt %s --arch sm_90a --passes ..assign-gemms | FileCheck %s
# RUN: tlc %s --arch sm_90a --emit plan | FileCheck %s --check-prefix=PLAN
# RUN: tlc run %s --arch sm_90a --device sim --check
# The block cannot be handed a whole tile of scores, and a shallow gemm would gain nothing.
# RUN: tlc opt %s --arch sm_90a --passes ..assign-gemms -D keeps=True | FileCheck %s --check-prefix=BOTH
# RUN: tlc opt %s --arch sm_90a --passes ..assign-gemms -D depth=128 | FileCheck %s --check-prefix=BOTH
import tilelang
import tilelang.language as T


# CHECK: for 3
# CHECK: threads {count=128}
# CHECK-NEXT: gemm @q, @kv
# CHECK-NOT: threads
# CHECK: copy @s, @p
# CHECK-NEXT: copy @peak, @[[HANDED:.*]]
# CHECK: load f32 @[[HANDED]][
# CHECK: gemm @p, @kv
# PLAN: kv is loaded by the producer
# BOTH-NOT: threads {
@tilelang.jit
def latent(depth=256, keeps=False):
    @T.prim_func
    def main(
        Q: T.Tensor((5 * 64, depth), T.float16),
        KV: T.Tensor((192, depth), T.float16),
        O: T.Tensor((5 * 64, depth), T.float32),
        Peaks: T.Tensor((5 * 64,), T.float32),
        Scores: T.Tensor((5 * 64, 64), T.float32),
    ):
        with T.Kernel(5, threads=256) as block:
            q, kv = T.alloc_shared((64, depth), T.float16), T.alloc_shared((64, depth), T.float16)
            p, s = T.alloc_shared((64, 64), T.float16), T.alloc_fragment((64, 64), T.float32)
            peak, sums = T.alloc_fragment((64,), T.float32), T.alloc_fragment((64, depth), T.float32)
            T.copy(Q[block * 64, 0], q)
            T.clear(sums)
            T.fill(peak, 1)
            for step in T.Pipelined(3, num_stages=2):
                T.copy(KV[step * 64, 0], kv)
                T.gemm(q, kv, s, transpose_B=True, clear_accum=True)
                T.reduce_max(s, peak, dim=1, clear=False)
                for i, j in T.Parallel(64, 64):
                    s[i, j] /= peak[i]
                for i, j in T.Parallel(64, depth):
                    sums[i, j] /= peak[i]
                T.copy(s, p)
                T.gemm(p, kv, sums)
            T.copy(sums, O[block * 64, 0])
            T.copy(peak, Peaks[block * 64])
            if keeps:
                T.copy(s, Scores[block * 64, 0])

    return main

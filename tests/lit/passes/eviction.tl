# RUN: tlc %s --arch sm_90a | FileCheck %s
# RUN: tlc %s --arch sm_80 | not grep createpolicy
# RUN: tlc run %s --device sim --arch sm_90a --check
import tilelang
import tilelang.language as T


# The TMA's loads take their copies' policies, and only the one that streams is prefetched.
# CHECK: cp.async.bulk.prefetch.tensor.2d
# CHECK-NOT: cp.async.bulk.prefetch
# CHECK: griddepcontrol.wait
# CHECK: createpolicy.fractional.L2::evict_first
# CHECK-NEXT: cp.async.bulk.tensor{{.*}}.L2::cache_hint {{.*}}, policy;
# CHECK: createpolicy.fractional.L2::evict_last
# CHECK-NEXT: cp.async.bulk.tensor{{.*}}.L2::cache_hint {{.*}}, policy;
@tilelang.jit
def stream(W, X, Y):
    W: T.Tensor((256, 512), T.float16)
    X: T.Tensor((16, 512), T.float16)
    Y: T.Tensor((256, 16), T.float32)
    with T.Kernel(2, threads=128) as bx:
        w = T.alloc_shared((128, 64), T.float16)
        x = T.alloc_shared((16, 64), T.float16)
        sums = T.alloc_fragment((128, 16), T.float32)
        T.clear(sums)
        for step in T.Pipelined(8, num_stages=8):
            T.copy(W[128 * bx, 64 * step], w, eviction_policy="evict_first")
            T.copy(X[0, 64 * step], x, eviction_policy="evict_last")
            T.gemm(w, x, sums, transpose_B=True)
        T.copy(sums, Y[128 * bx, 0])

# A loop of four gemms, as in attention's backward pass.
# RUN: tlc opt %s --arch sm_90a --passes ..sink-gemms | FileCheck %s --check-prefix=SINK
# RUN: tlc opt %s --arch sm_90a --passes ..sink-gemms -D reuses_p=True | FileCheck %s --check-prefix=STAY
# RUN: tlc opt %s --arch sm_90a --passes ..specialise-warps | FileCheck %s --check-prefix=RING
# RUN: tlc run %s --arch sm_90a --device sim --check
# RUN: tlc run %s --arch sm_90a --device sim --check -D reuses_p=True
import tilelang
import tilelang.language as T


# SINK: gemm @ds, @k{{.*}}, @dq
# SINK: gemm @p, @do{{.*}}, @dv
# SINK: atomic

# STAY: gemm @p, @do{{.*}}, @dv
# STAY: gemm @ds, @k{{.*}}, @dq

# RING: ring @q{{.*}}, @do{{.*}}, @peak
@tilelang.jit
def gradients(
    K: T.Tensor((128, 64), T.float16),
    Q: T.Tensor((192, 64), T.float16),
    dO: T.Tensor((192, 64), T.float16),
    Peak: T.Tensor((192,), T.float32),
    dQ: T.Tensor((192, 64), T.float32),
    reuses_p=False,
):
    dV = T.empty((128, 64), T.float32)
    with T.Kernel(1, threads=256):
        k, ds = T.alloc_shared((128, 64), T.float16), T.alloc_shared((128, 64), T.float16)
        q, do = T.alloc_shared((64, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        peak = T.alloc_shared((64,), T.float32)
        s, dp = T.alloc_fragment((128, 64), T.float32), T.alloc_fragment((128, 64), T.float32)
        p = T.alloc_fragment((128, 64), T.float16)
        dq, dv = T.alloc_fragment((64, 64), T.float32), T.alloc_fragment((128, 64), T.float32)
        T.copy(K, k)
        T.clear(dv)
        for step in T.Pipelined(3, num_stages=2):
            T.copy(Q[step * 64, 0], q)
            T.copy(dO[step * 64, 0], do)
            T.copy(Peak[step * 64], peak)
            T.gemm(k, q, s, transpose_B=True, clear_accum=True)
            T.gemm(k, do, dp, transpose_B=True, clear_accum=True)
            for j, i in T.Parallel(128, 64):
                p[j, i] = s[j, i] - peak[i]
            T.gemm(p, do, dv)
            if reuses_p:
                T.copy(dp, p)
            for j, i in T.Parallel(128, 64):
                ds[j, i] = p[j, i] * dp[j, i] / 64
            T.gemm(ds, k, dq, transpose_A=True, clear_accum=True)
            T.atomic_add(dQ[step * 64, 0], dq)
        T.copy(dv, dV)
    return dV

# Two stages of K and V leave room for one tile of weights, and for no slabs.
# RUN: tlc %s --arch sm_90a | FileCheck %s --implicit-check-not=O_slabs
# RUN: tlc %s --arch sm_90a -D gathers=True | FileCheck %s --check-prefix=GATHER
# RUN: tlc run %s --arch sm_90a --device sim --check
# RUN: tlc run %s --arch sm_90a --device sim --check -D gathers=True
import tilelang
import tilelang.language as T


# CHECK: "name": "kv", "dtype": "float16", "shape": [2, 64, 576]
# GATHER-DAG: "name": "kv", "dtype": "float16", "shape": [2, 64, 576]
# GATHER-DAG: "name": "weights", "dtype": "float16", "shape": [64, 64]
@tilelang.jit
def latent(Q: T.Tensor((64, 576), T.float16), KV: T.Tensor((192, 576), T.float16), gathers=False):
    O = T.empty((64, 512), T.float16)
    with T.Kernel(1, threads=256):
        q = T.alloc_shared((64, 576), T.float16)
        kv = T.alloc_shared((64, 576), T.float16)
        weights = T.alloc_shared((64, 64), T.float16)
        scores = T.alloc_fragment((64, 64), T.float32)
        sums = T.alloc_fragment((64, 512), T.float32)
        T.copy(Q, q)
        T.clear(sums)
        for step in T.Pipelined(3, num_stages=2):
            if gathers:
                for i, j in T.Parallel(64, 576):
                    kv[i, j] = KV[(step * 64 + i) * 5 % 192, j]
            else:
                T.copy(KV[step * 64, 0], kv)
            T.gemm(q, kv, scores, transpose_B=True, clear_accum=True, policy=T.GemmWarpPolicy.FullCol)
            T.copy(scores, weights)
            T.gemm(weights, kv[:, :512], sums, policy=T.GemmWarpPolicy.FullCol)
        T.copy(sums, O)
    return O

# RUN: tlc opt %s --passes ..privatise-tiles | FileCheck %s
# RUN: tlc opt %s --passes ..privatise-tiles -D edit=neighbour | FileCheck %s --check-prefix KEPT
# RUN: tlc opt %s --passes ..privatise-tiles -D edit=reloaded | FileCheck %s --check-prefix KEPT
# RUN: tlc opt %s --passes ..privatise-tiles -D width=4096 | FileCheck %s --check-prefix KEPT
# RUN: tlc %s --arch sm_90a | FileCheck %s --check-prefix PTX --implicit-check-not bar.sync
# RUN: tlc run %s --device sim --arch sm_90a --check
import tilelang
import tilelang.language as T


# CHECK: alloc @sums: fragment
# KEPT: alloc @sums: shared
# With no barrier in the loop, many iterations' loads can be in flight.
# PTX-COUNT-32: ld.global
@tilelang.jit
def running_sums(X, width=16, edit="none"):
    X: T.Tensor((64, width), T.float32)
    Y = T.empty((64, width), T.float32)
    with T.Kernel(1, threads=128):
        sums = T.alloc_shared((width,), T.float32)
        T.clear(sums)
        for row in T.serial(64):
            for j in T.Parallel(width):
                sums[j] = X[row, j] if edit == "reloaded" else sums[j] + X[row, j]
            for j in T.Parallel(width):
                Y[row, j] = sums[width - 1 - j if edit == "neighbour" else j]
    return Y

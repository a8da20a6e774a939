# RUN: tlc %s --arch sm_90a -D rows=64 | FileCheck %s --check-prefix ALONE
# RUN: tlc %s --arch sm_90a -D rows=1024 | FileCheck %s --check-prefix SHARING
# RUN: tlc %s --arch sm_90a -D rows=65536 | FileCheck %s --check-prefix SHARING
# RUN: tlc %s --arch sm_90a -D rows=4096 | FileCheck %s --check-prefix UNTOLD
# RUN: tlc %s --arch sm_90a -D rows=1024 -D steps=1 | FileCheck %s --check-prefix UNTOLD
# RUN: tlc run %s --device sim --arch sm_90a -D rows=3 --check
import tilelang
import tilelang.language as T


# A block that has its SM to itself may use every register, and starts all of its loads at once.
# ALONE: .minnctapersm 2
# ALONE-COUNT-32: ld.global
# Among other blocks it starts fewer, but those too have their registers.
# SHARING: .minnctapersm 2
# SHARING-COUNT-8: ld.global
# SHARING-NOT: ld.global
# Where one block fewer may add a wave, or no loop waits for loads, the choice is left to ptxas.
# UNTOLD: .entry
# UNTOLD-NOT: .minnctapersm
@tilelang.jit
def column_sums(X, rows, steps=32):
    X: T.Tensor((rows, steps, 128), T.float32)
    Y = T.empty((rows, 128), T.float32)
    with T.Kernel(rows, threads=128) as row:
        column = T.get_thread_binding()
        total = T.alloc_var(T.float32, 0)
        for k in T.serial(steps):
            total += X[row, k, column]
        Y[row, column] = total
    return Y

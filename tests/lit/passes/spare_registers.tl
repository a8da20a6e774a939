# RUN: tlc %s --arch sm_90a -D rows=64 | FileCheck %s --check-prefix ALONE
# RUN: tlc %s --arch sm_90a -D rows=1024 | FileCheck %s --check-prefix FEW
# RUN: tlc %s --arch sm_90a -D rows=65536 | FileCheck %s --check-prefix MANY
# RUN: tlc %s --arch sm_90a -D rows=1024 -D steps=1 | FileCheck %s --check-prefix MANY
# RUN: tlc run %s --device sim --arch sm_90a -D rows=3 --check
import tilelang
import tilelang.language as T


# A block that has its SM to itself may use every register, and starts all of its loads at once.
# ALONE: .minnctapersm 2
# ALONE-COUNT-32: ld.global
# FEW: .minnctapersm 2
# FEW-COUNT-8: ld.global
# FEW-NOT: ld.global
# Where blocks compete for registers, or no loop waits for loads, the choice is left to ptxas.
# MANY: .entry
# MANY-NOT: .minnctapersm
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

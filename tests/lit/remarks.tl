# Each slow path names the one precondition that failed.
#
# DEFINE: %{remarks} = tlc %s --arch sm_90a --remarks -o %t.ptx 2>&1
# RUN: %{remarks} -k product | FileCheck %s --allow-empty --check-prefix=FAST
# FAST-NOT: remark
#
# RUN: %{remarks} -k product -D m=32 | FileCheck %s --check-prefix=SHORT
# SHORT: remark: this gemm does not use wgmma: M is no multiple of 64
# RUN: %{remarks} -k product -D threads=64 | FileCheck %s --check-prefix=THREADS
# THREADS: remark: this gemm does not use wgmma: the threads are no multiple of 128
# RUN: %{remarks} -k product -D dtype=float8_e4m3fn -D stored=float8_e4m3fn | FileCheck %s --check-prefix=WIDE
# WIDE: remark: this gemm does not use wgmma: only 16-bit operands may have M or N as their last
# RUN: %{remarks} -k product -D m=20 | FileCheck %s --check-prefix=SCALAR
# SCALAR: remark: this gemm runs without tensor cores: M is no multiple of 16
# RUN: %{remarks} -k product -D m=16 -D threads=96 | FileCheck %s --check-prefix=IDLE
# IDLE: remark: only 2 of the 3 warps divide this gemm's 1 by 8 blocks
#
# RUN: %{remarks} -k product -D stored=float32 | FileCheck %s --check-prefix=CONVERTS
# CONVERTS: remark: this copy does not use the TMA: it converts its elements
# RUN: %{remarks} -k product -D K=250 | FileCheck %s --check-prefix=ROWS
# ROWS: remark: this copy does not use the TMA: its tensor's rows may not start on 16 bytes
# RUN: %{remarks} -k product -D shift=3 | FileCheck %s --check-prefix=COLUMN
# COLUMN: remark: this copy does not use the TMA: its first column may not lie on 16 bytes
#
# RUN: %{remarks} -k total -D twist=again | FileCheck %s --check-prefix=AGAIN
# AGAIN: remark: this load is not prefetched: another copy loads the same tile
# RUN: %{remarks} -k total -D twist=after | FileCheck %s --check-prefix=AFTER
# AFTER: remark: this load is not prefetched: its tile is also used outside this loop or branch
# RUN: %{remarks} -k total -D twist=store | FileCheck %s --check-prefix=STORE
# STORE: remark: this load is not prefetched: the kernel may also write its source
# RUN: %{remarks} -k total -D twist=stop | FileCheck %s --check-prefix=STOP
# STOP: remark: this load is not prefetched: its loop has a break, a continue or a return
# RUN: %{remarks} -k total -D twist=chase | FileCheck %s --check-prefix=CHASE
# CHASE: remark: this load is not prefetched: its position or condition depends on what the loop does or waits for
#
# RUN: %{remarks} -k total -D twist=none | FileCheck %s --check-prefix=WARPS
# WARPS-NOT: prefetched
# WARPS: remark: 'sum' goes through shared memory here: the reduction spans threads that shuffles
import tilelang
import tilelang.language as T


@tilelang.jit
def product(A, B, m=64, K=256, threads=128, dtype=T.float16, stored=T.float16, shift=0):
    A: T.Tensor((m, K), stored)
    B: T.Tensor((K, 64), dtype)
    C = T.empty((m, 64), T.float32)
    with T.Kernel(1, threads=threads):
        a, b = T.alloc_shared((m, 64), dtype), T.alloc_shared((64, 64), dtype)
        c = T.alloc_fragment((m, 64), T.float32)
        T.clear(c)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[0, k * 64 + shift], a)
            T.copy(B[k * 64, 0], b)
            T.gemm(a, b, c)
        T.copy(c, C)
    return C


@tilelang.jit
def total(X: T.Tensor((8, 512), T.int32), Y: T.Tensor((9,), T.int32), twist):
    with T.Kernel(1):
        x, sum = T.alloc_shared((512,), T.int32), T.alloc_fragment((1,), T.int32)
        T.clear(sum)
        for k in T.Pipelined(8, num_stages=2):
            T.copy(X[sum[0] if twist == "chase" else k, :], x)
            if twist == "again" and Y[8] > 0:
                T.copy(X[0, :], x)
            T.reduce_sum(x, sum)
            Y[k] = sum[0]
            if twist == "store":
                X[0, 0] = 1
            if twist == "stop" and sum[0] == 0:
                break
        if twist == "after":
            Y[8] = x[0]

import tilelang
import tilelang.language as T


@tilelang.jit
def ranks(X, dims=(2, 3, 1)):
    n = T.dynamic("n")
    X: T.Tensor((2, 6, n), T.int32)
    with T.Kernel(n, 6, 2, threads=32, cluster_dims=dims) as (bx, by, bz):
        X[bz, by, bx] = T.block_rank_in_cluster()


# Each block sums the rows that its cluster has written to global memory.
@tilelang.jit
def through_memory(X):
    X: T.Tensor((8, 96), T.int32)
    Y = T.empty((8, 96), T.int32)
    with T.ClusterKernel(8, threads=64, cluster_dims=4) as block:
        for i in T.Parallel(96):
            X[block, i] *= 2
        T.cluster_arrive()  # written
        T.clear(Y[block, :])
        T.cluster_wait()  # visible
        for row in T.serial(4):
            for i in T.Parallel(96):
                Y[block, i] += X[block // 4 * 4 + row, 95 - i]
    return Y


# Rows go round a ring of four blocks, each of which adds its rank.
@tilelang.jit
def relay(X, columns=64):
    X: T.Tensor((8, 16, columns), T.float16)
    Y = T.empty((8, 16, columns), T.float16)
    with T.ClusterKernel(8, threads=64, cluster_dims=4) as block:
        held = T.alloc_shared((16, columns), T.float16)
        inbox = T.alloc_shared((16, columns), T.float16)
        full = T.alloc_cluster_barrier(1)
        empty = T.alloc_cluster_barrier(64)
        rank = T.block_rank_in_cluster()
        T.copy(X[block, :, :], held)
        for step in T.serial(3):
            T.mbarrier_wait_parity(empty, (step + 1) % 2)  # room
            T.copy_cluster(held, inbox, dst_block=(rank + 1) % 4, remote_barrier=full[0])
            T.mbarrier_wait_parity(full, step % 2)  # delivered
            for i, j in T.Parallel(16, columns):
                held[i, j] = inbox[i, j] + rank
            T.mbarrier_arrive(empty, cta_id=(rank + 3) % 4)  # taken
        T.copy(held, Y[block, :, :])
        T.cluster_sync()  # last
    return Y


# The two blocks of a cluster share each tile of B, through two stages.
@tilelang.jit
def paired_product(A, B):
    A: T.Tensor((256, 256), T.float16)
    B: T.Tensor((256, 64), T.float16)
    C = T.empty((256, 64), T.float32)
    with T.ClusterKernel(4, threads=256, cluster_dims=2) as block:
        a = T.alloc_shared((2, 64, 64), T.float16)
        b = T.alloc_shared((2, 64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        full = T.alloc_barrier([128, 128])
        empty = T.alloc_cluster_barrier([256, 256])
        with T.ws(1):
            for k in T.serial(4):
                T.mbarrier_wait_parity(empty[k % 2], (k // 2 + 1) % 2)  # free
                T.tma_copy(A[block * 64, k * 64], a[k % 2, :, :], barrier=full[k % 2])
                T.tma_copy(B[k * 64, 0], b[k % 2, :, :], barrier=full[k % 2], cluster_mask=0b11)
                T.mbarrier_arrive(full[k % 2])
        with T.ws(0):
            T.clear(sums)
            for k in T.serial(4):
                T.mbarrier_wait_parity(full[k % 2], k // 2 % 2)  # loaded
                T.gemm(a[k % 2, :, :], b[k % 2, :, :], sums)
                for peer in range(2):
                    T.mbarrier_arrive(empty[k % 2], cta_id=peer)
            T.copy(sums, C[block * 64, 0])
        T.cluster_sync()  # end
    return C


# The blocks of the mask get the tile that the lowest of them names, and the others their own.
@tilelang.jit
def broadcast(X, Starts, mask=0b1110):
    n = T.dynamic("n")
    X: T.Tensor((8, 8, n), T.float32)
    Starts: T.Tensor((3,), T.int32)
    Y = T.empty((8, 3, 8, 32), T.float32)
    with T.ClusterKernel(8, threads=64, cluster_dims=4) as block:
        tile = T.alloc_shared((8, 32), T.float32)
        for turn in T.serial(3):
            T.copy_cluster(X[block, 0, Starts[turn]], tile, cluster_mask=mask)
            T.copy(tile, Y[block, turn, :, :])
    return Y


# Each block multiplies by a matrix that its peer has stored into its shared memory.
@tilelang.jit
def swapped_product(A, B):
    A: T.Tensor((2, 64, 64), T.float16)
    B: T.Tensor((2, 64, 64), T.float16)
    C = T.empty((2, 64, 64), T.float32)
    with T.ClusterKernel(2, cluster_dims=2) as block:
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        T.copy(A[block, :, :], a)
        T.copy_cluster(B[block, :, :], b, dst_block=1 - block)
        T.cluster_sync()  # swapped
        T.gemm(a, b, sums, clear_accum=True)
        T.copy(sums, C[block, :, :])
    return C


@tilelang.jit
def plain_product(A, B, size=256):
    A: T.Tensor((size, 128), T.float16)
    B: T.Tensor((128, size), T.float16)
    C = T.empty((size, size), T.float32)
    with T.ClusterKernel(size // 64, size // 64, cluster_dims=(2, 1, 1)) as (bx, by):
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        T.use_swizzle(4)
        T.fill(sums, T.block_rank_in_cluster())
        for k in T.Pipelined(2, num_stages=2):
            T.copy(A[by * 64, k * 64], a)
            T.copy(B[k * 64, bx * 64], b)
            T.gemm(a, b, sums)
        T.copy(sums, C[by * 64, bx * 64])
    return C


@tilelang.jit
def swapped_codes(X, start=0, scope="shared"):
    X: T.Tensor((2, 8, 64), T.int4)
    Y = T.empty((2, 8, 32), T.int32)
    with T.ClusterKernel(2, threads=64, cluster_dims=2) as block:
        own, inbox = T.alloc_buffer((8, 32), T.int4, scope=scope), T.alloc_shared((8, 48), T.int4)
        T.copy(X[block, 0, 3], own)
        T.copy_cluster(own, inbox[0, start], dst_block=1 - block)
        T.cluster_sync()
        T.copy(inbox[:, start : start + 32], Y[block, :, :])
    return Y


# Each block squares its own tile, and then the one that its peer has put in the same place.
@tilelang.jit
def swapped_operands(A):
    A: T.Tensor((2, 64, 64), T.float16)
    Y = T.empty((2, 64, 64), T.float32)
    with T.ClusterKernel(2, threads=128, cluster_dims=2) as block:
        a, own = T.alloc_shared((64, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        T.copy(A[block, :, :], a)
        T.copy(A[block, :, :], own)
        T.gemm(a, a, sums, clear_accum=True)
        T.cluster_sync()
        T.copy_cluster(own, a, dst_block=1 - block)
        T.cluster_sync()
        T.gemm(a, a, sums)
        T.copy(sums, Y[block, :, :])
    return Y

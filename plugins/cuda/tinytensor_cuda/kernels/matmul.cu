// The matrix product for what cuBLAS does not take: integers, and sizes beyond 32 bits.
#include "common.cuh"

constexpr int SIDE = 16;  // a block makes a square of SIDE * SIDE results

template <class T>
struct Matrix {
    T* data;
    i64 row_stride, column_stride;
    T& at(i64 offset, i64 row, i64 column) const {
        return data[offset + row * row_stride + column * column_stride];
    }
};

template <class T, class L>
__global__ void __launch_bounds__(BLOCK) matmul(
    L batch, i64 rows, i64 columns, i64 inner,
    Matrix<T> out, Matrix<const T> first, Matrix<const T> second
) {
    using Sum = Total<T>;
    __shared__ Sum left[SIDE][SIDE], right[SIDE][SIDE];
    u32 across = (columns + SIDE - 1) / SIDE, down = (rows + SIDE - 1) / SIDE;
    u32 x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    i64 column = i64(blockIdx.x % across) * SIDE + x;
    i64 row = i64(blockIdx.x / across % down) * SIDE + y;
    auto at = batch.locate(blockIdx.x / across / down);
    Sum sum = 0;
    for (i64 k = 0; k < inner; k += SIDE) {
        bool has_left = row < rows && k + x < inner, has_right = column < columns && k + y < inner;
        left[y][x] = has_left ? convert<Sum>(first.at(at.of[1], row, k + x)) : Sum(0);
        right[y][x] = has_right ? convert<Sum>(second.at(at.of[2], k + y, column)) : Sum(0);
        __syncthreads();
        for (int i = 0; i < SIDE; i++) sum = sum + left[y][i] * right[i][x];
        __syncthreads();
    }
    if (row < rows && column < columns) out.at(at.of[0], row, column) = convert<T>(sum);
}

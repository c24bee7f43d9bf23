// For kernels that make several passes over each row of a matrix; `fused/rows.py` launches them.
// A short row gets one warp, and shares its block with other rows. A long one gets a whole block.
#pragma once
#include "folds.cuh"

inline i64 row_number() { return i64(blockIdx.x) * blockDim.y + threadIdx.y; }

// `visit(i)` for this thread's share of a row.
template <class Visit>
void along_row(u32 length, Visit visit) {
#pragma unroll 4
    for (u32 i = threadIdx.x; i < length; i += blockDim.x) visit(i);
}

// All threads of a row must call it, and all get the result.
template <class Fold, class T>
T fold_row(T value) {
    return blockDim.x == WARP ? fold_warp<Fold>(value) : fold_block<Fold>(value);
}

template <class T, class Term>
T sum_row(u32 length, Term term) {
    T total = 0;
    along_row(length, [&](u32 i) { total += term(i); });
    return fold_row<Sum>(total);
}

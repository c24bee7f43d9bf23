// A stable sort of lines: a bitonic network orders each tile, and then runs are merged in pairs.
// What is sorted is a key and the item's position, so no two entries are equal.
#include "common.cuh"

constexpr u32 TILE = 2048, SORT_BLOCK = 512;  // as in sorting.py

template <class T> using Key = Either<sizeof(T) == 8, u64, u32>;

// An unsigned number in the order of the values, with NaN last and -0 equal to 0.
template <class T>
Key<T> key_of(T item) {
    constexpr Key<T> sign = Key<T>(1) << (8 * sizeof(Key<T>) - 1);
    Compute<T> value = widen(item);
    if constexpr (is_integer<T>) {
        return Key<T>(value) ^ sign;
    } else {
        Key<T> bits;
        memcpy(&bits, &value, sizeof(bits));
        return value != value ? ~Key<T>(0) : value == 0 ? sign : bits & sign ? ~bits : bits | sign;
    }
}

template <class K>
struct alignas(2 * sizeof(K)) Entry {
    K key;
    u32 position;
    bool operator<(Entry other) const {
        return key < other.key || (key == other.key && position < other.position);
    }
};

// The three tensors, in the order of the layout, and their strides along a line.
template <class T>
struct Tensors {
    i64* indices;
    T* values;
    const T* input;
    i64 indices_stride, values_stride, input_stride;

    template <class Offsets>
    T read(Offsets at, u32 position) const { return input[at.of[2] + position * input_stride]; }

    template <class Offsets>
    void write(Offsets at, u32 rank, u32 position) const {
        indices[at.of[0] + rank * indices_stride] = position;
        values[at.of[1] + rank * values_stride] = read(at, position);
    }
};

// Lines are padded to whole runs of `run` entries, a power of two, and a tile holds TILE / run of
// those. If a line is one run, the result is final and there is no `sorted`.
template <class T, class L>
__global__ void __launch_bounds__(SORT_BLOCK) sort_tiles(
    L lines, Tensors<T> tensors, u32 length, u32 run, u32 descending, Entry<Key<T>>* sorted
) {
    __shared__ Entry<Key<T>> entries[TILE];
    u32 runs = (length + run - 1) / run;
    u64 first_line = u64(blockIdx.x / runs) * (TILE / run);
    u32 start = blockIdx.x % runs * run;
    u32 used = smaller<u64>(TILE / run, lines.count - first_line) * run;

    for (u32 i = threadIdx.x; i < used; i += SORT_BLOCK) {
        u32 position = start + i % run;
        Key<T> key = ~Key<T>(0);
        if (position < length) {
            key = key_of(tensors.read(lines.locate(first_line + i / run), position));
            if (descending) key = ~key;
        }
        entries[i] = {key, position};
    }
    __syncthreads();
    // The first step of each merge mirrors the upper half, so that every comparison goes upwards.
    for (u32 size = 2; size <= run; size *= 2) {
        for (u32 distance = size / 2; distance; distance /= 2) {
            for (u32 pair = threadIdx.x; pair < used / 2; pair += SORT_BLOCK) {
                u32 low = 2 * pair - (pair & (distance - 1));
                u32 high = low ^ (2 * distance == size ? size - 1 : distance);
                Entry<Key<T>> a = entries[low], b = entries[high];
                if (b < a) entries[low] = b, entries[high] = a;
            }
            __syncthreads();
        }
    }
    for (u32 i = threadIdx.x; i < used; i += SORT_BLOCK) {
        u64 line = first_line + i / run;
        u32 rank = start + i % run;
        if (rank >= length) continue;
        if (sorted) sorted[line * length + rank] = entries[i];
        else tensors.write(lines.locate(line), rank, entries[i].position);
    }
}

// Each entry finds its rank in the neighbouring run by bisection. The last merge has no `merged`.
template <class T, class L>
__global__ void __launch_bounds__(BLOCK) merge_runs(
    L lines, Tensors<T> tensors, u32 length, u32 run,
    const Entry<Key<T>>* sorted, Entry<Key<T>>* merged
) {
    u32 blocks = (length + BLOCK - 1) / BLOCK, place = blockIdx.x % blocks * BLOCK + threadIdx.x;
    u64 line = blockIdx.x / blocks;
    if (place >= length) return;
    sorted += line * length;
    Entry<Key<T>> entry = sorted[place];
    u32 own = place & ~(run - 1), other = own ^ run;
    u32 low = other, high = smaller(other + run, length);
    while (low < high) {
        u32 middle = low + (high - low) / 2;
        if (sorted[middle] < entry) low = middle + 1;
        else high = middle;
    }
    u32 rank = (own & other) + (place - own) + (low - other);
    if (merged) merged[line * length + rank] = entry;
    else tensors.write(lines.locate(line), rank, entry.position);
}

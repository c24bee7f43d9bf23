// Reductions and scans. Each works on lines: the elements behind one result or running total.
#include "folds.cuh"

// A block takes BLOCK / lanes lines, with `lanes` threads on each. Neighbouring threads lie `along`
// a line if its elements are neighbours in memory, and otherwise across lines. A long line is cut
// into gridDim.y parts.
struct Team {
    u32 lane, step;  // `step` leads from a thread to the next lane of its line
    u64 line;

    Team(u32 lanes, bool along) {
        u32 lines = BLOCK / lanes;
        lane = along ? threadIdx.x % lanes : threadIdx.x / lines;
        step = along ? 1 : lines;
        line = u64(blockIdx.x) * lines + (along ? threadIdx.x / lanes : threadIdx.x % lines);
    }
};

// A reduction to a value. Items become `Out` first, as the interface asks.
template <class Fold, class Out>
struct Value {
    using Result = Out;
    using State = Total<Out>;
    static State identity() { return Fold::template identity<State>(); }
    template <class In> static State of(In item, i64) { return convert<State>(convert<Out>(item)); }
    static State combine(State a, State b) { return Fold::combine(a, b); }
    static Out finish(State state) { return convert<Out>(state); }
};

// A reduction to the position of the first NaN, or else of the first extreme.
template <class Fold, class In>
struct Position {
    using Result = i64;
    struct State { Total<In> value; i64 position; };
    static State identity() { return {Fold::template identity<Total<In>>(), Min::identity<i64>()}; }
    static State of(In item, i64 position) { return {convert<Total<In>>(item), position}; }
    static State combine(State a, State b) {
        bool a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;
        if (a.value == b.value || (a_is_nan && b_is_nan)) return a.position < b.position ? a : b;
        return a_is_nan || Fold::combine(a.value, b.value) == a.value ? a : b;
    }
    static i64 finish(State state) { return state.position; }
};

// `lines` has the strides of `out` and `input`, and `items` those of `input` inside one line.
// With several parts, each leaves its state in `partials`. A second launch, with their number as
// `parts_done`, then reduces those.
template <class Reduction, int V, class Lines, class Items, class In>
__global__ void __launch_bounds__(BLOCK) reduce(
    Lines lines, Items items, u32 lanes, u32 along, u32 packed, u32 parts_done,
    typename Reduction::Result* out, const In* input, typename Reduction::State* partials
) {
    using State = typename Reduction::State;
    using Index = typename Items::Index;
    __shared__ State states[BLOCK];
    Team team(lanes, along);
    bool active = team.line < lines.count;
    auto at = lines.locate(active ? team.line : 0);
    const In* line = input + at.of[1];
    Index first = blockIdx.y * lanes + team.lane, stride = gridDim.y * lanes;

    State state = Reduction::identity();
    if (active && parts_done) {
        for (u32 part = team.lane; part < parts_done; part += lanes)
            state = Reduction::combine(state, partials[team.line * parts_done + part]);
    } else if (active) {
        Index packs = packed ? items.count / V : 0;
#pragma unroll 2
        for (Index number = first; number < packs; number += stride) {
            Pack<In, V> pack = load_pack<V>(line + items.locate(number * V).of[0]);
#pragma unroll
            for (int i = 0; i < V; i++)
                state = Reduction::combine(state, Reduction::of(pack.items[i], number * V + i));
        }
#pragma unroll 4
        for (Index number = packs * V + first; number < items.count; number += stride) {
            In item = line[items.locate(number).of[0]];
            state = Reduction::combine(state, Reduction::of(item, number));
        }
    }

    for (u32 half = lanes / 2; half; half /= 2) {
        if (team.lane >= half && team.lane < 2 * half) states[threadIdx.x] = state;
        __syncthreads();
        if (team.lane < half)
            state = Reduction::combine(state, states[threadIdx.x + half * team.step]);
    }
    if (!active || team.lane) return;
    if (gridDim.y > 1) partials[team.line * gridDim.y + blockIdx.y] = state;
    else out[at.of[0]] = Reduction::finish(state);
}

constexpr int SCAN_ITEMS = 8;  // neighbours that one thread scans alone; as in reductions.py

// Each part of a line has `part_length` elements. With several parts, a first launch without `out`
// leaves their `totals`, from which each part of the second works out where it starts.
template <class Fold, class Lines, class Out, class In>
__global__ void __launch_bounds__(BLOCK) scan(
    Lines lines, u32 lanes, u32 along, i64 length, i64 part_length,
    Out* out, i64 out_stride, const In* input, i64 input_stride, Total<Out>* totals
) {
    using T = Total<Out>;
    __shared__ T sums[BLOCK];
    Team team(lanes, along);
    bool active = team.line < lines.count;
    auto at = lines.locate(active ? team.line : 0);
    const T identity = Fold::template identity<T>();

    T carry = identity;
    if (active && out)
        for (u32 part = 0; part < blockIdx.y; part++)
            carry = Fold::combine(carry, totals[team.line * gridDim.y + part]);

    i64 end = smaller(length, (blockIdx.y + 1) * part_length);
    for (i64 start = blockIdx.y * part_length; start < end; start += lanes * SCAN_ITEMS) {
        i64 first = start + team.lane * SCAN_ITEMS;
        T running[SCAN_ITEMS], sum = identity;
#pragma unroll
        for (int i = 0; i < SCAN_ITEMS; i++) {
            if (active && first + i < end)
                sum = Fold::combine(sum, convert<T>(input[at.of[1] + (first + i) * input_stride]));
            running[i] = sum;
        }
        // Hillis and Steele's scan over the threads' sums.
        sums[threadIdx.x] = sum;
        __syncthreads();
        for (u32 distance = 1; distance < lanes; distance *= 2) {
            if (team.lane >= distance)
                sum = Fold::combine(sums[threadIdx.x - distance * team.step], sum);
            __syncthreads();
            sums[threadIdx.x] = sum;
            __syncthreads();
        }
        T before = team.lane ? Fold::combine(carry, sums[threadIdx.x - team.step]) : carry;
        carry = Fold::combine(carry, sums[threadIdx.x + (lanes - 1 - team.lane) * team.step]);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < SCAN_ITEMS; i++)
            if (active && out && first + i < end)
                out[at.of[0] + (first + i) * out_stride] =
                    convert<Out>(Fold::combine(before, running[i]));
    }
    if (active && !out && team.lane == 0) totals[team.line * gridDim.y + blockIdx.y] = carry;
}

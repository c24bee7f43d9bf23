// Runs a grid on one host thread, with a fiber for each CUDA thread of a block.
//
// A warp runs until all its lanes are at a barrier, and then the next one starts. The order
// reverses from block to block and from launch to launch, and shared memory starts as NaN, so a
// missing barrier gives a wrong result. Kernels are compiled to report every load and store here.
#define MACHINE
#include "device.h"

#include <math.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

namespace {

constexpr int MOST_THREADS = 1024, STACK = 64 << 10, MOST_SHARED = 48 << 10, PINNED = 255;

enum State { READY, AT_BARRIER, AT_SHUFFLE, DONE };

struct Fiber {
    jmp_buf place;
    State state;
    unsigned mask, ballot;
    int source;
    unsigned long long offered, received;
};

Fiber fibers[MOST_THREADS];
alignas(64) char stacks[MOST_THREADS][STACK], shared[MOST_SHARED];
jmp_buf scheduler;
int started, current;
unsigned launches;
char failure[300];

// Device memory, and for each of its bytes 0 if it is free, PINNED, or 1 + the device that owns it.
char* arena;
unsigned char* owners;
size_t arena_size;

struct {
    void (*run)(void**);
    void** arguments;
    char *image, *statics, *end;
    size_t shared_bytes;
    int device;
} kernel;

void yield(State state) {
    fibers[current].state = state;
    if (!_setjmp(fibers[current].place)) _longjmp(scheduler, 1);
}

void work() {
    while (true) {
        yield(DONE);
        kernel.run(kernel.arguments);
    }
}

// Only the first switch goes through ucontext, which costs a system call.
void start_fiber() {
    ucontext_t context;
    getcontext(&context);
    current = started++;
    context.uc_stack = {.ss_sp = stacks[current], .ss_flags = 0, .ss_size = STACK};
    makecontext(&context, work, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
}

void note(const char* what) {
    Place& at = emulated_place;
    snprintf(failure, sizeof(failure), "%s, in thread %d of block (%u, %u, %u)", what, current,
             at.block.x, at.block.y, at.block.z);
}

[[noreturn]] void fail(const char* what) {
    note(what);
    _longjmp(scheduler, 1);
}

void resume(int number) {
    Triple size = emulated_place.block_size;
    current = number;
    emulated_place.thread = {number % size.x, number / size.x % size.y, number / size.x / size.y};
    if (!_setjmp(scheduler)) _longjmp(fibers[number].place, 1);
}

// Let each group of lanes that has met at a shuffle go on. Returns whether any did.
bool settle_shuffles(Fiber* warp, int lanes) {
    unsigned waiting = 0, votes = 0;
    for (int lane = 0; lane < lanes; lane++)
        if (warp[lane].state == AT_SHUFFLE)
            waiting |= 1u << lane, votes |= !!warp[lane].offered << lane;
    bool moved = false;
    for (Fiber* fiber = warp; fiber < warp + lanes; fiber++) {
        if (fiber->state != AT_SHUFFLE || fiber->mask & ~waiting) continue;
        fiber->received = fiber->mask >> fiber->source & 1 ? warp[fiber->source].offered : ~0ULL;
        fiber->ballot = votes & fiber->mask;
        fiber->state = READY, moved = true;
    }
    if (waiting && !moved) note("a shuffle names a lane that does not reach it");
    return moved;
}

void run_block(int threads, bool backwards) {
    memset(kernel.statics, 0xff, kernel.end - kernel.statics);
    memset(shared, 0xff, kernel.shared_bytes);
    int warps = (threads + 31) / 32, waiting;
    do {
        for (int i = 0; i < threads; i++) fibers[i].state = READY;
        for (int turn = 0; turn < warps; turn++) {
            int first = 32 * (backwards ? warps - 1 - turn : turn);
            int lanes = threads - first < 32 ? threads - first : 32;
            do {
                for (int i = 0; i < lanes && !*failure; i++) {
                    int number = first + (backwards ? lanes - 1 - i : i);
                    if (fibers[number].state == READY) resume(number);
                }
            } while (!*failure && settle_shuffles(fibers + first, lanes));
        }
        waiting = 0;
        for (int i = 0; i < threads; i++) waiting += fibers[i].state == AT_BARRIER;
        if (!*failure && waiting && waiting < threads) note("only some threads reach a barrier");
    } while (waiting && !*failure);
}

bool within(const void* address, size_t size, const void* start, size_t length) {
    size_t offset = uintptr_t(address) - uintptr_t(start);
    return offset < length && offset + size <= length;
}

void check(const void* address, size_t size, size_t alignment) {
    if (within(address, size, stacks[current], STACK)) return;
    if (within(address, size, arena, arena_size)) {
        if (uintptr_t(address) % alignment) fail("a misaligned access");
        for (size_t i = 0; i < size; i++) {
            int owner = owners[(const char*)address - arena + i];
            if (!owner) fail("an access out of range");
            if (owner != PINNED && owner != kernel.device + 1) fail("an access to another device");
        }
    } else if (!within(address, size, &emulated_place, sizeof(Place))
               && !within(address, size, kernel.image, kernel.end - kernel.image)
               && !within(address, size, shared, kernel.shared_bytes)) {
        fail("an access out of range");
    }
}

}  // namespace

extern "C" {

Place emulated_place;

void set_memory(char* memory, unsigned char* its_owners, size_t size) {
    arena = memory, owners = its_owners, arena_size = size;
}

// Returns what went wrong, or "".
const char* launch(
    void (*run)(void**), void** arguments, char** bounds, const unsigned* sizes,
    size_t shared_bytes, int device
) {
    kernel = {run, arguments, bounds[0], bounds[1], bounds[2], shared_bytes, device};
    Triple grid = emulated_place.grid_size = {sizes[0], sizes[1], sizes[2]};
    emulated_place.block_size = {sizes[3], sizes[4], sizes[5]};
    int threads = sizes[3] * sizes[4] * sizes[5];
    if (*failure) started = 0;  // the fibers were left in the middle of a kernel
    *failure = 0;
    while (started < threads) start_fiber();
    size_t blocks = size_t(grid.x) * grid.y * grid.z;
    launches++;
    for (size_t turn = 0; turn < blocks && !*failure; turn++) {
        size_t block = launches % 2 ? turn : blocks - 1 - turn;
        emulated_place.block = {unsigned(block % grid.x), unsigned(block / grid.x % grid.y),
                                unsigned(block / grid.x / grid.y)};
        run_block(threads, (launches + block) % 2);
    }
    return failure;
}

void emulated_barrier() { yield(AT_BARRIER); }

unsigned long long emulated_exchange(unsigned mask, unsigned long long value, int lane) {
    if (!(mask >> current % 32 & 1)) fail("a shuffle's mask leaves out its caller");
    Fiber& fiber = fibers[current];
    fiber.mask = mask, fiber.offered = value, fiber.source = lane;
    yield(AT_SHUFFLE);
    return fiber.received;
}

unsigned emulated_ballot(unsigned mask, bool vote) {
    emulated_exchange(mask, vote, current % 32);
    return fibers[current].ballot;
}

void* dynamic_shared() { return shared; }

// What `-fsanitize=kernel-address,bounds` calls.
void emulated_check(const void* address, unsigned long size) { check(address, size, 1); }
#define HOOKS(bytes) \
    void __asan_load##bytes##_noabort(void* address) { check(address, bytes, bytes); } \
    void __asan_store##bytes##_noabort(void* address) { check(address, bytes, bytes); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __asan_loadN_noabort(void* address, size_t size) { check(address, size, 1); }
void __asan_storeN_noabort(void* address, size_t size) { check(address, size, 1); }
void __asan_handle_no_return() {}
void __ubsan_handle_out_of_bounds(void*, void*) { fail("an index out of range of an array"); }

float widen_float16(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
unsigned short round_to_float16(float value) {
    return __builtin_bit_cast(unsigned short, _Float16(value));
}

double emulated_sinpi(double value) {
    double whole = rint(value);
    return sin(M_PI * (value - whole)) * (fmod(whole, 2) ? -1 : 1);
}

// Newton's method from below the root, as in the reference back end.
double emulated_erfinv(double value) {
    double size = fabs(value), x = sqrt(-log1p(-size * size) * M_PI / 4);
    for (int step = 0; step < 12 && size < 1; step++)
        x += (size < 0.5 ? size - erf(x) : erfc(x) - (1 - size)) * exp(x * x) * sqrt(M_PI) / 2;
    return copysign(x, value);
}

}

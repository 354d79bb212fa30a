// Enough of CUDA to run header-free kernels on one CPU thread. Each thread of a block is a fibre that runs until its
// next barrier, so shared memory and barriers keep their meaning. Running in reverse too shows up missing barriers.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <ucontext.h>

#define __global__
#define __device__
#define __shared__ static
#define SWITCHES_STACKS __attribute__((noinline, no_sanitize("address")))
using std::max;
using std::min;

static struct { unsigned x, y; } threadIdx, blockIdx;

template <class T> T atomicAdd(T *to, T value) { const T old = *to; *to += value; return old; }
template <class T> T atomicMin(T *to, T value) { const T old = *to; *to = min(old, value); return old; }
template <class T> T atomicMax(T *to, T value) { const T old = *to; *to = max(old, value); return old; }
inline int __float_as_int(float value) { int bits; memcpy(&bits, &value, 4); return bits; }
inline float __int_as_float(int bits) { float value; memcpy(&value, &bits, 4); return value; }

namespace host {
constexpr int MAX_THREADS = 256;
static struct Fibre { void *resume_at[5]; bool started, waiting; alignas(16) char stack[1 << 16]; } fibres[MAX_THREADS];
static void *scheduler[5];
static void (*body)();

// The built-in jumps, unlike swapcontext, make no system call.
SWITCHES_STACKS static void jump(void **to) { __builtin_longjmp(to, 1); }
SWITCHES_STACKS static void pause(bool waiting) {
    fibres[threadIdx.x].waiting = waiting;
    if (!__builtin_setjmp(fibres[threadIdx.x].resume_at)) jump(scheduler);
}
SWITCHES_STACKS static void live() { for (;;) body(), pause(false); }

SWITCHES_STACKS static void resume(Fibre &fibre) {
    if (__builtin_setjmp(scheduler)) return;
    if (fibre.started) jump(fibre.resume_at);
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack = {fibre.stack, 0, sizeof fibre.stack};
    makecontext(&start, live, 0);
    fibre.started = true;
    setcontext(&start);
}

// False if some threads of a block ended while others waited at a barrier.
static bool run(unsigned columns, unsigned rows, unsigned threads, bool reverse) {
    bool sound = true;
    for (unsigned n = 0; n < columns * rows; n++) {
        const unsigned block = reverse ? columns * rows - 1 - n : n;
        blockIdx = {block % columns, block / columns};
        for (unsigned waiting = threads, round = 0; waiting; round++) {
            waiting = 0;
            for (unsigned i = 0; i < threads; i++) {
                Fibre &fibre = fibres[threadIdx.x = reverse ? threads - 1 - i : i];
                if (round == 0 || fibre.waiting) resume(fibre);
                waiting += fibre.waiting;
            }
            sound &= waiting == 0 || waiting == threads;
        }
    }
    return sound;
}
}  // namespace host

inline void __syncthreads() { host::pause(true); }

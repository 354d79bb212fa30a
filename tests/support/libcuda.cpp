// A stand-in for the CUDA driver, under the real PyCUDA. It is compiled after the product's kernels, and runs them.
//
// Device addresses are host addresses. Work on a stream happens only when something waits for it, and new memory holds
// rubbish, so code that forgets to wait or to initialise gets wrong results, as it might on a GPU. A call that breaks a
// rule on contexts, streams or freed memory fails with the driver's code, and the log keeps it even if PyCUDA does not.
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <dlfcn.h>
#include <elf.h>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <pthread.h>

namespace standin {
enum { OK, INVALID_VALUE, OUT_OF_MEMORY, NO_DEVICE = 100, INVALID_IMAGE = 200, INVALID_CONTEXT, INVALID_HANDLE = 400,
       NOT_FOUND = 500, NOT_READY = 600, ILLEGAL_ADDRESS = 700, CONTEXT_IS_DESTROYED = 709, LAUNCH_FAILED = 719,
       CAPTURE_UNSUPPORTED = 900, CAPTURE_INVALIDATED };
enum Kind { DEVICE, PINNED, MAPPED };
struct Block { size_t size; Kind kind; bool freed; };
typedef std::deque<std::function<int()>> Graph;
struct Stream { Graph queue; bool capturing, spoiled; };
struct Event { Stream *stream; double ms; };
struct Function { void (*kernel)(Job); std::string name; };

static std::recursive_mutex lock, kernel_lock;
static std::map<uintptr_t, Block> blocks;  // freed ones stay, so that their use is recognised
static std::set<Stream *> streams;
static std::set<Event *> events;
static std::set<std::string *> modules;
static std::string log;
static int retained, primary;
static thread_local int pushed;

extern "C" {
struct Machine { int present, version, major, minor, multiprocessors, integrated, reverse, most_allocations; } machine;

int standin_allocations() {
    std::lock_guard held(lock);
    return std::count_if(blocks.begin(), blocks.end(), [](auto &block) { return !block.second.freed; });
}
int standin_streams() { return streams.size(); }
int standin_pushed() { return pushed; }
const char *standin_log() { return log.c_str(); }
void standin_forget() { log.clear(); }
void standin_purge() {
    for (auto at = blocks.begin(); at != blocks.end();) at->second.freed ? free((void *)at->first), at = blocks.erase(at) : ++at;
}
}

static int note(const char *call, int result, const std::string &detail = "") {
    std::lock_guard held(lock);
    log += std::string(call) + " " + std::to_string(pthread_self()) + " " + std::to_string(result) + " " + detail + "\n";
    return result;
}
#define DONE(...) return note(__func__, __VA_ARGS__)
#define REQUIRE(condition, code) if (!(condition)) DONE(code)
#define IN_CONTEXT REQUIRE(pushed, INVALID_CONTEXT); REQUIRE(retained, CONTEXT_IS_DESTROYED)
#define ON_STREAM IN_CONTEXT; std::lock_guard held(lock); REQUIRE(streams.count(stream), INVALID_HANDLE)

static Block *block_of(uintptr_t address, size_t size = 1) {
    std::lock_guard held(lock);
    auto at = blocks.upper_bound(address);
    return at-- != blocks.begin() && address + size <= at->first + at->second.size ? &at->second : nullptr;
}
static bool live(uintptr_t address, size_t size) {
    Block *block = block_of(address, size);
    return block && !block->freed;
}
// The work runs unlocked, since a host function needs Python's lock.
static int drain(Stream *stream) {
    if (std::lock_guard held(lock); streams.count(stream) && stream->capturing) return stream->spoiled = true, CAPTURE_UNSUPPORTED;
    for (std::unique_lock held(lock); streams.count(stream) && !stream->queue.empty(); held.lock()) {
        auto work = stream->queue.front();
        stream->queue.pop_front();
        held.unlock();
        if (int failure = work()) return failure;
    }
    return OK;
}
static int drain_all() {
    std::unique_lock held(lock);
    auto all = streams;
    held.unlock();
    for (Stream *stream : all) if (int failure = drain(stream)) return failure;
    return OK;
}
static int allocate(void **memory, size_t size, Kind kind) {
    std::lock_guard held(lock);
    if (!size) return INVALID_VALUE;
    for (Stream *stream : streams) if (stream->capturing) return stream->spoiled = true, CAPTURE_UNSUPPORTED;
    if (standin_allocations() >= machine.most_allocations || posix_memalign(memory, 256, size)) return OUT_OF_MEMORY;
    memset(*memory, 0xA5, size);
    blocks[(uintptr_t)*memory] = {size, kind, false};
    return OK;
}
static int release(uintptr_t address, bool on_device) {
    const int failure = drain_all();
    std::lock_guard held(lock);
    auto at = blocks.find(address);
    if (at == blocks.end() || at->second.freed || (at->second.kind == DEVICE) != on_device) return INVALID_VALUE;
    memset((void *)address, 0xDD, at->second.size);
    at->second.freed = true;
    return failure;
}
static int copy(void *to, const void *from, size_t size, const void *device_side) {
    if (!live((uintptr_t)device_side, size)) return ILLEGAL_ADDRESS;
    memcpy(to, from, size);
    return OK;
}
static int run(Function function, Job job, unsigned columns, unsigned rows, unsigned threads) {
    uintptr_t words[sizeof job / sizeof(uintptr_t)];
    memcpy(words, &job, sizeof words);
    for (uintptr_t word : words) if (Block *block = block_of(word); block && block->freed) return ILLEGAL_ADDRESS;
    note("kernel", OK, function.name);
    std::lock_guard held(kernel_lock);
    static std::function<void()> current;
    current = [&] { function.kernel(job); }, host::body = [] { current(); };
    return host::run(columns, rows, threads, machine.reverse) ? OK : LAUNCH_FAILED;
}

extern "C" {
int cuGetErrorString(int code, const char **text) {
    *text = code == OUT_OF_MEMORY ? "out of memory" : code == NO_DEVICE ? "no CUDA-capable device is detected" : "refused";
    return OK;
}
int cuInit(unsigned) { return machine.present ? OK : NO_DEVICE; }
int cuDriverGetVersion(int *version) { return *version = machine.version, OK; }
int cuDeviceGet(int *device, int number) { return *device = 0, number ? INVALID_VALUE : OK; }
int cuDeviceGetName(char *name, int size, int) { return strncpy(name, "Stand-in GPU", size), OK; }
int cuDeviceComputeCapability(int *major, int *minor, int) { return *major = machine.major, *minor = machine.minor, OK; }
int cuDeviceGetAttribute(int *value, int attribute, int) {
    const std::map<int, int> known{{16, machine.multiprocessors}, {18, machine.integrated}, {75, machine.major}, {76, machine.minor}};
    return known.count(attribute) ? *value = known.at(attribute), OK : INVALID_VALUE;
}

int cuDevicePrimaryCtxRetain(void **context, int) { *context = &primary, retained++; DONE(OK); }
int cuDevicePrimaryCtxRelease_v2(int) { REQUIRE(retained, INVALID_CONTEXT); retained--; DONE(OK); }
int cuCtxPushCurrent_v2(void *context) { REQUIRE(context == &primary && retained, INVALID_CONTEXT); pushed++; DONE(OK); }
int cuCtxPopCurrent_v2(void **context) { REQUIRE(pushed, INVALID_CONTEXT); *context = &primary, pushed--; DONE(OK); }
int cuCtxGetDevice(int *device) { IN_CONTEXT; *device = 0; DONE(OK); }
int cuCtxSynchronize() { IN_CONTEXT; DONE(drain_all()); }

int cuMemAlloc_v2(void **memory, size_t size) { IN_CONTEXT; DONE(allocate(memory, size, DEVICE), std::to_string(size)); }
int cuMemHostAlloc(void **memory, size_t size, unsigned flags) {
    IN_CONTEXT;
    DONE(allocate(memory, size, flags & 2 ? MAPPED : PINNED), std::to_string(size));
}
int cuMemHostGetDevicePointer_v2(uintptr_t *pointer, uintptr_t memory, unsigned) {
    IN_CONTEXT;
    REQUIRE(live(memory, 1) && block_of(memory)->kind == MAPPED, INVALID_VALUE);
    *pointer = memory;
    DONE(OK, std::to_string(block_of(memory)->size));
}
int cuMemFree_v2(uintptr_t memory) { IN_CONTEXT; DONE(release(memory, true)); }
int cuMemFreeHost(uintptr_t memory) { IN_CONTEXT; DONE(release(memory, false)); }
int cuMemsetD8_v2(void *memory, unsigned char value, size_t size) {
    IN_CONTEXT;
    REQUIRE(!drain_all() && live((uintptr_t)memory, size), ILLEGAL_ADDRESS);
    memset(memory, value, size);
    DONE(OK);
}
int cuMemcpyHtoD_v2(void *to, void *from, size_t size) { IN_CONTEXT; DONE(drain_all() ?: copy(to, from, size, to)); }
int cuMemcpyDtoH_v2(void *to, void *from, size_t size) { IN_CONTEXT; DONE(drain_all() ?: copy(to, from, size, from)); }
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t size, Stream *stream) {
    ON_STREAM;
    stream->queue.push_back([=] { return copy(to, from, size, to); });
    DONE(OK, std::to_string(size));
}
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t size, Stream *stream) {
    ON_STREAM;
    stream->queue.push_back([=] { return copy(to, from, size, from); });
    DONE(OK, std::to_string(size));
}

int cuStreamCreate(Stream **stream, unsigned) { IN_CONTEXT; std::lock_guard held(lock); streams.insert(*stream = new Stream{}); DONE(OK); }
int cuStreamSynchronize(Stream *stream) { { ON_STREAM; } DONE(drain(stream)); }
int cuStreamDestroy_v2(Stream *stream) {
    const int failure = drain(stream);
    ON_STREAM;
    streams.erase(stream), delete stream;
    DONE(failure);
}
int cuLaunchHostFunc(Stream *stream, void (*work)(void *), void *data) {
    ON_STREAM;
    stream->queue.push_back([=] { return work(data), OK; });
    DONE(OK);
}

int cuStreamBeginCapture_v2(Stream *stream, int) {
    const int failure = drain(stream);
    ON_STREAM;
    stream->capturing = true, stream->spoiled = false;
    DONE(failure);
}
int cuStreamEndCapture(Stream *stream, Graph **graph) {
    ON_STREAM;
    REQUIRE(stream->capturing, INVALID_VALUE);
    *graph = stream->spoiled ? nullptr : new Graph(stream->queue);
    stream->queue.clear(), stream->capturing = false;
    DONE(*graph ? OK : CAPTURE_INVALIDATED);
}
int cuGraphInstantiateWithFlags(Graph **executable, Graph *graph, unsigned long long) { IN_CONTEXT; *executable = new Graph(*graph); DONE(OK); }
int cuGraphLaunch(Graph *executable, Stream *stream) {
    ON_STREAM;
    stream->queue.insert(stream->queue.end(), executable->begin(), executable->end());
    DONE(OK);
}
int cuGraphDestroy(Graph *graph) { delete graph; DONE(OK); }
int cuGraphExecDestroy(Graph *executable) { IN_CONTEXT; delete executable; DONE(OK); }

int cuEventCreate(Event **event, unsigned) { IN_CONTEXT; std::lock_guard held(lock); events.insert(*event = new Event{}); DONE(OK); }
int cuEventDestroy_v2(Event *event) { IN_CONTEXT; std::lock_guard held(lock); DONE(events.erase(event) ? OK : INVALID_HANDLE); }
int cuEventRecordWithFlags(Event *event, Stream *stream, unsigned external) {
    ON_STREAM;
    REQUIRE(events.count(event) && (stream->capturing || !external), INVALID_HANDLE);
    *event = {stream, 0};
    if (stream->capturing && !external) DONE(OK);  // it only orders the graph, and is never timed
    stream->queue.push_back([=] {
        return event->ms = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count(), OK;
    });
    DONE(OK);
}
int cuEventElapsedTime(float *ms, Event *start, Event *end) {
    IN_CONTEXT;
    REQUIRE(start->ms && end->ms, NOT_READY);
    *ms = end->ms - start->ms;
    DONE(OK);
}

int cuModuleLoadDataEx(std::string **module, const Elf64_Ehdr *cubin, unsigned count, int *options, char **values) {
    IN_CONTEXT;
    for (unsigned i = 0; i < count; i++) if (options[i] == 4 || options[i] == 6) values[i] = nullptr;  // the logs' sizes
    // CUDA 13 raised the cubin's ABI version to 8, which a CUDA 12 driver refuses.
    REQUIRE(!memcmp(cubin->e_ident, ELFMAG, SELFMAG) && (cubin->e_ident[EI_ABIVERSION] < 8 || machine.version >= 13000), INVALID_IMAGE);
    std::lock_guard held(lock);
    modules.insert(*module = new std::string((const char *)cubin, cubin->e_shoff));
    DONE(OK);
}
int cuModuleUnload(std::string *module) {
    IN_CONTEXT;
    std::lock_guard held(lock);
    REQUIRE(modules.erase(module), INVALID_HANDLE);
    delete module;
    DONE(OK);
}
int cuModuleGetFunction(Function **function, std::string *module, const char *name) {
    IN_CONTEXT;
    REQUIRE(modules.count(module) && module->find(std::string(".text.") + name + '\0') != std::string::npos, NOT_FOUND);
    *function = new Function{(void (*)(Job))dlsym(dlopen("libcuda-standin.so", RTLD_LAZY | RTLD_NOLOAD), name), name};
    DONE(OK);
}
int cuFuncSetBlockShape(Function *, int, int, int) { return OK; }
int cuLaunchKernel(Function *function, unsigned columns, unsigned rows, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned, Stream *stream, void **, void **extra) {
    ON_STREAM;
    REQUIRE(*(size_t *)extra[3] == sizeof(Job) && threads <= host::MAX_THREADS, INVALID_VALUE);
    Job job;
    memcpy(&job, extra[1], sizeof job);
    stream->queue.push_back([=] { return run(*function, job, columns, rows, threads); });
    DONE(OK, function->name);
}
}
}  // namespace standin

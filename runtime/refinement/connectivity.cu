// The stages of connectivity.py. A run, and so a piece, is named by its first pixel.

constexpr int FEWEST_PIXELS = 3;
constexpr u64 NUMBERED = 1ULL << 63;  // in `joins`: this piece is a superpixel, and the low half is its number

extern "C" __global__ void assign(const Job job) {
    __shared__ Candidates near;
    const Cell cell(job);
    near.fetch(job, cell, UPDATES);
    for (int i = threadIdx.x; i < cell.height * cell.width; i += THREADS) {
        const int dx = i % cell.width, dy = i / cell.width, pixel = (cell.top + dy) * job.width + cell.left + dx;
        job.labels[pixel] = near.ids[near.nearest(dx, dy, job.features[pixel])];
        job.pieces[pixel] = pixel;
        job.sizes[pixel] = pixel ? 0 : 1 << 30;
    }
}

// The pixel of this thread, in kernels whose grid is (blocks across, rows of pixels).
struct Place {
    int x, y, pixel;

    __device__ Place(const Job &job) : x(blockIdx.x * THREADS + threadIdx.x), y(blockIdx.y), pixel(y * job.width + x) {}

    __device__ bool ends_run(const Job &job) const {
        return x < job.width && (x + 1 == job.width || job.labels[pixel + 1] != job.labels[pixel]);
    }
};

__device__ int run_at(const Job &job, int x, int y) {
    const int *row = job.labels + y * job.width;
    while (x && row[x - 1] == row[x]) x--;
    return y * job.width + x;
}

__device__ int root(const Job &job, int run) {
    const volatile int *pieces = job.pieces;
    for (int parent = pieces[run]; parent != run; parent = pieces[run]) run = parent;
    return run;
}

__device__ bool is_kept(const Job &job, int piece) { return (int)job.largest[job.labels[piece]] == piece; }

extern "C" __global__ void link_runs(const Job job) {
    const Place at(job);
    if (at.x >= job.width || at.y + 1 == job.height) return;
    const int *here = job.labels + at.pixel, *below = here + job.width;
    if (*here != *below || (at.x && here[-1] == *here && below[-1] == *here)) return;
    int a = run_at(job, at.x, at.y), b = run_at(job, at.x, at.y + 1);
    while ((a = root(job, a)) != (b = root(job, b))) {
        const int early = min(a, b), late = max(a, b);
        a = early, b = atomicMin(job.pieces + late, early);  // if another thread came first, join its piece too
    }
}

extern "C" __global__ void measure_pieces(const Job job) {
    const Place at(job);
    if (!at.ends_run(job)) return;
    const int run = run_at(job, at.x, at.y), piece = root(job, run), length = at.pixel + 1 - run;
    job.pieces[run] = piece;
    if (piece == run) job.joins[piece] = NUMBERED - 1;
    const u64 size = atomicAdd(job.sizes + piece, length) + length;
    atomicMax(job.largest + job.labels[run], size << 32 | piece);
}

__device__ void offer(const Job &job, int stray, int x, int y) {
    if (x < 0 || x >= job.width || y < 0 || y >= job.height) return;
    const int piece = job.pieces[run_at(job, x, y)], own = job.labels[stray], other = job.labels[piece];
    if (piece >= stray && !is_kept(job, piece)) return;
    const float level = mean_of(job, UPDATES, own, LEVEL) - mean_of(job, UPDATES, other, LEVEL);
    const float u = mean_of(job, UPDATES, own, U) - mean_of(job, UPDATES, other, U);
    const float v = mean_of(job, UPDATES, own, V) - mean_of(job, UPDATES, other, V);
    const float difference = level * level * job.level + (u * u + v * v) * job.semantic;
    atomicMin(job.joins + stray, (u64)__float_as_int(difference) << 32 | piece);
}

extern "C" __global__ void choose_joins(const Job job) {
    const Place at(job);
    if (!at.ends_run(job)) return;
    const int run = run_at(job, at.x, at.y), stray = job.pieces[run], first_x = run - at.y * job.width;
    if (is_kept(job, stray)) return;
    offer(job, stray, first_x - 1, at.y);
    offer(job, stray, at.x + 1, at.y);
    offer(job, stray, first_x, at.y - 1);
    offer(job, stray, first_x, at.y + 1);
}

// The next three kernels have a block for each row of pixels.
extern "C" __global__ void rank_pieces(const Job job) {
    __shared__ int histogram[RANKS];
    for (int rank = threadIdx.x; rank < RANKS; rank += THREADS) histogram[rank] = 0;
    __syncthreads();
    for (int x = threadIdx.x; x < job.width; x += THREADS) {
        const int piece = blockIdx.y * job.width + x, size = job.sizes[piece];
        if (!size) continue;
        const float worth = __int_as_float(job.joins[piece] >> 32) * (float)size;
        const int rank = size < FEWEST_PIXELS ? 0 : min(max((__float_as_int(worth) >> 20) - 8 * 115, 0), RANKS - 2);
        atomicAdd(histogram + (job.sizes[piece] = is_kept(job, piece) ? RANKS - 1 : rank), 1);
    }
    __syncthreads();
    for (int rank = threadIdx.x; rank < RANKS; rank += THREADS)
        if (rank && histogram[rank]) atomicAdd(job.histogram + rank, histogram[rank]);
}

// Finds the lowest rank that the count leaves room for, and counts the row's pieces that reach it.
extern "C" __global__ void count_superpixels(const Job job) {
    __shared__ int histogram[RANKS], lowest_rank, count;
    for (int rank = threadIdx.x; rank < RANKS; rank += THREADS) histogram[rank] = job.histogram[rank];
    if (threadIdx.x == 0) lowest_rank = 1, count = 0;
    __syncthreads();
    for (int rank = threadIdx.x; rank < RANKS - 1; rank += THREADS) {
        int at_least = 0;
        for (int higher = rank; higher < RANKS; higher++) at_least += histogram[higher];
        if (at_least > job.count) atomicMax(&lowest_rank, rank + 1);
    }
    __syncthreads();
    for (int x = threadIdx.x; x < job.width; x += THREADS)
        if (job.sizes[blockIdx.y * job.width + x] >= lowest_rank) atomicAdd(&count, 1);
    __syncthreads();
    if (threadIdx.x == 0) job.row_counts[blockIdx.y] = count;
    if (threadIdx.x == 0 && blockIdx.y == 0) job.row_counts[job.height] = lowest_rank;
}

extern "C" __global__ void number_superpixels(const Job job) {
    __shared__ int above[THREADS], own[THREADS];
    const int t = threadIdx.x, y = blockIdx.y, lowest_rank = job.row_counts[job.height];
    const int first = y * job.width + t * job.width / THREADS, end = y * job.width + (t + 1) * job.width / THREADS;
    above[t] = own[t] = 0;
    for (int row = t; row < y; row += THREADS) above[t] += job.row_counts[row];
    for (int piece = first; piece < end; piece++) own[t] += job.sizes[piece] >= lowest_rank;
    __syncthreads();
    if (!own[t]) return;
    int number = 0;
    for (int other = 0; other < THREADS; other++) number += above[other] + (other < t ? own[other] : 0);
    for (int piece = first; piece < end; piece++)
        if (job.sizes[piece] >= lowest_rank) job.joins[piece] = NUMBERED | number++;
}

extern "C" __global__ void renumber(const Job job) {
    const Place at(job);
    if (at.x >= job.width) return;
    u64 join = job.joins[job.pieces[run_at(job, at.x, at.y)]];
    while (join < NUMBERED) join = job.joins[(int)join];
    job.superpixels[at.pixel] = (int)join;
}

// ESSG on the GPU: the stages of features.py and clustering.py, which explain them.
// Sums are integers and float operations keep the CPU's order, unfused, so both give the same labels.
// Constants repeat those of the Python files; the tests fail if they differ.
// compiler.py joins this file with connectivity.cu and vote.cu. None includes a header.

typedef unsigned char u8;
typedef unsigned long long u64;

constexpr int THREADS = 128;  // in every block
constexpr int UPDATES = 2;
constexpr int RANKS = 256;
constexpr float MAX_WINDOW_RATIO = 3;
enum { X, Y, LEVEL, GRADIENT, U, V, COUNT, FIELDS = 8, RADIUS = 6, BIAS = 7 };

// Every kernel's one argument, packed by cuda.py in this order.
struct Job {
    const float *image, *scores;  // padded: `pitch` from row to row and `plane` from class to class, or half of each side
    u8 *mask, *confidence;
    int *fault, *superpixels;
    const float *points;
    int *features, *sums;
    u8 *flags, *active, *probabilities, *before, *proposal;  // for refinement only
    int *shares;
    int *labels, *pieces, *sizes, *histogram, *row_counts;  // for connectivity only
    u64 *joins, *largest;
    int height, width, pitch, plane, classes, logits, coarse, rows, columns, count;
    float space, level, gradient, semantic, noise, ambiguity, tolerance;
    int update;
};

// The cell of this block. Kernels that work cell by cell have a grid of (columns, rows) blocks.
struct Cell {
    int id, top, left, height, width;

    __device__ Cell(const Job &job) {
        const int row = blockIdx.y, column = blockIdx.x;
        id = row * job.columns + column;
        top = (row * job.height + job.rows - 1) / job.rows;
        left = (column * job.width + job.columns - 1) / job.columns;
        height = ((row + 1) * job.height + job.rows - 1) / job.rows - top;
        width = ((column + 1) * job.width + job.columns - 1) / job.columns - left;
    }

    // The j-th of the nine cells around this one, which stands in for any that is outside the frame or not marked.
    __device__ int neighbour(const Job &job, const u8 *marks, int j) const {
        const int row = blockIdx.y + j / 3 - 1, column = blockIdx.x + j % 3 - 1, other = row * job.columns + column;
        return row >= 0 && row < job.rows && column >= 0 && column < job.columns && marks[other] ? other : id;
    }
};

__device__ int cell_at(const Job &job, int x, int y) {
    return y * job.rows / job.height * job.columns + x * job.columns / job.width;
}

__device__ float plain_exp(float x) {
    const float t = fmaxf(x, -16.0f) * (1.0f / 64);
    float power = 1.0f + t + t * t * 0.5f;
    for (int i = 0; i < 6; i++) power *= power;
    return power;
}

__device__ int to_level(float value, float scale, float top) {
    return (int)fminf(fmaxf(value * scale + 0.5f, 0.0f), top);
}

// The network's opinion of one pixel.
struct Scores {
    const float *first;
    int across, down;  // from the nearest coarse score to the other ones around the pixel
    float top, total;
    int label;
    bool finite;

    __device__ Scores(const Job &job, int x, int y) : total(0), label(0), finite(true) {
        const int pitch = job.pitch >> job.coarse;
        first = job.scores + (y >> job.coarse) * pitch + (x >> job.coarse);
        across = x & 1 ? x + 1 < job.pitch : -(x > 0);
        down = pitch * (y & 1 ? (y + 1) * job.pitch < job.plane : -(y > 0));
        top = at(job, 0);
        for (int c = 0; c < job.classes; c++) {
            const float score = at(job, c);
            finite &= fabsf(score) <= 3.4e38f;
            if (score > top) top = score, label = c;
        }
    }

    __device__ float at(const Job &job, int c) const {
        const float *near = first + (u64)c * (job.plane >> 2 * job.coarse);
        if (!job.coarse) return *near;
        return 0.75f * (0.75f * *near + 0.25f * near[down]) + 0.25f * (0.75f * near[across] + 0.25f * near[across + down]);
    }

    __device__ float probability(const Job &job, int c) {
        if (!job.logits) return at(job, c);
        if (total == 0)
            for (int k = 0; k < job.classes; k++) total += plain_exp(at(job, k) - top);
        return plain_exp(at(job, c) - top) / total;
    }
};

__device__ void add_pixel(int *sums, int x, int y, int feature) {
    atomicAdd(sums + X, x);
    atomicAdd(sums + Y, y);
    atomicAdd(sums + LEVEL, feature & 2047);
    atomicAdd(sums + GRADIENT, feature >> 11 & 127);
    atomicAdd(sums + U, feature >> 18 & 127);
    atomicAdd(sums + V, feature >> 25 & 127);
    atomicAdd(sums + COUNT, 1);
}

// Each update has sums of its own, since neighbouring blocks still read those of the one before.
__device__ int *sums_of(const Job &job, int update, int cell) {
    return job.sums + (update * job.rows * job.columns + cell) * FIELDS;
}

__device__ float mean_of(const Job &job, int update, int cell, int field) {
    const int *sums = sums_of(job, update, cell);
    return (float)sums[field] / (float)sums[COUNT];
}

// A thread per pixel. This is the only kernel that moves the whole frame when the sea is empty.
extern "C" __global__ void classify(const Job job) {
    const int x = blockIdx.x * THREADS + threadIdx.x, y = blockIdx.y;
    if (x >= job.width) return;
    Scores scores(job, x, y);
    if (!scores.finite) *job.fault = 1;
    job.mask[y * job.width + x] = scores.label;
    job.confidence[y * job.width + x] = scores.label ? to_level(1 - scores.probability(job, 0), 255, 255) : 0;
    if (scores.label) job.flags[cell_at(job, x, y)] = 1;
}

__device__ int describe(const Job &job, int x, int y) {
    const int pixel = y * job.width + x;
    Scores scores(job, x, y);
    float u = 64, v = 64;
    for (int c = 0; c < job.classes; c++) {
        const float probability = scores.probability(job, c);
        u += probability * job.points[2 * c];
        v += probability * job.points[2 * c + 1];
        if (job.mask) job.probabilities[(u64)c * job.height * job.width + pixel] = to_level(probability, 255, 255);
    }
    if (job.mask) job.before[pixel] = scores.label;
    const float *here = job.image + y * job.pitch + x;
    const float across = here[x + 1 < job.width] - here[-(x > 0)];
    const float down = here[y + 1 < job.height ? job.pitch : 0] - here[y ? -job.pitch : 0];
    return job.features[pixel] = to_level(*here, 2047, 2047) | to_level(fabsf(across) + fabsf(down), 512, 127) << 11 |
                                 to_level(u, 1, 127) << 18 | (unsigned)to_level(v, 1, 127) << 25;
}

// Decides whether the cell is active, describes its pixels and starts its centre. Clears what later kernels add to.
extern "C" __global__ void seed(const Job job) {
    __shared__ int sums[2][FIELDS];  // of the whole cell, and of the target in it
    const Cell cell(job);
    const int t = threadIdx.x;
    bool active = !job.mask;
    for (int j = 0; j < 9 && !active; j++) active = job.flags[cell.neighbour(job, job.flags, j)];
    if (t == 0) job.active[cell.id] = active;
    if (!active) return;
    if (t < 2 * FIELDS) sums[t / FIELDS][t % FIELDS] = 0;
    __syncthreads();

    for (int i = t; i < cell.height * cell.width; i += THREADS) {
        const int dx = i % cell.width, dy = i / cell.width, x = cell.left + dx, y = cell.top + dy;
        const int feature = describe(job, x, y), u = (feature >> 18 & 127) - 64, v = (feature >> 25 & 127) - 64;
        if (dx % 3 || dy % 3) continue;
        add_pixel(sums[0], x, y, feature);
        if (u * u + v * v > 32 * 32) add_pixel(sums[1], x, y, feature);
    }
    __syncthreads();
    if (t < (UPDATES + 1) * FIELDS)
        sums_of(job, t / FIELDS, cell.id)[t % FIELDS] = t < FIELDS ? sums[sums[1][COUNT] > 0][t] : 0;
    if (job.mask) {
        for (int c = t; c < job.classes; c += THREADS) job.shares[cell.id * job.classes + c] = 0;
    } else {
        if (t == 0) job.largest[cell.id] = 0;
        for (int rank = t; rank < RANKS && cell.id == 0; rank += THREADS) job.histogram[rank] = 0;
    }
}

// The nine centres among which a cell's pixels choose, in shared memory.
struct Candidates {
    int ids[9];
    float centres[9][FIELDS], terms[9][FIELDS];

    __device__ void fetch(const Job &job, const Cell &cell, int update) {
        const int t = threadIdx.x;
        if (t < 9 * FIELDS) {
            const int id = cell.neighbour(job, job.active, t / FIELDS);
            if (t % FIELDS == 0) ids[t / FIELDS] = id;
            centres[t / FIELDS][t % FIELDS] = mean_of(job, update, id, t % FIELDS);
        }
        __syncthreads();
        if (t < 9) expand(job, cell, centres[t], terms[t]);
        __syncthreads();
    }

    __device__ void expand(const Job &job, const Cell &cell, const float *centre, float *term) const {
        float total_gradient = 0, calmest = 127;
        for (int j = 0; j < 9; j++) {
            total_gradient += centres[j][GRADIENT] + 1.0f;
            calmest = fminf(calmest, centres[j][GRADIENT]);
        }
        const float stiffness = job.space * (1.0f + calmest * calmest * job.noise);
        const float x = centre[X] - (float)cell.left, y = centre[Y] - (float)cell.top;
        const float level = centre[LEVEL], gradient = centre[GRADIENT], u = centre[U] - 64.0f, v = centre[V] - 64.0f;
        const float ratio = (gradient + 1.0f) * (9.0f / total_gradient);
        const float space = stiffness * fminf(fmaxf(ratio, 1.0f / MAX_WINDOW_RATIO), MAX_WINDOW_RATIO);
        term[RADIUS] = space * 0.5f, term[X] = space * x, term[Y] = space * y;
        term[LEVEL] = job.level * level, term[GRADIENT] = job.gradient * gradient;
        term[U] = job.semantic * u, term[V] = job.semantic * v;
        const float bias = term[X] * x + term[Y] * y + term[LEVEL] * level + term[GRADIENT] * gradient;
        term[BIAS] = (bias + term[U] * u + term[V] * v) * 0.5f;
    }

    __device__ int nearest(float x, float y, int feature) const {
        const float level = feature & 2047, gradient = feature >> 11 & 127;
        const float u = (feature >> 18 & 127) - 64, v = (feature >> 25 & 127) - 64;
        float best = 3.4e38f;
        int choice = 0;
        for (int j = 0; j < 9; j++) {
            const float *term = terms[j];
            const float space = term[BIAS] + (term[RADIUS] * x - term[X]) * x + (term[RADIUS] * y - term[Y]) * y;
            const float colour = term[LEVEL] * level + term[GRADIENT] * gradient;
            const float distance = space - colour - (term[U] * u + term[V] * v);
            if (distance < best) best = distance, choice = j;
        }
        return choice;
    }
};

// Moves the centres, going by every second pixel of every third row.
extern "C" __global__ void update(const Job job) {
    __shared__ Candidates near;
    __shared__ int sums[9][FIELDS];
    const Cell cell(job);
    const int t = threadIdx.x, j = t / FIELDS, field = t % FIELDS;
    if (!job.active[cell.id]) return;
    if (j < 9) sums[j][field] = 0;
    near.fetch(job, cell, job.update);

    const int pairs = (cell.width + 1) / 2;
    for (int i = t; i < (cell.height + 2) / 3 * pairs; i += THREADS) {
        const int dy = i / pairs * 3 + (job.update + 1) % 3, y = cell.top + dy, dx = i % pairs * 2 + (y & 1);
        if (dy >= cell.height || dx >= cell.width) continue;
        const int x = cell.left + dx, feature = job.features[y * job.width + x];
        add_pixel(sums[near.nearest(dx, dy, feature)], x, y, feature);
    }
    __syncthreads();
    if (j >= 9) return;
    const int sum = sums[j][field] + (j == 4 ? (int)(near.centres[j][field] + 0.5f) : 0);
    if (sum) atomicAdd(sums_of(job, job.update + 1, near.ids[j]) + field, sum);
}

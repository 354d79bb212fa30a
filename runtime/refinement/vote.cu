// The stages of vote.py.

constexpr int REACH = 12;

__device__ int probability_at(const Job &job, int c, int pixel) {
    return job.probabilities[(u64)c * job.height * job.width + pixel];
}

extern "C" __global__ void tally(const Job job) {
    __shared__ Candidates near;
    __shared__ int shares[9 * 256];
    const Cell cell(job);
    if (!job.active[cell.id]) return;
    if (threadIdx.x == 0) job.flags[cell.id] = 0;  // for the next frame
    for (int i = threadIdx.x; i < 9 * job.classes; i += THREADS) shares[i] = 0;
    near.fetch(job, cell, UPDATES);
    for (int i = threadIdx.x; i < cell.height * cell.width; i += THREADS) {
        const int dx = i % cell.width, dy = i / cell.width, pixel = (cell.top + dy) * job.width + cell.left + dx;
        const int j = near.nearest(dx, dy, job.features[pixel]);
        job.labels[pixel] = near.ids[j];
        for (int c = 0; c < job.classes; c++) atomicAdd(shares + j * job.classes + c, probability_at(job, c, pixel));
    }
    __syncthreads();
    for (int i = threadIdx.x; i < 9 * job.classes; i += THREADS)
        if (shares[i]) atomicAdd(job.shares + near.ids[i / job.classes] * job.classes + i % job.classes, shares[i]);
}

extern "C" __global__ void propose(const Job job) {
    const Cell cell(job);
    if (!job.active[cell.id]) return;
    for (int i = threadIdx.x; i < cell.height * cell.width; i += THREADS) {
        const int pixel = (cell.top + i / cell.width) * job.width + cell.left + i % cell.width;
        int label = job.before[pixel];
        if (probability_at(job, label, pixel) < job.ambiguity * 255) {
            long long best = -1;
            for (int c = 0; c < job.classes; c++) {
                const long long score = (long long)job.shares[job.labels[pixel] * job.classes + c] * probability_at(job, c, pixel);
                if (score > best) best = score, label = c;
            }
        }
        job.proposal[pixel] = label;
    }
}

// Masks are written in active cells only. All else is background.
__device__ int label_at(const Job &job, const u8 *mask, int x, int y) {
    const bool inside = x >= 0 && x < job.width && y >= 0 && y < job.height;
    return inside && job.active[cell_at(job, x, y)] ? mask[y * job.width + x] : 0;
}

__device__ bool is_solid(const Job &job, int x, int y, int label) {
#pragma unroll 1
    for (int j = 0; j < 9; j++)
        if (label_at(job, job.proposal, x + j % 3 - 1, y + j / 3 - 1) != label) return false;
    return true;
}

__device__ bool is_anchored(const Job &job, int x, int y, int label, bool joining) {
#pragma unroll 1
    for (int direction = 0; direction < 9; direction++) {
#pragma unroll 1
        for (int step = 1; step <= REACH && direction != 4; step++) {
            const int i = x + step * (direction % 3 - 1), j = y + step * (direction / 3 - 1);
            if (label_at(job, joining ? job.proposal : job.before, i, j) != label) break;
            if (joining ? job.before[j * job.width + i] == label : is_solid(job, i, j, label)) return true;
        }
    }
    return false;
}

extern "C" __global__ void settle(const Job job) {
    const Cell cell(job);
    if (!job.active[cell.id]) return;
    for (int i = threadIdx.x; i < cell.height * cell.width; i += THREADS) {
        const int x = cell.left + i % cell.width, y = cell.top + i / cell.width, pixel = y * job.width + x;
        const int old_label = job.before[pixel], label = job.proposal[pixel];
        if (label == old_label) continue;
        if (old_label && !is_anchored(job, x, y, old_label, false)) continue;
        if (label && !is_anchored(job, x, y, label, true)) continue;
        job.mask[pixel] = label;
        job.confidence[pixel] = label ? probability_at(job, label, pixel) : 0;
    }
}

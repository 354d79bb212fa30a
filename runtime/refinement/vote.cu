// The stages of vote.py and anchoring.py.

constexpr float NEARNESS = 0.5f, CONTRAST_SHARE = 0.3f, FLOOR = 0.02f, ENOUGH = 0.45f, TARGET_CREDIT = 2.5f;
constexpr int BACKING_POWER = 6, REACH_PX = 16;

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
        job.proposal[pixel] = j;
        for (int c = 0; c < job.classes; c++) atomicAdd(shares + j * job.classes + c, probability_at(job, c, pixel));
    }
    __syncthreads();
    for (int i = threadIdx.x; i < 9 * job.classes; i += THREADS)
        if (shares[i]) atomicAdd(job.shares + near.ids[i / job.classes] * job.classes + i % job.classes, shares[i]);
}

// The superpixels around a cell, in shared memory.
struct Voters {
    int ids[9], verdicts[9];
    float x[9], y[9], level[9], totals[9];

    __device__ float ballot(const Job &job, int j, int c) const {
        return j == 4 || ids[j] != ids[4] ? job.shares[ids[j] * job.classes + c] : 0;
    }

    __device__ void fetch(const Job &job, const Cell &cell, int j) {
        const int id = ids[j] = cell.neighbour(job, job.active, j), *shares = job.shares + id * job.classes;
        x[j] = mean_of(job, UPDATES, id, X), y[j] = mean_of(job, UPDATES, id, Y);
        level[j] = mean_of(job, UPDATES, id, LEVEL);
        int leader = 0, total = 0;
        for (int c = 0; c < job.classes; c++) {
            total += shares[c];
            if (shares[c] > shares[leader]) leader = c;
        }
        verdicts[j] = (float)shares[leader] >= job.ambiguity * (float)total ? leader : -1;
        totals[j] = j == 4 || id != cell.id ? total : 0;
    }

    __device__ int elect(const Job &job, int pixel_x, int pixel_y) const {
        const int pixel = pixel_y * job.width + pixel_x;
        const float own_level = job.features[pixel] & 2047;
        float near[9], alike[9], prior_total = 0, vote_total = 0, mean = 0, square = 0;
        for (int j = 0; j < 9; j++) {
            const float across = pixel_x - x[j], down = pixel_y - y[j], step = own_level - level[j];
            const float distance = (across * across + down * down) * (job.space * NEARNESS) + 1.0f;
            near[j] = 1.0f / (distance * distance);
            const float mass = near[j] * totals[j];
            prior_total += mass, mean += mass * step, square += mass * step * step;
        }
        mean /= prior_total;
        const float per_tolerance = 1.0f / ((square / prior_total - mean * mean) * CONTRAST_SHARE + job.tolerance);
        for (int j = 0; j < 9; j++) {
            const float step = own_level - level[j], distance = step * step * per_tolerance + 1.0f;
            alike[j] = near[j] / (distance * distance);
            vote_total += alike[j] * totals[j];
        }

        float best = 0, background = 0;
        int winner = 0;
#pragma unroll 1
        for (int c = 0; c < job.classes; c++) {
            float prior = 0, votes = 0;
            for (int j = 0; j < 9; j++) prior += near[j] * ballot(job, j, c), votes += alike[j] * ballot(job, j, c);
            prior = prior / prior_total + FLOOR, votes = votes / vote_total + FLOOR;
            const float gain = votes / prior, backing = fminf(fminf(votes + background, votes * TARGET_CREDIT), ENOUGH);
            if (c == 0) background = votes;
            float score = (probability_at(job, c, pixel) + 1.0f) * gain * gain;
            for (int i = 0; i < BACKING_POWER; i++) score *= backing;
            if (best < score) best = score, winner = c;
        }
        return winner;
    }
};

extern "C" __global__ void propose(const Job job) {
    __shared__ Voters voters;
    const Cell cell(job);
    if (!job.active[cell.id]) return;
    if (threadIdx.x < 9) voters.fetch(job, cell, threadIdx.x);
    __syncthreads();
    for (int i = threadIdx.x; i < cell.height * cell.width; i += THREADS) {
        const int x = cell.left + i % cell.width, y = cell.top + i / cell.width, pixel = y * job.width + x;
        const int label = job.before[pixel];  // tally left the superpixel's place among the nine in `proposal`
        job.proposal[pixel] = voters.verdicts[job.proposal[pixel]] == label ? label : voters.elect(job, x, y);
    }
}

// Masks are written in active cells only. All else is background.
__device__ int label_at(const Job &job, const u8 *mask, int x, int y) {
    const bool inside = x >= 0 && x < job.width && y >= 0 && y < job.height;
    return inside && job.active[cell_at(job, x, y)] ? mask[y * job.width + x] : 0;
}

__device__ bool is_solid(const Job &job, int x, int y) {
#pragma unroll 1
    for (int j = 0; j < 9; j++)
        if (!label_at(job, job.proposal, x + j % 3 - 1, y + j / 3 - 1)) return false;
    return true;
}

__device__ bool is_anchored(const Job &job, int x, int y, int label) {
    const bool was_target = job.before[y * job.width + x];
#pragma unroll 1
    for (int direction = 0; direction < 9; direction++) {
#pragma unroll 1
        for (int step = 1; step <= REACH_PX && direction != 4; step++) {
            const int i = x + step * (direction % 3 - 1), j = y + step * (direction / 3 - 1);
            if (was_target && !label_at(job, job.before, i, j)) break;
            if (label && label_at(job, job.proposal, i, j) != label) break;
            if (label ? job.before[j * job.width + i] == label : is_solid(job, i, j)) return true;
        }
    }
    return false;
}

extern "C" __global__ void settle(const Job job) {
    const Cell cell(job);
    if (!job.active[cell.id]) return;
    for (int i = threadIdx.x; i < cell.height * cell.width; i += THREADS) {
        const int x = cell.left + i % cell.width, y = cell.top + i / cell.width, pixel = y * job.width + x;
        const int label = job.proposal[pixel];
        if (label != job.before[pixel] && is_anchored(job, x, y, label)) job.mask[pixel] = label;
    }
}

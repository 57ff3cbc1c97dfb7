#include "kinship/grm_queue.h"

#include "core/sizes.h"

static constexpr int MOST_MARKERS = 1024;
static constexpr int LEAST_MARKERS = 32;
static constexpr int BUDGET = 128 << 20; /* bytes, for each kind of marker */

static size_t capacity_for(size_t marker_bytes)
{
    return fammm_least(MOST_MARKERS, LEAST_MARKERS + BUDGET / marker_bytes);
}

size_t fammm_grm_queue_capacity(size_t n)
{
    return capacity_for(fammm_calls_size(n));
}

static size_t most_standardised(size_t n)
{
    return capacity_for(fammm_standardised_stride(n) * sizeof(float));
}

size_t fammm_grm_queue_bytes(size_t n)
{
    return fammm_grm_queue_capacity(n) * (fammm_calls_size(n) + sizeof(fammm_marker)) +
           most_standardised(n) * fammm_standardised_stride(n) * sizeof(float);
}

fammm_grm_queue fammm_grm_queue_start(fammm_arena *arena, size_t n)
{
    const size_t capacity = fammm_grm_queue_capacity(n);
    float *z = FAMMM_NEW(arena, float, most_standardised(n) * fammm_standardised_stride(n));
    return (fammm_grm_queue){.capacity = capacity,
                             .markers = FAMMM_NEW(arena, fammm_marker, capacity),
                             .standardised = {.n = n, .z = z},
                             .calls = fammm_arena_alloc(arena, capacity, fammm_calls_size(n))};
}

/* Calls that tell only which dosages are missing. The others become FAMMM_CALL_ZERO. */
FAMMM_VECTORISED static void mark_holes(size_t n, const double *dosage, uint8_t *calls)
{
    for (size_t first = 0; first < n; first += 32) {
        const size_t count = fammm_least(32, n - first);
        uint64_t missing = 0;
        for (uint64_t k = 0; k < count; k++) {
            const double value = dosage[first + k];
            missing |= (uint64_t)(value != value) << 2 * k;
        }
        if (count == 32)
            fammm_store(calls + first / 4, ~(missing << 1), sizeof missing);
        else
            fammm_store(calls + first / 4, ~(missing << 1), fammm_calls_size(count));
    }
}

bool fammm_grm_queue_add(fammm_grm_queue *queue, const fammm_variant *variant, fammm_marker marker,
                         bool looks_up)
{
    const size_t n = queue->standardised.n;
    uint8_t *calls = queue->calls + queue->count * fammm_calls_size(n);
    if (variant->packed)
        memcpy(calls, variant->packed, fammm_calls_size(n));
    else if (marker.has_holes)
        mark_holes(n, variant->dosage, calls);
    marker.calls = calls;
    if (!looks_up)
        fammm_standardised_add(&queue->standardised, &marker, variant->dosage);
    const size_t place = looks_up ? queue->n_looked_up++ : queue->count;
    queue->markers[queue->count++] = queue->markers[place];
    queue->markers[place] = marker;
    return queue->count == queue->capacity || queue->standardised.count == most_standardised(n);
}

void fammm_grm_queue_clear(fammm_grm_queue *queue)
{
    queue->count = queue->n_looked_up = queue->standardised.count = 0;
    queue->standardised.has_calls = false;
}

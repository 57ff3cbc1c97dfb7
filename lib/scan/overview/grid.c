/* Thinning a stream of points whose range is not known beforehand. Each cell of a grid keeps its
 * highest point, and cells merge in pairs as the genome grows, so no peak is ever lost. */
#include "core/alloc.h"
#include "core/error.h"
#include "scan/overview/overview.h"

#include <math.h>

static constexpr int MAX_COLUMNS = 2048;
static constexpr int LEVELS_PER_UNIT = 64; /* of height, */
static constexpr int LINEAR_HEIGHT = 16;   /* up to here; above, the levels grow in proportion */
static constexpr int FIRST_CAPACITY = 1024;
static constexpr int MAX_CAPACITY = 1 << 21;

static uint32_t level_of(const fammm_grid *grid, float height)
{
    const float even =
        height < LINEAR_HEIGHT ? height : LINEAR_HEIGHT * (1.0F + logf(height / LINEAR_HEIGHT));
    return (uint32_t)(even * LEVELS_PER_UNIT) >> grid->y_shift;
}

static void insert(fammm_grid *grid, fammm_grid_point point)
{
    const uint64_t golden = 0x9E3779B97F4A7C15U;
    const int64_t column = point.position >> grid->x_shift;
    const uint32_t level = level_of(grid, point.height);
    uint64_t hash = ((uint64_t)column * golden + ((uint64_t)point.chromosome << 20 | level));
    hash = (hash ^ hash >> 29) * golden >> 32;
    for (;; hash++) {
        fammm_grid_point *slot = &grid->slots[hash & (grid->capacity - 1)];
        if (!slot->chromosome) {
            grid->count++;
            *slot = point;
            return;
        }
        if (slot->chromosome == point.chromosome && slot->position >> grid->x_shift == column &&
            level_of(grid, slot->height) == level) {
            if (point.height > slot->height ||
                (point.height == slot->height && point.position < slot->position))
                *slot = point;
            return;
        }
    }
}

/* Move the points into an empty grid of the given shape. */
static fammm_status rebuild(fammm_grid *grid, fammm_grid shape, fammm_error *err)
{
    shape.count = 0;
    shape.slots = fammm_alloc(shape.capacity, sizeof *shape.slots);
    if (!shape.slots)
        return fammm_no_memory(err, "an overview");
    for (size_t i = 0; i < grid->capacity; i++)
        if (grid->slots[i].chromosome)
            insert(&shape, grid->slots[i]);
    fammm_free(grid->slots);
    *grid = shape;
    return FAMMM_OK;
}

fammm_status fammm_grid_add(fammm_grid *grid, fammm_grid_point point, double length,
                            fammm_error *err)
{
    /* Only thousands of contigs fill the largest table; their levels then merge. */
    while (2 * grid->count >= grid->capacity) {
        fammm_grid shape = *grid;
        if (grid->capacity < MAX_CAPACITY)
            shape.capacity = grid->capacity ? 2 * grid->capacity : FIRST_CAPACITY;
        else
            shape.y_shift++;
        FAMMM_TRY(rebuild(grid, shape, err));
    }
    fammm_grid shape = *grid;
    while (shape.x_shift < 63 && length > MAX_COLUMNS * (double)((uint64_t)1 << shape.x_shift))
        shape.x_shift++;
    if (shape.x_shift != grid->x_shift)
        FAMMM_TRY(rebuild(grid, shape, err));
    insert(grid, point);
    return FAMMM_OK;
}

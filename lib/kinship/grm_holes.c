/* A marker's missing calls are a byte for each row. A column adds those of the markers that it
 * lacks, so the cost is in proportion to the missing calls. */
#include "kinship/grm_holes.h"

#include "core/sizes.h"

static constexpr int MOST_MARKERS = UINT8_MAX; /* at a time, so that a byte holds their count */
static constexpr int STRIP = 128;              /* rows, which are read even past the last */

typedef struct marker_list {
    uint8_t count, marker[MOST_MARKERS];
} marker_list;

struct fammm_holes {
    size_t side;
    uint8_t *by_marker;
    marker_list *by_column;
    uint32_t *found;
};

size_t fammm_holes_bytes(size_t side)
{
    return side * (MOST_MARKERS + sizeof(marker_list) + sizeof(uint32_t));
}

fammm_holes *fammm_holes_new(fammm_arena *arena, size_t side)
{
    fammm_holes *holes = FAMMM_NEW(arena, fammm_holes, 1);
    if (holes)
        *holes =
            (fammm_holes){side, FAMMM_NEW(arena, uint8_t, STRIP + side * MOST_MARKERS),
                          FAMMM_NEW(arena, marker_list, side), FAMMM_NEW(arena, uint32_t, side)};
    return holes;
}

/* List which of `samples` from `first` have no call, and count them. */
static size_t find_holes(const fammm_marker *m, size_t first, size_t samples, uint32_t *found)
{
    size_t count = 0;
    for (size_t i = 0; i < samples; i += 32) {
        const uint64_t word = fammm_marker_calls(m, first + i, first + samples);
        for (uint64_t left = fammm_calls_equal(word, FAMMM_CALL_MISSING); left; left &= left - 1)
            found[count++] = (uint32_t)(i + __builtin_ctzll(left) / 2);
    }
    return count;
}

static void note_marker(const fammm_holes *holes, const fammm_marker *m, uint8_t number,
                        const fammm_grm_tile *tile)
{
    uint8_t *bytes = memset(holes->by_marker + number * holes->side, 0, tile->rows);
    uint32_t *found = holes->found;
    size_t count = find_holes(m, tile->row, tile->rows, found);
    for (size_t a = 0; a < count; a++) {
        tile->lacking[found[a]]++;
        bytes[found[a]] = 1;
    }
    if (tile->row != tile->column)
        count = find_holes(m, tile->column, tile->columns, found);
    for (size_t a = 0; a < count; a++) {
        marker_list *list = &holes->by_column[found[a]];
        list->marker[list->count++] = number;
    }
}

FAMMM_VECTORISED static void count_shared(const fammm_holes *holes, const marker_list *list,
                                          size_t rows, uint32_t *count)
{
    typedef uint8_t part __attribute__((vector_size(STRIP / 4), aligned(1), may_alias));
    for (size_t first = 0; first < rows; first += STRIP) {
        part sum[4] = {};
        for (size_t k = 0; k < list->count; k++) {
            const uint8_t *bytes = holes->by_marker + list->marker[k] * holes->side + first;
            for (size_t q = 0; q < 4; q++)
                sum[q] += ((const part *)bytes)[q];
        }
        uint8_t sums[STRIP];
        for (size_t q = 0; q < 4; q++)
            ((part *)sums)[q] = sum[q];
        for (size_t i = 0; i < fammm_least(STRIP, rows - first); i++)
            count[first + i] += sums[i];
    }
}

void fammm_holes_add(fammm_holes *holes, size_t count, const fammm_marker *markers,
                     const fammm_grm_tile *tile)
{
    for (size_t k = 0; k < count;) {
        for (uint8_t noted = 0; k < count && noted < MOST_MARKERS; k++)
            if (markers[k].has_holes)
                note_marker(holes, &markers[k], noted++, tile);
        for (size_t j = 0; j < tile->columns; j++) {
            marker_list *list = &holes->by_column[j];
            if (list->count)
                count_shared(holes, list, fammm_tile_height(tile, j), tile->count + j * tile->rows);
            tile->lacking[tile->rows + j] += list->count;
            list->count = 0;
        }
    }
}

FAMMM_VECTORISED void fammm_holes_subtract(const fammm_grm_tile *tile, size_t j, uint32_t *called)
{
    const uint32_t *both = tile->count + j * tile->rows, own = tile->lacking[tile->rows + j];
    const size_t height = fammm_tile_height(tile, j);
#pragma omp simd
    for (size_t i = 0; i < height; i++)
        called[i] -= own + tile->lacking[i] - both[i];
}

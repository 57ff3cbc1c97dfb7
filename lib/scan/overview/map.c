/* Laying an overview's chromosomes end to end, and joining its points into marks. */
#include "core/alloc.h"
#include "core/cell.h"
#include "core/error.h"
#include "scan/overview/overview.h"

#include <math.h>
#include <stdlib.h>

static constexpr int COLUMNS = 1000;
static constexpr int ROWS = 200; /* points closer than one of these touch */

typedef struct sort_key {
    double number;
    size_t appearance;
} sort_key;

typedef struct placed_point {
    size_t column;
    fammm_map_mark mark;
} placed_point;

/* Names that start with a number come first, so that 2A lies between 1 and 3. */
static double number_of(const char *name)
{
    static const char *const LETTERED[] = {"X", "Y", "XY", "Z", "W", "MT", "M"};
    const double after_numbers = 1e15;
    double number = 0.0;
    if (*name >= '0' && *name <= '9') {
        for (; *name >= '0' && *name <= '9' && number < after_numbers / 10.0; name++)
            number = 10.0 * number + (*name - '0');
        return number;
    }
    size_t k = 0;
    while (k < sizeof LETTERED / sizeof *LETTERED && !fammm_same_word(name, LETTERED[k]))
        k++;
    return after_numbers + (double)k;
}

static int compare_keys(const void *first, const void *second)
{
    const sort_key *a = first, *b = second;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return (a->appearance > b->appearance) - (a->appearance < b->appearance);
}

/* By column, then from the top down. */
static int compare_points(const void *first, const void *second)
{
    const placed_point *a = first, *b = second;
    if (a->column != b->column)
        return a->column < b->column ? -1 : 1;
    if (a->mark.high != b->mark.high)
        return a->mark.high > b->mark.high ? -1 : 1;
    return (a->mark.x > b->mark.x) - (a->mark.x < b->mark.x);
}

/* The gaps take at most a fifth of the axis. `place` is by order of appearance. */
static void lay_out(const fammm_overview *overview, sort_key *keys, size_t *place,
                    fammm_map_chromosome *chromosomes)
{
    const size_t n = fammm_ids_count(overview->names);
    for (size_t c = 0; c < n; c++)
        keys[c] = (sort_key){number_of(fammm_ids_id(overview->names, c)), c};
    qsort(keys, n, sizeof *keys, compare_keys);
    const double gap = fmax(overview->length * fmin(0.008, 0.25 / (double)n), 1.0);
    for (size_t k = 0; k < n; k++) {
        const size_t c = keys[k].appearance;
        const fammm_extent extent = overview->extents[c];
        const double offset = k ? chromosomes[k - 1].offset + (double)chromosomes[k - 1].last +
                                      gap - (double)extent.first
                                : 0.0;
        chromosomes[k] = (fammm_map_chromosome){fammm_ids_id(overview->names, c), extent.first,
                                                extent.last, offset};
        place[c] = k;
    }
}

static void place_points(const fammm_grid *grid, const fammm_map *map, const size_t *place,
                         placed_point *points)
{
    const fammm_map_chromosome *last = &map->chromosomes[map->n_chromosomes - 1];
    const double start = (double)map->chromosomes->first;
    const double width = fmax(last->offset + (double)last->last - start, 1.0) / COLUMNS;
    size_t count = 0;
    for (const fammm_grid_point *p = grid->slots; p < grid->slots + grid->capacity; p++) {
        if (!p->chromosome)
            continue;
        const size_t c = place[p->chromosome - 1];
        const double x = map->chromosomes[c].offset + (double)p->position;
        points[count++] =
            (placed_point){(size_t)(fmax(x - start, 0.0) / width), {x, p->height, p->height, c}};
    }
    qsort(points, count, sizeof *points, compare_points);
}

/* In place. Heights far above the rest are drawn on a scale of their own, so the reach stops
 * growing with the top. */
static size_t join_points(size_t count, placed_point *points, double top)
{
    const double reach = fmin(fmax(top, 8.0), 30.0) / ROWS;
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        fammm_map_mark *run = &points[kept - 1].mark;
        if (points[i].column == points[kept - 1].column &&
            run->low - points[i].mark.high <= fmax(reach, run->low / ROWS))
            run->low = points[i].mark.low;
        else
            points[kept++] = points[i];
    }
    return kept;
}

static fammm_status fill(fammm_overview *overview, fammm_arena *scratch, fammm_error *err)
{
    const size_t n = fammm_ids_count(overview->names);
    fammm_map_chromosome *chromosomes = FAMMM_NEW(&overview->map_memory, fammm_map_chromosome, n);
    fammm_map_lead *leads = FAMMM_NEW(&overview->map_memory, fammm_map_lead, overview->n_leads);
    sort_key *keys = FAMMM_NEW(scratch, sort_key, n);
    size_t *place = FAMMM_NEW(scratch, size_t, n);
    placed_point *points = FAMMM_NEW(scratch, placed_point, overview->grid.count);
    if (overview->map_memory.failed || scratch->failed)
        return fammm_no_memory(err, "a map of the genome");
    lay_out(overview, keys, place, chromosomes);
    for (size_t i = 0; i < overview->n_leads; i++) {
        const fammm_lead *lead = &overview->leads[i];
        leads[i] =
            (fammm_map_lead){lead->marker, place[lead->chromosome], lead->position, lead->height};
    }
    overview->map = (fammm_map){n, 0, overview->n_leads, chromosomes, nullptr, leads};
    place_points(&overview->grid, &overview->map, place, points);
    overview->map.n_marks = join_points(overview->grid.count, points, leads->height);
    fammm_map_mark *marks = FAMMM_NEW(&overview->map_memory, fammm_map_mark, overview->map.n_marks);
    if (!marks)
        return fammm_no_memory(err, "a map of the genome");
    for (size_t i = 0; i < overview->map.n_marks; i++)
        marks[i] = points[i].mark;
    overview->map.marks = marks;
    return FAMMM_OK;
}

fammm_status fammm_overview_map(fammm_overview *overview, const fammm_map **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(overview);
    if (!overview->n_leads)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "no variant has a chromosome, a position and a p-value");
    fammm_arena_release(&overview->map_memory);
    fammm_arena scratch = {};
    const fammm_status status = fill(overview, &scratch, err);
    fammm_arena_release(&scratch);
    if (status == FAMMM_OK)
        *out = &overview->map;
    return status;
}

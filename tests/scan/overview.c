/* An overview against the sorted list of the same results. */
#include "dist/random.h"
#include "dist/tails.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

static constexpr int MOST = 60000;
static constexpr int POINTS = 400;

typedef struct variant {
    int chromosome;
    int64_t position;
    double height;
} variant;

static variant variants[MOST];
static fammm_error err;

static int by_falling_height(const void *first, const void *second)
{
    const variant *a = first, *b = second;
    return (a->height < b->height) - (a->height > b->height);
}

/* In no order, with a few huge heights. They are sorted afterwards. */
static fammm_overview *gather(size_t n, int chromosomes)
{
    fammm_overview *overview;
    fammm_random random = fammm_random_start(n, 0);
    ASSERT_OK(fammm_overview_new(nullptr, nullptr, &overview, &err));
    for (variant *v = variants; v < variants + n; v++) {
        v->chromosome = 1 + (int)fammm_random_below(&random, (uint64_t)chromosomes);
        v->position = (int64_t)fammm_random_below(&random, 100000000);
        v->height = -log10(fammm_random_uniform(&random)) * ((v - variants) % 999 == 5 ? 300 : 1);
        char name[32];
        (void)snprintf(name, sizeof name, "chr%d", v->chromosome);
        const fammm_site site = {.chromosome = name, .position = v->position};
        ASSERT_OK(fammm_overview_add(overview, &site, 0.8, -M_LN10 * v->height, &err));
    }
    qsort(variants, n, sizeof *variants, by_falling_height);
    return overview;
}

static const size_t SIZES[] = {1, 2, 7, 300, 5001, MOST};

static double chi_square(size_t rank)
{
    return fammm_chisq_quantile(-M_LN10 * variants[rank].height, 1);
}

START_TEST(order_statistics_match_sorting)
{
    const size_t n = SIZES[_i];
    fammm_overview *overview = gather(n, 22);
    ck_assert_uint_eq(fammm_overview_inspect(overview, FAMMM_BAND_VERY_COMMON).count, n);
    ck_assert_double_nan(fammm_overview_inspect(overview, FAMMM_BAND_RARE).inflation);
    ck_assert_double_eq_tol(fammm_overview_inspect(overview, FAMMM_BAND_ALL).inflation,
                            (chi_square((n - 1) / 2) + chi_square(n / 2)) / 2 / 0.4549364231, 1e-3);
    fammm_qq_point points[POINTS];
    const size_t count = fammm_overview_qq(overview, FAMMM_BAND_ALL, POINTS, points);
    ck_assert(count <= POINTS && (count == n || n > POINTS));
    size_t rank = 0;
    for (const fammm_qq_point *q = points; q < points + count; q++) {
        rank = (size_t)lround(((double)n + 1) * pow(10, -q->expected));
        ck_assert_double_eq_tol(q->observed, variants[rank - 1].height, (1 + q->observed) / 4096);
    }
    ck_assert_uint_eq(rank, n);
    ck_assert_double_eq_tol(points->observed, variants->height, 1e-12);
    fammm_overview_free(overview);
}
END_TEST

/* The chance that at least `rank` of n uniform values are below 10^-height. */
static double binomial_tail(size_t n, size_t rank, double height)
{
    const double p = pow(10, -height), total = (double)n;
    double sum = 0;
    for (size_t k = rank; k <= n; k++)
        sum += exp(fammm_log_gamma(total + 1) - fammm_log_gamma((double)k + 1) -
                   fammm_log_gamma(total - (double)k + 1) + (double)k * log(p) +
                   (total - (double)k) * log1p(-p));
    return sum;
}

START_TEST(limits_hold_95_percent)
{
    const size_t n = SIZES[_i];
    fammm_overview *overview = gather(n, 1);
    fammm_qq_point points[30];
    const size_t count = fammm_overview_qq(overview, FAMMM_BAND_ALL, 30, points);
    for (const fammm_qq_point *q = points; q < points + count; q++) {
        const size_t rank = (size_t)lround(((double)n + 1) * pow(10, -q->expected));
        ck_assert_double_eq_tol(binomial_tail(n, rank, q->upper), 0.025, 0.001);
        ck_assert_double_eq_tol(binomial_tail(n, rank, q->lower), 0.975, 0.001);
    }
    fammm_overview_free(overview);
}
END_TEST

static bool is_shown(const fammm_map *map, double x, double height, double length)
{
    const double slack = 1.0 / 64 + height / 1000;
    for (const fammm_map_mark *m = map->marks; m < map->marks + map->n_marks; m++)
        if (fabs(m->x - x) <= length / 500 && height >= m->low - slack && height <= m->high + 1e-4)
            return true;
    return false;
}

START_TEST(the_map_hides_no_variant_and_keeps_the_leads)
{
    static const int CHROMOSOMES[] = {1, 22, 2000};
    fammm_overview *overview = gather(MOST, CHROMOSOMES[_i]);
    const fammm_map *map;
    ASSERT_OK(fammm_overview_map(overview, &map, &err));
    ck_assert_int_eq((int)map->n_chromosomes, CHROMOSOMES[_i]);
    ck_assert_uint_lt(map->n_marks, MOST / 3);
    const fammm_map_chromosome *last = &map->chromosomes[map->n_chromosomes - 1];
    for (size_t i = 0; i < MOST; i += i < 300 ? 1 : 97) {
        const fammm_map_chromosome *c = &map->chromosomes[variants[i].chromosome - 1];
        ck_assert_int_eq(strtol(c->name, nullptr, 10), variants[i].chromosome);
        ck_assert(is_shown(map, c->offset + (double)variants[i].position, variants[i].height,
                           last->offset + (double)last->last));
    }
    ck_assert_int_eq(map->leads->position, variants->position);
    for (const fammm_map_lead *a = map->leads; a < map->leads + map->n_leads; a++)
        for (const fammm_map_lead *b = map->leads; b < a; b++)
            ck_assert(b->height >= a->height && (a->chromosome != b->chromosome ||
                                                 llabs(a->position - b->position) > 1000000));
    fammm_overview_free(overview);
}
END_TEST

static const char TABLE[] = "#CHROM POS ID A1_FREQ P\n"
                            "X 10 a 0.3 2.5e-400\n"
                            "chr10 20 b 0.999 0.5\n"
                            "2 30 c NA NA\n"
                            "#CHROM POS ID A1_FREQ P\n"
                            "23 10 d NA 0\n"
                            "NA NA e 0.02 1\n";

static fammm_status read_table(const char *text, const char *region, const char *marker,
                               fammm_overview **out)
{
    write_text("scan.txt", text);
    ASSERT_OK(fammm_overview_new(region, marker, out, &err));
    return fammm_overview_add_file(*out, "scan.txt", nullptr, nullptr, nullptr, nullptr, &err);
}

START_TEST(a_table_is_read_with_its_tiny_and_missing_values)
{
    enter_scratch_folder();
    fammm_overview *overview;
    const fammm_map *map;
    ASSERT_OK(read_table(TABLE, nullptr, nullptr, &overview));
    ck_assert_uint_eq(fammm_overview_inspect(overview, FAMMM_BAND_ALL).count, 4);
    ck_assert_uint_eq(fammm_overview_inspect(overview, FAMMM_BAND_RARE).count, 1);
    ck_assert_uint_eq(fammm_overview_inspect(overview, FAMMM_BAND_ALL).untested, 1);
    ck_assert_uint_eq(fammm_overview_inspect(overview, FAMMM_BAND_ALL).zeros, 1);
    ASSERT_OK(fammm_overview_map(overview, &map, &err));
    ck_assert_uint_eq(map->n_chromosomes, 3);
    ck_assert_str_eq(map->chromosomes[0].name, "10");
    ck_assert_str_eq(map->chromosomes[2].name, "X");
    ck_assert_str_eq(map->leads->marker, "a");
    ck_assert_double_eq_tol(map->leads->height, 400 - log10(2.5), 1e-9);
    fammm_overview_free(overview);

    ASSERT_OK(read_table(TABLE, "chr23:1-10", nullptr, &overview));
    ck_assert_uint_eq(fammm_overview_inspect(overview, FAMMM_BAND_ALL).count, 1);
    fammm_overview_free(overview);
    ASSERT_OK(read_table(TABLE, nullptr, "e", &overview));
    ASSERT_FAILS(fammm_overview_map(overview, &map, &err), FAMMM_ERR_DATA, "no variant has");
    fammm_overview_free(overview);
    leave_scratch_folder();
}
END_TEST

static const struct {
    const char *text, *words;
    fammm_status status;
} FAULTS[] = {{"chr bp beta\n1 1 1\n", "no column 'p_value'; it has chr, bp", FAMMM_ERR_FORMAT},
              {"chr bp p\n1 1 1.5\n", "line 2: p cannot be 1.5", FAMMM_ERR_FORMAT},
              {"chr bp p\n1 1 1\n1 2 small\n", "line 3: 'small'", FAMMM_ERR_FORMAT},
              {"chr bp log10p\n1 1 -2\n", "cannot be -2", FAMMM_ERR_FORMAT},
              {"chr bp p\n1 1e99 1\n", "not a position", FAMMM_ERR_FORMAT},
              {"af p\n2 1\n", "line 2: the frequency 2", FAMMM_ERR_FORMAT},
              {"p trait\n1 a\n1 b\n", "several traits, such as 'a' and 'b'", FAMMM_ERR_DATA}};

START_TEST(faults_are_named)
{
    enter_scratch_folder();
    fammm_overview *overview;
    ASSERT_FAILS(read_table(FAULTS[_i].text, nullptr, nullptr, &overview), FAULTS[_i].status,
                 FAULTS[_i].words);
    fammm_overview_free(overview);
    leave_scratch_folder();
}
END_TEST

static fammm_status read_and_map(void *context, fammm_error *cause)
{
    fammm_overview *overview;
    const fammm_map *map = nullptr;
    fammm_status status = fammm_overview_new(nullptr, "a", &overview, cause);
    if (status == FAMMM_OK)
        status = fammm_overview_add_file(overview, context, nullptr, "P", nullptr, nullptr, cause);
    if (status == FAMMM_OK)
        status = fammm_overview_map(overview, &map, cause);
    fammm_overview_free(overview);
    return status;
}

START_TEST(every_allocation_may_fail)
{
    char path[] = "scan.txt";
    enter_scratch_folder();
    write_text(path, TABLE);
    fail_every_allocation(read_and_map, path);
    leave_scratch_folder();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, order_statistics_match_sorting, 0, 6);
    tcase_add_loop_test(tests, limits_hold_95_percent, 0, 5);
    tcase_add_loop_test(tests, the_map_hides_no_variant_and_keeps_the_leads, 0, 3);
    tcase_add_test(tests, a_table_is_read_with_its_tiny_and_missing_values);
    tcase_add_loop_test(tests, faults_are_named, 0, sizeof FAULTS / sizeof *FAULTS);
    tcase_add_test(tests, every_allocation_may_fail);
}

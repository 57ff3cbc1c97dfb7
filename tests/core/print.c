#include "core/print.h"
#include "support/testing.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static uint64_t next_bits(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 29;
}

/* In turn: any bit pattern, an everyday size, a decimal tie, and next to a power of ten. */
static double next_value(uint64_t *state, int turn)
{
    const uint64_t bits = next_bits(state);
    double value;
    memcpy(&value, &bits, sizeof value);
    if (turn % 4 == 1)
        value = ldexp((double)(int64_t)bits, -50 - turn % 37);
    if (turn % 4 == 2)
        value = ((double)(bits % 10000000) + 0.5) / pow(10, turn % 9);
    if (turn % 4 == 3)
        value = pow(10, (int)(bits % 61) - 30) * (1 - ldexp(turn % 3 - 1, -(turn % 55)));
    return isfinite(value) && value != 0 ? value : 1;
}

START_TEST(reals_match_the_c_library)
{
    uint64_t state = 1;
    char got[FAMMM_NUMBER_ROOM], expected[64];
    for (int turn = 0; turn < 400000; turn++) {
        const double value = next_value(&state, turn);
        const int digits = 1 + turn % FAMMM_MOST_DIGITS;
        const int length = snprintf(expected, sizeof expected, "%.*g", digits, value);
        if (fammm_print_real(got, value, digits) != got + length || strcmp(got, expected) != 0)
            ck_abort_msg("%a to %d digits: %s, expected %s", value, digits, got, expected);
    }
}
END_TEST

START_TEST(columns_match_single_values)
{
    static const double SPECIAL[] = {0.0, -0.0, NAN, INFINITY, -INFINITY, 1e-4, 9999999.5, 1.0};
    uint64_t state = 3;
    for (int turn = 0; turn < 14000; turn++) {
        const int digits = 1 + turn % 7;
        double values[FAMMM_COLUMN_LENGTH];
        fammm_printed got;
        for (int i = 0; i < FAMMM_COLUMN_LENGTH; i++)
            values[i] = next_value(&state, turn / 7 + i);
        values[turn % FAMMM_COLUMN_LENGTH] = SPECIAL[turn / FAMMM_COLUMN_LENGTH % 8];
        values[(turn + 1) % FAMMM_COLUMN_LENGTH] = (double)(next_bits(&state) % 1000) * 1e4;
        fammm_print_column(values, digits, &got);
        for (int i = 0; i < FAMMM_COLUMN_LENGTH; i++) {
            char expected[FAMMM_NUMBER_ROOM];
            fammm_print_real(expected, values[i], digits);
            got.text[i][got.length[i]] = '\0';
            if (strcmp(got.text[i], expected) != 0)
                ck_abort_msg("%a to %d digits: %s, expected %s", values[i], digits, got.text[i],
                             expected);
        }
    }
}
END_TEST

START_TEST(exact_text_reads_back_and_is_short)
{
    uint64_t state = 2;
    char got[FAMMM_NUMBER_ROOM];
    for (int turn = 0; turn < 100000; turn++) {
        const double value = next_value(&state, turn);
        fammm_print_exact(got, value);
        if (strtod(got, nullptr) != value)
            ck_abort_msg("%a printed as %s", value, got);
    }
    fammm_print_exact(got, 0.1);
    ck_assert_str_eq(got, "0.1");
    fammm_print_exact(got, -1234567);
    ck_assert_str_eq(got, "-1234567");
    fammm_print_exact(got, 0.1 + 0.2);
    ck_assert_str_eq(got, "0.30000000000000004");
}
END_TEST

/* Random values of every usual size, with powers of two and the neighbours of powers of ten. */
START_TEST(exact_text_is_the_shortest_of_the_c_library)
{
    uint64_t state = 4;
    char got[FAMMM_NUMBER_ROOM], expected[400];
    for (int turn = 0; turn < 100000; turn++) {
        const int power = turn / 4 % 100 - 40;
        const double drawn = (double)(next_bits(&state) >> next_bits(&state) % 50 | 1);
        const double ten = pow(10, turn / 4 % 29 - 12);
        const double value = turn % 4 < 2    ? ldexp(drawn, power - ilogb(drawn))
                             : turn % 4 == 2 ? ldexp(1.0, power)
                                             : ten * (1.0 + 0x1p-52 * (turn / 4 % 7 - 3));
        int digits = 15;
        do
            (void)snprintf(expected, sizeof expected, "%.*g", digits++, value);
        while (strtod(expected, nullptr) != value);
        fammm_print_exact(got, value);
        if (strcmp(got, expected) != 0)
            ck_abort_msg("%a printed as %s, not %s", value, got, expected);
    }
}
END_TEST

START_TEST(integers_match_the_c_library)
{
    uint64_t state = 3;
    char got[FAMMM_NUMBER_ROOM], expected[32];
    for (int turn = 0; turn < 100000; turn++) {
        const int64_t value = turn ? (int64_t)next_bits(&state) / (1LL << turn % 63) : INT64_MIN;
        const int length = snprintf(expected, sizeof expected, "%" PRId64, value);
        if (fammm_print_integer(got, value) != got + length || strcmp(got, expected) != 0)
            ck_abort_msg("%s, expected %s", got, expected);
    }
}
END_TEST

START_TEST(tiny_probabilities_and_special_values_have_their_text)
{
    const struct {
        double log_value;
        const char *text;
    } cases[] = {{-400 * M_LN10, "1e-400"},
                 {log(2.5) - 12345 * M_LN10, "2.5e-12345"},
                 {log(9.9999999) - 321 * M_LN10, "1e-320"},
                 {log(0.05), "0.05"},
                 {0, "1"},
                 {-INFINITY, "0"},
                 {INFINITY, "Inf"},
                 {NAN, "NA"}};
    char got[FAMMM_NUMBER_ROOM];
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fammm_print_exp(got, cases[i].log_value, 6);
        ck_assert_str_eq(got, cases[i].text);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, reals_match_the_c_library);
    tcase_add_test(tests, columns_match_single_values);
    tcase_add_test(tests, exact_text_reads_back_and_is_short);
    tcase_add_test(tests, exact_text_is_the_shortest_of_the_c_library);
    tcase_add_test(tests, integers_match_the_c_library);
    tcase_add_test(tests, tiny_probabilities_and_special_values_have_their_text);
}

#include "core/number.h"
#include "core/cell.h"
#include "support/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t next_bits(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 29;
}

static void assert_as_strtod(const char *text)
{
    const double expected = strtod(text, nullptr);
    double got = NAN;
    if (fammm_number_parse(text, &got) ? got != expected : isfinite(expected))
        ck_abort_msg("%s gave %a, not %a", text, got, expected);
}

START_TEST(every_path_rounds_as_strtod_does)
{
    uint64_t state = 1;
    for (int i = 0; i < 300000; i++) {
        char text[400];
        const int exponent = (int)(next_bits(&state) % (i % 3 ? 100 : 2100)) - (i % 3 ? 110 : 1130);
        const double value = ldexp((double)next_bits(&state), exponent);
        const int digits = (int)(next_bits(&state) % 25);
        (void)snprintf(text, sizeof text, i % 2 ? "%.*e" : "%.*f", digits, i % 5 ? value : -value);
        assert_as_strtod(text);
    }
}
END_TEST

START_TEST(ties_go_to_even_unless_a_far_digit_decides)
{
    static const char *const EDGES[] = {"9007199254740993",
                                        "9007199254740995",
                                        "4503599627370496.5",
                                        "4503599627370497.5",
                                        "4503599627370496.51",
                                        "18446744073709551616",
                                        "1.7976931348623157e308",
                                        "1.7976931348623159e308",
                                        "2.4703282292062328e-324",
                                        "1e23",
                                        "0.000000000000000000000000",
                                        "0e99999999999999999999",
                                        "1e-99999999999999999999",
                                        "+.5",
                                        "5."};
    for (size_t i = 0; i < sizeof EDGES / sizeof *EDGES; i++)
        assert_as_strtod(EDGES[i]);
    char text[2000];
    (void)snprintf(text, sizeof text, "9007199254740993.%01500d", 1);
    assert_as_strtod(text);
}
END_TEST

START_TEST(other_texts_are_not_numbers)
{
    static const char *const WORDS[] = {"",    "-",   ".",     "e5",    "1e", "1e+",   "0x10",
                                        "inf", "nan", "1e999", "1.2.3", " 1", "1,2,3", "1.5,"};
    double value;
    for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
        ck_assert_msg(!fammm_cell_number(WORDS[i], &value), "'%s'", WORDS[i]);
    ck_assert(!fammm_number_parse("1,5", &value));
    ck_assert(fammm_cell_number("\u22121,5e1", &value));
    ck_assert_double_eq(value, -15);
}
END_TEST

/* Random texts of the characters around digits and points, some with a high bit. */
START_TEST(a_run_reads_each_text_as_it_is_read_alone)
{
    static const char CHARACTERS[] =
        "0123456789012345678901234567890123456789....--+e/:,\x01\xB5\xFF";
    uint64_t state = 2;
    size_t numbers = 0;
    for (int i = 0; i < 300000; i++) {
        char text[32];
        for (size_t k = 0; k < sizeof text; k++)
            text[k] = CHARACTERS[next_bits(&state) % (sizeof CHARACTERS - 1)];
        const size_t length = next_bits(&state) % 12;
        text[length] = '\0';
        const char *at = text;
        double alone = 0.0, got = 0.0;
        const size_t count = fammm_number_parse_run(&at, text + sizeof text, 1, &got);
        if (count != fammm_number_parse(text, &alone) || at != text + count * (length + 1) ||
            (count && (got != alone || !signbit(got) != !signbit(alone))))
            ck_abort_msg("'%s' gave %a, not %a", text, got, alone);
        numbers += count;
    }
    ck_assert_uint_gt(numbers, 50000);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_run_reads_each_text_as_it_is_read_alone);
    tcase_add_test(tests, every_path_rounds_as_strtod_does);
    tcase_add_test(tests, ties_go_to_even_unless_a_far_digit_decides);
    tcase_add_test(tests, other_texts_are_not_numbers);
}

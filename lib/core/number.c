/* A decimal is m 10^e with m an integer. Short ones take one exact operation; the rest go to
 * strtod without a decimal mark, which is all that a locale could change. */
#include "core/number.h"

#include "core/bytes.h"
#include "core/powers.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static constexpr int WORD_DIGITS = 19;      /* fit in 64 bits */
static constexpr int WORD_POWER = 27;       /* so does 5^27 */
static constexpr int DECIDING_DIGITS = 780; /* no tie between two doubles has more */

static bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static const char *scan_digits(const char *at, uint64_t *m)
{
    for (; is_digit(*at); at++)
        *m = 10 * *m + (uint64_t)(*at - '0');
    return at;
}

static const char *scan_exponent(const char *at, int64_t *exponent)
{
    if (*at != 'e' && *at != 'E')
        return at;
    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!is_digit(*digit))
        return at;
    int64_t size = 0;
    for (; is_digit(*digit); digit++)
        if (size < INT32_MAX)
            size = 10 * size + (*digit - '0');
    *exponent += at[1] == '-' ? -size : size;
    return digit;
}

/* Digits past those that can decide the rounding count only as "more than zero". */
static double convert_long(const char *start, const char *end, int64_t exponent)
{
    char text[DECIDING_DIGITS + 32] = "0";
    size_t used = 1;
    bool more = false;
    for (const char *at = start; at < end; at++) {
        if (!is_digit(*at))
            continue;
        if (used < DECIDING_DIGITS) {
            text[used++] = *at;
        } else {
            more |= *at != '0';
            exponent++;
        }
    }
    (void)snprintf(text + used, sizeof text - used, "%de%lld", more, (long long)exponent - 1);
    return strtod(text, nullptr);
}

/* For the digits from `start` to `end`, which give m modulo 2^64. */
static double convert(const char *start, const char *end, uint64_t m, int64_t exponent)
{
    while (start < end && (*start == '0' || !is_digit(*start)))
        start++;
    if (start == end)
        return 0.0;
#ifdef __SIZEOF_INT128__
    /* m / 10^k = (m / 5^k) 2^-k. A 63-bit quotient whose last bit records a remainder rounds as
     * the exact one does. This serves doubles printed in full. */
    if (end - start <= WORD_DIGITS && exponent <= 0 && exponent >= -WORD_POWER) {
        uint64_t five = 1;
        for (int64_t k = exponent; k < 0; k++)
            five *= 5;
        const int shift = __builtin_clzll(m) + 63 - __builtin_clzll(five);
        const __uint128_t scaled = (__uint128_t)m << shift;
        const uint64_t quotient = (uint64_t)(scaled / five);
        const bool remainder = (__uint128_t)quotient * five != scaled;
        return ldexp((double)(quotient | remainder), (int)exponent - shift);
    }
#else
    (void)m;
#endif
    return convert_long(start, end, exponent);
}

const char *fammm_number_scan(const char *text, char point, double *value)
{
    const char *start = text + (*text == '-' || *text == '+');
    uint64_t m = 0;
    const char *end = scan_digits(start, &m);
    int64_t digits = end - start, exponent = 0;
    if (*end == point) {
        const char *fraction = end + 1;
        end = scan_digits(fraction, &m);
        exponent = fraction - end;
        digits -= exponent;
    }
    if (!digits)
        return nullptr;
    const char *after = scan_exponent(end, &exponent);
    double size;
    if (digits <= WORD_DIGITS && m <= 1ULL << 53 && exponent >= -FAMMM_LAST_POWER &&
        exponent <= FAMMM_LAST_POWER)
        size =
            exponent < 0 ? (double)m / FAMMM_POWERS[-exponent] : (double)m * FAMMM_POWERS[exponent];
    else
        size = convert(start, end, m, exponent);
    *value = *text == '-' ? -size : size;
    return isfinite(size) ? after : nullptr;
}

bool fammm_number_parse(const char *text, double *value)
{
    const char *end = fammm_number_scan(text, '.', value);
    return end && !*end;
}

/* A sign, then up to eight digits or seven and a point, then NUL: all in one word, with no branch
 * on the length, which varies at random down a column. Reads ten bytes. */
static const char *parse_short(const char *text, double *value)
{
    static const double SIGNS[] = {1.0, -1.0};
    const bool minus = *text == '-';
    const char *start = text + minus;
    uint64_t word = fammm_load((const uint8_t *)start, sizeof word);
    const size_t length = fammm_first_marked(fammm_mark_byte(word, 0));
    if (start[length] || !length)
        return nullptr;
    word = (word ^ FAMMM_EACH_BYTE * '0') << 8 * (8 - length); /* digits, after leading zeros */
    const uint64_t points = fammm_mark_byte(word, '.' ^ '0');
    const uint64_t up_to_point = points ? points ^ (points - 1) : 0;
    word = (word & ~up_to_point) | (word << 8 & up_to_point);
    if ((word | (word + FAMMM_EACH_BYTE * (128 - 10))) & FAMMM_EACH_BYTE << 7 ||
        length == (points != 0))
        return nullptr;
    word = (10 * word + (word >> 8)) & 0x00FF00FF00FF00FFU;
    word = (100 * word + (word >> 16)) & 0x0000FFFF0000FFFFU;
    const uint32_t m = (uint32_t)(10000 * word + (word >> 32));
    const size_t decimals = 7 - fammm_first_marked(points | 1ULL << 63);
    *value = SIGNS[minus] * m / FAMMM_POWERS[decimals];
    return start + length;
}

size_t fammm_number_parse_run(const char **text, const char *end, size_t most, double *values)
{
    const char *at = *text;
    size_t count = 0;
    for (bool are_short = true; count < most; count++) {
        const char *after = are_short && end - at >= 10 ? parse_short(at, &values[count]) : nullptr;
        if (!after) {
            after = fammm_number_scan(at, '.', &values[count]);
            if (!after || *after)
                break;
            are_short = after - at <= 8;
        }
        at = after + 1;
    }
    *text = at;
    return count;
}

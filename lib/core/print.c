/* A value is scaled to an integer of the wanted digits in floating point. Only where that product
 * is too near a tie to be trusted does the C library round it. */
#include "core/print.h"

#include "core/bytes.h"
#include "core/powers.h"
#include "core/simd.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static constexpr int FEW_DIGITS = 7;
static constexpr int MOST_SCALED_DIGITS = 15;

static constexpr uint64_t ASCII_ZEROS = 0x3030303030303030U;

/* d.ddd * 10^exponent, with the digits as one integer. */
typedef struct decimal {
    uint64_t digits;
    int64_t exponent;
} decimal;

/* The eight digits of a value below 10^8, the first in the lowest byte: halve the groups three
 * times, dividing all of them at once by a multiplication. */
FAMMM_INLINE uint64_t spread(uint64_t value)
{
    const uint64_t fours = value / 10000 | (value % 10000) << 32;
    const uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007FU;
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000FU;
    return tens | (twos - 10 * tens) << 8;
}

FAMMM_INLINE void put_word(char *at, uint64_t word)
{
    fammm_store((uint8_t *)at, word, sizeof word);
}

FAMMM_INLINE char *put_short(char *at, uint64_t value)
{
    const uint64_t word = spread(value);
    const int leading_zeros = __builtin_ctzll(word | 1ULL << 56) / 8;
    put_word(at, (word | ASCII_ZEROS) >> 8 * leading_zeros);
    return at + 8 - leading_zeros;
}

static char *put_unsigned(char *at, uint64_t value)
{
    const uint64_t group = 100000000;
    if (value < group)
        return put_short(at, value);
    if (value < group * group) {
        at = put_short(at, value / group);
    } else {
        at = put_short(at, value / group / group);
        put_word(at, spread(value / group % group) | ASCII_ZEROS);
        at += 8;
    }
    put_word(at, spread(value % group) | ASCII_ZEROS);
    return at + 8;
}

static char *terminate(char *at)
{
    *at = '\0';
    return at;
}

char *fammm_print_integer(char *at, int64_t value)
{
    *at = '-';
    return terminate(
        put_unsigned(at + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value));
}

FAMMM_INLINE double times_ten_to(double value, int power)
{
    if (power < -FAMMM_LAST_POWER || power > FAMMM_LAST_POWER)
        return value * pow(10, power);
    return power >= 0 ? value * FAMMM_POWERS[power] : value / FAMMM_POWERS[-power];
}

static decimal round_slowly(double value, int digits)
{
    char text[64];
    const char *at = text;
    decimal result = {0, 0};
    (void)snprintf(text, sizeof text, "%.*e", digits - 1, value);
    for (; *at != 'e'; at++)
        if (*at >= '0' && *at <= '9') /* whatever the locale's decimal point is */
            result.digits = 10 * result.digits + (*at - '0');
    result.exponent = strtol(at + 1, nullptr, 10);
    return result;
}

/* The value times the power of ten that leaves `digits` digits before the point. */
FAMMM_INLINE double scale(double value, int digits, int *exponent)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    /* floor(log10(2) * the binary exponent), which is right or one too low */
    const int low = (((int)(bits >> 52) - 1023) * 78913 + (400 << 18)) / (1 << 18) - 400;
    *exponent = low + (times_ten_to(value, digits - 1 - low) >= FAMMM_POWERS[digits]);
    return times_ten_to(value, digits - 1 - *exponent);
}

FAMMM_INLINE decimal carry(int64_t rounded, int64_t exponent, int digits)
{
    return (double)rounded < FAMMM_POWERS[digits] ? (decimal){rounded, exponent}
                                                  : (decimal){rounded / 10, exponent + 1};
}

FAMMM_INLINE decimal round_to(double value, int digits)
{
    if (digits > MOST_SCALED_DIGITS || value < 1e-290)
        return round_slowly(value, digits);
    int exponent;
    const double scaled = scale(value, digits, &exponent);
    const int64_t rounded = (int64_t)(scaled + 0.5);
    if (0.5 - fabs(scaled - (double)rounded) <= 2 * DBL_EPSILON * scaled)
        return round_slowly(value, digits);
    return carry(rounded, exponent, digits);
}

/* Write FEW_DIGITS or fewer without trailing zeros, for an exponent from -4 on. Whether a statistic
 * is below 1 cannot be foreseen, so nothing here branches. */
FAMMM_INLINE char *put_spread(char *at, uint64_t word, int exponent)
{
    const int significant = 8 - __builtin_clzll(word) / 8, has_whole = -(exponent >= 0);
    const int whole = (exponent + 1) & has_whole,
              fraction = (1 - exponent) + ((2 * exponent + 1) & has_whole);
    put_word(at, (word & (uint64_t)has_whole) | ASCII_ZEROS);
    put_word(at + fraction, (word | ASCII_ZEROS) >> 8 * whole);
    at[whole + 1 + has_whole] = '.';
    return at + whole + ((fraction + significant - 2 * whole) & -(significant > whole));
}

/* The same for any number of digits, and an exponent from -4 to below that. */
FAMMM_INLINE char *put_digits(char *at, uint64_t value, int digits, int exponent)
{
    if (digits <= FEW_DIGITS)
        return put_spread(at, spread(value) >> 8 * (8 - digits), exponent);
    if (exponent < 0) {
        memcpy(at, "0.00000", 8);
        at += 1 - exponent;
    }
    int significant = digits;
    put_unsigned(at, value);
    while (at[significant - 1] == '0')
        significant--;
    if (exponent < 0)
        return at + significant;
    const int whole = exponent + 1;
    memmove(at + whole + 1, at + whole, digits - whole);
    at[whole] = '.';
    return at + (significant > whole ? significant + 1 : whole);
}

FAMMM_INLINE char *lay_out(char *at, decimal number, int digits)
{
    const int64_t exponent = number.exponent;
    if (exponent >= -4 && exponent < digits)
        return terminate(put_digits(at, number.digits, digits, (int)exponent));
    at = put_digits(at, number.digits, digits, 0);
    const uint64_t size = llabs(exponent);
    memcpy(at, exponent < 0 ? "e-0" : "e+0", 4);
    return terminate(put_unsigned(at + 2 + (size < 10), size));
}

static char *print_special(char *at, double value)
{
    return stpcpy(at, isnan(value) ? "NA" : value == 0 ? "0" : value > 0 ? "Inf" : "-Inf");
}

char *fammm_print_real(char *at, double value, int digits)
{
    if (value == 0 || !isfinite(value))
        return print_special(at, value);
    *at = '-';
    return lay_out(at + (value < 0), round_to(fabs(value), digits), digits);
}

static bool reads_back(decimal number, int digits, double value)
{
    const int power = (int)number.exponent - digits + 1;
    if (number.digits <= 1ULL << 53 && abs(power) <= FAMMM_LAST_POWER)
        return times_ten_to((double)number.digits, power) == value;
    char text[FAMMM_NUMBER_ROOM]; /* with no decimal point, any locale reads it */
    (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, power);
    return strtod(text, nullptr) == value;
}

/* Round to 15, 16 or 17 digits in integers, or give 0 digits. With the value as m 2^e, its product
 * with 10^k is m 5^k in units of 2^(e + k), in which the next double is 5^k away. */
static int round_in_integers(double value, int exponent, decimal *number)
{
#ifdef __SIZEOF_INT128__
    const int k = MOST_SCALED_DIGITS - 1 - exponent;
    if (k < 1 || k > FAMMM_LAST_POWER)
        return 0;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint64_t least = 1ULL << 52, m = least | (bits & (least - 1));
    uint64_t five = (uint64_t)(FAMMM_POWERS[k] / (double)(1 << k));
    int shift = 1075 - (int)(bits >> 52) - k;
    for (int digits = MOST_SCALED_DIGITS;; digits++, five *= 5, shift--) {
        const __uint128_t scaled = (__uint128_t)m * five, unit = (__uint128_t)1 << shift;
        const __uint128_t below = scaled & (unit - 1), above = unit - below;
        const uint64_t whole = (uint64_t)(scaled >> shift);
        const bool up = below + (whole & 1) > above;
        if (whole < (uint64_t)FAMMM_POWERS[digits - 1] ||
            whole + up >= (uint64_t)FAMMM_POWERS[digits])
            return 0;
        *number = (decimal){whole + up, exponent};
        /* Below a power of two, doubles are twice as close. */
        if (digits == FAMMM_MOST_DIGITS || (up ? 2 * above : (m == least ? 4 : 2) * below) < five)
            return digits;
    }
#else
    (void)value, (void)exponent, (void)number;
    return 0;
#endif
}

char *fammm_print_exact(char *at, double value)
{
    if (value == 0 || !isfinite(value))
        return print_special(at, value);
    *at = '-';
    at += value < 0;
    value = fabs(value);
    int digits = MOST_SCALED_DIGITS;
    if (value >= 1e-290) { /* a short value such as 0.25 needs no care about ties */
        int exponent;
        const int64_t rounded = (int64_t)(scale(value, digits, &exponent) + 0.5);
        decimal number = carry(rounded, exponent, digits);
        const int found = reads_back(number, digits, value)
                              ? digits
                              : round_in_integers(value, exponent, &number);
        if (found)
            return lay_out(at, number, found);
    }
    for (;; digits++) {
        const decimal number = round_to(value, digits);
        if (digits == FAMMM_MOST_DIGITS || reads_back(number, digits, value))
            return lay_out(at, number, digits);
    }
}

char *fammm_print_exp(char *at, double log_value, int digits)
{
    if (!(log_value < FAMMM_LEAST_LOG && log_value > -1e18))
        return fammm_print_real(at, exp(log_value), digits);
    const double log10_value = log_value * M_LOG10E, exponent = floor(log10_value);
    const double scaled = pow(10, log10_value - exponent) * FAMMM_POWERS[digits - 1];
    return lay_out(at, carry((int64_t)(scaled + 0.5), (int64_t)exponent, digits), digits);
}

char *fammm_print_cell(char *at, const char *text)
{
    size_t plain = 0;
    const uint64_t ends = 1 | 1 << '\t' | 1 << '\r' | 1 << '\n' | 1ULL << '"';
    for (unsigned char c; (c = text[plain]) > '"' || !(ends >> c & 1); plain++)
        at[plain] = (char)c;
    if (!text[plain]) {
        at[plain] = '\0';
        return at + plain;
    }
    *at++ = '"';
    for (; *text; text++) {
        if (*text == '"')
            *at++ = '"';
        *at++ = *text;
    }
    *at++ = '"';
    *at = '\0';
    return at;
}

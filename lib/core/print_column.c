/* Four numbers at a time, with no branch: whether a statistic is below 1 cannot be foreseen. Each
 * step goes through the whole column, so that the processor has independent work at hand. Text is
 * built in words, whose lowest byte comes first. */
#include "core/print.h"

#include "core/bytes.h"
#include "core/powers.h"
#include "core/simd.h"

typedef uint64_t words __attribute__((vector_size(32), aligned(8), may_alias));

static constexpr int QUADS = FAMMM_COLUMN_LENGTH / 4;
/* Adding this rounds, and leaves the integer in the low bits. */
static constexpr double WHOLE = 0x1p52;

/* Each number is d.ddd * 10^exponent. */
typedef struct column {
    fammm_quad size[QUADS],
        factor[QUADS]; /* whose product has the wanted digits before the point */
    fammm_verdicts exponent[QUADS];
    fammm_verdicts
        is_plain[QUADS];           /* not where it needs an exponent written, or care about a tie */
    words digits[QUADS];           /* one in each byte */
    words low[QUADS], high[QUADS]; /* the text */
} column;

FAMMM_INLINE void find_exponents(const double *values, int digits, column *c)
{
    const double limit = FAMMM_POWERS[digits];
    for (size_t q = 0; q < QUADS; q++) {
        c->size[q] = (fammm_quad)((words)FAMMM_READ_QUAD(values + 4 * q) & INT64_MAX);
        c->factor[q] = (fammm_quad){1, 1, 1, 1};
        c->exponent[q] = (fammm_verdicts){} + (digits - 1);
    }
    for (int step = 8; step > 0; step /= 2)
        for (size_t q = 0; q < QUADS; q++) {
            const fammm_quad larger = c->factor[q] * FAMMM_POWERS[step];
            const fammm_verdicts fits = c->size[q] * larger < limit;
            c->factor[q] = (fammm_quad)(((fammm_verdicts)larger & fits) |
                                        ((fammm_verdicts)c->factor[q] & ~fits));
            c->exponent[q] -= fits & step;
        }
}

/* Leaves an integer of eight digits in `size`. */
FAMMM_INLINE void round_sizes(int digits, column *c)
{
    const double limit = FAMMM_POWERS[digits], padding = FAMMM_POWERS[8 - digits];
    for (size_t q = 0; q < QUADS; q++) {
        const fammm_quad scaled = c->size[q] * c->factor[q], whole = scaled + WHOLE - WHOLE;
        const fammm_quad missed = (fammm_quad)((words)(scaled - whole) & INT64_MAX);
        c->is_plain[q] = (missed < 0.499999) & (whole < limit) & (c->exponent[q] > -5);
        c->exponent[q] &= c->is_plain[q];
        c->size[q] = whole * padding;
    }
}

/* Halve the groups of digits three times, dividing all of them at once by a multiplication. */
FAMMM_INLINE void spread_digits(column *c)
{
    typedef uint32_t halves __attribute__((vector_size(32)));
    typedef uint16_t quarters __attribute__((vector_size(32)));
    for (size_t q = 0; q < QUADS; q++) {
        const fammm_quad high = c->size[q] * 1e-4 - 0.49995 + 1.5 * WHOLE,
                         low = c->size[q] - (high - 1.5 * WHOLE) * 1e4 + WHOLE;
        c->digits[q] = ((words)high & 0xFFFF) | (words)low << 32;
    }
    for (size_t q = 0; q < QUADS; q++) {
        const halves fours = (halves)c->digits[q], hundreds = fours * 10486 >> 20;
        c->digits[q] =
            (words)(hundreds | (halves)((quarters)fours - 100 * (quarters)hundreds) << 16);
    }
    for (size_t q = 0; q < QUADS; q++) {
        const quarters twos = (quarters)c->digits[q], tens = twos * 103 >> 10;
        c->digits[q] = (words)((twos << 8) - 2559 * tens);
    }
}

/* A lead of "-", "0.00" or both, and then the digits, which may hold the point. Sizes are bits. */
FAMMM_INLINE void lay_out(const double *values, column *c, uint64_t *length)
{
    const words none = {}, zeros = none + FAMMM_EACH_BYTE * '0';
    for (size_t q = 0; q < QUADS; q++) {
        /* The last digit that is not zero holds the highest bit, which a double's exponent tells.
         */
        const fammm_quad size =
            (fammm_quad)(c->digits[q] | (words)((fammm_quad){} + WHOLE)) - WHOLE;
        const words significant = (((words)size >> 52) - 1023 + 8) & 0x78;
        const words has_point = (words)(c->exponent[q] > -1);
        const words whole = (words)(c->exponent[q] + 1) << 3 & has_point;
        const words text = c->digits[q] | zeros, after = text & ~none << whole;
        const words has_fraction = (words)((fammm_verdicts)significant > (fammm_verdicts)whole);
        c->low[q] = (text ^ after) | (has_point & '.') << whole | after << (has_point & 8);
        c->high[q] = whole + ((significant + (has_point & 8) - whole) & has_fraction);
    }
    for (size_t q = 0; q < QUADS; q++) {
        const words body = c->low[q], sign = (words)FAMMM_READ_QUAD(values + 4 * q) >> 63 << 3;
        const words lead = (zeros ^ ('0' ^ '.') << 8) << sign | (none + '-') >> (8 - sign);
        const words size = sign + (words)((1 - c->exponent[q]) << 3 & (c->exponent[q] < 0));
        *(words *)(length + 4 * q) = (size + c->high[q]) >> 3 & (words)c->is_plain[q];
        c->low[q] = (lead & ~(~none << size)) | body << size;
        c->high[q] = body >> 8 >> (56 - size);
    }
}

FAMMM_VECTORISED void fammm_print_column(const double *values, int digits, fammm_printed *out)
{
    column c;
    find_exponents(values, digits, &c);
    round_sizes(digits, &c);
    spread_digits(&c);
    lay_out(values, &c, out->length);
    for (size_t i = 0; i < FAMMM_COLUMN_LENGTH; i++) {
        char *text = out->text[i];
        fammm_store((uint8_t *)text, c.low[i / 4][i % 4], 8);
        fammm_store((uint8_t *)text + 8, c.high[i / 4][i % 4], 8);
        if (!out->length[i])
            out->length[i] = (size_t)(fammm_print_real(text, values[i], digits) - text);
    }
}

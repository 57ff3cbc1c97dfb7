/* The logarithm of a long product of positive numbers, such as a determinant. Multiplying until the
 * range runs short is faster and more accurate than a logarithm for each. */
#ifndef FAMMM_LINALG_LOG_PRODUCT_H
#define FAMMM_LINALG_LOG_PRODUCT_H

#include <math.h>

typedef struct fammm_log_product {
    double mantissa, exponent; /* of 2 */
} fammm_log_product;

#define FAMMM_EMPTY_PRODUCT ((fammm_log_product){1.0, 0.0})

static inline void fammm_log_product_times(fammm_log_product *product, double factor)
{
    const double next = product->mantissa * factor;
    if (next > 1e-200 && next < 1e200) {
        product->mantissa = next;
        return;
    }
    int first, second;
    product->mantissa = frexp(product->mantissa, &first) * frexp(factor, &second);
    product->exponent += first + second;
}

static inline double fammm_log_product_value(const fammm_log_product *product)
{
    return log(product->mantissa) + product->exponent * M_LN2;
}

#endif

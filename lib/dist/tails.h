/* Upper tail probabilities, as natural logarithms so that none underflows. */
#ifndef FAMMM_DIST_TAILS_H
#define FAMMM_DIST_TAILS_H

static constexpr double FAMMM_LOG_TWO_PI = 1.8378770664093454836;

/* log Gamma(x) for x > 0. Unlike lgamma, it writes no global. */
double fammm_log_gamma(double x);

/* NaN gives NaN; infinite statistics and degrees of freedom give the limit. */
double fammm_normal_log_tail(double z);
/* Degrees of freedom may be fractional. One degree is a fast path; none is a point mass at 0. */
double fammm_chisq_log_tail(double x, double df);
double fammm_t_log_tail(double t, double df);
double fammm_f_log_tail(double f, double df1, double df2);

/* The z with P(Z <= z) = p. */
double fammm_normal_quantile(double p);
/* The z or x whose upper tail is exp(log_tail). */
double fammm_normal_upper_quantile(double log_tail);
double fammm_chisq_quantile(double log_tail, double df);

/* log(exp(a) + exp(b)) */
double fammm_log_add(double a, double b);

#endif

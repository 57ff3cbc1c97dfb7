/* Upper tail probabilities, as natural logarithms so that none underflows. */
#ifndef FAMMM_DIST_TAILS_H
#define FAMMM_DIST_TAILS_H

double fammm_normal_log_tail(double z);
/* Degrees of freedom may be fractional. One degree is a fast path. */
double fammm_chisq_log_tail(double x, double df);
double fammm_t_log_tail(double t, double df);
double fammm_f_log_tail(double f, double df1, double df2);

/* The z with P(Z <= z) = p. */
double fammm_normal_quantile(double p);
/* The x whose upper tail is exp(log_tail). */
double fammm_chisq_quantile(double log_tail, double df);

#endif

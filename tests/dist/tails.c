#include "dist/tails.h"
#include "support/testing.h"

#include <math.h>

/* Arguments, then R's pnorm, pchisq, pt or pf with lower.tail = FALSE and log.p = TRUE. */
static const double NORMAL[][2] = {
    {-9, -1.1285884059538408e-19}, {-1.5, -0.069143455612233992}, {0, -0.69314718055994529},
    {1e-09, -0.69314718135782982}, {0.3, -0.96210281816885079},   {1.96, -3.6889636517296385},
    {8, -35.013437159914552},      {35, -616.97510126192253},     {36, -652.50322759379844},
    {100, -5005.5242086942053},    {1e+05, -5000000012.4318638},
};

static const double CHISQ[][3] = {
    {1e-12, 1, -7.9788487911278711e-07},   {3.84, 1, -2.9948622271800254},
    {1249, 1, -628.29163965195062},        {1251, 1, -629.29243837721037},
    {1e+06, 1, -500007.13354763162},       {7, 2, -3.5},
    {0.01, 0.3, -0.66125234063441096},     {5, 0.3, -5.3445070603339078},
    {0.5, 3, -0.084587322851899349},       {4.9, 3, -1.7188744812304493},
    {5.1, 3, -1.8041191114055986},         {4000, 3, -1996.078516626276},
    {20, 17.5, -1.1939072790334135},       {50, 100, -6.9533294219550973e-06},
    {1001, 1000, -0.72331999860843277},    {1500, 1000, -50.612411202941338},
    {1003000, 1e+06, -4.0735557782050273},
};

static const double STUDENT[][3] = {
    {-3, 4, -0.02017309962915732},      {0, 7, -0.69314718055994529},
    {0.1, 0.7, -0.75363059274801447},   {2, 1, -1.9133603645040105},
    {1e+30, 1, -70.222282675670769},    {1.7, 24.3, -2.9769347357122617},
    {1.8, 24.3, -3.1666475284269828},   {40, 150.2, -187.79171174121049},
    {300, 5000, -7366.2480105407394},   {1, 1e+05, -1.8410140193810216},
    {5, 1e+05, -15.063313056198322},    {5, 1e+13, -15.064998393971871},
    {3, INFINITY, -6.6077262215103492},
};

static const double FISHER[][4] = {
    {0.01, 3, 10, -0.0014665678344689247},   {1, 2, 2, -0.69314718055994529},
    {3.2, 4, 27.6, -3.5767414855836273},     {900, 2.5, 300, -319.6890241360536},
    {1.05, 2000, 3000, -2.1615416773492986}, {0.95, 2000, 3000, -0.11137947870170274},
    {2, 500, 1.5, -0.80649235000178843},     {4, 3, 1e+07, -4.9085504170743501},
    {4, 3, INFINITY, -4.9085534792850209},
};

#define ROWS(table) (sizeof(table) / sizeof *(table))

static void assert_close(double got, double expected, double relative)
{
    ck_assert_msg(fabs(got - expected) <= relative * fabs(expected), "%.17g, not %.17g", got,
                  expected);
}

START_TEST(tails_match_r)
{
    for (size_t i = 0; i < ROWS(NORMAL); i++)
        assert_close(fammm_normal_log_tail(NORMAL[i][0]), NORMAL[i][1], 1e-13);
    for (size_t i = 0; i < ROWS(CHISQ); i++)
        assert_close(fammm_chisq_log_tail(CHISQ[i][0], CHISQ[i][1]), CHISQ[i][2], 1e-11);
    for (size_t i = 0; i < ROWS(STUDENT); i++)
        assert_close(fammm_t_log_tail(STUDENT[i][0], STUDENT[i][1]), STUDENT[i][2], 1e-11);
    for (size_t i = 0; i < ROWS(FISHER); i++)
        assert_close(fammm_f_log_tail(FISHER[i][0], FISHER[i][1], FISHER[i][2]), FISHER[i][3],
                     1e-11);
}
END_TEST

START_TEST(quantiles_invert_the_tails)
{
    for (size_t i = 0; i < ROWS(NORMAL); i++)
        ck_assert_double_eq_tol(fammm_normal_upper_quantile(NORMAL[i][1]), NORMAL[i][0],
                                1e-14 * (1 + fabs(NORMAL[i][0])));
    for (size_t i = 1; i < ROWS(CHISQ); i++)
        assert_close(fammm_chisq_quantile(CHISQ[i][2], CHISQ[i][1]), CHISQ[i][0], 1e-10);
    assert_close(fammm_normal_quantile(0.975), 1.959963984540054, 1e-14);
    assert_close(fammm_normal_quantile(1e-10), -6.361340902404056, 1e-14);
}
END_TEST

START_TEST(the_ends_give_limits)
{
    ck_assert(fammm_normal_log_tail(INFINITY) == -INFINITY);
    ck_assert(fammm_chisq_log_tail(INFINITY, 1) == -INFINITY);
    ck_assert(fammm_chisq_log_tail(INFINITY, 3) == -INFINITY);
    ck_assert(fammm_chisq_log_tail(1, 0) == -INFINITY);
    ck_assert(fammm_t_log_tail(INFINITY, 3) == -INFINITY);
    ck_assert(fammm_normal_quantile(0) == -INFINITY);
    ck_assert(fammm_normal_quantile(1) == INFINITY);
    ck_assert_double_eq(fammm_chisq_log_tail(0, 1), 0);
    ck_assert_double_eq(fammm_chisq_log_tail(-1e-9, 1), 0);
    ck_assert_double_nan(fammm_normal_log_tail(NAN));
    ck_assert_double_nan(fammm_chisq_log_tail(NAN, 1));
    ck_assert_double_nan(fammm_t_log_tail(1, NAN));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, tails_match_r);
    tcase_add_test(tests, quantiles_invert_the_tails);
    tcase_add_test(tests, the_ends_give_limits);
}

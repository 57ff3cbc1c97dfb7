/* The BLAS and LAPACK routines in use, and the guard around each call. Private to lib/linalg. */
#ifndef FAMMM_LINALG_BLAS_H
#define FAMMM_LINALG_BLAS_H

#include <cblas.h>
#include <stddef.h>

/* Bracket every call into BLAS, LAPACK or CHOLMOD; brackets do not nest. Callers take turns unless
 * the BLAS is known to be safe and held to one thread. Pass on what `enter` returned. */
bool fammm_blas_enter(void);
void fammm_blas_leave(bool locked);

/* The trailing arguments are Fortran's hidden string lengths. */
void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);
void dpotri_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);
void dsytrd_(const char *uplo, const int *n, double *a, const int *lda, double *d, double *e,
             double *tau, double *work, const int *lwork, int *info, size_t);
void dsyev_(const char *job, const char *uplo, const int *n, double *a, const int *lda, double *w,
            double *work, const int *lwork, int *info, size_t, size_t);
void dsyevd_(const char *job, const char *uplo, const int *n, double *a, const int *lda, double *w,
             double *work, const int *lwork, int *iwork, const int *liwork, int *info, size_t,
             size_t);
void dsyevr_(const char *job, const char *range, const char *uplo, const int *n, double *a,
             const int *lda, const double *vl, const double *vu, const int *il, const int *iu,
             const double *abstol, int *found, double *w, double *z, const int *ldz, int *support,
             double *work, const int *lwork, int *iwork, const int *liwork, int *info, size_t,
             size_t, size_t);

#endif

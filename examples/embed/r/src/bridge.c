/* From R's vectors to libfammm and back. R leaves a function by a long jump on an error or an
 * interrupt, so every handle lives in a `job` that R's clean-up hook releases either way. */
#define R_NO_REMAP
#include <R.h>
#include <R_ext/Rdynload.h>
#include <Rinternals.h>
#include <fammm/fammm.h>
#include <setjmp.h>

typedef struct job {
    const SEXP *arguments;
    SEXP jump; /* where R was going when it was stopped inside a callback */
    fammm_error err;
    fammm_ids *ids;
    fammm_table *table;
    fammm_pedigree *pedigree;
    fammm_formula_options *model;
    fammm_design *design;
    fammm_cov *cov;
    fammm_fit_options *fit_options;
    fammm_fit *fit;
    fammm_genotypes *genotypes;
    fammm_scan_options *scan_options;
    fammm_scan *scan;
} job;

static void release(void *context)
{
    const job *j = context;
    fammm_scan_free(j->scan);
    fammm_scan_options_free(j->scan_options);
    fammm_genotypes_free(j->genotypes);
    fammm_fit_free(j->fit);
    fammm_fit_options_free(j->fit_options);
    fammm_cov_free(j->cov);
    fammm_design_free(j->design);
    fammm_formula_options_free(j->model);
    fammm_pedigree_free(j->pedigree);
    fammm_table_free(j->table);
    fammm_ids_free(j->ids);
}

static SEXP run(SEXP (*work)(void *), const SEXP *arguments)
{
    job j = {.arguments = arguments, .jump = PROTECT(R_MakeUnwindCont())};
    SEXP result = R_ExecWithCleanup(work, &j, release, &j);
    UNPROTECT(1);
    return result;
}

static void check(const job *j, fammm_status status)
{
    if (status == FAMMM_ERR_CANCELLED)
        R_ContinueUnwind(j->jump);
    if (status != FAMMM_OK)
        Rf_errorcall(R_NilValue, "%s", j->err.message);
}

static SEXP poll(void *unused)
{
    (void)unused;
    R_CheckUserInterrupt();
    return R_NilValue;
}

static void hold_jump(void *back, Rboolean jumping)
{
    if (jumping)
        longjmp(*(jmp_buf *)back, 1);
}

/* R must not jump through the library: hold the jump, cancel, and let check() resume it. */
static int watch(size_t done, size_t total, void *context)
{
    jmp_buf back;
    (void)done, (void)total;
    if (setjmp(back))
        return 1;
    R_UnwindProtect(poll, NULL, hold_jump, &back, ((job *)context)->jump);
    return 0;
}

static const char *const *texts(SEXP strings)
{
    const char **list = (const char **)R_alloc(Rf_xlength(strings) + 1, sizeof *list);
    for (R_xlen_t i = 0; i < Rf_xlength(strings); i++)
        list[i] = STRING_ELT(strings, i) == NA_STRING ? NULL : CHAR(STRING_ELT(strings, i));
    return list;
}

static void set_ids(job *j, SEXP strings)
{
    fammm_ids_free(j->ids);
    j->ids = NULL;
    check(j, fammm_ids_new(Rf_xlength(strings), NULL, texts(strings), &j->ids, &j->err));
}

static fammm_status add_column(job *j, const char *name, SEXP column)
{
    if (Rf_isString(column))
        return fammm_table_add_text(j->table, name, texts(column), &j->err);
    if (!Rf_isFactor(column))
        return fammm_table_add_numbers(j->table, name, REAL(column), &j->err);
    int64_t *level = (int64_t *)R_alloc(Rf_xlength(column) + 1, sizeof *level);
    for (R_xlen_t i = 0; i < Rf_xlength(column); i++)
        level[i] = INTEGER(column)[i] == NA_INTEGER ? FAMMM_ABSENT : INTEGER(column)[i] - 1;
    set_ids(j, Rf_getAttrib(column, R_LevelsSymbol));
    return fammm_table_add_factor(j->table, name, level, j->ids, &j->err);
}

/* A new vector at a place in a list, which protects it. */
static SEXP element(SEXP list, int place, SEXPTYPE type, size_t length)
{
    return SET_VECTOR_ELT(list, place, Rf_allocVector(type, (R_xlen_t)length));
}

static void set_text(SEXP strings, size_t i, const char *text)
{
    SET_STRING_ELT(strings, (R_xlen_t)i, Rf_mkCharCE(text, CE_UTF8));
}

static void put_notes(size_t count, const char *const *notes, SEXP list, int place)
{
    SEXP strings = element(list, place, STRSXP, count);
    for (size_t i = 0; i < count; i++)
        set_text(strings, i, notes[i]);
}

static void put_estimates(const fammm_fit *fit, fammm_part part, SEXP result)
{
    const size_t n = fammm_fit_count(fit, part);
    SEXP list = SET_VECTOR_ELT(result, part,
                               Rf_mkNamed(VECSXP, (const char *[]){"name", "estimate", "se", ""}));
    SEXP names = element(list, 0, STRSXP, n);
    double *estimate = REAL(element(list, 1, REALSXP, n)), *se = REAL(element(list, 2, REALSXP, n));
    for (size_t i = 0; i < n; i++) {
        const fammm_fit_estimate one = fammm_fit_get(fit, part, i);
        set_text(names, i, one.name);
        estimate[i] = one.value;
        se[i] = one.se;
    }
}

/* The fit goes to R as bytes, so that it needs no finaliser and survives saveRDS(). */
static SEXP describe(job *j)
{
    SEXP result =
        PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"fixed", "variance", "shares", "loglik",
                                                    "converged", "notes", "saved", ""}));
    for (fammm_part part = FAMMM_FIXED; part <= FAMMM_SHARE; part++)
        put_estimates(j->fit, part, result);
    const fammm_fit_info info = fammm_fit_inspect(j->fit);
    SET_VECTOR_ELT(result, 3, Rf_ScalarReal(info.loglik));
    SET_VECTOR_ELT(result, 4, Rf_ScalarLogical(fammm_fit_converged(j->fit)));
    put_notes(info.n_notes, info.notes, result, 5);
    const size_t size = fammm_fit_to_bytes(j->fit, 0, NULL);
    fammm_fit_to_bytes(j->fit, size, RAW(element(result, 6, RAWSXP, size)));
    UNPROTECT(1);
    return result;
}

static SEXP do_fit(void *context)
{
    job *j = context;
    const SEXP *a = j->arguments;
    SEXP formula = a[0], rows = a[1], names = a[2], columns = a[3], pedigree = a[4], family = a[5],
         method = a[6];
    check(j, fammm_table_new(Rf_asInteger(rows), &j->table, &j->err));
    for (R_xlen_t k = 0; k < Rf_xlength(columns); k++)
        check(j, add_column(j, CHAR(STRING_ELT(names, k)), VECTOR_ELT(columns, k)));
    if (!Rf_isNull(pedigree))
        check(j, fammm_pedigree_from_ids(
                     Rf_xlength(VECTOR_ELT(pedigree, 0)), NULL, texts(VECTOR_ELT(pedigree, 0)),
                     texts(VECTOR_ELT(pedigree, 1)), texts(VECTOR_ELT(pedigree, 2)), NULL,
                     texts(VECTOR_ELT(pedigree, 3)), &j->pedigree, &j->err));
    check(j, fammm_formula_options_new(&j->model, &j->err));
    fammm_formula_options_set_pedigree(j->model, j->pedigree);
    fammm_formula_options_set_family(j->model, (fammm_family)Rf_asInteger(family));
    check(j,
          fammm_formula_build(j->table, *texts(formula), j->model, &j->design, &j->cov, &j->err));
    check(j, fammm_fit_options_new(&j->fit_options, &j->err));
    fammm_fit_options_set_method(j->fit_options, (fammm_method)Rf_asInteger(method));
    fammm_fit_options_set_progress(j->fit_options, watch, j);
    check(j, fammm_fit_new(j->design, j->cov, j->fit_options, &j->fit, &j->err));
    return describe(j);
}

static SEXP do_scan(void *context)
{
    job *j = context;
    const SEXP *a = j->arguments;
    SEXP saved = a[0], dosages = a[1], samples = a[2], test = a[3], threads = a[4];
    const size_t n_variants = Rf_ncols(dosages);
    check(j, fammm_fit_from_bytes(Rf_xlength(saved), RAW(saved), NULL, &j->fit, &j->err));
    set_ids(j, samples);
    check(j, fammm_genotypes_from_dosages(Rf_nrows(dosages), n_variants, REAL(dosages), j->ids,
                                          NULL, &j->genotypes, &j->err));
    check(j, fammm_scan_options_new(&j->scan_options, &j->err));
    fammm_scan_options_set_test(j->scan_options, (fammm_scan_test)Rf_asInteger(test));
    fammm_genotypes_set_threads(j->genotypes, Rf_asInteger(threads));
    fammm_genotypes_set_progress(j->genotypes, watch, j);
    check(j, fammm_scan_new(j->fit, j->genotypes, j->scan_options, &j->scan, &j->err));

    SEXP result = PROTECT(
        Rf_mkNamed(VECSXP, (const char *[]){"beta", "standard_error", "log_p", "notes", ""}));
    double *column[3];
    for (int k = 0; k < 3; k++)
        column[k] = REAL(element(result, k, REALSXP, n_variants));
    const fammm_scan_info info = fammm_scan_inspect(j->scan, 0);
    put_notes(info.n_notes, info.notes, result, 3);
    check(j, fammm_scan_collect(j->scan, n_variants, column[0], column[1], column[2], &j->err));
    UNPROTECT(1);
    return result;
}

static SEXP fit_model(SEXP formula, SEXP rows, SEXP names, SEXP columns, SEXP pedigree, SEXP family,
                      SEXP method)
{
    return run(do_fit, (SEXP[]){formula, rows, names, columns, pedigree, family, method});
}

static SEXP scan_dosages(SEXP saved, SEXP dosages, SEXP samples, SEXP test, SEXP threads)
{
    return run(do_scan, (SEXP[]){saved, dosages, samples, test, threads});
}

/* NOLINTNEXTLINE(misc-use-internal-linkage): R looks it up by name */
void R_init_fammm(DllInfo *library)
{
    static const R_CallMethodDef CALLS[] = {
        {"fit_model", (DL_FUNC)fit_model, 7}, {"scan_dosages", (DL_FUNC)scan_dosages, 5}, {0}};
    R_registerRoutines(library, NULL, CALLS, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}

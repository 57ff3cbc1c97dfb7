/* Loading a saved fit: its envelope, its people and its estimates. */
#include "core/bytes.h"
#include "core/cell.h"
#include "core/ids.h"
#include "io/crc.h"
#include "io/lines.h"
#include "io/saved_fit.h"

#include <inttypes.h>
#include <math.h>

static constexpr int CHUNK = 1 << 20;
static constexpr int REFIT_ITERATIONS = 10; /* from the optimum; loading cannot be cancelled */

static fammm_status check_header(const char *name, const uint8_t *bytes, size_t size,
                                 uint64_t *length, fammm_error *err)
{
    if (!bytes || size < FAMMM_SAVED_MAGIC_SIZE ||
        memcmp(bytes, FAMMM_SAVED_MAGIC, FAMMM_SAVED_MAGIC_SIZE) != 0)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is not a saved fit", name);
    if (size < FAMMM_SAVED_HEADER + FAMMM_SAVED_TRAILER)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is truncated", name);
    const uint64_t version = fammm_load(bytes + FAMMM_SAVED_MAGIC_SIZE, 8);
    if (version != FAMMM_SAVED_VERSION)
        return fammm_fail(err, FAMMM_ERR_UNSUPPORTED,
                          "%s has version %" PRIu64
                          " of the format, and this release reads up to %d",
                          name, version, FAMMM_SAVED_VERSION);
    *length = fammm_load(bytes + FAMMM_SAVED_HEADER - 8, 8);
    return FAMMM_OK;
}

static fammm_status check_envelope(const char *name, const uint8_t *bytes, size_t size,
                                   fammm_error *err)
{
    uint64_t length;
    FAMMM_TRY(check_header(name, bytes, size, &length, err));
    if (length != size)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is %s: it should have %" PRIu64 " bytes", name,
                          size < length ? "truncated" : "corrupt", length);
    fammm_crc crc;
    fammm_crc_start(&crc);
    fammm_crc_add(&crc, bytes, size - FAMMM_SAVED_TRAILER);
    if (crc.value != fammm_load(bytes + size - FAMMM_SAVED_TRAILER, FAMMM_SAVED_TRAILER))
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is corrupt: its checksum is wrong", name);
    return FAMMM_OK;
}

/* A term is named by its group, with any matrix or repeat after a point. */
static const fammm_term *find_group(const fammm_cov *cov, const char *group)
{
    const size_t length = strlen(group);
    const fammm_term *found = nullptr;
    for (const fammm_term *term = cov->terms; term < cov->terms + cov->n_terms; term++)
        if (term->labels && strncmp(term->name, group, length) == 0 &&
            (!term->name[length] || (!found && term->name[length] == '.')))
            found = term;
    return found;
}

static fammm_status choose_people(const char *name, const char *people, const fammm_cov *cov,
                                  fammm_design *design, fammm_error *err)
{
    if (!people || (design->people_column && fammm_same_word(people, design->people_column)))
        return FAMMM_OK;
    const fammm_term *term = find_group(cov, people);
    if (!term && design->people && strcmp(people, "id") == 0)
        return FAMMM_OK; /* the name that stands for any usual column of people */
    if (!term)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "%s does not hold the IDs of the column '%.60s': name it when fitting "
                          "(the ID option)",
                          name, people);
    fammm_free(design->person);
    fammm_free(design->people_column);
    fammm_ids_free(design->people);
    design->people_column = fammm_strdup(people);
    design->person = fammm_alloc(design->n, sizeof *design->person);
    FAMMM_TRY(fammm_ids_start(fammm_ids_repeat(term->labels), &design->people, err));
    if (!design->person || !design->people_column)
        return fammm_no_memory(err, "a saved fit");
    for (size_t i = 0; i < design->n; i++)
        FAMMM_TRY(fammm_ids_intern(design->people, fammm_ids_family(term->labels, term->level[i]),
                                   fammm_ids_id(term->labels, term->level[i]), &design->person[i],
                                   err));
    return FAMMM_OK;
}

static fammm_fit_options take_options(fammm_intake *in)
{
    fammm_fit_options options = fammm_fit_defaults();
    options.method = (fammm_method)fammm_take_count(in, FAMMM_METHOD_EP);
    options.algorithm = (fammm_algorithm)fammm_take_count(in, FAMMM_ALGORITHM_IGLS);
    options.backend = (fammm_backend)fammm_take_count(in, FAMMM_BACKEND_SPARSE);
    options.max_iterations = fammm_take_count(in, INT32_MAX);
    return options;
}

static void take_estimates(fammm_intake *in, fammm_fit *fit, fammm_notes *notes)
{
    const size_t k = fit->cov->n_theta, n = fit->design->n, p = fit->design->p;
    fammm_fill_reals(in, k, fit->theta);
    fammm_fill_reals(in, k * k, fit->information);
    fammm_fill_reals(in, p, fit->beta);
    fammm_fill_reals(in, p * p, fit->beta_cov);
    fit->loglik = fammm_take_real(in);
    fit->iterations = fammm_take_count(in, INT32_MAX);
    fit->converged = fammm_take_flag(in);
    if (fit->design->family != FAMMM_GAUSSIAN) {
        fit->working_y = fammm_take_reals(in, n, 1);
        fit->working_variance = fammm_take_reals(in, n, 1);
        for (size_t i = 0; in->status == FAMMM_OK && i < n; i++)
            fammm_intake_expect(in, fit->working_variance[i] > 0, "a variance is not positive");
    }
    fammm_take_notes(in, notes);
    fammm_intake_expect(in, in->at == in->end, "there are bytes left over");
}

/* The parameters define the fit. The coordinates only spare it a rounding, so long as they still
 * mean to this release what they meant to the writer. */
static bool coordinates_agree(const fammm_fit *fit, const double *parameters)
{
    for (size_t k = 0; k < fit->cov->n_theta; k++)
        if (!(fabs(fammm_cov_usable_parameter(fit->cov, k, fit->theta) - parameters[k]) <=
              1e-12 * fabs(parameters[k])))
            return false;
    return true;
}

static fammm_status refit(fammm_fit **fit, const double *parameters, fammm_error *err)
{
    fammm_fit *saved = *fit;
    fammm_fit_options options = saved->options;
    options.start = saved->theta;
    options.max_iterations = REFIT_ITERATIONS;
    FAMMM_TRY(fammm_cov_to_theta(saved->cov, parameters, saved->theta, err));
    const fammm_status status = fammm_fit_new(saved->design, saved->cov, &options, fit, err);
    if (status == FAMMM_OK)
        (*fit)->options = saved->options;
    fammm_fit_free(saved);
    return status;
}

static fammm_status complete(fammm_fit *fit, fammm_notes *notes, fammm_error *err)
{
    FAMMM_TRY(fammm_plan_new(fit->cov, fit->options.backend, fit->working_y, &fit->plan, err));
    FAMMM_TRY(fammm_fit_describe(fit, err));
    const fammm_notes derived = fit->notes;
    fit->notes = *notes;
    *notes = derived;
    return FAMMM_OK;
}

static void take_fit(fammm_intake *in, const fammm_design *design, const fammm_cov *cov,
                     fammm_fit **fit)
{
    fammm_notes notes = {};
    const fammm_fit_options options = take_options(in);
    const size_t k = fammm_take_length(in, cov->n_theta * sizeof(double));
    double *parameters = fammm_take_reals(in, k, 1);
    if (fammm_intake_expect(in, k == cov->n_theta, "it has the wrong number of parameters") &&
        fammm_intake_built(in, fammm_fit_start(design, cov, &options, fit, in->err)) &&
        fammm_intake_expect(in, (*fit)->design->p == design->p, "its fixed effects are aliased"))
        take_estimates(in, *fit, &notes);
    for (size_t i = 0; in->status == FAMMM_OK && i < k; i++) {
        double lower, upper;
        fammm_cov_parameter_range(cov, i, &lower, &upper);
        fammm_intake_expect(in, parameters[i] >= lower && parameters[i] <= upper,
                            "a parameter is out of range");
    }
    if (in->status == FAMMM_OK && *fit)
        fammm_intake_built(in, coordinates_agree(*fit, parameters)
                                   ? complete(*fit, &notes, in->err)
                                   : refit(fit, parameters, in->err));
    fammm_notes_release(&notes);
    fammm_free(parameters);
}

static fammm_status restore(const char *name, const uint8_t *bytes, size_t size, const char *people,
                            fammm_fit **out, fammm_error *err)
{
    *out = nullptr;
    FAMMM_TRY(check_envelope(name, bytes, size, err));
    fammm_intake in = {bytes + FAMMM_SAVED_HEADER, bytes + size - FAMMM_SAVED_TRAILER, name,
                       FAMMM_OK, err};
    fammm_design *design = fammm_take_design(&in);
    fammm_cov *cov = in.status == FAMMM_OK ? fammm_take_cov(&in, design) : nullptr;
    if (in.status == FAMMM_OK && cov)
        in.status = choose_people(name, people, cov, design, err);
    if (in.status == FAMMM_OK && cov)
        take_fit(&in, design, cov, out);
    if (in.status != FAMMM_OK) {
        fammm_fit_free(*out);
        *out = nullptr;
    }
    fammm_cov_free(cov);
    fammm_design_free(design);
    return in.status;
}

fammm_status fammm_fit_from_bytes(size_t size, const void *bytes, const char *people,
                                  fammm_fit **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(bytes);
    return restore("the saved fit", bytes, size, people, out, err);
}

/* Stops soon after the stated length, or at once if this is some other file. */
static fammm_status read_whole(fammm_lines *file, fammm_bytes *whole, fammm_error *err)
{
    uint64_t length = UINT64_MAX;
    for (size_t got = 1; got && whole->size <= length;) {
        char *room = (char *)fammm_bytes_extend(whole, CHUNK);
        if (!room)
            return fammm_no_memory(err, "a saved fit");
        FAMMM_TRY(fammm_lines_bytes(file, room, CHUNK, &got, err));
        whole->size -= CHUNK - got;
        if (whole->size >= CHUNK)
            FAMMM_TRY(check_header(fammm_lines_path(file), whole->data, whole->size, &length, err));
    }
    return FAMMM_OK;
}

fammm_status fammm_fit_read(const char *path, const char *people, fammm_fit **out, fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(path);
    fammm_lines *file;
    fammm_bytes whole = {};
    FAMMM_TRY(fammm_lines_open(path, &file, err));
    fammm_status status = read_whole(file, &whole, err);
    fammm_lines_free(file);
    if (status == FAMMM_OK)
        status = restore(path, whole.data, whole.size, people, out, err);
    fammm_free(whole.data);
    return status;
}

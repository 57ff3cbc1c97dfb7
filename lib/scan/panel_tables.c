#include "scan/panel_tables.h"

#include "core/alloc.h"
#include "core/error.h"
#include "core/sizes.h"

#include <math.h>

static constexpr int GROUP = FAMMM_PANEL_GROUP;

/* Weights are divided by their form's unit, since a trait's own may be beyond a float's range. */
static void find_units(fammm_forms *forms)
{
    const size_t n = forms->families->n;
    double *unit = forms->rounded.unit;
    for (size_t i = 0; i < n; i++)
        for (size_t f = 0; f < forms->n_forms; f++)
            unit[f] += fabs(forms->single[i * forms->stride + f]);
    for (size_t f = 0; f < forms->n_forms; f++)
        unit[f] = unit[f] > 0.0 ? unit[f] / (double)n : 1.0;
}

static float *round_weights(const double *weights, const double *unit, size_t count, float *out)
{
    for (size_t f = 0; f < count; f++)
        *out++ = (float)(weights[f] / unit[f]);
    return out;
}

static float *round_quadratic(const fammm_forms *forms, const double *diagonal, size_t f,
                              size_t place, float *out)
{
    const size_t count = fammm_least(GROUP, forms->n_quadratic - f);
    const double *unit = forms->rounded.unit + f;
    if (forms->rounded.basis)
        return round_weights(diagonal + place * forms->n_quadratic + f, unit, count, out);
    const size_t i = (size_t)forms->families->people[place];
    const fammm_member own = forms->families->member[i];
    for (size_t pair = own.row; pair < own.row + own.rank; pair++)
        out = round_weights(forms->pair + pair * forms->pair_stride + f, unit, count, out);
    return round_weights(forms->single + i * forms->stride + f, unit, count, out);
}

static bool round_forms(fammm_forms *forms, const double *diagonal)
{
    const fammm_families *families = forms->families;
    const size_t length = fammm_quadratic_length(forms);
    float *out = forms->rounded.weights = fammm_alloc_aligned(
        forms->n_quadratic * length + (forms->n_forms - forms->first_linear) * families->n,
        sizeof *out);
    const double *unit = forms->rounded.unit = fammm_alloc(forms->stride, sizeof *unit);
    if (!out || !unit)
        return false;
    find_units(forms);
    for (size_t f = 0; forms->pair && f < forms->n_quadratic; f += GROUP)
        for (size_t place = 0; place < (forms->rounded.basis ? length : families->n); place++)
            out = round_quadratic(forms, diagonal, f, place, out);
    for (size_t f = forms->first_linear; f < forms->n_forms; f += GROUP)
        for (size_t place = 0; place < families->n; place++)
            out = round_weights(forms->single + (size_t)families->people[place] * forms->stride + f,
                                unit + f, fammm_least(GROUP, forms->n_forms - f), out);
    return true;
}

static bool round_basis(const fammm_families *families, fammm_eigenbasis *basis)
{
    float *out = basis->rounded =
        fammm_alloc_aligned(basis->start[families->n].weight, sizeof *out);
    const double *u = basis->vectors;
    for (size_t place = 0, size; out && place < families->n; place += size, u += size * size) {
        size = fammm_family_size_at(families, place);
        const size_t kept = fammm_eigenbasis_kept(basis, place, size);
        for (size_t group = 0; group < kept; group += GROUP)
            for (size_t i = 0; i < size; i++)
                for (size_t k = group; k < kept && k < group + GROUP; k++)
                    *out++ = (float)u[i + k * size];
    }
    return out != nullptr;
}

fammm_status fammm_panel_tabulate(fammm_forms *forms, fammm_eigenbasis **known, fammm_error *err)
{
    fammm_eigenbasis *basis = nullptr;
    double *diagonal =
        fammm_alloc(known ? forms->families->n * forms->n_quadratic : 0, sizeof *diagonal);
    fammm_status status = diagonal ? FAMMM_OK : fammm_no_memory(err, "the scan's tables");
    if (status == FAMMM_OK && known)
        status = fammm_eigenbasis_find(forms, known, &basis, diagonal, err);
    forms->rounded.basis = basis;
    if (status == FAMMM_OK && !(round_forms(forms, diagonal) &&
                                (!basis || basis->rounded || round_basis(forms->families, basis))))
        status = fammm_no_memory(err, "the scan's tables");
    fammm_free(diagonal);
    return status;
}

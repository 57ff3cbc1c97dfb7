#include "scan/small/pencil.h"

#include "core/error.h"
#include "core/simd.h"
#include "linalg/dense.h"

#include <string.h>

typedef struct fammm_pencil_piece {
    size_t order;
    const size_t *row;
    double sign;
    double *basis; /* its block of T */
} piece;

typedef struct builder {
    const fammm_blend *blend;
    const fammm_partition *blocks;
    fammm_kernel *kernels;
    double *theta;
    double *probes, *image; /* n by the widest block */
    double *part[2];        /* V(centre) and A_1 - A_0: each row's entries within its block */
    double *factor, *vectors, *work;
    fammm_arena arena;
} builder;

/* Column j of the probes has a 1 in row j of every block. */
static fammm_status read_blocks(builder *self, const double *weight, double *out, fammm_error *err)
{
    const fammm_cov *cov = self->blend->fit->cov;
    const size_t width = self->blocks->widest;
    fammm_blend_place(self->blend, weight, self->theta);
    fammm_cov_kernels(cov, self->theta, self->kernels);
    memset(out, 0, cov->n * width * sizeof *out);
    for (size_t t = 0; t < cov->n_terms; t++) {
        FAMMM_TRY(fammm_kernel_multiply(&cov->terms[t], &self->kernels[t], cov->n, width,
                                        self->probes, self->image, err));
        fammm_axpy(cov->n * width, 1.0, self->image, out);
    }
    return FAMMM_OK;
}

/* With V(centre) = L L' and L^-1 (A_1 - A_0) L'^-1 = U diag(slope) U', T is U'L^-1. */
static fammm_status diagonalise(builder *self, piece *own, double *slope, bool *is_definite,
                                fammm_error *err)
{
    const size_t n = self->blend->fit->cov->n, order = own->order;
    for (size_t j = 0; j < order; j++)
        for (size_t i = 0; i < order; i++) {
            self->factor[i + j * order] = self->part[0][own->row[i] + j * n];
            self->vectors[i + j * order] = self->part[1][own->row[i] + j * n];
        }
    fammm_log_product determinant = FAMMM_EMPTY_PRODUCT;
    *is_definite = fammm_cholesky_regular(order, self->factor, self->work, &determinant);
    if (!*is_definite)
        return FAMMM_OK;
    fammm_solve_lower(false, order, order, self->factor, order, self->vectors, order);
    fammm_divide_by_lower(true, order, order, self->factor, order, self->vectors, order);
    FAMMM_TRY(fammm_eigen(order, self->vectors, true, slope, err));
    fammm_solve_lower(true, order, order, self->factor, order, self->vectors, order);
    for (size_t j = 0; j < order; j++)
        for (size_t i = 0; i < order; i++)
            own->basis[i + j * order] = self->vectors[j + i * order];
    return FAMMM_OK;
}

static fammm_status try_centre(builder *self, double centre, fammm_pencil *out, fammm_error *err)
{
    FAMMM_TRY(read_blocks(self, (const double[]){1.0 - centre, centre}, self->part[0], err));
    size_t size = 0;
    for (piece *own = out->pieces; own < out->pieces + out->n_pieces; own++) {
        bool is_definite;
        FAMMM_TRY(diagonalise(self, own, out->slope + size, &is_definite, err));
        if (!is_definite)
            return FAMMM_OK;
        for (size_t i = 0; i < own->order; i++)
            out->sign[size++] = own->sign;
    }
    out->centre = centre;
    out->size = size;
    return FAMMM_OK;
}

/* The middle is far from any singular V, unless a matrix is indefinite. */
static fammm_status build(builder *self, fammm_pencil *out, fammm_error *err)
{
    const fammm_partition *blocks = self->blocks;
    const size_t n = self->blend->fit->cov->n;
    for (size_t b = 0; b < blocks->count; b++)
        for (size_t i = blocks->start[b]; i < blocks->start[b + 1]; i++)
            self->probes[blocks->row[i] + (i - blocks->start[b]) * n] = 1.0;
    FAMMM_TRY(read_blocks(self, (const double[]){-1.0, 1.0}, self->part[1], err));
    FAMMM_TRY(try_centre(self, 0.5, out, err));
    return out->size ? FAMMM_OK : try_centre(self, self->blend->share[1], out, err);
}

static void lay_out(const fammm_cov *cov, const fammm_partition *blocks, fammm_arena *arena,
                    fammm_pencil *out)
{
    *out = (fammm_pencil){.slope = FAMMM_NEW(arena, double, 2 * cov->n),
                          .sign = FAMMM_NEW(arena, double, 2 * cov->n),
                          .pieces = FAMMM_NEW(arena, piece, 2 * blocks->count)};
    size_t entries = 0;
    for (size_t b = 0; out->pieces && b < blocks->count; b++) {
        const size_t *row = blocks->row + blocks->start[b];
        const size_t order = blocks->start[b + 1] - blocks->start[b];
        size_t probands = 0;
        while (cov->is_proband && probands < order && cov->is_proband[row[probands]])
            probands++;
        if (probands == order)
            continue;
        out->pieces[out->n_pieces++] = (piece){order, row, 1.0, nullptr};
        if (probands)
            out->pieces[out->n_pieces++] = (piece){probands, row, -1.0, nullptr};
        entries += order * order + probands * probands;
    }
    double *basis = FAMMM_NEW(arena, double, entries);
    for (piece *own = out->pieces; basis && own && own < out->pieces + out->n_pieces; own++) {
        own->basis = basis;
        basis += own->order * own->order;
    }
}

fammm_status fammm_pencil_start(const fammm_blend *blend, const fammm_partition *blocks,
                                fammm_arena *arena, fammm_pencil *out, fammm_error *err)
{
    const fammm_cov *cov = blend->fit->cov;
    const size_t width = blocks->widest;
    lay_out(cov, blocks, arena, out);
    builder self = {.blend = blend, .blocks = blocks};
    self.kernels = fammm_kernels_new(cov, cov->n_terms);
    self.theta = FAMMM_NEW(&self.arena, double, cov->n_theta);
    double **const tall[] = {&self.probes, &self.image, &self.part[0], &self.part[1]};
    for (size_t i = 0; i < sizeof tall / sizeof *tall; i++)
        *tall[i] = FAMMM_NEW(&self.arena, double, (cov->n * width));
    self.factor = FAMMM_NEW(&self.arena, double, (width * width));
    self.vectors = FAMMM_NEW(&self.arena, double, (width * width));
    self.work = FAMMM_NEW(&self.arena, double, width);
    const fammm_status status = arena->failed || self.arena.failed || !self.kernels
                                    ? fammm_no_memory(err, "the families' eigenvectors")
                                    : build(&self, out, err);
    fammm_free(self.kernels);
    fammm_arena_release(&self.arena);
    return status;
}

static constexpr int AT_ONCE = 4; /* columns of T */

FAMMM_VECTORISED void fammm_pencil_enter(const fammm_pencil *pencil, const double *x, double *out)
{
    memset(out, 0, pencil->size * sizeof *out);
    for (const piece *own = pencil->pieces; own < pencil->pieces + pencil->n_pieces; own++) {
        const size_t order = own->order;
        for (size_t j = 0; j < order;) {
            const double *column[AT_ONCE] = {own->basis, own->basis, own->basis, own->basis};
            double value[AT_ONCE] = {};
            for (size_t found = 0; found < AT_ONCE && j < order; j++) {
                column[found] = own->basis + j * order;
                value[found] = x[own->row[j]];
                found += value[found] != 0.0;
            }
#pragma omp simd
            for (size_t i = 0; i < order; i++)
                out[i] += value[0] * column[0][i] + value[1] * column[1][i] +
                          (value[2] * column[2][i] + value[3] * column[3][i]);
        }
        out += order;
    }
}

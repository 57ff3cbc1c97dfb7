#include "core/calls.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/print.h"
#include "core/walk.h"
#include "io/genotype_files.h"
#include "io/output.h"
#include "io/path.h"

enum {
    FAM,
    BIM,
    BED,
    FILES
};

static fammm_status put_line(fammm_output *output, const char *const field[6], fammm_error *err)
{
    for (size_t k = 0; k < 6; k++) {
        if (!field[k][0] || strpbrk(field[k], " \t\r\n"))
            return fammm_fail(err, FAMMM_ERR_DATA,
                              "PLINK's files cannot hold '%.80s', which is empty or has a space",
                              field[k]);
        fammm_output_text(output, field[k], nullptr);
        FAMMM_TRY(fammm_output_write(output, k < 5 ? "\t" : "\n", 1, err));
    }
    return FAMMM_OK;
}

/* Somebody without an ID is numbered from 1, which leaves 0 for an unknown parent. */
static const char *id_or_number(const fammm_ids *ids, int64_t i, char room[FAMMM_NUMBER_ROOM])
{
    if (ids && i >= 0)
        return fammm_ids_id(ids, i);
    fammm_print_integer(room, i + 1);
    return room;
}

static fammm_status write_samples(size_t n, const fammm_ids *samples,
                                  const fammm_pedigree *pedigree, fammm_output *fam,
                                  fammm_error *err)
{
    const fammm_ids *members = pedigree ? fammm_pedigree_inspect(pedigree).ids : nullptr;
    const bool by_id = samples && members;
    if (pedigree && !by_id && fammm_pedigree_inspect(pedigree).n_members != n)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT,
                          "without IDs, %zu samples cannot be matched to a pedigree of %zu", n,
                          fammm_pedigree_inspect(pedigree).n_members);
    samples = samples ? samples : members;
    members = members ? members : samples;
    for (size_t i = 0; i < n; i++) {
        char room[4][FAMMM_NUMBER_ROOM];
        const char *id = id_or_number(samples, (int64_t)i, room[0]);
        const char *family = samples ? fammm_ids_family(samples, i) : nullptr;
        const int64_t member = by_id ? fammm_ids_find(members, family, id) : (int64_t)i;
        const bool known = pedigree && member >= 0;
        if (!family && known && members)
            family = fammm_ids_family(members, member);
        fammm_print_integer(room[3], known ? fammm_pedigree_get(pedigree, member).sex : 0);
        const char *const field[6] = {
            family ? family : "0",
            id,
            known ? id_or_number(members, fammm_pedigree_get(pedigree, member).father, room[1])
                  : "0",
            known ? id_or_number(members, fammm_pedigree_get(pedigree, member).mother, room[2])
                  : "0",
            room[3],
            "-9"};
        FAMMM_TRY(put_line(fam, field, err));
    }
    return FAMMM_OK;
}

typedef struct writer {
    const fammm_genotypes *genotypes;
    fammm_output *const *file;
} writer;

static fammm_status write_variant(void *context, fammm_batch *batch, size_t i, fammm_error *err)
{
    const writer *self = context;
    fammm_output *const *file = self->file;
    const size_t n = fammm_genotypes_sample_count(self->genotypes);
    const fammm_variant *variant = &batch->variant[i];
    FAMMM_TRY(fammm_genotypes_decode(self->genotypes, batch, i, err));
    if (!variant->packed)
        return fammm_fail(err, FAMMM_ERR_DATA,
                          "a .bed holds only diploid hard calls, and variant %s has other values",
                          variant->marker);
    char position[FAMMM_NUMBER_ROOM];
    fammm_print_integer(position, variant->position);
    const char *chromosome = strcmp(variant->chromosome, ".") == 0 ? "0" : variant->chromosome;
    const char *const field[6] = {chromosome, variant->marker,        "0",
                                  position,   variant->effect_allele, variant->other_allele};
    FAMMM_TRY(put_line(file[BIM], field, err));
    const size_t last = (n - 1) / 4;
    const uint8_t unpadded = variant->packed[last] & 0xFF >> 2 * (4 * last + 4 - n);
    fammm_output_write(file[BED], variant->packed, last, nullptr);
    return fammm_output_write(file[BED], &unpadded, 1, err);
}

static fammm_status open_files(const char *path, fammm_output *file[FILES], fammm_error *err)
{
    if (!fammm_path_ends_with(path, ".bed"))
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "the name of a .bed file must end in .bed");
    fammm_status status = fammm_output_open(path, &file[BED], err);
    for (size_t k = FAM; status == FAMMM_OK && k <= BIM; k++) {
        char *name = fammm_path_sibling(path, k == FAM ? ".fam" : ".bim");
        status =
            name ? fammm_output_open(name, &file[k], err) : fammm_no_memory(err, "a file name");
        fammm_free(name);
    }
    return status;
}

fammm_status fammm_genotypes_save(fammm_genotypes *genotypes, const fammm_pedigree *pedigree,
                                  const char *path, fammm_error *err)
{
    FAMMM_REQUIRE(genotypes, path);
    fammm_output *file[FILES] = {};
    writer self = {genotypes, file};
    const fammm_walk walk = {write_variant, &self, "writing genotypes was cancelled"};
    fammm_status status = open_files(path, file, err);
    if (status == FAMMM_OK)
        status = write_samples(fammm_genotypes_sample_count(genotypes),
                               fammm_genotypes_samples(genotypes), pedigree, file[FAM], err);
    if (status == FAMMM_OK)
        status = fammm_output_text(file[BED], FAMMM_BED_MAGIC, err);
    if (status == FAMMM_OK)
        status = fammm_genotypes_walk(genotypes, &walk, err);
    if (status == FAMMM_OK)
        status = fammm_output_commit(FILES, file, err);
    for (size_t k = 0; k < FILES; k++)
        fammm_output_free(file[k]);
    return status;
}

#include "io/genotype_files.h"

#include "core/error.h"
#include "fammm_config.h"
#include "io/path.h"

#if !FAMMM_HAVE_HTSLIB
fammm_status fammm_vcf_open(const char *path, fammm_reader **out, fammm_error *err)
{
    *out = nullptr;
    return fammm_fail(err, FAMMM_ERR_UNSUPPORTED, "cannot read %s: this build lacks htslib", path);
}
#endif

static const struct {
    const char *suffix;
    fammm_opener *open;
} FORMATS[] = {{".bed", fammm_bed_open}, {".pgen", fammm_pgen_open},  {".bgen", fammm_bgen_open},
               {".vcf", fammm_vcf_open}, {".vcf.gz", fammm_vcf_open}, {".vcf.bgz", fammm_vcf_open},
               {".bcf", fammm_vcf_open}};

static fammm_status open_reader(const char *path, fammm_reader **out, fammm_error *err)
{
    if (!path)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "a genotype file's name is NULL");
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++)
        if (fammm_path_ends_with(path, FORMATS[i].suffix))
            return FORMATS[i].open(path, out, err);
    return fammm_fail(err, FAMMM_ERR_FORMAT,
                      "%.160s: name the .bed, .pgen, .bgen, .vcf, .vcf.gz or .bcf file itself",
                      path);
}

fammm_status fammm_genotypes_open(size_t count, const char *const *paths, fammm_genotypes **out,
                                  fammm_error *err)
{
    FAMMM_REQUIRE_OUT(out);
    FAMMM_REQUIRE(paths);
    if (!count)
        return fammm_fail(err, FAMMM_ERR_ARGUMENT, "no genotype file is named");
    fammm_status status = FAMMM_OK;
    for (size_t i = 0; status == FAMMM_OK && i < count; i++) {
        fammm_reader *reader = nullptr;
        status = open_reader(paths[i], &reader, err);
        if (status != FAMMM_OK) {
            fammm_reader_free(reader);
            break;
        }
        /* There may be more files than descriptors. */
        if (reader->ops->stop && (i || !reader->may_stay_open))
            reader->ops->stop(reader);
        status =
            i ? fammm_genotypes_append(*out, reader, err) : fammm_genotypes_new(reader, out, err);
    }
    if (status != FAMMM_OK) {
        fammm_genotypes_free(*out);
        *out = nullptr;
    }
    return status;
}

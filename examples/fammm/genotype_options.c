#include "genotype_options.h"

#include "report.h"

#include <stdlib.h>
#include <string.h>

const option GENOTYPE_OPTIONS[] = {
    {.name = "--genotypes",
     .kind = OPTION_LIST,
     .offset = offsetof(genotype_arguments, files),
     .value = "FILE",
     .help = "A .bed, .pgen, .bgen, .vcf, .vcf.gz or .bcf file. Repeat it to read several files, "
             "such as one for each chromosome, in that order.",
     .required = true},
    {.name = "--region",
     .kind = OPTION_TEXT,
     .offset = offsetof(genotype_arguments, region),
     .value = "CHR[:FROM-TO]",
     .help = "Read only this chromosome, or these positions of it"},
    {.name = "--shard",
     .kind = OPTION_TEXT,
     .offset = offsetof(genotype_arguments, shard),
     .value = "I/N",
     .help = "Read only share I of the variants, from 1 to N"},
    {.name = "--male-coding",
     .kind = OPTION_CHOICE,
     .offset = offsetof(genotype_arguments, male_coding),
     .value = "0/2|0/1",
     .help = "What a haploid call counts for: a male's on X, and anybody's on Y or MT",
     .preset = "0/2"},
    {.name = "--genotype-field",
     .kind = OPTION_CHOICE,
     .offset = offsetof(genotype_arguments, field),
     .value = "auto|GT|DS",
     .help = "Hard calls (GT) or dosages (DS), where a file has both; auto prefers dosages",
     .preset = "auto"},
    {},
};

static fammm_status parse_shard(const char *text, size_t *index, size_t *count, fammm_error *err)
{
    char *end;
    *index = strtoul(text, &end, 10);
    *count = *end == '/' ? strtoul(end + 1, &end, 10) : 0;
    if (*end || text[strspn(text, "0123456789/")] || *index < 1 || *index > *count)
        return usage_error(err, "--shard takes I/N with I from 1 to N, such as 3/20, not '%s'",
                           text);
    return FAMMM_OK;
}

void set_pace(fammm_genotypes *genotypes, const common_arguments *common)
{
    fammm_genotypes_set_threads(genotypes, thread_count(common));
    fammm_genotypes_set_progress(genotypes, show_progress, nullptr);
}

fammm_status open_genotypes(const genotype_arguments *arguments, const common_arguments *common,
                            fammm_genotypes **out, fammm_error *err)
{
    size_t shard = 1, shards = 1;
    *out = nullptr;
    if (arguments->shard)
        TRY(parse_shard(arguments->shard, &shard, &shards, err));
    TRY(fammm_genotypes_open(arguments->files.count, arguments->files.items, out, err));
    fammm_status status =
        fammm_genotypes_set_male_coding(*out, (fammm_male_coding)arguments->male_coding, err);
    if (status == FAMMM_OK)
        status = fammm_genotypes_set_region(*out, arguments->region, err);
    if (status == FAMMM_OK)
        status = fammm_genotypes_set_shard(*out, shard - 1, shards, err);
    if (status != FAMMM_OK)
        mark_bad_usage();
    else
        status = fammm_genotypes_set_field(*out, (fammm_genotype_field)arguments->field, err);
    if (status == FAMMM_OK) {
        set_pace(*out, common);
        note("%s", fammm_genotypes_inspect(*out).description);
        if (!fammm_genotypes_inspect(*out).samples)
            note("these samples have no IDs: put a .sample file beside the .bgen");
    } else {
        fammm_genotypes_free(*out);
        *out = nullptr;
    }
    return status;
}

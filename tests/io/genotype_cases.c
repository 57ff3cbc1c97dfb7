/* The particular cases of each genotype format. */
#include "core/bytes.h"
#include "fammm_config.h"
#include "support/genotype_files.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#if FAMMM_HAVE_HTSLIB
#include <htslib/hts_log.h>
#endif

static constexpr int MOST_SAMPLES = 100;

/* Every variant as "marker:effect_allele dosage ...;". Releases the source. */
static char *listing(fammm_genotypes *genotypes)
{
    fammm_error err = {""};
    const fammm_site *site;
    double dosage[MOST_SAMPLES];
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    while (fammm_genotypes_next(genotypes, &site, dosage, &err) == FAMMM_OK && site) {
        (void)fprintf(stream, "%s:%s", site->marker, site->effect_allele);
        for (size_t i = 0; i < fammm_genotypes_inspect(genotypes).n_samples; i++)
            (void)fprintf(stream, isnan(dosage[i]) ? " ." : " %.3f", dosage[i]);
        (void)fputc(';', stream);
    }
    (void)fputs(err.message, stream);
    ck_assert_int_eq(fclose(stream), 0);
    fammm_genotypes_free(genotypes);
    for (char *zeros; (zeros = strstr(text, ".000")) != nullptr;)
        memmove(zeros, zeros + 4, strlen(zeros + 4) + 1);
    return text;
}

static void assert_listing(fammm_genotypes *genotypes, const char *expected)
{
    char *text = listing(genotypes);
    ck_assert_str_eq(text, expected);
    free(text);
}

static fammm_status read_through(const char *path, fammm_error *err)
{
    return read_genotype_file((void *)path, err);
}

static void write_sexes(void)
{
    write_bytes("a.bed", "\x6c\x1b\x01\x28\x28\x5c\x30", 7);
    write_text("a.fam", "f m1 0 0 1 -9\r\nf m2 0 0 1 -9\r\n\r\ng f1 0 0 2 -9\r\n");
    write_text("a.bim", "1 a 0 1 C A\nchrX x 0 1e+05 C A\n\n24 y 0 3 C A\n  MT\tmt 0.5 4 C A");
}

START_TEST(males_count_twice_unless_asked_otherwise)
{
    fammm_error err;
    write_sexes();
    fammm_genotypes *genotypes = open_genotype_file("a.bed");
    ck_assert_ptr_nonnull(strstr(fammm_genotypes_inspect(genotypes).description, "coded 0/2"));
    ck_assert_str_eq(fammm_ids_family(fammm_genotypes_inspect(genotypes).samples, 2), "g");
    assert_listing(genotypes, "a:C 2 1 1;x:C 2 1 1;y:C 2 0 .;mt:C 2 2 0;");
    genotypes = open_genotype_file("a.bed");
    ASSERT_OK(fammm_genotypes_set_male_coding(genotypes, FAMMM_MALE_0_1, &err));
    ck_assert_ptr_nonnull(strstr(fammm_genotypes_inspect(genotypes).description, "coded 0/1"));
    assert_listing(genotypes, "a:C 2 1 1;x:C 1 0.500 1;y:C 1 0 .;mt:C 1 1 0;");
}
END_TEST

START_TEST(a_plink_set_that_does_not_agree_is_refused)
{
    static const char *const FAULTS[][3] = {
        {"a.bim", "1 a 0 1 C A\n", "3 samples and 1 variants take 4"},
        {"a.bim", "1 a 0 1 C A\n1 b 0 2 C\n1 c 0 3 C A\n1 d 0 4 C A\n", "a.bim, line 2: 5 fields"},
        {"a.bim", "1 a 0 1 C A\n1 b 0 2 C A\n1 c 0 x C A\n1 d 0 4 C A\n", "line 3: 'x' is not a"},
        {"a.fam", "f a 0 0 1 1\nf a 0 0 1 1\n", "lists 'a' twice"},
        {"a.fam", "f,a,0,0,1,1\n", "a.fam, line 1: 1 fields"},
        {"a.fam", "\n", "lists no samples"},
        {"a.bed", "chr1\t1\t2\n", "not a PLINK .bed"}};
    for (size_t k = 0; k < sizeof FAULTS / sizeof *FAULTS; k++) {
        fammm_error err = {""};
        write_sexes();
        write_text(FAULTS[k][0], FAULTS[k][1]);
        ck_assert_int_ne(read_through("a.bed", &err), FAMMM_OK);
        ck_assert_msg(strstr(err.message, FAULTS[k][2]), "%s", err.message);
    }
    fammm_error err;
    write_bytes("a.bed", "\x6c\x1b\x00\0\0\0\0", 7);
    ASSERT_FAILS(read_through("a.bed", &err), FAMMM_ERR_UNSUPPORTED, "sample-major");
    ASSERT_FAILS(read_through("a.bim", &err), FAMMM_ERR_FORMAT, "name the .bed");
    ASSERT_FAILS(read_through("b.bed", &err), FAMMM_ERR_IO, "b.bed: No such file");
    ck_assert_int_eq(mkfifo("pipe.bgen", 0600), 0);
    ASSERT_FAILS(read_through("pipe.bgen", &err), FAMMM_ERR_IO, "not a regular file");
}
END_TEST

static fammm_status open_both(void *out, fammm_error *err)
{
    fammm_genotypes_free(*(fammm_genotypes **)out);
    return fammm_genotypes_open(2, (const char *[]){"a.bed", "b.pgen"}, out, err);
}

START_TEST(several_files_are_matched_by_id)
{
    fammm_error err;
    fammm_genotypes *genotypes = nullptr;
    write_sexes();
    write_bytes("b.pgen", "\x6c\x1b\x01\x23", 4); /* a .bed under another name */
    write_text("b.pvar", "X b 9 G T\n");
    write_text("b.psam", "#IID SEX\nnew F\nf1 F\nm1 M\n");
    fail_every_allocation(open_both, (void *)&genotypes);
    ASSERT_OK(fammm_genotypes_set_shard(genotypes, 1, 2, &err));
    assert_listing(genotypes, "y:C 2 0 . .;mt:C 2 2 0 .;b:G 1 . 2 0;");
    genotypes = nullptr;
    ASSERT_OK(open_both((void *)&genotypes, &err));
    ASSERT_OK(fammm_genotypes_set_male_coding(genotypes, FAMMM_MALE_0_1, &err));
    ASSERT_OK(fammm_genotypes_set_region(genotypes, "23", &err));
    assert_listing(genotypes, "x:C 1 0.500 1 .;b:G 0.500 . 2 0;");
    genotypes = nullptr;
    write_text("b.psam", "#IID\np\nq\nr\n");
    ASSERT_FAILS(open_both((void *)&genotypes, &err), FAMMM_ERR_DATA, "b.pgen do not match");
}
END_TEST

START_TEST(a_sample_file_wins_over_the_ids_within_bgen)
{
    fammm_error err;
    const genotype_set set = draw_genotypes(2, 1, false);
    write_bgen_file(&set, "a.bgen", (bgen_style){2, 0, 8, false});
    write_text("a.sample", "ID_1 ID_2 missing\n0 0 0\nf1 007 0\nf2 007 0\n");
    fammm_genotypes *genotypes = open_genotype_file("a.bgen");
    ck_assert_str_eq(fammm_ids_id(fammm_genotypes_inspect(genotypes).samples, 1), "007");
    ck_assert_str_eq(fammm_ids_family(fammm_genotypes_inspect(genotypes).samples, 1), "f2");
    ASSERT_FAILS(fammm_genotypes_set_field(genotypes, FAMMM_FIELD_HARD_CALLS, &err), FAMMM_ERR_DATA,
                 "no hard calls in a.bgen");
    fammm_genotypes_free(genotypes);
    write_text("a.sample", "ID\n0\na\n");
    ASSERT_FAILS(read_through("a.bgen", &err), FAMMM_ERR_FORMAT, "its .sample lists 1");
    write_text("a.sample", "ID\na\nb\nc\n");
    ASSERT_FAILS(read_through("a.bgen", &err), FAMMM_ERR_FORMAT, "column types");
    free(set.dosage);
}
END_TEST

/* Three alleles and two bits. The samples are 2/3, haploid 3, two thirds 1/2 and one 2/2, and of
 * ploidy 0; then the same sizes with a triploid. */
START_TEST(bgen_has_any_alleles_and_ploidy)
{
    char file[] = "\x14\0\0\0\x14\0\0\0\1\0\0\0\4\0\0\0bgen\x08\0\0\0"
                  "\1\0v\0\0\1\0X\1\0\0\0\3\0\1\0\0\0A\1\0\0\0C\2\0\0\0G\t"
                  "\x11\0\0\0\4\0\0\0\3\0\0\2\2\1\2\0\0\2\x00\x03\x06";
    write_bytes("a.bgen", file, sizeof file - 1);
    assert_listing(open_genotype_file("a.bgen"), "v:C 1 0 1.333 .;v:G? 1 2 0 .;");
    file[sizeof file - 11] = file[sizeof file - 7] = 3;
    write_bytes("a.bgen", file, sizeof file - 1);
    assert_listing(open_genotype_file("a.bgen"), "v:C . . . .;v:G? . . . .;");
}
END_TEST

#if FAMMM_HAVE_HTSLIB
static fammm_genotypes *open_fixture(const char *name)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/genotypes/%s", getenv("FAMMM_TEST_DATA"), name);
    return open_genotype_file(path);
}

/* plink2 converted these from the VCF files of tests/program/make_vcf.py. */
START_TEST(converted_files_equal_their_source)
{
    static const char *const PAIRS[][2] = {
        {"calls.vcf.gz", "calls.bed"},
        {"calls.vcf.gz", "calls.pgen"},
        {"dosages.vcf.gz", "dosages.pgen"},
#if FAMMM_HAVE_ZLIB
        {"calls.vcf.gz", "v11.bgen"},
        {"calls.vcf.gz", "v12.bgen"},
#endif
#if FAMMM_HAVE_ZSTD
        {"multiallelic.vcf.gz", "multiallelic.pgen"},
#endif
    };
    for (size_t k = 0; k < sizeof PAIRS / sizeof *PAIRS; k++) {
        char *source = listing(open_fixture(PAIRS[k][0]));
        char *converted = listing(open_fixture(PAIRS[k][1]));
        ck_assert_msg(strstr(source, "v29:C") && strcmp(source, converted) == 0, "%s", PAIRS[k][1]);
        free(source);
        free(converted);
    }
}
END_TEST

/* The header and index move to a file of their own, and the records follow the magic number. */
START_TEST(a_pgen_may_have_its_index_apart)
{
    static const char *const SUFFIX[] = {"pvar", "psam", "pgen"};
    char path[PATH_MAX], *bytes = nullptr;
    size_t size;
    for (size_t k = 0; k < 3; k++) {
        free(bytes);
        (void)snprintf(path, sizeof path, "%s/genotypes/dosages.%s", getenv("FAMMM_TEST_DATA"),
                       SUFFIX[k]);
        bytes = read_bytes(path, &size);
        (void)snprintf(path, sizeof path, "a.%s", SUFFIX[k]);
        write_bytes(path, bytes, size);
    }
    char *expected = listing(open_genotype_file("a.pgen"));
    const size_t head = fammm_load((uint8_t *)bytes + 12, 8);
    fammm_store((uint8_t *)bytes + 12, 3, 8);
    bytes[2] = 0x30;
    write_bytes("a.pgen.pgi", bytes, head);
    fammm_store((uint8_t *)bytes + head - 3, 0x201B6C, 3);
    write_bytes("a.pgen", bytes + head - 3, size - head + 3);
    char *got = listing(open_genotype_file("a.pgen"));
    ck_assert(strstr(got, "v29:C") && strcmp(got, expected) == 0);
    fail_every_allocation(read_genotype_file, path);

    fammm_error err;
    write_text("a.pgen.pgi", "something else");
    ASSERT_FAILS(read_through("a.pgen", &err), FAMMM_ERR_FORMAT, "a.pgen.pgi is not the index");
    ck_assert_int_eq(remove("a.pgen.pgi"), 0);
    ASSERT_FAILS(read_through("a.pgen", &err), FAMMM_ERR_IO, "a.pgen.pgi: No such file");
    free(got);
    free(expected);
    free(bytes);
}
END_TEST

static const char *write_records(const char *records)
{
    char text[1000];
    (void)snprintf(text, sizeof text,
                   "##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description=\"\">\n"
                   "##FORMAT=<ID=DS,Number=A,Type=Float,Description=\"\">\n"
                   "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c\n%s",
                   records);
    for (char *space = text; (space = strchr(space, ' ')) != nullptr;)
        *space = '\t';
    write_text("a.vcf", text);
    return "a.vcf";
}

START_TEST(vcf_records_of_every_kind_are_read)
{
    static const char *const CASES[][2] = {
        {"1 1 v A C . . . GT 0/1 ./1 .\r\n\n", "v:C 1 . .;"},
        {"1 1 v A C,G . . . GT 1/2 2|2 0/1", "v:C 1 0 1;v:G 1 2 0;"},
        {"1 1 . A . . . . GT 0/0 0/0 ./.\n", ".:. 0 0 .;"},
        {"1 1 v A C . . . GT 0/1/1 0/0 1/1\n", "v:C . . .;"},
        {"X 1 v A C . . . GT 1 0 0/1\nY 1 w A C . . . GT 1 0 .\n", "v:C 2 0 1;w:C 2 0 .;"},
        {"1 1 v A C . . . GT:DS 0/1:1.5e-2 1/1 ./.:2.001\n", "v:C 0.015 2 2;"},
        {"1 1 v A C,G . . . GT:DS 0/1:0.9,0.1 2/2:0,2 .\n", "v:C 0.900 0 .;v:G 0.100 2 .;"},
        {"1 1 v A C,G . . . GT:DS 0/1:0.9 2/2:1.9 0/0:0\n", "v:C 1 0 0;v:G 0 2 0;"},
        {"X 1 v A C . . . GT:DS 1:0.9 0:0.1 1/1:1.8\n", "v:C 1.800 0.200 1.800;"},
        {"X 1 v A C . . . GT:DS 1:1.8 0:0.2 1/1:1.8\n", "v:C 1.800 0.200 1.800;"},
        {"1 1 v A C . . . DS:GT 0.5 1:0/1 .\n1 2 w A C . . . DS 1 2 .\n",
         "v:C 0.500 1 .;w:C 1 2 .;"}};
    for (size_t k = 0; k < sizeof CASES / sizeof *CASES; k++)
        assert_listing(open_genotype_file(write_records(CASES[k][0])), CASES[k][1]);

    fammm_error err;
    fammm_genotypes *genotypes =
        open_genotype_file(write_records("X 1 v A C . . . GT:DS 1:0.9 0:0.1 1/1:1.8\n"));
    ASSERT_OK(fammm_genotypes_set_field(genotypes, FAMMM_FIELD_HARD_CALLS, &err));
    ASSERT_OK(fammm_genotypes_set_male_coding(genotypes, FAMMM_MALE_0_1, &err));
    ck_assert_ptr_nonnull(
        strstr(fammm_genotypes_inspect(genotypes).description, "hard calls (GT)"));
    assert_listing(genotypes, "v:C 1 0 2;");
}
END_TEST

START_TEST(faulty_vcf_records_are_named)
{
    static const char *const CASES[][2] = {
        {"1 5 v A C . . . GT 0/3 0/0 0/0\n", "variant v: a GT names allele 3"},
        {"1 5 v A C . . . GT:DS 0/1:-9 0/0 0/0\n", "variant v: a DS is -9"},
        {"1 5 v A C . . . GT 0/1 0/0\n", "1:5: it has fewer samples"},
        {"1 5 v A C . . . GT 0/1 0/0 0/0 0/0\n", "1:5: it has more samples"},
        {"1 5 v A C . . . GT 0/1 0/x 0/0\n", "1:5: its genotypes are malformed"},
        {"1 5 v A C . . . GT 0/1 0/0 0", "may be truncated"},
        {"1 x v A C . . . GT 0/1 0/0 0/0\n", "'x' is not a position"}};
    fammm_error err;
    for (size_t k = 0; k < sizeof CASES / sizeof *CASES; k++)
        ASSERT_FAILS(read_through(write_records(CASES[k][0]), &err), FAMMM_ERR_FORMAT, CASES[k][1]);
}
END_TEST

START_TEST(a_name_is_only_ever_a_local_path)
{
    fammm_error err;
    write_records("1 1 v A C . . . GT 0/1 1/1 0/0\n");
    ck_assert_int_eq(rename("a.vcf", "data:##idx##a.vcf"), 0);
    assert_listing(open_genotype_file("data:##idx##a.vcf"), "v:C 1 2 0;");
    write_text("a.vcf", "{\"htsget\":{\"format\":\"VCF\",\"urls\":[]}}\n");
    ASSERT_FAILS(read_through("a.vcf", &err), FAMMM_ERR_FORMAT, "neither BCF nor VCF");
}
END_TEST
#endif

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_scratch_folder, leave_scratch_folder);
    tcase_add_test(tests, males_count_twice_unless_asked_otherwise);
    tcase_add_test(tests, a_plink_set_that_does_not_agree_is_refused);
    tcase_add_test(tests, several_files_are_matched_by_id);
    tcase_add_test(tests, a_sample_file_wins_over_the_ids_within_bgen);
    tcase_add_test(tests, bgen_has_any_alleles_and_ploidy);
#if FAMMM_HAVE_HTSLIB
    hts_set_log_level(HTS_LOG_OFF);
    tcase_add_test(tests, converted_files_equal_their_source);
    tcase_add_test(tests, a_pgen_may_have_its_index_apart);
    tcase_add_test(tests, vcf_records_of_every_kind_are_read);
    tcase_add_test(tests, faulty_vcf_records_are_named);
    tcase_add_test(tests, a_name_is_only_ever_a_local_path);
#endif
}

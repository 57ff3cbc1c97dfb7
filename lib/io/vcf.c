/* VCF and BCF. In text, htslib parses only the genotypes, and only of records that are wanted. */
#include "core/calls.h"
#include "core/error.h"
#include "io/genotype_files.h"
#include "io/samples.h"
#include "io/variant_list.h"
#include "io/vcf_record.h"
#include "io/vcf_stream.h"

#include <inttypes.h>
#include <locale.h>

enum {
    CHROM,
    POS,
    ID,
    REF,
    ALT,
    QUAL,
    FILTER,
    INFO,
    FORMAT
};

/* Stands for the columns before FORMAT, whose undeclared names htslib would warn about. */
static const char STAND_IN[] = "_\t1\t.\tN\t.\t.\t.\t.\t";

typedef struct vcf_reader {
    fammm_reader reader;
    fammm_vcf_stream stream;
    bcf1_t *record;
    bool has_one_alt;
    bool parsed; /* `record` has the current genotypes */
    locale_t c_locale;
    fammm_bytes text; /* the current description */
    size_t format_at; /* in the current line */
    fammm_site site;
} vcf_reader;

static fammm_status bad_record(const vcf_reader *self, const char *cause, fammm_error *err)
{
    return fammm_fail(err, FAMMM_ERR_FORMAT, "%s, record at %.30s:%" PRId64 ": %s",
                      self->reader.name, self->site.chromosome, self->site.position, cause);
}

static fammm_status describe_line(vcf_reader *self, size_t *alternates, fammm_error *err)
{
    const char *line = self->stream.line.s;
    size_t start[FORMAT + 1] = {};
    for (size_t k = 1; k <= FORMAT; k++) {
        const char *tab = strchr(line + start[k - 1], '\t');
        if (!tab)
            return fammm_fail(err, FAMMM_ERR_FORMAT,
                              "%s: the line '%.50s' is truncated, or not separated by tabs",
                              self->reader.name, line);
        start[k] = (size_t)(tab - line) + 1;
    }
    self->format_at = start[FORMAT];
    if (!fammm_bytes_append(&self->text, line, start[ALT + 1]))
        return fammm_no_memory(err, "a variant's description");
    char *text = (char *)self->text.data;
    for (size_t k = 1; k <= ALT + 1; k++)
        text[start[k] - 1] = '\0';
    self->site = (fammm_site){text, text + start[ID], text + start[ALT], text + start[REF], 0};
    *alternates = fammm_split_alleles(text + start[ALT]);
    if (fammm_parse_position(text + start[POS], &self->site.position))
        return FAMMM_OK;
    return fammm_fail(err, FAMMM_ERR_FORMAT, "%s, variant %.40s: '%.40s' is not a position",
                      self->reader.name, self->site.marker, text + start[POS]);
}

static fammm_status describe_binary(vcf_reader *self, size_t *alternates, fammm_error *err)
{
    bcf1_t *record = self->record;
    const char *chromosome = bcf_seqname(self->stream.header, record);
    if (!chromosome || !record->n_allele || bcf_unpack(record, BCF_UN_STR) < 0)
        return fammm_fail(err, FAMMM_ERR_FORMAT, "%s is corrupt near byte %" PRIu64,
                          self->reader.name, self->stream.first + self->stream.place);
    *alternates = record->n_allele > 1 ? record->n_allele - 1 : 1;
    for (size_t k = 1; k <= *alternates; k++) {
        const char *allele = k < record->n_allele ? record->d.allele[k] : ".";
        if (!fammm_bytes_append(&self->text, allele, strlen(allele) + 1))
            return fammm_no_memory(err, "a variant's description");
    }
    self->site = (fammm_site){chromosome, record->d.id, (const char *)self->text.data,
                              record->d.allele[0], record->pos + 1};
    return FAMMM_OK;
}

static fammm_status next(fammm_reader *reader, fammm_record *record, fammm_error *err)
{
    vcf_reader *self = (vcf_reader *)reader;
    fammm_vcf_stream *stream = &self->stream;
    bool found;
    do {
        FAMMM_TRY(fammm_vcf_stream_next(stream, self->record, &found, err));
    } while (found && stream->is_text && !stream->line.s[strspn(stream->line.s, " \t")]);
    if (!found)
        return FAMMM_OK;
    self->text.size = 0;
    self->parsed = !stream->is_text;
    FAMMM_TRY(stream->is_text ? describe_line(self, &record->alternates, err)
                              : describe_binary(self, &record->alternates, err));
    self->has_one_alt = record->alternates == 1;
    record->site = self->site;
    record->place = stream->place;
    record->address = stream->address;
    if (record->alternates >= FAMMM_MAX_ALLELES)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "%s, variant %.40s: over the limit of %d alleles",
                          reader->name, self->site.marker, FAMMM_MAX_ALLELES);
    return FAMMM_OK;
}

/* htslib ignores surplus columns, and cannot see a cut within the last one. */
static fammm_status check_columns(const vcf_reader *self, const char *text, size_t length,
                                  fammm_error *err)
{
    uint32_t tabs = 0;
    for (size_t i = 0; i < length; i++)
        tabs += text[i] == '\t';
    if (tabs < self->reader.sample_count)
        return bad_record(self, "it has fewer samples than the header; is the file truncated?",
                          err);
    if (tabs > self->reader.sample_count)
        return bad_record(self, "it has more samples than the header", err);
    const bool plainly_whole = strncmp(text, "GT\t", 3) == 0 && strchr("/|", text[length - 2]);
    if (fammm_vcf_stream_is_cut(&self->stream) && !plainly_whole)
        return bad_record(self, "the line has no ending, so the file may be truncated", err);
    return FAMMM_OK;
}

static fammm_status parse_line(vcf_reader *self, fammm_error *err)
{
    kstring_t *line = &self->stream.line;
    const size_t prefix = sizeof STAND_IN - 1;
    size_t length = line->l - self->format_at;
    while (length && (uint8_t)line->s[self->format_at + length - 1] <= ' ')
        length--;
    FAMMM_TRY(check_columns(self, line->s + self->format_at, length, err));
    if (ks_resize(line, prefix + length + 1) < 0)
        return fammm_no_memory(err, "a line of VCF");
    memmove(line->s + prefix, line->s + self->format_at, length);
    memcpy(line->s, STAND_IN, prefix);
    line->l = prefix + length;
    line->s[line->l] = '\0';
    const locale_t hosts = uselocale(self->c_locale); /* htslib reads numbers with strtod */
    self->parsed = vcf_parse(line, self->stream.header, self->record) >= 0;
    uselocale(hosts);
    return self->parsed ? FAMMM_OK : bad_record(self, "its genotypes are malformed", err);
}

/* htslib's own getters exit on an unknown type. */
static const uint8_t *find_field(const vcf_reader *self, const char *name, bool may_be_float,
                                 fammm_vcf_field *field)
{
    const bcf_fmt_t *found = bcf_get_fmt(self->stream.header, self->record, name);
    if (!found || !found->p || found->n < 1)
        return nullptr;
    const bool is_float = may_be_float && found->type == BCF_BT_FLOAT;
    if (!is_float && (found->type < BCF_BT_INT8 || found->type > BCF_BT_INT32))
        return nullptr;
    *field = (fammm_vcf_field){found->n, found->size / found->n, is_float};
    return found->p;
}

static fammm_status fetch(fammm_reader *reader, fammm_bytes *raw, fammm_error *err)
{
    vcf_reader *self = (vcf_reader *)reader;
    const size_t n = reader->sample_count;
    if (!self->parsed)
        FAMMM_TRY(parse_line(self, err));
    if (self->record->n_fmt && self->record->n_sample != n)
        return bad_record(self, "its number of samples is not the header's", err);
    fammm_vcf_prefix prefix = {};
    const uint8_t *gt = find_field(self, "GT", false, &prefix.gt);
    const uint8_t *ds = reader->uses_dosages ? find_field(self, "DS", true, &prefix.ds) : nullptr;
    if (!ds && self->has_one_alt && prefix.gt.values == 2 && prefix.gt.width == 1) {
        const size_t size = sizeof prefix + fammm_calls_size(n);
        uint8_t *room = fammm_bytes_extend(raw, size);
        if (!room)
            return fammm_no_memory(err, "a batch of variants");
        memcpy(room, &(fammm_vcf_prefix){.is_packed = true}, sizeof prefix);
        if (fammm_vcf_pack(gt, n, room + sizeof prefix))
            return FAMMM_OK;
        raw->size -= size;
    }
    if (!fammm_bytes_append(raw, &prefix, sizeof prefix) ||
        (gt && !fammm_bytes_append(raw, gt, n * prefix.gt.values * prefix.gt.width)) ||
        (ds && !fammm_bytes_append(raw, ds, n * prefix.ds.values * prefix.ds.width)))
        return fammm_no_memory(err, "a batch of variants");
    return FAMMM_OK;
}

/* One of BCF_HT_*, or -1 if the header does not declare the field. */
static int declared_type(const bcf_hdr_t *header, const char *name)
{
    const int id = bcf_hdr_id2int(header, BCF_DT_ID, name);
    return bcf_hdr_idinfo_exists(header, BCF_HL_FMT, id)
               ? (int)bcf_hdr_id2type(header, BCF_HL_FMT, id)
               : -1;
}

static fammm_status start(fammm_reader *reader, uint64_t, fammm_error *err)
{
    vcf_reader *self = (vcf_reader *)reader;
    if (!self->stream.hts)
        FAMMM_TRY(fammm_vcf_stream_open(reader->name, &self->stream, err));
    bcf_hdr_t *header = self->stream.header;
    self->record = bcf_init();
    self->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!self->record || !self->c_locale)
        return fammm_no_memory(err, "reading VCF");
    if (self->stream.is_text &&
        (bcf_hdr_append(header, "##contig=<ID=_>") < 0 ||
         bcf_hdr_append(header, "##FORMAT=<ID=GT,Number=1,Type=String,Description=\"\">") < 0 ||
         bcf_hdr_sync(header) < 0))
        return fammm_no_memory(err, "reading VCF");
    return FAMMM_OK;
}

static fammm_status jump(fammm_reader *reader, uint64_t place, fammm_error *err)
{
    return fammm_vcf_stream_jump(&((vcf_reader *)reader)->stream, place, err);
}

static void stop(fammm_reader *reader)
{
    vcf_reader *self = (vcf_reader *)reader;
    fammm_vcf_stream_close(&self->stream);
    if (self->record)
        bcf_destroy(self->record);
    if (self->c_locale)
        freelocale(self->c_locale);
    fammm_free(self->text.data);
    self->record = nullptr;
    self->c_locale = (locale_t)0;
    self->text = (fammm_bytes){};
}

static const fammm_reader_ops VCF = {.start = start,
                                     .jump = jump,
                                     .next = next,
                                     .fetch = fetch,
                                     .decode = fammm_vcf_decode,
                                     .stop = stop};
/* Plain gzip can only be read from its start. */
static const fammm_reader_ops GZIPPED = {
    .start = start, .next = next, .fetch = fetch, .decode = fammm_vcf_decode, .stop = stop};

fammm_status fammm_vcf_open(const char *path, fammm_reader **out, fammm_error *err)
{
    FAMMM_TRY(fammm_reader_new(&VCF, sizeof(vcf_reader), path, out, err));
    fammm_reader *reader = *out;
    fammm_vcf_stream *stream = &((vcf_reader *)reader)->stream;
    FAMMM_TRY(fammm_vcf_stream_open(reader->name, stream, err));
    const bcf_hdr_t *header = stream->header;
    const int dosage_type = declared_type(header, "DS");
    const bool has_dosages = dosage_type == BCF_HT_REAL || dosage_type == BCF_HT_INT;
    if (has_dosages)
        reader->dosages_name = "dosages (DS, or GT where there is none)";
    if (!has_dosages || declared_type(header, "GT") >= 0)
        reader->calls_name = "hard calls (GT)";
    reader->ops = stream->compression == gzip ? &GZIPPED : &VCF;
    reader->extent = stream->file.size - stream->first;
    reader->may_stay_open = true; /* a header of many samples is slow to parse */
    const char *name = (const char *)stream->names.data;
    for (size_t i = 0; i < stream->samples; i++, name += strlen(name) + 1)
        FAMMM_TRY(fammm_samples_add(reader, name, err));
    return FAMMM_OK;
}

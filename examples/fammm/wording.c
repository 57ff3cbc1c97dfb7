#include "wording.h"

#include <string.h>

typedef struct phrase {
    const char *library, *program;
} phrase;

/* Of two that start alike, the longer comes first. */
static const phrase PHRASES[] = {
    {"set the family-ID option to", "give --family-id"},
    {"set the family-ID option", "give --family-id"},
    {"the family-ID option", "--family-id"},
    {"the ID option", "--id"},
    {"set the missing-value option to", "give --missing"},
    {"the missing-value option", "--missing"},
    {"the unmatched option", "--unmatched"},
    {"the weights option", "--weights"},
    {"set the modifier option to", "give fit --interact"},
    {"set the pedigree option or the matrix option", "give --pedigree FILE or --matrix NAME=FILE"},
    {"set the matrix option", "give --matrix NAME=FILE"},
    {"with the binomial family", "with --family binomial"},
    {"(the method EP)", "(--approximation ep)"},
    {"(the method ML)", "(--ml)"},
    {"is not a saved fit", "is not a saved fit, as `fammm fit --save` writes"},
};

static const phrase *phrase_at(const char *text)
{
    for (const phrase *p = PHRASES; p < PHRASES + sizeof PHRASES / sizeof *PHRASES; p++)
        if (strncmp(text, p->library, strlen(p->library)) == 0)
            return p;
    return nullptr;
}

const char *reword(const char *text)
{
    static char said[4096];
    size_t used = 0;
    for (const char *at = text; *at;) {
        const phrase *found = phrase_at(at);
        const size_t length = found ? strlen(found->program) : 1;
        if (used + length >= sizeof said)
            return text; /* a long list of names */
        memcpy(said + used, found ? found->program : at, length);
        used += length;
        at += found ? strlen(found->library) : 1;
    }
    said[used] = '\0';
    return said;
}

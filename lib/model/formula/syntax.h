/* A formula as a tree, and as the list of terms that R's operators expand it to. */
#ifndef FAMMM_MODEL_FORMULA_SYNTAX_H
#define FAMMM_MODEL_FORMULA_SYNTAX_H

#include "core/alloc.h"
#include <fammm/status.h>

static constexpr int FAMMM_MAX_FORMULA = 1 << 17; /* bytes */
static constexpr int FAMMM_MAX_DEPTH = 100;
static constexpr int FAMMM_MAX_EFFECTS = 5000; /* terms, once expanded */
static constexpr int FAMMM_MAX_ORDER = 12;     /* variables in one interaction */

typedef enum fammm_node_kind {
    FAMMM_NODE_NUMBER,
    FAMMM_NODE_NAME,
    FAMMM_NODE_TEXT, /* a level, in quotes */
    FAMMM_NODE_CALL,
    FAMMM_NODE_PARENTHESES,
    FAMMM_NODE_SUM, /* of any number of operands, each perhaps negated */
    FAMMM_NODE_OPERATOR
} fammm_node_kind;

typedef struct fammm_node {
    fammm_node_kind kind;
    const char *name; /* of the column, function or operator */
    const char *text; /* the whole node as R prints it */
    double number;
    struct fammm_node *first, *next; /* its operands, and its sibling */
    const char *keyword;             /* as an argument: the name before '=', or NULL */
    bool negated;                    /* as an operand of a sum */
    bool in_quotes;                  /* a name in other quotes than backticks */
    size_t depth;
} fammm_node;

/* Parse "[response] ~ terms", or an expression alone if `response` is NULL. */
FAMMM_NODISCARD fammm_status fammm_formula_parse(const char *text, fammm_arena *arena,
                                                 const fammm_node **response,
                                                 const fammm_node **body, fammm_error *err);

bool fammm_node_is_call(const fammm_node *node, const char *function);
bool fammm_node_is_operator(const fammm_node *node, const char *symbol);
/* `terms | group`, with one bar or two. */
bool fammm_node_is_bar(const fammm_node *node);
bool fammm_node_is_factor(const fammm_node *node);
const fammm_node *fammm_node_unwrap(const fammm_node *node); /* from any parentheses */

/* A main effect or an interaction: ascending positions in the list of variables. */
typedef struct fammm_formula_effect {
    uint16_t order, variable[FAMMM_MAX_ORDER];
} fammm_formula_effect;

typedef struct fammm_node_list {
    size_t count;
    const fammm_node **item;
} fammm_node_list;

typedef struct fammm_effects {
    bool intercept;
    size_t count;
    fammm_formula_effect *effect; /* by order, then as written */
    fammm_node_list variables, offsets, random;
} fammm_effects;

FAMMM_NODISCARD fammm_status fammm_effects_expand(const fammm_node *node, fammm_arena *arena,
                                                  fammm_effects *out, fammm_error *err);
/* Whether R codes a factor in an effect by contrasts: the effect without it is in the model. */
bool fammm_effects_have_margin(const fammm_effects *effects, size_t effect, size_t position);

#endif

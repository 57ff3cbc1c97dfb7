/* Recursive descent over R's expression grammar, to a limited depth. */
#include "core/error.h"
#include "core/number.h"
#include "model/formula/syntax.h"

#include <string.h>

typedef enum precedence {
    BAR,
    COMPARISON,
    SUM,
    PRODUCT,
    NESTING,
    INTERACTION,
    SIGN,
    POWER
} precedence;

static const struct {
    const char *symbol;
    precedence level;
    bool spaced;
} OPERATORS[] = {{"||", BAR, true},        {"|", BAR, true},         {"<=", COMPARISON, true},
                 {">=", COMPARISON, true}, {"==", COMPARISON, true}, {"!=", COMPARISON, true},
                 {"<", COMPARISON, true},  {">", COMPARISON, true},  {"*", PRODUCT, true},
                 {"/", PRODUCT, false},    {"%in%", NESTING, true},  {":", INTERACTION, false},
                 {"^", POWER, false}};

typedef struct parser {
    const char *text, *at;
    size_t depth;
    fammm_arena *arena;
    fammm_error *err;
} parser;

static fammm_status parse(parser *p, precedence level, fammm_node **out);

static char peek(parser *p)
{
    static const char NO_BREAK_SPACE[] = "\xC2\xA0";
    for (;; p->at += strlen(NO_BREAK_SPACE)) {
        p->at += strspn(p->at, " \t\r\n");
        if (strncmp(p->at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) != 0)
            return *p->at;
    }
}

static bool accept(parser *p, const char *symbol)
{
    if (peek(p) != *symbol || strncmp(p->at, symbol, strlen(symbol)) != 0)
        return false;
    p->at += strlen(symbol);
    return true;
}

static fammm_status expected(parser *p, const char *what)
{
    if (peek(p))
        return fammm_fail(p->err, FAMMM_ERR_MODEL, "expected %s at '%.30s', character %zu of '%s'",
                          what, p->at, (size_t)(p->at - p->text) + 1, p->text);
    return fammm_fail(p->err, FAMMM_ERR_MODEL, "expected %s at the end of '%s'", what, p->text);
}

static fammm_status too_deep(parser *p)
{
    return fammm_fail(p->err, FAMMM_ERR_LIMIT, "the formula is nested deeper than the limit of %d",
                      FAMMM_MAX_DEPTH);
}

/* A node over the operands that start at `first`. */
static fammm_status make(parser *p, fammm_node_kind kind, const char *name, const char *text,
                         fammm_node *first, fammm_node **out)
{
    fammm_node *node = FAMMM_NEW(p->arena, fammm_node, 1);
    if (!node || p->arena->failed)
        return fammm_no_memory(p->err, "the formula");
    *node = (fammm_node){.kind = kind, .name = name, .text = text, .first = first};
    for (const fammm_node *operand = first; operand; operand = operand->next)
        if (operand->depth >= node->depth)
            node->depth = operand->depth + 1;
    *out = node;
    return node->depth > FAMMM_MAX_DEPTH ? too_deep(p) : FAMMM_OK;
}

/* The operands of a sum, or the arguments of a call, as R prints them. */
static const char *print_operands(parser *p, const fammm_node *first, bool is_sum)
{
    size_t size = 1;
    for (const fammm_node *node = first; node; node = node->next)
        size += strlen(node->text) + (node->keyword ? strlen(node->keyword) : 0) + 6;
    char *text = FAMMM_NEW(p->arena, char, size), *end = text;
    for (const fammm_node *node = first; text && node; node = node->next) {
        if (node == first)
            end = stpcpy(end, node->negated ? "-" : "");
        else
            end = stpcpy(end, !is_sum ? ", " : node->negated ? " - " : " + ");
        if (node->keyword)
            end = stpcpy(stpcpy(end, node->keyword), " = ");
        end = stpcpy(end, node->text);
    }
    return text ? text : "";
}

static size_t name_length(const char *text)
{
    size_t length = 0;
    for (;; length++) {
        const unsigned char c = (unsigned char)text[length];
        const bool letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
        if (c == 0xC2 && (unsigned char)text[length + 1] == 0xA0)
            return length;
        if (!letter && !(c >= '0' && c <= '9') && c != '_' && c != '.' && c < 0x80)
            return length;
    }
}

static const char *take(parser *p, size_t length)
{
    p->at += length;
    return fammm_arena_format(p->arena, "%.*s", (int)length, p->at - length);
}

/* Where a level may stand, quotes mean one; elsewhere they hold a column's name. */
static void take_as_text(parser *p, fammm_node *node)
{
    if (!node->in_quotes)
        return;
    node->kind = FAMMM_NODE_TEXT;
    node->text = fammm_arena_format(p->arena, "\"%s\"", node->name);
}

static fammm_status parse_call(parser *p, const char *name, fammm_node **out)
{
    fammm_node *first = nullptr, **last = &first;
    do {
        const char *keyword = nullptr;
        const size_t length = peek(p) ? name_length(p->at) : 0;
        const char *after = p->at + length + strspn(p->at + length, " \t");
        if (length && after[0] == '=' && after[1] != '=') {
            keyword = take(p, length);
            p->at = after + 1;
        }
        FAMMM_TRY(parse(p, BAR, last));
        (*last)->keyword = keyword;
        if (last != &first && strcmp(name, "relevel") == 0)
            take_as_text(p, *last);
        last = &(*last)->next;
    } while (accept(p, ","));
    if (!accept(p, ")"))
        return expected(p, "')'");
    const char *text =
        fammm_arena_format(p->arena, "%s(%s)", name, print_operands(p, first, false));
    return make(p, FAMMM_NODE_CALL, name, text, first, out);
}

static fammm_status parse_quoted(parser *p, fammm_node **out)
{
    const char *end = strchr(p->at + 1, *p->at);
    if (!end || end == p->at + 1)
        return expected(p, "a name and a closing quote");
    p->at++;
    const char *name = take(p, (size_t)(end - p->at));
    p->at++;
    const bool plain = !name[name_length(name)];
    FAMMM_TRY(make(p, FAMMM_NODE_NAME, name,
                   plain ? name : fammm_arena_format(p->arena, "`%s`", name), nullptr, out));
    (*out)->in_quotes = *end != '`';
    return FAMMM_OK;
}

static fammm_status parse_operand(parser *p, fammm_node **out)
{
    if (accept(p, "(")) {
        fammm_node *inner;
        FAMMM_TRY(parse(p, BAR, &inner));
        if (!accept(p, ")"))
            return expected(p, "')'");
        return make(p, FAMMM_NODE_PARENTHESES, "(",
                    fammm_arena_format(p->arena, "(%s)", inner->text), inner, out);
    }
    if (*p->at == '`' || *p->at == '"' || *p->at == '\'')
        return parse_quoted(p, out);
    const size_t length = name_length(p->at);
    if (!length)
        return expected(p, "a name, a number or '('");
    double number;
    const char *end = fammm_number_scan(p->at, '.', &number);
    if (end && end >= p->at + length) {
        const char *text = take(p, (size_t)(end - p->at));
        FAMMM_TRY(make(p, FAMMM_NODE_NUMBER, text, text, nullptr, out));
        (*out)->number = number;
        return FAMMM_OK;
    }
    const char *name = take(p, length);
    return accept(p, "(") ? parse_call(p, name, out)
                          : make(p, FAMMM_NODE_NAME, name, name, nullptr, out);
}

static fammm_status parse_sum(parser *p, fammm_node **out)
{
    fammm_node *first;
    FAMMM_TRY(parse(p, PRODUCT, &first));
    for (fammm_node *last = first; peek(p) == '+' || peek(p) == '-'; last = last->next) {
        const bool negated = *p->at++ == '-';
        FAMMM_TRY(parse(p, PRODUCT, &last->next));
        last->next->negated = negated;
    }
    *out = first;
    return first->next ? make(p, FAMMM_NODE_SUM, "+", print_operands(p, first, true), first, out)
                       : FAMMM_OK;
}

static fammm_status parse_sign(parser *p, fammm_node **out)
{
    if (peek(p) != '-' && peek(p) != '+')
        return parse(p, POWER, out);
    const bool negated = *p->at++ == '-';
    FAMMM_TRY(parse(p, SIGN, out));
    (*out)->negated = negated;
    return make(p, FAMMM_NODE_SUM, "+", print_operands(p, *out, true), *out, out);
}

static fammm_status parse_operators(parser *p, precedence level, fammm_node **out)
{
    FAMMM_TRY(level == POWER ? parse_operand(p, out) : parse(p, level + 1, out));
    for (size_t k = 0; k < sizeof OPERATORS / sizeof *OPERATORS;) {
        if (OPERATORS[k].level != level || !accept(p, OPERATORS[k].symbol)) {
            k++;
            continue;
        }
        fammm_node *left = *out;
        FAMMM_TRY(parse(p, level == POWER ? SIGN : level + 1, &left->next));
        if (level == COMPARISON)
            take_as_text(p, left->next);
        const char *space = OPERATORS[k].spaced ? " " : "";
        const char *text = fammm_arena_format(p->arena, "%s%s%s%s%s", left->text, space,
                                              OPERATORS[k].symbol, space, left->next->text);
        FAMMM_TRY(make(p, FAMMM_NODE_OPERATOR, OPERATORS[k].symbol, text, left, out));
        k = 0;
    }
    return FAMMM_OK;
}

static fammm_status parse(parser *p, precedence level, fammm_node **out)
{
    if (level == SUM)
        return parse_sum(p, out);
    if (level != SIGN)
        return parse_operators(p, level, out);
    if (++p->depth > FAMMM_MAX_DEPTH) /* every cycle of calls passes here */
        return too_deep(p);
    const fammm_status status = parse_sign(p, out);
    p->depth--;
    return status;
}

fammm_status fammm_formula_parse(const char *text, fammm_arena *arena, const fammm_node **response,
                                 const fammm_node **body, fammm_error *err)
{
    parser p = {.text = text, .at = text, .arena = arena, .err = err};
    fammm_node *left = nullptr, *right;
    if (strnlen(text, FAMMM_MAX_FORMULA + 1) > FAMMM_MAX_FORMULA)
        return fammm_fail(err, FAMMM_ERR_LIMIT, "the formula is longer than the limit of %d bytes",
                          FAMMM_MAX_FORMULA);
    if (response) {
        if (peek(&p) != '~')
            FAMMM_TRY(parse(&p, BAR, &left));
        if (!accept(&p, "~"))
            return expected(&p, "'~'");
        *response = left;
    }
    FAMMM_TRY(parse(&p, BAR, &right));
    *body = right;
    return peek(&p) ? expected(&p, "'+' or the end") : FAMMM_OK;
}

bool fammm_node_is_call(const fammm_node *node, const char *function)
{
    return node->kind == FAMMM_NODE_CALL && strcmp(node->name, function) == 0;
}

bool fammm_node_is_operator(const fammm_node *node, const char *symbol)
{
    return node->kind == FAMMM_NODE_OPERATOR && strcmp(node->name, symbol) == 0;
}

bool fammm_node_is_bar(const fammm_node *node)
{
    return node->kind == FAMMM_NODE_OPERATOR && *node->name == '|';
}

bool fammm_node_is_factor(const fammm_node *node)
{
    return (fammm_node_is_call(node, "factor") || fammm_node_is_call(node, "as.factor")) &&
           !node->first->next;
}

const fammm_node *fammm_node_unwrap(const fammm_node *node)
{
    while (node->kind == FAMMM_NODE_PARENTHESES)
        node = node->first;
    return node;
}

/* Lettering. A user's text is only ever shown: nothing in it is markup. */
#include "canvas.h"

#include <math.h>
#include <string.h>

static constexpr int MAX_BYTES = 400; /* of a text; no figure has room for more */
/* With every byte spelt out, and an ellipsis. */
static constexpr int LABEL_ROOM = 4 * MAX_BYTES + 8;
static constexpr int LAST_SWITCH = 3;
static const char ELLIPSIS[] = "\u2026";

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static bool can_show(const canvas *page, const char *text, size_t length)
{
    cairo_glyph_t *glyphs = nullptr;
    int count = 0;
    const cairo_status_t status =
        cairo_scaled_font_text_to_glyphs(cairo_get_scaled_font(page->cr), 0, 0, text, (int)length,
                                         &glyphs, &count, nullptr, nullptr, nullptr);
    cairo_glyph_free(glyphs);
    return status == CAIRO_STATUS_SUCCESS;
}

/* Control characters become spaces. In a text that is not UTF-8, other bytes are spelt \xNN. */
static void make_plain(const canvas *page, const char *text, char *label)
{
    size_t length = strnlen(text, MAX_BYTES);
    while (length > MAX_BYTES - 3 && continues_character(text[length]))
        length--;
    const bool is_utf8 = can_show(page, text, length);
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)text[i];
        if (byte >= 0x80 && !is_utf8)
            label += snprintf(label, 5, "\\x%02X", byte);
        else
            *label++ = (char)(byte < ' ' ? ' ' : byte);
    }
    (void)snprintf(label, sizeof ELLIPSIS, "%s", text[length] ? ELLIPSIS : "");
}

/* Measure, and draw from (x, y) on the baseline unless x is NaN. */
static double set_runs(const canvas *page, double x, double y, const char *label, lettering style)
{
    bool on[LAST_SWITCH + 1] = {false};
    char run[LABEL_ROOM];
    double width = 0.0;
    while (*label) {
        const size_t length = strcspn(label, SUB SUPER ITALIC);
        (void)snprintf(run, sizeof run, "%.*s", (int)length, label);
        const bool below = on[(int)*SUB], above = on[(int)*SUPER];
        cairo_select_font_face(page->cr, page->font,
                               on[(int)*ITALIC] ? CAIRO_FONT_SLANT_ITALIC : CAIRO_FONT_SLANT_NORMAL,
                               style.bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
        cairo_set_font_size(page->cr, (below || above ? 0.72 : 1.0) * style.size);
        cairo_text_extents_t extents;
        cairo_text_extents(page->cr, run, &extents);
        if (!isnan(x)) {
            cairo_move_to(page->cr, x + width, y + (0.2 * below - 0.4 * above) * style.size);
            cairo_show_text(page->cr, run);
        }
        width += extents.x_advance;
        label += length;
        if (*label)
            on[(int)*label++] ^= true;
    }
    return width;
}

/* Fill in the default size, make the label that is shown, and give its width. */
static double compose(const canvas *page, const char *text, lettering *style, char *label)
{
    style->size = style->size > 0 ? style->size : TEXT_SIZE;
    if (style->styled)
        (void)snprintf(label, LABEL_ROOM, "%s", text);
    else
        make_plain(page, text, label);
    double width = set_runs(page, NAN, 0, label, *style);
    for (size_t kept = strlen(label); style->max_width > 0 && width > style->max_width && kept;) {
        do
            kept--;
        while (kept && continues_character(label[kept]));
        memcpy(label + kept, ELLIPSIS, sizeof ELLIPSIS);
        width = set_runs(page, NAN, 0, label, *style);
    }
    return width;
}

double text_width(const canvas *page, const char *text, lettering style)
{
    char label[LABEL_ROOM];
    return compose(page, text, &style, label);
}

void draw_text(const canvas *page, double x, double y, const char *text, lettering style)
{
    char label[LABEL_ROOM];
    const double width = compose(page, text, &style, label);
    cairo_save(page->cr);
    cairo_translate(page->cr, x, y);
    if (style.upright)
        cairo_rotate(page->cr, -M_PI_2);
    set_colour(page, style.grey ? GREY : INK, 1.0);
    set_runs(page, -style.align * width, 0.36 * style.size, label, style);
    cairo_restore(page->cr);
    cairo_new_path(page->cr);
}

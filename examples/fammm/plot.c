/* fammm plot: the options of each figure. */
#include "plot.h"

#include "report.h"

static const option FIGURE_OPTIONS[] = {
    {.name = "FIGURE",
     .kind = OPTION_CHOICE,
     .offset = offsetof(plot_arguments, figure),
     .value = "manhattan|qq|regional|shares|profile|power",
     .help = "What to draw",
     .required = true},
    {.name = "--title",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, title),
     .value = "TEXT",
     .help = "A line above the figure"},
    {.name = "--width",
     .kind = OPTION_NUMBER,
     .offset = offsetof(plot_arguments, width),
     .value = "INCHES",
     .help = "The default suits the figure; text keeps its size",
     .min = 2.5,
     .max = 30},
    {.name = "--height",
     .kind = OPTION_NUMBER,
     .offset = offsetof(plot_arguments, height),
     .value = "INCHES",
     .help = "Likewise",
     .min = 1.5,
     .max = 30},
    {.name = "--dpi",
     .kind = OPTION_NUMBER,
     .offset = offsetof(plot_arguments, dpi),
     .value = "N",
     .help = "Pixels to the inch of a PNG",
     .preset = "300",
     .min = 50,
     .max = 1200},
    {.name = "--font",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, font),
     .value = "NAME",
     .help = "A family of fonts",
     .preset = "Helvetica"},
    {},
};

static const option SCAN_OPTIONS[] = {
    {.name = "--scan",
     .kind = OPTION_LIST,
     .offset = offsetof(plot_arguments, scans),
     .value = "FILE",
     .help = "The results of 'fammm scan', gzipped or not"},
    {.name = "--trait",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, trait),
     .value = "NAME",
     .help = "Which trait, if the results hold several"},
    {.name = "--column",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, column),
     .value = "NAME",
     .help = "Other p-values than p_value, such as p_interaction"},
    {.name = "--region",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, region),
     .value = "CHR[:FROM-TO]",
     .help = "Only these variants"},
    {.name = "--threshold",
     .kind = OPTION_NUMBER,
     .offset = offsetof(plot_arguments, threshold),
     .value = "P",
     .help = "manhattan, regional: the line of significance; 1 for none",
     .preset = "5e-8",
     .min = 1e-300,
     .max = 1},
    {.name = "--labels",
     .kind = OPTION_COUNT,
     .offset = offsetof(plot_arguments, labels),
     .value = "N",
     .help = "manhattan, regional: name up to this many lead variants",
     .preset = "10",
     .min = 0,
     .max = 64},
    {.name = "--marker",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, marker),
     .value = "NAME",
     .help = "regional: centre on this variant instead of the strongest"},
    {.name = "--window",
     .kind = OPTION_COUNT,
     .offset = offsetof(plot_arguments, window),
     .value = "BASES",
     .help = "regional: how far to go on each side",
     .preset = "500000",
     .min = 1,
     .max = 1e12},
    {.name = "--panels",
     .kind = OPTION_CHOICE,
     .offset = offsetof(plot_arguments, panels),
     .value = "both|all|frequency",
     .help = "qq: all variants, those of each minor allele frequency, or both",
     .preset = "both"},
    {},
};

static const option SHARES_OPTIONS[] = {
    {.name = "--fit",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, fit),
     .value = "FILE",
     .help = "The output of 'fammm fit --json', with --ci for intervals"},
    {},
};

static const option PROFILE_OPTIONS[] = {
    {.name = "--parameter",
     .kind = OPTION_LIST,
     .offset = offsetof(plot_arguments, parameters),
     .value = "NAME",
     .help = "A share such as id.A, or a parameter such as 'var(id.A)'; by default every share"},
    {.name = "--level",
     .kind = OPTION_NUMBER,
     .offset = offsetof(plot_arguments, level),
     .value = "X",
     .help = "The coverage of the interval that is marked",
     .preset = "0.95",
     .min = 0.5,
     .max = 0.9999},
    {},
};

static const option POWER_OPTIONS[] = {
    {.name = "--table",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, table),
     .value = "FILE",
     .help = "A row for each point"},
    {.name = "--x",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, x),
     .value = "COLUMN",
     .help = "What varies along a curve",
     .preset = "alpha"},
    {.name = "--y",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, y),
     .value = "COLUMN",
     .help = "The power, from 0 to 1",
     .preset = "power"},
    {.name = "--curve",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, curve),
     .value = "COLUMN",
     .help = "Names each row's curve (default: model, if there is one)"},
    {.name = "--panel",
     .kind = OPTION_TEXT,
     .offset = offsetof(plot_arguments, panel),
     .value = "COLUMN",
     .help = "Names each row's panel (default: panel, if there is one)"},
    {},
};

/* An option of another figure would be ignored, so it is refused. */
static const char *stray_option(figure_kind figure)
{
    const bool is_map = figure == FIGURE_MANHATTAN || figure == FIGURE_REGIONAL;
    const struct {
        const option *options;
        bool applies;
    } groups[] = {{SCAN_OPTIONS, is_map || figure == FIGURE_QQ},
                  {SHARES_OPTIONS, figure == FIGURE_SHARES},
                  {PROFILE_OPTIONS, figure == FIGURE_PROFILE},
                  {MODEL_OPTIONS, figure == FIGURE_PROFILE},
                  {POWER_OPTIONS, figure == FIGURE_POWER}};
    const struct {
        const char *name;
        bool applies;
    } singles[] = {{"--threshold", is_map},
                   {"--labels", is_map},
                   {"--marker", figure == FIGURE_REGIONAL},
                   {"--window", figure == FIGURE_REGIONAL},
                   {"--panels", figure == FIGURE_QQ}};
    for (size_t g = 0; g < sizeof groups / sizeof *groups; g++)
        if (!groups[g].applies && any_option_given(groups[g].options))
            return any_option_given(groups[g].options);
    for (size_t k = 0; k < sizeof singles / sizeof *singles; k++)
        if (!singles[k].applies && option_given(singles[k].name))
            return singles[k].name;
    return nullptr;
}

static fammm_status run(const void *arguments, fammm_error *err)
{
    static const char *const INPUTS[] = {"--scan", "--scan", "--scan",
                                         "--fit",  "--data", "--table"};
    const plot_arguments *args = arguments;
    const char *stray = stray_option((figure_kind)args->figure);
    if (stray)
        return usage_error(err, "%s does not apply to this figure", stray);
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the parser gives one of the choices */
    if (!option_given(INPUTS[args->figure]))
        return usage_error(err, "%s FILE is required", INPUTS[args->figure]);
    if (args->region && (args->marker || option_given("--window")))
        return usage_error(err, "--region excludes --marker and --window");
    return draw_plot(args, err);
}

const command PLOT_COMMAND = {
    .name = "plot",
    .summary = "Figures: Manhattan, QQ, regional, variance shares, profiles and power",
    .usage = "FIGURE [OPTION]... --out FILE",
    .description = "Draw a figure as PNG, SVG or PDF, by the ending of the --out name. Standard "
                   "output gets SVG.\n\n"
                   "  fammm plot manhattan --scan scan.tsv --out manhattan.png\n"
                   "  fammm plot qq --scan scan.tsv --out qq.pdf\n"
                   "  fammm plot regional --scan scan.tsv --marker rs123 --out locus.svg\n"
                   "  fammm plot shares --fit fit.json --out shares.pdf\n"
                   "  fammm plot profile --data FILE --model FORMULA ... --out profile.pdf\n"
                   "  fammm plot power --table power.tsv --out power.pdf",
    .groups = {{"Every figure", FIGURE_OPTIONS, 0},
               {"For manhattan, qq and regional", SCAN_OPTIONS, 0},
               {"For shares", SHARES_OPTIONS, 0},
               {"For profile", PROFILE_OPTIONS, 0},
               {"The model, for profile", MODEL_OPTIONS, offsetof(plot_arguments, model)},
               {"For power", POWER_OPTIONS, 0},
               {"General", COMMON_OPTIONS, offsetof(plot_arguments, common)}},
    .size = sizeof(plot_arguments),
    .run = run,
};

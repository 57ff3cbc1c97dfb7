#include "scan/doubt.h"

#include "fit/maximise.h"

#include <math.h>

/* The statistic beyond which p may be below 1e-4, where the promise is a hundred times tighter. */
static constexpr double TAIL = 15.0;
/* A climb predicts its gain with a curvature that is only roughly right. */
static constexpr double CLIMB_SAFETY = 1.5;

static bool statistic_suffices(double statistic, double doubt, double tolerance)
{
    const double allowed = statistic + doubt > TAIL ? 0.01 * statistic
                           : statistic > 1.0        ? statistic
                                                    : 1.0;
    return doubt <= tolerance * allowed;
}

static double wald_doubt(double statistic, const fammm_doubt *doubt)
{
    return 2.0 * (sqrt(statistic) * doubt->beta + statistic * doubt->se);
}

static bool suffice(const fammm_summit *summits, const fammm_doubt *doubts, size_t count,
                    fammm_promise promise)
{
    const double tolerance = promise.tolerance;
    for (size_t m = 0; m < count; m++) {
        const double joint = summits[m].effect.joint;
        const double doubt = promise.is_ratio ? doubts[m].gain : wald_doubt(joint, &doubts[m]);
        if (!(doubts[m].beta <= 2.0 * tolerance && doubts[m].se <= tolerance &&
              statistic_suffices(joint, doubt, tolerance)))
            return false;
    }
    if (count < 2)
        return true;
    const double z = summits[1].effect.beta / summits[1].effect.se;
    return promise.is_ratio ? statistic_suffices(summits[1].effect.joint - summits[0].effect.joint,
                                                 doubts[0].gain + doubts[1].gain, tolerance)
                            : statistic_suffices(z * z, wald_doubt(z * z, &doubts[1]), tolerance);
}

static fammm_doubt doubt_after(const fammm_summit *summit, fammm_remedy remedy)
{
    const double tilt = remedy.effort == FAMMM_EFFORT_UPHILL
                            ? CLIMB_SAFETY * sqrt(2.0 * remedy.gain)
                            : summit->tilt;
    const fammm_doubt omitted =
        remedy.effort == FAMMM_EFFORT_NONE ? summit->omitted : (fammm_doubt){};
    return (fammm_doubt){omitted.gain + summit->per_tilt.gain * tilt * tilt,
                         omitted.beta + summit->per_tilt.beta * tilt,
                         omitted.se + summit->per_tilt.se * tilt};
}

bool fammm_summits_suffice(const fammm_summit *summits, size_t count, fammm_promise promise)
{
    fammm_doubt doubts[2];
    for (size_t m = 0; m < count; m++)
        doubts[m] = doubt_after(&summits[m], (fammm_remedy){FAMMM_EFFORT_NONE, 0.0});
    return suffice(summits, doubts, count, promise);
}

/* Model by model, with the later one taken as exact and half of the tolerance left for it. */
void fammm_summits_remedy(const fammm_summit *summits, size_t count, fammm_promise promise,
                          fammm_remedy *out)
{
    fammm_doubt doubts[2] = {};
    for (size_t m = 0; m < count; m++) {
        const fammm_promise share = {promise.is_ratio, promise.tolerance / (double)(count - m)};
        fammm_remedy remedy = {FAMMM_EFFORT_NONE, 1e-3};
        for (;;) {
            doubts[m] = doubt_after(&summits[m], remedy);
            if (suffice(summits, doubts, count, share) || remedy.gain <= FAMMM_FIT_TOLERANCE)
                break;
            if (remedy.effort == FAMMM_EFFORT_UPHILL)
                remedy.gain /= 2.0;
            else
                remedy.effort++;
        }
        out[m] = remedy;
    }
}

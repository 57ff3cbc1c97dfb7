/* `fammm plot` in the executable that lacks cairo. */
#include "plot.h"
#include "process.h"
#include "program_config.h"
#include "report.h"

#include <errno.h>
#include <string.h>

fammm_status draw_plot(const plot_arguments *, fammm_error *err)
{
    if (!HAVE_CAIRO)
        return fail(err, FAMMM_ERR_UNSUPPORTED,
                    "this build cannot draw: install cairo and build with -Dcairo=enabled");
    hand_over("fammm-cairo");
    return fail(err, FAMMM_ERR_IO, "cannot start fammm-cairo, which must be in fammm's folder: %s",
                strerror(errno));
}

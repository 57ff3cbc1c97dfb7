#include "fammm_config.h"

#include <fammm/status.h>

const char *fammm_version(void)
{
    return FAMMM_VERSION;
}

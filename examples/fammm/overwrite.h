/* Keeping a result from replacing the command's own input, or another result. */
#ifndef FAMMM_PROGRAM_OVERWRITE_H
#define FAMMM_PROGRAM_OVERWRITE_H

#include "command.h"

/* A usage error if an option that writes a file names the same one as another option. */
fammm_status refuse_overwriting(const command *chosen, const void *arguments, fammm_error *err);

#endif

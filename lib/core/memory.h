/* Refusing a step that cannot fit, before the kernel kills the process or OpenBLAS hangs. */
#ifndef FAMMM_CORE_MEMORY_H
#define FAMMM_CORE_MEMORY_H

#include <fammm/status.h>

/* The bytes that the process can still take: the least that the machine, its control groups and
 * `ulimit -v` or `-d` leave. `blas_callers` is the number of threads that will call the BLAS at
 * once, 0 for a step that does not; OpenBLAS maps 128 MiB of address space for each. */
double fammm_memory_available(size_t blas_callers);

/* FAMMM_ERR_NO_MEMORY, with both figures, unless `bytes` more can be had. The format names the
 * step, as the subject of "needs". For a small step this costs two system calls. */
FAMMM_NODISCARD fammm_status fammm_memory_require(double bytes, size_t blas_callers,
                                                  fammm_error *err, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif

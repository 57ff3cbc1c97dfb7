#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fammm_error err = {""};
    fammm_overview *overview;
    const fammm_map *map;
    fammm_qq_point points[8];
    const char *path = unpack_files(data, size);
    if (!path || !succeeded(fammm_overview_new(nullptr, nullptr, &overview, &err), &err))
        return 0;
    succeeded(fammm_overview_add_file(overview, path, nullptr, nullptr, nullptr, nullptr, &err),
              &err);
    (void)fammm_overview_inspect(overview, FAMMM_BAND_ALL);
    (void)fammm_overview_qq(overview, FAMMM_BAND_ALL, 8, points);
    succeeded(fammm_overview_map(overview, &map, &err), &err);
    fammm_overview_free(overview);
    return 0;
}

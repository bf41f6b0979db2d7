/* The first byte says whether the rest is the site's file, a user's, or one for VT_CONFIG. */
#include "config/layers/layers.h"
#include "config/settings.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *const variables[] = {SITE_FILE_VARIABLE "=input", "ITAC_CONFIG=input",
                                      "VT_CONFIG=input"};
    static struct settings settings;
    if (!size)
        return 0;
    put_file("input", data + 1, size - 1);
    char *environment[] = {variables[data[0] % COUNT_OF(variables)], "SLURM_JOB_PARTITION=all",
                           data[0] & 0x80 ? "ITAC_PRESET=io" : NULL, NULL};
    struct failure why;
    settings_load(&settings, environment, &why);
    require(settings.max_size > 0 && settings.finish_timeout_ns > 0);
    return 0;
}

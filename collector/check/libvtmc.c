/* All that sets libVTmc.so apart from libVT.so. The aggregator inherits the variable. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void ask_for_checks(void)
{
    const char *modes = getenv("ITAC_MODE") ?: "";
    if (strcasestr(modes, "check") || strcasestr(modes, "off"))
        return;
    char value[256];
    snprintf(value, sizeof value, "%s%scheck", modes, *modes ? "," : "");
    setenv("ITAC_MODE", value, 1);
}

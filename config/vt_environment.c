#include "config/vt_environment.h"

bool vt_apply_environment(struct settings *settings, char *const *environment, struct failure *why)
{
    const char *flush_prefix = environment_get(environment, "VT_FLUSH_PREFIX");
    return !flush_prefix || settings_set(settings, "flush-prefix", flush_prefix, why);
}

#include "config/settings.h"

bool settings_load(struct settings *settings, char *const *environment, struct failure *why)
{
    settings_defaults(settings);
    return settings_apply_environment(settings, environment, why);
}

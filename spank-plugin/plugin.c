/* Slurm's entry points. Each only routes by context. */
#include "spank-plugin/plugin.h"

#include "common/files.h"
#include "config/layers/layers.h"

#include <string.h>

#pragma GCC visibility push(default)
SPANK_PLUGIN(itac, 1)
#pragma GCC visibility pop

struct plugin plugin;

void say(const char *line)
{
    slurm_spank_log("%s", line);
}

static bool in_client(void)
{
    return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR;
}

static bool in_step(void)
{
    return spank_context() == S_CTX_REMOTE;
}

static void read_arguments(int count, char **arguments)
{
    static const char config[] = "config=";
    site_file_path(NULL, plugin.site_file);
    for (int i = 0; i < count; i++) {
        if (strncmp(arguments[i], config, strlen(config)) == 0)
            snprintf(plugin.site_file, sizeof plugin.site_file, "%s",
                     arguments[i] + strlen(config));
        else if (!in_client())
            slurm_error("itac: plugstack.conf: '%s' is not config=FILE", arguments[i]);
    }
}

EXPORTED int slurm_spank_init(spank_t spank, int count, char **arguments)
{
    install_prefix(plugin.prefix, ITAC_PLUGIN_DIR);
    read_arguments(count, arguments);
    if (in_client() || in_step())
        options_register(spank);
    return ESPANK_SUCCESS;
}

#define HOOK(name)                                                                                 \
    EXPORTED int slurm_spank_##name(__attribute__((unused)) spank_t spank,                         \
                                    __attribute__((unused)) int count,                             \
                                    __attribute__((unused)) char **arguments)

HOOK(init_post_opt)
{
    if (in_client())
        client_check_options();
    if (in_step())
        step_prepare(spank);
    return ESPANK_SUCCESS;
}

HOOK(local_user_init)
{
    client_step_launched(spank);
    return ESPANK_SUCCESS;
}

HOOK(user_init)
{
    step_start(spank);
    return ESPANK_SUCCESS;
}

HOOK(task_init)
{
    step_enter_task(spank);
    return ESPANK_SUCCESS;
}

HOOK(task_exit)
{
    step_task_ended(spank);
    return ESPANK_SUCCESS;
}

HOOK(exit)
{
    if (in_client())
        client_exit();
    if (in_step())
        step_finish();
    return ESPANK_SUCCESS;
}

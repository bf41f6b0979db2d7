#include "spank-plugin/plugin.h"

#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

const char *step_program(spank_t spank)
{
    int count = 0;
    char **arguments = NULL;
    spank_get_item(spank, S_JOB_ARGV, &count, &arguments);
    return count > 0 && arguments[0] ? arguments[0] : "";
}

bool step_is_script(spank_t spank)
{
    uint32_t step = 0;
    spank_get_item(spank, S_JOB_STEPID, &step);
    return step > SLURM_MAX_NORMAL_STEP_ID;
}

bool step_starts_others(spank_t spank)
{
    static const char *const daemons[] = {"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy",
                                          "pmi_proxy"};
    for (size_t i = 0; i < COUNT_OF(daemons); i++)
        if (strcmp(basename(step_program(spank)), daemons[i]) == 0)
            return true;
    return step_is_script(spank);
}

/* Components of one heterogeneous step can share a node, which is then listed for each. They
 * share out its places by binding abstract sockets, which last as long as the step. */
static bool claim_place(const char *step_name, int place)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "itac-place/%.64s/%d",
             step_name ? step_name : "", place);
    int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (claim >= 0 && bind(claim, (struct sockaddr *)&address, sizeof address) == 0)
        return true;
    if (claim >= 0)
        close(claim);
    return false;
}

/* Slurm's own numbers count within a component, and only tasks are told the others. */
void step_find_node(spank_t spank, char *const *environment, int *index, int *count)
{
    uint32_t own_index = 0, own_count = 0;
    spank_get_item(spank, S_JOB_NODEID, &own_index);
    spank_get_item(spank, S_JOB_NNODES, &own_count);
    *index = (int)own_index;
    *count = (int)own_count;

    const char *total = environment_get(environment, "SLURM_STEP_NUM_NODES");
    const char *list = environment_get(environment, "SLURM_STEP_NODELIST");
    const char *name = getenv("SLURMD_NODENAME");
    if (!name)
        name = environment_get(environment, "SLURMD_NODENAME");
    if (!total || !list || !name || strtoul(total, NULL, 10) <= own_count)
        return;

    /* The type of a host list changed in Slurm 23.11. */
    __auto_type hosts = slurm_hostlist_create(list);
    bool placed = false;
    *count = 0;
    for (char *host; hosts && (host = slurm_hostlist_shift(hosts)); ++*count) {
        if (!placed && strcmp(host, name) == 0) {
            *index = *count;
            placed = claim_place(environment_get(environment, STEP_NAME_VARIABLE), *index);
        }
        free(host);
    }
    if (hosts)
        slurm_hostlist_destroy(hosts);
}

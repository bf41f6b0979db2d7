#include "spank-plugin/plugin.h"

#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { MOST_WORDS = 4096 };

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

static const char *chdir_option(char *const *words, int count)
{
    const char *value = getenv("SLURM_REMOTE_CWD") ?: getenv("SLURM_WORKING_DIR");
    for (int i = 1; i < count && words[i]; i++) {
        const char *word = words[i];
        size_t name = strcspn(word, "=");
        if (strncmp(word, "-D", 2) == 0)
            value = word[2] ? word + 2 : words[i + 1];
        else if (name >= strlen("--ch") && strncmp(word, "--chdir", name) == 0)
            value = word[name] ? word + name + 1 : words[i + 1];
    }
    return value;
}

/* Slurm does not tell plugins of --chdir, so it is read from srun's own command line. */
bool step_find_directory(spank_t spank, char directory[PATH_MAX])
{
    char *line = NULL, *words[MOST_WORDS + 1] = {0}, **program = NULL;
    size_t capacity = 0;
    int count = 0, program_words = 0;
    FILE *file = fopen("/proc/self/cmdline", "re");
    for (; file && count < MOST_WORDS && getdelim(&line, &capacity, '\0', file) > 0; line = NULL)
        words[count++] = line;
    free(line);
    if (file)
        fclose(file);
    spank_get_item(spank, S_JOB_ARGV, &program_words, &program);
    bool found = count < MOST_WORDS &&
                 realpath(chdir_option(words, count - program_words) ?: ".", directory);
    while (count)
        free(words[--count]);
    return found;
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

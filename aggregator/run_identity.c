#include "aggregator/run_identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

void run_id_generate(char id[RUN_ID_SIZE])
{
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
        random = (uint64_t)getpid();
    snprintf(id, RUN_ID_SIZE, "%016" PRIx64, hash_mix(random, (uint64_t)clock_ns(CLOCK_REALTIME)));
}

static size_t read_process_file(long pid, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    text[MAX(length, 0)] = '\0';
    return (size_t)MAX(length, 0);
}

/* MPICH's launcher names itself only on the command line of its helper, our ancestor. */
static uint64_t hydra_address(void)
{
    char text[2048];
    for (long pid = getppid(); pid > 1;) {
        size_t size = read_process_file(pid, "cmdline", text, sizeof text);
        for (const char *word = text; word < text + size; word += strlen(word) + 1)
            if (strcmp(word, "--control-port") == 0 && word + strlen(word) + 1 < text + size)
                return hash_text(0, word + strlen(word) + 1);
        read_process_file(pid, "stat", text, sizeof text);
        const char *after_name = strrchr(text, ')');
        pid = after_name && strlen(after_name) > 4 ? strtol(after_name + 4, NULL, 10) : 0;
    }
    return 0;
}

static uint64_t hash_variables(char *const *environment, const char *const *names)
{
    uint64_t hash = 0;
    for (; *names; names++)
        if (environment_get(environment, *names))
            hash = hash_text(hash, environment_get(environment, *names));
    return hash;
}

static uint64_t mpirun_identity(char *const *environment)
{
    uint64_t hash = hash_variables(
        environment, (const char *[]){"OMPI_MCA_orte_hnp_uri", "I_MPI_HYDRA_UUID", NULL});
    const char *space = environment_get(environment, "PMIX_NAMESPACE");
    if (hash || !space)
        return hash ?: hydra_address();
    char family[256]; /* spawned worlds differ after the @ */
    snprintf(family, sizeof family, "%.*s", (int)strcspn(space, "@"), space);
    return hash_text(0, family);
}

void run_identify(char *const *environment, char id[RUN_ID_SIZE])
{
    const char *given = environment_get(environment, RUN_ID_VARIABLE);
    uint64_t hash = 0;
    if (given && given[0]) {
        snprintf(id, RUN_ID_SIZE, "%s", given);
        return;
    }
    if (launcher_is_mpirun(environment))
        hash = mpirun_identity(environment);
    else if (environment_get(environment, "SLURM_STEP_ID"))
        hash = hash_variables(environment,
                              (const char *[]){"SLURM_JOB_ID", "SLURM_STEP_ID",
                                               "SLURM_RESTART_COUNT", "SLURM_CLUSTER_NAME", NULL});
    if (hash)
        snprintf(
            id, RUN_ID_SIZE, "%016" PRIx64,
            hash_mix(hash, hash_variables(environment, (const char *[]){"SLURM_JOB_ID", NULL})));
    else
        run_id_generate(id);
}

static int first_number(char *const *environment, const char *const *names)
{
    for (; *names; names++) {
        const char *text = environment_get(environment, *names);
        if (text)
            return (int)MIN(strtol(text, NULL, 10), 1 << 24);
    }
    return -1;
}

int launcher_rank(char *const *environment)
{
    return first_number(environment, (const char *[]){"OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                                      "PMIX_RANK", "SLURM_PROCID", NULL});
}

int launcher_size(char *const *environment)
{
    return first_number(environment, (const char *[]){"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                                      "SLURM_STEP_NUM_TASKS", NULL});
}

uint64_t launcher_world(char *const *environment)
{
    return hash_variables(environment, (const char *[]){"PMIX_NAMESPACE", NULL});
}

bool launcher_is_mpirun(char *const *environment)
{
    return environment_get(environment, "OMPI_COMM_WORLD_SIZE") ||
           environment_get(environment, "MPI_LOCALNRANKS");
}

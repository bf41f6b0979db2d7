/* In the modes hotspots and locks, a program with no MPI is traced from its start. */
#include "collector/recorder.h"
#include "collector/waits.h"
#include "config/settings.h"
#include "config/values.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What starts programs, and what job scripts run around them. */
#define GO_BETWEENS                                                                                \
    "sh bash dash zsh ksh* csh tcsh bsd-csh fish busybox coreutils lua* tclsh* "                   \
    "mpirun* mpiexec* orte* prte* prun hydra_* pmi_proxy srun sbatch salloc scontrol squeue "      \
    "sinfo ssh rsh itac itac-* apptainer singularity starter* enroot* ch-run "                     \
    "env time timeout nice nohup setsid stdbuf taskset numactl hwloc-* chrt ionice prlimit "       \
    "setarch setpriv unshare flock xargs make ip ldconfig* "                                       \
    "*awk basename cat chmod cp cut date dirname echo expr find getconf grep head hostname id ln " \
    "ls lscpu mkdir mktemp mv nproc printenv printf readlink realpath rm sed seq sleep sort stat " \
    "tail tee touch tr true uname wc which"

static bool is_go_between(void)
{
    char path[PATH_MAX] = "", pattern[32];
    if (readlink("/proc/self/exe", path, sizeof path - 1) <= 0)
        return true;
    if (!strstr(path, "bin/") && !strstr(path, "/libexec/"))
        return false;
    for (const char *rest = GO_BETWEENS; list_next(&rest, " ", pattern, sizeof pattern);)
        if (fnmatch(pattern, basename(path), 0) == 0)
            return true;
    return false;
}

static int is_mpi(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    return strncmp(basename(object->dlpi_name), "libmpi", strlen("libmpi")) == 0;
}

__attribute__((constructor)) static void start_without_mpi(void)
{
    const char *text = getenv("ITAC_MODE");
    unsigned modes = 0;
    int saved_errno = errno;
    if (text && parse_modes(text, &modes, NULL) && (modes & (MODE_HOTSPOTS | MODE_LOCKS)) &&
        !dl_iterate_phdr(is_mpi, NULL) && !is_go_between() && recorder_start())
        waits_await_sampler();
    errno = saved_errno;
}

#include "cli/doctor.h"

#include "cli/command.h"
#include "cli/setting_options.h"
#include "collector/abi/abi.h"
#include "common/files.h"
#include "common/map.h"
#include "config/layers/layers.h"
#include "config/layers/preload.h"
#include "config/values.h"
#include "config/wording.h"
#include "summarizer/report/units.h"

#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LITTLE_ROOM = 100 << 20 };

static int problems;

void doctor_says(enum health health, const char *topic, const char *format, ...)
{
    static const char *const marks[] = {[HEALTHY] = "ok", [NOTE] = "note", [BROKEN] = "FAIL"};
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printf("%-5s %-10s %s\n", marks[health], topic, make_printable(text));
    problems += health == BROKEN;
}

void doctor_advises(const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printf("%-16s %s\n", "", make_printable(text));
}

static void report_fault(const char *line)
{
    doctor_says(BROKEN, "settings", "%s", line);
}

static void examine_settings(struct resolved *resolved, char *const *environment)
{
    char site_file[PATH_MAX];
    struct faults faults = {.report = report_fault}, in_force = {0};
    site_file_path(environment, site_file);
    bool exists = access(site_file, F_OK) == 0;
    if (exists)
        layers_check_file(site_file, true, &faults);
    layers_resolve(resolved, environment, faults.count ? &in_force : &faults);
    if (faults.count)
        doctor_advises("Mend that and run `itac config check`. Until then it is skipped.");
    else if (!resolved->values.settings.enabled)
        doctor_says(NOTE, "settings", "tracing is off: remove `enabled: false` at %s",
                    resolved->values.origins[SETTING_enabled]);
    else
        doctor_says(HEALTHY, "settings", "%s%s", site_file,
                    exists ? "" : " is absent: built-in values");
}

static void examine_collector(const char *prefix)
{
    char path[PATH_MAX];
    struct failure why;
    if (!preload_check_collector(prefix, &why))
        doctor_says(BROKEN, "collector", "%s", why.text);
    else if (!path_join(path, prefix, ITAC_LIBEXEC_DIR "/itac-aggregator") ||
             access(path, X_OK) != 0)
        doctor_says(BROKEN, "collector", "cannot run %s: %m; install again", path);
    else
        doctor_says(HEALTHY, "collector", "%s/" ITAC_SLIB_DIR "/libVT.so", prefix);
}

/* Asks the collector's own judge. In a child, because loading an MPI runs its code. */
static void examine_mpi(const char *path)
{
    fflush(stdout);
    pid_t child = fork();
    if (child != 0) {
        if (child > 0)
            waitpid(child, NULL, 0);
        return;
    }
    struct abi abi;
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        doctor_says(NOTE, "MPI", "%s does not load: %s", path, dlerror());
        doctor_advises("Load its module, and run `itac doctor` again.");
    } else if (abi_detect(&abi, library, path)) {
        doctor_says(HEALTHY, "MPI", "%s ABI: %s", abi_name(abi.kind), path);
    } else {
        doctor_says(NOTE, "MPI", "%s has an unknown ABI, so its programs run untraced", path);
        doctor_advises("Use Open MPI, or an MPI with the ABI of MPICH or of MPI 5.");
    }
    fflush(stdout);
    _exit(EXIT_SUCCESS);
}

static void examine_mpis_in(const char *folder, struct map *seen)
{
    char pattern[PATH_MAX], real[PATH_MAX];
    glob_t found = {0};
    if (path_join(pattern, folder, "lib{mpi,mpich,mpi_abi,mpi_cray}.so.[0-9]*"))
        glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (realpath(found.gl_pathv[i], real) && !map_get(seen, hash_text(0, real))) {
            map_put(seen, hash_text(0, real), 1);
            examine_mpi(real);
        }
    globfree(&found);
}

static void examine_mpis(void)
{
    static const char *const system_folders = "/usr/lib64:/usr/lib/x86_64-linux-gnu:"
                                              "/usr/lib/aarch64-linux-gnu:/usr/local/lib:"
                                              "/usr/lib64/openmpi/lib:/usr/lib64/mpich/lib";
    const char *lists[] = {getenv("LD_LIBRARY_PATH"), system_folders};
    struct map seen = {0};
    char folder[PATH_MAX], beside[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        while (lists[i] && list_next(&lists[i], ":", folder, sizeof folder))
            examine_mpis_in(folder, &seen);
    for (const char *list = getenv("PATH"); list && list_next(&list, ":", folder, sizeof folder);)
        if (path_join(beside, folder, "../lib"))
            examine_mpis_in(beside, &seen);
    if (!seen.count) {
        doctor_says(NOTE, "MPI", "none found");
        doctor_advises("Load an MPI's module, and run `itac doctor` again.");
    }
    map_free(&seen);
}

/* "unknown" if the kernel does not say. */
static void read_kernel_word(const char *path, char value[32])
{
    FILE *file = fopen(path, "re");
    if (!file || fscanf(file, "%31s", value) != 1)
        snprintf(value, 32, "unknown");
    if (file)
        fclose(file);
}

static void examine_clock(void)
{
    char source[32];
    read_kernel_word("/sys/devices/system/clocksource/clocksource0/current_clocksource", source);
    bool fast = strcmp(source, "tsc") == 0 || strcmp(source, "arch_sys_counter") == 0;
    doctor_says(fast ? HEALTHY : NOTE, "clock", "the kernel's clock source is %s", source);
    if (!fast)
        doctor_advises("Each traced call may cost more. If the CPU's counter is stable, boot with "
                       "clocksource=tsc.");
}

static void examine_sampling(void)
{
    char level[32];
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    read_kernel_word("/proc/sys/kernel/perf_event_paranoid", level);
    int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    bool users_barred = strtol(level, NULL, 10) > 2 && (fd < 0 || geteuid() == 0);
    if (users_barred) {
        doctor_says(NOTE, "sampling", "kernel.perf_event_paranoid is %s, which bars users", level);
        doctor_advises(
            "MPI is traced all the same. For samples: sysctl kernel.perf_event_paranoid=2");
    } else if (fd < 0) {
        doctor_says(NOTE, "sampling", "perf_event_open fails: %m");
        doctor_advises("MPI is traced all the same. In a container, allow that system call.");
    } else {
        doctor_says(HEALTHY, "sampling", "allowed: kernel.perf_event_paranoid is %s", level);
    }
    if (fd >= 0)
        close(fd);
}

/* Examines the nearest folder that exists: the rest is made when a job runs. */
static void examine_folder(const char *topic, const char *wanted, bool should_be_shared)
{
    char copy[PATH_MAX], real[PATH_MAX], *folder = copy;
    struct statfs disk;
    snprintf(copy, sizeof copy, "%s", wanted);
    while (access(folder, F_OK) != 0 && strcmp(folder, ".") != 0)
        folder = dirname(folder);
    if (!realpath(folder, real) || !path_join(copy, real, ".") || access(copy, W_OK) != 0 ||
        statfs(real, &disk) != 0) {
        doctor_says(BROKEN, topic, "cannot write to %s: %m", wanted);
        doctor_advises("Choose another folder with --itac-%s.",
                       should_be_shared ? "output" : "flush-prefix");
        return;
    }
    double room = (double)disk.f_bavail * (double)disk.f_bsize;
    bool local = disk.f_type == TMPFS_MAGIC || disk.f_type == EXT4_SUPER_MAGIC ||
                 disk.f_type == XFS_SUPER_MAGIC || disk.f_type == OVERLAYFS_SUPER_MAGIC;
    bool doubtful = room < LITTLE_ROOM || (local && should_be_shared);
    doctor_says(doubtful ? NOTE : HEALTHY, topic, "%s is writable, with %s free", real,
                show_bytes(room).text);
    if (room < LITTLE_ROOM)
        doctor_advises("A long trace would be cut short. Free some room, or use another folder.");
    if (local && should_be_shared)
        doctor_advises("It is on a local file system. A job on several nodes needs a shared one.");
}

static void examine_spool(const char *spool)
{
    struct stat status;
    if (stat(spool, &status) == 0 && S_ISDIR(status.st_mode) && (status.st_mode & 03707) == 03703) {
        doctor_says(HEALTHY, "spool", "%s", spool);
        return;
    }
    doctor_says(BROKEN, "spool", "%s is not a folder that users can add to but not read", spool);
    doctor_advises("install -d -o itac -g itac -m 3733 %s", spool);
}

static int doctor(int argc, char **argv)
{
    static struct resolved resolved;
    const struct settings *settings = &resolved.values.settings;
    struct request request = {0};
    struct variables variables;
    char prefix[PATH_MAX] = "";
    int status = setting_options_read(argc, argv, &request, &variables);
    if (status != OPTIONS_READ)
        return status;
    if (argv[optind]) {
        variables_free(&variables);
        return command_usage_error("unexpected argument '%s'", argv[optind]);
    }

    install_prefix(prefix, ITAC_BIN_DIR);
    doctor_examine_slurm(prefix);
    examine_settings(&resolved, variables.entries);
    variables_free(&variables);
    examine_collector(prefix);
    examine_mpis();
    examine_clock();
    examine_sampling();
    const char *parent = settings->output_parent[0] ? settings->output_parent : ".";
    examine_folder("output", settings->output[0] ? settings->output : parent, true);
    if (settings->flush_prefix[0])
        examine_folder("staging", settings->flush_prefix, false);
    if (settings->spool[0])
        examine_spool(settings->spool);

    printf("\n%s.\n", problems ? show_counted(problems, "problem").text : "No problem");
    return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(.name = "doctor", .summary = "Check this machine's set-up, and say how to mend it",
        .usage = "[OPTION...]",
        .help = "Checks the plugin against Slurm's release, plugstack.conf, the settings, the\n"
                "MPIs, the clock, sampling rights and the output directory. For a compute node,\n"
                "run `srun itac doctor`. The exit status is 1 if a line says FAIL.\n",
        .print_more_help = setting_options_print_help, .run = doctor)

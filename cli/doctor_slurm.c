/* Reads Slurm's files, and never asks its controller, which may be down. */
#include "cli/doctor.h"

#include "common/files.h"
#include "common/memory.h"
#include "config/layers/layers.h"
#include "config/values.h"

#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <spawn.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPACE " \t\r\n"

enum { MAX_INCLUDE_DEPTH = 8 };

/* Slurm's release as 2205; 0 if Slurm is not installed. */
static unsigned installed_release(void)
{
    int ends[2];
    pid_t child;
    char text[256] = "";
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return 0;
    char *command[] = {"sinfo", "--version", NULL};
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    bool started = posix_spawnp(&child, command[0], &actions, NULL, command, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    bool answered = started && read(ends[0], text, sizeof text - 1) > 0;
    close(ends[0]);
    if (started)
        waitpid(child, NULL, 0);
    char *minor;
    unsigned long major = strtoul(text + strcspn(text, "0123456789"), &minor, 10);
    return answered && *minor == '.' ? (unsigned)(major * 100 + strtoul(minor + 1, NULL, 10)) : 0;
}

static uint32_t read_symbol(Elf *elf, int fd, const char *wanted)
{
    GElf_Shdr table, home;
    GElf_Sym symbol;
    uint32_t value = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &table) || table.sh_type != SHT_DYNSYM)
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
            const char *name = elf_strptr(elf, table.sh_link, symbol.st_name);
            if (name && strcmp(name, wanted) == 0 &&
                gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home))
                read_all_at(fd, &value, sizeof value,
                            (off_t)(home.sh_offset + symbol.st_value - home.sh_addr));
        }
    }
    return value;
}

/* The release that the plugin was built for, as 2205; 0 if it is no plugin. */
static unsigned plugin_release(int fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    uint32_t version = elf ? read_symbol(elf, fd, "plugin_version") : 0;
    elf_end(elf);
    return (version >> 16) * 100 + ((version >> 8) & 0xff);
}

static void examine_plugin(const char *path, unsigned slurm)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        doctor_says(BROKEN, "plugin", "cannot read %s: %m", path);
        doctor_advises("Install the plugin's package here, or mend the path in plugstack.conf.");
        return;
    }
    unsigned built = plugin_release(fd);
    close(fd);
    if (built == slurm) {
        doctor_says(HEALTHY, "plugin", "%s is built for Slurm %u.%02u", path, built / 100,
                    built % 100);
        return;
    }
    if (built)
        doctor_says(BROKEN, "plugin", "%s is built for Slurm %u.%02u, but this is Slurm %u.%02u",
                    path, built / 100, built % 100, slurm / 100, slurm % 100);
    else
        doctor_says(BROKEN, "plugin", "%s is not a Slurm plugin", path);
    doctor_advises("Build it again with the headers of Slurm %u.%02u installed.", slurm / 100,
                   slurm % 100);
}

struct search {
    void (*read_line)(struct search *search, const char *file, const char *line);
    char result[PATH_MAX];
    int matches;
    unsigned slurm;
};

static char *beside(const char *file, const char *name)
{
    const char *slash = strrchr(file, '/');
    return format_text("%.*s%s", name[0] == '/' || !slash ? 0 : (int)(slash - file) + 1, file,
                       name);
}

/* slurm.conf and plugstack.conf both have comments and `include`. */
static void read_slurm_file(struct search *search, const char *file, int depth)
{
    char *text = depth < MAX_INCLUDE_DEPTH ? file_read(file, 64 << 20, &(size_t){0}) : NULL;
    char word[PATH_MAX], *place = NULL;
    for (char *line = text ? strtok_r(text, "\n", &place) : NULL; line;
         line = strtok_r(NULL, "\n", &place)) {
        const char *rest = line;
        line[strcspn(line, "#")] = '\0';
        if (!list_next(&rest, SPACE, word, sizeof word) || strcasecmp(word, "include") != 0) {
            search->read_line(search, file, line);
            continue;
        }
        glob_t found = {0};
        list_next(&rest, SPACE, word, sizeof word);
        char *pattern = beside(file, word);
        glob(pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            read_slurm_file(search, found.gl_pathv[i], depth + 1);
        globfree(&found);
        free(pattern);
    }
    free(text);
}

static void find_plugstack(struct search *search, const char *file, const char *line)
{
    (void)file;
    char key[64];
    if (list_next(&line, SPACE "=", key, sizeof key) && strcasecmp(key, "PlugStackConfig") == 0)
        list_next(&line, SPACE "=\"", search->result, sizeof search->result);
}

static void examine_site_file_argument(const char *named)
{
    char usual[PATH_MAX];
    site_file_path(environ, usual);
    if (access(named, R_OK) != 0) {
        doctor_says(BROKEN, "plugstack", "config=%s: %m", named);
        doctor_advises("Write a starter with: itac config init --site %s", named);
    } else if (strcmp(named, usual) != 0) {
        struct faults faults = {0};
        layers_check_file(named, true, &faults);
        if (faults.count)
            doctor_says(BROKEN, "settings", "%s", faults.first.text);
        doctor_says(NOTE, "plugstack", "the plugin reads %s, but `itac` reads %s", named, usual);
        doctor_advises("To make them agree: ln -sf %s %s", named, usual);
    }
}

static void examine_plugstack_line(struct search *search, const char *file, const char *line)
{
    char kind[16], plugin[PATH_MAX], argument[PATH_MAX];
    if (!list_next(&line, SPACE, kind, sizeof kind) ||
        !list_next(&line, SPACE, plugin, sizeof plugin))
        return;
    const char *slash = strrchr(plugin, '/');
    if (strcmp(slash ? slash + 1 : plugin, "itac.so") != 0)
        return;
    if (search->matches++) {
        doctor_says(BROKEN, "plugstack", "%s loads the plugin a second time", file);
        doctor_advises("Remove one of the lines.");
    } else if (strcmp(kind, "optional") != 0) {
        doctor_says(BROKEN, "plugstack", "%s loads the plugin as `%s`", file, kind);
        doctor_advises("Write `optional`, or the next upgrade of Slurm stops every job.");
    } else {
        doctor_says(HEALTHY, "plugstack", "%s loads the plugin", file);
    }
    /* Slurm looks for a bare name in its own plugin folder. */
    examine_plugin(slash ? plugin : search->result, search->slurm);
    while (list_next(&line, SPACE, argument, sizeof argument))
        if (strncmp(argument, "config=", strlen("config=")) == 0)
            examine_site_file_argument(argument + strlen("config="));
        else
            doctor_says(BROKEN, "plugstack", "remove '%s': only config=FILE can follow", argument);
}

static const char *find_slurm_conf(void)
{
    const char *places[] = {getenv("SLURM_CONF"), "/etc/slurm/slurm.conf",
                            "/run/slurm/conf/slurm.conf", "/usr/local/etc/slurm.conf",
                            "/etc/slurm-llnl/slurm.conf"};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i] && access(places[i], R_OK) == 0)
            return places[i];
    return NULL;
}

void doctor_examine_slurm(const char *prefix)
{
    const char *conf = find_slurm_conf();
    /* Without a slurm.conf, sinfo would search the network for one. */
    struct search for_plugin = {examine_plugstack_line, .slurm = conf ? installed_release() : 0};
    if (!for_plugin.slurm) {
        doctor_says(NOTE, "Slurm", conf ? "sinfo does not run" : "no slurm.conf was found");
        doctor_advises("`itac run` works without Slurm. If there is one, set SLURM_CONF and PATH.");
        return;
    }
    struct search for_stack = {find_plugstack, .result = "plugstack.conf"};
    read_slurm_file(&for_stack, conf, 0);
    char *plugstack = beside(conf, for_stack.result);
    path_join(for_plugin.result, prefix, ITAC_PLUGIN_DIR "/itac.so");
    read_slurm_file(&for_plugin, plugstack, 0);
    if (!for_plugin.matches) {
        doctor_says(BROKEN, "plugstack", "%s does not load the plugin, so --itac-trace is unknown",
                    plugstack);
        doctor_advises("Add this line on every node: optional %s", for_plugin.result);
        examine_plugin(for_plugin.result, for_plugin.slurm);
    }
    free(plugstack);
}

#include "collector/modules.h"

#include "collector/library.h"
#include "collector/process.h"
#include "collector/python.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUILD_ID_LIMIT = 64 };

struct search {
    uintptr_t address;
    bool found, is_mpi, is_ours;
    uintptr_t base;
    char name[PATH_MAX];
    char build_id[2 * BUILD_ID_LIMIT + 1];
};

static bool contains(const struct dl_phdr_info *object, uintptr_t address)
{
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_LOAD &&
            address - object->dlpi_addr - object->dlpi_phdr[i].p_vaddr <
                object->dlpi_phdr[i].p_memsz)
            return true;
    return false;
}

static void find_build_id(const char *notes, size_t size, size_t alignment, char *hex)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t content = roundup(at + sizeof *note + note->n_namesz, alignment);
        at = roundup(content + note->n_descsz, alignment);
        if (note->n_type != NT_GNU_BUILD_ID || note->n_descsz > BUILD_ID_LIMIT || at > size ||
            note->n_namesz != sizeof "GNU" || memcmp(note + 1, "GNU", sizeof "GNU") != 0)
            continue;
        for (size_t i = 0; i < note->n_descsz; i++)
            sprintf(hex + 2 * i, "%02x", (uint8_t)notes[content + i]);
    }
}

static int examine(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (!contains(object, search->address))
        return 0;
    bool is_program = !object->dlpi_name[0];
    search->found = true;
    search->base = object->dlpi_addr;
    search->is_mpi = !is_program && contains(object, (uintptr_t)mpi.Comm_rank);
    search->is_ours = !is_program && contains(object, (uintptr_t)entries);
    snprintf(search->name, sizeof search->name, "%s",
             is_program ? "/proc/self/exe" : object->dlpi_name);
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_NOTE) // NOLINTNEXTLINE(performance-no-int-to-ptr)
            find_build_id((const char *)(object->dlpi_addr + part->p_vaddr), part->p_memsz,
                          part->p_align == 8 ? 8 : 4, search->build_id);
    return 1;
}

static enum module_role role_of(const struct search *search)
{
    static const struct {
        const char *beginning;
        enum module_role role;
    } known[] = {
        {"mca_", MODULE_MPI},
        {"libmca_", MODULE_MPI},
        {"libopen-pal.", MODULE_MPI},
        {"libmpi_mpifh", MODULE_BINDING},
        {"libmpi_usempi", MODULE_BINDING},
        {"libmpi_ilp64.", MODULE_BINDING},
        {"libmpifort", MODULE_BINDING},
        {"libmpichfort", MODULE_BINDING},
        {"libmpi_cxx.", MODULE_WRAPPER},
        {"libmpicxx.", MODULE_WRAPPER},
        {"libmpichcxx.", MODULE_WRAPPER},
        {"libboost_mpi.", MODULE_WRAPPER},
        {"libpetsc", MODULE_WRAPPER},
        {"libVTmc.", MODULE_WRAPPER},
    };
    if (search->is_mpi || search->is_ours)
        return search->is_mpi ? MODULE_MPI : MODULE_OURS;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strncmp(basename(search->name), known[i].beginning, strlen(known[i].beginning)) == 0)
            return known[i].role;
    return python_is_mpi4py(search->name) ? MODULE_PYTHON : MODULE_PROGRAM;
}

/* A program that was rebuilt since it started keeps its name; the build id tells the two apart. */
static void resolve_path(const char *name, char path[PATH_MAX])
{
    static const char gone[] = " (deleted)";
    if (realpath(name, path))
        return;
    ssize_t length = readlink(name, path, PATH_MAX - 1) - (ssize_t)strlen(gone);
    if (length > 0 && memcmp(path + length, gone, strlen(gone)) == 0)
        path[length] = '\0';
    else
        snprintf(path, PATH_MAX, "%s", name);
}

/* Resolving a path asks the file system, so recent modules are remembered. */
static uint32_t text_of(const struct search *search)
{
    static struct {
        uint64_t key;
        uint32_t text;
    } recent[256];
    uint64_t key = hash_text(hash_text(search->base, search->name), search->build_id);
    size_t at = key % COUNT_OF(recent);
    pthread_mutex_lock(&process.lock);
    if (recent[at].key != key) {
        static char text[PATH_MAX + sizeof search->build_id];
        resolve_path(search->name, text);
        char *end = stpcpy(text + strlen(text) + 1, search->build_id);
        recent[at].key = key;
        recent[at].text = process_add_text(text, (size_t)(end - text) + 1);
    }
    uint32_t text = recent[at].text;
    pthread_mutex_unlock(&process.lock);
    return text;
}

struct module_place module_find(const void *address)
{
    struct search search;
    search.address = (uintptr_t)address;
    search.found = false;
    search.build_id[0] = '\0';
    dl_iterate_phdr(examine, &search);
    if (!search.found)
        return (struct module_place){MODULE_PROGRAM, 0, 0};
    return (struct module_place){role_of(&search), text_of(&search), search.address - search.base};
}

bool returns_from_callback(const void *return_address)
{
#if defined(__x86_64__)
    const uint8_t *code = return_address;
    bool by_name = code[-5] == 0xe8 || (code[-6] == 0xff && code[-5] == 0x15);
    return !by_name;
#else
    return (((const uint32_t *)return_address)[-1] & 0xfc000000) != 0x94000000; /* not bl */
#endif
}

/* Finds MPI among the loaded objects. The static library has a file of its own in place of this. */
#include "collector/library.h"
#include "common/files.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct name_search {
    size_t skip;
    char *name;
};

static int copy_name(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct name_search *search = context;
    if (search->skip--)
        return 0;
    search->name = strdup(object->dlpi_name);
    return 1;
}

static bool is_ours(const void *address)
{
    Dl_info ours;
    Dl_info theirs;
    return dladdr(entries, &ours) && dladdr(address, &theirs) && ours.dli_fbase == theirs.dli_fbase;
}

/* The handle that has it stays open, so that the library is never unloaded under us. */
static void *search_local_scopes(const char *name)
{
    for (size_t index = 1;; index++) {
        struct name_search search = {index, NULL};
        dl_iterate_phdr(copy_name, &search); /* dlopen must not be called from inside this */
        if (!search.name)
            return NULL;
        void *object = dlopen(search.name, RTLD_LAZY | RTLD_NOLOAD);
        free(search.name);
        void *found = object ? dlsym(object, name) : NULL;
        /* An object that loads before us would call us again. */
        bool before_us = found && found == dlsym(RTLD_DEFAULT, name) && name[0] == 'M' &&
                         !dlsym(object, "PMPI_Get_version");
        if (found && !is_ours(found) && !before_us)
            return found;
        if (object)
            dlclose(object);
    }
}

void *library_next(const char *name)
{
    void *found = dlsym(RTLD_NEXT, name) ?: search_local_scopes(name);
    dlerror(); /* the program must not find our failures there */
    return found;
}

void *library_find(struct abi *abi, const char **path)
{
    /* No tool wraps this one, so it lies in the MPI itself. */
    Dl_info info;
    void *marker = library_next("PMPI_Get_library_version") ?: library_next("PMPI_Init");
    if (!marker || !dladdr(marker, &info))
        return NULL;
    *path = info.dli_fname;
    void *library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    bool known = library && abi_detect(abi, library, info.dli_fname);
    dlerror();
    return known ? library : NULL;
}

void *library_symbol(void *library, const char *name)
{
    void *found = dlsym(library, name);
    dlerror();
    return found;
}

void library_install_prefix(char *prefix)
{
    install_prefix(prefix, ITAC_SLIB_DIR);
}

#if defined(__x86_64__)
enum { JUMP_SLOT = R_X86_64_JUMP_SLOT, GLOBAL_DATA = R_X86_64_GLOB_DAT };
#else
enum { JUMP_SLOT = R_AARCH64_JUMP_SLOT, GLOBAL_DATA = R_AARCH64_GLOB_DAT };
#endif

struct object {
    ElfW(Addr) base, read_only_begin, read_only_end;
    const ElfW(Sym) * symbols;
    const char *strings;
};

/* Which of the unexported functions this MPI has. */
static bool provided[FUNCTION_COUNT];

static const void *wrapper_for(const char *name)
{
    bool profiling = name[0] == 'P';
    if (strncmp(name + profiling, "MPI_", 4) != 0)
        return NULL;
    enum function_id function = function_find(name + profiling);
    if (!provided[function] || strcmp(name + profiling, function_table[function].name) != 0)
        return NULL;
    size_t entry = (size_t)(function - FUNCTION_FIRST_MPI) * VARIANT_COUNT + profiling;
    return trampolines + entry * TRAMPOLINE_SIZE;
}

// NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers
static void redirect(const struct object *object, const ElfW(Rela) * relocations, size_t size)
{
    ElfW(Addr) page_size = (ElfW(Addr))getpagesize();
    for (size_t i = 0; relocations && i < size / sizeof *relocations; i++) {
        unsigned type = ELF64_R_TYPE(relocations[i].r_info);
        if (type != JUMP_SLOT && type != GLOBAL_DATA)
            continue;
        const ElfW(Sym) *symbol = &object->symbols[ELF64_R_SYM(relocations[i].r_info)];
        const void *wrapper =
            symbol->st_shndx == SHN_UNDEF ? wrapper_for(object->strings + symbol->st_name) : NULL;
        ElfW(Addr) slot = object->base + relocations[i].r_offset;
        if (!wrapper || *(const void **)slot == wrapper)
            continue;
        ElfW(Addr) page = slot & -page_size;
        bool read_only =
            slot >= object->read_only_begin && page < (object->read_only_end & -page_size);
        if (read_only && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
            continue;
        *(const void **)slot = wrapper;
        if (read_only)
            mprotect((void *)page, page_size, PROT_READ);
    }
}

static int redirect_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    (void)context;
    struct object object = {.base = info->dlpi_addr};
    const ElfW(Dyn) *dynamic = NULL;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        if (part->p_type == PT_DYNAMIC && (part->p_flags & PF_W))
            dynamic = (const void *)(object.base + part->p_vaddr);
        if (part->p_type == PT_GNU_RELRO) {
            object.read_only_begin = object.base + part->p_vaddr;
            object.read_only_end = object.read_only_begin + part->p_memsz;
        }
    }
    ElfW(Addr) values[DT_JMPREL + 1] = {0};
    for (; dynamic && dynamic->d_tag != DT_NULL; dynamic++)
        if (dynamic->d_tag > 0 && dynamic->d_tag <= DT_JMPREL)
            values[dynamic->d_tag] = dynamic->d_un.d_ptr;
    if (!values[DT_SYMTAB] || values[DT_SYMTAB] < object.base)
        return 0;
    object.symbols = (const void *)values[DT_SYMTAB];
    object.strings = (const void *)values[DT_STRTAB];
    redirect(&object, (const void *)values[DT_JMPREL], values[DT_PLTRELSZ]);
    redirect(&object, (const void *)values[DT_RELA], values[DT_RELASZ]);
    return 0;
}
// NOLINTEND(performance-no-int-to-ptr)

static int read_load_count(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = info->dlpi_adds;
    return 1;
}

void library_bind_newer_calls(void)
{
    static _Atomic unsigned long long loads_seen;
    unsigned long long loads = 0;
    dl_iterate_phdr(read_load_count, &loads);
    unsigned long long before = atomic_exchange(&loads_seen, loads);
    if (before == loads)
        return;
    void *library = before ? NULL : dlopen(mpi.path, RTLD_LAZY | RTLD_NOLOAD);
    for (int function = FUNCTION_FIRST_MPI; library && function < FUNCTION_COUNT; function++)
        provided[function] =
            entry_is_newer(function) && library_symbol(library, function_table[function].name);
    dl_iterate_phdr(redirect_object, NULL);
}

/* MPI_Session_init can be a program's first call, and is not exported. */
__attribute__((constructor)) static void bind_if_mpi_has_sessions(void)
{
    if (library_symbol(RTLD_NEXT, "PMPI_Session_init") && library_bind(FUNCTION_UNKNOWN))
        library_bind_newer_calls();
}

/* AddressSanitizer otherwise refuses to start a program under any preloaded library. */
// NOLINTBEGIN(bugprone-reserved-identifier)
const char *__asan_default_options(void);
EXPORTED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier)

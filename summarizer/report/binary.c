#include "summarizer/report/binary.h"

#include "common/memory.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <demangle.h>
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NESTING_LIMIT = 64 };

/* A function of the symbol table, or a stretch of a compilation unit. */
struct extent {
    uint64_t begin, end;
    const char *name;
    Dwarf_Off unit;
};

struct extents {
    struct extent *items;
    size_t count, capacity;
};

/* libdw searches symbols linearly, and finds no unit without .debug_aranges, which Clang leaves
 * out. Hence the two sorted lists. */
struct binary {
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf *dwarf;
    Dwarf_Addr bias;
    struct extents functions, units;
    bool has_functions;
};

static int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) || !S_ISREG(status->st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool same_build(Dwfl_Module *module, int fd)
{
    const unsigned char *wanted;
    const void *found;
    GElf_Addr unused;
    int size = dwfl_module_build_id(module, &wanted, &unused);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool same = size > 0 && elf && dwelf_elf_gnu_build_id(elf, &found) == size &&
                !memcmp(wanted, found, (size_t)size);
    elf_end(elf);
    return same;
}

/* libdw's standard search ends by asking debuginfod servers. This one stays on the machine. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word crc, char **found)
{
    static const char *const folders[] = {"/", "/.debug/"};
    int fd = dwfl_build_id_find_debuginfo(module, data, name, base, path, link, crc, found);
    const char *slash = path ? strrchr(path, '/') : NULL;
    for (size_t i = 0; fd < 0 && link && crc && slash && i < COUNT_OF(folders); i++) {
        char *beside = format_text("%.*s%s%s", (int)(slash - path), path, folders[i], link);
        struct stat status;
        fd = strcmp(beside, path) ? open_regular(beside, &status) : -1;
        if (fd >= 0 && same_build(module, fd)) {
            *found = beside;
            break;
        }
        if (fd >= 0)
            close(fd);
        fd = -1;
        free(beside);
    }
    return fd;
}

static bool has_build_id(Dwfl_Module *module, const char *hex)
{
    const unsigned char *bytes;
    GElf_Addr unused;
    int size = dwfl_module_build_id(module, &bytes, &unused);
    if (size <= 0 || strlen(hex) != 2 * (size_t)size)
        return false;
    for (size_t i = 0; i < (size_t)size; i++) {
        char pair[3];
        snprintf(pair, sizeof pair, "%02x", bytes[i]);
        if (strncasecmp(pair, hex + 2 * i, 2) != 0)
            return false;
    }
    return true;
}

static int by_address(const void *a, const void *b)
{
    const struct extent *x = a, *y = b;
    if (x->begin != y->begin || !x->name)
        return COMPARE(x->begin, y->begin);
    /* Of several names for one function, the last is used: let that be the plainest. */
    size_t x_length = strlen(x->name), y_length = strlen(y->name);
    return x_length != y_length ? COMPARE(y_length, x_length) : strcmp(x->name, y->name);
}

static const struct extent *extent_at(const struct extents *extents, uint64_t address)
{
    size_t low = 0, high = extents->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (extents->items[middle].begin <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < extents->items[low - 1].end ? &extents->items[low - 1] : NULL;
}

static void list_units(struct binary *binary)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    while (!dwarf_get_units(binary->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
        Dwarf_Addr base, begin, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &begin, &end)) > 0;)
            if (begin && begin < end) /* code that the linker dropped is at 0 */
                *ARRAY_ADD(binary->units) =
                    (struct extent){begin, end, NULL, dwarf_dieoffset(&die)};
    }
    ARRAY_SORT(binary->units, by_address);
}

static void list_functions(struct binary *binary)
{
    int count = dwfl_module_getsymtab(binary->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(binary->module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            *ARRAY_ADD(binary->functions) =
                (struct extent){address, address + symbol.st_size, name, 0};
    }
    ARRAY_SORT(binary->functions, by_address);
    binary->has_functions = true;
}

struct binary *binary_open(const char *path, const char *build_id, time_t ran_at)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file,
                                             .section_address = dwfl_offline_section_address};
    struct stat status;
    int fd = open_regular(path, &status);
    if (fd < 0)
        return NULL;
    struct binary *binary = allocate(1, sizeof *binary);
    binary->session = dwfl_begin(&callbacks);
    binary->module = dwfl_report_elf(binary->session, path, path, fd, 0, true);
    if (!binary->module)
        close(fd);
    dwfl_report_end(binary->session, NULL, NULL);
    if (!binary->module ||
        !(*build_id ? has_build_id(binary->module, build_id) : status.st_mtime <= ran_at)) {
        binary_close(binary);
        return NULL;
    }
    binary->dwarf = dwfl_module_getdwarf(binary->module, &binary->bias);
    if (binary->dwarf)
        list_units(binary);
    return binary;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    dwfl_end(binary->session);
    ARRAY_FREE(binary->functions);
    ARRAY_FREE(binary->units);
    free(binary);
}

/* gfortran's __module_MOD_name, Intel's module_mp_name_ and Flang's _QMmodulePname. */
static char *demangle_fortran(const char *name)
{
    const char *mark = strstr(name, "_MOD_");
    if (mark && mark > name + 2 && !strncmp(name, "__", 2))
        return format_text("%.*s::%s", (int)(mark - name - 2), name + 2, mark + 5);
    mark = strstr(name, "_mp_");
    if (mark && mark > name && mark[4] && name[strlen(name) - 1] == '_')
        return format_text("%.*s::%.*s", (int)(mark - name), name, (int)strlen(mark + 5), mark + 4);
    mark = strrchr(name, 'P');
    if (mark && !strncmp(name, "_QM", 3))
        return format_text("%.*s::%s", (int)strcspn(name + 3, "FPS"), name + 3, mark + 1);
    return mark == name + 2 && !strncmp(name, "_Q", 2) ? format_text("%s", mark + 1) : NULL;
}

char *demangle(const char *symbol)
{
    /* Versions and the compiler's clones, such as solve.constprop.0, are the same function. */
    size_t length = strcspn(symbol, ".@");
    char *name = format_text("%.*s", (int)(length ? length : strlen(symbol)), symbol);
    char *plain = cplus_demangle_v3(name, DMGL_NO_OPTS);
    if (!plain)
        plain = demangle_fortran(name);
    if (!plain)
        return name;
    free(name);
    return plain;
}

static const char *attribute_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word attribute_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

static char *function_name(Dwarf_Die *die)
{
    const char *linked = attribute_text(die, DW_AT_linkage_name);
    const char *name = attribute_text(die, DW_AT_name);
    char *qualified = linked ? demangle(linked) : NULL;
    if (!name || (qualified && strstr(qualified, "::")))
        return qualified;
    free(qualified);
    /* GCC names the body of an OpenMP region after its function's linker name. */
    return strstr(name, "._omp_fn") ? demangle(name) : format_text("%s", name);
}

static char *source_path(Dwarf_Die *unit, const char *file)
{
    const char *folder = attribute_text(unit, DW_AT_comp_dir);
    if (!file)
        return NULL;
    return *file == '/' || !folder || *folder != '/' ? format_text("%s", file)
                                                     : format_text("%s/%s", folder, file);
}

struct scopes {
    Dwarf_Die items[INLINE_DEPTH_LIMIT]; /* outermost first */
    size_t count;
};

/* Functions nest in others (Fortran's CONTAINS, lambdas, OpenMP) without lying in their code. */
static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by NESTING_LIMIT
static bool find_scopes(Dwarf_Die *parent, Dwarf_Addr address, struct scopes *scopes, int depth)
{
    Dwarf_Die die;
    if (depth > NESTING_LIMIT || dwarf_child(parent, &die))
        return false;
    do {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if ((is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&die, address) > 0) {
            if (is_function && scopes->count == INLINE_DEPTH_LIMIT)
                return true;
            if (is_function)
                scopes->items[scopes->count++] = die;
            find_scopes(&die, address, scopes, depth + 1);
            return true;
        }
    } while (!dwarf_siblingof(&die, &die));
    if (scopes->count || dwarf_child(parent, &die))
        return false;
    do {
        if (may_hold_functions(dwarf_tag(&die)) && find_scopes(&die, address, scopes, depth + 1))
            return true;
    } while (!dwarf_siblingof(&die, &die));
    return false;
}

static size_t frames_from_dwarf(struct binary *binary, Dwarf_Addr address,
                                struct binary_frame *frames)
{
    const struct extent *extent = extent_at(&binary->units, address);
    Dwarf_Die unit;
    if (!extent || !dwarf_offdie(binary->dwarf, extent->unit, &unit))
        return 1;
    Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
    int number;
    if (line && !dwarf_lineno(line, &number) && number > 0) {
        frames[0].file = source_path(&unit, dwarf_linesrc(line, NULL, NULL));
        frames[0].line = (uint32_t)number;
    }
    struct scopes scopes = {.count = 0};
    Dwarf_Files *files = NULL;
    find_scopes(&unit, address, &scopes, 0);
    dwarf_getsrcfiles(&unit, &files, NULL);
    for (size_t i = 0; i < scopes.count; i++) {
        Dwarf_Die *scope = &scopes.items[scopes.count - 1 - i];
        frames[i].function = function_name(scope);
        if (i + 1 < scopes.count) {
            Dwarf_Word file = attribute_number(scope, DW_AT_call_file);
            frames[i + 1].file = source_path(&unit, dwarf_filesrc(files, file, NULL, NULL));
            frames[i + 1].line = (uint32_t)attribute_number(scope, DW_AT_call_line);
        }
    }
    return MAX(scopes.count, 1);
}

size_t binary_frames(struct binary *binary, uint64_t address,
                     struct binary_frame frames[INLINE_DEPTH_LIMIT])
{
    memset(frames, 0, INLINE_DEPTH_LIMIT * sizeof *frames);
    size_t count = frames_from_dwarf(binary, address - binary->bias, frames);
    if (!frames[count - 1].function) {
        if (!binary->has_functions)
            list_functions(binary);
        const struct extent *function = extent_at(&binary->functions, address);
        if (function)
            frames[count - 1].function = demangle(function->name);
    }
    return count;
}

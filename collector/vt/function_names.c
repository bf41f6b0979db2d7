/* dladdr knows only exported functions, and the collector may not link libelf, so this reads the
 * symbol table itself. */
#include "collector/vt/function_names.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct symbol {
    uintptr_t address;
    const char *name;
};

struct symbol_table {
    uintptr_t bias;
    struct symbol *symbols; /* by address */
    size_t count;
    struct symbol_table *next;
};

struct module_search {
    uintptr_t address, bias;
    const char *path;
};

static int find_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct module_search *search = context;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            search->bias = module->dlpi_addr;
            search->path = module->dlpi_name[0] ? module->dlpi_name : "/proc/self/exe";
            return 1;
        }
    }
    return 0;
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct symbol *)a)->address, ((const struct symbol *)b)->address);
}

/* The caller frees the result, which has a NUL after it. NULL unless the file has all of it. */
static void *read_part(int fd, uint64_t offset, uint64_t size)
{
    char *part = size < (1U << 30) ? calloc(1, size + 1) : NULL;
    if (part && pread(fd, part, size, (off_t)offset) == (ssize_t)size)
        return part;
    free(part);
    return NULL;
}

static void read_symbols(struct symbol_table *table, int fd, const Elf64_Shdr *section,
                         const Elf64_Shdr *name_section)
{
    const size_t count = section->sh_size / sizeof(Elf64_Sym);
    Elf64_Sym *entries = read_part(fd, section->sh_offset, section->sh_size);
    char *names = read_part(fd, name_section->sh_offset, name_section->sh_size);
    table->symbols = entries && names ? calloc(count + 1, sizeof *table->symbols) : NULL;
    for (size_t i = 0; table->symbols && i < count; i++)
        if (ELF64_ST_TYPE(entries[i].st_info) == STT_FUNC &&
            entries[i].st_name < name_section->sh_size)
            table->symbols[table->count++] =
                (struct symbol){table->bias + entries[i].st_value, names + entries[i].st_name};
    if (table->count)
        qsort(table->symbols, table->count, sizeof *table->symbols, by_address);
    else
        free(names);
    free(entries);
}

static void read_table(struct symbol_table *table, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    Elf64_Ehdr *header = read_part(fd, 0, sizeof *header);
    Elf64_Shdr *sections =
        header ? read_part(fd, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    const Elf64_Shdr *best = NULL;
    for (int i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !best))
            best = &sections[i];
    if (best && best->sh_link < header->e_shnum)
        read_symbols(table, fd, best, &sections[best->sh_link]);
    free(sections);
    free(header);
    close(fd);
}

static const struct symbol_table *table_of(const struct module_search *module)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct symbol_table *tables;
    pthread_mutex_lock(&lock);
    struct symbol_table *table = tables;
    while (table && table->bias != module->bias)
        table = table->next;
    if (!table && (table = calloc(1, sizeof *table))) {
        *table = (struct symbol_table){.bias = module->bias, .next = tables};
        read_table(table, module->path);
        tables = table;
    }
    pthread_mutex_unlock(&lock);
    return table;
}

/* "void mesh::load<int>(int) const" becomes "mesh::load<int>". */
static char *bare_name(char *signature)
{
    char *end = strrchr(signature, ')');
    for (int depth = 0; end && end > signature; end--) {
        depth += (*end == ')') - (*end == '(');
        if (depth == 0) {
            *end = '\0';
            break;
        }
    }
    /* Only a template's name has its result type before it. */
    char *start = signature + strlen(signature);
    if (start == signature || start[-1] != '>' || strstr(signature, "operator"))
        return signature;
    for (int depth = 0; start > signature && (depth > 0 || start[-1] != ' '); start--)
        depth += (start[-1] == '>' || start[-1] == ')') - (start[-1] == '<' || start[-1] == '(');
    return start;
}

/* A C++ program has the demangler loaded. */
char *__cxa_demangle(const char *, char *, size_t *, int *)
    __attribute__((weak, visibility("default")));

static void write_name(const char *symbol, char *name, size_t size)
{
    char *demangled = __cxa_demangle && strncmp(symbol, "_Z", 2) == 0
                          ? __cxa_demangle(symbol, NULL, NULL, &(int){0})
                          : NULL;
    const char *in_module = strstr(symbol, "_MOD_");
    size_t length = strlen(symbol);
    if (demangled)
        snprintf(name, size, "%s", bare_name(demangled));
    else if (in_module)
        snprintf(name, size, "%s", in_module + 5);
    else /* Fortran compilers add an underscore, and a dot and a number to inner procedures. */
        snprintf(name, size, "%.*s",
                 (int)MIN(strcspn(symbol, "."), length - (length > 1 && symbol[length - 1] == '_')),
                 symbol);
    free(demangled);
}

bool function_name_at(const void *address, char *name, size_t size)
{
    struct module_search module = {.address = (uintptr_t)address};
    const struct symbol_table *table =
        dl_iterate_phdr(find_module, &module) ? table_of(&module) : NULL;
    const struct symbol *symbol =
        table && table->count ? bsearch(&(struct symbol){.address = module.address}, table->symbols,
                                        table->count, sizeof *symbol, by_address)
                              : NULL;
    if (symbol)
        write_name(symbol->name, name, size);
    return symbol;
}

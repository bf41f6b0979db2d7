#include "aggregator/daemon/sampling/images.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define VDSO "[vdso]"
#define READ_AGAIN_NS NS_PER_SECOND

static struct image *image_of(const char *path, ino_t inode)
{
    static ARRAY(struct image *) images;
    static struct map numbers;
    uint64_t key = hash_text(inode, path);
    if (!map_get(&numbers, key)) {
        struct image *image = *ARRAY_ADD(images) = allocate(1, sizeof *image);
        image->path = format_text("%s", path);
        image->number = (uint32_t)images.count;
        map_put(&numbers, key, images.count);
    }
    return images.items[map_get(&numbers, key) - 1];
}

/* Every process has the same, so ours will do. */
static Elf *open_vdso(void)
{
    Elf64_Ehdr *header = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_memory(memcpy(allocate(size, 1), header, size), size);
}

static Elf *open_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf)
        elf_cntl(elf, ELF_C_FDDONE);
    close(fd);
    return elf;
}

static void open_image(struct image *image)
{
    image->tried = true;
    elf_version(EV_CURRENT);
    image->elf = strcmp(image->path, VDSO) == 0 ? open_vdso() : open_file(image->path);
    const void *bytes = NULL;
    ssize_t size = image->elf ? dwelf_elf_gnu_build_id(image->elf, &bytes) : 0;
    image->build_id = allocate(2 * (size_t)MAX(size, 0) + 1, 1);
    for (ssize_t i = 0; i < size; i++)
        sprintf(image->build_id + 2 * i, "%02x", ((const uint8_t *)bytes)[i]);
}

static void place_mapping(struct mapping *mapping)
{
    if (!mapping->image->tried)
        open_image(mapping->image);
    mapping->placed = true;
    mapping->bias = mapping->begin - mapping->file_offset;
    uint64_t file_end = mapping->file_offset + (mapping->end - mapping->begin);
    GElf_Phdr part;
    for (int i = 0; gelf_getphdr(mapping->image->elf, i, &part); i++) {
        if (part.p_type == PT_LOAD && (part.p_flags & PF_X) && part.p_offset < file_end &&
            part.p_offset + part.p_filesz > mapping->file_offset) {
            mapping->bias += part.p_offset - part.p_vaddr;
            return;
        }
    }
}

/* The first mapping that ends after `address`. */
static size_t position_of(const struct address_space *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->mappings.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (space->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void space_map(struct address_space *space, struct mapping mapping, const char *path, ino_t inode)
{
    bool is_file = (path[0] == '/' && path[1] != '/') || strcmp(path, VDSO) == 0;
    mapping.image = is_file ? image_of(path, inode) : NULL;
    ARRAY_RESERVE(space->mappings, space->mappings.count + 2);
    struct mapping *all = space->mappings.items, pieces[3];
    size_t first = position_of(space, mapping.begin), end = first, count = 0;
    while (end < space->mappings.count && all[end].begin < mapping.end)
        end++;
    if (end > first && all[first].begin < mapping.begin) {
        pieces[count] = all[first];
        pieces[count++].end = mapping.begin;
    }
    pieces[count++] = mapping;
    if (end > first && all[end - 1].end > mapping.end) {
        pieces[count] = all[end - 1];
        pieces[count].file_offset += mapping.end - all[end - 1].begin;
        pieces[count++].begin = mapping.end;
    }
    memmove(all + first + count, all + end, (space->mappings.count - end) * sizeof *all);
    memcpy(all + first, pieces, count * sizeof *all);
    space->mappings.count += count - (end - first);
}

void space_read(struct address_space *space)
{
    char path[64], *line = NULL;
    size_t capacity = 0;
    snprintf(path, sizeof path, "/proc/%d/maps", space->pid);
    space->read_at = clock_ns(CLOCK_MONOTONIC);
    FILE *maps = space->pid ? fopen(path, "re") : NULL;
    if (!maps)
        return;
    while (getline(&line, &capacity, maps) > 0) { /* begin-end rwxp offset device inode path */
        char *at = line;
        struct mapping mapping = {.begin = strtoull(line, &at, 16)};
        mapping.end = strtoull(at + 1, &at, 16);
        if (strlen(at) < sizeof " rwxp" || at[3] != 'x')
            continue;
        mapping.file_offset = strtoull(at + sizeof " rwxp", &at, 16);
        ino_t inode = strtoull(strchrnul(at + 1, ' '), &at, 10);
        *strchrnul(at, '\n') = '\0';
        space_map(space, mapping, at + strspn(at, " "), inode);
    }
    free(line);
    fclose(maps);
}

static struct mapping *mapping_at(const struct address_space *space, uint64_t address)
{
    size_t at = position_of(space, address);
    return at < space->mappings.count && space->mappings.items[at].begin <= address
               ? &space->mappings.items[at]
               : NULL;
}

struct code_place space_find(struct address_space *space, uint64_t address)
{
    struct mapping *mapping = mapping_at(space, address);
    if (!mapping && address && clock_ns(CLOCK_MONOTONIC) - space->read_at > READ_AGAIN_NS) {
        space_read(space);
        mapping = mapping_at(space, address);
    }
    if (!mapping || !mapping->image)
        return (struct code_place){0};
    if (!mapping->placed)
        place_mapping(mapping);
    return (struct code_place){mapping->image, address - mapping->bias};
}

uint64_t module_number(struct module_list *list, const struct image *image)
{
    if (!image)
        return 0;
    if (!map_get(&list->numbers, image->number)) {
        map_put(&list->numbers, image->number, list->numbers.count + 1);
        buffer_put_text(&list->texts, image->path);
        buffer_put_text(&list->texts, image->build_id);
    }
    return map_get(&list->numbers, image->number);
}

void modules_put(struct module_list *list, struct buffer *out)
{
    put_list(out, list->numbers.count, &list->texts);
    map_free(&list->numbers);
}

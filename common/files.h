/* Whole-file reads and writes. Each returns false with errno set. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

bool path_join(char path[PATH_MAX], const char *folder, const char *name);

bool write_all(int fd, const void *data, size_t size);

/* A short file gives ENODATA. */
bool read_all_at(int fd, void *data, size_t size, off_t offset);

/* The caller frees the result, which has a NUL after its `*size` bytes. NULL on failure. Only
 * regular files of at most `limit` bytes are read. */
char *file_read(const char *path, size_t limit, size_t *size);

/* Writes beside `path` and renames, so that readers see the old file or all of the new one. */
bool file_replace(const char *path, const void *data, size_t size);

/* Like mkdir -p. */
bool folder_make_all(const char *path);

/* Where the installed tree is, given that the code calling this was installed in
 * PREFIX/`own_directory`, such as ITAC_BIN_DIR. */
bool install_prefix(char prefix[PATH_MAX], const char *own_directory);

/* libFuzzer's entry point. Each target works in the directory that it is started in. */
#pragma once

#include "common/files.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data,
                           size_t size); // NOLINT(readability-identifier-naming)

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

static inline void put_file(const char *path, const void *data, size_t size)
{
    unlink(path); /* truncating instead makes ext4 write it out */
    int fd = open(path, O_WRONLY | O_CREAT, 0644);
    require(fd >= 0 && write_all(fd, data, size));
    close(fd);
}

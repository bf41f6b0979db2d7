#include "common/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

_Noreturn void out_of_memory(void)
{
    fputs("itac: out of memory\n", stderr);
    _exit(1);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        out_of_memory();
    return memory;
}

void *reallocate(void *memory, size_t count, size_t size)
{
    memory = reallocarray(memory, count ? count : 1, size);
    if (!memory)
        out_of_memory();
    return memory;
}

char *format_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        out_of_memory();
    return text;
}

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    *capacity = wanted > 2 * *capacity ? wanted : 2 * *capacity;
    return reallocate(items, *capacity, item_size);
}

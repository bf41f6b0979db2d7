/* Allocation and growable arrays for our own programs. Running out of memory ends the process, so
 * none of this may be used in the collector or the plugin, which live in other people's. */
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

_Noreturn void out_of_memory(void);
void *allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull)); /* zeroed */
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* All zero is an empty array. The macros evaluate `array` more than once. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));

#define ARRAY_RESERVE(array, wanted)                                                               \
    ((array).items && (wanted) <= (array).capacity                                                 \
         ? (void)0                                                                                 \
         : (void)((array).items = array_grow((array).items, &(array).capacity, wanted,             \
                                             sizeof *(array).items)))

/* Appends a zeroed item and gives its address, which holds until the array next grows. */
#define ARRAY_ADD(array)                                                                           \
    (ARRAY_RESERVE(array, (array).count + 1),                                                      \
     (__typeof__((array).items))memset(&(array).items[(array).count++], 0, sizeof *(array).items))

/* Lengthens the array with zeroed items until it has `index`, and gives that item's address. */
#define ARRAY_AT(array, index)                                                                     \
    ({                                                                                             \
        size_t wanted_index = (index);                                                             \
        while ((array).count <= wanted_index)                                                      \
            (void)ARRAY_ADD(array);                                                                \
        &(array).items[wanted_index];                                                              \
    })

#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array).items) *item = (array).items;                                         \
         (item) && (item) < (array).items + (array).count; (item)++)

#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)

#define ARRAY_FREE(array) (free((array).items), (void)memset(&(array), 0, sizeof(array)))

#include "collector/vt/definitions.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_HANDLE = 1 << 24, MOST_DEFINITIONS = 1 << 16, NAME_SIZE = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_name, *by_chosen_handle; /* trees */
static int count;
static const struct definition *_Atomic by_own_handle[MOST_DEFINITIONS];

static int compare_names(const void *left, const void *right)
{
    const struct definition *a = left, *b = right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->detail != b->detail ? COMPARE(a->detail, b->detail) : strcmp(a->name, b->name);
}

static int compare_handles(const void *left, const void *right)
{
    const struct definition *a = left, *b = right;
    return COMPARE(a->handle, b->handle);
}

/* Gives what `tree` has for `wanted`, after adding a copy if it had nothing. Needs the lock. */
static const struct definition *find_or_add(void **tree, int (*compare)(const void *, const void *),
                                            const struct definition *wanted)
{
    struct definition **known = tfind(wanted, tree, compare);
    if (known)
        return *known;
    size_t name_size = strlen(wanted->name) + 1;
    struct definition *copy = count < MOST_DEFINITIONS ? malloc(sizeof *copy + name_size) : NULL;
    if (!copy)
        return NULL;
    *copy = *wanted;
    copy->name = memcpy(copy + 1, wanted->name, name_size);
    if (!tsearch(copy, tree, compare)) {
        free(copy);
        return NULL;
    }
    by_own_handle[count++] = copy;
    return copy;
}

static const char *join(char joined[NAME_SIZE], const char *prefix, const char *name)
{
    if (!prefix || !*prefix)
        return name;
    snprintf(joined, NAME_SIZE, "%s:%s", prefix, name);
    return joined;
}

int definition_add(enum definition_kind kind, const char *prefix, const char *name, int detail)
{
    char joined[NAME_SIZE];
    struct definition wanted = {kind, 0, detail, join(joined, prefix, name)};
    pthread_mutex_lock(&lock);
    wanted.handle = FIRST_HANDLE + count;
    const struct definition *definition = find_or_add(&by_name, compare_names, &wanted);
    pthread_mutex_unlock(&lock);
    return definition ? definition->handle : 0;
}

bool definition_add_chosen(int handle, const char *prefix, const char *name)
{
    char joined[NAME_SIZE];
    const struct definition wanted = {DEFINED_REGION, handle, 0, join(joined, prefix, name)};
    pthread_mutex_lock(&lock);
    const struct definition *definition = find_or_add(&by_chosen_handle, compare_handles, &wanted);
    pthread_mutex_unlock(&lock);
    return definition;
}

const struct definition *definition_find(enum definition_kind kind, int handle)
{
    unsigned index = (unsigned)handle - FIRST_HANDLE;
    const struct definition *found = index < MOST_DEFINITIONS ? by_own_handle[index] : NULL;
    if ((!found || found->handle != handle) && kind == DEFINED_REGION) {
        pthread_mutex_lock(&lock);
        struct definition **chosen =
            tfind(&(struct definition){.handle = handle}, &by_chosen_handle, compare_handles);
        found = chosen ? *chosen : NULL;
        pthread_mutex_unlock(&lock);
    }
    return found && found->kind == kind && found->handle == handle ? found : NULL;
}

#include "collector/check/check.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

static struct object **bucket_of(const struct objects *table, word handle)
{
    return &table->buckets[(handle * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & (table->capacity - 1)];
}

static struct object **link_to(const struct objects *table, word handle)
{
    struct object **link = bucket_of(table, handle);
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

struct object *objects_find(const struct objects *table, word handle)
{
    return table->count ? *link_to(table, handle) : NULL;
}

struct object *objects_take(struct objects *table, word handle)
{
    struct object **link = table->count ? link_to(table, handle) : NULL;
    struct object *object = link ? *link : NULL;
    if (object) {
        *link = object->next;
        table->count--;
    }
    return object;
}

static void push(struct object **list, struct object *object)
{
    object->next = *list;
    *list = object;
}

static void grow(struct objects *table)
{
    struct objects larger = {NULL, table->count, MAX(table->capacity * 4, FIRST_CAPACITY)};
    if (!(larger.buckets = calloc(larger.capacity, sizeof(struct object *))))
        return;
    for (size_t i = 0; i < table->capacity; i++) {
        struct object *reversed = NULL;
        for (struct object *object = table->buckets[i], *next; object; object = next) {
            next = object->next;
            push(&reversed, object);
        }
        for (struct object *next; reversed; reversed = next) {
            next = reversed->next;
            push(bucket_of(&larger, reversed->handle), reversed);
        }
    }
    free(table->buckets);
    *table = larger;
}

bool objects_add(struct objects *table, struct object *object)
{
    if (table->count >= table->capacity)
        grow(table);
    if (!table->buckets)
        return false;
    push(bucket_of(table, object->handle), object);
    table->count++;
    return true;
}

void objects_report_leaks(const struct objects *table, uint64_t allowed, enum check check,
                          const char *text)
{
    uint64_t count = 0;
    for (size_t i = 0; i < table->capacity; i++)
        for (const struct object *object = table->buckets[i]; object; object = object->next)
            count += object->origin.entry != NULL;
    for (size_t i = 0; count > allowed && i < table->capacity; i++)
        for (const struct object *object = table->buckets[i]; object; object = object->next)
            if (object->origin.entry)
                report(NULL, (struct problem){check, SEVERITY_WARNING, .earlier = &object->origin},
                       "%s", text);
}

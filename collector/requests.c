#include "collector/requests.h"

#include <stdlib.h>

struct request_shard request_shards[REQUEST_SHARDS];

struct request *request_allocate_slowly(void)
{
    return calloc(1, sizeof(struct request));
}

void request_free_slowly(struct request *request)
{
    free(request);
}

/* In lots, so that threads seldom meet here. Id 0 means "no request". */
void request_take_ids(struct thread *thread)
{
    enum { LOT = 1 << 16 };
    static _Atomic uint32_t taken;
    uint32_t first = atomic_fetch_add(&taken, LOT);
    thread->next_request = first ?: 1;
    thread->requests_left = LOT - !first;
}

/* Each chain splits in two and keeps its order. Returns whether the shard has buckets at all. */
bool request_shard_grow(struct request_shard *shard)
{
    uint32_t old_size = shard->buckets ? shard->mask + 1 : 0;
    uint32_t size = old_size ? 2 * old_size : 64;
    struct request **buckets = (struct request **)calloc(size, sizeof(struct request *));
    if (!buckets)
        return shard->buckets;
    for (uint32_t i = 0; i < old_size; i++) {
        struct request **ends[] = {&buckets[i], &buckets[i + old_size]};
        for (struct request *request = shard->buckets[i]; request; request = request->next) {
            struct request ***end = &ends[(request_hash(request->handle) & old_size) != 0];
            **end = request;
            *end = &request->next;
        }
        *ends[0] = *ends[1] = NULL;
    }
    free((void *)shard->buckets);
    shard->buckets = buckets;
    shard->mask = size - 1;
    return true;
}

void requests_visit(void (*visit)(struct request *request, void *context), void *context)
{
    for (struct request_shard *shard = request_shards; shard < request_shards + REQUEST_SHARDS;
         shard++) {
        lock(&shard->lock);
        for (uint32_t i = 0; shard->buckets && i <= shard->mask; i++)
            for (struct request *request = shard->buckets[i]; request; request = request->next)
                visit(request, context);
        unlock(&shard->lock);
    }
}

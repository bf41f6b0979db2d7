/* Where each lock was last taken. Locks share slots, so the answer may be "unknown". */
#pragma once

#include "common/basics.h"

#include <stdatomic.h>

enum { HOLDER_SLOT_BITS = 12 };

/* A cache line each, so that locks which never meet do not slow each other. */
struct holder_slot {
    _Alignas(64) const volatile void *_Atomic lock;
    const void *_Atomic place;
    _Atomic uint32_t contenders; /* for locks that cannot be tried */
};

static struct holder_slot holder_slots[1 << HOLDER_SLOT_BITS];

ALWAYS_INLINE struct holder_slot *holder_slot(const volatile void *lock)
{
    return &holder_slots[(uintptr_t)lock * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HOLDER_SLOT_BITS)];
}

ALWAYS_INLINE void holder_note(const volatile void *lock, const void *place)
{
    struct holder_slot *slot = holder_slot(lock);
    atomic_store_explicit(&slot->place, place, memory_order_relaxed);
    atomic_store_explicit(&slot->lock, lock, memory_order_release);
}

ALWAYS_INLINE const void *holder_of(const volatile void *lock)
{
    const struct holder_slot *slot = holder_slot(lock);
    return slot->lock == lock ? slot->place : NULL;
}

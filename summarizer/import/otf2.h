/* What reading and writing OTF2 share. */
#pragma once

#include <otf2/otf2.h>

/* Attributes of an ENTER, for what OTF2 has no record of its own. Score-P defines the first too. */
enum attribute {
    ATTRIBUTE_PLACE,
    ATTRIBUTE_CALLER,
    ATTRIBUTE_CALLS,
    ATTRIBUTE_PROBED_COMM,
    ATTRIBUTE_PROBED_SENDER,
    ATTRIBUTE_PROBED_TAG,
    ATTRIBUTE_COUNT
};

extern const struct attribute_info {
    const char *name, *description;
    OTF2_Type type;
} attribute_table[ATTRIBUTE_COUNT];

/* Properties of a location group, for archives that hold some ranks, or several worlds. */
#define PROPERTY_WORLD "ITAC::WORLD"
#define PROPERTY_RANK "ITAC::RANK"
#define PROPERTY_WORLD_SIZE "ITAC::WORLD_SIZE"

/* Keeps the library from printing, and forgets this thread's errors so far. */
void otf2_clear_error(void);

/* The first one since then, or NULL. */
const char *otf2_error(void);

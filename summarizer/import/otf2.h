/* What reading and writing OTF2 share. */
#pragma once

#include <otf2/otf2.h>

/* Attributes of an ENTER. Score-P defines the first too. */
#define ATTRIBUTE_PLACE "SOURCE_CODE_LOCATION"
#define ATTRIBUTE_CALLER "CALLER"
#define ATTRIBUTE_CALLS "CALLS" /* it stands for this many failed polls */

/* Properties of a location group, for archives that hold some ranks, or several worlds. */
#define PROPERTY_WORLD "ITAC::WORLD"
#define PROPERTY_RANK "ITAC::RANK"
#define PROPERTY_WORLD_SIZE "ITAC::WORLD_SIZE"

/* Keeps the library from printing, and forgets this thread's errors so far. */
void otf2_clear_error(void);

/* The first one since then, or NULL. */
const char *otf2_error(void);

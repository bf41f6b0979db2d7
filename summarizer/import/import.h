/* OTF2 archives are read by making a native trace of them, in a temporary folder. Callers go
 * through trace_open_argument. docs/otf2.md says what carries over. */
#pragma once

/* The anchor file that the trace in `folder` was made from, or NULL if it is a native one. */
const char *import_origin(const char *folder);

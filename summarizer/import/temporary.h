/* Folders that last as long as the process, however it ends. */
#pragma once

#include "common/failure.h"

/* Makes a private folder whose name is `prefix` and six more letters, and returns its path, which
 * the caller frees. If it is still under that name when the process ends, it is removed. */
char *temporary_folder(const char *prefix, struct failure *why);

/* Like rm -r. */
void remove_tree(const char *path);

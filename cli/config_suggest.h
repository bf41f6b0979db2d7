#pragma once

/* Prints the advice for the trace at `path`, and gives the exit status. */
int suggest_filter(const char *path);

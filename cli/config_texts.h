/* Documents made from the table of settings. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* A YAML file in which everything is commented out. */
void write_starter(FILE *out, bool for_site);

void write_reference(FILE *out, bool for_man);

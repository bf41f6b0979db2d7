/* The parts of `itac doctor`. */
#pragma once

enum health { HEALTHY, NOTE, BROKEN };

void doctor_says(enum health health, const char *topic, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* How to mend what was just said. */
void doctor_advises(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The plugin, and its line in plugstack.conf. */
void doctor_examine_slurm(const char *prefix);

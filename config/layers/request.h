/* What a command line of srun or `itac run` asks for, and how that reaches the tasks. */
#pragma once

#include "config/layers/variables.h"
#include "config/table.h"

struct request {
    /* The options as typed; NULL where not given. The mode may name presets too, and is "" for a
     * bare --itac-trace. */
    const char *values[SETTING_COUNT];
};

enum asked { ASKED_NOTHING, ASKED_OFF, ASKED_ON };

enum asked request_asked(const struct request *request);

/* How the user writes a setting's option. */
typedef void option_namer(const struct setting *setting, char name[SETTING_NAME_SIZE]);

/* Opens no file. */
bool request_check_values(const struct request *request, option_namer *name_option,
                          struct failure *why);

/* Checks the files and presets that the request names, given the exported `environment`. */
bool request_check_files(const struct request *request, char *const *environment,
                         option_namer *name_option, struct failure *why);

/* Turns the options into ITAC_* variables on top of `environment`, which `set` may change. */
void request_export(const struct request *request, char *const *environment, variable_setter *set,
                    void *target);

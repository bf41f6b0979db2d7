#include "config/layers/request.h"

#include "config/filter.h"
#include "config/layers/layers.h"
#include "config/values.h"
#include "config/wording.h"

#include <string.h>

struct mode_words {
    char modes[SETTING_TEXT_SIZE], presets[SETTING_TEXT_SIZE];
};

/* A word that is no mode is taken for a preset. */
static void split_mode_words(const char *text, struct mode_words *words)
{
    words->modes[0] = words->presets[0] = '\0';
    for (char word[128]; text && list_next(&text, ", ", word, sizeof word);) {
        char *list = is_mode_name(word) ? words->modes : words->presets;
        size_t length = strlen(list);
        snprintf(list + length, SETTING_TEXT_SIZE - length, "%s%s", length ? "," : "", word);
    }
}

static bool says_off(const char *text)
{
    unsigned modes;
    return text && parse_modes(text, &modes, NULL) && !modes;
}

enum asked request_asked(const struct request *request)
{
    struct mode_words words;
    split_mode_words(request->values[SETTING_modes], &words);
    if (!request->values[SETTING_modes])
        return ASKED_NOTHING;
    return says_off(words.modes) ? ASKED_OFF : ASKED_ON;
}

static bool refuse(const struct request *request, size_t index, option_namer *name_option,
                   const char *reason, struct failure *why)
{
    char name[SETTING_NAME_SIZE];
    name_option(&setting_table[index], name);
    fail(why, "%s=%.80s: %s", name, request->values[index], reason);
    make_printable(why->text);
    return false;
}

bool request_check_values(const struct request *request, option_namer *name_option,
                          struct failure *why)
{
    struct settings unused;
    struct mode_words words;
    struct failure reason;
    split_mode_words(request->values[SETTING_modes], &words);
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const char *text = i == SETTING_modes ? words.modes : request->values[i];
        if (!text || (i == SETTING_modes && !text[0]))
            continue;
        if (!setting_parse(&setting_table[i], &unused, text, &reason))
            return refuse(request, i, name_option, reason.text, why);
    }
    return true;
}

static bool check_filter_files(const struct settings *settings, struct failure *why)
{
    struct filter *filter = filter_create(settings, why);
    if (!filter) {
        make_printable(why->text);
        return false;
    }
    filter_destroy(filter);
    return true;
}

bool request_check_files(const struct request *request, char *const *environment,
                         option_namer *name_option, struct failure *why)
{
    const char *config = request->values[SETTING_config];
    struct faults faults = {0};
    if (config && config[0])
        layers_check_file(config, false, &faults);
    if (faults.count)
        return fail(why, "%s", faults.first.text);

    struct resolved resolved;
    struct mode_words words;
    struct failure reason;
    split_mode_words(request->values[SETTING_modes], &words);
    layers_resolve(&resolved, environment, &faults);
    if (!words.presets[0] || !resolved.unknown_preset[0])
        return !request->values[SETTING_filter] ||
               check_filter_files(&resolved.values.settings, why);
    fail(&reason, "expected trace, profile, hotspots, locks, check or off%s%s",
         resolved.preset_names[0] ? ", or a preset: " : "", resolved.preset_names);
    return refuse(request, SETTING_modes, name_option, reason.text, why);
}

void request_export(const struct request *request, char *const *environment, variable_setter *set,
                    void *target)
{
    const struct setting *mode = &setting_table[SETTING_modes];
    bool was_off = says_off(setting_variable_text(mode, environment));
    char name[SETTING_NAME_SIZE];
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        setting_variable(&setting_table[i], name);
        if (request->values[i] && i != SETTING_modes)
            set(target, name, request->values[i]);
    }
    if (!request->values[SETTING_modes])
        return;

    struct mode_words words;
    split_mode_words(request->values[SETTING_modes], &words);
    set(target, UNASKED_VARIABLE, NULL);
    /* A bare option switches tracing on, in the mode that is otherwise in force. */
    bool bare = !words.modes[0] && !words.presets[0];
    setting_variable(mode, name);
    if (!bare || was_off)
        set(target, name, words.modes[0] ? words.modes : NULL);
    setting_variable(&setting_table[SETTING_preset], name);
    if (!bare)
        set(target, name, words.presets[0] ? words.presets : NULL);
}

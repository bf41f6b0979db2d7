#include "summarizer/publish/spool.h"

#include "common/files.h"
#include "common/memory.h"
#include "summarizer/publish/record.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { MOST_ITEMS = 10, MOST_CHARACTERS = 1000 };

/* The size of the result does not grow with the job. */
static json_t *shortened(json_t *value)
{
    if (json_is_string(value) && json_string_length(value) > MOST_CHARACTERS) {
        const char *text = json_string_value(value);
        size_t length = MOST_CHARACTERS;
        while ((text[length] & 0xc0) == 0x80) /* inside a character */
            length--;
        return json_stringn(text, length);
    }
    if (!json_is_array(value) && !json_is_object(value))
        return json_incref(value);

    json_t *copy = json_is_array(value) ? json_array() : json_object(), *member;
    const char *key;
    for (size_t i = 0; i < MIN(json_array_size(value), MOST_ITEMS); i++)
        json_array_append_new(copy, shortened(json_array_get(value, i)));
    json_object_foreach (value, key, member)
        json_object_set_new(copy, key, shortened(member));
    return copy;
}

bool spool_submit(const json_t *summary, const char *spool, struct failure *why)
{
    static const char *const kept[] = {"schema",       "job",       "accounting",
                                       "completeness", "messages",  "efficiency",
                                       "waits",        "functions", "findings"};
    if (!spool[0])
        return true;
    json_t *record = json_object(), *finding;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        json_object_set_new(record, kept[i], shortened(json_object_get(summary, kept[i])));
    size_t index;
    json_array_foreach (json_object_get(record, "findings"), index, finding)
        json_object_del(finding, "ranks"); /* a cut list would mislead */

    char *text = json_dumps(record, JSON_COMPACT);
    char *path = format_text("%s/%016" PRIx64 RECORD_SUFFIX, spool, record_identity(summary));
    /* The spool gives the file the publisher's group, which must be able to read it. */
    mode_t mask = umask(0137);
    bool written = (text && file_replace(path, text, strlen(text))) ||
                   fail(why, "the summary could not be left in the site's spool %s: %m", spool);
    umask(mask);
    free(path);
    free(text);
    json_decref(record);
    return written;
}

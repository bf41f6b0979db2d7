#include "summarizer/publish/record.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

const struct field record_fields[RECORD_FIELD_COUNT] = {
#define X(identifier, name, object, key, type) {name, object, key, FIELD_##type},
    RECORD_FIELDS(X)
#undef X
};

static const json_t *value_of(const json_t *summary, enum record_field field)
{
    const json_t *object = json_object_get(summary, record_fields[field].object);
    if (json_is_array(object))
        object = json_array_get(object, 0);
    return json_object_get(object, record_fields[field].key);
}

const char *record_text(const json_t *summary, enum record_field field, char digits[24])
{
    const json_t *value = value_of(summary, field);
    if (!json_is_integer(value))
        return json_is_string(value) ? json_string_value(value) : "";
    snprintf(digits, 24, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return digits;
}

double record_number(const json_t *summary, enum record_field field)
{
    const json_t *value = value_of(summary, field);
    return json_is_number(value) && fabs(json_number_value(value)) < 9e18 ? json_number_value(value)
                                                                          : NAN;
}

static size_t read_some(void *buffer, size_t size, void *fd)
{
    return (size_t)read(*(int *)fd, buffer, size);
}

json_t *record_read(int fd, struct failure *why)
{
    /* json_loadfd would make a system call for each byte. */
    json_error_t error;
    json_t *summary = json_load_callback(read_some, &fd, JSON_REJECT_DUPLICATES, &error);
    double start = record_number(summary, RECORD_START);
    if (!summary)
        fail(why, "not JSON: %s", error.text);
    else if (json_integer_value(json_object_get(summary, "schema")) != 1)
        fail(why, "not a summary of schema 1");
    else if (!RECORD_TEXT(summary, RECORD_RUN)[0] || !RECORD_TEXT(summary, RECORD_USER)[0] ||
             !(start >= 0 && start < 9e9))
        fail(why, "the summary lacks its run, its user or its time");
    else
        return summary;
    json_decref(summary);
    return NULL;
}

uint64_t record_identity(const json_t *summary)
{
    return hash_text(hash_text(0, RECORD_TEXT(summary, RECORD_USER)),
                     RECORD_TEXT(summary, RECORD_RUN));
}

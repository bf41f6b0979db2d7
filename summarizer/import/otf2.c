#include "summarizer/import/otf2.h"

#include <stdio.h>

const struct attribute_info attribute_table[ATTRIBUTE_COUNT] = {
    [ATTRIBUTE_PLACE] = {"SOURCE_CODE_LOCATION", "Where the call was made",
                         OTF2_TYPE_SOURCE_CODE_LOCATION},
    [ATTRIBUTE_CALLER] = {"CALLER", "The function that made the call", OTF2_TYPE_STRING},
    [ATTRIBUTE_CALLS] = {"CALLS", "How many failed polls this call stands for", OTF2_TYPE_UINT32},
    [ATTRIBUTE_PROBED_COMM] = {"PROBED_COMMUNICATOR", "Of the message found", OTF2_TYPE_COMM},
    [ATTRIBUTE_PROBED_SENDER] = {"PROBED_SENDER", "Of the message found", OTF2_TYPE_UINT32},
    [ATTRIBUTE_PROBED_TAG] = {"PROBED_TAG", "Of the message found", OTF2_TYPE_UINT32},
};

static _Thread_local const char *first_error;

static OTF2_ErrorCode keep_error(void *context, const char *file, uint64_t line,
                                 const char *function, OTF2_ErrorCode code, const char *format,
                                 va_list arguments)
{
    (void)context, (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (code > OTF2_SUCCESS && !first_error)
        first_error = OTF2_Error_GetDescription(code);
    return code;
}

void otf2_clear_error(void)
{
    OTF2_Error_RegisterCallback(keep_error, NULL);
    first_error = NULL;
}

const char *otf2_error(void)
{
    return first_error;
}

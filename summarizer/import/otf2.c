#include "summarizer/import/otf2.h"

#include <stdio.h>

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

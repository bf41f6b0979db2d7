#include "common/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

bool fail(struct failure *failure, const char *format, ...)
{
    if (!failure)
        return false;
    int saved_errno = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->text, sizeof failure->text, format, arguments);
    va_end(arguments);
    errno = saved_errno;
    return false;
}

/* Numbers and names as people read them. NAN is "n/a". Results come by value, so that a call can
 * stand as an argument: printf("%s", show_seconds(t).text). */
#pragma once

#include "common/basics.h"

#include <math.h>

struct shown {
    char text[48];
};

struct shown show_count(double count);     /* 1,234,567 */
struct shown show_number(double number);   /* 3.14, 1,234, 1.2e+15 */
struct shown show_seconds(double seconds); /* 12.3 ms, 4.56 s, 7,200 s */
struct shown show_bytes(double bytes);     /* 512 B, 1.50 MiB */
struct shown show_rate(double bytes_per_second);
struct shown show_share(double share);                     /* 0.123 is 12.3% */
struct shown show_counted(double count, const char *noun); /* "1 rank", "2,048 ranks" */

static inline double seconds_of(int64_t ns)
{
    return (double)ns / NS_PER_SECOND;
}

/* NAN when there is nothing to divide by. */
static inline double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

/* A copy that is safe to print: valid UTF-8, with '?' for control characters. Free it. */
char *text_printable(const char *text);

/* The checks that table/sampling.def names. */
#include "config/table.h"
#include "config/values.h"

enum { HIGHEST_RATE = 10000 };

bool check_sample_rate(const char *text, struct failure *why)
{
    uint64_t rate = 0;
    return (parse_count(text, &rate, why) && rate <= HIGHEST_RATE) ||
           fail(why, "expected 0 to %d samples a second", HIGHEST_RATE);
}

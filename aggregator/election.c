#include "aggregator/election.h"

#include "aggregator/run_folder.h"

#include <stdio.h>

static bool arrives_second(const char *folder, unsigned round, uint32_t meeting)
{
    char topic[64];
    snprintf(topic, sizeof topic, "round%u-%u", round, meeting);
    return run_folder_first_to(folder, topic) == 0;
}

bool election_is_last(const char *folder, uint32_t *own, size_t count, uint32_t total)
{
    for (unsigned round = 0; total > 1 && count; round++, total = (total + 1) / 2) {
        size_t advancing = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t entrant = own[i];
            bool has_both = i + 1 < count && own[i + 1] == (entrant ^ 1);
            if (has_both || (entrant ^ 1) >= total || arrives_second(folder, round, entrant / 2))
                own[advancing++] = entrant / 2;
            i += has_both;
        }
        count = advancing;
    }
    return count > 0;
}

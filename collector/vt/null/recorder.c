/* libVTnull is the API over a recorder that never starts. */
#include "collector/recorder.h"

bool recorder_start(void)
{
    return false;
}

bool recorder_enter_known(uintptr_t key)
{
    (void)key;
    return true;
}

void recorder_enter(const struct place *place)
{
    (void)place;
}

bool recorder_leave(uintptr_t key)
{
    (void)key;
    return false;
}

void recorder_count(const struct place *place, double value)
{
    (void)place, (void)value;
}

void recorder_pause(bool paused)
{
    (void)paused;
}

bool recorder_is_paused(void)
{
    return false;
}

int recorder_rank(void)
{
    return -1;
}

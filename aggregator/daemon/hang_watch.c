#include "aggregator/daemon/hang_watch.h"
bool hang_watch_tick(void)
{
    return false;
}
void hang_watch_stored(void)
{
}

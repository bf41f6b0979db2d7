#include "collector/vt/stand_down.h"

#include "collector/process.h"

void itac_stand_down(void)
{
    if (process.phase == PHASE_IDLE)
        process.phase = PHASE_OFF;
}

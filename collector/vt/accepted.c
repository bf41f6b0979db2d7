/* Parts of ITAC's API that have nothing to do here, but that programs must be able to call. */
#include "collector/recorder.h"
#include "collector/vt/api.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static int not_recorded(void)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (recorder_rank() == 0 && !atomic_flag_test_and_set(&said))
        dprintf(STDERR_FILENO, "itac: the scopes and messages of ITAC's API are not recorded\n");
    return VT_OK;
}

/* The aggregator writes all along. */
int VT_flush(void)
{
    return VT_OK;
}

int VT_wakeup(void)
{
    return VT_OK;
}

int VT_getprocid(int process, int thread, int *id)
{
    (void)process, (void)thread;
    *id = 1;
    return VT_OK;
}

int VT_groupdef(const char *name, int count, int *ids, int *group)
{
    (void)name, (void)count, (void)ids;
    *group = 1;
    return VT_OK;
}

int VT_scopedef(const char *name, int class_handle, int location1, int location2, int *scope)
{
    (void)location1, (void)location2;
    return VT_funcdef(name, class_handle, scope);
}

int VT_scopebegin(int scope, int location, int *sequence)
{
    (void)scope, (void)location;
    *sequence = 1;
    return not_recorded();
}

int VT_scopeend(int scope, int sequence, int location)
{
    (void)scope, (void)sequence, (void)location;
    return VT_OK;
}

int VT_log_sendmsg(int peer, int bytes, int tag, int comm, int location)
{
    (void)peer, (void)bytes, (void)tag, (void)comm, (void)location;
    return not_recorded();
}

int VT_log_recvmsg(int peer, int bytes, int tag, int comm, int location)
{
    return VT_log_sendmsg(peer, bytes, tag, comm, location);
}

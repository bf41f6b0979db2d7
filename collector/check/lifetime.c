/* The start and end of checking, and calls outside them. */
#include "collector/attach.h"
#include "collector/check/check.h"

#include <limits.h>
#include <valgrind/valgrind.h>

static bool usable, world_started;

static void begin_log(void)
{
    static bool begun;
    if (begun)
        return;
    begun = true;
    usable = checker_bind();
    if (!usable) {
        attach_warn("the checks need libVT.so or libVTmc.so, and MPI 3; running unchecked");
        return;
    }
    checker.selection = check_selection(process.settings->check);
    checker.under_valgrind = RUNNING_ON_VALGRIND;
    checker.tag_limit = INT_MAX;
    log_put(NULL, (struct log_record){.kind = LOG_START,
                                      .count = (int64_t)process.settings->check_max_reports,
                                      .hash = checker.selection});
}

void rule_init(struct checked *call)
{
    bool is_session = call->frame->entry->function == FUNCTION_Session_init;
    begin_log();
    if (world_started && !is_session)
        report(call, (struct problem){CHECK_CALL_FAILED, SEVERITY_ERROR, .stops = true},
               "MPI has been started before.");
    if (!proceed(call) || !usable)
        return;
    if (!checker.on)
        failures_catch_signals();
    checker.on = true;
    checker.finalized = false;
    if (is_session) {
        checker.errors_handled = true;
        return;
    }
    world_started = true;
    failures_catch_errors();
    int *limit, found = 0;
    if (checker.Comm_get_attr(mpi.abi.comm_world, checker_tag_limit_key(), &limit, &found) == 0 &&
        found)
        checker.tag_limit = *limit;
}

/* Leaks are counted afterwards, since MPI_Finalize runs callbacks that may clean up. */
void rule_finalize(struct checked *call)
{
    if (!proceed(call) || process.phase != PHASE_FINALIZED)
        return;
    checker.finalized = true;
    requests_report_leaks();
    types_report_leaks();
    comms_report_leaks();
    windows_report_leaks();
    log_put(call, (struct log_record){.kind = LOG_FINISH});
}

void lifetime_check_outside(struct checked *call)
{
    enum function_id function = call->frame->entry->function;
    enum function_group group = function_table[function].group;
    int initialized = 0;
    if (group == GROUP_OTHER || (group == GROUP_STARTUP && function != FUNCTION_Finalize) ||
        (!checker.finalized && (process.in_mpi || (mpi.Initialized(&initialized), initialized))))
        return;
    begin_log();
    report(call, (struct problem){CHECK_CALL_FAILED, SEVERITY_ERROR, .stops = true},
           "The call comes %s.", checker.finalized ? "after MPI_Finalize" : "before MPI_Init");
}

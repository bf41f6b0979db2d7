/* Catches what would end the process unexplained: MPI's fatal error handler, and signals. */
#include "collector/check/check.h"
#include "collector/messages.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { ERROR_TEXT_LIMIT = 8192 }; /* more than any MPI_MAX_ERROR_STRING */

static const struct fatal_signal {
    int number;
    const char *name;
} fatal_signals[] = {
    {SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
    {SIGILL, "SIGILL"},   {SIGABRT, "SIGABRT"},
};

static struct sigaction earlier_actions[COUNT_OF(fatal_signals)];
static word comm_handler, window_handler;
static __thread sigjmp_buf *escape __attribute__((tls_model("initial-exec")));

static void report_failure(struct checked *call, int code, bool stops)
{
    char text[ERROR_TEXT_LIMIT] = "";
    int length;
    checker.Error_string(code, text, &length);
    /* MPICH adds a stack, whose last line has the cause. */
    const char *last = strrchr(text, '\n');
    const char *cause = last ? strstr(last, ": ") : NULL;
    report(call,
           (struct problem){.check = CHECK_CALL_FAILED,
                            .severity = stops ? SEVERITY_ERROR : SEVERITY_WARNING,
                            .stops = stops},
           "MPI refused the call: %s", cause ? cause + 2 : text);
    if (stops && !checking(CHECK_CALL_FAILED))
        dprintf(STDERR_FILENO, "itac: MPI refused a call: %s\n", text);
}

/* Stands in for MPI_ERRORS_ARE_FATAL. */
static void on_mpi_error(void *object, int *code, ...) // NOLINT(readability-non-const-parameter)
{
    (void)object;
    if (!current_checked || !current_checked->reported)
        report_failure(current_checked, *code, true);
    messages_flush();
    checker.Abort(mpi.abi.comm_world, 1);
}

/* Files, names and the tools interface fail in the ordinary course of things. */
void failures_note_result(struct checked *call)
{
    enum function_group group = function_table[call->frame->entry->function].group;
    if (checker.on && !checker.finalized && !call->invalid && !call->reported &&
        group != GROUP_IO && group != GROUP_OTHER && group != GROUP_COMMUNICATOR)
        report_failure(call, (int)call->result, false);
}

static void catch_comm(word comm)
{
    word handler = 0;
    if (checker.Comm_get_errhandler(comm, &handler) == 0 && handler == checker.errors_are_fatal)
        checker.Comm_set_errhandler(comm, comm_handler);
}

void failures_catch_errors(void)
{
    if (checker.Comm_create_errhandler(on_mpi_error, &comm_handler) != 0 ||
        checker.Win_create_errhandler(on_mpi_error, &window_handler) != 0)
        return;
    catch_comm(mpi.abi.comm_world);
    catch_comm(mpi.abi.comm_self);
}

void failures_catch_window(word window)
{
    if (window_handler)
        checker.Win_set_errhandler(window, window_handler);
}

void rule_set_errhandler(struct checked *call)
{
    word ours = call->prototype->kinds[0] == 'w' ? window_handler : comm_handler;
    word handler = handle_argument(call->frame, 1);
    if (handler == checker.errors_are_fatal && ours)
        replace_argument(call, 1, ours);
    else if (handler != ours)
        checker.errors_handled = true;
}

/* The report drops this finding if the process lives on, as it does in a runtime that uses faults.
 */
static void on_signal(int number, siginfo_t *info, void *context)
{
    if (escape && (number == SIGSEGV || number == SIGBUS))
        siglongjmp(*escape, 1);
    size_t index = 0;
    while (fatal_signals[index].number != number)
        index++;
    static _Atomic bool noted;
    if (process.phase != PHASE_OFF && !atomic_exchange(&noted, true) &&
        !(current_checked && current_checked->reported)) {
        /* Should the log's lock be held by the code that failed, this still ends the process. */
        unsigned earlier_alarm = alarm(5);
        report(current_checked, (struct problem){.check = CHECK_SIGNAL, .severity = SEVERITY_FATAL},
               "The process died of %s %s.", fatal_signals[index].name,
               current_checked ? "inside an MPI call" : "outside MPI");
        /* MPICH over UCX dies in MPI_Finalize of a window that was left. */
        if (current_checked && current_checked->prototype->rule == rule_finalize)
            windows_report_leaks();
        alarm(earlier_alarm);
    }
    const struct sigaction *earlier = &earlier_actions[index];
    if (earlier->sa_handler == SIG_DFL || earlier->sa_handler == SIG_IGN ||
        (earlier->sa_flags & SA_RESETHAND)) {
        sigaction(number, earlier, NULL);
        if (info->si_code <= 0) /* a fault comes again by itself */
            raise(number);
    } else if (earlier->sa_flags & SA_SIGINFO) {
        earlier->sa_sigaction(number, info, context);
    } else {
        earlier->sa_handler(number);
    }
}

void failures_catch_signals(void)
{
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i].number, &action, &earlier_actions[i]);
}

static bool has_gpu_runtime(void)
{
    return library_next("cuInit") || library_next("hsa_init") || library_next("zeInit");
}

bool survive_faults(void (*work)(void *context), void *context)
{
    sigjmp_buf here;
    if (sigsetjmp(here, 0)) {
        escape = NULL;
        checker.hands_off = has_gpu_runtime();
        return false;
    }
    escape = &here;
    atomic_signal_fence(memory_order_seq_cst);
    work(context);
    atomic_signal_fence(memory_order_seq_cst);
    escape = NULL;
    return true;
}

#include "collector/check/wrap.h"

#include "collector/check/check.h"
#include "collector/check/types.h"

#include <errno.h>
#include <valgrind/valgrind.h>

struct checker checker;
__thread struct checked *current_checked;

static struct prototype prototypes[MPI_FUNCTION_COUNT];
static pthread_mutex_t checker_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

const struct prototype *prototype_of(const struct entry_point *entry)
{
    return &prototypes[entry->function - FUNCTION_FIRST_MPI];
}

/* Arguments on the stack belong to the callee, as registers do. */
void replace_argument(struct checked *call, unsigned index, word value)
{
    struct frame *frame = (struct frame *)call->frame;
    *(index < REGISTER_ARGUMENTS ? &frame->registers[index]
                                 : &frame->stack[index - REGISTER_ARGUMENTS]) = value;
}

bool proceed(struct checked *call)
{
    call->proceeded = true;
    if (call->locked)
        pthread_mutex_unlock(&checker_lock);
    /* Any call may fill the buffers that are marked as MPI's. */
    bool muted = UNLIKELY(checker.under_valgrind) && checking(CHECK_ILLEGAL_ACCESS);
    if (muted)
        VALGRIND_DISABLE_ERROR_REPORTING;
    call->result = call->prototype->ordinary(call->frame);
    if (muted)
        VALGRIND_ENABLE_ERROR_REPORTING;
    if (call->locked)
        pthread_mutex_lock(&checker_lock);
    if (!succeeded(call->result))
        failures_note_result(call);
    return succeeded(call->result);
}

/* As call_open decides, but changing nothing. NULL if the call is not the program's. */
static struct site *site_of(struct thread *thread, const struct frame *frame)
{
    const struct frame *origin = is_fortran_callee(thread, frame) ? thread->fortran : frame;
    if (UNLIKELY(thread->busy) ||
        (UNLIKELY(thread->open) && origin == frame && frame->entry->variant == VARIANT_PMPI &&
         nesting_is_inside_call(thread, frame)))
        return NULL;
    struct site *site = site_known(thread, (word)origin->return_address, origin->entry->function)
                            ?: site_find(thread, origin->entry->function, origin->return_address);
    return UNLIKELY(site->flags & SITE_INDIRECT) ? site_resolve(thread, site, origin) : site;
}

/* Its place among the process's streams: the list has the newest first. */
static uint16_t number_of(const struct thread *thread)
{
    static __thread uint16_t number_plus_one __attribute__((tls_model("initial-exec")));
    if (UNLIKELY(!number_plus_one))
        for (; thread; thread = thread->next)
            number_plus_one++;
    return number_plus_one - 1;
}

static void run_rule(struct checked *call)
{
    if (LIKELY(checker.on && !checker.finalized))
        arguments_check(call);
    else
        lifetime_check_outside(call);
    bool applies = (checker.on && !checker.finalized) || call->prototype->rule == rule_init;
    if (applies && !call->invalid && call->prototype->rule)
        call->prototype->rule(call);
    if (!call->proceeded)
        proceed(call);
}

static bool is_wanted(void)
{
    return process.phase != PHASE_IDLE && process.phase != PHASE_OFF &&
           (process.settings->modes & MODE_CHECK);
}

/* A call that needs MPI, where none has been started, is about to fail. */
static bool starts_process(enum function_id function)
{
    enum function_group group = function_table[function].group;
    return group != GROUP_OTHER && group != GROUP_IO;
}

static word shape_checked(const struct frame *frame)
{
    const struct prototype *prototype = prototype_of(frame->entry);
    if (UNLIKELY(process.phase == PHASE_IDLE) && starts_process(frame->entry->function))
        process_start();
    struct thread *thread = is_wanted() ? current_thread ?: thread_get() : NULL;
    if (!thread)
        return prototype->ordinary(frame);

    int saved_errno = errno;
    struct site *site = site_of(thread, frame);
    /* A binding makes and frees types of its own, whose handles come round again. */
    if (!site &&
        (!checker.on || (prototype->rule != rule_type_free && prototype->rule != rule_type_commit)))
        return prototype->ordinary(frame);
    struct checked call = {.frame = frame,
                           .prototype = prototype,
                           .thread = thread,
                           .site = site ? site->id : 0,
                           .thread_number = number_of(thread),
                           .locked = process.threaded};
    struct checked *outer = current_checked;
    current_checked = &call;
    if (call.locked)
        pthread_mutex_lock(&checker_lock);
    run_rule(&call);
    if (call.locked)
        pthread_mutex_unlock(&checker_lock);
    current_checked = outer;
    if (succeeded(call.result))
        errno = saved_errno;
    return call.result;
}

shape *check_wrap(const struct entry_point *entry, shape *ordinary)
{
    /* MPI_Pcontrol takes any arguments, and programs poll the other two before MPI_Init. */
    if ((process.phase != PHASE_IDLE && !is_wanted()) || entry->function == FUNCTION_Pcontrol ||
        entry->function == FUNCTION_Initialized || entry->function == FUNCTION_Finalized)
        return ordinary;
    struct prototype *prototype = &prototypes[entry->function - FUNCTION_FIRST_MPI];
    static pthread_mutex_t filling = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&filling);
    if (!prototype->ordinary) {
        prototype_fill(prototype, entry);
        prototype->ordinary = ordinary;
    }
    pthread_mutex_unlock(&filling);
    return shape_checked;
}

/* Calls that start, end or steer MPI, those that need only timing, and the Fortran names. */
#include "collector/call.h"

word shape_plain(const struct frame *frame)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    word result = call_through(&call);
    call_close(&call);
    return result;
}

/* Whether this only continues the call that is open, as when another tool passes it on. */
static bool is_passed_on(const struct frame *frame)
{
    return current_thread && current_thread->open &&
           nesting_is_inside_call(current_thread, frame) &&
           function_table[current_thread->open_site->definition.function].group == GROUP_STARTUP;
}

word shape_init(const struct frame *frame)
{
    if (is_passed_on(frame) || !process_start())
        return forward(frame);
    process_mpi_starting(ticks());
    struct call call;
    bool recorded = call_open(&call, frame);
    if (recorded)
        call_begin(&call);
    word result = forward(frame);
    if (recorded) {
        call.unusual = true;
        call_end(&call);
    }
    if (succeeded(result)) {
        bool session = frame->entry->function == FUNCTION_Session_init;
        process_mpi_started(recorded ? call.end : ticks(),
                            session ? handle_at(pointer_argument(frame, 2), 0) : 0);
    }
    if (recorded) {
        /* Whether the filter keeps this rank is known only now. */
        if (call.shown && !process.traces) {
            call.shown = false;
            site_count_filtered(call.site);
        }
        call_close(&call);
    }
    return result;
}

word shape_finalize(const struct frame *frame)
{
    struct call call;
    if (is_passed_on(frame) || process.phase != PHASE_RECORDING || !process.in_mpi)
        return forward(frame);
    if (frame->entry->function == FUNCTION_Session_finalize && argument(frame, 0) &&
        handle_at(pointer_argument(frame, 0), 0) == process.session)
        process.session = 0;
    bool recorded = call_open(&call, frame);
    if (recorded)
        call_begin(&call);
    bool last = process_mpi_ending(recorded ? call.begin : ticks());
    word result = forward(frame);
    if (recorded) {
        call_end(&call);
        call_close(&call);
    }
    if (last)
        process_mpi_ended(recorded ? call.end : ticks());
    return result;
}

word shape_abort(const struct frame *frame)
{
    if (process.phase == PHASE_RECORDING)
        process_note_abort(int_argument(frame, 1));
    return shape_plain(frame);
}

/* Other levels mean different things to different tools, and so does a further argument. */
word shape_pcontrol(const struct frame *frame)
{
    int level = int_argument(frame, 0);
    if (level == 1)
        process_set_paused(false);
    word result = shape_plain(frame);
    if (level == 0)
        process_set_paused(true);
    return result;
}

/* Whether or not the call is recorded, the handle may come back as another type. */
word shape_type_free(const struct frame *frame)
{
    process.type_epoch++;
    word result = shape_plain(frame);
    process.type_epoch++;
    return result;
}

/* The binding translates the arguments and calls our C wrapper, which takes the site from here. */
word shape_fortran(const struct frame *frame)
{
    struct thread *thread = current_thread;
    if (UNLIKELY(!thread)) {
        if (function_table[frame->entry->function].group == GROUP_STARTUP)
            process_start();
        if (!(thread = thread_get()))
            return forward(frame);
    }
    const struct frame *outer = thread->fortran;
    /* One Fortran name may call another for the same function. */
    if (UNLIKELY(outer) && !thread->fortran_seen && outer > frame &&
        thread->fortran_function == frame->entry->function)
        return forward(frame);
    thread->fortran = frame;
    thread->fortran_function = frame->entry->function;
    thread->fortran_twin = frame->entry->large_twin;
    thread->fortran_seen = false;
    word result = forward_some(frame, frame->entry->arity);
    thread->fortran = outer > frame ? outer : NULL;
    thread->fortran_seen = true;
    return result;
}

/* For bindings that may never call the C function. If one does, that call is ignored. */
word shape_fortran_alone(const struct frame *frame)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    const struct frame *outer = call.thread->fortran;
    call.thread->fortran = frame;
    call.thread->fortran_seen = true;
    word result = call_through(&call);
    call.thread->fortran = outer;
    call_close(&call);
    return result;
}

/* Replays the run as MPI is free to run it: no send returns before its receive is posted, and no
 * collective before all have entered. Ranks that then wait in a circle depend on buffering. Waits
 * that a different timing could have met in another way are left out. */
#include "summarizer/checks/checks.h"

struct walker {
    size_t posted;                        /* steps before this one have begun */
    const struct step *blocked, *awaited; /* its operation, and the one that it needs begun */
    int32_t next_waiter;                  /* plus one */
    size_t visit;
};

struct replay {
    struct checks *checks;
    struct walker *walkers;
    struct map waiters; /* by the step that they need: the first, plus one */
    ARRAY(int32_t) ready;
};

static bool is_free_to_differ(const struct step *receive)
{
    return receive->record.peer == PEER_ANY || receive->record.tag == TAG_ANY ||
           step_has(receive, LOG_CHOSEN);
}

static bool has_begun(const struct replay *replay, const struct step *step)
{
    const struct log *log = &replay->checks->logs[step->process];
    return log->threaded ||
           (size_t)(step - log->steps.items) < replay->walkers[step->process].posted;
}

/* What must begin before `operation` can be complete, or NULL. */
static const struct step *needed_by(const struct replay *replay, const struct step *operation)
{
    if (operation->record.kind == LOG_COLLECTIVE) {
        struct meeting *meeting = operation->meeting;
        while (meeting && meeting->arrived < meeting->size &&
               has_begun(replay, meeting->calls[meeting->arrived]))
            meeting->arrived++;
        return meeting && meeting->arrived < meeting->size ? meeting->calls[meeting->arrived]
                                                           : NULL;
    }
    bool sends = operation->record.kind == LOG_SEND;
    const struct step *partner =
        sends || operation->record.kind == LOG_RECEIVE ? operation->partner : NULL;
    if (!partner || step_has(operation, LOG_BUFFERED) ||
        is_free_to_differ(sends ? partner : operation))
        return NULL;
    return has_begun(replay, partner) ? NULL : partner;
}

/* Whether the process waits in `step`, which it has begun. */
static bool must_wait(struct replay *replay, const struct step *step)
{
    struct walker *walker = &replay->walkers[step->process];
    if (!step_has(step, LOG_BLOCKS) || step_has(step, LOG_PAIRED))
        return false;
    walker->blocked = step->record.kind == LOG_DONE
                          ? step_at(replay->checks, step->process, step->record.ref)
                          : step;
    walker->awaited = walker->blocked ? needed_by(replay, walker->blocked) : NULL;
    if (!walker->awaited && step->record.kind == LOG_RECEIVE && step[-1].record.kind == LOG_SEND &&
        step_has(step - 1, LOG_PAIRED))
        walker->awaited = needed_by(replay, walker->blocked = step - 1);
    return walker->awaited;
}

static void wake_waiters(struct replay *replay, const struct step *step)
{
    for (int32_t waiter = (int32_t)map_take(&replay->waiters, (uintptr_t)step); waiter;
         waiter = replay->walkers[waiter - 1].next_waiter)
        if (replay->walkers[waiter - 1].awaited == step)
            *ARRAY_ADD(replay->ready) = waiter - 1;
}

static void advance(struct replay *replay, int32_t process, bool excused)
{
    struct walker *walker = &replay->walkers[process];
    const struct log *log = &replay->checks->logs[process];
    while (excused || !walker->posted ||
           !must_wait(replay, &log->steps.items[walker->posted - 1])) {
        excused = false;
        walker->awaited = NULL;
        if (walker->posted == log->steps.count)
            return;
        const struct step *step = &log->steps.items[walker->posted++];
        if (replay->waiters.count)
            wake_waiters(replay, step);
    }
    walker->next_waiter = (int32_t)map_get(&replay->waiters, (uintptr_t)walker->awaited);
    map_put(&replay->waiters, (uintptr_t)walker->awaited, (uint64_t)process + 1);
}

static void run(struct replay *replay)
{
    while (replay->ready.count)
        advance(replay, replay->ready.items[--replay->ready.count], false);
}

/* Takes the process out of the list of those that wait for the same step. */
static void excuse(struct replay *replay, int32_t process)
{
    uint64_t key = (uintptr_t)replay->walkers[process].awaited;
    int32_t first = (int32_t)map_take(&replay->waiters, key), *link = &first;
    while (*link && *link != process + 1)
        link = &replay->walkers[*link - 1].next_waiter;
    *link = replay->walkers[process].next_waiter;
    if (first)
        map_put(&replay->waiters, key, (uint64_t)first);
    advance(replay, process, true);
}

/* Whoever is awaited is waiting too, so following the waits leads into a circle. */
static void break_circle(struct replay *replay, int32_t process, size_t visit)
{
    struct walker *walkers = replay->walkers;
    for (; walkers[process].visit != visit && walkers[process].awaited;
         process = walkers[process].awaited->process)
        walkers[process].visit = visit;
    ARRAY(const struct step *) circle = {0};
    int32_t member = process, yielding = process;
    do {
        *ARRAY_ADD(circle) = walkers[member].blocked;
        if (walkers[member].blocked->record.kind != LOG_RECEIVE)
            yielding = member;
        member = walkers[member].awaited->process;
    } while (member != process);
    error_add(replay->checks, CHECK_DEADLOCK_POTENTIAL, SEVERITY_ERROR, circle.items, circle.count,
              circle.count == 1 ? "This call returned only because MPI buffered the message: the "
                                  "rank itself posts the receive later."
                                : "Each of these calls may wait for the next rank, in a circle. "
                                  "The run went on only because MPI "
                                  "buffered a message or let a rank leave a collective early.");
    ARRAY_FREE(circle);
    excuse(replay, yielding);
}

void check_without_buffering(struct checks *checks)
{
    size_t count = checks->trace->processes.count, visit = 0;
    struct replay replay = {.checks = checks, .walkers = allocate(count, sizeof *replay.walkers)};
    for (size_t i = 0; i < count; i++)
        if (!checks->logs[i].threaded)
            *ARRAY_ADD(replay.ready) = (int32_t)i;
    run(&replay);
    for (size_t i = 0; i < count; i++) {
        while (replay.walkers[i].awaited) {
            break_circle(&replay, (int32_t)i, ++visit);
            run(&replay);
        }
    }
    ARRAY_FREE(replay.ready);
    map_free(&replay.waiters);
    free(replay.walkers);
}

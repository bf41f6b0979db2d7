#include "collector/sites.h"

#include "collector/library.h"
#include "collector/modules.h"
#include "collector/python.h"

#include <errno.h>
#include <execinfo.h>
#include <stdlib.h>

enum { FIRST_TABLE_BITS = 9, FRAMES_LIMIT = 64 };

static size_t table_size(const struct thread *thread)
{
    return (SIZE_MAX >> thread->site_shift) + 1;
}

bool sites_start(struct thread *thread)
{
    thread->site_shift = 64 - FIRST_TABLE_BITS;
    thread->site_table = (struct site **)calloc(table_size(thread), sizeof(struct site *));
    thread->site_count = 1;
    return thread->site_table;
}

static void insert(struct thread *thread, struct site *site)
{
    size_t at = site_home(thread, site->address, site->kind);
    while (thread->site_table[at])
        at = (at + 1) % table_size(thread);
    thread->site_table[at] = site;
}

/* The table is kept three quarters empty, so that nearly every lookup is one probe. */
static bool make_room(struct thread *thread)
{
    size_t size = table_size(thread);
    if (4 * (size_t)thread->table_count < size)
        return true;
    struct site **old = thread->site_table;
    struct site **larger = (struct site **)calloc(2 * size, sizeof(struct site *));
    if (!larger)
        return false;
    thread->site_table = larger;
    thread->site_shift--;
    for (size_t i = 0; i < size; i++)
        if (old[i])
            insert(thread, old[i]);
    free((void *)old);
    return true;
}

static void share(struct thread *thread, const struct site *site)
{
    if (site->id)
        thread->shared->sites[site->id] = (struct shared_site){site->definition, site->totals};
}

void sites_restore_shared(struct thread *thread)
{
    for (size_t i = 0; i < table_size(thread); i++)
        if (thread->site_table[i])
            share(thread, thread->site_table[i]);
    thread->shared->site_count = thread->site_count;
}

static bool table_is_full(const struct thread *thread)
{
    return thread->site_count >= SITE_LIMIT - FUNCTION_COUNT;
}

/* A site that only leads to others has no number. */
static struct site *add(struct thread *thread, struct site model)
{
    struct site *site = make_room(thread) ? malloc(sizeof *site) : NULL;
    if (!site) {
        process.state.flags |= PROCESS_THREADS_MISSED;
        return &thread->no_site;
    }
    *site = model;
    site->totals = (struct site_totals){0};
    site->polling = false;
    site->id = model.flags & SITE_INDIRECT ? 0 : (uint16_t)thread->site_count++;
    site->shared = site->id ? &thread->shared->sites[site->id].totals : &thread->no_totals;
    share(thread, site);
    thread->shared->site_count = thread->site_count;
    thread->table_count++;
    insert(thread, site);
    return site;
}

static struct site model_for(word address, enum function_id function, const char *name)
{
    struct filter_verdict verdict = {true, 0, 1};
    if (process.filter && function != FUNCTION_FRAME)
        verdict = filter_decide(process.filter, function, name);
    if (!verdict.recorded && !(process.state.flags & PROCESS_FILTERED)) {
        process.state.flags |= PROCESS_FILTERED;
        process_publish();
    }
    bool hidden = !verdict.recorded || (process.settings->modes & MODE_PROFILE);
    return (struct site){.address = address,
                         .kind = function,
                         .flags = hidden ? SITE_HIDDEN : 0,
                         .definition.function = (uint16_t)function,
                         .stack_skip = (uint8_t)verdict.stack_skip,
                         .stack_depth = (uint8_t)verdict.stack_depth};
}

static struct site *unplaced(struct thread *thread, enum function_id function)
{
    return site_known(thread, 0, function) ?: add(thread, model_for(0, function, NULL));
}

static uint8_t flags_of(enum module_role role, const struct site *model)
{
    switch (role) {
    case MODULE_MPI:
        return SITE_IN_MPI;
    case MODULE_BINDING:
        return SITE_IN_BINDING;
    case MODULE_PYTHON:
        return SITE_PYTHON;
    case MODULE_WRAPPER:
    case MODULE_OURS: /* whatever we called made a tail call */
        return SITE_UNWIND;
    default:
        return model->stack_skip || model->stack_depth > 1 ? SITE_UNWIND : 0;
    }
}

struct site *site_find(struct thread *thread, enum function_id function, const void *address)
{
    struct site *site = site_known(thread, (word)address, function);
    if (site)
        return site;
    int saved_errno = errno;
    thread->busy = true;
    struct site model = model_for((word)address, function, NULL);
    struct module_place place = module_find(address);
    model.definition.module = place.text;
    model.definition.offset = place.offset;
    model.flags |= flags_of(place.role, &model);
    if (mpi.path && process.in_mpi)
        library_bind_newer_calls(); /* the caller may have been loaded only now */
    site = table_is_full(thread) && !(model.flags & SITE_INDIRECT) ? unplaced(thread, function)
                                                                   : add(thread, model);
    thread->busy = false;
    errno = saved_errno;
    return site;
}

static uint32_t text(const char *string)
{
    return string ? process_add_text(string, strlen(string) + 1) : 0;
}

struct site *site_find_place(struct thread *thread, enum function_id function,
                             const struct place *place)
{
    struct site *site = site_known(thread, place->key, function);
    if (site)
        return site;
    int saved_errno = errno;
    thread->busy = true;
    if (table_is_full(thread)) {
        site = unplaced(thread, function);
    } else {
        struct site model =
            model_for(place->key, function,
                      function < FUNCTION_FIRST_MPI ? place->filter_name ?: place->name : NULL);
        struct module_place module = {.offset = place->line};
        if (place->address && !place->file)
            module = module_find(place->address);
        model.definition.offset = module.offset;
        model.definition.module = module.text;
        model.definition.file = text(place->file);
        model.definition.name = text(place->name);
        site = add(thread, model);
    }
    thread->busy = false;
    errno = saved_errno;
    return site;
}

/* One frame of a stack. The key differs from site_find's, whose site only leads here. */
static struct site *frame_site(struct thread *thread, enum function_id function,
                               const void *address, const struct site *caller)
{
    word key = ~(word)address;
    uint32_t kind = function | (uint32_t)(caller ? caller->id : 0) << 16;
    struct site *site = site_known(thread, key, kind);
    if (site || table_is_full(thread))
        return site ?: unplaced(thread, function);
    struct site model = model_for(key, function, NULL);
    struct module_place place = module_find(address);
    model.kind = kind;
    model.definition.module = place.text;
    model.definition.offset = place.offset;
    model.definition.caller = caller ? caller->id : 0;
    return add(thread, model);
}

/* Remembered in the table, since finding a module is slow. */
static bool is_programs(struct thread *thread, const void *address)
{
    struct site *note = site_known(thread, (word)address, FUNCTION_UNKNOWN);
    if (!note) {
        bool own = module_find(address).role == MODULE_PROGRAM;
        note = add(thread, (struct site){.address = (word)address,
                                         .flags = own ? SITE_UNWIND : SITE_IN_MPI});
    }
    return note->flags != SITE_IN_MPI;
}

static struct site *unwind(struct thread *thread, const struct site *lead)
{
    void *frames[FRAMES_LIMIT];
    int count = backtrace(frames, FRAMES_LIMIT);
    int first = 0;
    while (first < count && (word)frames[first] != lead->address)
        first++;
    while (first < count && !is_programs(thread, frames[first]))
        first++;
    enum function_id function = lead->definition.function;
    if (first == count) // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return frame_site(thread, function, (const void *)lead->address, NULL);
    first = MIN(first + lead->stack_skip, count - 1);
    struct site *caller = NULL;
    for (int at = MIN(first + lead->stack_depth, count) - 1; at > first; at--)
        caller = frame_site(thread, FUNCTION_FRAME, frames[at], caller);
    return frame_site(thread, function, frames[first], caller);
}

struct site *site_resolve(struct thread *thread, const struct site *site, const struct frame *frame)
{
    /* A callback that ends in an MPI call jumps to it, which then returns into MPI. */
    if ((site->flags & SITE_IN_MPI) &&
        (frame->entry->variant == VARIANT_PMPI || !returns_from_callback(frame->return_address)))
        return NULL;
    if ((site->flags & SITE_IN_BINDING) && thread->fortran)
        return NULL;
    int saved_errno = errno;
    struct python_line line;
    struct site *found;
    if ((site->flags & SITE_PYTHON) && python_caller(&line)) {
        struct place place = {
            .key = line.key, .name = line.name, .file = line.file, .line = line.line};
        found = site_find_place(thread, site->definition.function, &place);
    } else {
        thread->busy = true;
        found = unwind(thread, site);
        thread->busy = false;
    }
    errno = saved_errno;
    return found;
}

struct site *site_twin(struct thread *thread, const struct site *other)
{
    enum function_id function = other->definition.function;
    if (!other->id)
        return &thread->no_site;
    struct site *site = site_known(thread, other->address, function);
    if (site || table_is_full(thread))
        return site ?: unplaced(thread, function);
    struct site model = {.address = other->address,
                         .kind = function,
                         .flags = other->flags,
                         .definition = other->definition};
    model.definition.caller = 0;
    return add(thread, model);
}

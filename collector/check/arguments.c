/* Checks and shows arguments by their kinds, which prototypes.c lists. */
#include "collector/check/check.h"
#include "collector/check/types.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct name parameter_name(const struct entry_point *entry, unsigned index)
{
    struct name name = {"info"};
    const char *at = prototype_of(entry)->parameters;
    if (index + 1 == entry->arity && (entry->form & (FORM_REQUEST | FORM_PERSISTENT)))
        return (struct name){"request"};
    if (!at)
        snprintf(name.text, sizeof name.text, "argument%u", index + 1);
    for (unsigned i = 0; at && i < index; i++)
        if ((at = strchr(at, ' ')))
            at++;
    if (at && *at)
        snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(at, ":"), at);
    return name;
}

void origin_keep(struct origin *origin, const struct checked *call)
{
    origin->entry = call->frame->entry;
    origin->site = call->site;
    origin->thread = call->thread_number;
    for (unsigned i = 0; i < origin->entry->arity; i++)
        origin->arguments[i] = argument(call->frame, i);
    if (call->own_status)
        origin->arguments[last_index(call->frame, 0)] = mpi.abi.status_ignore;
}

static const char *constant_name(char kind, word value)
{
    word handle = value & mpi.abi.handle_mask;
    switch (kind) {
    case 'c':
        return handle == mpi.abi.comm_world  ? "MPI_COMM_WORLD"
               : handle == mpi.abi.comm_self ? "MPI_COMM_SELF"
               : handle == mpi.abi.comm_null ? "MPI_COMM_NULL"
                                             : NULL;
    case 'w':
        return handle == checker.win_null ? "MPI_WIN_NULL" : NULL;
    case 'o':
        return handle == checker.op_null               ? "MPI_OP_NULL"
               : reduction_of(handle) < REDUCTION_USER ? reduction_name(reduction_of(handle))
                                                       : NULL;
    case 't':
    case 'y':
        return handle == checker.type_null ? "MPI_DATATYPE_NULL" : type_known_name(handle);
    case 'd':
    case 's':
        return (int)value == mpi.abi.proc_null                   ? "MPI_PROC_NULL"
               : kind == 's' && (int)value == mpi.abi.any_source ? "MPI_ANY_SOURCE"
                                                                 : NULL;
    case 'G':
        return (int)value == mpi.abi.any_tag ? "MPI_ANY_TAG" : NULL;
    case 'S':
        return value == mpi.abi.status_ignore ? "MPI_STATUS_IGNORE" : NULL;
    case 'b':
        return value == mpi.abi.in_place ? "MPI_IN_PLACE" : NULL;
    default:
        return NULL;
    }
}

static struct name value_text(const struct entry_point *entry, char kind, word value)
{
    struct name name = {"NULL"};
    const char *constant = constant_name(kind, value);
    if (strchr("cwoty", kind))
        value &= mpi.abi.handle_mask;
    if (constant)
        snprintf(name.text, sizeof name.text, "%s", constant);
    else if (strchr("aA", kind) || (strchr("nku", kind) && (entry->form & FORM_LARGE)))
        snprintf(name.text, sizeof name.text, "%" PRId64, (int64_t)value);
    else if (strchr("nkuNidsrgG", kind))
        snprintf(name.text, sizeof name.text, "%d", (int)value);
    else if (value)
        snprintf(name.text, sizeof name.text, "%#" PRIxPTR, value);
    return name;
}

void origin_describe(const struct origin *origin, char *text, size_t size)
{
    const struct entry_point *entry = origin->entry;
    size_t used = (size_t)snprintf(text, size, "%s(", function_table[entry->function].name);
    for (unsigned i = 0; i < entry->arity && used < size; i++)
        used += (size_t)snprintf(
            text + used, size - used, "%s%s=%s", i ? ", " : "", parameter_name(entry, i).text,
            value_text(entry, prototype_of(entry)->kinds[i], origin->arguments[i]).text);
    if (used < size)
        snprintf(text + used, size - used, ")");
}

bool refuse(struct checked *call, unsigned index, const char *problem, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, problem);
    vsnprintf(text, sizeof text, problem, arguments);
    va_end(arguments);
    if (!call->invalid)
        report(
            call,
            (struct problem){.check = CHECK_CALL_FAILED,
                             .severity = checker.errors_handled ? SEVERITY_WARNING : SEVERITY_ERROR,
                             .stops = !checker.errors_handled},
            "The argument %s %s.", parameter_name(call->frame->entry, index).text, text);
    call->invalid = true;
    return false;
}

static void find_comm(struct checked *call, unsigned index, bool is_window)
{
    word handle = handle_argument(call->frame, index);
    if (!handle || handle == (is_window ? checker.win_null : mpi.abi.comm_null)) {
        refuse(call, index, "is a null handle");
        return;
    }
    struct call lookup = {.thread = call->thread};
    struct comm *comm = comm_find(&lookup, is_window ? SPACE_WINDOW : SPACE_COMM, handle);
    call->comm = comm == &unknown_comm ? NULL : comm;
}

static void check_rank(struct checked *call, unsigned index, char kind)
{
    int rank = int_argument(call->frame, index);
    const struct comm *comm = call->comm;
    if (!comm || LIKELY((uint32_t)rank < (comm->remote_size ?: comm->size)))
        return;
    bool is_special =
        kind == 'r' ? comm->remote_size && (rank == mpi.abi.root || rank == mpi.abi.proc_null)
                    : rank == mpi.abi.proc_null || (kind == 's' && rank == mpi.abi.any_source);
    if (!is_special)
        refuse(call, index, "is %d, but the ranks are 0 to %u", rank,
               (comm->remote_size ?: comm->size) - 1);
}

static void check_one(struct checked *call, unsigned index, char kind)
{
    const struct frame *frame = call->frame;
    word value = argument(frame, index);
    switch (kind) {
    case 'd':
    case 's':
    case 'r':
        check_rank(call, index, kind);
        break;
    case 'g':
    case 'G':
        if ((unsigned)value > (unsigned)checker.tag_limit &&
            (kind == 'g' || (int)value != mpi.abi.any_tag))
            refuse(call, index, "is %d, but tags are 0 to %d", (int)value, checker.tag_limit);
        break;
    case 'n':
    case 'N':
    case 'A':
        if ((kind == 'n'   ? count_argument(frame, index)
             : kind == 'N' ? (int)value
                           : (int64_t)value) < 0)
            refuse(call, index, "is negative");
        break;
    case 'u':
        if (count_argument(frame, index) <= 0)
            refuse(call, index, "is not positive");
        break;
    case 'S':
    case 'p':
        if (!value && (kind == 'p' || mpi.abi.status_ignore))
            refuse(call, index, "is a null pointer");
        break;
    case 't':
        type_argument(call, index, handle_argument(frame, index), false);
        break;
    default:
        break;
    }
}

void arguments_check(struct checked *call)
{
    const char *kinds = call->prototype->kinds;
    unsigned arity = call->frame->entry->arity;
    for (unsigned i = 0; i < arity; i++)
        if (kinds[i] == 'c' || kinds[i] == 'w')
            find_comm(call, i, kinds[i] == 'w');
    for (unsigned i = 0; i < arity && !call->invalid; i++)
        check_one(call, i, kinds[i]);
}

#include "collector/check/types.h"

#include <stdio.h>
#include <stdlib.h>

enum { NAME_LIMIT = 256, DEPTH_LIMIT = 32, NO_FAMILY = FAMILY_COUNT };

static struct objects types;

/* A signature while it is worked out. */
struct signature {
    bool unknown, dense, padded, untyped, derived;
    struct name first_basic;
    size_t count;
    struct type_run runs[TYPE_RUN_LIMIT];
};

static unsigned family_named(const char *name)
{
    /* The first part that the name contains. */
    static const struct {
        const char *part;
        unsigned family;
    } families[] = {
        {"COMPLEX", FAMILY_COMPLEX}, {"UNSIGNED", FAMILY_UNSIGNED}, {"UINT", FAMILY_UNSIGNED},
        {"SIGNED", FAMILY_SIGNED},   {"CHAR", FAMILY_CHARACTER},    {"FLOAT", FAMILY_REAL},
        {"DOUBLE", FAMILY_REAL},     {"REAL", FAMILY_REAL},         {"BOOL", FAMILY_LOGICAL},
        {"LOGICAL", FAMILY_LOGICAL}, {"BYTE", FAMILY_BYTE},         {"INT", FAMILY_SIGNED},
        {"LONG", FAMILY_SIGNED},     {"SHORT", FAMILY_SIGNED},      {"OFFSET", FAMILY_SIGNED},
        {"COUNT", FAMILY_SIGNED},
    };
    for (size_t i = 0; strncmp(name, "MPI_", 4) == 0 && i < COUNT_OF(families); i++)
        if (strstr(name, families[i].part))
            return families[i].family;
    return NO_FAMILY;
}

static void add_run(struct signature *signature, struct type_run run)
{
    struct type_run *last = signature->count ? &signature->runs[signature->count - 1] : NULL;
    if (last && last->family == run.family && last->width == run.width)
        last->bytes += run.bytes;
    else if (signature->count < TYPE_RUN_LIMIT)
        signature->runs[signature->count++] = run;
    else
        signature->unknown = true;
}

static void read_basic(struct signature *signature, word handle, int64_t size)
{
    char name[NAME_LIMIT] = "";
    int length = 0;
    int64_t lb, extent = 0;
    checker.Type_get_name(handle, name, &length);
    checker.Type_get_true_extent_x(handle, &lb, &extent);
    unsigned family = family_named(name);
    uint32_t width = (uint32_t)size;
    snprintf(signature->first_basic.text, sizeof signature->first_basic.text, "%.40s", name);
    signature->dense = extent == size;
    signature->unknown = family == NO_FAMILY;
    signature->untyped = family == FAMILY_BYTE || family == NO_FAMILY;
    signature->padded = strstr(name, "LONG_DOUBLE") || (family == NO_FAMILY && size > 1);
    if (length > 8 && strcmp(name + length - 4, "_INT") == 0 && !strstr(name, "LONG_LONG")) {
        width -= sizeof(int); /* MPI_DOUBLE_INT and its like */
        add_run(signature, (struct type_run){family, width, width});
        add_run(signature, (struct type_run){FAMILY_SIGNED, sizeof(int), sizeof(int)});
    } else {
        add_run(signature, (struct type_run){family, name[4] == '2' ? width / 2 : width, width});
    }
}

/* Appends `bytes` of `part`, repeated. */
static void append(struct signature *whole, const struct signature *part, uint64_t bytes)
{
    whole->unknown |= part->unknown;
    whole->padded |= part->padded;
    whole->untyped |= part->untyped;
    if (!whole->first_basic.text[0])
        whole->first_basic = part->first_basic;
    for (size_t i = 0; bytes && part->count && !whole->unknown; i++) {
        struct type_run run = part->runs[i % part->count];
        run.bytes = part->count == 1 ? bytes : MIN(run.bytes, bytes);
        add_run(whole, run);
        bytes -= run.bytes;
    }
}

struct envelope {
    int integers, addresses, types;
    bool large; /* made with MPI_Count, which the older questions cannot ask about */
};

static struct envelope envelope_of(word handle)
{
    struct envelope envelope = {0};
    int combiner;
    int64_t counts[4] = {0};
    if (!checker.Type_get_envelope_c) {
        checker.Type_get_envelope(handle, &envelope.integers, &envelope.addresses, &envelope.types,
                                  &combiner);
        return envelope;
    }
    checker.Type_get_envelope_c(handle, counts, counts + 1, counts + 2, counts + 3, &combiner);
    return (struct envelope){(int)counts[0], (int)counts[1], (int)counts[3], counts[2] > 0};
}

static void read_signature(struct signature *signature, word handle, int depth);

static void read_members(struct signature *signature, const int *lengths, const void *members,
                         int count, int depth)
{
    struct signature *part = malloc(sizeof *part);
    signature->unknown = signature->padded = signature->untyped = !part;
    for (int i = 0; part && i < count; i++) {
        int64_t size = 0;
        mpi.Type_size_x(handle_at(members, i), &size);
        if (size <= 0 || lengths[i] <= 0)
            continue;
        read_signature(part, handle_at(members, i), depth + 1);
        append(signature, part, (uint64_t)size * (uint64_t)lengths[i]);
    }
    free(part);
}

/* Only a struct has several members. Every other type repeats its one member's signature. */
static void read_derived(struct signature *signature, word handle, struct envelope envelope,
                         int64_t size, int depth)
{
    int *integers = calloc((size_t)envelope.integers + 1, sizeof *integers);
    intptr_t *addresses = calloc((size_t)envelope.addresses + 1, sizeof *addresses);
    word *members = calloc((size_t)envelope.types, sizeof *members);
    if (integers && addresses && members &&
        checker.Type_get_contents(handle, envelope.integers, envelope.addresses, envelope.types,
                                  integers, addresses, members) == 0) {
        if (envelope.types > 1) {
            read_members(signature, integers + 1, members, envelope.types, depth);
        } else {
            int64_t lb, extent = 0, member_size = 0;
            read_signature(signature, handle_at(members, 0), depth + 1);
            checker.Type_get_extent_x(handle_at(members, 0), &lb, &extent);
            mpi.Type_size_x(handle_at(members, 0), &member_size);
            /* Contiguous, duplicated and resized types take at most one integer. */
            signature->dense &=
                envelope.integers <= 1 && (extent == member_size || size == member_size);
        }
        for (int i = 0; i < envelope.types; i++) {
            word member = handle_at(members, i);
            struct envelope inner = envelope_of(member);
            if (inner.types)
                checker.Type_free(&member);
        }
    }
    free(integers);
    free(addresses);
    free(members);
}

static void read_signature(struct signature *signature, word handle, int depth)
{
    struct envelope envelope = envelope_of(handle);
    int64_t size = 0;
    mpi.Type_size_x(handle, &size);
    signature->count = 0;
    signature->first_basic.text[0] = '\0';
    signature->dense = false;
    signature->unknown = signature->padded = signature->untyped = true;
    bool is_basic = !envelope.integers && !envelope.addresses && !envelope.types && !envelope.large;
    if (size > 0 && is_basic)
        read_basic(signature, handle, size);
    else if (size > 0 && envelope.types && !envelope.large && depth < DEPTH_LIMIT)
        read_derived(signature, handle, envelope, size, depth);
    signature->derived = !is_basic;
}

static bool learn(struct type *type)
{
    struct layout *layout = &type->layout;
    int64_t lb;
    layout->handle = type->object.handle;
    if (mpi.Type_size_x(layout->handle, &layout->size) != 0 ||
        checker.Type_get_extent_x(layout->handle, &lb, &layout->extent) != 0 ||
        checker.Type_get_true_extent_x(layout->handle, &layout->true_lb, &layout->true_extent) != 0)
        return false;
    struct signature signature;
    read_signature(&signature, layout->handle, 0);
    layout->dense = signature.dense;
    layout->padded = signature.padded;
    layout->untyped = signature.untyped;
    if (!signature.derived)
        type->name = signature.first_basic;
    else
        snprintf(type->name.text, sizeof type->name.text, "<%lld bytes of %.28s%s>",
                 (long long)layout->size,
                 signature.first_basic.text[0] ? signature.first_basic.text : "data",
                 signature.count > 1 ? ", ..." : "");

    size_t run_bytes = signature.unknown ? 0 : signature.count * sizeof *signature.runs;
    char *extra = malloc(run_bytes + sizeof type->name);
    if (!extra)
        return false;
    memcpy(extra, signature.runs, run_bytes);
    memcpy(extra + run_bytes, &type->name, sizeof type->name);
    type->runs = (struct type_run *)extra;
    type->run_count = run_bytes / sizeof *signature.runs;
    layout->serial = log_put_with((struct log_record){.kind = LOG_TYPE,
                                                      .tag = (int32_t)type->run_count,
                                                      .count = layout->size},
                                  extra, run_bytes + strlen(type->name.text) + 1);
    return true;
}

static void forget(word handle)
{
    struct type *type = (struct type *)objects_take(&types, handle);
    if (type)
        free(type->runs);
    free(type);
}

static struct type *add(word handle)
{
    struct type *type = calloc(1, sizeof *type);
    if (type)
        type->object.handle = handle;
    if (type && objects_add(&types, &type->object))
        return type;
    free(type);
    return NULL;
}

const struct type *type_argument(struct checked *call, unsigned index, word handle, bool used)
{
    struct type *type = (struct type *)objects_find(&types, handle);
    if (LIKELY(type && type->layout.serial))
        return type;
    if (!handle || handle == checker.type_null)
        refuse(call, index, "%s a null handle",
               call->prototype->kinds[index] == 'Y' ? "has" : "is");
    else if (used && type && type->uncommitted)
        refuse(call, index, "has not been committed with MPI_Type_commit");
    else if (used && (type || (type = add(handle))) && learn(type))
        return type;
    return NULL;
}

const struct type *type_of(const struct layout *layout)
{
    const struct type *type = (struct type *)objects_find(&types, layout->handle);
    return type && type->layout.serial == layout->serial ? type : NULL;
}

const char *type_known_name(word handle)
{
    const struct type *type = (struct type *)objects_find(&types, handle);
    return type && type->layout.serial ? type->name.text : NULL;
}

static void check_blocks(struct checked *call)
{
    int64_t count = count_argument(call->frame, 0);
    bool is_struct = call->prototype->variety == NEW_STRUCT;
    for (unsigned index = 1; count && index <= (is_struct ? 3 : 2); index++)
        if (!argument(call->frame, index))
            refuse(call, index, "is a null pointer");
    for (int64_t i = 0; i < count && !call->invalid; i++) {
        if (count_item(call, 1, i) < 0)
            refuse(call, 1, "is negative at index %lld", (long long)i);
        if (is_struct)
            type_argument(call, 3, handle_at(pointer_argument(call->frame, 3), i), false);
    }
}

void rule_new_type(struct checked *call)
{
    if (call->prototype->variety >= NEW_BLOCKS)
        check_blocks(call);
    if (!proceed(call))
        return;
    word handle = handle_at(pointer_argument(call->frame, last_index(call->frame, 0)), 0);
    forget(handle);
    struct type *type = add(handle);
    if (type) {
        origin_keep(&type->object.origin, call);
        type->uncommitted = call->prototype->variety != NEW_COMMITTED;
    }
}

void rule_type_commit(struct checked *call)
{
    word handle = handle_at(pointer_argument(call->frame, 0), 0);
    type_argument(call, 0, handle, false);
    struct type *type = (struct type *)objects_find(&types, handle);
    if (type)
        type->uncommitted = false;
}

void rule_type_free(struct checked *call)
{
    word handle = handle_at(pointer_argument(call->frame, 0), 0);
    type_argument(call, 0, handle, false);
    forget(handle);
}

void types_report_leaks(void)
{
    objects_report_leaks(&types, process.settings->check_max_datatypes ?: UINT64_MAX,
                         CHECK_DATATYPE_LEAK, "A datatype was never freed with MPI_Type_free.");
}

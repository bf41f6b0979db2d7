/* Collectives: what each rank gives and takes. Arguments that MPI ignores at a rank are never
 * looked at. */
#include "collector/check/collectives.h"

#include "collector/check/ongoing.h"

#include <stdlib.h>

static struct objects made_comms;

uint32_t collective_log(struct checked *call, int64_t agreed)
{
    const struct entry_point *entry = call->frame->entry;
    int root = index_of(call, 'r'), op = index_of(call, 'o');
    enum function_pattern pattern = function_table[entry->function].pattern;
    bool blocks = !(entry->form & (FORM_REQUEST | FORM_PERSISTENT)) && pattern != PATTERN_NONE &&
                  pattern != PATTERN_NEIGHBOURS;
    if (!call->comm)
        return 0;
    return log_put(
        call,
        (struct log_record){
            .kind = LOG_COLLECTIVE,
            .flags = blocks ? LOG_BLOCKS : 0,
            .comm = call->comm->id,
            .peer = root < 0 ? PEER_NONE : peer_of(int_argument(call->frame, (unsigned)root)),
            .tag = op < 0 ? 0 : (int32_t)reduction_of(handle_argument(call->frame, (unsigned)op)),
            .count = agreed});
}

/* One direction of a collective: a buffer, and the indices of the arguments that describe it. */
struct side {
    unsigned buffer, count, displacements, type; /* `displacements` is 0 unless counts vary */
    bool written;
    uint32_t first, blocks; /* the blocks that are used */
    int32_t peer;           /* unless each block has its own */
    bool per_peer;
    bool in_place; /* it describes data that the other side holds */
};

struct exchange {
    struct checked *call;
    struct ongoing *ongoing;
    uint32_t operation;
    bool hashes;
};

static struct side side_at(const struct checked *call, unsigned buffer, bool written)
{
    bool varies = call->prototype->kinds[buffer + 1] == 'K';
    return (struct side){.buffer = buffer,
                         .count = buffer + 1,
                         .displacements = varies ? buffer + 2 : 0,
                         .type = buffer + 2 + varies,
                         .written = written,
                         .blocks = 1,
                         .peer = PEER_ANY};
}

static bool has_counts(const struct checked *call, const struct side *side)
{
    return call->prototype->kinds[side->count] == 'K';
}

static bool describe_block(struct checked *call, const struct side *side, uint32_t block,
                           struct data *data, int64_t *offset)
{
    const struct frame *frame = call->frame;
    bool has_types = call->prototype->kinds[side->type] == 'Y';
    int64_t count = has_counts(call, side) ? count_item(call, side->count, block)
                                           : count_argument(frame, side->count);
    word type = !has_types ? handle_argument(frame, side->type)
                : count    ? handle_at(pointer_argument(frame, side->type), block)
                           : 0;
    if (!data_describe(call, data, side->count, count, side->type, type))
        return false;
    *offset = (side->displacements      ? count_item(call, side->displacements, block)
               : has_counts(call, side) ? 0
                                        : block * count) *
              (has_types ? 1 : data->type.extent);
    data->address = argument(frame, side->buffer) + (uintptr_t)*offset;
    return true;
}

/* The sum of its blocks' hashes, which moving them among ranks leaves as it is. */
static bool hash_side(struct checked *call, const struct side *side, uint64_t *sum)
{
    *sum = 0;
    for (uint32_t block = side->first; block < side->first + side->blocks; block++) {
        struct data data;
        int64_t offset;
        uint64_t hash;
        if (!describe_block(call, side, block, &data, &offset) ||
            !(side->written ? data_hash(&data, data_bytes(&data), &hash)
                            : data_hash_sent(call, &data, &hash)))
            return false;
        *sum += hash;
    }
    return true;
}

static bool check_side(struct exchange *exchange, const struct side *side)
{
    struct checked *call = exchange->call;
    const char *kinds = call->prototype->kinds;
    for (unsigned index = side->count; has_counts(call, side) && index <= side->type; index++)
        if (kinds[index] != 'y' && !argument(call->frame, index))
            return refuse(call, index, "is a null pointer");
    uint32_t pieces = has_counts(call, side) ? side->blocks : 1;
    for (uint32_t block = side->first; block < side->first + pieces; block++) {
        struct data data;
        int64_t offset;
        if (!describe_block(call, side, block, &data, &offset))
            return false;
        data.count *= has_counts(call, side) ? 1 : side->blocks;
        if (!side->in_place && !data_place(call, &data, side->buffer, offset, side->written))
            return false;
        if (pieces == 1 && !side->in_place)
            exchange->ongoing->loans[side->written].data = data;
    }
    return true;
}

static void log_side(struct exchange *exchange, const struct side *side)
{
    struct checked *call = exchange->call;
    struct log_record record = {.kind = side->written ? LOG_TAKES : LOG_GIVES,
                                .ref = exchange->operation,
                                .comm = call->comm->id};
    if (exchange->hashes && !side->written && hash_side(call, side, &record.hash))
        record.flags = LOG_HASHED;
    bool each = side->per_peer && has_counts(call, side);
    record.flags |= each ? LOG_ONE_OF_MANY : 0;
    for (uint32_t block = side->first; block < side->first + (each ? side->blocks : 1); block++) {
        struct data data;
        int64_t offset;
        describe_block(call, side, block, &data, &offset);
        record.peer = each ? (int32_t)block : side->peer;
        record.type = data.type.serial;
        record.count = data.count;
        log_put(call, record);
    }
}

static struct side for_each_peer(struct side side, uint32_t size)
{
    side.blocks = size;
    side.per_peer = true;
    return side;
}

static bool is_in_place(const struct checked *call, unsigned index)
{
    return argument(call->frame, index) == mpi.abi.in_place;
}

/* A side with no blocks is unused. */
static void find_moving_sides(const struct checked *call, int root, struct side sides[2])
{
    uint32_t rank = call->comm->rank, size = call->comm->size;
    int moves = call->prototype->variety;
    bool is_root = root == (int)rank;
    struct side *sent = &sides[SENDING], *taken = &sides[RECEIVING];
    *sent = side_at(call, 0, false);
    *taken = side_at(call, moves == MOVES_BROADCAST ? 0 : sent->type + 1, true);
    if (moves == MOVES_BROADCAST || moves == MOVES_SCATTER) {
        taken->peer = root;
        taken->blocks = !is_root || (moves == MOVES_SCATTER && !is_in_place(call, taken->buffer));
        *sent = moves == MOVES_SCATTER ? for_each_peer(*sent, size) : *sent;
        sent->blocks *= is_root;
        return;
    }
    *taken = for_each_peer(*taken, moves == MOVES_GATHER && !is_root ? 0 : size);
    if (is_in_place(call, 0) && taken->blocks) {
        *sent = *taken;
        sent->written = false;
        sent->in_place = true;
        sent->per_peer = moves == MOVES_ALLTOALL;
        sent->first = sent->per_peer ? 0 : rank;
        sent->blocks = sent->per_peer ? size : 1;
    } else if (moves == MOVES_ALLTOALL) {
        *sent = for_each_peer(*sent, size);
    }
    sent->peer = moves == MOVES_GATHER ? root : PEER_ANY;
}

static void find_reducing_sides(const struct checked *call, int root, struct side sides[2])
{
    uint32_t rank = call->comm->rank;
    int moves = call->prototype->variety;
    struct side *sent = &sides[SENDING], *taken = &sides[RECEIVING];
    *sent = (struct side){.count = 2, .type = 3, .blocks = 1, .peer = PEER_ANY};
    *taken = *sent;
    taken->buffer = 1;
    taken->written = true;
    if (moves == MOVES_REDUCE) {
        sent->peer = root;
        taken->blocks = root == (int)rank;
    } else if (moves == MOVES_REDUCE_SCATTER) {
        *sent = for_each_peer(*sent, call->comm->size);
        taken->first = has_counts(call, taken) ? rank : 0;
    }
    sent->in_place = is_in_place(call, 0) && taken->blocks;
    taken->in_place = moves == MOVES_EXSCAN && !rank;
}

static bool check_reduction(struct checked *call)
{
    int index = index_of(call, 'o');
    word op = index < 0 ? 0 : handle_argument(call->frame, (unsigned)index);
    if (index >= 0 && (!op || op == checker.op_null))
        return refuse(call, (unsigned)index, "is a null handle");
    if (index >= 0 &&
        (reduction_of(op) == REDUCTION_REPLACE || reduction_of(op) == REDUCTION_NO_OP))
        return refuse(call, (unsigned)index, "is an operator for one-sided calls only");
    return true;
}

/* Some MPIs let these through. */
static void check_operand(struct checked *call, const struct data *data)
{
    enum reduction op = reduction_of(handle_argument(call->frame, (unsigned)index_of(call, 'o')));
    const struct type *type =
        op >= REDUCTION_LAND && op <= REDUCTION_BXOR ? type_of(&data->type) : NULL;
    if (type && type->run_count == 1 && type->runs[0].family == FAMILY_REAL &&
        !checker.errors_handled)
        report(call, (struct problem){.check = CHECK_CALL_FAILED, .severity = SEVERITY_ERROR},
               "%s is not defined for floating-point numbers.", reduction_name(op));
}

static void log_arrival(struct exchange *exchange, const struct side *taken)
{
    struct log_record record = {.kind = LOG_DONE, .flags = LOG_HASHED, .ref = exchange->operation};
    if (hash_side(exchange->call, taken, &record.hash))
        log_put(exchange->call, record);
}

/* A request's wait is logged as that of its sending side. */
static void follow(struct checked *call, struct ongoing *ongoing, uint32_t operation)
{
    struct loan *sent = &ongoing->loans[SENDING];
    if (call->frame->entry->form & FORM_REQUEST) {
        ongoing->operations[SENDING] = operation;
        sent->hashed = data_hash(&sent->data, data_bytes(&sent->data), &sent->hash);
    }
    ongoing_proceed(call, ongoing);
}

void rule_collective(struct checked *call)
{
    if (!check_reduction(call))
        return;
    if (!call->comm || call->comm->remote_size) {
        rule_management(call);
        return;
    }
    bool reduces = call->prototype->variety >= MOVES_REDUCE;
    bool blocks = !(call->frame->entry->form & (FORM_REQUEST | FORM_PERSISTENT));
    struct ongoing own;
    struct exchange exchange = {call, ongoing_create(call, &own), 0,
                                blocks && (!reduces || checker.under_valgrind)};
    int root = index_of(call, 'r');
    struct side sides[2];
    if (!exchange.ongoing)
        return;
    (reduces ? find_reducing_sides : find_moving_sides)(
        call, root < 0 ? -1 : int_argument(call->frame, (unsigned)root), sides);
    for (int side = 0; side < 2; side++) {
        if (sides[side].blocks && !check_side(&exchange, &sides[side])) {
            ongoing_drop(call, exchange.ongoing);
            return;
        }
    }
    data_check_apart(call, &exchange.ongoing->loans[SENDING].data,
                     &exchange.ongoing->loans[RECEIVING].data);
    if (reduces)
        check_operand(call, &exchange.ongoing->loans[SENDING].data);
    exchange.hashes &= !(reduces && (sides[SENDING].in_place || has_counts(call, sides)));
    exchange.operation = collective_log(call, 0);
    for (int side = 0; side < 2; side++)
        if (sides[side].blocks)
            log_side(&exchange, &sides[side]);
    follow(call, exchange.ongoing, exchange.operation);
    if (exchange.hashes && !reduces && succeeded(call->result) && sides[RECEIVING].blocks &&
        checking(CHECK_COLLECTIVE_CORRUPTED))
        log_arrival(&exchange, &sides[RECEIVING]);
}

/* Of a Cartesian grid, the number of dimensions and a hash of their sizes and periods. */
static int64_t agreed_value(const struct checked *call)
{
    const int *sizes = pointer_argument(call->frame, 2),
              *periods = pointer_argument(call->frame, 3);
    uint64_t hash = 0;
    if (call->frame->entry->function != FUNCTION_Cart_create || !sizes || !periods)
        return 0;
    for (int i = 0; i < int_argument(call->frame, 1); i++)
        hash = hash_mix(hash, (uint64_t)sizes[i] << 1 | (periods[i] != 0));
    return (int64_t)hash;
}

static void note_new_comm(struct checked *call)
{
    word handle = handle_at(pointer_argument(call->frame, last_index(call->frame, 0)), 0);
    struct object *made = handle == mpi.abi.comm_null ? NULL : malloc(sizeof *made);
    if (!made)
        return;
    made->handle = handle;
    origin_keep(&made->origin, call);
    if (!objects_add(&made_comms, made))
        free(made);
}

void rule_management(struct checked *call)
{
    struct ongoing own, *ongoing = ongoing_create(call, &own);
    if (!ongoing)
        return;
    follow(call, ongoing, collective_log(call, agreed_value(call)));
    if (call->prototype->rule == rule_management && call->prototype->variety &&
        succeeded(call->result))
        note_new_comm(call);
}

void rule_comm_free(struct checked *call)
{
    word handle = handle_at(pointer_argument(call->frame, 0), 0);
    if (!handle || handle == mpi.abi.comm_null || handle == mpi.abi.comm_world ||
        handle == mpi.abi.comm_self) {
        refuse(call, 0, "points to a null or predefined communicator");
        return;
    }
    struct comm *comm = comm_find(&(struct call){.thread = call->thread}, SPACE_COMM, handle);
    uint32_t id = comm == &unknown_comm ? 0 : comm->id;
    free(objects_take(&made_comms, handle));
    /* Afterwards, since the program's attribute callbacks may still use it. */
    if (proceed(call) && id)
        log_put(call, (struct log_record){.kind = LOG_COLLECTIVE, .comm = id, .peer = PEER_NONE});
}

void comms_report_leaks(void)
{
    objects_report_leaks(&made_comms, process.settings->check_max_communicators ?: UINT64_MAX,
                         CHECK_COMM_LEAK, "A communicator was never freed with MPI_Comm_free.");
}

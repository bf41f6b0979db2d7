/* Compares the nth collective of each member of a communicator with that of the others. */
#include "summarizer/checks/checks.h"

struct sequence {
    struct step **items;
    size_t count, capacity;
};

/* What one rank gives, or takes: one share for all peers, or one for each. */
struct shares {
    const struct step *first;
    size_t count;
};

struct party {
    struct step *call;
    struct shares gives, takes;
};

static bool is_free(const struct checks *checks, const struct step *call)
{
    enum function_id function = step_function(checks, call);
    return function == FUNCTION_Comm_free || function == FUNCTION_Comm_disconnect;
}

/* MPI_Bcast_c is MPI_Bcast. */
static bool is_same_operation(enum function_id a, enum function_id b)
{
    const char *first = function_table[MIN(a, b)].name, *second = function_table[MAX(a, b)].name;
    return a == b || !a || !b ||
           (strncmp(first, second, strlen(first)) == 0 &&
            strcmp(second + strlen(first), "_c") == 0);
}

/* False if the two are not even the same operation. */
static bool compare_calls(struct checks *checks, const struct step *a, const struct step *b,
                          bool is_inter, bool *agree)
{
    enum function_id first = step_function(checks, a), second = step_function(checks, b);
    if (!is_same_operation(first, second)) {
        bool frees = is_free(checks, a) || is_free(checks, b);
        ERROR_BETWEEN(checks, frees ? CHECK_COMM_FREE : CHECK_COLLECTIVE_OPERATION,
                      frees ? SEVERITY_WARNING : SEVERITY_ERROR, a, b,
                      "One rank calls %s where another calls %s.", function_table[first].name,
                      function_table[second].name);
        return false;
    }
    if (!is_inter && a->asked_rank != b->asked_rank)
        ERROR_BETWEEN(checks, CHECK_COLLECTIVE_ROOT, SEVERITY_ERROR, a, b,
                      "The ranks name different roots, %d and %d.", a->asked_rank, b->asked_rank);
    else if (!is_inter && a->record.tag != b->record.tag)
        ERROR_BETWEEN(checks, CHECK_COLLECTIVE_REDUCTION, SEVERITY_ERROR, a, b,
                      "One rank reduces with %s and another with %s.",
                      reduction_name((unsigned)a->record.tag),
                      reduction_name((unsigned)b->record.tag));
    else if (a->record.count != b->record.count)
        ERROR_BETWEEN(checks, CHECK_COLLECTIVE_PARAMETER, SEVERITY_ERROR, a, b,
                      "The ranks differ in %s.",
                      first == FUNCTION_Win_fence ? "MPI_MODE_NOPRECEDE or MPI_MODE_NOSUCCEED"
                                                  : "the grid's dimensions or periods");
    else
        return true;
    *agree = false;
    return true;
}

/* They follow their collective, with at most new types and findings in between. */
static struct party party_of(const struct checks *checks, struct step *call)
{
    const struct log *log = &checks->logs[call->process];
    struct party party = {.call = call};
    for (const struct step *step = call + 1; step < log->steps.items + log->steps.count; step++) {
        unsigned kind = step->record.kind;
        if (kind < LOG_SEND)
            continue;
        if ((kind != LOG_GIVES && kind != LOG_TAKES) || step->record.ref != call->record.serial)
            break;
        struct shares *shares = kind == LOG_GIVES ? &party.gives : &party.takes;
        shares->first = shares->first ?: step;
        shares->count += step == shares->first + shares->count;
    }
    return party;
}

static const struct step *share_for(struct shares shares, size_t rank)
{
    if (step_has(shares.first, LOG_ONE_OF_MANY))
        return rank < shares.count ? shares.first + rank : NULL;
    return shares.first && (shares.first->asked_rank == PEER_ANY ||
                            (size_t)shares.first->asked_rank == rank)
               ? shares.first
               : NULL;
}

static bool compare_shares(struct checks *checks, const struct step *given,
                           const struct step *taken)
{
    uint64_t sent, expected;
    if (!given || !taken || (!step_bytes(checks, given, &sent) && given->record.count) ||
        (!step_bytes(checks, taken, &expected) && taken->record.count))
        return true;
    char *difference = types_difference(checks, given, taken, MIN(sent, expected));
    if (difference)
        ERROR_BETWEEN(checks, CHECK_COLLECTIVE_TYPE, SEVERITY_ERROR, given, taken, "%s",
                      difference);
    else if (sent != expected)
        ERROR_BETWEEN(checks, CHECK_COLLECTIVE_SIZE, SEVERITY_ERROR, given, taken,
                      "%llu bytes are sent where %llu are expected.", (unsigned long long)sent,
                      (unsigned long long)expected);
    bool agree = !difference && sent == expected;
    free(difference);
    return agree;
}

/* A share for all peers alike is compared with one rank's, and the others' with that. */
static bool compare_data(struct checks *checks, const struct party *parties, size_t size,
                         size_t first)
{
    bool agree = true;
    for (size_t rank = 0; agree && rank < size; rank++) {
        const struct party *own = &parties[rank];
        for (size_t i = 0; i < own->gives.count; i++) {
            const struct step *given = own->gives.first + i;
            size_t peer = given->asked_rank < 0 ? first : (size_t)given->asked_rank;
            agree &=
                peer >= size || compare_shares(checks, given, share_for(parties[peer].takes, rank));
        }
        for (size_t i = 0; agree && i < own->takes.count; i++) {
            const struct step *taken = own->takes.first + i;
            size_t peer = taken->asked_rank < 0 ? first : (size_t)taken->asked_rank;
            agree &=
                peer >= size || compare_shares(checks, share_for(parties[peer].gives, rank), taken);
        }
    }
    return agree;
}

/* Hashes of blocks add up. Either each rank gets all that was given, or all together do. */
static void compare_payloads(struct checks *checks, const struct party *parties, size_t size)
{
    uint64_t given = 0, taken = 0;
    const struct step *giver = NULL, *taker = NULL;
    for (const struct party *party = parties; party < parties + size; party++) {
        if (!party->call || (party->gives.first && !step_has(party->gives.first, LOG_HASHED)) ||
            (party->takes.first && !step_has(party->call->done, LOG_HASHED)))
            return;
        given += party->gives.first ? party->gives.first->record.hash : 0;
        taken += party->takes.first ? party->call->done->record.hash : 0;
        giver = giver ?: party->gives.first;
        taker = party->takes.first ?: taker;
    }
    const char *name = function_table[step_function(checks, parties->call)].name;
    bool is_copied = strstr(name, "Bcast") || strstr(name, "Allgather");
    bool is_scattered_in_place =
        strstr(name, "Scatter") && giver &&
        !party_of(checks, step_at(checks, giver->process, giver->record.ref)).takes.first;
    const struct step *wrong =
        !is_copied && !is_scattered_in_place && given != taken ? taker : NULL;
    for (const struct party *party = parties; is_copied && party < parties + size; party++)
        if (party->takes.first && party->call->done->record.hash != given)
            wrong = party->takes.first;
    if (wrong && giver && step_function(checks, parties->call))
        ERROR_BETWEEN(checks, CHECK_COLLECTIVE_CORRUPTED, SEVERITY_ERROR, giver, wrong,
                      "The data that arrived is not what was sent: a buffer was changed while MPI "
                      "owned it, or the network is at fault.");
}

static void check_absence(struct checks *checks, const struct step *call, int32_t absent)
{
    bool frees = is_free(checks, call);
    struct error *error =
        error_add(checks, frees ? CHECK_COMM_FREE : CHECK_COLLECTIVE_OPERATION,
                  frees ? SEVERITY_WARNING : SEVERITY_ERROR, &call, 1,
                  "Rank %s reached MPI_Finalize without making this collective call.",
                  rank_name(checks->trace, absent).text);
    if (error)
        error_add_process(checks, error, absent);
}

static void hold_meeting(struct checks *checks, const struct party *parties, size_t size)
{
    struct meeting *meeting = allocate(1, sizeof *meeting + size * sizeof(struct step *));
    *ARRAY_ADD(checks->allocations) = meeting;
    meeting->size = (uint32_t)size;
    for (size_t rank = 0; rank < size; rank++)
        (meeting->calls[rank] = parties[rank].call)->meeting = meeting;
}

/* False if later collectives cannot be told apart any more. */
static bool check_round(struct checks *checks, const struct trace_comm *comm, struct party *parties)
{
    size_t size = comm->size + comm->remote_size, first = 0, present = 0;
    bool agree = true;
    while (first < size && !parties[first].call)
        first++;
    for (size_t rank = 0; first < size && rank < size; rank++) {
        int32_t process = comm->members[rank];
        if (parties[rank].call) {
            present++;
            if (!compare_calls(checks, parties[first].call, parties[rank].call, comm->remote_size,
                               &agree))
                return false;
        } else if (process >= 0 && checks->logs[process].whole && !checks->logs[process].cut) {
            check_absence(checks, parties[first].call, process);
            return false;
        }
    }
    if (present && agree && compare_data(checks, parties, size, first))
        compare_payloads(checks, parties, size);
    if (present == size && !comm->remote_size && size > 1)
        hold_meeting(checks, parties, size);
    return present;
}

static void check_comm(struct checks *checks, const struct trace_comm *comm, struct sequence calls)
{
    size_t size = comm->size + comm->remote_size;
    struct party *parties = allocate(size, sizeof *parties);
    size_t *next = allocate(size, sizeof *next);
    struct map starts = {0}; /* each process's calls lie together, in order */
    for (size_t i = calls.count; i--;)
        map_put(&starts, (uint64_t)calls.items[i]->process, i + 1);
    for (size_t rank = 0; rank < size; rank++)
        next[rank] = map_get(&starts, (uint64_t)comm->members[rank]) - 1;
    do {
        for (size_t rank = 0; rank < size; rank++) {
            bool has_more =
                next[rank] < calls.count && calls.items[next[rank]]->process == comm->members[rank];
            parties[rank] =
                has_more ? party_of(checks, calls.items[next[rank]++]) : (struct party){0};
        }
    } while (check_round(checks, comm, parties));
    map_free(&starts);
    free(next);
    free(parties);
}

void check_collectives(struct checks *checks)
{
    const struct trace *trace = checks->trace;
    struct sequence *sequences = allocate(trace->comms.count, sizeof *sequences);
    for (size_t process = 0; process < trace->processes.count; process++)
        ARRAY_EACH (step, checks->logs[process].steps)
            if (step->record.kind == LOG_COLLECTIVE && step->record.comm)
                *ARRAY_ADD(sequences[step->record.comm]) = step;
    for (size_t comm = 0; comm < trace->comms.count; comm++) {
        if (sequences[comm].count)
            check_comm(checks, &trace->comms.items[comm], sequences[comm]);
        free(sequences[comm].items);
    }
    free(sequences);
}

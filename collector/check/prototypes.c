/* The parameters of the calls that have any to check, and the rule for each. A row also serves the
 * call's non-blocking, persistent and large-count forms. A parameter is NAME:KIND, with these
 * kinds:
 *
 *   checked at once   c communicator   w window       d destination   s source      r root
 *                     g tag to send    G tag to take  o operator      t datatype    S status
 *                     n count >= 0     N int >= 0     A address >= 0  u unit > 0    p pointer
 *   left to the rule  b buffer         k count        K counts        y datatype    Y datatypes
 *   only shown        i int            a address-sized int            x pointer */
#include "collector/check/check.h"

#include <stdio.h>

#define DATA "buf:b count:k datatype:y "
#define SENT "sendbuf:b sendcount:k sendtype:y "
#define RECEIVED "recvbuf:b recvcount:k recvtype:y "
#define SENT_V "sendbuf:b sendcounts:K sdispls:x sendtype:y "
#define RECEIVED_V "recvbuf:b recvcounts:K rdispls:x recvtype:y "
#define REDUCED "sendbuf:b recvbuf:b count:k datatype:y op:o "
#define ORIGIN "origin_addr:b origin_count:k origin_datatype:y "
#define TARGET "target_rank:d target_disp:a target_count:k target_datatype:y "
#define DERIVED "oldtype:t newtype:p"
#define REQUESTS "count:N array_of_requests:x "

// clang-format off
static const struct row {
    const char *names;
    rule *rule;
    int variety;
    const char *parameters;
} rows[] = {
    {"Init Init_thread Session_init", rule_init, 0, NULL},
    {"Finalize", rule_finalize, 0, ""},
    {"Comm_set_errhandler Errhandler_set", rule_set_errhandler, 0, "comm:c errhandler:x"},
    {"Win_set_errhandler", rule_set_errhandler, 0, "win:w errhandler:x"},

    {"Send Bsend Ssend Rsend", rule_send, 0, DATA "dest:d tag:g comm:c"},
    {"Recv", rule_receive, 0, DATA "source:s tag:G comm:c status:S"},
    {"Sendrecv", rule_exchange, 0, SENT "dest:d sendtag:g " RECEIVED "source:s recvtag:G comm:c status:S"},
    {"Sendrecv_replace", rule_exchange, 1, DATA "dest:d sendtag:g source:s recvtag:G comm:c status:S"},
    {"Probe", rule_probe, 0, "source:s tag:G comm:c status:S"},
    {"Iprobe", rule_probe, 0, "source:s tag:G comm:c flag:p status:S"},
    {"Mprobe", rule_probe, 1, "source:s tag:G comm:c message:p status:S"},
    {"Improbe", rule_probe, 1, "source:s tag:G comm:c flag:p message:p status:S"},
    {"Mrecv", rule_matched_receive, 0, DATA "message:p status:S"},
    {"Buffer_attach", rule_buffer_attach, BUFFER_ATTACH, "buffer:x size:k"},
    {"Buffer_detach", rule_buffer_attach, BUFFER_DETACH, "buffer_addr:p size:p"},
    {"Comm_attach_buffer Session_attach_buffer", rule_buffer_attach, BUFFER_ELSEWHERE, NULL},

    {"Start", rule_start, COMPLETE_ONE, "request:p"},
    {"Startall", rule_start, COMPLETE_ALL, REQUESTS},
    {"Wait", rule_complete, COMPLETE_ONE, "request:p status:S"},
    {"Test", rule_complete, COMPLETE_ONE, "request:p flag:p status:S"},
    {"Waitall", rule_complete, COMPLETE_ALL, REQUESTS "array_of_statuses:x"},
    {"Testall", rule_complete, COMPLETE_ALL, REQUESTS "flag:p array_of_statuses:x"},
    {"Waitany", rule_complete, COMPLETE_ANY, REQUESTS "index:p status:S"},
    {"Testany", rule_complete, COMPLETE_ANY, REQUESTS "index:p flag:p status:S"},
    {"Waitsome Testsome", rule_complete, COMPLETE_SOME, REQUESTS "outcount:p array_of_indices:x array_of_statuses:x"},
    {"Request_free", rule_request_free, 0, "request:p"},
    {"Cancel", rule_cancel, 0, "request:p"},
    {"Request_get_status", rule_get_status, COMPLETE_ONE, "request:x flag:p status:S"},
    {"Request_get_status_all Request_get_status_any Request_get_status_some", rule_get_status, COMPLETE_ANY, NULL},

    {"Bcast", rule_collective, MOVES_BROADCAST, "buffer:b count:k datatype:y root:r comm:c"},
    {"Gather", rule_collective, MOVES_GATHER, SENT RECEIVED "root:r comm:c"},
    {"Gatherv", rule_collective, MOVES_GATHER, SENT RECEIVED_V "root:r comm:c"},
    {"Scatter", rule_collective, MOVES_SCATTER, SENT RECEIVED "root:r comm:c"},
    {"Scatterv", rule_collective, MOVES_SCATTER, SENT_V RECEIVED "root:r comm:c"},
    {"Allgather", rule_collective, MOVES_ALLGATHER, SENT RECEIVED "comm:c"},
    {"Allgatherv", rule_collective, MOVES_ALLGATHER, SENT RECEIVED_V "comm:c"},
    {"Alltoall", rule_collective, MOVES_ALLTOALL, SENT RECEIVED "comm:c"},
    {"Alltoallv", rule_collective, MOVES_ALLTOALL, SENT_V RECEIVED_V "comm:c"},
    {"Alltoallw", rule_collective, MOVES_ALLTOALL, "sendbuf:b sendcounts:K sdispls:x sendtypes:Y recvbuf:b recvcounts:K rdispls:x recvtypes:Y comm:c"},
    {"Reduce", rule_collective, MOVES_REDUCE, REDUCED "root:r comm:c"},
    {"Allreduce Scan", rule_collective, MOVES_ALLREDUCE, REDUCED "comm:c"},
    {"Exscan", rule_collective, MOVES_EXSCAN, REDUCED "comm:c"},
    {"Reduce_scatter_block", rule_collective, MOVES_REDUCE_SCATTER, REDUCED "comm:c"},
    {"Reduce_scatter", rule_collective, MOVES_REDUCE_SCATTER, "sendbuf:b recvbuf:b recvcounts:K datatype:y op:o comm:c"},
    {"Barrier", rule_management, 0, "comm:c"},
    {"Neighbor_allgather Neighbor_alltoall", rule_management, 0, SENT RECEIVED "comm:c"},
    {"Neighbor_allgatherv", rule_management, 0, SENT RECEIVED_V "comm:c"},
    {"Neighbor_alltoallv", rule_management, 0, SENT_V RECEIVED_V "comm:c"},

    {"Comm_rank", NULL, 0, "comm:c rank:p"},
    {"Comm_size Comm_remote_size", NULL, 0, "comm:c size:p"},
    {"Comm_dup", rule_management, 1, "comm:c newcomm:p"},
    {"Comm_dup_with_info", rule_management, 1, "comm:c info:x newcomm:p"},
    {"Comm_split", rule_management, 1, "comm:c color:i key:i newcomm:p"},
    {"Comm_split_type", rule_management, 1, "comm:c split_type:i key:i info:x newcomm:p"},
    {"Comm_create", rule_management, 1, "comm:c group:x newcomm:p"},
    {"Cart_create", rule_management, 1, "comm_old:c ndims:N dims:x periods:x reorder:i comm_cart:p"},
    {"Cart_sub", rule_management, 1, "comm:c remain_dims:x newcomm:p"},
    {"Graph_create", rule_management, 1, "comm_old:c nnodes:N index:x edges:x reorder:i comm_graph:p"},
    {"Intercomm_create", rule_management, 1, "local_comm:c local_leader:r peer_comm:x remote_leader:i tag:i newintercomm:p"},
    {"Intercomm_merge", rule_management, 1, "intercomm:c high:i newintracomm:p"},
    {"Comm_free Comm_disconnect", rule_comm_free, 0, "comm:p"},

    {"Type_contiguous", rule_new_type, NEW_PLAIN, "count:n " DERIVED},
    {"Type_vector", rule_new_type, NEW_PLAIN, "count:n blocklength:n stride:k " DERIVED},
    {"Type_create_hvector Type_hvector", rule_new_type, NEW_PLAIN, "count:n blocklength:n stride:a " DERIVED},
    {"Type_indexed Type_create_hindexed Type_hindexed", rule_new_type, NEW_BLOCKS, "count:n array_of_blocklengths:K array_of_displacements:x " DERIVED},
    {"Type_create_indexed_block Type_create_hindexed_block", rule_new_type, NEW_PLAIN, "count:n blocklength:n array_of_displacements:x " DERIVED},
    {"Type_create_struct Type_struct", rule_new_type, NEW_STRUCT, "count:n array_of_blocklengths:K array_of_displacements:x array_of_types:Y newtype:p"},
    {"Type_create_subarray", rule_new_type, NEW_PLAIN, "ndims:N array_of_sizes:x array_of_subsizes:x array_of_starts:x order:i " DERIVED},
    {"Type_create_darray", rule_new_type, NEW_PLAIN, "size:N rank:N ndims:N array_of_gsizes:x array_of_distribs:x array_of_dargs:x array_of_psizes:x order:i " DERIVED},
    {"Type_create_resized", rule_new_type, NEW_PLAIN, "oldtype:t lb:a extent:a newtype:p"},
    {"Type_dup", rule_new_type, NEW_COMMITTED, DERIVED},
    {"Type_commit", rule_type_commit, 0, "datatype:p"},
    {"Type_free", rule_type_free, 0, "datatype:p"},

    {"Win_create", rule_new_window, 1, "base:b size:A disp_unit:u info:x comm:c win:p"},
    {"Win_allocate Win_allocate_shared", rule_new_window, 0, "size:A disp_unit:u info:x comm:c baseptr:p win:p"},
    {"Win_create_dynamic", rule_new_window, -1, "info:x comm:c win:p"},
    {"Win_free", rule_window_free, 0, "win:p"},
    {"Put", rule_access, ACCESS_PUT, ORIGIN TARGET "win:w"},
    {"Get", rule_access, ACCESS_GET, ORIGIN TARGET "win:w"},
    {"Accumulate", rule_access, ACCESS_PUT, ORIGIN TARGET "op:o win:w"},
    {"Get_accumulate", rule_access, ACCESS_FETCH, ORIGIN "result_addr:b result_count:k result_datatype:y " TARGET "op:o win:w"},
    {"Fetch_and_op", rule_access, ACCESS_ATOMIC, "origin_addr:b result_addr:b datatype:t target_rank:d target_disp:a op:o win:w"},
    {"Compare_and_swap", rule_access, ACCESS_ATOMIC, "origin_addr:b compare_addr:b result_addr:b datatype:t target_rank:d target_disp:a win:w"},
    {"Win_fence Win_lock_all", rule_synchronise, 0, "assert:i win:w"},
    {"Win_lock", rule_synchronise, 0, "lock_type:i rank:d assert:i win:w"},
    {"Win_unlock Win_flush Win_flush_local", rule_synchronise, 0, "rank:d win:w"},
    {"Win_start Win_post", rule_synchronise, 0, "group:x assert:i win:w"},
    {"Win_unlock_all Win_flush_all Win_flush_local_all Win_complete Win_wait", rule_synchronise, 0, "win:w"},
    {"Win_test", rule_synchronise, 0, "win:w flag:p"},
};
// clang-format on

static const struct row *row_named(const char *name, size_t length)
{
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
        for (const char *at = row->names; *at; at += strcspn(at, " "), at += *at == ' ')
            if (strcspn(at, " ") == length && strncasecmp(at, name, length) == 0)
                return row;
    return NULL;
}

static const struct row *row_of(const struct entry_point *entry)
{
    const char *name = function_table[entry->function].name + strlen("MPI_");
    size_t length = strlen(name) - (entry->form & FORM_LARGE ? strlen("_c") : 0);
    if (entry->form & FORM_PERSISTENT)
        return row_named(name, length - strlen("_init"));
    return entry->form & FORM_REQUEST ? row_named(name + 1, length - 1) : row_named(name, length);
}

void prototype_fill(struct prototype *prototype, const struct entry_point *entry)
{
    const struct row *row = row_of(entry);
    bool has_request = entry->form & (FORM_REQUEST | FORM_PERSISTENT);
    memset(prototype->kinds, 'x', entry->arity);
    prototype->rule = row ? row->rule : has_request ? rule_other_request : NULL;
    prototype->variety = row ? row->variety : 0;
    prototype->parameters = row ? row->parameters : NULL;
    char *kind = prototype->kinds;
    for (const char *at = prototype->parameters; at && (at = strchr(at, ':'));)
        *kind++ = *++at;
    if (has_request)
        prototype->kinds[entry->arity - 1] = 'p';
}

#include "tests/analysis/model_job.h"

enum { MESSAGE_TAG, LEFTWARDS_TAG, RIGHTWARDS_TAG };

void model_start(struct model_job *model, const char *folder)
{
    size_t ranks = model->job.ranks;
    job_start(&model->job, folder);
    model->now = allocate(ranks, sizeof(int64_t));
    model->ideal = allocate(ranks, sizeof(int64_t));
    model->numbers = allocate(ranks * ranks, sizeof(uint32_t));
    model->requests = allocate(ranks, sizeof(uint32_t));
}

void model_finish(struct model_job *model)
{
    job_finish(&model->job, model->now);
}

void model_free(struct model_job *model)
{
    free(model->now);
    free(model->ideal);
    free(model->numbers);
    free(model->requests);
}

void model_compute(struct model_job *model, unsigned rank, int64_t ns)
{
    model->now[rank] += ns;
    model->ideal[rank] += ns;
}

static void call(struct model_job *model, unsigned rank, enum function_id function, unsigned line,
                 int64_t end, struct record record)
{
    record.begin = (uint64_t)model->now[rank];
    record.end = (uint64_t)end;
    record.comm = record.kind == EVENT_DONE ? 0 : JOB_WORLD;
    record.number = model->leaves_unnumbered ? UNNUMBERED : record.number;
    job_call(&model->job, rank, function, line, record);
}

void model_send(struct model_job *model, enum function_id function, unsigned line, unsigned from,
                unsigned to)
{
    int64_t sent = model->now[from], posted = model->now[to];
    int64_t received = MAX(sent + model->latency, posted + MODEL_CALL_NS);
    int64_t send_end =
        function == FUNCTION_Ssend ? received + model->latency : sent + MODEL_CALL_NS;
    uint32_t number = ++model->numbers[from * model->job.ranks + to];
    call(model, from, function, line, send_end,
         (struct record){.kind = EVENT_SEND, .peer = (int32_t)to, .number = number, .bytes = 8});
    call(model, to, FUNCTION_Recv, line + 1, received,
         (struct record){.kind = EVENT_RECV, .peer = (int32_t)from, .number = number, .bytes = 8});
    model->wait_ns[WAIT_LATE_SENDER] += MAX(sent - posted, 0);
    int64_t ideal = MAX(model->ideal[from], model->ideal[to]);
    if (function == FUNCTION_Ssend && posted > sent) {
        model->wait_ns[WAIT_LATE_RECEIVER] += posted - sent;
        model->ideal[from] = ideal;
    }
    model->ideal[to] = ideal;
    model->now[from] = send_end;
    model->now[to] = received;
    model->messages++;
}

static struct record halo_record(const struct model_job *model, unsigned rank, enum event_kind kind,
                                 bool left)
{
    unsigned ranks = model->job.ranks;
    bool sends = kind == EVENT_SEND || kind == EVENT_DONE;
    struct record record = {.kind = kind, .request = model->requests[rank] + 1 + 2 * sends + left};
    if (kind == EVENT_DONE)
        return record;
    record.peer = (int32_t)((rank + (left ? ranks - 1 : 1)) % ranks);
    record.tag = left == sends ? LEFTWARDS_TAG : RIGHTWARDS_TAG;
    record.number = kind == EVENT_RECV_POST ? 0 : model->halos;
    record.bytes = kind == EVENT_RECV_POST ? 0 : 4096;
    return record;
}

void model_halo(struct model_job *model)
{
    unsigned ranks = model->job.ranks;
    int64_t *ready = allocate(2 * (size_t)ranks, sizeof(int64_t)), *ideal = ready + ranks;
    model->halos++;
    for (unsigned rank = 0; rank < ranks; rank++) {
        for (unsigned i = 0; i < 4; i++) {
            call(model, rank, i < 2 ? FUNCTION_Irecv : FUNCTION_Isend, HALO_LINE + i / 2,
                 model->now[rank] + MODEL_CALL_NS,
                 halo_record(model, rank, i < 2 ? EVENT_RECV_POST : EVENT_SEND, i % 2));
            model->now[rank] += MODEL_CALL_NS;
        }
        ready[rank] = model->now[rank];
        ideal[rank] = model->ideal[rank];
    }
    for (unsigned rank = 0; rank < ranks; rank++) {
        unsigned left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
        int64_t sent =
            MAX(ready[left] - MODEL_CALL_NS - MODEL_CALL_NS, ready[right] - MODEL_CALL_NS);
        int64_t end = MAX(sent + model->latency, ready[rank] + MODEL_CALL_NS);
        for (unsigned i = 0; i < 4; i++) {
            struct record record = halo_record(model, rank, i < 2 ? EVENT_RECV : EVENT_DONE, i % 2);
            record.flags = i ? EVENT_CONTINUES : 0;
            call(model, rank, FUNCTION_Waitall, HALO_LINE + 2, end, record);
        }
        model->wait_ns[WAIT_LATE_SENDER] += MAX(sent - ready[rank], 0);
        model->ideal[rank] = MAX(ideal[rank], MAX(ideal[left], ideal[right]));
        model->now[rank] = end;
        model->requests[rank] += 4;
        model->messages += 2;
    }
    free(ready);
}

void model_collective(struct model_job *model, enum function_id function, unsigned line,
                      unsigned root)
{
    unsigned ranks = model->job.ranks;
    enum wait_kind kind = function == FUNCTION_Barrier  ? WAIT_BARRIER
                          : function == FUNCTION_Bcast  ? WAIT_LATE_BROADCAST
                          : function == FUNCTION_Reduce ? WAIT_EARLY_REDUCE
                          : function == FUNCTION_Scan   ? WAIT_EARLY_SCAN
                                                        : WAIT_N_TO_N;
    bool has_root = kind == WAIT_LATE_BROADCAST || kind == WAIT_EARLY_REDUCE;
    int64_t last = model->now[has_root ? root : 0], ideal = model->ideal[has_root ? root : 0];
    for (unsigned rank = 0; kind != WAIT_LATE_BROADCAST && kind != WAIT_EARLY_SCAN && rank < ranks;
         rank++) {
        last = MAX(last, model->now[rank]);
        ideal = MAX(ideal, model->ideal[rank]);
    }
    model->collectives++;
    for (unsigned rank = 0; rank < ranks; rank++) {
        int64_t begin = model->now[rank], end = begin + MODEL_CALL_NS;
        if (!has_root || (rank == root) == (kind == WAIT_EARLY_REDUCE)) {
            model->wait_ns[kind] += MAX(last - begin, 0);
            model->ideal[rank] = MAX(model->ideal[rank], ideal);
            end = MAX(end, last + model->latency);
        }
        call(model, rank, function, line, end,
             (struct record){.kind = EVENT_COLLECTIVE,
                             .peer = has_root ? (int32_t)root : PEER_NONE,
                             .number = model->collectives,
                             .bytes = kind == WAIT_BARRIER ? 0 : 8});
        model->now[rank] = end;
        if (kind == WAIT_EARLY_SCAN) {
            last = MAX(last, begin);
            ideal = model->ideal[rank];
        }
    }
}

#include "summarizer/convert/lane.h"
#include "summarizer/convert/pairing.h"

enum { STEPS_A_TICK = 1 << 16 };

struct contender {
    int64_t time;
    uint32_t stream;
    struct lane *lane;
};

struct walk {
    struct excerpt *excerpt;
    struct pairing *pairing;
    struct cursor *cursor;
    bool by_process;
    size_t next_stream;           /* of the excerpt's, that has no lane yet */
    ARRAY(struct contender) heap; /* earliest first */
    struct lane *spent;           /* it still holds the last step's parts */
    struct step step;
    uint64_t steps;
};

static bool is_before(const struct contender *a, const struct contender *b)
{
    return a->time != b->time ? a->time < b->time : a->stream < b->stream;
}

static void sift_down(struct walk *walk, size_t at)
{
    struct contender *heap = walk->heap.items;
    struct contender moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < walk->heap.count; at = child) {
        child += child + 1 < walk->heap.count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static void open_lanes(struct walk *walk)
{
    struct excerpt *excerpt = walk->excerpt;
    while (walk->next_stream < excerpt->streams.count) {
        uint32_t stream = excerpt->streams.items[walk->next_stream];
        if (walk->by_process && walk->heap.count && !excerpt->trace->streams.items[stream].thread)
            break;
        walk->next_stream++;
        struct lane *lane = lane_create(excerpt, walk->cursor, stream);
        const struct step *first = lane_peek(lane);
        if (first)
            *ARRAY_ADD(walk->heap) = (struct contender){first->time, stream, lane};
        else
            lane_free(lane);
    }
    for (size_t at = walk->heap.count / 2; at-- > 0;)
        sift_down(walk, at);
}

struct walk *walk_all(struct excerpt *excerpt, struct pairing *pairing)
{
    struct walk *walk = allocate(1, sizeof *walk);
    walk->excerpt = excerpt;
    walk->pairing = pairing;
    walk->cursor = cursor_create(excerpt->trace);
    if (pairing)
        pairing_rewind(pairing);
    return walk;
}

struct walk *walk_by_process(struct excerpt *excerpt, struct pairing *pairing)
{
    struct walk *walk = walk_all(excerpt, pairing);
    walk->by_process = true;
    return walk;
}

static void walk_free(struct walk *walk)
{
    ARRAY_EACH (contender, walk->heap)
        lane_free(contender->lane);
    if (walk->spent)
        lane_free(walk->spent);
    ARRAY_FREE(walk->heap);
    cursor_free(walk->cursor);
    free(walk);
}

const struct step *walk_while(struct walk *walk, bool going_well)
{
    if (walk->spent)
        lane_free(walk->spent);
    walk->spent = NULL;
    if (!walk->heap.count)
        open_lanes(walk);
    if (walk->steps++ % STEPS_A_TICK == 0)
        excerpt_tick(walk->excerpt);
    if (!walk->heap.count || walk->excerpt->out_of_time || !going_well) {
        walk_free(walk);
        return NULL;
    }
    struct contender *first = walk->heap.items;
    struct step *step = &walk->step;
    lane_pop(first->lane, step);
    const struct step *next = lane_peek(first->lane);
    first->time = step->until = next ? next->time : step->time;
    step->before_gap = next && next->kind == STEP_GAP;
    if (!next) {
        walk->spent = first->lane;
        *first = walk->heap.items[--walk->heap.count];
    }
    if (walk->heap.count > 1)
        sift_down(walk, 0);
    if (walk->pairing && step->is_first)
        pairing_mark(walk->pairing, step);
    return step;
}

const struct step *walk_next(struct walk *walk)
{
    return walk_while(walk, true);
}

/* Turns the kernel's samples into a tree of frames, and a list of who was where and when. */
#include "aggregator/daemon/sampling/sampler.h"
#include "aggregator/daemon/sampling/unwind.h"

enum { FRAMES_PER_BLOCK = 8192, SAMPLES_PER_BLOCK = 16384 };

uint64_t sample_period_ns(void)
{
    const struct settings *settings = &node.settings;
    uint64_t rate =
        settings->modes & MODE_HOTSPOTS ? settings->hotspots_rate : settings->sample_rate;
    return rate ? NS_PER_SECOND / rate : 0;
}

static uint32_t frame_number(struct target *target, uint32_t caller, struct code_place place)
{
    struct map *numbers = &target->profile.frame_numbers;
    uint64_t key =
        hash_mix((uint64_t)caller << 32 | (place.image ? place.image->number : 0), place.offset);
    uint64_t known = map_get(numbers, key);
    if (known)
        return (uint32_t)known;
    map_put(numbers, key, numbers->count + 1);
    buffer_put_number(&target->profile.frames, caller);
    buffer_put_number(&target->profile.frames,
                      module_number(&target->profile.modules, place.image));
    buffer_put_number(&target->profile.frames, place.offset);
    return (uint32_t)numbers->count;
}

/* `words` are the registers, the size of the stack's room, that room, and how much of it is used.
 */
static uint32_t add_stack(struct target *target, const uint64_t *words)
{
    const uint64_t *room = words + __builtin_popcountll(SAMPLED_REGISTERS);
    struct stack_copy stack = {words, (const uint8_t *)(room + 1),
                               *room ? room[1 + *room / sizeof *room] : 0};
    struct code_place frames[STACK_DEPTH_LIMIT];
    bool whole;
    size_t count = unwind(&target->space, &stack, frames, &whole);
    uint32_t frame = whole ? 0 : frame_number(target, 0, (struct code_place){NULL, OFFSET_CUT_OFF});
    while (count--)
        frame = frame_number(target, frame, frames[count]);
    return frame;
}

static void take_record(const struct perf_event_header *record, void *context)
{
    enum { ADDRESS, TIME, REGISTER_KIND, FIRST_REGISTER, LOST_COUNT = 1 };
    struct sampled_thread *thread = context;
    struct target *target = thread->target;
    const uint64_t *words = (const uint64_t *)(record + 1);
    if (record->type == PERF_RECORD_LOST)
        target->profile.lost += words[LOST_COUNT];
    if (record->type != PERF_RECORD_SAMPLE)
        return;
    uint32_t frame = thread->samples.has_stacks && words[REGISTER_KIND] == PERF_SAMPLE_REGS_ABI_64
                         ? add_stack(target, words + FIRST_REGISTER)
                         : frame_number(target, 0, space_find(&target->space, words[ADDRESS]));
    *ARRAY_ADD(target->profile.samples) = (struct sample){(int64_t)words[TIME], thread->id, frame};
}

void samples_take(struct sampled_thread *thread)
{
    struct target *target = thread->target;
    probe_drain(&thread->samples, take_record, thread);
    if (target->profile.frame_numbers.count > FRAMES_PER_BLOCK ||
        target->profile.samples.count > SAMPLES_PER_BLOCK)
        samples_flush(target);
}

void samples_flush(struct target *target)
{
    if (!target->profile.samples.count && !target->profile.lost)
        return;
    struct draft draft = draft_begin();
    struct buffer *out = &draft.content;
    buffer_put_number(out, sample_period_ns());
    buffer_put_number(out, target->profile.lost);
    modules_put(&target->profile.modules, out);
    put_list(out, target->profile.frame_numbers.count, &target->profile.frames);
    buffer_put_number(out, target->profile.samples.count);
    uint64_t age_before = 0;
    ARRAY_EACH (sample, target->profile.samples) {
        uint64_t age = draft_age(&draft, sample->time);
        buffer_put_number(out, (uint64_t)sample->thread);
        buffer_put_number(out,
                          age >= age_before ? 2 * (age - age_before) : 2 * (age_before - age) - 1);
        buffer_put_number(out, sample->frame);
        age_before = age;
    }
    draft_submit(&draft, EXTRA_SAMPLES, target->process->chunk);
    map_free(&target->profile.frame_numbers);
    ARRAY_FREE(target->profile.samples);
    target->profile.lost = 0;
}

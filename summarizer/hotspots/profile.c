#include "summarizer/hotspots/profile.h"

/* What a frame of one block stands for. */
struct resolved {
    bool done, cut_off;
    uint32_t node;
    bool counted;               /* the rest is known, for a frame that samples end in */
    uint32_t line, instruction; /* plus 1; 0 for none */
};

static const char *kept_text(struct profile *profile, const char *text)
{
    uint64_t key = hash_text(0, text);
    if (!map_get(&profile->text_of_key, key)) {
        *ARRAY_ADD(profile->texts) = format_text("%s", text);
        map_put(&profile->text_of_key, key, profile->texts.count);
    }
    return profile->texts.items[map_get(&profile->text_of_key, key) - 1];
}

/* Code with no symbol is known by its module. */
static uint32_t function_named(struct profile *profile, const char *name, const char *module,
                               enum code_kind kind)
{
    uint64_t key = hash_text(hash_text(kind, name), module);
    if (!map_get(&profile->function_of_key, key)) {
        struct hot_function *function = ARRAY_ADD(profile->functions);
        const char *file = *module ? basename(module) : "unknown code";
        function->name = *name          ? format_text("%s", name)
                         : *file == '[' ? format_text("%s", file)
                                        : format_text("[%s]", file);
        function->module = kept_text(profile, module);
        function->kind = kind;
        map_put(&profile->function_of_key, key, profile->functions.count);
    }
    return (uint32_t)map_get(&profile->function_of_key, key) - 1;
}

static enum code_kind node_kind(const struct profile *profile, uint32_t node)
{
    return profile->functions.items[profile->tree.nodes.items[node].function].kind;
}

/* MPI, the runtimes and the tracer are one node each, with whatever system code they call. */
static uint32_t descend(struct profile *profile, uint32_t node, struct code_address code)
{
    static const char *const names[CODE_KINDS] = {
        [CODE_MPI] = "[MPI]", [CODE_RUNTIME] = "[OpenMP or TBB]", [CODE_TRACER] = "[tracing]"};
    enum code_kind kind = module_kind(code.module), above = node_kind(profile, node);
    if (above == CODE_TRACER && kind != CODE_TRACER) {
        node = profile->tree.nodes.items[node].parent;
        above = node_kind(profile, node);
    }
    const struct call_node *caller = &profile->tree.nodes.items[node];
    if (kind == CODE_MPI &&
        strcmp(profile->functions.items[caller->function].name, names[kind]) == 0) {
        node = caller->parent; /* a language binding may come before the call that has a name */
        above = node_kind(profile, node);
    }
    if (names[above] && (kind == above || kind == CODE_SYSTEM))
        return node;
    if (names[kind]) {
        bool is_entry = kind == CODE_MPI && above == CODE_USER;
        const char *call =
            is_entry ? strstr(code_location(profile->report, code).function, "MPI_") : NULL;
        return tree_child(&profile->tree, node,
                          function_named(profile, call ?: names[kind], "", kind));
    }
    const struct location *frames;
    for (size_t count = code_frames(profile->report, code, &frames); count--;) {
        const char *name = frames[count].function;
        bool is_main = strcmp(name, "main") == 0 && kind == CODE_USER;
        node = tree_child(&profile->tree, is_main ? 0 : node,
                          function_named(profile, name, code.module, kind));
    }
    return node;
}

static void resolve(struct profile *profile, const struct sample_block *block, struct resolved *all,
                    uint32_t index)
{
    ARRAY(uint32_t) path = {0};
    for (; index && !all[index].done; index = block->frames.items[index].caller)
        *ARRAY_ADD(path) = index;
    for (size_t i = path.count; i--;) {
        const struct stack_frame *frame = &block->frames.items[path.items[i]];
        struct resolved *own = &all[path.items[i]], caller = all[frame->caller];
        bool is_cut = !*frame->code.module && frame->code.offset == OFFSET_CUT_OFF;
        own->done = true;
        own->cut_off = is_cut || caller.cut_off;
        own->node = is_cut
                        ? tree_child(&profile->tree, 0,
                                     function_named(profile, "[unknown callers]", "", CODE_SYSTEM))
                        : descend(profile, caller.node, frame->code);
        profile->has_stacks |= frame->caller != 0;
    }
    ARRAY_FREE(path);
}

static uint64_t address_key(struct code_address address)
{
    return hash_text(address.offset, address.module);
}

static void place_leaf(struct profile *profile, struct resolved *leaf, struct code_address code)
{
    uint32_t function = profile->tree.nodes.items[leaf->node].function;
    leaf->counted = true;
    if (profile->functions.items[function].kind > CODE_SYSTEM)
        return;
    struct location location = code_location(profile->report, code);
    uint64_t key = hash_text(hash_mix(function, location.line), location.file);
    if (!map_get(&profile->line_of_key, key)) {

        *ARRAY_ADD(profile->lines) = (struct hot_line){location, function, 0};
        map_put(&profile->line_of_key, key, profile->lines.count);
    }
    leaf->line = (uint32_t)map_get(&profile->line_of_key, key);
    if (!map_get(&profile->instruction_of_key, address_key(code))) {
        code.module = kept_text(profile, code.module);
        code.build_id = kept_text(profile, code.build_id);
        *ARRAY_ADD(profile->instructions) = (struct hot_instruction){code, function, 0};
        map_put(&profile->instruction_of_key, address_key(code), profile->instructions.count);
    }
    leaf->instruction = (uint32_t)map_get(&profile->instruction_of_key, address_key(code));
}

int64_t profile_instruction_ns(const struct profile *profile, struct code_address address)
{
    uint64_t known = map_get(&profile->instruction_of_key, address_key(address));
    return known ? profile->instructions.items[known - 1].ns : 0;
}

/* Blocks come process by process, so a function's time on one is known once another adds to it. */
static void settle(struct hot_function *function)
{
    if (!function->process_ns)
        return;
    function->least_ns =
        function->ranks++ ? MIN(function->least_ns, function->process_ns) : function->process_ns;
    if (function->process_ns > function->most_ns) {
        function->most_ns = function->process_ns;
        function->most_process = function->process;
    }
    function->process_ns = 0;
}

static bool is_within(const struct rank_time *rank, const struct stack_sample *sample)
{
    return sample->time >= rank->begin && sample->time < rank->end;
}

static void tally_block(const struct sample_block *block, void *context)
{
    struct profile *profile = context;
    ARRAY_EACH (sample, block->samples) {
        uint64_t key = thread_key(block->process, sample->thread_id);
        if (block->period_ns && is_within(&profile->report->ranks[block->process], sample))
            map_put(&profile->sampled_ns, key,
                    map_get(&profile->sampled_ns, key) + (uint64_t)block->period_ns);
    }
}

/* The sampling clock runs on while a hypervisor has taken the core away. So a thread's samples are
 * scaled down to its CPU time, where there are enough of them to tell. */
static int64_t sample_weight(const struct profile *profile, const struct sample_block *block,
                             uint32_t thread_id)
{
    enum { ENOUGH = 50 };
    uint64_t key = thread_key(block->process, thread_id);
    uint64_t sampled = map_get(&profile->sampled_ns, key), used = map_get(&profile->used_ns, key);
    if (!used || used >= sampled || sampled < ENOUGH * (uint64_t)block->period_ns)
        return block->period_ns;
    return (int64_t)((double)block->period_ns * fmax((double)used / (double)sampled, 0.8));
}

static void count_sample(struct profile *profile, const struct sample_block *block,
                         const struct resolved *leaf, int64_t ns)
{
    struct call_node *node = &profile->tree.nodes.items[leaf->node];
    struct hot_function *function = &profile->functions.items[node->function];
    if (function->process != block->process)
        settle(function);
    function->process = block->process;
    function->process_ns += ns;
    function->self_ns += ns;
    node->self_ns += ns;
    if (leaf->line) {
        profile->lines.items[leaf->line - 1].ns += ns;
        profile->instructions.items[leaf->instruction - 1].ns += ns;
    }
    profile->kind_ns[function->kind] += ns;
    profile->total_ns += ns;
    profile->cut_off_ns += leaf->cut_off ? ns : 0;
    profile->samples++;
}

static void count_late_samples(struct profile *profile, const struct sample_block *block,
                               const struct resolved *all)
{
    const struct analysis *analysis = profile->report->analysis;
    size_t causes = analysis ? MIN(analysis_finding_count(analysis), TOP_CAUSES) : 0;
    for (size_t cause = 0; cause < causes; cause++) {
        struct part part = analysis->causes.items[cause].samples;
        struct late_samples *late = &profile->late[cause];
        for (size_t i = part.first; i < part.first + part.count; i++) {
            const struct late_stretch *stretch = &analysis->late_stretches.items[i];
            const struct trace_stream *stream =
                &profile->report->trace->streams.items[stretch->stream];
            if ((int32_t)stream->process != block->process)
                continue;
            ARRAY_EACH (sample, block->samples) {
                uint32_t line = all[sample->frame].line;
                if (sample->time < stretch->begin || sample->time >= stretch->end ||
                    sample->thread_id != stream->thread_id)
                    continue;
                late->count++;
                if (line)
                    map_put(&late->by_line, line, map_get(&late->by_line, line) + 1);
            }
        }
    }
}

static void add_block(const struct sample_block *block, void *context)
{
    struct profile *profile = context;
    const struct rank_time *rank = &profile->report->ranks[block->process];
    profile->unfinished |= report_out_of_time(profile->report);
    if (!rank->selected || profile->unfinished)
        return;
    profile->period_ns = block->period_ns;
    profile->lost += block->lost;
    struct resolved *all = allocate(block->frames.count, sizeof *all);
    ARRAY_EACH (sample, block->samples) {
        struct resolved *leaf = &all[sample->frame];
        if (!is_within(rank, sample))
            continue;
        if (!leaf->counted) {
            resolve(profile, block, all, sample->frame);
            place_leaf(profile, leaf, block->frames.items[sample->frame].code);
        }
        count_sample(profile, block, leaf, sample_weight(profile, block, sample->thread_id));
    }
    count_late_samples(profile, block, all);
    free(all);
}

/* A function that calls itself counts once, where it is outermost. */
static void add_up_totals(struct profile *profile)
{
    const struct call_node *nodes = profile->tree.nodes.items;
    for (uint32_t i = 1; i < profile->tree.nodes.count; i++) {
        uint32_t above = nodes[i].parent;
        while (above && nodes[above].function != nodes[i].function)
            above = nodes[above].parent;
        if (!above)
            profile->functions.items[nodes[i].function].total_ns += nodes[i].total_ns;
    }
}

void profile_load(struct profile *profile, const struct thread_usage *usage)
{
    struct report *report = usage->report;
    *profile = (struct profile){.report = report};
    if (!report->options.from && !report->options.to) { /* readings are too coarse for intervals */
        ARRAY_EACH (thread, usage->threads)
            map_put(&profile->used_ns, thread_key(thread->process, thread->id),
                    (uint64_t)(thread->cpu * NS_PER_SECOND) + 1);
        samples_visit(report->trace, tally_block, profile);
    }
    ARRAY_ADD(profile->tree.nodes)->function = function_named(profile, "all", "", CODE_SYSTEM);
    samples_visit(report->trace, add_block, profile);
    tree_close(&profile->tree);
    add_up_totals(profile);
    ARRAY_EACH (function, profile->functions)
        settle(function);
    ARRAY_EACH (line, profile->lines) {
        uint32_t *hottest = &profile->functions.items[line->function].hottest_line;
        if (!*hottest || line->ns > profile->lines.items[*hottest - 1].ns)
            *hottest = (uint32_t)(line - profile->lines.items) + 1;
    }
}

void profile_free(struct profile *profile)
{
    ARRAY_EACH (function, profile->functions)
        free(function->name);
    ARRAY_EACH (text, profile->texts)
        free(*text);
    for (size_t i = 0; i < TOP_CAUSES; i++)
        map_free(&profile->late[i].by_line);
    ARRAY_FREE(profile->functions);
    ARRAY_FREE(profile->lines);
    ARRAY_FREE(profile->instructions);
    ARRAY_FREE(profile->texts);
    tree_free(&profile->tree);
    map_free(&profile->function_of_key);
    map_free(&profile->line_of_key);
    map_free(&profile->instruction_of_key);
    map_free(&profile->text_of_key);
    map_free(&profile->sampled_ns);
    map_free(&profile->used_ns);
}

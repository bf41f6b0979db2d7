#include "summarizer/analysis/ledger.h"

void ledger_init(struct ledger *ledger, const struct plan *plan)
{
    *ledger = (struct ledger){.plan = plan, .counts.ideal_end = plan->span.begin};
    (void)ARRAY_AT(ledger->processes, plan->trace->processes.count - 1);
    (void)ARRAY_AT(ledger->activity, (size_t)(span_length(plan->span) >> plan->bin_shift));
}

void ledger_free(struct ledger *ledger)
{
    ARRAY_FREE(ledger->charges);
    ARRAY_FREE(ledger->codes);
    ARRAY_FREE(ledger->processes);
    ARRAY_FREE(ledger->activity);
    ARRAY_FREE(ledger->path);
    ARRAY_FREE(ledger->reversals);
    map_free(&ledger->charge_index);
    map_free(&ledger->code_index);
    map_free(&ledger->shares);
    map_free(&ledger->reversal_index);
}

void ledger_spread(struct ledger *ledger, enum activity activity, struct time_span span,
                   double share)
{
    const struct plan *plan = ledger->plan;
    for (int64_t time = span.begin; time < span.end;) {
        int64_t bin = (time - plan->span.begin) >> plan->bin_shift;
        int64_t until = MIN(span.end, plan->span.begin + ((bin + 1) << plan->bin_shift));
        *ledger_bin(ledger, activity, bin) += (int64_t)((double)(until - time) * share);
        time = until;
    }
}

bool wait_is_worse(int64_t a_ns, const struct wait_case *a, int64_t b_ns, const struct wait_case *b)
{
    if (a_ns != b_ns)
        return a_ns > b_ns;
    return a->begin != b->begin ? a->begin < b->begin : a->stream < b->stream;
}

static uint32_t find_code(struct ledger *ledger, struct stretch code)
{
    uint64_t index = map_get(&ledger->code_index, stretch_key(code));
    if (!index) {
        ARRAY_ADD(ledger->codes)->code = code;
        index = ledger->codes.count;
        map_put(&ledger->code_index, stretch_key(code), index);
    }
    return (uint32_t)index - 1;
}

ALWAYS_INLINE struct charge *find_charge(struct ledger *ledger, const struct wait_site *wait,
                                         struct stretch code)
{
    uint64_t sites = (uint64_t)wait->site << 32 | wait->late_site;
    uint64_t key = hash_mix(sites, stretch_key(code)) + wait->kind;
    uint64_t index = map_get(&ledger->charge_index, key);
    if (UNLIKELY(!index)) {
        *ARRAY_ADD(ledger->charges) = (struct charge){
            .waits = {.kind = wait->kind, .site = wait->site, .late_site = wait->late_site},
            .code = find_code(ledger, code),
            .worst_ns = -1};
        index = ledger->charges.count;
        map_put(&ledger->charge_index, key, index);
    }
    return &ledger->charges.items[index - 1];
}

ALWAYS_INLINE void add_share(struct ledger *ledger, uint64_t key, int64_t ns)
{
    struct map_entry *entry = ledger->shares.capacity ? map_probe(&ledger->shares, key) : NULL;
    if (LIKELY(entry && entry->value))
        entry->value += (uint64_t)ns;
    else if (ns)
        map_put(&ledger->shares, key, (uint64_t)ns);
}

/* Each slot keeps the longest of the stretches that hash to it. */
void ledger_add_sample(struct ledger *ledger, uint32_t code, struct late_stretch sample)
{
    uint64_t scrambled = (uint64_t)sample.end * UINT64_C(0x9e3779b97f4a7c15);
    struct late_stretch *kept =
        &ledger->codes.items[code].samples[(scrambled >> 32) % LATE_SAMPLES];
    int64_t longer = (sample.end - sample.begin) - (kept->end - kept->begin);
    if (longer > 0 || (!longer && (sample.end != kept->end ? sample.end < kept->end
                                                           : sample.stream < kept->stream)))
        *kept = sample;
}

void charge_keep_worst(struct charge *charge, int64_t ns, struct wait_case wait)
{
    if (wait_is_worse(ns, &wait, charge->worst_ns, &charge->waits.worst)) {
        charge->worst_ns = ns;
        charge->waits.worst = wait;
    }
}

void ledger_close_tab(struct ledger *ledger, struct tab *tab, uint32_t process)
{
    if (!tab->charge)
        return;
    uint32_t code = ledger->charges.items[tab->charge - 1].code;
    uint32_t culprit = ledger->plan->trace->streams.items[tab->culprit].process;
    ledger->processes.items[process].wait_ns[tab->kind] += tab->ns;
    add_share(ledger, share_key(code, culprit, SHARE_LATE), tab->ns);
    add_share(ledger, share_key(code, process, SHARE_WAITING), tab->ns);
    tab->charge = 0;
}

void ledger_open_tab(struct ledger *ledger, struct tab *tab, uint32_t process, struct tab wanted)
{
    ledger_close_tab(ledger, tab, process);
    struct wait_site place = {
        .kind = wanted.kind, .site = wanted.site, .late_site = wanted.late_site};
    const struct charge *charge = find_charge(ledger, &place, wanted.code);
    *tab = wanted;
    tab->charge = (uint32_t)(charge - ledger->charges.items) + 1;
}

void ledger_add_reversal(struct ledger *ledger, const struct passage *reversal)
{
    int64_t bin = reversal->sent >> ledger->plan->bin_shift;
    uint64_t nodes = passage_nodes(ledger->plan->trace, reversal);
    if (!nodes)
        return;
    uint64_t key = hash_mix(nodes, (uint64_t)bin);
    uint64_t index = map_get(&ledger->reversal_index, key);
    if (index) {
        struct passage *kept = &ledger->reversals.items[index - 1];
        int64_t worse = (reversal->sent - reversal->received) - (kept->sent - kept->received);
        if (worse > 0 || (!worse && memcmp(reversal, kept, sizeof *kept) < 0))
            *kept = *reversal;
    } else {
        *ARRAY_ADD(ledger->reversals) = *reversal;
        map_put(&ledger->reversal_index, key, ledger->reversals.count);
    }
}

void ledger_send(const struct ledger *ledger, struct part processes, mail *out)
{
    ARRAY(struct process_waits)
    own = {ledger->processes.items + processes.first, processes.count, 0};
    mail_put(out, &processes.first, sizeof processes.first);
    mail_put(out, &ledger->counts, sizeof ledger->counts);
    MAIL_PUT_ARRAY(out, ledger->charges);
    MAIL_PUT_ARRAY(out, ledger->codes);
    MAIL_PUT_ARRAY(out, own);
    MAIL_PUT_ARRAY(out, ledger->activity);
    MAIL_PUT_ARRAY(out, ledger->path);
    MAIL_PUT_ARRAY(out, ledger->reversals);
    for (size_t i = 0; i < ledger->shares.capacity; i++)
        if (ledger->shares.entries[i].value)
            mail_put(out, &ledger->shares.entries[i], sizeof(struct map_entry));
}

static void merge_counts(struct ledger_counts *to, const struct ledger_counts *from)
{
    to->events += from->events;
    to->matched += from->matched;
    to->unmatched += from->unmatched;
    to->reversed += from->reversed;
    to->cancelled += from->cancelled;
    to->gaps += from->gaps;
    to->all_ns += from->all_ns;
    to->imbalance_ns += from->imbalance_ns;
    to->ideal_end = MAX(to->ideal_end, from->ideal_end);
}

static void merge_charges(struct ledger *to, const struct ledger *from)
{
    ARRAY_EACH (other, from->charges) {
        struct charge *charge = find_charge(to, &other->waits, from->codes.items[other->code].code);
        charge->waits.count += other->waits.count;
        charge->waits.ns += other->waits.ns;
        charge->direct_ns += other->direct_ns;
        charge_keep_worst(charge, other->worst_ns, other->waits.worst);
    }
    ARRAY_EACH (other, from->codes) {
        uint32_t code = find_code(to, other->code);
        for (size_t i = 0; i < LATE_SAMPLES; i++)
            if (other->samples[i].end > other->samples[i].begin)
                ledger_add_sample(to, code, other->samples[i]);
    }
}

static void merge_lists(struct ledger *to, const struct ledger *from, uint32_t first_process)
{
    for (size_t i = 0; i < from->processes.count; i++)
        to->processes.items[first_process + i] = from->processes.items[i];
    for (size_t i = 0; i < from->activity.count; i++) {
        to->activity.items[i].wait_ns += from->activity.items[i].wait_ns;
        to->activity.items[i].transfer_ns += from->activity.items[i].transfer_ns;
        to->activity.items[i].io_ns += from->activity.items[i].io_ns;
    }
    ARRAY_EACH (sample, from->path)
        *ARRAY_ADD(to->path) = *sample;
    ARRAY_EACH (reversal, from->reversals)
        ledger_add_reversal(to, reversal);
}

void ledger_merge(struct ledger *ledger, const mail *in)
{
    struct mail_reader reader = mail_read(in);
    struct ledger other = {0};
    uint32_t first_process;
    if (mail_get(&reader, &first_process, sizeof first_process) &&
        mail_get(&reader, &other.counts, sizeof other.counts) &&
        MAIL_GET_ARRAY(&reader, other.charges) && MAIL_GET_ARRAY(&reader, other.codes) &&
        MAIL_GET_ARRAY(&reader, other.processes) && MAIL_GET_ARRAY(&reader, other.activity) &&
        MAIL_GET_ARRAY(&reader, other.path) && MAIL_GET_ARRAY(&reader, other.reversals)) {
        merge_counts(&ledger->counts, &other.counts);
        merge_charges(ledger, &other);
        merge_lists(ledger, &other, first_process);
        for (struct map_entry share; mail_get(&reader, &share, sizeof share);) {
            uint32_t code = find_code(ledger, other.codes.items[share_code_of(share.key)].code);
            add_share(ledger, share_key(code, (uint32_t)share.key, share_role_of(share.key)),
                      (int64_t)share.value);
        }
    }
    ledger_free(&other);
}

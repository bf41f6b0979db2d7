/* The sections on data: messages, collectives, one-sided calls, files and counters. */
#include "common/map.h"
#include "summarizer/report/charts.h"
#include "summarizer/report/survey.h"

static void add_pairs(const struct report *report, struct section *section)
{
    static const struct column columns[] = {{"Sender", COLUMN_TEXT, 0},
                                            {"Receiver", COLUMN_TEXT, 0},
                                            {"Messages", COLUMN_COUNT, 0},
                                            {"Bytes", COLUMN_BYTES, COLUMN_BAR},
                                            {0}};
    struct table *table = section_table(section, "pairs", "Heaviest pairs", columns);
    table->text_rows = 0;
    table->html_rows = report->selected_count > 8 ? 10 : 0;
    ARRAY_EACH (pair, report->internals->survey->pairs)
        TABLE_ROW(table, TEXT_CELL(rank_name(report->trace, pair->sender).text),
                  TEXT_CELL(rank_name(report->trace, pair->receiver).text),
                  NUMBER_CELL(pair->sent.messages), NUMBER_CELL(pair->sent.bytes));
}

static void add_messages(struct report *report)
{
    static const struct column columns[] = {{"At least", COLUMN_BYTES, 0},
                                            {"Under", COLUMN_BYTES, 0},
                                            {"Messages", COLUMN_COUNT, COLUMN_BAR},
                                            {"Share", COLUMN_SHARE, 0},
                                            {"Bytes", COLUMN_BYTES, COLUMN_BAR},
                                            {"Share of bytes", COLUMN_SHARE, 0},
                                            {0}};
    const struct survey *survey = report->internals->survey;
    double messages = 0, bytes = 0;
    for (int i = 0; i < SIZE_CLASSES; i++) {
        messages += (double)report->sent[i].messages;
        bytes += (double)report->sent[i].bytes;
    }
    if (!messages)
        return;
    struct section *section =
        document_section(&report->document, SECTION_MESSAGES, "messages", "Messages");
    double far = survey ? (double)survey->sums.between_nodes.bytes : 0;
    char crossing[100] = "";
    if (far > 0)
        snprintf(crossing, sizeof crossing, " Of the bytes in the trace, %s went between nodes.",
                 show_share(far / (far + (double)survey->sums.within_node.bytes)).text);
    section_paragraph(section, "%s carried %s, %s each on average.%s",
                      show_counted(messages, "point-to-point message").text, show_bytes(bytes).text,
                      show_bytes(bytes / messages).text, crossing);
    if (survey && survey->pairs.count)
        chart_matrix(report, section);
    struct table *table = section_table(section, "message_sizes", "Sizes", columns);
    table->text_rows = SIZE_CLASSES;
    for (int i = 0; i < SIZE_CLASSES; i++) {
        const struct size_total *sent = &report->sent[i];
        if (sent->messages)
            TABLE_ROW(table, NUMBER_CELL(UINT64_C(1) << i >> 1),
                      NUMBER_CELL(i + 1 < SIZE_CLASSES ? ldexp(1, i) : NAN),
                      NUMBER_CELL(sent->messages), NUMBER_CELL((double)sent->messages / messages),
                      NUMBER_CELL(sent->bytes), NUMBER_CELL(ratio((double)sent->bytes, bytes)));
    }
    if (survey)
        add_pairs(report, section);
}

static int most_time_first(const void *a, const void *b)
{
    const struct comm_usage *x = a, *y = b;
    if (x->ns != y->ns)
        return COMPARE(y->ns, x->ns);
    return x->comm != y->comm ? COMPARE(x->comm, y->comm)
                              : COMPARE(x->function * 256U + x->kind, y->function * 256U + y->kind);
}

typedef ARRAY(struct comm_usage) comm_usages;

static struct shown comm_name(const struct trace_comm *comm)
{
    struct shown name;
    snprintf(name.text, sizeof name.text, "%s",
             *comm->name                ? comm->name
             : comm->kind == COMM_WORLD ? "MPI_COMM_WORLD"
             : comm->kind == COMM_SELF  ? "MPI_COMM_SELF"
                                        : "unnamed");
    return name;
}

/* Communicators of one name and size count as one, as does a file that is opened many times. */
static comm_usages merge_usages(const struct report *report, enum time_kind kind)
{
    comm_usages merged = {0};
    struct map index_of_key = {0};
    if (!report->internals->survey)
        return merged;
    ARRAY_EACH (usage, report->internals->survey->comms) {
        const struct trace_comm *comm = &report->trace->comms.items[usage->comm];
        bool is_file = usage->kind == EVENT_READ || usage->kind == EVENT_WRITE;
        bool is_collective =
            usage->kind == EVENT_COLLECTIVE && time_kind_of(usage->function) == TIME_COLLECTIVE;
        if (kind == TIME_IO ? !is_file : !is_collective)
            continue;
        uint64_t key =
            is_file ? hash_text(usage->kind, comm->name)
                    : hash_text((uint64_t)(comm->size + comm->remote_size) << 32 | usage->function,
                                comm_name(comm).text);
        if (!map_get(&index_of_key, key)) {
            *ARRAY_ADD(merged) = (struct comm_usage){
                .comm = usage->comm, .function = usage->function, .kind = usage->kind};
            map_put(&index_of_key, key, merged.count);
        }
        struct comm_usage *sum = &merged.items[map_get(&index_of_key, key) - 1];
        sum->calls += usage->calls;
        sum->bytes += usage->bytes;
        sum->ns += usage->ns;
        sum->overlaps |= usage->overlaps;
    }
    map_free(&index_of_key);
    ARRAY_SORT(merged, most_time_first);
    return merged;
}

/* NULL if the run made no such calls. */
static struct section *add_group(struct report *report, enum time_kind kind, const char *id,
                                 const char *title)
{
    static const struct column columns[] = {{"Function", COLUMN_TEXT, 0},
                                            {"Calls", COLUMN_COUNT, 0},
                                            {"Time", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Time a call", COLUMN_SECONDS, 0},
                                            {"Bytes", COLUMN_BYTES, 0},
                                            {"Bytes a call", COLUMN_BYTES, 0},
                                            {0}};
    struct section *section = NULL;
    struct table *table = NULL;
    ARRAY_EACH (row, report->internals->by_name) {
        const struct usage *usage = &row->usage;
        if (time_kind_of(row->function) != kind)
            continue;
        if (!section) {
            section =
                document_section(&report->document, SECTION_MESSAGES + 10 * (int)kind, id, title);
            table = section_table(section, id, NULL, columns);
        }
        TABLE_ROW(table, TEXT_CELL(row->name), NUMBER_CELL(usage->calls),
                  NUMBER_CELL(seconds_of(usage->ns)),
                  NUMBER_CELL(ratio(seconds_of(usage->ns), (double)usage->calls)),
                  NUMBER_CELL(usage->bytes),
                  NUMBER_CELL(ratio((double)usage->bytes, (double)usage->calls)));
    }
    return section;
}

static void add_collectives(struct report *report)
{
    static const struct column columns[] = {{"Function", COLUMN_TEXT, 0},
                                            {"Communicator", COLUMN_TEXT, 0},
                                            {"Members", COLUMN_COUNT, 0},
                                            {"Calls", COLUMN_COUNT, 0},
                                            {"Time", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Bytes", COLUMN_BYTES, 0},
                                            {0}};
    struct section *section = add_group(report, TIME_COLLECTIVE, "collectives", "Collectives");
    if (!section)
        return;
    section->html_only = true;
    comm_usages usages = merge_usages(report, TIME_COLLECTIVE);
    struct table *table = section_table(section, "communicators", "By communicator", columns);
    bool only_world = true;
    ARRAY_EACH (usage, usages) {
        const struct trace_comm *comm = &report->trace->comms.items[usage->comm];
        only_world &= comm->kind == COMM_WORLD;
        TABLE_ROW(table, TEXT_CELL(function_table[usage->function].name),
                  TEXT_CELL(comm_name(comm).text), NUMBER_CELL(comm->size + comm->remote_size),
                  NUMBER_CELL(usage->calls), NUMBER_CELL(seconds_of(usage->ns)),
                  NUMBER_CELL(usage->bytes));
    }
    table->html_rows = only_world ? 0 : table->html_rows;
    ARRAY_FREE(usages);
}

static void add_one_sided(struct report *report)
{
    if (!add_group(report, TIME_ONE_SIDED, "one_sided", "One-sided communication")) {
        json_object_set_new(report->summary, "one_sided", json_pack("{si}", "bytes", 0));
        return;
    }
    uint64_t bytes = 0;
    ARRAY_EACH (row, report->internals->by_name)
        bytes += time_kind_of(row->function) == TIME_ONE_SIDED ? row->usage.bytes : 0;
    json_object_set_new(report->summary, "one_sided",
                        json_pack("{sI}", "bytes", (json_int_t)bytes));
}

static void add_files(struct report *report)
{
    static const struct column columns[] = {{"File", COLUMN_TEXT, 0},
                                            {"Access", COLUMN_TEXT, 0},
                                            {"Calls", COLUMN_COUNT, 0},
                                            {"Bytes", COLUMN_BYTES, 0},
                                            {"Time", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Rate a rank", COLUMN_RATE, 0},
                                            {0}};
    struct section *section = add_group(report, TIME_IO, "io", "MPI-IO");
    json_t *files = report->internals->survey || !section ? json_array() : json_null();
    uint64_t read = 0, written = 0;
    ARRAY_EACH (row, report->internals->by_name) {
        read += function_reads(row->function) ? row->usage.bytes : 0;
        written += function_writes(row->function) ? row->usage.bytes : 0;
    }
    json_object_set_new(report->summary, "io",
                        json_pack("{sI sI so}", "bytes_read", (json_int_t)read, "bytes_written",
                                  (json_int_t)written, "files", files));
    if (!section)
        return;
    comm_usages usages = merge_usages(report, TIME_IO);
    struct table *table = section_table(section, "files", "By file", columns);
    ARRAY_EACH (usage, usages) {
        const char *name = report->trace->comms.items[usage->comm].name;
        const char *access = usage->kind == EVENT_READ ? "read" : "write";
        double rate = usage->overlaps ? NAN : ratio((double)usage->bytes, seconds_of(usage->ns));
        TABLE_ROW(table, TEXT_CELL(name), TEXT_CELL(access), NUMBER_CELL(usage->calls),
                  NUMBER_CELL(usage->bytes), NUMBER_CELL(seconds_of(usage->ns)), NUMBER_CELL(rate));
        json_array_append_new(files, json_pack("{so ss sI sI so so}", "file", summary_text(name),
                                               "access", access, "calls", (json_int_t)usage->calls,
                                               "bytes", (json_int_t)usage->bytes, "seconds",
                                               summary_number(seconds_of(usage->ns)),
                                               "bytes_per_second", summary_number(rate)));
    }
    ARRAY_FREE(usages);
}

static int by_site_name(const void *a, const void *b, void *symbols)
{
    const struct counter_usage *x = a, *y = b;
    return strcmp(symbols_site_name(symbols, x->site), symbols_site_name(symbols, y->site));
}

static void add_counters(struct report *report)
{
    static const struct column columns[] = {
        {"Counter", COLUMN_TEXT, 0}, {"Values", COLUMN_COUNT, 0}, {"Least", COLUMN_NUMBER, 0},
        {"Mean", COLUMN_NUMBER, 0},  {"Most", COLUMN_NUMBER, 0},  {0}};
    struct survey *survey = report->internals->survey;
    json_t *list = survey ? json_array() : json_null();
    json_object_set_new(report->summary, "user_counters", list);
    if (!survey || !survey->counters.count)
        return;
    struct counter_usage *counters = survey->counters.items,
                         *end = counters + survey->counters.count;
    qsort_r(counters, survey->counters.count, sizeof *counters, by_site_name, report->symbols);
    struct table *table = section_table(
        document_section(&report->document, SECTION_REGIONS + 10, "user_counters", "User counters"),
        "user_counters", NULL, columns);
    while (counters < end) {
        struct counter_usage all = *counters++;
        for (; counters < end && !by_site_name(&all, counters, report->symbols); counters++) {
            all.count += counters->count;
            all.sum += counters->sum;
            all.least = fmin(all.least, counters->least);
            all.most = fmax(all.most, counters->most);
        }
        const char *name = symbols_site_name(report->symbols, all.site);
        double mean = all.sum / (double)all.count;
        TABLE_ROW(table, TEXT_CELL(name), NUMBER_CELL(all.count), NUMBER_CELL(all.least),
                  NUMBER_CELL(mean), NUMBER_CELL(all.most));
        json_array_append_new(
            list, json_pack("{so sI so so so}", "name", summary_text(name), "count",
                            (json_int_t)all.count, "least", summary_number(all.least), "mean",
                            summary_number(mean), "most", summary_number(all.most)));
    }
}

static void add_sections(struct report *report)
{
    add_messages(report);
    add_collectives(report);
    add_one_sided(report);
    add_files(report);
    add_counters(report);
}

REPORT_PART(traffic_sections, .order = PART_SECTIONS, .add = add_sections)

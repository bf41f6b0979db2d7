#include "summarizer/convert/text_profiles.h"

#include "summarizer/analysis/matcher.h"
#include "summarizer/convert/profile.h"
#include "summarizer/convert/walk.h"

/* Groups of threads are numbered from 1. */
enum { ALL_THREADS = 0 };

static uint32_t group_of(const struct text_profile *profile, uint32_t stream)
{
    const struct trace *trace = profile->excerpt->trace;
    uint32_t process = trace->streams.items[stream].process;
    return 1 + (profile->threads == BY_THREAD ? stream
                : profile->threads == BY_NODE ? trace->processes.items[process].node
                                              : process);
}

void print_quoted(struct printer *out, const char *text)
{
    print_text(out, "\"");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        print_bytes(out, text, (size_t)(quote + 1 - text));
        print_text(out, "\"");
    }
    print_text(out, text);
    print_text(out, "\"");
}

static void print_group(const struct text_profile *profile, uint32_t group)
{
    static const char *const everything[] = {"All_Processes", "All_Nodes", "All_Threads"};
    const struct trace *trace = profile->excerpt->trace;
    if (group == ALL_THREADS) {
        print_quoted(profile->out, everything[profile->threads]);
    } else if (profile->threads == BY_NODE) {
        char *host = text_printable(trace->nodes.items[group - 1].host);
        char *name = format_text("Node %s", host);
        print_quoted(profile->out, name);
        free(name);
        free(host);
    } else {
        uint32_t stream = profile->threads == BY_THREAD
                              ? group - 1
                              : trace->processes.items[group - 1].first_stream;
        print_quoted(profile->out, excerpt_stream_name(profile->excerpt, "Process", stream).text);
    }
}

/* A capital letter asks for ticks, and a small one for seconds. */
static void print_time(struct printer *out, char field, int64_t ns)
{
    if (field < 'a')
        print_format(out, "%" PRId64, ns);
    else
        print_format(out, "%.9f", seconds_of(ns));
}

/* Rows begin with their key, by which they are sorted. */
static int by_key(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

enum { FUNCTIONS_MPI, FUNCTIONS_APPLICATION, FIRST_FUNCTION };

struct function_row {
    uint64_t key; /* the group of threads, then of functions */
    uint64_t calls;
    int64_t self_ns, total_ns;
    uint32_t threads, last_stream;
    uint32_t site; /* the one that took longest on one thread */
    int64_t site_ns;
};

static void add_to_row(struct function_row *row, const struct profile_row *more,
                       bool is_major_group)
{
    row->calls += more->calls;
    row->self_ns += more->self_ns;
    row->total_ns += is_major_group ? more->self_ns : more->total_ns;
    row->threads += !row->threads || row->last_stream != more->stream;
    row->last_stream = more->stream;
    if (!is_major_group && more->self_ns >= row->site_ns) {
        row->site = more->site;
        row->site_ns = more->self_ns;
    }
}

static void print_function_field(const struct text_profile *profile, const struct function_row *row,
                                 char field)
{
    const struct excerpt *excerpt = profile->excerpt;
    uint32_t functions = (uint32_t)row->key;
    int32_t place = row->site ? excerpt->sites[row->site].place : -1;
    switch (field | ('a' - 'A')) {
    case 't':
        print_group(profile, (uint32_t)(row->key >> 32));
        break;
    case 'f':
        print_quoted(profile->out, functions >= FIRST_FUNCTION
                                       ? excerpt->names.items[functions - FIRST_FUNCTION].text
                                   : functions == FUNCTIONS_MPI ? "MPI"
                                                                : "Application");
        break;
    case 'g':
        print_number(profile->out, row->threads);
        break;
    case 'n':
        print_number(profile->out, row->calls);
        break;
    case 'e':
        print_time(profile->out, field, row->self_ns);
        break;
    case 'i':
        print_time(profile->out, field, row->total_ns);
        break;
    default:
        print_number(profile->out, place < 0 ? 0 : excerpt->places.items[place].line);
    }
}

void print_function_profile(const struct text_profile *profile, const char *fields)
{
    TABLE(struct function_row) rows = {0};
    struct profile usage = profile_of(profile->excerpt);
    ARRAY_EACH (more, usage) {
        bool is_mpi = excerpt_function_of(profile->excerpt, more->site) >= FUNCTION_FIRST_MPI;
        uint32_t functions = profile->each_function && more->site
                                 ? FIRST_FUNCTION + profile->excerpt->sites[more->site].name
                             : is_mpi ? FUNCTIONS_MPI
                                      : FUNCTIONS_APPLICATION;
        uint64_t keys[] = {key_of(ALL_THREADS, functions),
                           key_of(group_of(profile, more->stream), functions)};
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            struct function_row *row = TABLE_FIND(rows, keys[i]) ?: TABLE_ADD(rows, keys[i]);
            row->key = keys[i];
            add_to_row(row, more, functions < FIRST_FUNCTION);
            /* The application's total is all the time, since it made every call. */
            if (functions != FUNCTIONS_APPLICATION) {
                uint64_t key = key_of((uint32_t)(keys[i] >> 32), FUNCTIONS_APPLICATION);
                row = TABLE_FIND(rows, key);
                if (row)
                    row->total_ns += more->self_ns;
            }
        }
    }
    ARRAY_SORT(rows, by_key);
    ARRAY_EACH (row, rows)
        for (const char *field = fields; *field; field++) {
            print_function_field(profile, row, *field);
            print_text(profile->out, field[1] ? ";" : "\n");
        }
    ARRAY_FREE(usage);
    TABLE_FREE(rows);
}

/* Messages between two groups, or one group's calls of one collective. */
struct transfer_row {
    uint64_t key;
    uint64_t count, bytes, least_bytes, most_bytes;
    int64_t ns, least_ns, most_ns;
    double least_rate, most_rate; /* bytes a tick; NAN if none took any time */
};

struct transfer_rows {
    struct transfer_row *items;
    size_t count, capacity;
    struct map index;
};

static void add_transfer(struct transfer_rows *rows, uint64_t key, uint64_t bytes, int64_t ns)
{
    struct transfer_row *row = TABLE_FIND(*rows, key);
    if (!row) {
        row = TABLE_ADD(*rows, key);
        *row = (struct transfer_row){.key = key,
                                     .least_bytes = bytes,
                                     .least_ns = ns,
                                     .most_ns = ns,
                                     .least_rate = NAN,
                                     .most_rate = NAN};
    }
    row->count++;
    row->bytes += bytes;
    row->least_bytes = MIN(row->least_bytes, bytes);
    row->most_bytes = MAX(row->most_bytes, bytes);
    row->ns += ns;
    row->least_ns = MIN(row->least_ns, ns);
    row->most_ns = MAX(row->most_ns, ns);
    row->least_rate = fmin(row->least_rate, ratio((double)bytes, (double)ns));
    row->most_rate = fmax(row->most_rate, ratio((double)bytes, (double)ns));
}

static void print_transfer_field(struct printer *out, const struct transfer_row *row, char field)
{
    char letter = (char)(field | ('a' - 'A'));
    if (strchr("dux", letter))
        print_time(out, field,
                   letter == 'd'   ? row->ns
                   : letter == 'u' ? row->least_ns
                                   : row->most_ns);
    else if (strchr("ia", letter))
        print_format(out, "%.6g",
                     (letter == 'i' ? row->least_rate : row->most_rate) *
                         (field == letter ? NS_PER_SECOND : 1));
    else
        print_number(out, letter == 'n'   ? row->count
                          : letter == 'v' ? row->bytes
                          : letter == 'k' ? row->least_bytes
                                          : row->most_bytes);
}

static void print_transfers(const struct text_profile *profile, struct transfer_rows *rows,
                            const char *fields, bool are_collectives)
{
    ARRAY_SORT(*rows, by_key);
    ARRAY_EACH (row, *rows)
        for (const char *field = fields; *field; field++) {
            if (*field == '2' && are_collectives)
                print_quoted(profile->out, profile->excerpt->names.items[(uint32_t)row->key].text);
            else if (*field == '1' || *field == '2')
                print_group(profile, (uint32_t)(*field == '1' ? row->key >> 32 : row->key));
            else
                print_transfer_field(profile->out, row, *field);
            print_text(profile->out, field[1] ? ";" : "\n");
        }
    TABLE_FREE(*rows);
}

void print_message_profile(const struct text_profile *profile, const char *fields)
{
    struct transfer_rows rows = {0};
    struct matcher *matcher =
        matcher_create(profile->excerpt->trace, !profile->excerpt->options.from);
    struct message message;
    profile->excerpt->folds_polls = true;
    struct walk *walk = walk_all(profile->excerpt, NULL);
    for (const struct step *step; (step = walk_next(walk));) {
        if (step->kind == STEP_GAP)
            matcher_add(matcher, step->stream, &(struct event){.kind = EVENT_GAP}, &message);
        ARRAY_EACH (part, step->parts)
            if (step->is_first && matcher_add(matcher, step->stream, &part->event, &message))
                add_transfer(&rows,
                             key_of(group_of(profile, message.send.stream),
                                    group_of(profile, message.receive.stream)),
                             message.bytes, message.receive.end - message.send.begin);
    }
    matcher_free(matcher);
    print_transfers(profile, &rows, fields, false);
}

void print_collective_profile(const struct text_profile *profile, const char *fields)
{
    struct transfer_rows rows = {0};
    profile->excerpt->folds_polls = true;
    struct walk *walk = walk_by_process(profile->excerpt, NULL);
    for (const struct step *step; (step = walk_next(walk));)
        if (step->kind == STEP_LEAVE &&
            function_table[excerpt_function_of(profile->excerpt, step->site)].group ==
                GROUP_COLLECTIVE)
            add_transfer(
                &rows,
                key_of(group_of(profile, step->stream), profile->excerpt->sites[step->site].name),
                step_bytes(step), step->time - step->begin);
    print_transfers(profile, &rows, fields, true);
}

/* A Cube 4 profile: a tar file of anchor.xml, and an index and data for each metric. The call tree
 * is the program, then regions and calling functions, then MPI calls by their line. */
#include "summarizer/analysis/analysis.h"
#include "summarizer/convert/convert.h"
#include "summarizer/convert/print.h"
#include "summarizer/convert/profile.h"
#include "summarizer/report/report.h"

#include <pthread.h>

enum metric {
    METRIC_TIME,
    METRIC_MPI,
    METRIC_WAITS,
    METRIC_VISITS = METRIC_WAITS + WAIT_KINDS,
    METRIC_BYTES,
    METRIC_COUNT
};

enum { ROOT, TAR_BLOCK = 512 };

struct call_node {
    uint32_t parent, region;
    int32_t place;
    uint32_t first_child, next_sibling; /* 0 for none */
    uint32_t id;                        /* in depth-first order, as Cube counts them */
};

struct cube_region {
    const char *name;
    bool is_mpi;
};

struct cube_cell {
    uint32_t node, location;
    uint64_t values[METRIC_COUNT]; /* times are ns */
};

struct cube {
    struct excerpt *excerpt;
    TABLE(struct cube_region) regions;
    TABLE(struct call_node) nodes;
    TABLE(struct cube_cell) cells;
    uint32_t *locations; /* by stream. Cube counts them node by node */
    bool has_waits;
    pthread_mutex_t lock;
    struct printer *out;
};

static uint32_t node_for(struct cube *cube, uint32_t parent, struct cube_region region,
                         int32_t place)
{
    uint64_t key = hash_text(region.is_mpi, region.name);
    if (!TABLE_FIND(cube->regions, key))
        *TABLE_ADD(cube->regions, key) = region;
    uint32_t index = (uint32_t)map_get(&cube->regions.index, key) - 1;
    key = hash_mix(key_of(parent, index), (uint32_t)place);
    if (!TABLE_FIND(cube->nodes, key))
        *TABLE_ADD(cube->nodes, key) =
            (struct call_node){.parent = parent, .region = index, .place = place};
    return (uint32_t)map_get(&cube->nodes.index, key) - 1;
}

static struct cube_cell *cell_for(struct cube *cube, uint32_t stream, uint32_t site)
{
    const struct excerpt *excerpt = cube->excerpt;
    const struct excerpt_site *known = &excerpt->sites[site];
    uint32_t node = ROOT;
    if (site && known->caller >= 0)
        node = node_for(cube, ROOT,
                        (struct cube_region){excerpt->callers.items[known->caller], false}, -1);
    bool is_mpi = excerpt_function_of(excerpt, site) >= FUNCTION_FIRST_MPI;
    if (site)
        node =
            node_for(cube, node, (struct cube_region){excerpt_name_of(excerpt, site)->text, is_mpi},
                     is_mpi ? known->place : -1);
    uint64_t key = key_of(node, stream);
    struct cube_cell *cell = TABLE_FIND(cube->cells, key) ?: TABLE_ADD(cube->cells, key);
    cell->node = node;
    cell->location = stream;
    return cell;
}

static void add_profile(struct cube *cube)
{
    struct profile profile = profile_of(cube->excerpt);
    ARRAY_EACH (row, profile) {
        uint64_t *values = cell_for(cube, row->stream, row->site)->values;
        uint64_t ns = (uint64_t)MAX(row->self_ns, 0);
        values[METRIC_TIME] += ns;
        values[METRIC_MPI] +=
            excerpt_function_of(cube->excerpt, row->site) >= FUNCTION_FIRST_MPI ? ns : 0;
        values[METRIC_VISITS] += row->calls;
        values[METRIC_BYTES] += row->bytes;
    }
    ARRAY_FREE(profile);
}

static void add_wait(enum wait_kind kind, uint32_t site, uint32_t stream, int64_t ns, void *context)
{
    struct cube *cube = context;
    pthread_mutex_lock(&cube->lock);
    cell_for(cube, stream, site)->values[METRIC_WAITS + kind] += (uint64_t)ns;
    pthread_mutex_unlock(&cube->lock);
}

static void add_waits(struct cube *cube)
{
    struct excerpt *excerpt = cube->excerpt;
    struct analysis_options options = {.from = excerpt->options.from,
                                       .to = excerpt->options.to,
                                       .selected = excerpt->selected,
                                       .deadline = excerpt->options.deadline_ns,
                                       .on_wait = add_wait,
                                       .context = cube};
    struct analysis *analysis = excerpt->has_events ? analysis_run(excerpt->trace, &options) : NULL;
    if (!analysis)
        return;
    cube->has_waits = true;
    excerpt->out_of_time |= analysis->totals.wanted_end > analysis->totals.end;
    analysis_free(analysis);
}

static void put_xml(FILE *xml, const char *before, const char *text, const char *after)
{
    fputs(before, xml);
    for (; *text; text++)
        if (strchr("<>&\"'", *text))
            fprintf(xml, "&#%d;", *text);
        else
            fputc(*text, xml);
    fputs(after, xml);
}

static void open_metric(FILE *xml, enum metric metric, const char *key, const char *name,
                        const char *description)
{
    fprintf(xml,
            "<metric id=\"%d\" "
            "type=\"EXCLUSIVE\">\n<disp_name>%s</disp_name>\n<uniq_name>%s</uniq_name>\n"
            "<dtype>%s</dtype>\n<uom>%s</uom>\n<url></url>\n<descr>%s</descr>\n",
            metric, name, key, metric < METRIC_VISITS ? "DOUBLE" : "UINT64",
            metric < METRIC_VISITS    ? "sec"
            : metric == METRIC_VISITS ? "occ"
                                      : "bytes",
            description);
}

/* A metric's values include those of the metrics inside it. */
static void put_metrics(const struct cube *cube, FILE *xml)
{
    fputs("<metrics>\n", xml);
    open_metric(xml, METRIC_TIME, "time", "Time", "Elapsed time");
    open_metric(xml, METRIC_MPI, "mpi", "MPI", "Time in MPI calls");
    for (int kind = 0; cube->has_waits && kind < WAIT_KINDS; kind++) {
        open_metric(xml, METRIC_WAITS + kind, wait_kind_keys[kind], wait_kind_names[kind],
                    "Time spent waiting for another rank");
        fputs("</metric>\n", xml);
    }
    fputs("</metric>\n</metric>\n", xml);
    open_metric(xml, METRIC_VISITS, "visits", "Visits", "Number of calls");
    fputs("</metric>\n", xml);
    open_metric(xml, METRIC_BYTES, "bytes", "Bytes", "Sent, received, read or written");
    fputs("</metric>\n</metrics>\n", xml);
}

static void put_node(struct cube *cube, FILE *xml, uint32_t index, uint32_t *next_id)
{
    struct call_node *node = &cube->nodes.items[index];
    fprintf(xml, "<cnode id=\"%u\"", node->id = (*next_id)++);
    if (node->place >= 0) {
        const struct excerpt_place *place = &cube->excerpt->places.items[node->place];
        fprintf(xml, " line=\"%u\"", place->line);
        put_xml(xml, " mod=\"", place->file, "\"");
    }
    fprintf(xml, " calleeId=\"%u\">\n", node->region);
    for (uint32_t child = node->first_child; child; child = cube->nodes.items[child].next_sibling)
        put_node(cube, xml, child, next_id);
    fputs("</cnode>\n", xml);
}

static void put_program(struct cube *cube, FILE *xml)
{
    fputs("<program>\n", xml);
    for (size_t i = 0; i < cube->regions.count; i++) {
        const struct cube_region *region = &cube->regions.items[i];
        fprintf(xml, "<region id=\"%zu\" mod=\"%s\" begin=\"-1\" end=\"-1\">\n", i,
                region->is_mpi ? "MPI" : "");
        put_xml(xml, "<name>", region->name, "</name>\n");
        put_xml(xml, "<mangled_name>", region->name, "</mangled_name>\n");
        fprintf(xml,
                "<paradigm>%s</paradigm>\n<role>function</role>\n<url></url>\n<descr></descr>\n</"
                "region>\n",
                region->is_mpi ? "mpi" : "user");
    }
    for (uint32_t index = (uint32_t)cube->nodes.count; --index > ROOT;) {
        struct call_node *parent = &cube->nodes.items[cube->nodes.items[index].parent];
        cube->nodes.items[index].next_sibling = parent->first_child;
        parent->first_child = index;
    }
    put_node(cube, xml, ROOT, &(uint32_t){0});
    fputs("</program>\n", xml);
}

static int by_node(const void *a, const void *b, void *processes)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    const struct trace_process *process = processes;
    return COMPARE(key_of(process[first].node, first), key_of(process[second].node, second));
}

static void put_system(struct cube *cube, FILE *xml)
{
    const struct excerpt *excerpt = cube->excerpt;
    const struct trace *trace = excerpt->trace;
    size_t count = excerpt->processes.count;
    uint32_t *order =
        memcpy(allocate(count, sizeof *order), excerpt->processes.items, count * sizeof *order);
    qsort_r(order, count, sizeof *order, by_node, trace->processes.items);
    fputs("<system>\n<systemtreenode Id=\"0\">\n<name>machine</name>\n<class>machine</class>\n",
          xml);
    uint32_t nodes = 0, locations = 0;
    for (size_t i = 0; i < count; i++) {
        const struct trace_process *process = &trace->processes.items[order[i]];
        if (!i || trace->processes.items[order[i - 1]].node != process->node) {
            char *host = excerpt_host(excerpt, order[i]);
            fprintf(xml, "%s<systemtreenode Id=\"%u\">\n", i ? "</systemtreenode>\n" : "", ++nodes);
            put_xml(xml, "<name>", host, "</name>\n<class>node</class>\n");
            free(host);
        }
        fprintf(xml,
                "<locationgroup Id=\"%zu\">\n<name>MPI Rank "
                "%s</name>\n<rank>%d</rank>\n<type>process</type>\n",
                i, rank_name(trace, (int32_t)order[i]).text, process->rank);
        for (uint32_t thread = 0; thread < process->stream_count; thread++) {
            fprintf(xml,
                    "<location Id=\"%u\">\n<name>Thread "
                    "%u</name>\n<rank>%u</rank>\n<type>thread</type>\n</location>\n",
                    locations, thread, thread);
            cube->locations[process->first_stream + thread] = locations++;
        }
        fputs("</locationgroup>\n", xml);
    }
    fputs("</systemtreenode>\n</systemtreenode>\n<topologies>\n</topologies>\n</system>\n", xml);
    free(order);
}

static void pad_block(struct printer *out)
{
    static const char zeros[TAR_BLOCK];
    print_bytes(out, zeros, -printer_position(out) % TAR_BLOCK);
}

/* The ustar header. */
static void start_member(struct cube *cube, const char *name, uint64_t size)
{
    enum { MODE = 100, SIZE = 124, TIME = 136, CHECKSUM = 148, TYPE = 156, MAGIC = 257 };
    char header[TAR_BLOCK] = "";
    snprintf(header, MODE, "%s", name);
    memcpy(header + MODE,
           "0000644\0"
           "0000000\0"
           "0000000",
           SIZE - MODE);
    snprintf(header + SIZE, TIME - SIZE, "%011" PRIo64, size);
    snprintf(header + TIME, CHECKSUM - TIME, "%011" PRIo64,
             (uint64_t)MAX(cube->excerpt->trace->start_realtime_ns / NS_PER_SECOND, 0));
    memset(header + CHECKSUM, ' ', TYPE - CHECKSUM);
    header[TYPE] = '0';
    memcpy(header + MAGIC,
           "ustar\0"
           "00",
           sizeof "ustar\0"
                  "00");
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof header; i++)
        sum += (unsigned char)header[i];
    snprintf(header + CHECKSUM, TYPE - CHECKSUM - 1, "%06o", sum);
    pad_block(cube->out);
    print_bytes(cube->out, header, sizeof header);
}

static bool write_anchor(struct cube *cube)
{
    char *text;
    size_t size;
    FILE *xml = open_memstream(&text, &size);
    if (!xml)
        return false;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\n<cube version=\"4.4\">\n"
          "<attr key=\"Creator\" value=\"slurm-itac " ITAC_VERSION "\"/>\n"
          "<attr key=\"CUBE_CT_AGGR\" value=\"SUM\"/>\n<doc>\n<mirrors>\n</mirrors>\n</doc>\n",
          xml);
    put_metrics(cube, xml);
    put_program(cube, xml);
    put_system(cube, xml);
    fputs("</cube>\n", xml);
    bool whole = fclose(xml) == 0;
    start_member(cube, "anchor.xml", size);
    print_bytes(cube->out, text, size);
    free(text);
    return whole;
}

static int by_position(const void *a, const void *b)
{
    const struct cube_cell *first = a, *second = b;
    return COMPARE(key_of(first->node, first->location), key_of(second->node, second->location));
}

static void write_values(struct cube *cube, enum metric metric, uint32_t node,
                         const struct cube_cell **next)
{
    const struct cube_cell *end = cube->cells.items + cube->cells.count;
    while (*next < end && (*next)->node < node)
        ++*next;
    for (uint32_t location = 0; location < cube->excerpt->streams.count; location++) {
        bool present = *next < end && (*next)->node == node && (*next)->location == location;
        uint64_t value = present ? (*next)++->values[metric] : 0;
        double seconds = seconds_of((int64_t)value);
        print_bytes(cube->out, metric < METRIC_VISITS ? (void *)&seconds : &value, sizeof value);
    }
}

/* Only the call paths that have a value are stored. Numbers are in this machine's byte order,
 * which readers tell from the 1 in the index. */
static bool write_metric(struct cube *cube, enum metric metric)
{
    static const char index_mark[11] = "CUBEX.INDEX", data_mark[10] = "CUBEX.DATA";
    static const uint8_t version_0_sparse[] = {0, 0, 1};
    ARRAY(uint32_t) nodes = {0};
    *ARRAY_ADD(nodes) = ROOT;
    ARRAY_EACH (cell, cube->cells)
        if (cell->values[metric] && nodes.items[nodes.count - 1] != cell->node)
            *ARRAY_ADD(nodes) = cell->node;
    uint32_t one = 1, count = (uint32_t)nodes.count;
    char name[32];
    snprintf(name, sizeof name, "%d.index", metric);
    start_member(cube, name,
                 sizeof index_mark + sizeof version_0_sparse + (2 + nodes.count) * sizeof count);
    print_bytes(cube->out, index_mark, sizeof index_mark);
    print_bytes(cube->out, &one, sizeof one);
    print_bytes(cube->out, version_0_sparse, sizeof version_0_sparse);
    print_bytes(cube->out, &count, sizeof count);
    print_bytes(cube->out, nodes.items, nodes.count * sizeof *nodes.items);
    snprintf(name, sizeof name, "%d.data", metric);
    uint64_t size = sizeof data_mark + nodes.count * cube->excerpt->streams.count * sizeof(double);
    bool fits = size < UINT64_C(1) << 33; /* eleven octal digits */
    if (fits) {
        start_member(cube, name, size);
        print_bytes(cube->out, data_mark, sizeof data_mark);
        const struct cube_cell *next = cube->cells.items;
        ARRAY_EACH (node, nodes)
            write_values(cube, metric, *node, &next);
    }
    ARRAY_FREE(nodes);
    return fits;
}

static bool write_members(struct cube *cube, struct failure *why)
{
    if (!write_anchor(cube))
        return fail(why, "%m");
    ARRAY_EACH (cell, cube->cells) {
        cell->node = cube->nodes.items[cell->node].id;
        cell->location = cube->locations[cell->location];
    }
    ARRAY_SORT(cube->cells, by_position);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if ((cube->has_waits || metric < METRIC_WAITS || metric >= METRIC_VISITS) &&
            !write_metric(cube, metric))
            return fail(why, "a metric would take more than 8 GiB; choose fewer ranks");
    static const char end_of_archive[2 * TAR_BLOCK];
    pad_block(cube->out);
    print_bytes(cube->out, end_of_archive, sizeof end_of_archive);
    return true;
}

static bool write_cube(const struct conversion *conversion, struct failure *why)
{
    struct excerpt *excerpt = conversion->excerpt;
    if (!excerpt->streams.count)
        return fail(why, "the run has no calls or regions");
    struct cube cube = {
        .excerpt = excerpt,
        .locations = allocate(excerpt->trace->streams.count, sizeof *cube.locations),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .out = printer_open(conversion->stem, ""),
    };
    char *program =
        text_printable(*excerpt->trace->job.command ? excerpt->trace->job.command : "program");
    node_for(&cube, UINT32_MAX, (struct cube_region){program, false}, -1);
    add_profile(&cube);
    add_waits(&cube);
    bool written = write_members(&cube, why);
    written &= printer_close(cube.out, why);
    TABLE_FREE(cube.regions);
    TABLE_FREE(cube.nodes);
    TABLE_FREE(cube.cells);
    free(cube.locations);
    free(program);
    return written;
}

TRACE_FORMAT(.name = "cube", .extension = ".cubex", .layout = LAYOUT_FILE, .is_profile = true,
             .write = write_cube)

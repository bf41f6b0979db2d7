#include "aggregator/daemon/output.h"

#include "aggregator/daemon/closing.h"
#include "aggregator/daemon/hang_watch.h"
#include "aggregator/daemon/notices.h"
#include "aggregator/daemon/queue.h"
#include "aggregator/daemon/wake.h"
#include "aggregator/stf_link.h"
#include "config/filter.h"
#include "trace/writer.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

enum { QUEUE_LIMIT = 32 << 20, REPORT_RESERVE = 512 << 10, NODE_RESERVE = 32 << 10 };

static sem_t work;
static struct node_totals *_Atomic waiting_totals;
static _Atomic bool done;
static struct writer *writer;
static struct writer *earlier; /* what the files held when we took over; never written through */

uint64_t output_size_limit(void)
{
    if (node.count)
        return node.settings.max_size / (uint64_t)node.count;
    size_t here = node.process_count;
    uint32_t everywhere = here ? node.processes[0]->shared->state.world_size : 0;
    return everywhere > here ? node.settings.max_size / everywhere * here : node.settings.max_size;
}

uint64_t output_position(enum block_type type, uint16_t subject, uint32_t owner)
{
    return earlier ? writer_position(earlier, type, subject, owner) : 0;
}

static void free_totals(struct node_totals *totals)
{
    if (totals)
        totals_free(totals);
    free(totals);
}

static void tell_filter_notices(void)
{
    struct filter *filter = filter_create(&node.settings, NULL);
    char *lines = format_text("%s", filter ? filter_notices(filter) : "");
    char *rest = lines;
    for (const char *line; (line = strsep(&rest, "\n")) && line[0];)
        warn_user(format_text("notice%zu", (size_t)(line - lines)), "%s", line);
    free(lines);
    if (filter)
        filter_destroy(filter);
}

static void furnish_new_folder(void)
{
    struct failure why;
    run_folder_reserve(node.notes->folder, RESERVE_FILE, REPORT_RESERVE);
    if (!stf_link_update(&node.settings, node.notes->folder, node.names.program, &why))
        warn_user("link", "%s", why.text);
    tell_filter_notices();
}

static bool claim_files(const struct node_totals *totals)
{
    static char program[NAME_MAX / 2];
    char first_word[PATH_MAX];
    char folder[PATH_MAX];
    struct failure why;
    bool created;
    snprintf(first_word, sizeof first_word, "%.*s", (int)strcspn(totals->job.command, " "),
             totals->job.command);
    snprintf(program, sizeof program, "%s",
             basename(first_word)[0] ? basename(first_word) : "program");
    node.names.program = program;
    if (!run_folder_claim(&node.settings, &node.names, folder, &created, &why)) {
        warn_user("output", "%s; there will be no trace or report", why.text);
        return false;
    }
    memcpy(node.notes->folder, folder, sizeof folder);
    if (!run_folder_name_node(folder, node.host, node.notes->node_name)) {
        warn_user("output", "cannot write in %s: %m; the ranks on %s will be missing", folder,
                  node.host);
        return false;
    }
    char *reserve = format_text("%s" RESERVE_SUFFIX, node.notes->node_name);
    run_folder_reserve(folder, reserve, NODE_RESERVE);
    free(reserve);
    if (created)
        furnish_new_folder();
    return true;
}

static void open_files(const struct node_totals *totals)
{
    static bool tried;
    if (tried || !totals->processes.count)
        return;
    tried = true;
    if (node.notes->node_name[0] || claim_files(totals))
        writer = writer_open(node.notes->folder, node.notes->node_name);
}

static void write_queued_blocks(void)
{
    struct buffer blocks = {0};
    struct failure why;
    while (queue_take(&blocks)) {
        if (writer && !writer_append(writer, &blocks, output_size_limit(), &why))
            warn_user("write", "%s; the trace ends early, but the totals go on", why.text);
    }
}

static void store_totals(struct node_totals *totals)
{
    struct failure why;
    if (totals->flags & NODE_FINISHED) {
        char *reserve =
            format_text("%s/%s" RESERVE_SUFFIX, node.notes->folder, node.notes->node_name);
        unlink(reserve);
        free(reserve);
    }
    /* Writing the blocks may have given cause for more. */
    free(totals->storage);
    totals->warnings = totals->storage = warnings_copy();
    if (!writer_store_totals(writer, totals, &why))
        warn_user("write", "%s; the trace ends early, but the totals go on", why.text);
    node_raise_flag(totals->flags & (NODE_SIZE_LIMITED | NODE_WRITE_FAILED));
}

static void *run(void *unused)
{
    (void)unused;
    for (bool has_totals = false; !done;) {
        sem_wait(&work);
        struct node_totals *totals = atomic_exchange(&waiting_totals, NULL);
        if (totals)
            open_files(totals);
        if ((has_totals |= totals != NULL))
            write_queued_blocks();
        if (totals && writer)
            store_totals(totals);
        if (node.process_count)
            warnings_deliver(node.notes->folder);
        if (totals && (totals->flags & NODE_FINISHED)) {
            close_run(writer ? totals : NULL);
            done = true;
        } else if (totals && writer) {
            hang_watch_stored();
        }
        free_totals(totals);
    }
    wake_main();
    return NULL;
}

void output_start(void)
{
    sem_init(&work, 0, 0);
    if (node.resumed && node.notes->node_name[0])
        earlier = writer_open(node.notes->folder, node.notes->node_name);
    queue_start(MIN(node.settings.aggregator_memory / 4, QUEUE_LIMIT), node.settings.flush_prefix);
    start_thread(run);
}

static void drop_all_but_definitions(struct buffer *blocks)
{
    size_t kept = 0;
    for (size_t at = 0, size; at < blocks->count; at += size) {
        struct block_header header;
        memcpy(&header, blocks->items + at, sizeof header);
        size = sizeof header + header.size;
        if (header.type == BLOCK_COMMS) {
            memmove(blocks->items + kept, blocks->items + at, size);
            kept += size;
        }
    }
    blocks->count = kept;
}

void output_blocks(struct buffer *blocks, bool last)
{
    if (blocks->count && !queue_put(blocks, last)) {
        warn_user("slow", "%s is too slow to take the trace, which has gaps; the totals are whole",
                  node.notes->folder[0] ? node.notes->folder : node.names.directory);
        drop_all_but_definitions(blocks);
    }
    sem_post(&work);
}

void output_totals(struct node_totals *totals)
{
    free_totals(atomic_exchange(&waiting_totals, totals));
    sem_post(&work);
}

bool output_is_done(void)
{
    return done;
}

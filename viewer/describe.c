/* The parts of a trace, as the pages are told of them. */
#include "summarizer/report/report.h"
#include "viewer/model.h"

enum { LISTED_COMMS = 200, LISTED_CALLERS = 16 };

json_t *model_stream_label(const struct model *model, uint32_t index)
{
    const struct trace_stream *stream = model_stream(model, index);
    struct shown rank = rank_name(model->trace, (int32_t)stream->process);
    return stream->thread ? json_sprintf("%s.%u", rank.text, stream->thread)
                          : json_string(rank.text);
}

static json_t *source_text(const char *line)
{
    /* Tabs would otherwise count as control characters. */
    char spaced[400];
    size_t length = 0;
    for (; *line && length < sizeof spaced - 9; line++) {
        do
            spaced[length++] = *line == '\t' ? ' ' : *line;
        while (*line == '\t' && length % 8);
    }
    spaced[length] = '\0';
    char *printable = text_printable(spaced);
    json_t *text = json_string(printable);
    free(printable);
    return text;
}

json_t *describe_location(struct symbols *symbols, struct location location, uint32_t reach)
{
    json_t *place = json_pack("{soso?sIso}", "function", summary_text(location.function), "file",
                              summary_text(location.file), "line", (json_int_t)location.line,
                              "text", summary_text(location_text(location).text));
    if (!reach || !location.line || !symbols_source_line(symbols, location.file, location.line))
        return place;
    uint32_t first = location.line > reach ? location.line - reach : 1;
    json_t *lines = json_array();
    for (uint32_t number = first; number <= location.line + reach; number++) {
        const char *line = symbols_source_line(symbols, location.file, number);
        if (!line && number > location.line)
            break;
        json_array_append_new(lines, source_text(line ?: ""));
    }
    json_object_set_new(place, "first", json_integer(first));
    json_object_set_new(place, "lines", lines);
    return place;
}

/* A stack also shows the libraries without lines that symbols_site passes over. */
static struct location frame_location(struct model *model, uint32_t frame)
{
    const struct trace_site *site = &model->trace->sites.items[frame];
    const struct trace_module *module = &model->trace->modules.items[site->module];
    struct location location = symbols_site(model->symbols, frame);
    if (!site->module || !site->caller || strcmp(location.module, module->path) == 0)
        return location;
    const struct location *frames;
    size_t count =
        symbols_frames(model->symbols, module->path, module->build_id, site->offset - 1, &frames);
    return frames[count - 1];
}

json_t *model_describe_site(struct model *model, uint32_t site)
{
    json_t *places = json_array();
    for (uint32_t frame = site; frame && json_array_size(places) < LISTED_CALLERS;
         frame = model->trace->sites.items[frame].caller) {
        struct location location = frame_location(model, frame);
        if (!*location.function && !*location.file && !*location.module)
            continue;
        json_t *place = describe_location(model->symbols, location, 0);
        /* A frame in a wrapper gives the place of its caller. */
        if (json_equal(place, json_array_get(places, json_array_size(places) - 1)))
            json_decref(place);
        else
            json_array_append_new(places, place);
    }
    return json_pack("{sosiso}", "name", summary_text(model->names.items[model->site_name[site]]),
                     "activity", model->site_activity[site], "places", places);
}

json_t *model_describe_comm(const struct model *model, uint32_t index)
{
    const struct trace_comm *comm = &model->trace->comms.items[index];
    if (comm->kind == COMM_SELF)
        return json_string("MPI_COMM_SELF");
    const char *kind = comm->kind == COMM_WINDOW ? "window"
                       : comm->kind == COMM_FILE ? "file"
                                                 : "communicator";
    char *name = comm->kind == COMM_WORLD ? format_text("MPI_COMM_WORLD")
                 : comm->name[0]          ? format_text("%s", comm->name)
                                          : format_text("%s %u", kind, index);
    char *text =
        format_text("%s (%s)", name, show_counted(comm->size + comm->remote_size, "rank").text);
    json_t *description = summary_text(text);
    free(name);
    free(text);
    return description;
}

static json_t *list_comms(const struct model *model)
{
    json_t *comms = json_array();
    for (uint32_t comm = 1;
         comm < model->trace->comms.count && json_array_size(comms) < LISTED_COMMS; comm++)
        if (model->trace->comms.items[comm].kind != COMM_SELF)
            json_array_append_new(comms, json_pack("[io]", comm, model_describe_comm(model, comm)));
    return comms;
}

json_t *model_describe(const struct model *model)
{
    const struct trace *trace = model->trace;
    json_int_t events = 0;
    ARRAY_EACH (stream, trace->streams)
        ARRAY_EACH (block, stream->blocks)
            events += block->events;
    bool counters = false;
    ARRAY_EACH (site, trace->sites)
        counters |= site->function == FUNCTION_COUNTER;
    bool filtered = false;
    ARRAY_EACH (process, trace->processes)
        filtered |= process->flags & PROCESS_FILTERED;
    return json_pack("{sososIsIsIsIs[II]s[II]sbsbso}", "command", summary_text(trace->job.command),
                     "job", summary_text(trace->job.job_id), "nodes",
                     (json_int_t)trace->nodes.count, "ranks", (json_int_t)trace->processes.count,
                     "threads", (json_int_t)trace->streams.count, "events", events, "whole",
                     (json_int_t)model->begin, (json_int_t)model->end, "run",
                     (json_int_t)model->run_begin, (json_int_t)model->run_end, "counters", counters,
                     "filtered", filtered, "comms", list_comms(model));
}

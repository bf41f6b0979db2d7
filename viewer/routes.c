#include "viewer/routes.h"

#include "summarizer/report/report.h"
#include "viewer/call.h"
#include "viewer/scan.h"

enum { OK = 200, BAD_REQUEST = 400, NOT_FOUND = 404 };
enum { USUAL_BUDGET_MS = 30, LONGEST_BUDGET_MS = 500 };

static const char inert_policy[] = "default-src 'none'; frame-ancestors 'none'";
static const char page_policy[] =
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
static const char report_policy[] =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'; "
    "sandbox allow-same-origin";

static struct reply reply_copy(unsigned status, const char *type, const char *policy,
                               const char *body, size_t size)
{
    return (struct reply){status, type, policy, memcpy(allocate(size + 1, 1), body, size), size};
}

struct reply reply_text(unsigned status, const char *text)
{
    return reply_copy(status, "text/plain; charset=utf-8", inert_policy, text, strlen(text));
}

static struct reply reply_json(json_t *value, const struct failure *why)
{
    if (!value)
        return reply_text(BAD_REQUEST, why->text);
    char *body = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(value);
    return (struct reply){OK, "application/json", inert_policy, body, strlen(body)};
}

static struct reply reply_page(const char *address)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    for (const struct page *page = pages; page->name; page++)
        for (size_t i = 0; i < COUNT_OF(types); i++)
            if (strcmp(page->name, *address ? address : "index.html") == 0 &&
                strcmp(strrchr(page->name, '.'), types[i][0]) == 0)
                return reply_copy(OK, types[i][1], page_policy, page->text,
                                  (size_t)(page->end - page->text));
    return reply_text(NOT_FOUND, "There is no such page.\n");
}

static const json_t *poll_report(struct entry *entry, const json_t *parameters)
{
    bool whole = !*parameter(parameters, "to") && !*parameter(parameters, "ranks");
    int64_t pane = parameter_number(parameters, "pane", 0, 0, PANES - 1);
    const json_t *result = reporter_poll(whole ? &entry->whole_run : &entry->parts[pane],
                                         entry->model->trace->path, parameters);
    const json_t *path = json_object_get(result, "path");
    for (size_t i = entry->model->path.count; whole && i < json_array_size(path); i++) {
        const json_t *segment = json_array_get(path, i);
        *ARRAY_ADD(entry->model->path) =
            (struct path_segment){json_integer_value(json_array_get(segment, 0)),
                                  json_integer_value(json_array_get(segment, 1)),
                                  (uint32_t)json_integer_value(json_array_get(segment, 2))};
    }
    return result;
}

static json_t *report_answer(struct entry *entry, const json_t *parameters, struct failure *why)
{
    const json_t *result = poll_report(entry, parameters);
    if (!result)
        return json_pack("{sisb}", "done", 0, "waiting", true);
    if (json_object_get(result, "error")) {
        fail(why, "%s", parameter(result, "error"));
        return NULL;
    }
    json_t *answer = json_copy((json_t *)result);
    json_object_del(answer, "page");
    json_object_del(answer, "path");
    json_object_update_new(answer,
                           json_pack("{sisb}", "done", 1, "hasPath", entry->model->path.count > 0));
    return answer;
}

static struct reply reply_report(struct entry *entry, const json_t *parameters)
{
    const char *page = parameter(poll_report(entry, parameters), "page");
    return *page ? reply_copy(OK, "text/html; charset=utf-8", report_policy, page, strlen(page))
                 : reply_text(NOT_FOUND, "The report is not ready. Load this page again soon.\n");
}

static struct reply reply_chart(const struct chart *chart, struct model *model,
                                const json_t *parameters)
{
    struct failure why;
    int64_t budget_ms = parameter_number(parameters, "ms", USUAL_BUDGET_MS, 0, LONGEST_BUDGET_MS);
    json_t *question = json_deep_copy(parameters);
    json_object_del(question, "ms");
    json_object_del(question, "brief");
    bool brief = *parameter(parameters, "brief");
    json_t *answer = scan_answer(chart, model, question, budget_ms * NS_PER_MS, brief, &why);
    json_decref(question);
    return reply_json(answer, &why);
}

struct reply route(struct catalog *catalog, const char *address, const json_t *parameters)
{
    static const struct chart *const charts[] = {&timeline_chart, &counters_chart, &profile_chart,
                                                 &traffic_chart};
    struct failure why = {"The answer could not be put together"};
    if (strncmp(address, "api/", strlen("api/")) != 0)
        return reply_page(address);
    const char *name = address + strlen("api/");
    if (strcmp(name, "traces") == 0) {
        if (catalog->searched && *parameter(parameters, "search"))
            catalog_search(catalog);
        return reply_json(catalog_describe(catalog), &why);
    }

    bool opening = strcmp(name, "trace") == 0;
    struct entry *entry = catalog_open(catalog, parameter(parameters, "trace"), opening, &why);
    if (!entry)
        return reply_text(NOT_FOUND, why.text);
    if (opening)
        return reply_json(model_describe(entry->model), &why);
    if (strcmp(name, "call") == 0)
        return reply_json(call_answer(entry->model, parameters, &why), &why);
    if (strcmp(name, "source") == 0)
        return reply_json(source_answer(entry->model, parameters, &why), &why);
    if (strcmp(name, "report") == 0)
        return reply_json(report_answer(entry, parameters, &why), &why);
    if (strcmp(name, "report.html") == 0)
        return reply_report(entry, parameters);
    for (size_t i = 0; i < COUNT_OF(charts); i++)
        if (strcmp(name, charts[i]->name) == 0)
            return reply_chart(charts[i], entry->model, parameters);
    return reply_text(NOT_FOUND, "There is no such chart.\n");
}

/* Moves summaries from the spool to the site's endpoints. Its state is a folder:
 *
 *   jobs/DAY/ID.itac.json    every accepted summary, which also shows that it was queued
 *   endpoints/NAME/queue/    to be sent
 *   endpoints/NAME/refused/  the endpoint called these malformed
 *   endpoints/NAME/pushed/   in a Pushgateway, until they are deleted there */
#pragma once

#include "common/memory.h"
#include "summarizer/publish/record.h"

#include <curl/curl.h>
#include <stdio.h>

enum endpoint_type { NO_TYPE, INFLUXDB, PUSHGATEWAY, WEBHOOK };

struct endpoint {
    char *name, *url, *method, *token, *ca_file;
    enum endpoint_type type;
    struct curl_slist *headers;
    bool command_lines, allow_http;
    int64_t keep_ns, timeout_ns;
    CURL *connection;
};

struct publisher {
    char *state;
    ARRAY(struct endpoint) endpoints;
};

/* main.c: one line on stderr, and a failing exit status. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* endpoints.c: reads publish.yaml, and complains of each fault. */
bool publisher_read(struct publisher *publisher, const char *path);
void publisher_free(struct publisher *publisher);

/* intake.c: queues and archives what is in the spool. */
void take_in(const struct publisher *publisher, const char *spool);

/* queue.c */
void send_queue(const struct publisher *publisher, struct endpoint *endpoint);
/* Makes the endpoint's folder `part`, and gives its path, which the caller frees. */
char *endpoint_folder(const struct publisher *publisher, const struct endpoint *endpoint,
                      const char *part);
/* Calls `visit` for the summaries in a folder, by name, until it returns false. */
void each_record_file(const char *folder, bool (*visit)(const char *path, void *context),
                      void *context);

/* bodies.c */
void write_body(enum endpoint_type type, const json_t *summary, FILE *out);

/* http.c */
enum outcome { DELIVERED, TRY_LATER, REFUSED };

struct http_request {
    const char *method; /* NULL for the endpoint's */
    const char *id;     /* of the summary */
    const char *body;
    int64_t retry_after_seconds; /* from the answer */
};

enum outcome http_send(struct endpoint *endpoint, struct http_request *request,
                       struct failure *why);

/* libcurl verifies TLS and follows no redirect unless told otherwise, and we never tell it. */
#include "summarizer/publish/publisher/publisher.h"

#include <strings.h>

enum { ANSWER_SIZE = 200 };

static size_t keep_start_of_answer(char *data, size_t size, size_t count, void *answer)
{
    size_t length = strlen(answer);
    snprintf((char *)answer + length, ANSWER_SIZE - length, "%.*s", (int)(size * count), data);
    return size * count;
}

/* The site's own header of that name wins. */
static struct curl_slist *add_header(struct curl_slist *headers, char *header)
{
    const struct curl_slist *given = headers;
    while (given && strncasecmp(given->data, header, strcspn(header, ":") + 1) != 0)
        given = given->next;
    if (!given)
        headers = curl_slist_append(headers, header);
    free(header);
    return headers;
}

static struct curl_slist *headers_for(const struct endpoint *endpoint, const char *id)
{
    const char *type = endpoint->type == WEBHOOK ? "application/json" : "text/plain; charset=utf-8";
    const char *scheme = endpoint->type == INFLUXDB ? "Token" : "Bearer";
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    for (const struct curl_slist *given = endpoint->headers; given; given = given->next)
        headers = curl_slist_append(headers, given->data);
    headers = add_header(headers, format_text("Content-Type: %s", type));
    /* Lets a receiver drop a repeat, if its first answer never reached us. */
    headers = add_header(headers, format_text("Idempotency-Key: %s", id));
    if (endpoint->token)
        headers = add_header(headers, format_text("Authorization: %s %s", scheme, endpoint->token));
    return headers;
}

static char *url_for(const struct endpoint *endpoint, const char *id)
{
    int length = (int)strlen(endpoint->url);
    if (endpoint->type != PUSHGATEWAY)
        return format_text("%s", endpoint->url);
    length -= endpoint->url[length - 1] == '/';
    return format_text("%.*s/metrics/job/itac/instance/%s", length, endpoint->url, id);
}

static const char *method_for(const struct endpoint *endpoint, const struct http_request *request)
{
    if (request->method || endpoint->method)
        return request->method ? request->method : endpoint->method;
    return endpoint->type == PUSHGATEWAY ? "PUT" : "POST";
}

/* Only these blame the summary. After a wrong token or address, it waits for the site's fix. */
static enum outcome outcome_of(long status)
{
    if (status >= 200 && status <= 299)
        return DELIVERED;
    return status == 400 || status == 409 || status == 413 || status == 422 ? REFUSED : TRY_LATER;
}

enum outcome http_send(struct endpoint *endpoint, struct http_request *request, struct failure *why)
{
    if (!endpoint->connection)
        endpoint->connection = curl_easy_init();
    CURL *curl = endpoint->connection;
    char answer[ANSWER_SIZE] = "", *url = url_for(endpoint, request->id);
    struct curl_slist *headers = headers_for(endpoint, request->id);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "slurm-itac/" ITAC_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method_for(endpoint, request));
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)MAX(endpoint->timeout_ns / NS_PER_MS, 1));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_start_of_answer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    if (endpoint->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, endpoint->ca_file);

    CURLcode result = curl_easy_perform(curl);
    long status = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
#if CURL_AT_LEAST_VERSION(7, 66, 0) /* RHEL 8 has 7.61 */
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
#endif
    request->retry_after_seconds = retry_after;
    curl_slist_free_all(headers);
    free(url);
    /* Once the status is in, a broken rest of the answer changes nothing. */
    if (status)
        fail(why, "HTTP %ld %.*s", status, (int)strcspn(answer, "\r\n"), answer);
    else
        fail(why, "%s", curl_easy_strerror(result));
    return outcome_of(status);
}

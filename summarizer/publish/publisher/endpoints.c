/* publish.yaml. It holds secrets, so no message quotes a value from it. */
#include "summarizer/publish/publisher/publisher.h"

#include "config/layers/yaml_file.h"
#include "config/table.h"
#include "config/values.h"
#include "config/wording.h"

#include <sys/stat.h>

#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

enum key { TYPE, URL, TOKEN, METHOD, HEADERS, CA_FILE, COMMAND_LINES, ALLOW_HTTP, KEEP, TIMEOUT };

static const char *const endpoint_keys[] = {
    "type",          "url",        "token", "method",  "headers", "ca-file",
    "command-lines", "allow-http", "keep",  "timeout", NULL};

static int find_key(const struct yaml_entry *entry, const char *const *keys)
{
    struct nearest nearest = {.wanted = entry->name};
    for (int i = 0; keys[i]; i++) {
        if (same_key(keys[i], entry->name))
            return i;
        nearest_consider(&nearest, keys[i]);
    }
    yaml_entry_unknown(entry, nearest.best);
    return -1;
}

static bool is_word(const char *text)
{
    return text[0] && !text[strspn(text, WORD_LETTERS)];
}

/* A line break inside would start a new header. */
static bool read_line(const struct yaml_entry *entry, char line[SETTING_TEXT_SIZE])
{
    char text[SETTING_TEXT_SIZE];
    const char *rest = text;
    if (!yaml_entry_text(entry, false, text))
        return false;
    list_next(&rest, "", line, SETTING_TEXT_SIZE);
    if (strpbrk(line, "\r\n"))
        yaml_file_fault(entry->file, entry->value, "%s: expected one line", entry->name);
    return line[0] && !strpbrk(line, "\r\n");
}

static bool keep_text(char **field, const char *text)
{
    free(*field);
    *field = format_text("%s", text);
    return true;
}

static void read_header(const struct yaml_entry *entry, void *context)
{
    struct endpoint *endpoint = context;
    char value[SETTING_TEXT_SIZE];
    if (!is_word(entry->name)) {
        yaml_file_fault(entry->file, entry->key, "expected the name of a header");
    } else if (read_line(entry, value)) {
        char *header = format_text("%s: %s", entry->name, value);
        endpoint->headers = curl_slist_append(endpoint->headers, header);
        free(header);
    }
}

static bool parse_type(const char *text, enum endpoint_type *type, struct failure *why)
{
    static const char *const names[] = {
        [INFLUXDB] = "influxdb", [PUSHGATEWAY] = "pushgateway", [WEBHOOK] = "webhook"};
    for (*type = INFLUXDB; *type <= WEBHOOK; ++*type)
        if (same_key(names[*type], text))
            return true;
    return fail(why, "expected influxdb, pushgateway or webhook");
}

static bool set_key(struct endpoint *endpoint, enum key key, const char *text, struct failure *why)
{
    switch (key) {
    case TYPE:
        return parse_type(text, &endpoint->type, why);
    case URL:
        return keep_text(&endpoint->url, text);
    case TOKEN:
        return keep_text(&endpoint->token, text);
    case METHOD:
        return text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")]
                   ? fail(why, "expected a word in capitals, such as POST")
                   : keep_text(&endpoint->method, text);
    case CA_FILE:
        return keep_text(&endpoint->ca_file, text);
    case COMMAND_LINES:
        return parse_flag(text, &endpoint->command_lines, why);
    case ALLOW_HTTP:
        return parse_flag(text, &endpoint->allow_http, why);
    default:
        return parse_duration(text, key == KEEP ? &endpoint->keep_ns : &endpoint->timeout_ns, why);
    }
}

static void read_endpoint_key(const struct yaml_entry *entry, void *endpoint)
{
    char text[SETTING_TEXT_SIZE];
    struct failure why;
    int key = find_key(entry, endpoint_keys);
    if (key == HEADERS)
        yaml_file_visit(entry->file, entry->value, read_header, endpoint);
    else if (key >= 0 && read_line(entry, text) && !set_key(endpoint, (enum key)key, text, &why))
        yaml_file_fault(entry->file, entry->value, "%s: %s", entry->name, why.text);
}

/* Whether the URL has the part, and unless `wanted` is NULL, whether it is one of those words. */
static bool url_has(CURLU *url, CURLUPart part, const char *wanted)
{
    char *text = NULL, word[32];
    bool found = curl_url_get(url, part, &text, 0) == CURLUE_OK && !wanted;
    while (text && wanted && !found && list_next(&wanted, " ", word, sizeof word))
        found = strcmp(text, word) == 0;
    curl_free(text);
    return found;
}

static const char *endpoint_objection(const struct endpoint *endpoint, CURLU *url)
{
    if (endpoint->type == NO_TYPE)
        return "needs a type: influxdb, pushgateway or webhook";
    if (!endpoint->url || curl_url_set(url, CURLUPART_URL, endpoint->url, 0) != CURLUE_OK ||
        !url_has(url, CURLUPART_SCHEME, "http https"))
        return "needs a url that starts with https:// or http://";
    if (endpoint->type == INFLUXDB && !strstr(endpoint->url, "write"))
        return "needs the whole url, as in /write?db=NAME or /api/v2/write?org=ORG&bucket=NAME";
    if (endpoint->type == INFLUXDB && strstr(endpoint->url, "precision=") &&
        !strstr(endpoint->url, "precision=n"))
        return "must leave precision out of the url: times are sent in nanoseconds";
    bool has_secret = endpoint->token || endpoint->headers ||
                      url_has(url, CURLUPART_PASSWORD, NULL) || strstr(endpoint->url, "&p=") ||
                      strstr(endpoint->url, "?p=");
    if (has_secret && !endpoint->allow_http && url_has(url, CURLUPART_SCHEME, "http") &&
        !url_has(url, CURLUPART_HOST, "localhost 127.0.0.1 [::1]"))
        return "would send its credentials unencrypted; use https, or set allow-http: true";
    return NULL;
}

static void read_endpoint(const struct yaml_entry *entry, void *context)
{
    struct publisher *publisher = context;
    struct endpoint *endpoint = ARRAY_ADD(publisher->endpoints);
    int faults_before = entry->file->faults->count;
    keep_text(&endpoint->name, entry->name);
    endpoint->keep_ns = 3600 * NS_PER_SECOND;
    endpoint->timeout_ns = 30 * NS_PER_SECOND;
    yaml_file_visit(entry->file, entry->value, read_endpoint_key, endpoint);

    CURLU *url = curl_url();
    const char *objection = is_word(entry->name) ? endpoint_objection(endpoint, url)
                                                 : "needs a name of letters, digits, - and _";
    curl_url_cleanup(url);
    if (objection && entry->file->faults->count == faults_before)
        yaml_file_fault(entry->file, entry->key, "the endpoint '%.80s' %s", entry->name, objection);
}

static void read_top_key(const struct yaml_entry *entry, void *context)
{
    enum { STATE, ENDPOINTS };
    struct publisher *publisher = context;
    char text[SETTING_TEXT_SIZE];
    int key = find_key(entry, (const char *const[]){"state", "endpoints", NULL});
    if (key == ENDPOINTS)
        yaml_file_visit(entry->file, entry->value, read_endpoint, publisher);
    else if (key == STATE && read_line(entry, text))
        keep_text(&publisher->state, text);
}

static void report_fault(const char *line)
{
    complain("%s", line);
}

bool publisher_read(struct publisher *publisher, const char *path)
{
    struct faults faults = {.report = report_fault};
    struct yaml_file file;
    struct stat status;
    keep_text(&publisher->state, "/var/lib/itac");
    if (stat(path, &status) == 0 && (status.st_mode & (S_IROTH | S_IWOTH)))
        faults_add(&faults, "%s is for tokens, but is open to all users: chmod o= %s", path, path);
    if (!yaml_file_open(&file, path, &faults))
        return false;
    yaml_file_visit(&file, yaml_document_get_root_node(&file.document), read_top_key, publisher);
    yaml_file_close(&file);
    return !faults.count;
}

void publisher_free(struct publisher *publisher)
{
    ARRAY_EACH (endpoint, publisher->endpoints) {
        free(endpoint->name);
        free(endpoint->url);
        free(endpoint->method);
        free(endpoint->token);
        free(endpoint->ca_file);
        curl_slist_free_all(endpoint->headers);
        curl_easy_cleanup(endpoint->connection);
    }
    ARRAY_FREE(publisher->endpoints);
    free(publisher->state);
}

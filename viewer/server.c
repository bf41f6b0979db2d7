#include "viewer/server.h"

#include "viewer/routes.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <strings.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <zlib.h>

enum { MOST_CONNECTIONS = 256, IDLE_SECONDS = 60, LEAST_COMPRESSED = 4096 };

/* A page on another site can point its own name at 127.0.0.1, but then that name is sent here.
 * Any port will do, since ssh may forward from another. */
static bool host_is_loopback(const char *host)
{
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]"};
    for (size_t i = 0; host && i < COUNT_OF(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *port = host + strlen(names[i]);
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
    }
    return false;
}

/* Takes as long however much of the token is right. */
static bool starts_with_token(const struct server *server, const char *address)
{
    if (address[0] != '/' || strlen(address) <= TOKEN_LENGTH)
        return false;
    unsigned difference = 0;
    for (size_t i = 0; i < TOKEN_LENGTH; i++)
        difference |= (unsigned char)(address[1 + i] ^ server->token[i]);
    return !difference;
}

static enum MHD_Result add_parameter(void *parameters, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    json_object_set_new(parameters, name, json_string(value ?: ""));
    return MHD_YES;
}

static struct reply answer(struct server *server, struct MHD_Connection *connection,
                           const char *address, const char *method)
{
    if (!host_is_loopback(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return reply_text(MHD_HTTP_FORBIDDEN, "This server answers only as localhost.\n");
    if (!starts_with_token(server, address) || address[1 + TOKEN_LENGTH] != '/')
        return reply_text(MHD_HTTP_FORBIDDEN,
                          "Open the whole address that traceanalyzer printed, with its token and "
                          "the slash after it.\n");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return reply_text(MHD_HTTP_METHOD_NOT_ALLOWED, "Nothing here can be changed.\n");
    json_t *parameters = json_object();
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, parameters);
    struct reply reply = route(server->catalog, address + TOKEN_LENGTH + 2, parameters);
    json_decref(parameters);
    return reply;
}

/* Pictures shrink many times over, which matters at the far end of an ssh tunnel. */
static bool deflate_reply(struct reply *reply, struct MHD_Connection *connection)
{
    const char *accepted =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept-Encoding");
    if (reply->size < LEAST_COMPRESSED || !accepted || !strstr(accepted, "deflate"))
        return false;
    uLongf size = compressBound(reply->size);
    char *packed = reallocate(NULL, size, 1);
    bool done = compress2((Bytef *)packed, &size, (const Bytef *)reply->body, reply->size,
                          Z_BEST_SPEED) == Z_OK;
    free(done ? reply->body : packed);
    if (done) {
        reply->body = packed;
        reply->size = size;
    }
    return done;
}

static enum MHD_Result handle(void *server, struct MHD_Connection *connection, const char *address,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **begun)
{
    (void)version, (void)upload;
    /* An answer to the first call, before the request is whole, would close the connection. */
    if (!*begun || *upload_size) {
        *begun = server;
        return *upload_size ? MHD_NO : MHD_YES;
    }
    struct reply reply = answer(server, connection, address, method);
    bool deflated = deflate_reply(&reply, connection);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply.size, reply.body, MHD_RESPMEM_MUST_FREE);
    const char *headers[][2] = {
        {"Content-Type", reply.type},
        {"Content-Security-Policy", reply.policy},
        {"Content-Encoding", deflated ? "deflate" : NULL},
        {"Cache-Control", "no-store"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (headers[i][1])
            MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result queued = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return queued;
}

static bool bind_loopback(struct server *server, int fd, struct failure *why)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(server->port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, (struct sockaddr *)&address, size) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return fail(why, "cannot use port %u: %m. Leave --port out to get a free one",
                    server->port);
    server->port = ntohs(address.sin_port);
    return true;
}

static bool bind_path(const char *path, int fd, struct failure *why)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return fail(why, "a socket's path may have at most %zu bytes", sizeof address.sun_path - 1);
    memcpy(address.sun_path, path, strlen(path));
    mode_t mask = umask(S_IXUSR | S_IRWXG | S_IRWXO);
    int status = bind(fd, (struct sockaddr *)&address, sizeof address);
    umask(mask);
    return status == 0 || fail(why, "cannot make the socket %s: %m", path);
}

bool server_start(struct server *server, struct failure *why)
{
    unsigned char secret[TOKEN_LENGTH / 2];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return fail(why, "cannot make a token: %m");
    for (size_t i = 0; i < sizeof secret; i++)
        snprintf(server->token + 2 * i, 3, "%02x", secret[i]);

    int fd = socket(server->socket_path ? AF_UNIX : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return fail(why, "cannot make a socket: %m");
    if (!(server->socket_path ? bind_path(server->socket_path, fd, why)
                              : bind_loopback(server, fd, why))) {
        close(fd);
        return false;
    }
    if (listen(fd, SOMAXCONN) == 0)
        server->daemon = MHD_start_daemon(
            MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, handle, server,
            MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
            MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (server->daemon)
        return true;
    fail(why, "cannot start the server: %m");
    server_stop(server);
    return false;
}

void server_stop(struct server *server)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    server->daemon = NULL;
    if (server->socket_path)
        unlink(server->socket_path);
}

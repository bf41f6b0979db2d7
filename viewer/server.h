/* The HTTP server. Login nodes are shared, so it listens on loopback or a private Unix socket, and
 * answers only addresses that start with a random token.
 *
 * The token is in the path, not in a cookie: browsers send localhost's cookies to every port, and
 * so to whatever else is forwarded there. */
#pragma once

#include "viewer/catalog.h"

enum { TOKEN_LENGTH = 32 };

struct server {
    struct catalog *catalog;
    const char *socket_path; /* NULL for TCP */
    uint16_t port;           /* 0 for any free one, which server_start fills in */
    char token[TOKEN_LENGTH + 1];
    struct MHD_Daemon *daemon;
};

/* From here until server_stop, the catalog belongs to the server's one thread. */
bool server_start(struct server *server, struct failure *why);
void server_stop(struct server *server);

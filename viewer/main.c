/* traceanalyzer: serves traces to a browser. */
#include "config/values.h"
#include "config/wording.h"
#include "summarizer/convert/traceanalyzer_cli.h"
#include "viewer/server.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

enum { USAGE_ERROR = 2, PORT_FOR_SOCKETS = 8400 };

static const char help[] =
    "Usage: traceanalyzer [--port N | --socket PATH] [TRACE [OTHER]]\n"
    "       traceanalyzer --cli [OPTIONS] TRACE\n"
    "\n"
    "Shows a trace in your browser, and prints how to reach it from another machine. TRACE is\n"
    "a trace folder or an .otf2 file. Two stand side by side. With none, it offers those below\n"
    "the current folder.\n"
    "\n"
    "  -p, --port N    listen on this port of 127.0.0.1, not on any free one\n"
    "  --socket PATH   listen on a Unix socket that only you can open\n"
    "  --cli           print profiles as text; see traceanalyzer --cli --help\n"
    "  -h, --help      show this\n"
    "  --version       show the version\n";

static int complain(struct failure *why, int status)
{
    fprintf(stderr, "traceanalyzer: %s\n", make_printable(why->text));
    if (status == USAGE_ERROR)
        fputs("Try traceanalyzer --help.\n", stderr);
    return status;
}

/* The line is meant to be pasted into a shell. */
static void print_word(char *word)
{
    bool plain = true;
    for (const char *at = make_printable(word); *at; at++)
        plain &= isalnum((unsigned char)*at) || strchr("@:/._-+", *at);
    fputs(plain ? " " : " '", stdout);
    for (const char *at = word; *at; at++)
        *at == '\'' ? fputs("'\\''", stdout) : putchar(*at);
    fputs(plain ? "" : "'", stdout);
    free(word);
}

static void print_directions(const struct server *server)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const struct passwd *user = getpwuid(getuid());
    unsigned port = server->socket_path ? PORT_FOR_SOCKETS : server->port;
    char socket_path[PATH_MAX];
    bool on_socket = server->socket_path && realpath(server->socket_path, socket_path);
    printf("Open this address in your browser:\n\n    http://127.0.0.1:%u/%s/\n\n", port,
           server->token);
    printf(on_socket ? "First run this where the browser is:\n\n"
                     : "If the browser is on another machine, first run this there:\n\n");
    printf("    ssh -N -L");
    print_word(on_socket ? format_text("%u:%s", port, socket_path)
                         : format_text("%u:127.0.0.1:%u", port, port));
    print_word(user ? format_text("%s@%s", user->pw_name, host) : format_text("%s", host));
    printf("\n\nWhoever has the address can see the trace and its source. Ctrl-C stops.\n");
    fflush(stdout);
}

/* An exit status, or -1 to carry on. */
static int read_options(int argc, char **argv, struct server *server)
{
    static const struct option options[] = {{"port", required_argument, NULL, 'p'},
                                            {"socket", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {0}};
    struct failure why = {""};
    uint64_t port = 0;
    for (int option;
         !why.text[0] && (option = getopt_long(argc, argv, ":p:h", options, NULL)) > 0;) {
        if (option == 'h' || option == 'v')
            return fputs(option == 'h' ? help : "traceanalyzer " ITAC_VERSION "\n", stdout) < 0;
        if (option == 's')
            server->socket_path = optarg;
        else if (option != 'p')
            fail(&why, option == ':' ? "%s needs a value" : "unknown option %s", argv[optind - 1]);
        else if (!parse_count(optarg, &port, NULL) || port > UINT16_MAX)
            fail(&why, "--port takes a number up to %d, not \"%s\"", UINT16_MAX, optarg);
    }
    server->port = (uint16_t)port;
    if (!why.text[0] && port && server->socket_path)
        fail(&why, "give --port or --socket, not both");
    return why.text[0] ? complain(&why, USAGE_ERROR) : -1;
}

static bool fill_catalog(struct catalog *catalog, char **paths, struct failure *why)
{
    for (; *paths; paths++)
        if (!catalog_add(catalog, *paths, why))
            return false;
    if (!catalog->entries.count)
        catalog_search(catalog);
    return catalog->entries.count ||
           fail(why, "found no trace below this folder. Name one, or make one with "
                     "srun --itac-trace");
}

static bool serve(struct server *server, struct failure *why)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) { /* nohup leaves it ignored */
        signal(SIGHUP, SIG_DFL);
        sigaddset(&endings, SIGHUP);
    }
    sigprocmask(SIG_BLOCK, &endings, NULL);
    if (!server_start(server, why))
        return false;
    print_directions(server);
    sigwait(&endings, &(int){0});
    server_stop(server);
    return true;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], REPORTER_OPTION) == 0)
        return reporter_main(argc - 2, argv + 2);
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--cli") == 0)
            return traceanalyzer_cli(argc, argv);

    struct catalog catalog = {0};
    struct server server = {.catalog = &catalog};
    int status = read_options(argc, argv, &server);
    if (status >= 0)
        return status;
    struct failure why;
    bool served = fill_catalog(&catalog, argv + optind, &why) && serve(&server, &why);
    catalog_free(&catalog);
    return served ? 0 : complain(&why, 1);
}

/* What `itac publish` runs: itac-publish PUBLISH_YAML SPOOL. */
#include "summarizer/publish/publisher/publisher.h"

#include "common/files.h"
#include "config/wording.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/stat.h>

static int exit_status = EXIT_SUCCESS;

void complain(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "itac publish: %s\n", make_printable(text));
    exit_status = EXIT_FAILURE;
}

/* Two publishers at once would send the same summaries. The lock lasts until we exit. */
static bool lock_state(const char *state)
{
    char path[PATH_MAX];
    int lock = folder_make_all(state) && path_join(path, state, "lock")
                   ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
                   : -1;
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        puts("Another `itac publish` is at work.");
    else
        complain("cannot use the state folder %s: %m", state);
    return false;
}

int main(int argc, char **argv)
{
    struct publisher publisher = {0};
    if (argc != 3) {
        complain("this program is run by `itac publish`");
        return exit_status;
    }
    umask(027);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (publisher_read(&publisher, argv[1]) && lock_state(publisher.state)) {
        take_in(&publisher, argv[2]);
        ARRAY_EACH (endpoint, publisher.endpoints)
            send_queue(&publisher, endpoint);
    }
    publisher_free(&publisher);
    curl_global_cleanup();
    return exit_status;
}

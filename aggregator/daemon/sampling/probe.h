/* The kernel's side of sampling one thread: perf events and their rings. They send no signal. */
#pragma once

#include "common/basics.h"

#include <linux/perf_event.h>
#include <sys/types.h>

struct probe {
    int fd;
    struct perf_event_mmap_page *page; /* NULL if it is not open */
    size_t size;                       /* of the ring behind that page */
    bool has_stacks;
};

/* Counts in user code only, unless `in_kernel`. -1 with errno set. */
int event_open(struct perf_event_attr attributes, pid_t thread, bool in_kernel);

/* Samples hold the address and the time, then with `stacks` registers and the stack. As locked
 * memory runs short, rings get smaller, and at last stacks are left out. False with errno set. */
bool probe_open_samples(struct probe *probe, pid_t thread, uint64_t period_ns, bool stacks);

/* Wakes its reader at once when the thread maps code or starts another, and when it ends. */
bool probe_open_notices(struct probe *probe, pid_t thread);

void probe_drain(struct probe *probe, void (*take)(const struct perf_event_header *, void *),
                 void *context);

void probe_close(struct probe *probe);

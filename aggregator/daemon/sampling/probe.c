#include "aggregator/daemon/sampling/probe.h"

#include "aggregator/daemon/sampling/unwind.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STACK_BYTES = 16 << 10,
    LARGEST_RING = 512 << 10,
    SMALLEST_STACK_RING = 64 << 10,
    PLAIN_RING = 8 << 10,
    GRANTED_PER_CORE = 516 << 10, /* kernel.perf_event_mlock_kb, as shipped */
    LEAST_BUDGET = 24 << 20,
};

static size_t locked_bytes;

int event_open(struct perf_event_attr attributes, pid_t thread, bool in_kernel)
{
    attributes.size = sizeof attributes;
    attributes.exclude_kernel = attributes.exclude_hv = !in_kernel;
    return (int)syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool probe_open(struct probe *probe, struct perf_event_attr attributes, pid_t thread,
                       size_t size)
{
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.watermark = attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    size = MAX(size, (size_t)getpagesize());
    int fd = event_open(attributes, thread, false);
    if (fd < 0)
        return false;
    void *page = mmap(NULL, size + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED) {
        close(fd);
        errno = ENOMEM;
        return false;
    }
    *probe = (struct probe){fd, page, size, attributes.sample_stack_user > 0};
    locked_bytes += size + getpagesize();
    return true;
}

/* A sixteenth of what is left, so that later threads find room too. */
static size_t affordable_ring(void)
{
    static size_t budget;
    if (!budget) {
        struct rlimit limit = {0};
        getrlimit(RLIMIT_MEMLOCK, &limit);
        size_t granted = GRANTED_PER_CORE * (size_t)sysconf(_SC_NPROCESSORS_ONLN);
        budget = MIN(granted + MIN(limit.rlim_cur, LEAST_BUDGET), MAX(granted, LEAST_BUDGET));
    }
    size_t size = LARGEST_RING;
    while (size > SMALLEST_STACK_RING && locked_bytes + 16 * size > budget)
        size /= 2;
    return locked_bytes + 4 * size > budget ? 0 : size;
}

bool probe_open_samples(struct probe *probe, pid_t thread, uint64_t period_ns, bool stacks)
{
    struct perf_event_attr plain = {.config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = period_ns,
                                    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME,
                                    .wakeup_watermark = PLAIN_RING / 2};
    struct perf_event_attr full = plain;
    full.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    full.sample_regs_user = SAMPLED_REGISTERS;
    for (size_t size = stacks ? affordable_ring() : 0; size >= SMALLEST_STACK_RING; size /= 2) {
        full.wakeup_watermark = (uint32_t)size / 4;
        full.sample_stack_user = (uint32_t)MIN(STACK_BYTES, size / 16);
        if (probe_open(probe, full, thread, size))
            return true;
        if (errno != ENOMEM)
            break;
    }
    return probe_open(probe, plain, thread, PLAIN_RING);
}

bool probe_open_notices(struct probe *probe, pid_t thread)
{
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_DUMMY, .mmap = 1, .mmap2 = 1, .task = 1, .wakeup_watermark = 1};
    return probe_open(probe, attributes, thread, PLAIN_RING);
}

void probe_drain(struct probe *probe, void (*take)(const struct perf_event_header *, void *),
                 void *context)
{
    static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
    if (!probe->page)
        return;
    const uint8_t *ring = (const uint8_t *)probe->page + getpagesize();
    uint64_t head = __atomic_load_n(&probe->page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = probe->page->data_tail; tail < head;) {
        size_t at = tail & (probe->size - 1), before_wrap = probe->size - at;
        const struct perf_event_header *record = (const void *)(ring + at);
        size_t size = record->size;
        if (size > before_wrap) {
            memcpy(joined, record, before_wrap);
            memcpy((uint8_t *)joined + before_wrap, ring, size - before_wrap);
            record = (const void *)joined;
        }
        take(record, context);
        tail += MAX(size, sizeof *record);
        __atomic_store_n(&probe->page->data_tail, tail, __ATOMIC_RELEASE);
    }
}

void probe_close(struct probe *probe)
{
    if (!probe->page)
        return;
    munmap(probe->page, probe->size + getpagesize());
    close(probe->fd);
    locked_bytes -= probe->size + getpagesize();
    probe->page = NULL;
}

#include "summarizer/analysis/team.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Rounds are often shorter than a sleep and a wake-up. On a crowded machine spinning only keeps the
 * others from their work, so a thread spins for less each time that it was in vain. */
enum { LONGEST_SPIN_NS = 100000, SHORTEST_SPIN_NS = 1000, SPIN_RETRY_ROUNDS = 256 };

struct crew {
    unsigned size;
    mail *boxes[2]; /* [sender * size + receiver]; rounds take turns, so one barrier is enough */
    void (*work)(struct team *team, void *context);
    void *context;
    pthread_mutex_t starting;
    _Alignas(64) atomic_uint arrived;
    _Alignas(64) atomic_uint round;
    atomic_uint sleepers;
};

struct thread_team {
    struct team team;
    struct crew *crew;
    pthread_t thread;
    int64_t spin_ns;
};

static void wait_for_all(struct crew *crew, unsigned round, int64_t *spin_ns)
{
    if (atomic_fetch_add(&crew->arrived, 1) + 1 == crew->size) {
        atomic_store(&crew->arrived, 0);
        atomic_fetch_add(&crew->round, 1);
        if (atomic_load(&crew->sleepers))
            syscall(SYS_futex, &crew->round, FUTEX_WAKE_PRIVATE, INT32_MAX);
        return;
    }
    int64_t until =
        clock_ns(CLOCK_MONOTONIC) + (round % SPIN_RETRY_ROUNDS ? *spin_ns : LONGEST_SPIN_NS);
    while (atomic_load(&crew->round) == round && clock_ns(CLOCK_MONOTONIC) < until)
        continue;
    *spin_ns =
        atomic_load(&crew->round) == round ? MAX(*spin_ns / 2, SHORTEST_SPIN_NS) : LONGEST_SPIN_NS;
    while (atomic_load(&crew->round) == round) {
        atomic_fetch_add(&crew->sleepers, 1);
        syscall(SYS_futex, &crew->round, FUTEX_WAIT_PRIVATE, round, NULL);
        atomic_fetch_sub(&crew->sleepers, 1);
    }
}

static void swap_mail(mail *a, mail *b)
{
    mail kept = *a;
    *a = *b;
    *b = kept;
}

static void exchange(struct team *team, mail *out, mail *in)
{
    struct crew *crew = ((struct thread_team *)team)->crew;
    unsigned round = atomic_load(&crew->round);
    mail *boxes = crew->boxes[round % 2];
    for (size_t other = 0; other < team->size; other++)
        swap_mail(&out[other], &boxes[(size_t)team->member * team->size + other]);
    wait_for_all(crew, round, &((struct thread_team *)team)->spin_ns);
    for (size_t other = 0; other < team->size; other++)
        swap_mail(&in[other], &boxes[other * team->size + team->member]);
}

static void *run_member(void *argument)
{
    struct thread_team *member = argument;
    struct crew *crew = member->crew;
    pthread_mutex_lock(&crew->starting);
    member->team.size = crew->size;
    pthread_mutex_unlock(&crew->starting);
    crew->work(&member->team, crew->context);
    return NULL;
}

void team_run_threads(unsigned size, void (*work)(struct team *team, void *context), void *context)
{
    size_t box_count = (size_t)size * size;
    mail *boxes = allocate(2 * box_count, sizeof(mail));
    struct crew crew = {.size = 1,
                        .boxes = {boxes, boxes + box_count},
                        .work = work,
                        .context = context,
                        .starting = PTHREAD_MUTEX_INITIALIZER};
    struct thread_team *members = allocate(size, sizeof *members);
    for (unsigned i = 0; i < size; i++)
        members[i] = (struct thread_team){{.member = i, .exchange = exchange}, .crew = &crew};
    /* The team is as large as the system lets it become. */
    pthread_mutex_lock(&crew.starting);
    while (crew.size < size &&
           !pthread_create(&members[crew.size].thread, NULL, run_member, &members[crew.size]))
        crew.size++;
    pthread_mutex_unlock(&crew.starting);
    run_member(&members[0]);
    for (unsigned i = 1; i < crew.size; i++)
        pthread_join(members[i].thread, NULL);
    for (size_t i = 0; i < 2 * box_count; i++)
        ARRAY_FREE(boxes[i]);
    free(boxes);
    free(members);
}

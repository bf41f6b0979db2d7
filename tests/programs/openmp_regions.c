/* Serial time, an unbalanced region and a critical section, each timed from within. */
#include "self_timing.h"

#include <omp.h>
#include <unistd.h>

int run_regions(void);

int run_regions(void)
{
    struct timed uneven = {0}, work[2] = {{0}}, queued[2] = {{0}};
    int sum = 0;
    usleep(200000);
    for (int step = 0; step < 4; step++) {
        double start = WALL_NOW();
        uneven.line = __LINE__ + 1;
#pragma omp parallel num_threads(2)
        {
            int me = omp_get_thread_num();
            TIME(work[me], usleep(me ? 40000 : 10000));
#pragma omp barrier
            TIME(work[me], usleep(me ? 10000 : 60000));
        }
        uneven.seconds += WALL_NOW() - start;
    }
#pragma omp parallel num_threads(2)
    {
        double asked = WALL_NOW();
        queued[omp_get_thread_num()].line = __LINE__ + 1;
#pragma omp critical
        {
            queued[omp_get_thread_num()].seconds = WALL_NOW() - asked;
            usleep(200000);
        }
#pragma omp barrier
    }
#pragma omp parallel for schedule(dynamic, 3) num_threads(2)
    for (int i = 0; i < 100; i++) {
#pragma omp task shared(sum)
#pragma omp atomic
        sum += i;
    }
    tell("region", uneven);
    tell("imbalance", (struct timed){2 * uneven.seconds - work[0].seconds - work[1].seconds, 0});
    tell("critical", (struct timed){queued[0].seconds + queued[1].seconds, queued[0].line});
    return sum != 4950;
}

int main(void)
{
    return run_regions();
}

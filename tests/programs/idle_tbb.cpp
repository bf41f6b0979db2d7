// Wakes TBB's workers, and then leaves them with nothing to do.
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <unistd.h>

int main()
{
    tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 2);
    tbb::task_arena(2).execute([] { tbb::parallel_for(0, 8, [](int) { usleep(5000); }); });
    usleep(600000);
    return 0;
}

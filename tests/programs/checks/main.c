/* Usage: main right|wrong CASE... */
#include "cases.h"

#include <stdlib.h>
#include <string.h>

int rank;
bool wrong;
int data[LARGE], other[LARGE];

static struct {
    const char *name;
    void (*run)(void);
} cases[128];
static size_t case_count;

void case_register(const char *name, void (*run)(void))
{
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

CASE(before_init)
{
}

CASE(after_finalize)
{
}

int main(int argc, char **argv)
{
    int provided;
    wrong = strcmp(argv[1], "wrong") == 0;
    if (wrong && strcmp(argv[2], "before_init") == 0)
        MPI_Barrier(WORLD);
    MPI_Init_thread(&argc, &argv,
                    strcmp(argv[2], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE,
                    &provided);
    MPI_Comm_rank(WORLD, &rank);
    for (int i = 2; i < argc; i++) {
        size_t index = 0;
        while (index < case_count && strcmp(cases[index].name, argv[i]) != 0)
            index++;
        if (index == case_count)
            abort();
        cases[index].run();
    }
    MPI_Finalize();
    if (wrong && strcmp(argv[2], "after_finalize") == 0)
        MPI_Barrier(WORLD);
    return 0;
}

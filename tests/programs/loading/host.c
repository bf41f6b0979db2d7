/* A program that is not linked to MPI, and loads it later with local scope.
 *
 *   host main LIBRARY      runs the library's main()
 *   host lookup LIBRARY    looks MPI_Init and MPI_Finalize up on the library's handle */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    void *library = argc == 3 ? dlopen(argv[2], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library) {
        fprintf(stderr, "host: %s\n", dlerror());
        return 1;
    }
    if (strcmp(argv[1], "main") == 0)
        return ((int (*)(int, char **))dlsym(library, "main"))(1, argv);

    int (*init)(int *, char ***) = (int (*)(int *, char ***))dlsym(library, "MPI_Init");
    int (*finalize)(void) = (int (*)(void))dlsym(library, "MPI_Finalize");
    if (init(NULL, NULL) != 0 || finalize() != 0)
        return 1;
    puts("done");
    return 0;
}

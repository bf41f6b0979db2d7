/* Runs a function of a library that it loads as Python loads its modules. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : 0;
    return library ? ((int (*)(void))dlsym(library, argv[2]))() : 2;
}

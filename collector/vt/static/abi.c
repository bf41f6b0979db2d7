/* The same detection, among the symbols that the linker found. */
#include "collector/library.h"

#include <dlfcn.h>

#define dlsym library_symbol
#include "collector/abi/abi.c"

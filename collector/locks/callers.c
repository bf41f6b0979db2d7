#include "collector/locks/callers.h"

#include <link.h>
#include <setjmp.h>
#include <string.h>
#include <unwind.h>

enum { OWN_FRAME_LIMIT = 8, WRAPPER_BYTES = 64 };

static struct library {
    const char *beginning;
    uintptr_t code, size;
} libraries[] = {
    {.beginning = "libtbb.so"}, {.beginning = "libstdc++.so"}, {.beginning = "libc++.so"}};
enum { TBB, GNU_CXX, LLVM_CXX, LIBRARIES };

static int note_library(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    for (struct library *library = libraries; library < libraries + LIBRARIES; library++) {
        if (strncmp(basename(object->dlpi_name), library->beginning, strlen(library->beginning)) !=
            0)
            continue;
        for (int i = 0; i < object->dlpi_phnum; i++) {
            if (object->dlpi_phdr[i].p_type == PT_LOAD && (object->dlpi_phdr[i].p_flags & PF_X)) {
                library->code = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
                library->size = object->dlpi_phdr[i].p_memsz;
            }
        }
    }
    return 0;
}

void callers_learn(void)
{
    dl_iterate_phdr(note_library, NULL);
}

static bool lies_in(int library, uintptr_t address)
{
    return address - libraries[library].code < libraries[library].size;
}

static bool is_cxx(uintptr_t address)
{
    return lies_in(GNU_CXX, address) || lies_in(LLVM_CXX, address);
}

bool caller_is_tbb(const void *address)
{
    return lies_in(TBB, (uintptr_t)address);
}

static __thread jmp_buf *unwinding __attribute__((tls_model("initial-exec")));

struct search {
    struct callers found;
    size_t count;
    int frames;
};

static _Unwind_Reason_Code examine_frame(struct _Unwind_Context *frame, void *context)
{
    struct search *search = context;
    uintptr_t address = _Unwind_GetIP(frame);
    if (!search->count && address != search->found.addresses[0])
        return ++search->frames < OWN_FRAME_LIMIT ? _URC_NO_REASON : _URC_END_OF_STACK;
    search->found.addresses[search->count++] = address;
    bool is_wrapper = is_cxx(address) || address - _Unwind_GetRegionStart(frame) < WRAPPER_BYTES;
    return is_wrapper && search->count < CALLER_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

struct callers callers_find(const void *address)
{
    static const void *_Atomic no_wrappers[1024];
    const void *_Atomic *known = &no_wrappers[(uintptr_t)address % COUNT_OF(no_wrappers)];
    jmp_buf escape;
    if (*known == address || unwinding)
        return (struct callers){{(uintptr_t)address}};
    if (setjmp(escape)) {
        unwinding = NULL;
        return (struct callers){{(uintptr_t)address}};
    }
    struct search search = {.found = {{(uintptr_t)address}}};
    unwinding = &escape;
    _Unwind_Backtrace(examine_frame, &search);
    unwinding = NULL;
    if (search.count < 2)
        *known = address;
    return search.found;
}

void callers_never_wait(void)
{
    if (unwinding)
        longjmp(*unwinding, 1);
}

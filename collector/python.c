/* Uses only CPython's stable interface, found at run time, so one build serves every version. */
#include "collector/python.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

typedef struct object object;

#define PYTHON_FUNCTIONS(X)                                                                        \
    X(int, Py_IsInitialized, (void))                                                               \
    X(void *, PyInterpreterState_Head, (void))                                                     \
    X(void *, PyInterpreterState_Next, (void *))                                                   \
    X(void *, PyGILState_GetThisThreadState, (void))                                               \
    X(int, PyGILState_Ensure, (void))                                                              \
    X(void, PyGILState_Release, (int))                                                             \
    X(void, PyErr_Fetch, (object **, object **, object **))                                        \
    X(void, PyErr_Restore, (object *, object *, object *))                                         \
    X(object *, PyEval_GetFrame, (void))                                                           \
    X(int, PyFrame_GetLineNumber, (object *))                                                      \
    X(object *, PyObject_GetAttr, (object *, object *))                                            \
    X(object *, PyUnicode_InternFromString, (const char *))                                        \
    X(const char *, PyUnicode_AsUTF8AndSize, (object *, void *))                                   \
    X(void, Py_DecRef, (object *))

static struct {
#define DECLARE(result, name, parameters) result(*name) parameters;
    PYTHON_FUNCTIONS(DECLARE)
    bool complete;
} python;

enum attribute { F_BACK, F_CODE, CO_FILENAME, CO_NAME, ATTRIBUTES };

static void find_functions(void)
{
    python.complete = true;
#define FIND(result, name, parameters)                                                             \
    python.complete &= (*(void **)&python.name = dlsym(RTLD_DEFAULT, #name)) != NULL;
    PYTHON_FUNCTIONS(FIND)
}

bool python_is_mpi4py(const char *path)
{
    return strstr(path, "/mpi4py/MPI.") != NULL;
}

/* The result is borrowed: `owner` keeps each of these attributes alive while its frame runs. */
static object *get(object *owner, enum attribute attribute)
{
    static const char *const texts[ATTRIBUTES] = {"f_back", "f_code", "co_filename", "co_name"};
    static object *_Atomic names[ATTRIBUTES];
    if (!names[attribute])
        names[attribute] = python.PyUnicode_InternFromString(texts[attribute]);
    object *value =
        owner && names[attribute] ? python.PyObject_GetAttr(owner, names[attribute]) : NULL;
    python.Py_DecRef(value);
    return value;
}

static const char *get_text(object *owner, enum attribute attribute)
{
    object *value = get(owner, attribute);
    return value ? python.PyUnicode_AsUTF8AndSize(value, NULL) : NULL;
}

/* Passes over mpi4py's own helpers, and the import machinery under which it starts MPI. */
static bool find_users_frame(struct python_line *found)
{
    object *code;
    for (object *frame = python.PyEval_GetFrame(); (code = get(frame, F_CODE));
         frame = get(frame, F_BACK)) {
        found->file = get_text(code, CO_FILENAME);
        found->name = found->file ? get_text(code, CO_NAME) : NULL;
        if (!found->name)
            return false;
        if (strncmp(found->file, "<frozen ", 8) != 0 && !strstr(found->file, "/mpi4py/")) {
            int line = python.PyFrame_GetLineNumber(frame);
            found->line = (uint32_t)MAX(line, 0);
            found->key = hash_text(found->line, found->file) | 1;
            return true;
        }
    }
    return false;
}

bool python_caller(struct python_line *found)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);
    /* PyGILState_Ensure can deadlock where there is a second interpreter. */
    if (!python.complete || !python.Py_IsInitialized() || !python.PyGILState_GetThisThreadState() ||
        python.PyInterpreterState_Next(python.PyInterpreterState_Head()))
        return false;

    int state = python.PyGILState_Ensure();
    object *type, *value, *traceback;
    python.PyErr_Fetch(&type, &value, &traceback);
    bool in_users_code = find_users_frame(found);
    python.PyErr_Restore(type, value, traceback);
    python.PyGILState_Release(state);
    return in_users_code;
}

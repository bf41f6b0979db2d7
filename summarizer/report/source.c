#include "summarizer/report/source.h"

#include "common/files.h"
#include "common/memory.h"
#include "summarizer/report/units.h"

#include <sys/stat.h>

enum { SOURCE_SIZE_LIMIT = 16 << 20, LINE_LIMIT = 240, TAB_WIDTH = 8 };

struct source {
    char *text;
    ARRAY(const char *) lines;
};

static bool named_like_source(const char *path)
{
    static const char *const extensions[] = {
        "c",   "h",   "cc",  "cpp", "cxx", "c++", "hh",  "hpp", "hxx", "tcc", "tpp",
        "ipp", "inl", "inc", "cu",  "cuh", "hip", "f",   "for", "ftn", "fpp", "f77",
        "f90", "f95", "f03", "f08", "f18", "py",  "pyx", "pxi", "jl",  "rs",  "go"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        if (!strcasecmp(dot + 1, extensions[i]))
            return true;
    return false;
}

struct source *source_read(const char *path, time_t ran_at)
{
    char real[PATH_MAX];
    struct stat status;
    size_t size;
    if (!realpath(path, real) || !named_like_source(real) || stat(real, &status) ||
        status.st_mtime > ran_at)
        return NULL;
    char *text = file_read(real, SOURCE_SIZE_LIMIT, &size);
    if (!text)
        return NULL;
    struct source *source = allocate(1, sizeof *source);
    source->text = text;
    if (!strncmp(text, "\xef\xbb\xbf", 3))
        text += 3;
    while (*text) {
        *ARRAY_ADD(source->lines) = text;
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return source;
}

void source_free(struct source *source)
{
    if (!source)
        return;
    free(source->text);
    ARRAY_FREE(source->lines);
    free(source);
}

char *source_line(const struct source *source, uint32_t line)
{
    if (!line || line > source->lines.count)
        return NULL;
    const char *from = source->lines.items[line - 1];
    char text[LINE_LIMIT + TAB_WIDTH + 1];
    size_t length = 0;
    for (; *from && *from != '\n' && *from != '\r' && length < LINE_LIMIT; from++) {
        if (*from != '\t') {
            text[length++] = *from;
            continue;
        }
        do
            text[length++] = ' ';
        while (length % TAB_WIDTH);
    }
    text[length] = '\0';
    return text_printable(text);
}

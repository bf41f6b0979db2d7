#include "cli/output.h"

bool output_open(struct output *output, struct failure *why)
{
    const char *extension = output->path ? strrchr(output->path, '.') : NULL;
    output->format = FORMAT_TEXT;
    if (output->format_name)
        output->format = format_named(output->format_name);
    else if (extension && format_named(extension + 1) != FORMAT_COUNT)
        output->format = format_named(extension + 1);
    if (output->format == FORMAT_COUNT)
        return fail(why, "--format takes text, json, html or csv, not '%s'", output->format_name);
    output->stream = open_memstream(&output->text, &output->size);
    return output->stream || fail(why, "%m");
}

bool output_close(struct output *output, bool keep, struct failure *why)
{
    bool written = !fclose(output->stream);
    bool to_file = output->path && strcmp(output->path, "-") != 0;
    if (written && keep && output->size) {
        FILE *out = to_file ? fopen(output->path, "we") : stdout;
        written = out && fwrite(output->text, 1, output->size, out) == output->size;
        written &= out && !(to_file ? fclose(out) : fflush(out));
    }
    if (!written)
        fail(why, "cannot write %s: %m", to_file ? output->path : "the report");
    free(output->text);
    return written && keep;
}

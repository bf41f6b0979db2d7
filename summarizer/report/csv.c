/* Renders every table of a document. Each line starts with its table's id, and each table with a
 * line of titles, so `grep ^functions,` gives a file that any reader of CSV takes. */
#include "summarizer/report/document.h"

static void write_text(const char *text, FILE *out)
{
    text += strspn(text, " ");
    bool quoted = strpbrk(text, ",\";");
    fputs_unlocked(quoted ? ",\"" : ",", out);
    if (*text && strchr("=+-@", *text)) /* a spreadsheet would run it */
        fputc_unlocked('\'', out);
    for (; *text; text++) {
        if (*text == '"')
            fputc_unlocked('"', out);
        fputc_unlocked(*text, out);
    }
    if (quoted)
        fputc_unlocked('"', out);
}

static void write_table(const struct table *table, FILE *out)
{
    static const char *const units[] = {
        [COLUMN_TEXT] = "",        [COLUMN_COUNT] = "",     [COLUMN_NUMBER] = "",
        [COLUMN_SECONDS] = " (s)", [COLUMN_BYTES] = " (B)", [COLUMN_RATE] = " (B/s)",
        [COLUMN_SHARE] = ""};
    fputs(table->id, out);
    for (size_t i = 0; i < table->column_count; i++) {
        char *title = format_text("%s%s", table->columns[i].title, units[table->columns[i].type]);
        write_text(title, out);
        free(title);
    }
    for (size_t i = 0; table->column_count && i < table->cells.count; i++) {
        const struct cell *cell = &table->cells.items[i];
        if (i % table->column_count == 0)
            fprintf(out, "\n%s", table->id);
        if (cell->text)
            write_text(cell->text, out);
        else if (isfinite(cell->number))
            fprintf(out, ",%.15g", cell->number);
        else
            fputc(',', out);
    }
    fputc('\n', out);
}

void document_write_csv(const struct document *document, FILE *out)
{
    ARRAY_EACH (section, document->sections)
        ARRAY_EACH (block, (*section)->blocks)
            if ((*block)->table && (*block)->table->in_csv && (*block)->table->cells.count)
                write_table((*block)->table, out);
}

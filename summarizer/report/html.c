/* Renders a document's sections. summarizer/report/page.h has the page around them. */
#include "summarizer/report/document.h"

enum { CELL_LIMIT = 400, UNFOLDED_ROWS = 8, SECTIONS_SIZE_LIMIT = 1800000 };

static void write_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

void html_text(FILE *out, const char *text)
{
    char *printable = text_printable(text);
    write_escaped(out, printable);
    free(printable);
}

static double column_largest(const struct table *table, size_t column)
{
    double largest = table->columns[column].type == COLUMN_SHARE ? 1 : 0;
    for (size_t i = column; i < table->cells.count; i += table->column_count)
        largest = fmax(largest, fabs(table->cells.items[i].number));
    return largest;
}

static void write_cell(const struct column *column, const struct cell *cell, double largest,
                       FILE *out)
{
    if (cell->text) {
        char kept[CELL_LIMIT];
        bool is_cut = snprintf(kept, sizeof kept, "%s", cell->text) >= CELL_LIMIT;
        fputs(!column_is_left(column) ? "<td>"
              : strlen(kept) > 32     ? "<td class=\"t long\">"
                                      : "<td class=t>",
              out);
        size_t indent = strspn(kept, " ");
        for (size_t i = 0; i < indent; i++)
            fputs("&ensp;", out);
        html_text(out, kept + indent);
        fputs(is_cut ? "..." : "", out);
        return;
    }
    fprintf(out, "<td%s>%s", isnan(cell->number) ? " class=none" : "",
            cell_number(column, cell->number).text);
    if (column->flags & COLUMN_BAR)
        fprintf(out, "<span class=\"bar%s\"><i style=\"width:%.1f%%\"></i></span>",
                !(column->flags & COLUMN_SIGNED) ? ""
                : cell->number < 0               ? " down"
                                                 : " up",
                100 * fmax(ratio(fabs(cell->number), largest), 0));
}

static void write_table(const struct table *table, size_t row_limit, FILE *out)
{
    size_t rows = MIN(table_rows(table), MIN(table->html_rows, row_limit));
    bool folds = rows > UNFOLDED_ROWS + 3;
    double *largest = allocate(table->column_count, sizeof *largest);
    fputs("<div class=table>", out);
    if (table->title) {
        fputs("<h3>", out);
        html_text(out, table->title);
        fputs("</h3>", out);
    }
    fprintf(out, "<table data-table=\"%s\"><thead><tr>", table->id);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        largest[i] = column->flags & COLUMN_BAR ? column_largest(table, i) : 0;
        fprintf(out, "<th scope=col%s>",
                column_is_left(column)       ? " class=t"
                : column->flags & COLUMN_BAR ? " class=barred"
                                             : "");
        html_text(out, column->title);
    }
    fputs("<tbody>", out);
    for (size_t row = 0; row < rows; row++) {
        fputs(folds && row == UNFOLDED_ROWS ? "<tbody class=rest>\n<tr>" : "\n<tr>", out);
        for (size_t i = 0; i < table->column_count; i++)
            write_cell(&table->columns[i], &table->cells.items[row * table->column_count + i],
                       largest[i], out);
    }
    fputs("</table>", out);
    if (folds)
        fprintf(out, "<details class=more><summary>%zu more rows</summary></details>",
                rows - UNFOLDED_ROWS);
    if (rows < table_rows(table))
        fprintf(out,
                "<p class=note>The first %zu of %s rows. <code>--format csv</code> has all.</p>",
                rows, show_count((double)table_rows(table)).text);
    fputs("</div>\n", out);
    free(largest);
}

static void write_block(const struct document_block *block, size_t row_limit, FILE *out)
{
    if (block->kind == BLOCK_TABLE) {
        write_table(block->table, row_limit, out);
    } else if (block->kind == BLOCK_MARKUP) {
        fputs(block->text, out);
    } else if (block->kind == BLOCK_LISTING) {
        fputs("<pre>", out);
        write_escaped(out, block->text);
        fputs("</pre>\n", out);
    } else {
        fputs("<p>", out);
        html_text(out, block->text);
        fputs("</p>\n", out);
    }
}

static void write_sections(const struct document *document, size_t row_limit, FILE *out)
{
    fputs("<nav aria-label=Sections>", out);
    ARRAY_EACH (section, document->sections) {
        if (!section_is_shown(*section, FORMAT_HTML))
            continue;
        fprintf(out, "<a href=\"#%s\">", (*section)->id);
        html_text(out, (*section)->title);
        fputs("</a>", out);
    }
    fputs("</nav>\n<main>\n", out);
    ARRAY_EACH (section, document->sections) {
        if (!section_is_shown(*section, FORMAT_HTML))
            continue;
        fprintf(out, "<section id=\"%s\"><h2>", (*section)->id);
        html_text(out, (*section)->title);
        fputs("</h2>\n", out);
        ARRAY_EACH (block, (*section)->blocks)
            if (block_is_shown(*block, FORMAT_HTML))
                write_block(*block, row_limit, out);
        fputs("</section>\n", out);
    }
    fputs("</main>\n", out);
}

/* Tables give up rows until the page is small enough to mail. */
void document_write_html(const struct document *document, FILE *out)
{
    char *text = NULL;
    size_t size = SIZE_MAX;
    for (size_t row_limit = 1024; row_limit && size > SECTIONS_SIZE_LIMIT; row_limit /= 4) {
        free(text);
        FILE *draft = open_memstream(&text, &size);
        if (!draft)
            abort();
        write_sections(document, row_limit, draft);
        fclose(draft);
    }
    fwrite(text, 1, size, out);
    free(text);
}

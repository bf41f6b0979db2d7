#include "summarizer/report/document.h"

#include <assert.h>
#include <stdarg.h>

struct section *document_section(struct document *document, int order, const char *id,
                                 const char *title)
{
    ARRAY_EACH (known, document->sections)
        if (!strcmp((*known)->id, id))
            return *known;
    struct section *section = allocate(1, sizeof *section);
    *section = (struct section){.order = order, .id = id, .title = title};
    struct section **place = ARRAY_ADD(document->sections);
    for (; place > document->sections.items && place[-1]->order > order; place--)
        *place = place[-1];
    return *place = section;
}

static void free_block(struct document_block *block)
{
    if (block->table) {
        ARRAY_EACH (cell, block->table->cells)
            free((char *)cell->text);
        ARRAY_FREE(block->table->cells);
    }
    free(block->table);
    free(block->text);
    free(block);
}

void document_free(struct document *document)
{
    ARRAY_EACH (section, document->sections) {
        ARRAY_EACH (block, (*section)->blocks)
            free_block(*block);
        ARRAY_FREE((*section)->blocks);
        free(*section);
    }
    ARRAY_FREE(document->sections);
}

static struct document_block *add_block(struct section *section, enum block_kind kind)
{
    struct document_block *block = allocate(1, sizeof *block);
    block->kind = kind;
    return *ARRAY_ADD(section->blocks) = block;
}

static FILE *add_stream(struct section *section, enum block_kind kind)
{
    struct document_block *block = add_block(section, kind);
    FILE *out = open_memstream(&block->text, &block->size);
    if (!out)
        abort();
    return out;
}

void section_paragraph(struct section *section, const char *format, ...)
{
    FILE *out = add_stream(section, BLOCK_PARAGRAPH);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(out, format, arguments);
    va_end(arguments);
    fclose(out);
}

void section_listing(struct section *section, const char *lines)
{
    FILE *out = add_stream(section, BLOCK_LISTING);
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        char *line = format_text("%.*s", (int)length, lines), *printable = text_printable(line);
        fprintf(out, "%s\n", printable);
        free(printable);
        free(line);
        lines += length + (lines[length] == '\n');
    }
    fclose(out);
}

FILE *section_markup(struct section *section)
{
    return add_stream(section, BLOCK_MARKUP);
}

FILE *section_plain(struct section *section)
{
    return add_stream(section, BLOCK_PLAIN);
}

struct table *section_table(struct section *section, const char *id, const char *title,
                            const struct column *columns)
{
    struct table *table = allocate(1, sizeof *table);
    *table = (struct table){id, title, columns, .text_rows = 10, .html_rows = 100, .in_csv = true};
    while (columns[table->column_count].title)
        table->column_count++;
    return add_block(section, BLOCK_TABLE)->table = table;
}

void table_add_row(struct table *table, const struct cell *cells, size_t count)
{
    assert(count == table->column_count);
    for (size_t i = 0; i < count; i++) {
        struct cell *cell = ARRAY_ADD(table->cells);
        if (table->columns[i].type == COLUMN_TEXT)
            cell->text = text_printable(cells[i].text ? cells[i].text : "");
        else
            cell->number = cells[i].number;
    }
}

struct shown cell_number(const struct column *column, double number)
{
    static struct shown (*const show[])(double) = {
        [COLUMN_COUNT] = show_count, [COLUMN_NUMBER] = show_number, [COLUMN_SECONDS] = show_seconds,
        [COLUMN_BYTES] = show_bytes, [COLUMN_RATE] = show_rate,     [COLUMN_SHARE] = show_share};
    struct shown shown = show[column->type](number), with_sign;
    if (!(column->flags & COLUMN_SIGNED && number > 0))
        return shown;
    snprintf(with_sign.text, sizeof with_sign.text, "+%s", shown.text);
    return with_sign;
}

bool block_is_shown(const struct document_block *block, enum format format)
{
    bool is_html = format == FORMAT_HTML;
    if (block->kind == BLOCK_TABLE)
        return block->table->cells.count &&
               (is_html ? block->table->html_rows : block->table->text_rows);
    return block->kind != (is_html ? BLOCK_PLAIN : BLOCK_MARKUP);
}

bool section_is_shown(const struct section *section, enum format format)
{
    if (section->html_only && format != FORMAT_HTML)
        return false;
    ARRAY_EACH (block, section->blocks)
        if (block_is_shown(*block, format))
            return true;
    return false;
}

enum format format_named(const char *name)
{
    static const char *const names[FORMAT_COUNT] = {"text", "json", "html", "csv"};
    enum format format = FORMAT_TEXT;
    while (format < FORMAT_COUNT && strcasecmp(name, names[format]) != 0)
        format++;
    return format;
}

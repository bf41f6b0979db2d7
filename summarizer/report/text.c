/* Renders a document in 80 columns. */
#include "summarizer/report/document.h"

enum { PAGE_WIDTH = 80, GUTTER = 2, LEAST_TEXT_WIDTH = 10 };

/* Of the byte that starts a character. East Asian scripts and emoji take two columns. */
static size_t byte_width(char byte)
{
    unsigned char code = (unsigned char)byte;
    return (code & 0xc0) == 0x80 ? 0 : 1U + (code >= 0xe3);
}

static size_t width_of(const char *text, size_t length)
{
    size_t width = 0;
    for (size_t i = 0; i < length && text[i]; i++)
        width += byte_width(text[i]);
    return width;
}

static size_t bytes_within(const char *text, size_t width)
{
    size_t length = 0;
    for (size_t used = 0; text[length] && used + byte_width(text[length]) <= width; length++)
        used += byte_width(text[length]);
    return length;
}

/* Gives the length of the next line, broken at a space where there is one, and moves past it. */
static size_t take_line(const char **text, size_t width)
{
    const char *line = *text;
    size_t length = bytes_within(line, MAX(width, 2)), space = length;
    while (line[length] && space && line[space] != ' ')
        space--;
    size_t joint = length; /* within a long name or path */
    while (joint > length / 3 && !(strchr(":/_", line[joint - 1]) && line[joint] != ':'))
        joint--;
    if (space > strspn(line, " "))
        length = space;
    else if (joint > length / 3)
        length = joint;
    *text = line + length + strspn(line + length, " ");
    return length;
}

void text_wrap(FILE *out, const char *lead, const char *text)
{
    char *printable = text_printable(text);
    const char *rest = printable;
    size_t indent = MIN(strlen(lead), PAGE_WIDTH / 2);
    do {
        const char *line = rest;
        size_t length = take_line(&rest, PAGE_WIDTH - indent);
        fprintf(out, "%-*s%.*s\n", (int)indent, line == printable ? lead : "", (int)length, line);
    } while (*rest);
    free(printable);
}

struct laid_column {
    const struct column *column;
    size_t index, width;
    const char *rest; /* of the cell being written */
    struct shown number;
};

static void load_cell(struct laid_column *laid, const struct table *table, size_t row)
{
    const struct cell *cell = &table->cells.items[row * table->column_count + laid->index];
    if (laid->column->type != COLUMN_TEXT)
        laid->number = cell_number(laid->column, cell->number);
    laid->rest = laid->column->type == COLUMN_TEXT ? cell->text : laid->number.text;
}

static size_t longest_word(const char *text)
{
    size_t longest = 0;
    for (; *text; text += strspn(text, " ")) {
        size_t length = strcspn(text, " ");
        longest = MAX(longest, length);
        text += length;
    }
    return longest;
}

static size_t lay_out(const struct table *table, size_t rows, struct laid_column *columns)
{
    size_t count = 0, total = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].flags & COLUMN_DETAIL)
            continue;
        struct laid_column *laid = &columns[count++];
        const char *title = table->columns[i].title;
        *laid = (struct laid_column){.column = &table->columns[i], .index = i};
        laid->width = strlen(title) > LEAST_TEXT_WIDTH ? longest_word(title) : strlen(title);
        for (size_t row = 0; row < rows; row++) {
            load_cell(laid, table, row);
            laid->width = MAX(laid->width, width_of(laid->rest, PAGE_WIDTH));
        }
        total += laid->width + GUTTER;
    }
    for (; total > PAGE_WIDTH + GUTTER; total--) {
        struct laid_column *widest = NULL;
        for (struct laid_column *laid = columns; laid < columns + count; laid++)
            if (laid->column->type == COLUMN_TEXT && (!widest || laid->width > widest->width))
                widest = laid;
        if (!widest || widest->width <= LEAST_TEXT_WIDTH)
            break;
        widest->width--;
    }
    /* Titles stay on one line where there is room. */
    for (struct laid_column *laid = columns; laid < columns + count; laid++) {
        size_t wanted = MAX(strlen(laid->column->title), laid->width) - laid->width;
        if (total + wanted <= PAGE_WIDTH + GUTTER) {
            laid->width += wanted;
            total += wanted;
        }
    }
    return count;
}

static void write_row(struct laid_column *columns, size_t count, FILE *out)
{
    for (bool more = true; more; fputc('\n', out)) {
        size_t owed = 0; /* spaces, written only before something */
        more = false;
        for (struct laid_column *laid = columns; laid < columns + count; laid++) {
            const char *line = laid->rest;
            size_t length = take_line(&laid->rest, laid->width);
            size_t padding = laid->width - MIN(laid->width, width_of(line, length));
            bool is_left = column_is_left(laid->column);
            owed += is_left ? 0 : padding;
            if (length) {
                fprintf(out, "%*s%.*s", (int)owed, "", (int)length, line);
                owed = 0;
            }
            owed += GUTTER + (is_left ? padding : 0);
            more |= *laid->rest != '\0';
        }
    }
}

static void write_table(const struct table *table, FILE *out)
{
    size_t rows = MIN(table_rows(table), table->text_rows);
    struct laid_column *columns = allocate(table->column_count, sizeof *columns);
    size_t count = lay_out(table, rows, columns);
    if (table->title)
        fprintf(out, "%s:\n", table->title);
    for (size_t i = 0; i < count; i++)
        columns[i].rest = columns[i].column->title;
    write_row(columns, count, out);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < count; i++)
            load_cell(&columns[i], table, row);
        write_row(columns, count, out);
    }
    if (rows < table_rows(table))
        fprintf(out, "... and %s more\n", show_count((double)(table_rows(table) - rows)).text);
    free(columns);
}

static void write_listing(const char *lines, FILE *out)
{
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        size_t kept = MIN(length, bytes_within(lines, PAGE_WIDTH));
        fprintf(out, "%.*s\n", (int)kept, lines);
        lines += kept + (lines[kept] == '\n');
    }
}

static void write_block(const struct document_block *block, FILE *out)
{
    if (block->kind == BLOCK_PARAGRAPH)
        text_wrap(out, "", block->text);
    else if (block->kind == BLOCK_TABLE)
        write_table(block->table, out);
    else
        write_listing(block->text, out);
}

void document_write_text(const struct document *document, FILE *out)
{
    ARRAY_EACH (each, document->sections) {
        const struct section *section = *each;
        if (!section_is_shown(section, FORMAT_TEXT))
            continue;
        fprintf(out, "\n%s\n", section->title);
        for (size_t i = strlen(section->title); i; i--)
            fputc('-', out);
        ARRAY_EACH (block, section->blocks) {
            if (!block_is_shown(*block, FORMAT_TEXT))
                continue;
            fputc('\n', out);
            write_block(*block, out);
        }
    }
}

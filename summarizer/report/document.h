/* Sections of paragraphs and tables, described once and rendered as text, HTML and CSV.
 *
 * All text is plain and is escaped by each renderer. It is copied, except the ids, column lists
 * and titles, which must outlive the document. Pointers to sections and tables stay valid. */
#pragma once

#include "common/memory.h"
#include "summarizer/report/symbols.h"
#include "summarizer/report/units.h"

#include <stdio.h>

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_HTML, FORMAT_CSV, FORMAT_COUNT };

enum column_type {
    COLUMN_TEXT, /* wraps where 80 columns are too few */
    COLUMN_COUNT,
    COLUMN_NUMBER,
    COLUMN_SECONDS,
    COLUMN_BYTES,
    COLUMN_RATE,  /* bytes a second */
    COLUMN_SHARE, /* 0 to 1 */
};

enum column_flag {
    COLUMN_BAR = 1 << 0,    /* HTML draws a bar too */
    COLUMN_DETAIL = 1 << 1, /* left out of text */
    COLUMN_SIGNED = 1 << 2, /* a change: shown with its sign */
    COLUMN_RIGHT = 1 << 3,  /* text that lines up as numbers do */
};

struct column {
    const char *title; /* NULL ends a list */
    enum column_type type;
    unsigned flags;
};

struct cell {
    const char *text;
    double number; /* NAN if not measured */
};

#define TEXT_CELL(value) ((struct cell){.text = (value)})
#define NUMBER_CELL(value) ((struct cell){.number = (double)(value)})
#define PLACE_CELL(location) TEXT_CELL(location_text(location).text)

/* Add the rows that matter most first: text and HTML say how many they leave out; CSV has all. */
struct table {
    const char *id;    /* in CSV: "functions" */
    const char *title; /* or NULL */
    const struct column *columns;
    size_t column_count;
    size_t text_rows, html_rows; /* 10 and 100 unless changed; 0 leaves the table out */
    bool in_csv;                 /* unless changed */
    ARRAY(struct cell) cells;
};

enum block_kind { BLOCK_PARAGRAPH, BLOCK_LISTING, BLOCK_MARKUP, BLOCK_PLAIN, BLOCK_TABLE };

struct document_block {
    enum block_kind kind;
    char *text;
    size_t size; /* kept by the stream that writes the text */
    struct table *table;
};

struct section {
    int order;
    const char *id, *title;
    bool html_only;
    ARRAY(struct document_block *) blocks;
};

struct document {
    ARRAY(struct section *) sections; /* by order */
};

/* The section with this id, made if need be. A section left empty is not shown. */
struct section *document_section(struct document *document, int order, const char *id,
                                 const char *title);
void document_free(struct document *document);

void section_paragraph(struct section *section, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Lines in a fixed-width font, as they are. */
void section_listing(struct section *section, const char *lines);

/* For HTML alone, such as an SVG chart: write to the stream, users' text through html_text, and
 * close it before adding anything else. Scripts do not run. */
FILE *section_markup(struct section *section);
void html_text(FILE *out, const char *text);

/* The same for text alone, written through text_wrap. `lead` starts the first line, and as many
 * spaces the others. */
FILE *section_plain(struct section *section);
void text_wrap(FILE *out, const char *lead, const char *text);

struct table *section_table(struct section *section, const char *id, const char *title,
                            const struct column *columns);

/* One cell a column: TABLE_ROW(table, TEXT_CELL(name), NUMBER_CELL(calls)). */
#define TABLE_ROW(table, ...)                                                                      \
    table_add_row(table, (const struct cell[]){__VA_ARGS__},                                       \
                  sizeof((const struct cell[]){__VA_ARGS__}) / sizeof(struct cell))
void table_add_row(struct table *table, const struct cell *cells, size_t count);

static inline size_t table_rows(const struct table *table)
{
    return table->cells.count / table->column_count;
}

/* For the renderers. */
static inline bool column_is_left(const struct column *column)
{
    return column->type == COLUMN_TEXT && !(column->flags & COLUMN_RIGHT);
}

struct shown cell_number(const struct column *column, double number);
bool block_is_shown(const struct document_block *block, enum format format);
bool section_is_shown(const struct section *section, enum format format);

/* "text", "json", "html" or "csv", in any case. FORMAT_COUNT for none of them. */
enum format format_named(const char *name);

void document_write_text(const struct document *document, FILE *out);
void document_write_html(const struct document *document, FILE *out);
void document_write_csv(const struct document *document, FILE *out);

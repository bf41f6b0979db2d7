#include "summarizer/report/page.h"

static const char style[] = {
#include "report_style.inc"
    '\0'};

void page_add_fact(struct page *page, const char *label, bool is_figure, char *value)
{
    *ARRAY_ADD(page->facts) = (struct page_fact){label, value, is_figure};
}

static void write_text(const struct page *page, FILE *out)
{
    size_t label_width = 0;
    ARRAY_EACH (fact, page->facts)
        label_width = MAX(label_width, strlen(fact->label));
    text_wrap(out, "", page->verdict);
    for (size_t i = 0; i < page->caveat_count; i++) {
        fputs(i ? "" : "\n", out);
        text_wrap(out, "! ", page->caveats[i]);
    }
    fputc('\n', out);
    ARRAY_EACH (fact, page->facts) {
        char *lead = format_text("%-*s  ", (int)label_width, fact->label);
        text_wrap(out, lead, fact->value);
        free(lead);
    }
    document_write_text(page->document, out);
}

static void write_facts(const struct page *page, bool figures, FILE *out)
{
    fprintf(out, "<dl class=%s>", figures ? "figures" : "facts");
    ARRAY_EACH (fact, page->facts) {
        if (fact->is_figure != figures)
            continue;
        fputs("<div><dt>", out);
        html_text(out, fact->label);
        fputs("<dd>", out);
        html_text(out, fact->value);
        fputs("</div>", out);
    }
    fputs("</dl>\n", out);
}

static void write_html(const struct page *page, FILE *out)
{
    static const char *const tones[] = {"good", "slow", "bad", "neutral"};
    fputs("<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
          "<meta http-equiv=Content-Security-Policy "
          "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
          "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
          "<link rel=icon href=\"data:,\"><title>",
          out);
    html_text(out, page->subject);
    fprintf(out, ": %s</title>\n<style>\n%s</style></head>\n<body><header class=%s>", page->kind,
            style, tones[page->tone]);
    fprintf(out, "<p class=kind>%s <b>", page->kind);
    html_text(out, page->subject);
    fputs("</b></p>\n<h1>", out);
    html_text(out, page->verdict);
    fputs("</h1>\n", out);
    for (size_t i = 0; i < page->caveat_count; i++) {
        fputs("<p class=caveat>", out);
        html_text(out, page->caveats[i]);
        fputs("</p>\n", out);
    }
    write_facts(page, true, out);
    write_facts(page, false, out);
    fputs("</header>\n", out);
    document_write_html(page->document, out);
    fputs("<footer>slurm-itac " ITAC_VERSION "</footer></body></html>\n", out);
}

static void write_csv(const struct page *page, FILE *out)
{
    static const struct column columns[] = {
        {"Item", COLUMN_TEXT, 0}, {"Value", COLUMN_TEXT, 0}, {0}};
    struct document head = {0};
    struct table *table = section_table(document_section(&head, 0, "", ""), "about", NULL, columns);
    TABLE_ROW(table, TEXT_CELL("Verdict"), TEXT_CELL(page->verdict));
    for (size_t i = 0; i < page->caveat_count; i++)
        TABLE_ROW(table, TEXT_CELL("Caveat"), TEXT_CELL(page->caveats[i]));
    ARRAY_EACH (fact, page->facts)
        TABLE_ROW(table, TEXT_CELL(fact->label), TEXT_CELL(fact->value));
    document_write_csv(&head, out);
    document_free(&head);
    document_write_csv(page->document, out);
}

void page_write(struct page *page, enum format format, FILE *out)
{
    if (format == FORMAT_HTML)
        write_html(page, out);
    else if (format == FORMAT_CSV)
        write_csv(page, out);
    else
        write_text(page, out);
    ARRAY_EACH (fact, page->facts)
        free(fact->value);
    ARRAY_FREE(page->facts);
}

/* Speed-up and POP's efficiencies over runs of different sizes, against the smallest. */
#include "summarizer/compare/compare.h"

struct point {
    const struct run *run;
    double ranks, seconds, speedup, efficiency, computation, parallel;
};

static int by_ranks(const void *a, const void *b)
{
    const struct point *x = a, *y = b;
    return x->ranks != y->ranks ? COMPARE(x->ranks, y->ranks) : COMPARE(x->run, y->run);
}

static void draw(const struct point *points, size_t count, struct section *section)
{
    enum { LEFT = 56, WIDTH = 880, TOP = 14, HEIGHT = 200 };
    static const char *const names[] = {"Scaling efficiency", "Parallel efficiency",
                                        "Computation scaling"};
    static const char *const dashes[] = {"none", "7 4", "2 4"};
    static const int colours[] = {0, 1, 4};
    double top = 1, span = log(points[count - 1].ranks / points[0].ranks);
    for (size_t i = 0; i < count; i++)
        top = fmax(top, fmax(points[i].efficiency, points[i].computation));
    FILE *out = section_markup(section);
    fprintf(out, "<figure><svg viewBox=\"0 0 980 %d\" role=img aria-label=\"Efficiency by ranks\">",
            TOP + HEIGHT + 28);
    for (int i = 0; i <= 2; i++)
        fprintf(out,
                "<path class=axis opacity=.5 d=\"M%d %.1fh%d\"/><text x=%d y=%.1f "
                "text-anchor=end>%d%%</text>",
                LEFT, TOP + HEIGHT * (1 - i / 2.0 / top), WIDTH, LEFT - 8,
                TOP + HEIGHT * (1 - i / 2.0 / top) + 4, 50 * i);
    for (size_t line = 0; line < COUNT_OF(names); line++) {
        fprintf(out, "<polyline class=\"line k%d\" stroke-dasharray=\"%s\" points=\"",
                colours[line], dashes[line]);
        for (size_t i = 0; i < count; i++) {
            double value = line == 0   ? points[i].efficiency
                           : line == 1 ? points[i].parallel
                                       : points[i].computation;
            if (isfinite(value))
                fprintf(out, "%.1f,%.1f ",
                        LEFT + WIDTH * log(points[i].ranks / points[0].ranks) / span,
                        TOP + HEIGHT * (1 - value / top));
        }
        fputs("\"/>", out);
    }
    for (size_t i = 0; i < count; i++)
        fprintf(out, "<text x=%.1f y=%d text-anchor=middle>%s</text>",
                LEFT + WIDTH * log(points[i].ranks / points[0].ranks) / span, TOP + HEIGHT + 20,
                show_counted(points[i].ranks, "rank").text);
    fputs("</svg><div class=legend>", out);
    for (size_t line = 0; line < COUNT_OF(names); line++)
        fprintf(out, "<span><i class=k%d></i>%s</span>", colours[line], names[line]);
    fputs("</div></figure>", out);
    fclose(out);
}

static void measure(struct point *point, const struct point *base, bool weak)
{
    double growth = point->ranks / base->ranks, problem = weak ? growth : 1;
    point->speedup = ratio(base->seconds, point->seconds) * problem;
    point->efficiency = point->speedup / growth;
    point->computation = problem * ratio(run_number(base->run, "time", "useful_seconds"),
                                         run_number(point->run, "time", "useful_seconds"));
    point->parallel = run_number(point->run, "efficiency", "parallel");
}

static void describe(struct comparison *comparison, const struct point *points, size_t count)
{
    static const struct column columns[] = {{"Run", COLUMN_TEXT, 0},
                                            {"Ranks", COLUMN_COUNT, 0},
                                            {"Elapsed", COLUMN_SECONDS, 0},
                                            {"Speed-up", COLUMN_NUMBER, 0},
                                            {"Scaling", COLUMN_SHARE, 0},
                                            {"Parallel", COLUMN_SHARE, 0},
                                            {"Load balance", COLUMN_SHARE, COLUMN_DETAIL},
                                            {"Communication", COLUMN_SHARE, COLUMN_DETAIL},
                                            {"Computation", COLUMN_SHARE, 0},
                                            {"Global", COLUMN_SHARE, 0},
                                            {0}};
    struct section *section =
        document_section(&comparison->document, SECTION_TIME - 1, "scaling", "Scaling");
    if (points[0].ranks > 0 && points[count - 1].ranks > points[0].ranks)
        draw(points, count, section);
    struct table *table = section_table(section, "scaling", NULL, columns);
    json_t *list = json_array();
    table->text_rows = count;
    for (const struct point *point = points; point < points + count; point++) {
        double global = point->parallel * point->computation;
        TABLE_ROW(table, TEXT_CELL(point->run->label), NUMBER_CELL(point->ranks),
                  NUMBER_CELL(point->seconds), NUMBER_CELL(point->speedup),
                  NUMBER_CELL(point->efficiency), NUMBER_CELL(point->parallel),
                  NUMBER_CELL(run_number(point->run, "efficiency", "load_balance")),
                  NUMBER_CELL(run_number(point->run, "efficiency", "communication")),
                  NUMBER_CELL(point->computation), NUMBER_CELL(global));
        json_array_append_new(
            list, json_pack("{ss sI so so so so so so}", "run", point->run->label, "ranks",
                            (json_int_t)point->ranks, "seconds", summary_number(point->seconds),
                            "speedup", summary_number(point->speedup), "scaling",
                            summary_number(point->efficiency), "parallel",
                            summary_number(point->parallel), "computation",
                            summary_number(point->computation), "global", summary_number(global)));
    }
    json_object_set_new(comparison->result, "scaling", list);
    section_paragraph(section,
                      "Scaling is the speed-up against the ideal one. Computation falls as the "
                      "ranks together do more work; global is that times parallel efficiency. %s",
                      comparison->options.weak
                          ? "The problem is taken to grow with the ranks."
                          : "The problem is taken to be the same in all runs; if it "
                            "grows with the ranks, use --weak.");
}

void compare_scaling(struct comparison *comparison)
{
    size_t count = comparison->runs.count;
    struct point *points = allocate(count, sizeof *points);
    for (size_t i = 0; i < count; i++) {
        const struct run *run = &comparison->runs.items[i];
        points[i] =
            (struct point){.run = run,
                           .ranks = fmin(fmax(run_number(run, "job", "ranks"), 0), INT32_MAX),
                           .seconds = run_number(run, "job", "seconds")};
    }
    qsort(points, count, sizeof *points, by_ranks);
    for (size_t i = 0; i < count; i++)
        measure(&points[i], &points[0], comparison->options.weak);
    json_object_set_new(comparison->result, "scaling", json_null());
    if (count > 2 || points[0].ranks != points[1].ranks)
        describe(comparison, points, count);
    free(points);
}

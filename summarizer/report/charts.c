#include "summarizer/report/charts.h"

#include "summarizer/analysis/analysis.h"
#include "summarizer/report/survey.h"

enum {
    WIDTH = 980,
    LEFT = 56,
    PLOT_WIDTH = 900,
    SHADES = 8,
    BALANCE_BARS = 128,
    TOP = 10,
    ACTIVITY_HEIGHT = 160
};

double chart_step(double length, int ticks)
{
    double rough = fmax(length / ticks, 1e-9), power = pow(10, floor(log10(rough)));
    return power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
}

static void write_legend(const struct report *report, FILE *out, bool with_shares, const char *more)
{
    fputs("<div class=legend>", out);
    for (int kind = 0; kind < TIME_KINDS; kind++) {
        double share = ratio(seconds_of(report->internals->kinds[kind].ns), total_seconds(report));
        if (share >= 0.0005)
            fprintf(out, "<span><i class=k%d></i>%s <b>%s</b></span>", kind, time_kind_names[kind],
                    with_shares ? show_share(share).text : "");
    }
    fprintf(out, "%s</div>", more);
}

void chart_time_split(const struct report *report, struct section *section)
{
    FILE *out = section_markup(section);
    fputs("<div class=split aria-hidden=true>", out);
    for (int kind = 0; kind < TIME_KINDS; kind++)
        fprintf(
            out, "<i class=k%d style=\"width:%.2f%%\"></i>", kind,
            100 * fmax(ratio(seconds_of(report->internals->kinds[kind].ns), total_seconds(report)),
                       0));
    fputs("</div>", out);
    write_legend(report, out, true, "");
    fclose(out);
}

static void open_figure(FILE *out, const char *title, int width, int height)
{
    fprintf(out, "<figure><h3>%s</h3><svg viewBox=\"0 0 %d %d\" role=img aria-label=\"%s\">", title,
            width, height, title);
}

static void write_label(FILE *out, double x, double y, const char *anchor, const char *text)
{
    fprintf(out, "<text x=%.1f y=%.1f text-anchor=%s>%s</text>", x, y, anchor, text);
}

/* With as many digits as tell one mark from the next. */
static struct shown time_mark(double seconds, double step)
{
    struct shown shown;
    bool in_ms = step < 0.1 && seconds < 1000;
    snprintf(shown.text, sizeof shown.text, "%.*f %s",
             (int)fmax(ceil(-log10(step * (in_ms ? 1e3 : 1)) - 1e-9), 0),
             seconds * (in_ms ? 1e3 : 1), in_ms ? "ms" : "s");
    return shown;
}

static void write_time_axis(const struct survey *survey, double y, FILE *out)
{
    double begin = seconds_of(survey->begin), length = seconds_of(survey->bin_ns) * SURVEY_BINS;
    double step = chart_step(length, 10), first = ceil(begin / step) * step + 0.0;
    for (int i = 0; i <= 10 && first + i * step <= begin + length; i++) {
        double x = LEFT + PLOT_WIDTH * (first + i * step - begin) / length;
        fprintf(out, "<path class=axis d=\"M%.1f %.1fv5\"/>", x, y);
        write_label(out, x, y + 18, "middle", time_mark(first + i * step, step).text);
    }
}

static void write_row_labels(const struct report *report, double x, double row_height, FILE *out)
{
    const struct survey *survey = report->internals->survey;
    for (size_t row = 0; row < survey->rows; row += (survey->rows + 7) / 8)
        write_label(out, x, TOP + ((double)row + 0.5) * row_height + 4, "end",
                    rank_name(report->trace, survey->first_of_row[row]).text);
}

/* Hatches the part of the MPI time that the analysis found to be waiting. */
static void write_waiting(const struct report *report, const double *all, const double *useful,
                          FILE *out)
{
    const struct survey *survey = report->internals->survey;
    const struct analysis *analysis = report->analysis;
    fputs("<pattern id=hatch width=5 height=5 patternUnits=userSpaceOnUse "
          "patternTransform=\"rotate(45)\">"
          "<rect width=1.4 height=5 opacity=.55 /></pattern><path fill=\"url(#hatch)\" d=\"",
          out);
    for (size_t bin = 0; bin < SURVEY_BINS; bin++) {
        int64_t middle = survey->begin + (int64_t)bin * survey->bin_ns + survey->bin_ns / 2;
        int64_t index = (middle - analysis->totals.begin) / MAX(analysis->totals.bin_ns, 1);
        if (index < 0 || (size_t)index >= analysis->activity.count)
            continue;
        const struct activity_bin *found = &analysis->activity.items[index];
        double share = ratio((double)found->wait_ns,
                             (double)(found->wait_ns + found->transfer_ns + found->io_ns));
        double width = (double)PLOT_WIDTH / SURVEY_BINS;
        if (share > 0)
            fprintf(out, "M%.2f %.1fh%.2fv%.1fh-%.2fz", LEFT + (double)bin * width,
                    TOP + ACTIVITY_HEIGHT * (1 - all[bin]), width,
                    ACTIVITY_HEIGHT * share * (all[bin] - useful[bin]), width);
    }
    fputs("\"/>", out);
}

/* Each kind is drawn from the bottom up to its top edge, and the next one covers the lower part. */
static void write_kinds_over_time(const struct report *report, FILE *out)
{
    enum { HEIGHT = ACTIVITY_HEIGHT };
    const struct survey *survey = report->internals->survey;
    double alive[SURVEY_BINS] = {0}, in_mpi[SURVEY_BINS] = {0}, all[SURVEY_BINS], top[SURVEY_BINS];
    for (size_t bin = 0; bin < SURVEY_BINS; bin++) {
        for (size_t row = 0; row < survey->rows; row++) {
            alive[bin] += (double)survey->sums.alive_ns[row][bin];
            in_mpi[bin] += (double)survey->sums.mpi_ns[row][bin];
        }
        all[bin] = top[bin] = alive[bin] / (double)survey->bin_ns / (double)report->selected_count;
    }
    open_figure(out, "What share of the ranks is doing what", WIDTH, TOP + HEIGHT + 26);
    fprintf(out, "<rect class=plot x=%d y=%d width=%d height=%d />", LEFT, TOP, PLOT_WIDTH, HEIGHT);
    fprintf(out, "<g class=kinds transform=\"translate(%d %d) scale(%g %g)\">", LEFT, TOP + HEIGHT,
            (double)PLOT_WIDTH / SURVEY_BINS, -HEIGHT / 1000.0);
    for (int kind = TIME_KINDS - 1; kind >= 0; kind--) {
        if (report->internals->kinds[kind].ns) {
            fprintf(out, "<path class=k%d d=\"M0 0", kind);
            for (size_t bin = 0; bin < SURVEY_BINS; bin++)
                fprintf(out, "V%.0fh1", 1000 * fmax(top[bin], 0));
            fputs("V0z\"/>", out);
        }
        /* Several threads of a rank in MPI at once share its height. */
        for (size_t bin = 0; bin < SURVEY_BINS; bin++)
            top[bin] -= (double)survey->sums.kind_ns[kind][bin] *
                        fmin(ratio(alive[bin], in_mpi[bin]), 1) / (double)survey->bin_ns /
                        (double)report->selected_count;
    }
    fputs("</g>", out);
    if (report->analysis)
        write_waiting(report, all, top, out);
    write_label(out, LEFT - 8, TOP + 4, "end", "100%");
    write_label(out, LEFT - 8, TOP + HEIGHT / 2.0 + 4, "end", "50%");
    write_label(out, LEFT - 8, TOP + HEIGHT + 4, "end", "0%");
    write_time_axis(survey, TOP + HEIGHT, out);
    fputs("</svg>", out);
    write_legend(report, out, false,
                 report->analysis
                     ? "<span><i class=hatched></i>of which waiting for other ranks</span>"
                     : "");
    fputs("</figure>", out);
}

static int shade_at(const struct survey *survey, size_t row, size_t bin)
{
    double share =
        ratio((double)survey->sums.mpi_ns[row][bin], (double)survey->sums.alive_ns[row][bin]);
    return (int)lround(SHADES * fmin(fmax(share, 0), 1));
}

static void write_ranks_over_time(const struct report *report, FILE *out)
{
    const struct survey *survey = report->internals->survey;
    int row_height = (int)MIN(MAX(256 / survey->rows, 4), 22),
        height = row_height * (int)survey->rows;
    open_figure(out, "When each rank is in MPI", WIDTH, TOP + height + 26);
    fprintf(out, "<rect class=plot x=%d y=%d width=%d height=%d />", LEFT, TOP, PLOT_WIDTH, height);
    fprintf(out, "<g class=heat transform=\"translate(%d %d) scale(%g %d)\">", LEFT, TOP,
            (double)PLOT_WIDTH / SURVEY_BINS, row_height);
    const char *thickness = row_height > 8 ? ".92" : "1";
    for (int shade = 1; shade <= SHADES; shade++) {
        fprintf(out, "<path opacity=%.2f d=\"M0 0", (double)shade / SHADES);
        for (size_t row = 0; row < survey->rows; row++) {
            for (size_t bin = 0; bin < SURVEY_BINS; bin++) {
                size_t first = bin;
                while (bin < SURVEY_BINS && shade_at(survey, row, bin) == shade)
                    bin++;
                if (bin > first)
                    fprintf(out, "M%zu %zuH%zuv%sH%zuz", first, row, bin, thickness, first);
            }
        }
        fputs("\"/>", out);
    }
    fputs("</g>", out);
    write_row_labels(report, LEFT - 8, row_height, out);
    write_time_axis(survey, TOP + height, out);
    fputs("</svg><div class=legend><span>Computing<i class=ramp></i>in MPI</span><span class=note>",
          out);
    if (survey->ranks_per_row > 1)
        fprintf(out, "Each row is the mean of %s ranks. ",
                show_count((double)survey->ranks_per_row).text);
    fputs(
        "A rank that computes while the rest are in MPI keeps them waiting.</span></div></figure>",
        out);
}

void chart_activity(const struct report *report, struct section *section)
{
    FILE *out = section_markup(section);
    write_kinds_over_time(report, out);
    write_ranks_over_time(report, out);
    if (report->internals->is_partial || report->filtered_calls ||
        report->internals->paused_seconds > 0)
        fputs("<p class=note>Pauses and gaps in the trace are blank. Filtered calls look like "
              "useful work.</p>",
              out);
    fclose(out);
}

static struct ranks_text range_name(const struct trace *trace, int32_t first, int32_t last)
{
    struct ranks_text name;
    snprintf(name.text, sizeof name.text, first == last ? "%s" : "%s-%s",
             rank_name(trace, first).text, rank_name(trace, last).text);
    return name;
}

static double cell_value(const struct size_total *cell, bool by_bytes)
{
    return (double)(by_bytes ? cell->bytes : cell->messages);
}

static void write_matrix(const struct report *report, bool by_bytes, FILE *out)
{
    enum { SIDE = 384, MARGIN = 72 };
    const struct survey *survey = report->internals->survey;
    struct shown (*show)(double) = by_bytes ? show_bytes : show_count;
    double most = 0, cell_size = (double)SIDE / (double)survey->rows;
    for (size_t i = 0; i < survey->rows * survey->rows; i++)
        most = fmax(most,
                    cell_value(&survey->sums.matrix[i / survey->rows][i % survey->rows], by_bytes));
    open_figure(out, by_bytes ? "Bytes sent" : "Messages sent", MARGIN + SIDE + 22,
                TOP + SIDE + 42);
    fprintf(out, "<rect class=plot x=%d y=%d width=%d height=%d />", MARGIN, TOP, SIDE, SIDE);
    fprintf(out, "<g class=heat transform=\"translate(%d %d) scale(%g)\">", MARGIN, TOP, cell_size);
    for (size_t i = 0; i < survey->rows * survey->rows; i++) {
        size_t row = i / survey->rows, column = i % survey->rows;
        double value = cell_value(&survey->sums.matrix[row][column], by_bytes);
        if (value > 0)
            fprintf(
                out, "<path d=\"M%zu %zuh1v1h-1\" opacity=%.2f><title>%s to %s: %s</title></path>",
                column, row, 0.1 + 0.9 * value / most,
                range_name(report->trace, survey->first_of_row[row], survey->last_of_row[row]).text,
                range_name(report->trace, survey->first_of_row[column], survey->last_of_row[column])
                    .text,
                show(value).text);
    }
    fputs("</g>", out);
    write_row_labels(report, MARGIN - 6, cell_size, out);
    for (size_t column = 0; column < survey->rows; column += (survey->rows + 7) / 8)
        write_label(out, MARGIN + ((double)column + 0.5) * cell_size, TOP + SIDE + 16, "middle",
                    rank_name(report->trace, survey->first_of_row[column]).text);
    write_label(out, MARGIN + SIDE / 2.0, TOP + SIDE + 36, "middle", "Receiver");
    fputs("<g transform=\"rotate(-90)\">", out);
    write_label(out, -TOP - SIDE / 2.0, 14, "middle", "Sender");
    fprintf(out, "</g></svg><div class=legend><span>0<i class=ramp></i>%s</span>", show(most).text);
    if (survey->ranks_per_row > 1)
        fprintf(out, "<span class=note>A row or column is %s ranks.</span>",
                show_count((double)survey->ranks_per_row).text);
    fputs("</div></figure>", out);
}

void chart_matrix(const struct report *report, struct section *section)
{
    FILE *out = section_markup(section);
    fputs("<div class=pair>", out);
    write_matrix(report, true, out);
    write_matrix(report, false, out);
    fputs("</div>", out);
    fclose(out);
}

struct bar {
    int32_t first, last;
    double ranks, seconds[TIME_KINDS], total, most_useful; /* sums, but for the last */
};

static size_t fill_bars(const struct report *report, size_t ranks_per_bar, struct bar *bars)
{
    size_t seen = 0;
    for (size_t i = 0; i < report->trace->processes.count; i++) {
        if (!report->ranks[i].selected)
            continue;
        struct bar *bar = &bars[seen++ / ranks_per_bar];
        bar->first = bar->ranks++ ? bar->first : (int32_t)i;
        bar->last = (int32_t)i;
        bar->most_useful = fmax(bar->most_useful, seconds_of(report->ranks[i].useful_ns));
        for (int kind = 0; kind < TIME_KINDS; kind++) {
            bar->seconds[kind] += seconds_of(report->internals->rank_kinds[i][kind]);
            bar->total += seconds_of(report->internals->rank_kinds[i][kind]);
        }
    }
    return (seen + ranks_per_bar - 1) / ranks_per_bar;
}

void chart_balance(const struct report *report, struct section *section)
{
    enum { HEIGHT = 180 };
    struct bar bars[BALANCE_BARS] = {0};
    size_t ranks_per_bar = (report->selected_count + BALANCE_BARS - 1) / BALANCE_BARS;
    size_t count = fill_bars(report, ranks_per_bar, bars);
    double longest = 1e-9, pitch = (double)PLOT_WIDTH / (double)count,
           width = fmin(pitch * 0.86, 90);
    for (size_t i = 0; i < count; i++)
        longest = fmax(longest, fmax(bars[i].total / bars[i].ranks, bars[i].most_useful));

    FILE *out = section_markup(section);
    open_figure(out, "Time by rank", WIDTH, TOP + HEIGHT + 26);
    double step = chart_step(longest, 4);
    for (int i = 0; i * step <= longest; i++) {
        double y = TOP + HEIGHT - HEIGHT * i * step / longest;
        fprintf(out, "<path class=axis opacity=.4 d=\"M%d %.1fh%d\"/>", LEFT, y, PLOT_WIDTH);
        write_label(out, LEFT - 8, y + 4, "end", time_mark(i * step, step).text);
    }
    for (size_t i = 0; i < count; i++) {
        const struct bar *bar = &bars[i];
        double x = LEFT + ((double)i + 0.5) * pitch, y = TOP + HEIGHT;
        fprintf(out, "<g class=kinds><title>Rank %s: %s useful, %s in MPI</title>",
                range_name(report->trace, bar->first, bar->last).text,
                show_seconds(bar->seconds[TIME_USEFUL] / bar->ranks).text,
                show_seconds(fmax(bar->total - bar->seconds[TIME_USEFUL], 0) / bar->ranks).text);
        for (int kind = 0; kind < TIME_KINDS; kind++) {
            double height = HEIGHT * bar->seconds[kind] / bar->ranks / longest;
            y -= height;
            if (height >= 0.05)
                fprintf(out, "<rect class=k%d x=%.1f y=%.1f width=%.1f height=%.1f />", kind,
                        x - width / 2, y, width, height);
        }
        fputs("</g>", out);
        if (ranks_per_bar > 1)
            fprintf(out, "<circle class=peak cx=%.1f cy=%.1f r=2.2 />", x,
                    TOP + HEIGHT - HEIGHT * bar->most_useful / longest);
        if (i % ((count + 15) / 16) == 0)
            write_label(out, x, TOP + HEIGHT + 18, "middle",
                        rank_name(report->trace, bar->first).text);
    }
    fputs("</svg>", out);
    write_legend(report, out, false, "");
    if (ranks_per_bar > 1)
        fprintf(out,
                "<p class=note>Each bar is the mean of %s ranks. Its dot is the most useful work "
                "that one of them did.</p>",
                show_count((double)ranks_per_bar).text);
    fputs("</figure>", out);
    fclose(out);
}

/* OpenMP's parallel regions, their imbalance, and the serial time between them. */
#include "summarizer/threads/threads.h"

enum { SUMMARY_ROWS = 200, FINDING_LIMIT = 3 };
#define IMBALANCED_SHARE 0.15
#define SERIAL_SHARE 0.25

/* The time that threads spent at barriers. */
static double imbalance_of(const struct lock_total *region)
{
    return region->kind == LOCK_REGION_TASKS
               ? NAN
               : fmax(region->sums[SUM_TEAM] - region->sums[SUM_WORK], 0);
}

static double threads_of(const struct lock_total *region)
{
    return ratio(region->sums[SUM_TEAM], region->sums[SUM_TIME]);
}

static void add_imbalance(struct report *report, const struct lock_total *region)
{
    struct finding *finding = lock_finding(report, "openmp_imbalance", region);
    finding->seconds = imbalance_of(region) / threads_of(region);
    finding->gain_seconds = finding->seconds / (double)region->processes.count;
    finding->title =
        format_text("Threads wait for each other in %.100s", location_text(region->waiter).text);
    finding->text =
        format_text("This parallel region ran %s. Its threads spent %s of their time, %s, "
                    "starting up or at its barriers.",
                    show_counted(round(region->sums[SUM_COUNT]), "time").text,
                    show_share(imbalance_of(region) / region->sums[SUM_TEAM]).text,
                    show_seconds(imbalance_of(region)).text);
    finding->advice =
        format_text("%s", "Share its work evenly, as with schedule(dynamic), or, if each "
                          "run of it is short, move the region further out.");
    *ARRAY_ADD(finding->places) = (struct finding_place){"region", region->waiter};
}

static double add_serial(struct report *report, const struct lock_total *largest, double serial,
                         double elapsed)
{
    double idle = serial * (threads_of(largest) - 1);
    if (serial < SERIAL_SHARE * elapsed || !report_is_notable(report, idle))
        return 0;
    struct finding *finding = lock_finding(report, "openmp_serial", largest);
    finding->worst_process = -1;
    finding->seconds = idle / threads_of(largest);
    finding->title =
        format_text("%s of the run is outside OpenMP's regions", show_share(serial / elapsed).text);
    finding->text = format_text("For %s, outside both MPI and any parallel region, one thread "
                                "worked and the others had nothing to do.",
                                show_seconds(serial).text);
    finding->advice = format_text("%s", "Parallelise the hotspots that lie outside the regions, or "
                                        "run more ranks with fewer threads each.");
    return idle;
}

double report_add_openmp(struct report *report, bool lacks_cores)
{
    static const struct column columns[] = {{"Region", COLUMN_TEXT, 0},
                                            {"Runs", COLUMN_COUNT, 0},
                                            {"Threads", COLUMN_NUMBER, 0},
                                            {"Time", COLUMN_SECONDS, 0},
                                            {"At barriers", COLUMN_SECONDS, 0},
                                            {"Imbalance", COLUMN_SHARE, COLUMN_BAR},
                                            {0}};
    struct lock_list regions = lock_list_load(report, true);
    if (!regions.count)
        return 0;
    double parallel = 0, explained = 0, elapsed = report->mpi_seconds + report->useful_seconds;
    ARRAY_EACH (region, regions)
        parallel += region->sums[SUM_TIME];
    double serial = fmax(report->useful_seconds - parallel, 0);
    struct section *section =
        document_section(&report->document, SECTION_OPENMP, "openmp", "OpenMP");
    section_paragraph(
        section, "Parallel regions took %s. Serial time, outside them and outside MPI, was %s.",
        show_seconds(parallel).text, show_seconds(serial).text);
    struct table *table = section_table(section, "openmp_regions", NULL, columns);
    json_t *list = json_array();
    int findings = 0;
    ARRAY_EACH (region, regions) {
        double imbalance = imbalance_of(region), share = ratio(imbalance, region->sums[SUM_TEAM]);
        TABLE_ROW(table, PLACE_CELL(region->waiter), NUMBER_CELL(round(region->sums[SUM_COUNT])),
                  NUMBER_CELL(threads_of(region)), NUMBER_CELL(region->sums[SUM_TIME]),
                  NUMBER_CELL(imbalance), NUMBER_CELL(share));
        if (json_array_size(list) < SUMMARY_ROWS)
            json_array_append_new(list, json_pack("{so sI so so so}", "location",
                                                  summary_location(region->waiter), "count",
                                                  (json_int_t)llround(region->sums[SUM_COUNT]),
                                                  "threads", summary_number(threads_of(region)),
                                                  "seconds", summary_number(region->sums[SUM_TIME]),
                                                  "imbalance_seconds", summary_number(imbalance)));
        if (!lacks_cores && share >= IMBALANCED_SHARE && report_is_notable(report, imbalance) &&
            findings++ < FINDING_LIMIT) {
            add_imbalance(report, region);
            explained += imbalance;
        }
    }
    explained += lacks_cores ? 0 : add_serial(report, regions.items, serial, elapsed);
    json_object_set_new(report->summary, "openmp",
                        json_pack("{so so so}", "parallel_seconds", summary_number(parallel),
                                  "serial_seconds", summary_number(serial), "regions", list));
    lock_list_free(&regions);
    return explained;
}

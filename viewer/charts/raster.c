#include "viewer/charts/raster.h"

#include <math.h>

/* Characters that JSON need not escape. */
enum { LEVEL_NONE = '#', LEVEL_ALL = '[' };

struct raster raster_create(const struct query *query)
{
    size_t cells = query->rows.count * ACTIVITIES * (query->columns + 1);
    return (struct raster){query, allocate(cells, sizeof(float))};
}

void raster_free(struct raster *raster)
{
    free(raster->cells);
}

/* A slice tells its time in MPI and its longest call. That call's activity gets as much of the time
 * as the block's totals allow, and the rest is spread over the activities that still lack some. */
struct split {
    double own[ACTIVITIES], rest[ACTIVITIES];
};

static struct split split_block(const struct query *query, const struct outline *outline)
{
    double total[ACTIVITIES] = {0};
    double claimed[ACTIVITIES] = {0};
    for (uint32_t i = 0; i < outline->site_count; i++)
        total[query->site_activity[outline->sites[i].site]] += (double)outline->sites[i].ns;
    for (uint32_t i = 0; i < outline->slice_count; i++)
        claimed[query->site_activity[outline->slices[i].longest_site]] +=
            (double)outline->slices[i].mpi_ns;
    struct split split;
    double lacking = 0;
    for (int activity = 0; activity < ACTIVITIES; activity++) {
        bool enough = total[activity] >= claimed[activity];
        split.own[activity] = enough ? 1 : total[activity] / claimed[activity];
        lacking += split.rest[activity] = enough ? total[activity] - claimed[activity] : 0;
    }
    for (int activity = 0; activity < ACTIVITIES && lacking > 0; activity++)
        split.rest[activity] /= lacking;
    return split;
}

void raster_paint_outline(const struct raster *raster, uint32_t row, const struct outline *outline,
                          int64_t begin)
{
    const struct query *query = raster->query;
    const struct split split = split_block(query, outline);
    enum activity code =
        query
            ->site_activity[outline->open_count ? outline->open_sites[outline->open_count - 1] : 0];
    int64_t column_ns = (int64_t)(1 / query->columns_per_ns);
    int64_t by_longest[ACTIVITIES] = {0};
    for (uint32_t i = 0; i < outline->slice_count && begin < query->to; i++) {
        const struct block_slice *slice = &outline->slices[i];
        if (slice->end <= query->from) {
            begin = slice->end;
            continue;
        }
        by_longest[query->site_activity[slice->longest_site]] += slice->mpi_ns;
        if (slice->end <= begin || (slice->end - begin < column_ns && i + 1 < outline->slice_count))
            continue;
        double whole = (double)(slice->end - begin);
        double in_mpi = 0, rest = 0;
        for (int activity = 0; activity < ACTIVITIES; activity++) {
            in_mpi += (double)by_longest[activity];
            rest += (double)by_longest[activity] * (1 - split.own[activity]);
        }
        double left = query_column(query, begin);
        double right = query_column(query, slice->end);
        for (unsigned activity = 0; activity < ACTIVITIES; activity++) {
            double ns = (double)by_longest[activity] * split.own[activity] +
                        rest * split.rest[activity] + (activity == code ? whole - in_mpi : 0);
            if (ns > 0)
                line_paint(raster_line(raster, row, activity), left, right, ns / whole);
            by_longest[activity] = 0;
        }
        begin = slice->end;
    }
}

void raster_extend(const struct raster *raster, uint32_t row, int64_t begin, int64_t end)
{
    uint32_t next = (uint32_t)ceil(query_column(raster->query, begin));
    double last = query_column(raster->query, end);
    for (int activity = 0; next && activity < ACTIVITIES; activity++) {
        float *line = raster_line(raster, row, activity);
        for (uint32_t column = next; column < last; column++)
            line[column] = line[next - 1];
    }
}

/* Sums each cell of a row, and says which activities it has. */
static unsigned sum_row(const struct raster *raster, uint32_t row, float *restrict sums)
{
    uint32_t columns = raster->query->columns;
    unsigned present = 0;
    memset(sums, 0, columns * sizeof *sums);
    for (int activity = 0; activity < ACTIVITIES; activity++) {
        const float *restrict line = raster_line(raster, row, activity);
        unsigned any = 0;
        for (uint32_t column = 0; column < columns; column++) {
            sums[column] += line[column];
            any |= line[column] > 0;
        }
        present |= any << activity;
    }
    return present;
}

struct description {
    char *planes[ACTIVITIES];
    float *threads[ACTIVITIES];
};

static void describe_row(const struct raster *fine, const struct raster *rough, uint32_t row,
                         struct description *description)
{
    const struct query *query = fine->query;
    uint32_t columns = query->columns;
    float fine_scale[MOST_COLUMNS], rough_scale[MOST_COLUMNS];
    unsigned present = sum_row(fine, row, fine_scale) | sum_row(rough, row, rough_scale);
    for (uint32_t column = 0; column < columns; column++) {
        bool is_fine = fine_scale[column] > 0;
        rough_scale[column] = !is_fine && rough_scale[column] > 0 ? 1 / rough_scale[column] : 0;
        fine_scale[column] = is_fine ? 1 / fine_scale[column] : 0;
    }
    float lanes = (float)query->rows.items[row].lane_count;
    for (int activity = 0; activity < ACTIVITY_ABSENT; activity++) {
        if (!(present >> activity & 1))
            continue;
        if (!description->planes[activity]) {
            size_t cells = query->rows.count * columns;
            description->planes[activity] = memset(allocate(cells, 1), LEVEL_NONE, cells);
            description->threads[activity] = allocate(columns, sizeof(float));
        }
        char *restrict levels = description->planes[activity] + (size_t)row * columns;
        float *restrict threads = description->threads[activity];
        const float *fine_line = raster_line(fine, row, activity);
        const float *rough_line = raster_line(rough, row, activity);
        for (uint32_t column = 0; column < columns; column++) {
            float share =
                fine_line[column] * fine_scale[column] + rough_line[column] * rough_scale[column];
            threads[column] += share * lanes;
            levels[column] = (char)(LEVEL_NONE + 0.5F + share * (LEVEL_ALL - LEVEL_NONE));
        }
    }
}

void raster_describe(const struct raster *fine, const struct raster *rough, bool with_planes,
                     json_t *answer)
{
    const struct query *query = fine->query;
    struct description description = {0};
    for (uint32_t row = 0; row < query->rows.count; row++)
        describe_row(fine, rough, row, &description);
    json_t *planes = json_array();
    json_t *counts = json_array();
    for (int activity = 0; activity < ACTIVITY_ABSENT; activity++) {
        const char *plane = description.planes[activity];
        json_array_append_new(planes,
                              plane && with_planes
                                  ? json_stringn_nocheck(plane, query->rows.count * query->columns)
                                  : json_null());
        json_t *threads = plane ? json_array() : json_null();
        for (uint32_t column = 0; plane && column < query->columns; column++)
            json_array_append_new(
                threads, json_integer(lroundf(100 * description.threads[activity][column])));
        json_array_append_new(counts, threads);
        free(description.planes[activity]);
        free(description.threads[activity]);
    }
    json_object_update_new(answer, json_pack("{sisoso}", "columns", query->columns, "planes",
                                             planes, "activity", counts));
}

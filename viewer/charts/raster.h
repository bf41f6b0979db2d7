/* How much of each cell of a picture each activity takes. */
#pragma once

#include "viewer/query.h"

/* Cells are [row][activity][column], in columns' worth of one thread's time. */
struct raster {
    const struct query *query;
    float *cells;
};

struct raster raster_create(const struct query *query);
void raster_free(struct raster *raster);

static inline float *raster_line(const struct raster *raster, uint32_t row, enum activity activity)
{
    /* The interval's very end falls into a spare column. */
    return raster->cells + ((size_t)row * ACTIVITIES + activity) * (raster->query->columns + 1);
}

ALWAYS_INLINE void line_paint(float *line, double left, double right, double share)
{
    uint32_t first = (uint32_t)left;
    uint32_t last = (uint32_t)right;
    if (LIKELY(first == last)) {
        line[first] += (float)((right - left) * share);
        return;
    }
    line[first] += (float)((first + 1 - left) * share);
    for (uint32_t column = first + 1; column < last; column++)
        line[column] += (float)share;
    line[last] += (float)((right - last) * share);
}

ALWAYS_INLINE void raster_paint(const struct raster *raster, uint32_t row, enum activity activity,
                                int64_t begin, int64_t end, double share)
{
    line_paint(raster_line(raster, row, activity), query_column(raster->query, begin),
               query_column(raster->query, end), share);
}

/* Paints a block, from `begin` on, without decoding it. The time of each activity is exact over
 * the block, and that of MPI as a whole over each slice. */
void raster_paint_outline(const struct raster *raster, uint32_t row, const struct outline *outline,
                          int64_t begin);

/* Repeats the column just before `begin` until `end`. */
void raster_extend(const struct raster *raster, uint32_t row, int64_t begin, int64_t end);

/* Adds `planes` if asked to and `activity`. A cell comes from `fine` if that has it, else from
 * `rough`. For each activity there is null, or:
 *   planes    a character for each cell, row by row: its share, from '#' for none to '[' for all
 *   activity  for each column, hundredths of a thread */
void raster_describe(const struct raster *fine, const struct raster *rough, bool planes,
                     json_t *answer);

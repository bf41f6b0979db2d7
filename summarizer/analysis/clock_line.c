#include "summarizer/analysis/clock_line.h"

#include <math.h>

enum {
    NARROW_NS = 10000,     /* bounds this close on both sides leave nothing to guess */
    LATENCY_NS = 100000,   /* nor do these, if both sides were waited for */
    CLEARANCE_NS = 2000,   /* kept from wider ones, for the faster messages that were not sampled */
    HINT_NOISE_NS = 50000, /* how far a right clock may be from the hints */
    HINT_LIMIT = 63,
    ANY_HINT = BOUND_CLOSE | BOUND_MAYBE_CLOSE,
    LEAST_PIECE = 4, /* bounds */
    DEEPEST_SPLIT = 8,
    SEARCH_STEPS = 48,
};

static const double steepest_drift = 2e-3;
static const double usual_drift = 100e-6; /* assumed at most, where the bounds allow any */

struct line {
    double offset, slope; /* at the piece's centre */
};

struct piece {
    const struct shift_bound *bounds;
    size_t count;
    int64_t centre;
    double length;
    const struct shift_bound *hints[HINT_LIMIT];
    size_t hint_count;
    bool is_narrow;
    double best_slope, best_margin; /* of the line that is farthest from all bounds */
};

struct range {
    double low, high;
};

static double residue(const struct piece *piece, const struct shift_bound *bound, double slope)
{
    return (double)bound->shift - slope * (double)(bound->local - piece->centre);
}

static struct range offsets_allowed(const struct piece *piece, double slope)
{
    struct range range = {-INFINITY, INFINITY};
    for (const struct shift_bound *bound = piece->bounds; bound < piece->bounds + piece->count;
         bound++) {
        double offset = residue(piece, bound, slope);
        if (bound->flags & BOUND_LOWER)
            range.low = MAX(range.low, offset);
        else if (bound->flags & BOUND_UPPER)
            range.high = MIN(range.high, offset);
    }
    return range;
}

static double margin_of(const struct piece *piece, struct line line)
{
    struct range range = offsets_allowed(piece, line.slope);
    return MIN(line.offset - range.low, range.high - line.offset);
}

static double distance_to_hints(const struct piece *piece, struct line line)
{
    double sum = 0;
    for (size_t i = 0; i < piece->hint_count; i++)
        sum += fabs(residue(piece, piece->hints[i], line.slope) - line.offset);
    return sum / (double)MAX(piece->hint_count, 1);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* The line of this slope that is nearest the hints, or else `fallback`, and clear of the bounds. */
static struct line line_with_slope(const struct piece *piece, double slope, double fallback)
{
    double offsets[HINT_LIMIT];
    for (size_t i = 0; i < piece->hint_count; i++)
        offsets[i] = residue(piece, piece->hints[i], slope);
    qsort(offsets, piece->hint_count, sizeof *offsets, by_value);
    double offset = piece->hint_count ? offsets[piece->hint_count / 2] : fallback;
    struct range range = offsets_allowed(piece, slope);
    if (piece->is_narrow || range.high - range.low <= 2 * CLEARANCE_NS)
        return (struct line){(range.low + range.high) / 2, slope};
    return (struct line){MIN(MAX(offset, range.low + CLEARANCE_NS), range.high - CLEARANCE_NS),
                         slope};
}

typedef double slope_cost(const struct piece *piece, double slope);

static double narrowness(const struct piece *piece, double slope)
{
    struct range range = offsets_allowed(piece, slope);
    return isinf(range.high - range.low) ? 0 : range.low - range.high;
}

static double misfit(const struct piece *piece, double slope)
{
    struct line line = line_with_slope(piece, slope, 0);
    double wanted =
        MIN(piece->best_margin - fmin(fabs(piece->best_margin) / 4, CLEARANCE_NS), CLEARANCE_NS);
    return distance_to_hints(piece, line) + 1e3 * MAX(0, wanted - margin_of(piece, line));
}

/* Golden-section search; of equally good slopes, it takes the flattest. */
static double cheapest_slope(const struct piece *piece, slope_cost *cost)
{
    const double golden = 0.381966011250105, tilt = 1e-3 * piece->length + 1;
    double low = -steepest_drift, high = steepest_drift, best = low + golden * (high - low);
    double least = cost(piece, best) + tilt * fabs(best);
    for (int step = 0; step < SEARCH_STEPS; step++) {
        bool upwards = high - best > best - low;
        double tried = best + golden * ((upwards ? high : low) - best);
        double found = cost(piece, tried) + tilt * fabs(tried);
        if (found < least) {
            *(upwards ? &low : &high) = best;
            best = tried;
            least = found;
        } else {
            *(upwards ? &high : &low) = tried;
        }
    }
    return best;
}

static bool is_hint(const struct shift_bound *bound, unsigned side, unsigned closeness)
{
    return (bound->flags & (BOUND_LOWER | BOUND_UPPER)) == side && (bound->flags & closeness);
}

static size_t count_hints(const struct piece *piece, unsigned side, unsigned closeness)
{
    size_t count = 0;
    for (size_t i = 0; i < piece->count; i++)
        count += is_hint(&piece->bounds[i], side, closeness);
    return count;
}

/* Whether most of the side's hints are within `reach` of the bound that they set together. */
static bool is_sharp(const struct piece *piece, unsigned side, double edge, double reach)
{
    size_t near = 0;
    for (const struct shift_bound *bound = piece->bounds; bound < piece->bounds + piece->count;
         bound++)
        near += is_hint(bound, side, ANY_HINT) &&
                fabs(residue(piece, bound, piece->best_slope) - edge) <= reach;
    return 2 * near > count_hints(piece, side, ANY_HINT);
}

static struct piece make_piece(const struct shift_bound *bounds, size_t count)
{
    int64_t length = bounds[count - 1].local - bounds->local;
    struct piece piece = {.bounds = bounds,
                          .count = count,
                          .centre = bounds->local + length / 2,
                          .length = (double)length};
    piece.best_slope = cheapest_slope(&piece, narrowness);
    struct range range = offsets_allowed(&piece, piece.best_slope);
    piece.best_margin = (range.high - range.low) / 2;
    piece.is_narrow = piece.best_margin <= NARROW_NS ||
                      (piece.best_margin <= LATENCY_NS &&
                       is_sharp(&piece, BOUND_LOWER, range.low, piece.best_margin) &&
                       is_sharp(&piece, BOUND_UPPER, range.high, piece.best_margin));
    return piece;
}

/* Gives the piece the hints of the side that lies best on one line, and returns that line. True
 * hints lie a latency from the truth, while false ones scatter. */
static struct line follow_hints(struct piece *piece, unsigned closeness, double fallback)
{
    static const unsigned sides[] = {0, BOUND_LOWER, BOUND_UPPER};
    struct piece bare = *piece;
    struct line best = {0, 0};
    double least = INFINITY;
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        struct piece tried = bare;
        size_t hints = count_hints(piece, sides[side], closeness), seen = 0;
        for (size_t i = 0; hints && i < piece->count; i++)
            if (is_hint(&piece->bounds[i], sides[side], closeness) &&
                seen++ % howmany(hints, HINT_LIMIT) == 0)
                tried.hints[tried.hint_count++] = &piece->bounds[i];
        if (!hints)
            continue;
        struct line line = line_with_slope(&tried, cheapest_slope(&tried, misfit), fallback);
        double scatter = distance_to_hints(&tried, line) + HINT_NOISE_NS / (double)hints;
        if (scatter < least) {
            least = scatter;
            best = line;
            *piece = tried;
        }
    }
    return isinf(least) ? line_with_slope(piece, cheapest_slope(piece, misfit), fallback) : best;
}

/* In order of preference: the line as it was, the same moved, and a new slope. Doubtful hints can
 * show a drift, but not an offset: a message that always comes a little early looks the same. */
static struct line choose_line(struct piece piece, struct line before)
{
    struct line best = follow_hints(&piece, BOUND_CLOSE, before.offset);
    bool is_doubtful = !piece.hint_count;
    if (is_doubtful)
        best = follow_hints(&piece, BOUND_MAYBE_CLOSE, before.offset);
    if (!piece.hint_count && piece.is_narrow)
        best = line_with_slope(&piece, piece.best_slope, 0);
    struct line moved = line_with_slope(&piece, before.slope, before.offset);
    double scatter = distance_to_hints(&piece, best);
    bool drifts = distance_to_hints(&piece, moved) > 2 * scatter + CLEARANCE_NS &&
                  (!is_doubtful || scatter < HINT_NOISE_NS);
    double wanted = piece.is_narrow ? MIN(piece.best_margin / 2, CLEARANCE_NS) : 0;
    bool is_near = is_doubtful || piece.is_narrow ||
                   distance_to_hints(&piece, before) <= 2 * scatter + HINT_NOISE_NS;
    if (!drifts && is_near && margin_of(&piece, before) >= wanted)
        return before;
    return !drifts && margin_of(&piece, moved) >= margin_of(&piece, best) * 0.9 ? moved : best;
}

/* How far the slope may turn in one direction before no line fits the bounds. */
static double slope_freedom(const struct piece *piece, double slope, double direction)
{
    double fits = 0, fails = usual_drift;
    for (int step = 0; step < SEARCH_STEPS / 2; step++) {
        double turn = (fits + fails) / 2;
        *(narrowness(piece, slope + direction * turn) <= 0 ? &fits : &fails) = turn;
    }
    return fits;
}

static int64_t error_of(const struct piece *piece, struct line line)
{
    double below = INFINITY, above = INFINITY;
    for (const struct shift_bound *bound = piece->bounds; bound < piece->bounds + piece->count;
         bound++) {
        double distance = fabs(residue(piece, bound, line.slope) - line.offset);
        if (bound->error >= 0 && (bound->flags & BOUND_LOWER))
            below = MIN(below, distance + (double)bound->error);
        else if (bound->error >= 0 && (bound->flags & BOUND_UPPER))
            above = MIN(above, distance + (double)bound->error);
    }
    if (isinf(below) || isinf(above))
        return -1;
    double turn = MAX(slope_freedom(piece, line.slope, 1), slope_freedom(piece, line.slope, -1));
    return (int64_t)(MAX(MAX(below, above), -margin_of(piece, line)) + turn * piece->length / 2) +
           1;
}

static void add_point(struct clock_fit *fit, const struct piece *piece, struct line line,
                      int64_t local)
{
    int64_t shift = llround(line.offset + line.slope * (double)(local - piece->centre));
    if (fit->points.count) {
        const struct clock_point *last = &fit->points.items[fit->points.count - 1];
        if (local <= last->local)
            return;
        shift = MAX(shift, last->shift - (local - last->local) / 2); /* time must not run back */
    }
    *ARRAY_ADD(fit->points) = (struct clock_point){local, shift};
}

struct fitting {
    struct clock_fit *fit;
    const struct shift_bound *first, *last;
};

static void add_piece(const struct fitting *all, const struct piece *piece, struct line line,
                      int64_t wider_error)
{
    struct clock_fit *fit = all->fit;
    const struct shift_bound *last = &piece->bounds[piece->count - 1];
    /* The drift goes on beyond the outermost bounds, for as long as it was seen to hold. */
    int64_t length = (int64_t)piece->length;
    add_point(fit, piece, line, piece->bounds->local - (piece->bounds == all->first ? length : 0));
    add_point(fit, piece, line, last->local + (last == all->last ? length : 0));
    int64_t error = error_of(piece, line);
    error = error < 0 ? wider_error : error;
    fit->error = error < 0 || fit->error < 0 ? -1 : MAX(fit->error, error);
    fit->drift = MAX(fit->drift, fabs(line.slope));
}

// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_SPLIT deep
static void fit_piece(const struct fitting *all, const struct piece *piece, struct line before,
                      int64_t wider_error, int depth)
{
    struct line line = choose_line(*piece, before);
    size_t half = 0;
    while (half < piece->count && piece->bounds[half].local <= piece->centre)
        half++;
    if (half < LEAST_PIECE || piece->count - half < LEAST_PIECE)
        half = piece->count / 2;
    if (!piece->is_narrow || half < LEAST_PIECE || depth == DEEPEST_SPLIT) {
        add_piece(all, piece, line, wider_error);
        return;
    }
    struct piece halves[] = {make_piece(piece->bounds, half),
                             make_piece(piece->bounds + half, piece->count - half)};
    double narrowest = MIN(halves[0].best_margin, halves[1].best_margin);
    bool both_narrow = halves[0].is_narrow && halves[1].is_narrow;
    if (piece->best_margin >= 0 && (!both_narrow || piece->best_margin > narrowest / 2)) {
        add_piece(all, piece, line, wider_error);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(halves); i++) {
        double offset = line.offset + line.slope * (double)(halves[i].centre - piece->centre);
        fit_piece(all, &halves[i], (struct line){offset, line.slope}, error_of(piece, line),
                  depth + 1);
    }
}

static int by_local_time(const void *a, const void *b)
{
    const struct shift_bound *first = a, *second = b;
    return first->local != second->local ? COMPARE(first->local, second->local)
                                         : COMPARE(first->shift, second->shift);
}

void clock_fit(struct clock_fit *fit, struct shift_bound *bounds, size_t count)
{
    fit->points.count = 0;
    fit->error = count ? 0 : -1;
    fit->drift = 0;
    if (!count)
        return;
    qsort(bounds, count, sizeof *bounds, by_local_time);
    struct piece whole = make_piece(bounds, count);
    fit_piece(&(struct fitting){fit, bounds, bounds + count - 1}, &whole, (struct line){0, 0}, -1,
              0);
    bool shifts = false;
    ARRAY_EACH (point, fit->points)
        shifts |= point->shift != 0;
    if (!shifts)
        fit->points.count = 0;
}

int64_t clock_shift_at(const struct clock_point *points, size_t count, int64_t local)
{
    if (!count)
        return 0;
    size_t next = 0;
    while (next < count && points[next].local <= local)
        next++;
    if (next == 0 || next == count)
        return points[next ? count - 1 : 0].shift;
    const struct clock_point *a = &points[next - 1], *b = &points[next];
    return a->shift + llround((double)(b->shift - a->shift) * (double)(local - a->local) /
                              (double)(b->local - a->local));
}

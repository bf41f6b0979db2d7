/* Fits one node's clock to what other nodes' clocks say about it. */
#pragma once

#include "trace/reader.h"

enum bound_flag {
    BOUND_LOWER = 1 << 0, /* the shift at this time is at least this, as something was received */
    BOUND_UPPER = 1 << 1, /* or at most, as something was sent */
    BOUND_CLOSE = 1 << 2, /* and it is very likely to be about this */
    BOUND_MAYBE_CLOSE = 1 << 3, /* or perhaps, which is no reason to doubt a clock that fits */
};

struct shift_bound {
    int64_t local, shift;
    int64_t error; /* of the other node's clock; -1 if unknown */
    unsigned flags;
};

struct clock_fit {
    ARRAY(struct clock_point) points; /* none if the wall clock is right as it is */
    int64_t error;                    /* -1 if the bounds are all on one side */
    double drift;                     /* the steepest slope */
};

/* The simplest piecewise-linear shift that keeps clear of the bounds, which it sorts. */
void clock_fit(struct clock_fit *fit, struct shift_bound *bounds, size_t count);

int64_t clock_shift_at(const struct clock_point *points, size_t count, int64_t local);

/* The traced process: its life from MPI_Init to exit, and what all its threads share. */
#pragma once

#include "collector/abi/abi.h"
#include "config/filter.h"
#include "trace/arena.h"
#include "trace/ticks.h"

#include <pthread.h>

enum phase { PHASE_IDLE, PHASE_RECORDING, PHASE_FINALIZED, PHASE_OFF };

struct process {
    /* Read at every call. */
    bool use_counter;
    bool threaded;
    _Atomic bool restricted; /* whether and how a call is recorded takes more than its site */
    _Atomic bool paused;
    bool cancelling; /* MPI_Cancel has been called, so statuses may say "cancelled" */
    _Atomic enum phase phase;
    _Atomic uint32_t type_epoch, comm_epoch; /* go up when a handle may change its meaning */
    uint64_t poll_gap_ticks, least_ticks;

    _Alignas(64) pthread_mutex_t lock; /* for all that follows */
    struct settings *settings;
    struct filter *filter; /* NULL keeps everything */
    bool traces;           /* events are wanted of this rank, not only totals */
    bool in_mpi;
    double ticks_per_ns;
    struct arena_header *arena;
    uint32_t chunk;
    struct process_state state;
    word session; /* any that is open, for lack of MPI_COMM_WORLD */
};

extern struct process process;

ALWAYS_INLINE uint64_t ticks(void)
{
    return ticks_read(process.use_counter);
}

/* Attaches to the aggregator, once. False if the process is not to be traced. */
bool process_start(void);

/* Around the calls that start and end MPI, or a session. Only the outermost count. */
void process_mpi_starting(uint64_t begin);
void process_mpi_started(uint64_t end, word session);
bool process_mpi_ending(uint64_t begin);
void process_mpi_ended(uint64_t end);

/* For a program that records regions and has not started MPI. */
void process_start_without_mpi(void);

/* Starts recording if MPI runs although we never saw it start. */
void process_catch_up(void);

void process_set_paused(bool paused);
void process_note_abort(int code);

/* Whether the filter's time windows keep a call. */
bool process_keeps_time(uint64_t begin, uint64_t end);

/* Copies `state` to the shared memory. */
void process_publish(void);

/* Stores `size` bytes, NUL included, once; 0 if there is no room. Takes the lock. */
uint32_t process_add_text(const char *text, size_t size);

/* Threads that start and end within one call, so that a forked child inherits none. */
#ifndef SR_TEAM_H
#define SR_TEAM_H

#include <stddef.h>

#define SR_MAX_THREADS 64

typedef void (*sr_task)(void *context, ptrdiff_t chunk);

/* Runs task(context, c) once for each c below n_chunks, on the caller and up to n_threads - 1 others. */
void sr_run_team(sr_task task, void *context, ptrdiff_t n_chunks, int n_threads);

/* Between these two, which nest, the threads that a run starts wait for the next run instead of ending. */
void sr_hold_team(void);
void sr_release_team(void);
int sr_is_team_held(void);

/* The number of processors on which this thread may run. */
int sr_available_cpus(void);

/* True at most once in 50 ms on each thread: the pace at which long loops look for signals. */
int sr_poll_is_due(void);

#endif

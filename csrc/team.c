#define _GNU_SOURCE
#include "team.h"

#ifdef _WIN32
#include <process.h>
#include <windows.h>
typedef HANDLE thread;
#define THREAD_LOCAL __declspec(thread)
#define load(counter) InterlockedCompareExchange64(counter, 0, 0)
#define add(counter, amount) InterlockedExchangeAdd64(counter, amount)
#define mark(bits, bit) InterlockedOr64(bits, bit)
#define claim(counter, seen) (InterlockedCompareExchange64(counter, (seen) + 1, seen) == (seen))
#else
#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>
typedef pthread_t thread;
#define THREAD_LOCAL _Thread_local
#define load(counter) __atomic_load_n(counter, __ATOMIC_ACQUIRE)
#define add(counter, amount) __atomic_fetch_add(counter, amount, __ATOMIC_ACQ_REL)
#define mark(bits, bit) __atomic_fetch_or(bits, bit, __ATOMIC_RELAXED)
#define claim(counter, seen) __sync_bool_compare_and_swap(counter, seen, (seen) + 1)
#endif

/* Each chunk has a ticket, numbered on from one job to the next. The job changes only when every chunk is finished,
 * so a thread that has claimed a ticket may read it. */
typedef struct {
    sr_task task;
    void *context;
    long long first, claimed, finished, offered, is_closing, n_seated;
    long long taken; /* a bit for each chunk, if there are few enough */
    int n_holds, n_members, n_threads;
    int n_cpus; /* as counted during this hold, or 0 */
    thread members[SR_MAX_THREADS];
#ifdef __linux__
    cpu_set_t allowed;
#endif
} team;

static THREAD_LOCAL team own_team;

/* A task that calls sr_run_team itself runs the inner chunks alone: the processors are taken. */
static THREAD_LOCAL int is_in_team;

static void wait_a_little(int n_waits);

/* A thread takes the first free chunk from its own share onwards, so from job to job its data stays in its cache. */
static ptrdiff_t choose_chunk(team *shared, long long ticket, long long seat) {
    long long n_chunks = load(&shared->offered) - shared->first;
    if (n_chunks > 63) return (ptrdiff_t)(ticket - shared->first);
    for (long long chunk = seat * n_chunks / shared->n_threads;; chunk++) {
        long long bit = 1LL << chunk % n_chunks;
        if (!(load(&shared->taken) & bit) && !(mark(&shared->taken, bit) & bit)) return (ptrdiff_t)(chunk % n_chunks);
    }
}

static void take_chunks(team *shared, long long seat) {
    for (long long ticket; (ticket = load(&shared->claimed)) < load(&shared->offered);)
        if (claim(&shared->claimed, ticket)) {
            shared->task(shared->context, choose_chunk(shared, ticket, seat));
            add(&shared->finished, 1);
        }
}

static void work(team *shared) {
    long long seat = add(&shared->n_seated, 1) + 1;
    is_in_team = 1;
    for (int n_waits = 0;; wait_a_little(n_waits++)) {
        int is_closing = load(&shared->is_closing) != 0;
        if (load(&shared->claimed) < load(&shared->offered)) take_chunks(shared, seat), n_waits = 0;
        if (is_closing) return;
    }
}

#ifdef _WIN32
static unsigned __stdcall enter(void *shared) { return work(shared), 0; }
static int start(thread *out, team *shared) {
    return (*out = (HANDLE)_beginthreadex(NULL, 0, enter, shared, 0, NULL)) != NULL;
}
static void join(thread member) {
    WaitForSingleObject(member, INFINITE);
    CloseHandle(member);
}
static void wait_a_little(int n_waits) { n_waits < 20000 ? (void)SwitchToThread() : Sleep(1); }
static long long milliseconds(void) { return (long long)GetTickCount64(); }

static int count_cpus(void) {
    DWORD_PTR allowed, all;
    int count = 0;
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all))
        for (; allowed; allowed &= allowed - 1) count++;
    return count ? count : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}
#else
#if defined(__linux__) && defined(__GLIBC__)
/* Linux often queues a new thread behind its busy creator for a millisecond or more, beside an idle processor. So it
 * starts on any other, and is then set free. */
static void *enter(void *shared) {
    team *own = shared;
    pthread_setaffinity_np(pthread_self(), sizeof own->allowed, &own->allowed);
    return work(own), NULL;
}
static int start(thread *out, team *shared) {
    pthread_attr_t options;
    if (!shared->n_members && sched_getaffinity(0, sizeof shared->allowed, &shared->allowed)) CPU_ZERO(&shared->allowed);
    if (pthread_attr_init(&options)) return 0;
    cpu_set_t others = shared->allowed;
    int here = sched_getcpu();
    if (here >= 0) CPU_CLR(here, &others);
    if (CPU_COUNT(&others)) pthread_attr_setaffinity_np(&options, sizeof others, &others);
    int has_started = pthread_create(out, &options, enter, shared) == 0;
    pthread_attr_destroy(&options);
    return has_started || pthread_create(out, NULL, enter, shared) == 0; /* a sandbox may forbid the choice */
}
#else
static void *enter(void *shared) { return work(shared), NULL; }
static int start(thread *out, team *shared) { return pthread_create(out, NULL, enter, shared) == 0; }
#endif
static void join(thread member) { pthread_join(member, NULL); }
static void wait_a_little(int n_waits) {
    const struct timespec nap = {0, 50000};
    if (n_waits < 2000) sched_yield();
    else nanosleep(&nap, NULL);
}
static long long milliseconds(void) {
    struct timespec now;
#ifdef CLOCK_MONOTONIC_COARSE /* good to 10 ms, and several times cheaper to read */
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static int count_cpus(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (int)online : 1;
}
#endif

static void disband(team *own) {
    while (own->n_members) join(own->members[--own->n_members]);
    own->is_closing = own->n_seated = 0;
}

void sr_run_team(sr_task task, void *context, ptrdiff_t n_chunks, int n_threads) {
    if (n_threads > n_chunks) n_threads = (int)n_chunks;
    if (n_threads > SR_MAX_THREADS) n_threads = SR_MAX_THREADS;
    if (n_threads <= 1 || is_in_team) {
        for (ptrdiff_t chunk = 0; chunk < n_chunks; chunk++) task(context, chunk);
        return;
    }
    team *own = &own_team;
    own->task = task, own->context = context, own->n_threads = n_threads;
    own->first = own->offered, own->taken = 0;
    add(&own->offered, n_chunks);
    if (!own->n_holds) own->is_closing = 1;
    /* A thread that cannot start leaves its chunks to the others. */
    while (own->n_members < n_threads - 1 && start(&own->members[own->n_members], own)) own->n_members++;
    is_in_team = 1;
    take_chunks(own, 0);
    is_in_team = 0;
    if (!own->n_holds) disband(own);
    for (int n_waits = 0; load(&own->finished) < own->offered;) wait_a_little(n_waits++);
}

/* Asking the system takes as long as a short job. */
int sr_available_cpus(void) {
    if (!own_team.n_holds || !own_team.n_cpus) own_team.n_cpus = count_cpus();
    return own_team.n_cpus;
}

void sr_hold_team(void) {
    if (own_team.n_holds++ == 0) own_team.n_cpus = 0;
}

void sr_release_team(void) {
    if (--own_team.n_holds == 0 && own_team.n_members) {
        add(&own_team.is_closing, 1);
        disband(&own_team);
    }
}

int sr_is_team_held(void) { return own_team.n_holds > 0; }

int sr_poll_is_due(void) {
    static THREAD_LOCAL long long last_poll;
    long long now = milliseconds();
    if (is_in_team || now - last_poll < 50) return 0;
    last_poll = now;
    return 1;
}

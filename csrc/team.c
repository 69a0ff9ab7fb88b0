#define _GNU_SOURCE
#include "team.h"

#ifdef _WIN32
#include <process.h>
#include <windows.h>
#define THREAD_LOCAL __declspec(thread)
#define claim(counter) (InterlockedIncrement64(counter) - 1)
#else
#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>
#define THREAD_LOCAL _Thread_local
#define claim(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
#endif

typedef struct {
    sr_task task;
    void *context;
    long long n_chunks, next_chunk;
} team;

/* A task that calls sr_run_team itself runs the inner chunks alone: the processors are taken. */
static THREAD_LOCAL int is_in_team;

static void work(team *shared) {
    long long chunk;
    is_in_team = 1;
    while ((chunk = claim(&shared->next_chunk)) < shared->n_chunks) shared->task(shared->context, (ptrdiff_t)chunk);
    is_in_team = 0;
}

#ifdef _WIN32
typedef HANDLE thread;
static unsigned __stdcall enter(void *shared) { return work(shared), 0; }
static int start(thread *out, team *shared) {
    return (*out = (HANDLE)_beginthreadex(NULL, 0, enter, shared, 0, NULL)) != NULL;
}
static void join(thread member) {
    WaitForSingleObject(member, INFINITE);
    CloseHandle(member);
}
static long long milliseconds(void) { return (long long)GetTickCount64(); }

int sr_available_cpus(void) {
    DWORD_PTR allowed, all;
    int count = 0;
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all))
        for (; allowed; allowed &= allowed - 1) count++;
    return count ? count : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}
#else
typedef pthread_t thread;
static void *enter(void *shared) { return work(shared), NULL; }
static int start(thread *out, team *shared) { return pthread_create(out, NULL, enter, shared) == 0; }
static void join(thread member) { pthread_join(member, NULL); }
static long long milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

int sr_available_cpus(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (int)online : 1;
}
#endif

void sr_run_team(sr_task task, void *context, ptrdiff_t n_chunks, int n_threads) {
    team shared = {task, context, n_chunks, 0};
    thread members[SR_MAX_THREADS];
    int n_started = 0;

    if (n_threads > n_chunks) n_threads = (int)n_chunks;
    if (n_threads > SR_MAX_THREADS) n_threads = SR_MAX_THREADS;
    if (n_threads <= 1 || is_in_team) {
        for (ptrdiff_t chunk = 0; chunk < n_chunks; chunk++) task(context, chunk);
        return;
    }
    /* A thread that cannot start leaves its chunks to the others. */
    while (n_started < n_threads - 1 && start(&members[n_started], &shared)) n_started++;
    work(&shared);
    while (n_started) join(members[--n_started]);
}

int sr_poll_is_due(void) {
    static THREAD_LOCAL long long last_poll;
    long long now = milliseconds();
    if (is_in_team || now - last_poll < 50) return 0;
    last_poll = now;
    return 1;
}

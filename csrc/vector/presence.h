/* Turning rows of numbers into rows of bits. */
#ifndef SR_PRESENCE_H
#define SR_PRESENCE_H

#include "target.h"

typedef struct {
    /* For each of n_rows adjacent rows of n elements, writes words whose bit j says whether element j differs from
     * absent; the rest of a row's last word is 0. Returns whether any element is NaN. */
    int (*pack)(const void *rows, int is_float32, ptrdiff_t n_rows, ptrdiff_t n, double absent, uint64_t *out);
} sr_presence;

SR_DECLARE_TABLES(sr_presence)

#endif

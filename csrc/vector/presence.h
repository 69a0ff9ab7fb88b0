/* Turning a row of numbers into a row of bits. */
#ifndef SR_PRESENCE_H
#define SR_PRESENCE_H

#include "target.h"

typedef struct {
    /* Bit j of out says whether row[j] differs from absent; the rest of the last word is 0.
     * Returns whether any element is NaN. */
    int (*pack)(const void *row, int is_float32, ptrdiff_t n, double absent, uint64_t *out);
} sr_presence;

SR_DECLARE_TABLES(sr_presence)

#endif

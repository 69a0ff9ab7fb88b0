/* Makes "cdef inline" binding in a module, whose loops rely on their flags being constants. */
#if defined(__GNUC__) || defined(__clang__)
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline, unused))
#endif

/* Choosing vector instructions at run time, so that one build runs on any processor. */
#ifndef FAMMM_CORE_SIMD_H
#define FAMMM_CORE_SIMD_H

/* Put before a hot function: it is compiled for plain x86-64 and for AVX2 with FMA. ARM64 always
 * has NEON. ThreadSanitizer cannot run the resolvers, which start before it does. */
#if defined(__x86_64__) && defined(__linux__) && defined(__GNUC__) && !defined(__clang__) &&       \
    !defined(__SANITIZE_THREAD__)
#define FAMMM_VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define FAMMM_VECTORISED
#endif

/* For the helpers of such a function, which must be compiled within each of its versions. */
#define FAMMM_INLINE static inline __attribute__((always_inline))

/* Call such a helper with a count, or the limit if that is less, as a constant last argument, so
 * that its loops unroll and its sums stay in registers. */
#define FAMMM_WITH_CONSTANT_TO_3(count, helper, ...)                                               \
    ((count) == 1   ? helper(__VA_ARGS__, 1)                                                       \
     : (count) == 2 ? helper(__VA_ARGS__, 2)                                                       \
                    : helper(__VA_ARGS__, 3))
#define FAMMM_WITH_CONSTANT_TO_6(count, helper, ...)                                               \
    ((count) <= 3   ? FAMMM_WITH_CONSTANT_TO_3(count, helper, __VA_ARGS__)                         \
     : (count) == 4 ? helper(__VA_ARGS__, 4)                                                       \
     : (count) == 5 ? helper(__VA_ARGS__, 5)                                                       \
                    : helper(__VA_ARGS__, 6))

/* Four numbers at any address. The compiler splits them where vectors are narrower. */
typedef double fammm_quad __attribute__((vector_size(32), aligned(8), may_alias));
/* What comparing quads gives: -1 where it holds. Compilers do not vectorise such tests themselves,
 * since comparing a NaN may trap. */
typedef long long fammm_verdicts __attribute__((vector_size(32)));
#define FAMMM_QUAD(address) (*(fammm_quad *)(address))
#define FAMMM_READ_QUAD(address) (*(const fammm_quad *)(address))

#endif

/* Choosing vector instructions at run time, so that one build runs on any processor. */
#ifndef FAMMM_CORE_SIMD_H
#define FAMMM_CORE_SIMD_H

/* Put before a hot function: it is compiled for plain x86-64 and for AVX2 with FMA. ARM64 always
 * has NEON. ThreadSanitizer cannot run the resolvers, which start before it does. */
#if defined(__x86_64__) && defined(__linux__) && defined(__GNUC__) && !defined(__clang__) &&       \
    __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define FAMMM_VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define FAMMM_VECTORISED
#endif

/* For the helpers of such a function, which must be compiled within each of its versions. */
#define FAMMM_INLINE static inline __attribute__((always_inline))

/* Four numbers at any address. The compiler splits them where vectors are narrower. */
typedef double fammm_quad __attribute__((vector_size(32), aligned(8), may_alias));
#define FAMMM_QUAD(address) (*(fammm_quad *)(address))
#define FAMMM_READ_QUAD(address) (*(const fammm_quad *)(address))

#endif

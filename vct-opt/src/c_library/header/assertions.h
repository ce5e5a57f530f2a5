
/* A host that lays these types out differently from the library does not compile. */
#if defined(__cplusplus)
#define P_ASSERT(fact) static_assert(fact, "the layout differs from the library's")
#define P_ALIGNOF(type) alignof(type)
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#define P_ASSERT(fact) _Static_assert(fact, "the layout differs from the library's")
#define P_ALIGNOF(type) _Alignof(type)
#else
#define P_ASSERT(fact) extern char P_ASSERT[(fact) ? 1 : -1]
#define P_ALIGNOF(type) __alignof__(type)
#endif

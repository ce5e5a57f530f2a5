/* These warnings are about what the source program does, or about code that is unused or cannot run. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wconstant-conversion"
#pragma clang diagnostic ignored "-Wfortify-source"
#pragma clang diagnostic ignored "-Winvalid-noreturn"
#pragma clang diagnostic ignored "-Wliteral-conversion"
#pragma clang diagnostic ignored "-Wliteral-range"
#pragma clang diagnostic ignored "-Wnull-dereference"
#pragma clang diagnostic ignored "-Wnull-pointer-arithmetic"
#pragma clang diagnostic ignored "-Wpragma-clang-attribute"
#pragma clang diagnostic ignored "-Wself-assign"
#pragma clang diagnostic ignored "-Wstring-plus-int"
#pragma clang diagnostic ignored "-Wunneeded-internal-declaration"
#pragma clang diagnostic ignored "-Wvarargs"
#pragma clang diagnostic ignored "-Wxor-used-as-pow"
#else
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Walloc-size-larger-than="
#pragma GCC diagnostic ignored "-Walloca-larger-than="
#pragma GCC diagnostic ignored "-Wattribute-alias"
#pragma GCC diagnostic ignored "-Wbool-compare"
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"
#pragma GCC diagnostic ignored "-Wclobbered"
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#pragma GCC diagnostic ignored "-Wformat-overflow"
#pragma GCC diagnostic ignored "-Wformat-truncation"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wmemset-transposed-args"
#pragma GCC diagnostic ignored "-Wmismatched-dealloc"
#pragma GCC diagnostic ignored "-Wmissing-attributes"
#pragma GCC diagnostic ignored "-Wpacked-not-aligned"
#pragma GCC diagnostic ignored "-Wprio-ctor-dtor"
#pragma GCC diagnostic ignored "-Wrestrict"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#pragma GCC diagnostic ignored "-Wstringop-truncation"
#pragma GCC diagnostic ignored "-Wuse-after-free"
#pragma GCC diagnostic ignored "-Waggressive-loop-optimizations"
#endif
#pragma GCC diagnostic ignored "-Waddress"
#pragma GCC diagnostic ignored "-Waddress-of-packed-member"
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wdiv-by-zero"
#pragma GCC diagnostic ignored "-Wformat"
#pragma GCC diagnostic ignored "-Wformat-extra-args"
#pragma GCC diagnostic ignored "-Wformat-security"
#pragma GCC diagnostic ignored "-Wformat-zero-length"
#pragma GCC diagnostic ignored "-Wframe-address"
#pragma GCC diagnostic ignored "-Wfree-nonheap-object"
#pragma GCC diagnostic ignored "-Winfinite-recursion"
#pragma GCC diagnostic ignored "-Wint-in-bool-context"
#pragma GCC diagnostic ignored "-Wnonnull"
#pragma GCC diagnostic ignored "-Woverflow"
#pragma GCC diagnostic ignored "-Wpsabi"
#pragma GCC diagnostic ignored "-Wreturn-local-addr"
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wstring-compare"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wunterminated-string-initialization"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-label"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-value"
#pragma GCC diagnostic ignored "-Wunused-variable"

typedef _Bool u1;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef unsigned __int128 u128;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;
typedef __int128 s128;
typedef float f32;
typedef double f64;
typedef char *ptr;
typedef __UINTPTR_TYPE__ uptr;

/* Memory has no type: `T_N` accesses a `T` at an address that is a multiple of `N`. */
ACCESSES(u8) ACCESSES(u16) ACCESSES(u32) ACCESSES(u64) ACCESSES(u128)
ACCESSES(s8) ACCESSES(s16) ACCESSES(s32) ACCESSES(s64)
ACCESSES(f32) ACCESSES(f64) ACCESSES(ptr)

/* gcc heeds `may_alias` only behind a pointer to a complete type, and would load a member beside one that is read. */
#if defined __OPTIMIZE__ && !defined __clang__
#pragma GCC optimize("no-strict-aliasing", "no-hoist-adjacent-loads")
#endif

/* `(T *)pointer + index`, where the address may wrap or leave its object. */
#define ELEMENT(T, pointer, index) ((T *)((uptr)(pointer) + (uptr)(index) * sizeof(T)))
/* Assignment, unlike `memcpy`, allows equal addresses. */
#define COPY(to, from, size) do { \
  typedef struct __attribute__((may_alias)) { u8 bytes[size]; } _block; \
  *(_block *)(to) = *(_block *)(from); } while (0)
#ifdef __OPTIMIZE__
#define LIKELY(test) __builtin_expect(!!(test), 1)
#define UNLIKELY(test) __builtin_expect(!!(test), 0)
#else
#define LIKELY(test) (test)
#define UNLIKELY(test) (test)
#endif
#define EXPOSE(address) __asm__ volatile("" : : "r"(address) : "memory")
#define BITCAST(To, From, value) ((union { From from; To to; }){value}.to)
#define U128(high, low) ((u128)high << 64 | low)
#define CLZ128(x) ((x) >> 64 ? __builtin_clzll((x) >> 64) : 64 + __builtin_clzll(x))
#define CTZ128(x) ((u64)(x) ? __builtin_ctzll(x) : 64 + __builtin_ctzll((x) >> 64))
#define SWAP_BITS(x, mask, by) (((x) & mask) << by | ((x) >> by & mask))
#define REVERSE64(x) ({ \
  u64 _bits = __builtin_bswap64(x); \
  _bits = SWAP_BITS(_bits, 0x0F0F0F0F0F0F0F0Full, 4); \
  _bits = SWAP_BITS(_bits, 0x3333333333333333ull, 2); \
  SWAP_BITS(_bits, 0x5555555555555555ull, 1); })

#define UPDATE128(address, update) ({ \
  u128 _old, _seen = 0; \
  do { _old = _seen; u128 _next = update; _seen = EXCHANGE_IF128(address, _old, _next); } while (_seen != _old); \
  _old; })

/* It takes no register, and stands before a `...` that has no parameter. */
struct nothing {};
/* A variadic argument that is not promoted. */
struct single { f32 value; };

#ifdef __clang__
#define SPELLED(for_clang, for_gcc) for_clang
#define NO_BUILTINS __attribute__((no_builtin))
#define KEEP_SCALAR
void *stack_save(void) __asm__("llvm.stacksave");
void stack_restore(void *) __asm__("llvm.stackrestore");
/* LLVM knows a function of the C library by its linker name, where gcc goes by its name in C. */
#define OPAQUE(function) ({ __auto_type _callee = &function; __asm__("" : "+r"(_callee)); _callee; })
#else
#define SPELLED(for_clang, for_gcc) for_gcc
#define NO_BUILTINS __attribute__((optimize("no-tree-loop-distribute-patterns")))
/* The vectoriser would reorder this store and an access of another round of its loop. */
#define KEEP_SCALAR __asm__("" ::)
#define stack_save __builtin_stack_save
#define stack_restore __builtin_stack_restore
#define OPAQUE(function) function
#endif
/* These versions take a store in an inner loop for dead if a later turn of an outer loop stores through the same
   pointer variable, though it has moved on. An attribute on just such functions would stop their being inlined. */
#if __GNUC__ == 12 && __GNUC_MINOR__ < 3 && defined __OPTIMIZE__ && !defined __clang__
#pragma GCC optimize("no-tree-dse")
#endif

/* A maths function of an unknown number is left to the C library. The compilers' own results differ in the last bit. */
#define UNKNOWN(place, number) ({ __auto_type _unknown = number; __asm__("" : "+" place(_unknown)); _unknown; })
/* The compilers miss that an allocation that fails sets `errno`. */
#ifdef __OPTIMIZE__
#define ALLOCATED(call) ({ ptr _block = call; if (!_block) __asm__ volatile("" : : : "memory"); _block; })
#else
#define ALLOCATED(call) call
#endif


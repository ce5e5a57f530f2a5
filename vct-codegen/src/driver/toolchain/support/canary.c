/* The stack protector's support, which older versions of WASI's C library lack. */
int getentropy(void *bytes, __SIZE_TYPE__ count);

__UINTPTR_TYPE__ __stack_chk_guard = 0xff0a0d00;

__attribute__((no_stack_protector)) void __stack_chk_fail(void) { __builtin_trap(); }

__attribute__((constructor(101), no_stack_protector)) static void choose_guard(void) {
    getentropy(&__stack_chk_guard, sizeof __stack_chk_guard);
}

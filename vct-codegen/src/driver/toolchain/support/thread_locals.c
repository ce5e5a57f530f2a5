/* Finds a thread's copy of a thread-local, in a DLL. libgcc's version keeps its slot and its memory when the DLL is
   unloaded, and a process has only about a thousand slots. */
typedef __SIZE_TYPE__ size;
typedef unsigned long word;

word GetLastError(void);
void SetLastError(word error);
word TlsAlloc(void);
int TlsFree(word slot);
void *TlsGetValue(word slot);
int TlsSetValue(word slot, void *value);
void AcquireSRWLockExclusive(void **lock);
void ReleaseSRWLockExclusive(void **lock);
void *_aligned_malloc(size bytes, size align);
void _aligned_free(void *block);

/* The compilers lay this down for each thread-local, with a number of zero. */
struct variable { size bytes, align, number; const void *first; };
struct thread { struct thread *next, **link; size count; void **copies; };

enum { THREAD_DETACH = 3 };
#define NO_SLOT ((word)-1)

static word slot = NO_SLOT;
static void *lock;
static size variables;
static struct thread *threads;

static void *allocate(size bytes, size align, const void *first, size copied) {
    char *block = _aligned_malloc(bytes ? bytes : 1, align);
    if (!block) __builtin_abort();
    if (copied) __builtin_memcpy(block, first, copied);
    __builtin_memset(block + copied, 0, bytes - copied);
    return block;
}

static __attribute__((noinline)) void *make_copy(struct variable *variable) {
    AcquireSRWLockExclusive(&lock);
    if (slot == NO_SLOT) __atomic_store_n(&slot, TlsAlloc(), __ATOMIC_RELEASE);
    if (slot == NO_SLOT) __builtin_abort();
    if (!variable->number) __atomic_store_n(&variable->number, ++variables, __ATOMIC_RELEASE);
    struct thread *thread = TlsGetValue(slot);
    if (!thread) {
        thread = allocate(sizeof *thread, sizeof(size), 0, 0);
        thread->next = threads;
        thread->link = &threads;
        if (threads) threads->link = &thread->next;
        threads = thread;
        TlsSetValue(slot, thread);
    }
    ReleaseSRWLockExclusive(&lock);

    size number = variable->number;
    if (number >= thread->count) {
        void **old = thread->copies;
        thread->copies = allocate(2 * number * sizeof *old, sizeof *old, old, thread->count * sizeof *old);
        thread->count = 2 * number;
        _aligned_free(old);
    }
    size copied = variable->first ? variable->bytes : 0;
    return thread->copies[number] = allocate(variable->bytes, variable->align, variable->first, copied);
}

void *__emutls_get_address(struct variable *variable) {
    size number = __atomic_load_n(&variable->number, __ATOMIC_ACQUIRE);
    word error = GetLastError(), own = __atomic_load_n(&slot, __ATOMIC_ACQUIRE);
    struct thread *thread = own == NO_SLOT ? 0 : TlsGetValue(own);
    void *copy = thread && number < thread->count ? thread->copies[number] : 0;
    if (!copy) copy = make_copy(variable);
    SetLastError(error);
    return copy;
}

static void release(struct thread *thread) {
    *thread->link = thread->next;
    if (thread->next) thread->next->link = thread->link;
    for (size number = 0; number < thread->count; number++) _aligned_free(thread->copies[number]);
    _aligned_free(thread->copies);
    _aligned_free(thread);
}

static void on_thread(void *module, word reason, void *reserved) {
    (void)module, (void)reserved;
    word own = __atomic_load_n(&slot, __ATOMIC_ACQUIRE);
    struct thread *thread = reason == THREAD_DETACH && own != NO_SLOT ? TlsGetValue(own) : 0;
    if (!thread) return;
    TlsSetValue(own, 0);
    AcquireSRWLockExclusive(&lock);
    release(thread);
    ReleaseSRWLockExclusive(&lock);
}

/* The loader calls these in the order of their sections' names, so this follows the destructors of thread-locals. */
static __attribute__((section(".CRT$XLY"), used)) void (*const thread_hook)(void *, word, void *) = on_thread;

/* No other thread is in the DLL now. One that the exit of the process has ended may still hold the lock. */
static __attribute__((destructor(101))) void on_unload(void) {
    while (threads) release(threads);
    if (slot != NO_SLOT) TlsFree(slot);
    slot = NO_SLOT;
    lock = 0;
}

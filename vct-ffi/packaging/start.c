// Runs when libvct.so or libvct.a is loaded, ahead of the host's own constructors. See src/runtime.rs.
void libvct_silence_panics(void);

__attribute__((constructor(101))) static void start(void) {
    libvct_silence_panics();
}

/* A plug-in for qemu that counts the instructions of a program, and prints the count on the standard error at its end. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Debian has no package with the header. These are from qemu's documentation of version 1 of the interface. */
struct qemu_plugin_tb;
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *, void (*)(unsigned, void *), int flags, void *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*)(uint64_t, void *), void *);
int qemu_plugin_version = 1;

static uintptr_t total;

static void add(unsigned, void *count) { total += (uintptr_t)count; }
static void report(uint64_t, void *) { fprintf(stderr, "%ju\n", (uintmax_t)total); }

static void watch(uint64_t, struct qemu_plugin_tb *block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, add, 0, (void *)qemu_plugin_tb_n_insns(block));
}

int qemu_plugin_install(uint64_t plugin, const void *, int, char **) {
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, watch);
    qemu_plugin_register_atexit_cb(plugin, report, NULL);
    return 0;
}

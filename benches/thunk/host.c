/* Calls ADD, a function of a shared library, many times. */
#include <stdio.h>

#include "thunked.h"

int plain_add(int a, int b);
#define plain(instance, a, b) plain_add(a, b)

int main(void) {
    thunked_instance *instance = thunked_create();
    int total = 0;
    for (int round = 0; round < 200000000; round++) total = ADD(instance, total, round & 3);
    printf("%d\n", total);
    thunked_destroy(instance);
    return 0;
}

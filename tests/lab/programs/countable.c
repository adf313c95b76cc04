/* Counts a loop with each event that standard input names, alone, as a program would. */
#include "measure.h"

#include <stdio.h>

int main(void)
{
    char name[QUIPU_NAME_MAX];

    if (quipu_open(NULL, &lab_context, NULL) != 0)
        return 1;
    while (fgets(name, sizeof name, stdin)) {
        struct quipu_set *set = lab_set(name);
        struct quipu_value value;

        lab_start(set);
        lab_loop(10000);
        quipu_set_stop(set, &value, NULL);
        lab_print(set, &value);
        quipu_set_destroy(set);
    }
    return 0;
}

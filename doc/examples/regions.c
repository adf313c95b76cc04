/* Threads that mark their work with regions: each fills an array, and then smooths it.
 *
 *     cc -O2 regions.c -o regions -pthread $(pkg-config --cflags --libs quipu)
 *     quipu stat -- ./regions
 *
 * In the report, "fill" has the page faults, "smooth" the CPU time, and "rest" the switches. */
#include <quipu.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { THREADS = 4, CELLS = 1 << 18, STEPS = 20 };

static void fill(double *cells)
{
    quipu_region_begin("fill");
    for (int i = 0; i < CELLS; i++)
        cells[i] = i % 7;
    quipu_region_end("fill");
}

static void smooth(double *cells)
{
    quipu_region_begin("smooth");
    for (int i = 1; i < CELLS - 1; i++)
        cells[i] = (cells[i - 1] + cells[i] + cells[i + 1]) / 3;
    quipu_region_end("smooth");
}

static void rest(void)
{
    const struct timespec millisecond = {0, 1000000};

    quipu_region_begin("rest");
    nanosleep(&millisecond, NULL);
    quipu_region_end("rest");
}

static void *work(void *result)
{
    double *const cells = malloc(CELLS * sizeof *cells);

    if (!cells)
        return NULL;
    fill(cells);
    quipu_region_begin("solve");
    for (int step = 0; step < STEPS; step++) {
        smooth(cells);
        rest();
    }
    quipu_region_end("solve");
    *(double *)result = cells[CELLS / 2];
    free(cells);
    return result;
}

int main(void)
{
    pthread_t threads[THREADS];
    double results[THREADS] = {0};

    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, &results[i]) != 0)
            return EXIT_FAILURE;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("the middle cell settled at %.3f\n", results[0]);
    return EXIT_SUCCESS;
}

/* Two threads meet at the dynamic linker's lock. As a library, its constructor uses quipu once the
 * program has had time to start on its own first call; as that program, it loads the library. */
#include <quipu.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

extern atomic_bool is_loading;
extern struct quipu *context;

/* With a context, the search for a name like the mistyped one loads libraries. */
static void use_quipu(const char *name)
{
    struct quipu_error err;
    struct quipu_set *set;

    if (context) {
        quipu_set_create(context, "page-fautls", NULL, &set, &err);
    } else {
        quipu_region_begin(name);
        quipu_region_end(name);
    }
}

#ifdef AS_LIBRARY
__attribute__((constructor)) static void set_up(void)
{
    is_loading = true;
    usleep(200000);
    use_quipu("in_constructor");
}
#else
atomic_bool is_loading;
struct quipu *context;

static void *load(void *path)
{
    return dlopen(path, RTLD_NOW);
}

/* slow_plugin LIBRARY [sets] */
int main(int argc, char **argv)
{
    pthread_t thread;
    void *library;

    if ((argc > 2 && quipu_open(NULL, &context, NULL) != 0) ||
        pthread_create(&thread, NULL, load, argv[1]) != 0)
        return 1;
    while (!is_loading)
        usleep(1000);
    use_quipu("in_main");
    return pthread_join(thread, &library) != 0 || !library;
}
#endif

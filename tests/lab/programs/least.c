/* Firmware that counts and does nothing else, to see how much of the library that takes. */
#include <quipu/bare.h>

#ifdef NO_COMPONENT
const struct quipu_component *quipu_default_component(void)
{
    return NULL;
}
#endif

static uint64_t no_clock(void)
{
    return 0;
}

int main(void)
{
    static char memory[4096];
    static const struct quipu_config config = {
        .size = sizeof config, .memory = memory, .memory_size = sizeof memory, .clock = no_clock};
    struct quipu *context;
    struct quipu_set *set;
    struct quipu_value value;

    if (quipu_open(&config, &context, NULL) ||
        quipu_set_create(context, "instret", NULL, &set, NULL) || quipu_set_start(set, NULL) ||
        quipu_set_read(set, &value) || quipu_set_poll(set) || quipu_set_stop(set, &value, NULL))
        return 1;
    quipu_close(context);
    return value.quality != QUIPU_EXACT || value.count == 0;
}

/* Alone in its file, so that the linker passes over it when the firmware has its own. */
#include <quipu/bare.h>

const struct quipu_component *quipu_default_component(void)
{
    return quipu_component_riscv_hpm();
}

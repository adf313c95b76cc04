/* Regions around work that is done on a model. */
#include "tests/system/model_work.h"

#include <quipu.h>

int main(void)
{
    prepare_model();
    quipu_region_begin("solve");
    for (int i = 0; i < 3; i++) {
        quipu_region_begin("dot");
        work(1000000);
        quipu_region_end("dot");
    }
    work(500000);
    return quipu_region_end("solve") != 0;
}

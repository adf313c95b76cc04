/* Regions: mark a piece of code, and quipu adds up its counts by thread and call path. */
#ifndef QUIPU_REGIONS_H
#define QUIPU_REGIONS_H

#include <quipu/set.h>

QUIPU_API int quipu_region_begin(const char *name);
QUIPU_API int quipu_region_end(const char *name);

#endif

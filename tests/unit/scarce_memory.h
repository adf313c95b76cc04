/* Makes one allocation fail. It sees the code that is linked with SCARCE_MEMORY_FLAGS. */
#ifndef SCARCE_MEMORY_H
#define SCARCE_MEMORY_H

#include <stdbool.h>

/* Lets `count` allocations succeed, and fails the next. */
void fail_allocation_after(long count);

/* Ends that, and says whether the failure came. */
bool allocation_failed(void);

#endif

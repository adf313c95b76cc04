/* The one copy of each text helper; the other files only declare them inline. */
#undef QUIPU_TEXT_INLINE
#define QUIPU_TEXT_INLINE extern inline

#include <quipu/text.h>

/* PLACES for pin and stat --pin, which may be one rank of many on the node. */
#ifndef QP_RANK_PLACES_H
#define QP_RANK_PLACES_H

#include "framework/recorder/launcher.h"
#include "hwloc_glue/places.h"

/* Gives this rank's share. Returns 0, or an exit status after a message. */
int qp_choose_places(const char *text, const struct qp_launch *launch, struct qp_places *places);

/* Likewise, in the process that is about to become the command. */
int qp_enter_places(const struct qp_places *places);

#endif

#ifndef ZONE_H
#define ZONE_H

#include "imsg.h"

/* From the engine: IMSG_ZONE, with a name. */
int zone_on_request(void *arg, struct imsg *imsg);

#endif

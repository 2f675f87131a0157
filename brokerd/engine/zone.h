#ifndef ZONE_H
#define ZONE_H

#include "imsg.h"

/* Both take IMSG_ZONE: from a run's executor, and from the parent. */
int zone_on_question(void *run, struct imsg *imsg);
int zone_on_file(void *unused, struct imsg *imsg);

#endif

#ifndef CHANNEL_H
#define CHANNEL_H

#include <stdint.h>

#include "imsg.h"

#define CHANNEL_FOREVER UINT64_MAX

void channel_init(void);
void channel_queue(int, uint32_t, const struct span *, size_t);
void channel_flush(void);
int channel_get(struct imsg *);
void *channel_keep(const struct imsg *);
void channel_read(uint64_t);
_Noreturn void channel_linger(void);

#endif

/* The state that all modules of the frontend share. */

#include "frontend.h"

struct frontend_conf *conf;

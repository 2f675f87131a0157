#ifndef KEEPER_COMMAND_H
#define KEEPER_COMMAND_H

#include "recipe.h"

_Noreturn void keeper_command_run(const struct recipe *recipe, int signals);

#endif

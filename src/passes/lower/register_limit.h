#pragma once

#include "ir/unit.h"

// Tells ptxas how many registers a thread may have, where its own guess would cost speed.
void choose_register_limit(const Unit *unit);

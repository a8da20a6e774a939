// Schedules that the author writes: mbarriers, and work that is started in one statement and
// awaited in another. Such a kernel runs as it is written. The compiler adds only the barriers and
// fences that one range of threads needs among its own threads, and never a wait that the author
// left out.
#pragma once

#include "analysis/access.h"

// Whether the op starts work that the author has to wait for.
bool starts_unawaited_work(const Op *op);
// Whether the op signals to other threads or waits for them, at a barrier that the author names.
bool is_authors_signal(const Op *op);
// Whether other threads may learn, from within `root`, that what came before it is done.
bool may_signal(Op *root);
bool is_scheduled_by_hand(Op *kernel);
// Whether any of these accesses to the buffer is such work.
bool has_unawaited_access(const Accesses *accesses, const Buffer *buffer);
// Whether the work that `start` begins may be in flight at `wait`, with `buffer` in scope there.
bool may_be_awaited_at(const Op *start, const Buffer *buffer, const Op *wait);
// The accesses that may take place while `root` runs. If it waits for anything, these are not only
// its own: other roles and a cluster's other blocks run on, and work that was started may land.
Accesses accesses_during(Arena *arena, Op *root);

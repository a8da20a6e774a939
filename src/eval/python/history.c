// What top-level statements have done to containers, so that it can be taken back for a while.
//
// Statements run when they are first needed, and so not always in order:
//
//     SIZES = [64]
//     COUNT = len(SIZES)     # if SIZES is wanted first, this line runs after the next
//     SIZES.append(128)
//
// While a statement runs, each container has the contents that it had at that line. They are
// swapped in, so that the container stays itself, and another name for it sees the later changes.
#include "eval/python/python.h"

static Value copy_of(Eval *ev, Value container) {
    if (container.kind == V_LIST) {
        List *copy = NEW(ev->arena, List);
        copy->home = container.list->home;
        list_extend(ev, copy, container.list);
        return list_value(V_LIST, copy);
    }
    Dict *copy = NEW(ev->arena, Dict);
    copy->home = container.dict->home;
    dict_update(ev, copy, container.dict);
    return dict_value(container.kind, copy);
}

static void record(Eval *ev, History *history, Value container) {
    Value address = int_value((intptr_t)container.pointer);
    const Value *last = dict_find(ev, &history->last_changed, address);
    // No statement can see what it held between two that are neighbours.
    if (!last || last->i < history->position - 1) {
        Change change = {container, copy_of(ev, container), history->position, false};
        VEC_PUSH(ev->arena, &history->changes, change);
    }
    dict_set(ev, &history->last_changed, address, int_value(history->position));
}

bool begin_change(Eval *ev, Value container) {
    if (!check_mutable(ev, container.kind == V_LIST ? container.list->home : container.dict->home))
        return false;
    if (ev->history)
        record(ev, ev->history, container);
    return !ev->failed;
}

static void toggle(Change *change) {
    if (change->container.kind == V_LIST) {
        List held = *change->container.list;
        *change->container.list = *change->other.list;
        *change->other.list = held;
    } else {
        Dict held = *change->container.dict;
        *change->container.dict = *change->other.dict;
        *change->other.dict = held;
    }
    change->is_undone = !change->is_undone;
}

Visit history_enter(Eval *ev, History *history, int position) {
    Visit visit = {.outer = ev->history, .outer_position = history->position};
    ev->history = history;
    history->position = position;
    for (int i = history->changes.count - 1; i >= 0 && spend(ev, 1); i--) {
        Change *change = &history->changes.at[i];
        if (change->position > position && !change->is_undone) {
            toggle(change);
            VEC_PUSH(ev->arena, &visit.undone, i);
        }
    }
    return visit;
}

void history_leave(Eval *ev, const Visit *visit) {
    for (int i = visit->undone.count - 1; i >= 0; i--)
        toggle(&ev->history->changes.at[visit->undone.at[i]]);
    ev->history->position = visit->outer_position;
    ev->history = visit->outer;
}

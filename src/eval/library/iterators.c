// Python's functions that make and read iterators.
#include "eval/library/library.h"

static Value iterate(Eval *ev, const Call *call) {
    if (is_iterator(call->arg[0]))
        return call->arg[0];
    List *copy = list_new(ev);
    list_extend(ev, copy, items_of(ev, call->arg[0]));
    return iterator_value(copy);
}

static Value next(Eval *ev, const Call *call) {
    if (!is_iterator(call->arg[0]))
        return fail_kind(ev, "the argument", "an iterator", call->arg[0]);
    Walk walk = walk_over(ev, call->arg[0]);
    if (check_mutable(ev, walk.items->home) && walk_on(ev, &walk))
        return walk.item;
    return call->arg[1].kind != V_NOTHING ? call->arg[1] : fail(ev, "there are no more items");
}

static Value reversed(Eval *ev, const Call *call) {
    const List *items = items_of(ev, call->arg[0]);
    List *list = list_new(ev);
    for (int i = items->count - 1; i >= 0; i--)
        list_push(ev, list, items->at[i]);
    return iterator_value(list);
}

// Row by row, since one iterator may fill several columns.
static Value zip(Eval *ev, const Call *call) {
    const List *iterables = call->arg[0].list;
    int width = iterables->count;
    Walk *columns = NEW_ARRAY(ev->arena, Walk, width);
    for (int i = 0; i < width; i++)
        columns[i] = walk_over(ev, iterables->at[i]);
    List *rows = list_new(ev), *row = NULL;
    do {
        if (row)
            list_push(ev, rows, list_value(V_TUPLE, row));
        row = list_new(ev);
        for (int i = 0; i < width && walk_on(ev, &columns[i]); i++)
            list_push(ev, row, columns[i].item);
    } while (width && row->count == width);
    bool is_strict = to_flag_or(ev, call->arg[1], false);
    for (int i = 0; is_strict && i < width; i++)
        if (row->count || walk_on(ev, &columns[i]))
            return fail(ev, "the lengths differ");
    return iterator_value(rows);
}

static Value enumerate(Eval *ev, const Call *call) {
    Wide number = to_int_or(ev, call->arg[1], "the start", 0);
    List *pairs = list_new(ev);
    for (Walk walk = walk_over(ev, call->arg[0]); walk_on(ev, &walk); number++)
        list_push(ev, pairs, TUPLE(ev, int_value(number), walk.item));
    return iterator_value(pairs);
}

static Value map(Eval *ev, const Call *call) {
    List *results = list_new(ev);
    for (Walk walk = walk_over(ev, zip(ev, &(Call){.arg = {call->arg[1]}})); walk_on(ev, &walk);) {
        const List *row = walk.item.list;
        list_push(ev, results, call_with(ev, call->arg[0], row->at, row->count));
    }
    return iterator_value(results);
}

static Value filter(Eval *ev, const Call *call) {
    Value test = call->arg[0];
    List *kept = list_new(ev);
    for (Walk walk = walk_over(ev, call->arg[1]); walk_on(ev, &walk);)
        if (is_true(ev, is_given(test) ? call_with(ev, test, &walk.item, 1) : walk.item))
            list_push(ev, kept, walk.item);
    return iterator_value(kept);
}

static Value product(Eval *ev, const Call *call) {
    List *factors = list_new(ev), *rows = list_new(ev);
    VEC_EACH (iterable, call->arg[0].list) {
        const List *items = items_of(ev, *iterable);
        list_push(ev, factors, tuple_of(ev, items->at, items->count));
    }
    Value repeats = int_value(to_int_or(ev, call->arg[1], "repeat", 1));
    const List *repeated = items_of(ev, times(ev, list_value(V_TUPLE, factors), repeats));
    list_push(ev, rows, list_value(V_TUPLE, list_new(ev)));
    VEC_EACH (factor, repeated) {
        List *longer = list_new(ev);
        VEC_EACH (row, rows)
            for (Walk walk = walk_over(ev, *factor); walk_on(ev, &walk);)
                list_push(ev, longer, plus(ev, *row, TUPLE(ev, walk.item)));
        rows = longer;
    }
    return iterator_value(rows);
}

const Builtin iterator_builtins[] = {
    {"iter", "iterable", iterate, 0},
    {"next", "iterator, default=", next, 0},
    {"reversed", "sequence", reversed, 0},
    {"zip", "*iterables, strict=", zip, 0},
    {"enumerate", "iterable, start=", enumerate, 0},
    {"map", "function, *iterables", map, 0},
    {"filter", "function, iterable", filter, 0},
    {"itertools.product", "*iterables, repeat=", product, 0},
    {0},
};

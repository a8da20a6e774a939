// Keeping a top-level container in step with the statements below it.
//
// Names are evaluated on first use, but statements that share a container depend on their order:
//
//     SIZES = [64]
//     COUNT = len(SIZES)     # must run before the next line, whichever name is wanted first
//     add_sizes(SIZES)       # binds nothing, but must run before a kernel reads SIZES
//
// So reading a container first runs, in order, each statement that can reach it: by its name, by
// another name for it, or through a function. That takes in host code, whose failure is ignored,
// except in a statement that plainly changes the container, such as `SIZES.append(x)`.
#include "eval/python/python.h"

typedef struct Watch {
    Dict names;   // Those through which the container can be reached.
    int position; // Of the next statement to look at.
} Watch;

static Dict *find_mentions(Eval *ev, const Node *statement) {
    Dict *names = dict_new(ev);
    VEC(const Node *) pending = {0};
    VEC_PUSH(ev->arena, &pending, statement);
    while (pending.count && spend(ev, 1)) {
        const Node *node = pending.at[--pending.count];
        const Node *parts[] = {node->left,   node->right, node->value, node->test,
                               node->target, node->items, node->body,  node->orelse};
        if (node->kind == NODE_NAME)
            dict_set(ev, names, str_value(node->text), NONE);
        for (int i = 0; i < COUNT_OF(parts); i++)
            FOR_EACH_NODE (part, parts[i])
                VEC_PUSH(ev->arena, &pending, part);
    }
    return names;
}

static bool reaches(Eval *ev, TopStatement *top, const Watch *watch) {
    top->mentions = top->mentions ? top->mentions : find_mentions(ev, top->node);
    VEC_EACH (name, &top->mentions->entries)
        if (dict_find(ev, &watch->names, name->key))
            return true;
    return false;
}

// A function may be defined above what it uses, hence the repeats.
static void watch_functions(Eval *ev, const Module *module, Watch *watch) {
    for (int known = 0; known < watch->names.entries.count && !ev->failed;) {
        known = watch->names.entries.count;
        VEC_EACH (top, &module->tops)
            if (spend(ev, 1) && (*top)->node->kind == NODE_DEF && reaches(ev, *top, watch))
                dict_set(ev, &watch->names, str_value((*top)->node->text), NONE);
    }
}

// The containers that a statement read or bound may now share their contents.
static void watch_containers(Eval *ev, const Module *module, Watch *watch,
                             const TopStatement *top) {
    int known = watch->names.entries.count;
    dict_update(ev, &watch->names, &top->containers);
    if (top->env)
        VEC_EACH (binding, &top->env->bindings.entries)
            if (can_change(env_get(ev, top->env, binding->key.str)))
                dict_set(ev, &watch->names, binding->key, NONE);
    if (known < watch->names.entries.count)
        watch_functions(ev, module, watch);
}

// Host code may call the factories of other kernels, which must leave no mark on this one.
static void try_statement(Eval *ev, Module *module, TopStatement *top) {
    if (top->has_been_tried)
        return;
    top->has_been_tried = true;
    Signature *signature = ev->signature;
    int assertion_count = ev->assertions.count;
    ev->signature = NULL;
    ev->host_depth++;
    attempt_begin(ev);
    module_run(ev, module, top);
    attempt_end(ev);
    ev->host_depth--;
    ev->signature = signature;
    ev->assertions.count = assertion_count;
}

static void advance_watch(Eval *ev, Module *module, TopStatement *binder, int end) {
    if (!binder->watch) {
        binder->watch = NEW(ev->arena, Watch);
        binder->watch->position = binder->position + 1;
        watch_containers(ev, module, binder->watch, binder);
    }
    Watch *watch = binder->watch;
    while (watch->position < end && watch->position < module->tops.count && spend(ev, 1)) {
        TopStatement *top = module->tops.at[watch->position++];
        if (reaches(ev, top, watch)) {
            try_statement(ev, module, top);
            watch_containers(ev, module, watch, top);
        }
    }
}

void changes_apply(Eval *ev, Module *module, const char *name, TopStatement *binder) {
    int end = module_horizon(module);
    if (module->running)
        dict_set(ev, &module->running->containers, str_value(name), NONE);
    advance_watch(ev, module, binder, end);
    const TopVec *changers = table_get(ev, &module->binders, arena_printf(ev->arena, ".%s", name));
    for (int i = 0; changers && i < changers->count && spend(ev, 1); i++)
        if (changers->at[i]->position > binder->position && changers->at[i]->position < end)
            module_run(ev, module, changers->at[i]);
}

// The run-time half of the evaluator: what turns Values into IR. It settles everything that the
// source leaves implicit (promotions, extents, trip counts), and checks what the IR takes for
// granted, so that a mistake is reported in the author's terms and the result always verifies.
#pragma once

#include "analysis/uniformity.h"
#include "eval/python/python.h"

// The kernel function that is running.
struct Signature {
    const Function *function;
    const Env *env;
    Dict annotated; // The parameters that a statement will make run-time.
    Dict declared;  // Those that are run-time by now: name to buffer or scalar.
    BufferVec outputs, scratch;
    int launch_count;
};

// A layout that the author has given to a fragment, or to a parallel loop.
typedef struct FixedLayout {
    const Buffer *fragment;
    const Op *loop;
    Value function;  // From an index to its thread. Not given for a layout that tlc cannot read.
    bool gives_pair; // The function gives a register after the thread.
    int64_t replicas;
    Span span;
    int *threads; // By element, once they have been worked out.
} FixedLayout;

// The `with T.Kernel` that is running.
struct Launch {
    Op *kernel;
    int grid_rank;
    int64_t threads[3];
    int choice_depth;    // Of conditional expressions around here.
    int operator_depth;  // Of those among them that are not T.if_then_else.
    Op *parallel;        // The outermost parallel loop around here.
    OpVec parallel_vars; // Its variables, and those of the T.Parallel loops within it.
    Dict nested;         // Ids of the `for` ops that stand for inner T.Parallel loops.
    VEC(struct Gathering *) gatherings; // Updates of reducers, due when `parallel` ends.
    bool has_reducers;
    VEC(FixedLayout) layouts;
    int async_depth; // Within these, a store of a tensor's element to a shared tile is a cp.async.
    Op *prologue;    // See launch_prologue.
    struct Branch *branch;  // Of the `with T.If` around here.
    const Context *reducer; // Of the `with T.attr(T.comm_reducer(...), ...)` around here.
    struct Stream *stream;  // Of random numbers, from the latest T.rng_init.
    int open_statement;     // For an outline: 1 more than the number of the one that is running.
};

// emit.c. Operands may be NULL after a failure, and then so is the result.

// As `build`, but folds constants and keeps to the limit on ops.
Op *emit(Eval *ev, const Op *shape);
Op *emit_int(Eval *ev, DType type, int64_t value);
Op *emit_unary(Eval *ev, OpKind kind, Op *x);
Op *emit_binary(Eval *ev, OpKind kind, Op *x, Op *y);
// With an integer constant of x's own type.
Op *emit_by(Eval *ev, OpKind kind, Op *x, int64_t y);
Op *emit_bitcast_as(Eval *ev, DType type, Op *x);
Op *emit_cast(Eval *ev, DType type, Op *x);
Op *emit_select(Eval *ev, Op *condition, Op *x, Op *y);
// Moves the builder into a region. The caller puts it back.
void enter_region(Eval *ev, const Op *op, int region);
// Whether the builder is in `block`, at any depth.
bool block_is_open(const Eval *ev, const Block *block);
// Whether a run-time loop or branch lies between `outer`, which is open, and the builder.
bool control_lies_inside(const Eval *ev, const Block *outer);
// Of the run-time loops between `outer`, which is open, and the builder. NULL if there is none.
const Op *outermost_loop_in(const Eval *ev, const Block *outer);
// The values that `op` is computed from and that are neither constants nor arithmetic.
OpVec op_leaves(Eval *ev, Op *op);
// Moves the arithmetic of `op` to the host, or fails.
Op *hoist(Eval *ev, Op *op, const char *what);
// Puts `op` last in its block again, after ops were added there that must come before it.
void move_last(Op *op);
// Takes `op` out of its block. Names may still hold it or what is in it, so it keeps its parent,
// through which they are found to be out of scope.
void discard(Op *op);
bool require_launch(Eval *ev);
// For what all threads of the block must reach together.
bool require_whole_block(Eval *ev);

// trend.c

// Whether, within one run of `loop`, this arm of an `if` may be taken later than its other arm.
bool arm_may_follow_other(Eval *ev, const Block *arm, const Op *loop);

// arithmetic.c

// A static number gets its default dtype.
Op *to_op(Eval *ev, Value v);
Op *to_type(Eval *ev, Value v, DType type);
// As the author's own cast. `dtype` is a dtype or its name.
Value cast_value(Eval *ev, Value v, Value dtype);
// What storing `v` puts into the buffer.
Op *to_element(Eval *ev, Value v, const Buffer *buffer);
Op *to_condition(Eval *ev, Value v);
// An i32 or i64.
Op *to_index(Eval *ev, Value v, const char *what);
// A static number for a constant, else a scalar.
Value op_value(Op *op);
DType type_of(Eval *ev, Value v);
DType promote(DType a, DType b);
Value runtime_unary(Eval *ev, TokenKind op, Value x);
Value runtime_binary(Eval *ev, TokenKind op, Value x, Value y);
Value runtime_comparison(Eval *ev, TokenKind op, Value x, Value y);
// Promotes the operands, widens them to a dtype that has the op, and narrows the result.
Value arithmetic(Eval *ev, OpKind kind, const Value *operands, int count, bool is_exact);
// These are static if their operands are.
Value extreme(Eval *ev, OpKind kind, Value x, Value y);
Value absolute(Eval *ev, Value x);
Value ceiling_quotient(Eval *ev, Value x, Value y);
Value combine_values(Eval *ev, Combine combine, Value x, Value y);
// Row-major. The first coordinate is not reduced, so it leaves its range when the index does.
void coordinates_of(Eval *ev, Value index, const Value *shape, int rank, Value *coordinates);

// buffer.c

typedef struct Shape {
    int rank;
    Op *at[MAX_RANK];
} Shape;

struct TensorType {
    DType dtype;
    int lanes;
    bool is_tfloat32;
    Shape shape, strides; // In elements, which may be vectors. No strides if dense.
};

typedef Shape ToShape(Eval *ev, Value v, const char *what);
// `dtype` and `strides` need not be given. NULL after an error.
const TensorType *to_tensor_type(Eval *ev, Value shape, Value dtype, Value strides, ToShape *read);

typedef struct Site Site;

// What the evaluator knows of a buffer, beyond the IR's record.
typedef struct BufferInfo {
    const Block *home;
    bool is_named;
    bool is_reducer, is_gathering; // The second lasts from filling it to T.finalize_reducer.
    bool is_tfloat32;              // What is stored from another dtype is rounded.
    bool holds_mbarriers;
    Combine combine;
    int lanes;                 // Of each element, or 0 for scalars; see vector.h.
    Op *vectors_in_row;        // With lanes: the last extent, as it was declared.
    const struct Remap *remap; // From T.annotate_layout.
    Site *site;                // Of a tensor that is made from an address.
    // What loads outside a tensor give during that launch; from T.annotate_safe_value.
    Op *safe_value;
    const Launch *safe_during;
} BufferInfo;

BufferInfo *buffer_info(Eval *ev, const Buffer *buffer);
// Gives it the first name that it is bound to.
void buffer_christen(Eval *ev, Buffer *buffer, const char *name);
// From a tuple, a list or one integer.
Shape to_shape(Eval *ev, Value v, const char *what);
// For a global tensor, whose extents the host must be able to compute.
Shape to_host_shape(Eval *ev, Value v, const char *what);
// For the other scopes: static, positive and not too large.
Shape to_tile_shape(Eval *ev, Value v);
Shape shape_of(const Buffer *buffer);
Value shape_value(Eval *ev, Op *const *extents, int rank);
// The product of the constant extents, saturating.
int64_t shape_static_size(const Shape *shape);
bool shape_is_static(const Shape *shape);
// Fails if the buffer is packed, and its rows cannot be whole bytes.
void check_whole_bytes(Eval *ev, const Buffer *buffer);
Buffer *tensor_new(Eval *ev, const char *name, const TensorType *type, Role role);
Buffer *tile_new(Eval *ev, const char *name, Scope scope, DType dtype, const Shape *shape);
Buffer *view_new(Eval *ev, Buffer *base, DType dtype, const Shape *shape);
// NULL, with an error, unless `v` is a buffer that is still in scope.
Buffer *to_buffer(Eval *ev, Value v, const char *what);

// locals.c

Buffer *local_new(Eval *ev, const char *name, DType dtype, int count);
Op *local_load(Eval *ev, Buffer *local, int index);
void local_store(Eval *ev, Buffer *local, int index, Op *value);

// region.c

typedef enum Form { FORM_WHOLE, FORM_SLICE, FORM_POINT, FORM_VARIABLE } Form;

struct Region {
    Buffer *buffer;
    Form form;
    Op *start[MAX_RANK];
    Op *extent[MAX_RANK]; // Like `start`, in scalars even where the buffer holds vectors.
    List *snapshot;       // Of a short slice that has a name: its values when it got the name.
};

// Where a global tensor's elements lie: at the row-major position of function(index) in `box`.
typedef struct Remap {
    const Launch *launch;
    Value function;
    int rank;
    int64_t box[MAX_RANK];
    Buffer *flat;
} Remap;

Region *region_whole(Eval *ev, Buffer *buffer);
Region *region_point(Eval *ev, Buffer *buffer, const Value *indices);
const Region *buffer_subscript(Eval *ev, Buffer *buffer, Value key);
// A copy that the caller may change. An element that was just loaded counts as a point.
Region *to_region(Eval *ev, Value v, const char *what);
bool region_is_point(const Region *region);
// The value of a subscript: a point is loaded at once.
Value region_read(Eval *ev, const Region *region);
Op *element_load(Eval *ev, const Region *point);
// Also stores a vector: to an element that has lanes, or to a slice.
void element_store(Eval *ev, const Region *point, Value value);
Op *element_atomic(Eval *ev, const Region *point, Value value, Combine combine, Order order,
                   bool wants_old);
Value variable_at(Eval *ev, const Region *point);
// A variable's present value; anything else as it is.
Value variable_read(Eval *ev, Value v);
// A bool: whether the point lies inside its buffer.
Value point_is_inside(Eval *ev, const Region *point);
const Remap *remap_of(Eval *ev, const Buffer *buffer);
// NULL if loads outside the buffer give 0.
Op *safe_value_of(Eval *ev, Buffer *buffer);
Shape remap_apply(Eval *ev, const Remap *remap, const Value *indices, int count);
// The extents other than 1, and their dimensions. Tile operations pair these.
Shape region_shape(const Region *region, int dims[MAX_RANK]);
Op *emit_tile(Eval *ev, const Region *region);

// sites.c

// `address` is an i64. The shape and the strides may be any values.
Buffer *tensor_at(Eval *ev, Op *address, const TensorType *declared);
// NULL unless tensor_at made the buffer. No op can name such a buffer.
Site *site_of(Eval *ev, const Buffer *buffer);
// For a point of such a tensor: the same element, as a point that an op can name.
const Region *site_element(Eval *ev, const Region *point);
// Before a copy. If the buffer is such a tensor, and the caller gave its address, and its rows are
// whole vectors, the kernel from here on requires it to start on a vector too.
void site_expect_vectors(Eval *ev, const Buffer *buffer);
// A T.ptr, a buffer's `.data`, or what T.address_of gives. As a number, it is an i64.
bool is_address(Value v);
// Of the region's first element.
Op *element_address(Eval *ev, const Region *region);

// transfer.c

// Gives both regions the same extents, by T.copy's rules. False if they hold nothing, or on error.
bool pair_regions(Eval *ev, Region *from, Region *to);
// A loop over a shape: parallel, or serial in each thread. The builder is inside until its end.
typedef struct Sweep {
    Block *outer;
    Value at[MAX_RANK];
} Sweep;
Sweep sweep_begin(Eval *ev, const Shape *shape, bool is_serial);
void sweep_end(Eval *ev, const Sweep *sweep);
// The element of `region` that the sweep over its region_shape is at.
Region *sweep_point(Eval *ev, const Sweep *sweep, const Region *region);
// The rest of the sweep's body runs only where the point is inside its buffer.
void sweep_guard(Eval *ev, const Region *point);
// Gives 0 outside the buffer, whatever its scope.
Value load_or_zero(Eval *ev, const Region *point);
// Whether an operation on these is each thread's own; if not, the whole block must be here.
bool is_per_thread(Eval *ev, const Region *a, const Region *b);
// Whether the evaluator works out where each of the buffer's elements is, so that no tile op can.
bool is_by_elements(Eval *ev, const Buffer *buffer);
// Copies paired regions element by element.
void sweep_copy(Eval *ev, const Region *from, const Region *to, bool is_serial);
// Returns the `copy` op, or NULL if it has been spelled in another way.
Op *emit_copy(Eval *ev, Region *from, Region *to);
void emit_fill(Eval *ev, const Region *region, Value value);
void emit_reduce(Eval *ev, const Region *from, const Region *to, Combine combine, int axis,
                 bool accumulates);

// reducer.c

// Whether the builder is in a parallel loop, and the buffer is a reducer that is not finalised.
bool reducer_is_gathering(Eval *ev, const Buffer *buffer);
Op *reducer_load(Eval *ev, const Region *point);
// False if the store is an ordinary one, which the caller emits.
bool reducer_store(Eval *ev, const Region *point, Op *value);
// Ends the outermost parallel loop, and folds its terms into their reducers.
void reducers_gather(Eval *ev);

// branch.c

typedef enum {
    CONTEXT_KERNEL,
    CONTEXT_REDUCER,
    CONTEXT_IF,
    CONTEXT_THEN,
    CONTEXT_ELSE,
    CONTEXT_WARPGROUPS,
    CONTEXT_ASYNC
} ContextKind;

struct Context {
    ContextKind kind;
    Op *condition;
    Value combiner, identity; // Of a reducer: a function, and a sequence of values.
    Shape grid;
    int64_t cluster[3]; // 0 along an axis that clusters do not span.
    int64_t threads[3];
};

// A run-time conditional expression: begin, evaluate inside each arm, end.
typedef struct Choice {
    Op *op;
    Block *outer;
    Span span;
    bool is_operator;
} Choice;

Choice choice_begin(Eval *ev, Value condition, bool is_operator);
void choice_arm(Eval *ev, const Choice *choice, int arm);
// Moves the builder past the choice, as choice_end does.
void choice_leave(Eval *ev, const Choice *choice);
Value choice_end(Eval *ev, const Choice *choice, Value if_true, Value if_false);
// The arm that a static condition chose, in the dtype that a run-time one would have given it.
Value promoted_with(Eval *ev, Value chosen, Value other);
// Enters the first region of a new `if`.
Op *if_begin(Eval *ev, Value condition);
void emit_if(Eval *ev, const Node *node, Value condition);
// Runs the items of a `with` from `item` on, then its body.
Flow exec_with(Eval *ev, const Node *node, const Node *item);
void emit_assertion(Eval *ev, Op *condition, const char *message);
// The text, made safe to stand in a printf format.
const char *escape_format(Eval *ev, const char *text);

// loop.c

typedef enum { LOOP_SERIAL, LOOP_PARALLEL, LOOP_GRID, LOOP_PERSISTENT } LoopKind;

struct Loop {
    LoopKind kind;
    bool is_range; // It is static wherever a run-time loop is impossible.
    Value start, stop, step;
    int64_t stages;
    bool is_unrolled;
    Shape extents;
    Value group_size;
    Value layout;  // Of a T.Parallel, if it is given.
    bool is_async; // Its loads of shared tiles are copies that the author awaits.
};

void range_items(Eval *ev, const Loop *loop, List *items);
void emit_for(Eval *ev, const Node *node, const Loop *loop);
void emit_while(Eval *ev, const Node *node);
void emit_jump(Eval *ev, OpKind kind);

// overruns.c

void settle_overruns(Eval *ev, Arena *scratch, Op *kernel);

// launch.c

Flow exec_launch(Eval *ev, const Node *node, const Node *item, const Context *context);
// What the first thread does where the kernel begins, while the others wait.
Block *launch_prologue(Eval *ev);

// marks.c

// These two stand around each statement. The first gives its number in the outline, or -1.
int mark_begin(Eval *ev, const Node *node);
void mark_end(Eval *ev, int number);

// waits.c

void settle_waits(Eval *ev, Arena *scratch, Op *kernel);

// ranges.c

// Returns whether the kernel has any.
bool find_roles(Eval *ev, Op *kernel);

// placement.c. The loop is a parallel one with static extents.

// The values of the loop's variables in an iteration, counting in row-major order.
void iteration_variables(const Op *loop, int64_t iteration, int64_t *vars);
// Whether it uses a value that differs from thread to thread.
bool loop_sees_its_thread(Eval *ev, const Uniformity *uniformity, Op *loop);
// Whether one iteration stores to an element that another loads or stores.
bool loop_shares_elements(Eval *ev, Arena *scratch, Op *loop, int64_t iterations);

// fixed_layouts.c

// What T.Fragment gives: a hint that holds its two functions and its count of replicas.
Value fragment_layout(Eval *ev, Value forward, Value forward_thread, int64_t replicas);
// For one of `fragment` and `loop`. The other is NULL.
void fix_layout(Eval *ev, const Buffer *fragment, const Op *loop, Value description);
void follow_fixed_layouts(Eval *ev, Arena *scratch, Launch *launch);

// homes.c

void house_fragments(Program *program, Arena *scratch, Op *kernel);

// localise.c

// `first_buffer` is the id of the first buffer that the launch made.
void localise_fragments(Eval *ev, Arena *scratch, Op *kernel, int first_buffer);

// signature.c

// A prim_func, or a jit function in the eager style.
bool is_kernel_function(Eval *ev, const Function *function);
// For a parameter that has no argument: a run-time parameter, a setting, `fallback`, or V_MISSING.
Value signature_value(Eval *ev, const Function *function, const Node *parameter, Value fallback);
// A statement `name: type`.
void signature_annotate(Eval *ev, const Node *node);
// Runs a kernel function, and gives the program its parameters.
void signature_run(Eval *ev, const Function *function, const Arguments *arguments);
// Makes outputs of the parameters that out_idx names.
void program_mark_outputs(Eval *ev, Program *program, Value indices);
// The one extent of that name.
Op *extent_named(Eval *ev, const char *name, DType type);

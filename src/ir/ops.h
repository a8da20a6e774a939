// The kinds of op and their attributes, as enums and tables made from ops.def and attributes.def.
#pragma once

#include <stdbool.h>

// clang-format off
typedef enum OpKind {
#define OP(id, ...) OP_##id,
#include "ir/ops.def"
#undef OP
} OpKind;

enum { MAX_ATTRIBUTES = 12, ATTRIBUTE_COUNT_OF_NONE = 0 };

#define ENUM(Name, words) typedef enum Name { words } Name;
#define WORD(id, text) id,
#define ATTRIBUTES(set, entries) MORE_ATTRIBUTES(set, NONE, entries)
#define MORE_ATTRIBUTES(set, base, ...) \
    enum { LAST_SHARED_BY_##set = ATTRIBUTE_COUNT_OF_##base - 1, __VA_ARGS__ ATTRIBUTE_COUNT_OF_##set };
#define NUMBER(id, name) id,
#define FLAG(id, name) id,
#define CHOICE(id, name, Enum) id,
#include "ir/attributes.def"
// clang-format on

// How far lowering must have come for an op to appear. Later levels are greater.
typedef enum OpLevel {
    LEVEL_TILE,     // The evaluator makes it.
    LEVEL_LAYOUT,   // It has a meaning only once fragments have layouts.
    LEVEL_SCHEDULE, // It says who does what and when, but not by which mechanism.
    LEVEL_MACHINE,  // It names a mechanism, such as the TMA, in the code of a whole block.
    LEVEL_THREAD,   // It belongs to the code of one thread.
} OpLevel;

// Ops of one class follow the same rules.
typedef enum OpClass {
    CLASS_LEAF,       // Stands in no block.
    CLASS_ARITHMETIC, // Works on integers and floats.
    CLASS_INTEGER,    // Works on integers and bools.
    CLASS_MATH,       // Works on f32 and f64.
    CLASS_COMPARISON,
    CLASS_CHOICE,
    CLASS_CONVERSION,
    CLASS_ELEMENT, // Reaches one element of a buffer by its subscripts.
    CLASS_WARP,    // Gives each lane a value that depends on the other lanes of its warp.
    CLASS_TILE,    // Is a tile, or works on many elements at once.
    CLASS_OTHER,
} OpClass;

typedef enum OpValue { HAS_VALUE_NEVER, HAS_VALUE_MAYBE, HAS_VALUE_ALWAYS } OpValue;

enum {
    FX_PURE = 0,
    FX_READ = 1 << 0,       // Reads its buffer, if it names one, or else some of its tiles.
    FX_WRITE = 1 << 1,      // Writes its buffer, if it names one, or else some of its tiles.
    FX_COLLECTIVE = 1 << 2, // The threads of the block carry it out together.
    FX_SYNC = 1 << 3,       // Meets other threads, or work in flight.
    FX_JUMP = 1 << 4,
    FX_NESTED = 1 << 5, // Has the effects of its regions.
    FX_DECLARE = 1 << 6,
    FX_OUTPUT = 1 << 7,
};

typedef struct Attribute {
    const char *name; // NULL past the op's last attribute.
    bool is_flag;
    const char *const *words; // Of a choice: the name of each value, then NULL.
} Attribute;

typedef struct AttributeSet AttributeSet;

typedef struct OpInfo {
    const char *text;
    OpLevel level;
    OpClass class;
    const char *operands;
    OpValue value;
    int region_count;
    const AttributeSet *attributes;
    unsigned effects;
} OpInfo;

const OpInfo *op_info(OpKind kind);
int op_kind_count(void);
// `index` is below MAX_ATTRIBUTES.
Attribute op_attribute(OpKind kind, int index);

static inline bool op_kind_compares(OpKind kind) {
    return op_info(kind)->class == CLASS_COMPARISON;
}

static inline bool op_kind_crosses_lanes(OpKind kind) {
    return op_info(kind)->class == CLASS_WARP;
}

static inline bool combine_is_bitwise(Combine combine) {
    return combine == COMBINE_AND || combine == COMBINE_OR || combine == COMBINE_XOR;
}

// The scalar op that carries out a reduction's `combine`.
OpKind combine_op_kind(Combine combine);

enum { RELEASE_FIRST_TILE = 2 }; // Among the operands of a `release`.

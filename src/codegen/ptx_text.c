// The last edits to LLVM's text, line by line, for the sake of ptxas.
#include "codegen/emitter.h"

#include <stdlib.h>
#include <string.h>

typedef VEC(bool) Marks; // By the number of a 32-bit register.

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// ptxas ends a path at \", but takes the same character in octal.
static void append_file_directive(Text *out, const char *text, const char *end) {
    for (; text < end; text++) {
        bool is_escaped = *text == '\\' && text + 1 < end;
        if (is_escaped && text[1] == '"')
            text_printf(out, "\\%03o", '"');
        else
            text_append(out, text, 1 + is_escaped);
        text += is_escaped;
    }
}

// The number of the 32-bit register that `operand` names, or -1.
static long register_number(const char *operand, const char **rest) {
    char *after = NULL;
    long number = starts_with(operand, "%r") ? strtol(operand + 2, &after, 10) : 0;
    *rest = after;
    return number > 0 && *after == ',' ? number : -1;
}

static const char *first_operand(const char *line) {
    line += strspn(line, "\t");
    line += strcspn(line, " \t\n");
    return line + strspn(line, " \t");
}

// By unrolling, ptxas can make a negation of most results, but not of these.
static void mark_if_no_negation(Arena *arena, Marks *marks, const char *line) {
    static const char *const sources[] = {"\tld.global", "\tld.shared", "\tmul.hi.",
                                          "\tcvt.s32.",  "\tbfe.",      "\tprmt."};
    for (int i = 0; i < COUNT_OF(sources); i++) {
        const char *rest;
        long number =
            starts_with(line, sources[i]) ? register_number(first_operand(line), &rest) : -1;
        while (marks->count <= number)
            VEC_PUSH(arena, marks, false);
        if (number >= 0)
            marks->at[number] = true;
    }
}

// ptxas (seen with 13.0) may turn (-x >> k) + y into one LEA.HI.SX32, which negates after it has
// shifted. It has no such fault without a sign, so the value is offset by 2^31 for the shift. This
// cannot be done earlier, since LLVM makes signed shifts of its own. False for any other line.
static bool append_safe_shift(Text *out, const Marks *marks, const char *line) {
    const char *rest;
    long to = starts_with(line, "\tshr.s32") ? register_number(first_operand(line), &rest) : -1;
    long from = to < 0 ? -1 : register_number(rest + strlen(", "), &rest);
    if (from < 0 || (from < marks->count && marks->at[from]))
        return false;
    const char *count = rest + strlen(", ");
    int length = (int)strcspn(count, ";");
    text_printf(out,
                "\t{ .reg .b32 value, offset;\n"
                "\txor.b32 value, %%r%ld, 0x80000000; shr.u32 value, value, %.*s;\n"
                "\tshr.u32 offset, 0x80000000, %.*s; sub.s32 %%r%ld, value, offset; }\n",
                from, length, count, length, count, to);
    return true;
}

void append_for_ptxas(Arena *arena, Text *out, const char *text, size_t bytes) {
    Marks marks = {0};
    for (const char *end = text + bytes; text < end;) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        size_t length = newline ? (size_t)(newline + 1 - text) : (size_t)(end - text);
        if (*text == '{') // Each function numbers its registers afresh.
            marks.count = 0;
        mark_if_no_negation(arena, &marks, text);
        bool is_remark =
            starts_with(text, "\t// begin inline asm") || starts_with(text, "\t// end inline asm");
        if (starts_with(text, "\t.file"))
            append_file_directive(out, text, text + length);
        else if (!is_remark && !append_safe_shift(out, &marks, text))
            text_append(out, text, length);
        text += length;
    }
}

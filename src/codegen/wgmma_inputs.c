// ptxas (seen with 12.9 and 13.0, and not with 13.4) can lose an A that a loop keeps in registers.
// Wgmmas with equally many registers of sums, if they are never in flight together, get the same
// registers for their As, and copies to fill them. ptxas then moves a copy that never changes out
// of the loop:
//
//     loop:  R = q;  wgmma R;  wait                  R = q
//            R = p;  wgmma R;  wait           loop:  wgmma R;  wait;  R = p;  wgmma R;  wait
//
// It moves nothing but copies, so each of those becomes a permutation that changes nothing. They
// are sought in LLVM's text, since LLVM has by then taken all that it can out of the loop.
#include "codegen/emitter.h"

#include <stdlib.h>
#include <string.h>

enum { A_REGISTERS = 4 };

// What a walk backward from a wgmma has passed.
typedef enum Passed { NOTHING, ONE_WAIT, RIVAL, BOTH_WAITS } Passed;

typedef struct Line {
    const char *text;
    int length;
    int sums;                  // Registers of a wgmma's sums, if its A is in registers too.
    VEC(int) jumps;            // Of a label: the lines that branch to it.
    int walks[BOTH_WAITS + 1]; // The latest to come here, having passed so much.
    bool is_permuted;
} Line;

typedef struct Listing {
    Arena *arena;
    VEC(Line) lines;
    int walk;
} Listing;

static bool starts_with(const Line *line, const char *prefix) {
    return strncmp(line->text, prefix, strlen(prefix)) == 0;
}

static const char *find(const Line *line, const char *part) {
    return memmem(line->text, (size_t)line->length, part, strlen(part));
}

// The number of the 32-bit register that comes next, or 0. Moves past it.
static long take_register(const char **at) {
    *at += strspn(*at, " \t{,");
    return strncmp(*at, "%r", 2) ? 0 : strtol(*at + 2, (char **)at, 10);
}

static const char *operands_of(const Line *line) {
    return line->text + 1 + strcspn(line->text + 1, " \t\n");
}

static bool defines(const Line *line, long number) {
    if (line->text[0] != '\t' || line->text[1] == '@')
        return false;
    const char *at = operands_of(line);
    bool is_list = at[strspn(at, " \t")] == '{';
    long result = take_register(&at);
    while (is_list && result && result != number)
        result = take_register(&at);
    return result == number;
}

// 0 unless the line copies one register to another.
static long copied_register(const Line *line) {
    const char *at = operands_of(line);
    return starts_with(line, "\tmov.b32") && !find(line, "{") && take_register(&at)
               ? take_register(&at)
               : 0;
}

// Whether the wgmma can get a register from an earlier iteration by copies alone, with a rival's
// turn in between.
static bool is_exposed(Listing *listing, int wgmma, long number) {
    typedef struct Step {
        int line;
        long number;
        Passed passed;
    } Step;
    Line *lines = listing->lines.at;
    VEC(Step) steps = {0};
    VEC_PUSH(listing->arena, &steps, ((Step){wgmma - 1, number, NOTHING}));
    listing->walk++;
    while (steps.count) {
        Step s = steps.at[--steps.count];
        for (; s.number && s.line >= 0 && lines[s.line].walks[s.passed] != listing->walk;
             s.line--) {
            Line *line = &lines[s.line];
            line->walks[s.passed] = listing->walk;
            if (s.line == wgmma && s.passed == BOTH_WAITS)
                return true;
            if (s.line == wgmma || *line->text == '{' || starts_with(line, "\tbra") ||
                starts_with(line, "\tret"))
                break;
            if (s.passed == ONE_WAIT ? line->sums == lines[wgmma].sums
                                     : s.passed != BOTH_WAITS && starts_with(line, "\twgmma.wait"))
                s.passed++;
            if (defines(line, s.number))
                s.number = copied_register(line);
            VEC_EACH (jump, &line->jumps)
                VEC_PUSH(listing->arena, &steps, ((Step){*jump - 1, s.number, s.passed}));
        }
    }
    return false;
}

static void link_jumps(Listing *listing) {
    VEC(Line *) labels = {0};
    VEC_EACH (line, &listing->lines)
        if (starts_with(line, "$L__BB"))
            VEC_PUSH(listing->arena, &labels, line);
    VEC_EACH (line, &listing->lines) {
        const char *name = *line->text == '\t' ? find(line, "$L__BB") : NULL;
        size_t length = name ? strcspn(name, ";") : 0;
        for (int i = 0; name && i < labels.count; i++)
            if (strncmp(labels.at[i]->text, name, length) == 0 && labels.at[i]->text[length] == ':')
                VEC_PUSH(listing->arena, &labels.at[i]->jumps, (int)(line - listing->lines.at));
    }
}

static void protect(Listing *listing, int wgmma) {
    Line *lines = listing->lines.at;
    const char *at = find(&lines[wgmma], "}, {") + 1;
    for (int i = 0; i < A_REGISTERS; i++) {
        long number = take_register(&at);
        if (!is_exposed(listing, wgmma, number))
            continue;
        Line *copy = &lines[wgmma - 1];
        while (copy > lines && !defines(copy, number))
            copy--;
        copy->is_permuted = copied_register(copy) != 0;
    }
}

Text protect_wgmma_inputs(Arena *arena, Text text) {
    Listing listing = {.arena = arena};
    bool has_any = false;
    for (const char *at = text.chars; *at; at += listing.lines.at[listing.lines.count - 1].length) {
        Line line = {.text = at, .length = (int)strcspn(at, "\n")};
        line.length += at[line.length] == '\n';
        if (starts_with(&line, "\twgmma.mma_async") && find(&line, "}, {"))
            for (const char *c = at; *c != '}'; c++)
                line.sums += *c == '%';
        has_any |= line.sums > 0;
        VEC_PUSH(arena, &listing.lines, line);
    }
    if (!has_any)
        return text;
    link_jumps(&listing);
    for (int i = 0; i < listing.lines.count; i++)
        if (listing.lines.at[i].sums)
            protect(&listing, i);
    Text out = {.arena = arena};
    VEC_EACH (line, &listing.lines) {
        const char *at = operands_of(line);
        if (line->is_permuted)
            text_printf(&out, "\tprmt.b32 \t%%r%ld, %%r%ld, 0, 0x3210;\n", take_register(&at),
                        copied_register(line));
        else
            text_append(&out, line->text, (size_t)line->length);
    }
    return out;
}

/* libdw interprets an instruction's frame table once. What it finds is kept as a rule of a few
 * numbers, so that a frame costs one look-up and two loads from then on. */
#include "aggregator/daemon/sampling/unwind.h"

#include <dwarf.h>

/* By DWARF's numbers. */
#if defined(__x86_64__)
enum { FRAME_POINTER = 6, STACK_POINTER = 7, RETURN_ADDRESS = 16, PROGRAM_COUNTER = 16, REGISTERS };
static const uint8_t position_in_sample[REGISTERS] = {0,  3,  2,  1,  4,  5,  6,  7, 9,
                                                      10, 11, 12, 13, 14, 15, 16, 8};
#define SAMPLED(stack, number) (stack)->registers[position_in_sample[number]]
#define CODE_ADDRESS(value) (value)
#else
enum { FRAME_POINTER = 29, RETURN_ADDRESS, STACK_POINTER, PROGRAM_COUNTER, REGISTERS };
#define SAMPLED(stack, number) (stack)->registers[number]
#define CODE_ADDRESS(value) ((value) & ((UINT64_C(1) << 48) - 1)) /* less its signature */
#endif

enum { FRAME_ADDRESS = REGISTERS, RULE_LIMIT = 1 << 17 };

enum source { SOURCE_UNKNOWN, SOURCE_NONE, SOURCE_SUM, SOURCE_MEMORY };

/* A register plus an offset, or what the stack holds there. */
struct recipe {
    uint8_t source, base;
    int32_t offset;
};

struct rule {
    struct recipe frame_address, return_address, frame_pointer;
    bool is_signal;
};

static ARRAY(struct rule) rules;

static struct recipe recipe_of(const Dwarf_Op *steps, size_t count, bool is_location)
{
    struct recipe recipe = {.source = is_location ? SOURCE_MEMORY : SOURCE_SUM};
    for (const Dwarf_Op *step = steps; step < steps + count; step++) {
        uint64_t base = recipe.base;
        if (step->atom == DW_OP_call_frame_cfa) {
            base = FRAME_ADDRESS;
        } else if (step->atom == DW_OP_bregx) {
            base = step->number;
            recipe.offset = (int32_t)step->number2;
        } else if (step->atom == DW_OP_regx) {
            base = step->number;
            recipe.source = SOURCE_SUM;
        } else if (step->atom == DW_OP_breg16 && step == steps + 1 && !is_location) {
            break; /* a PLT entry, whose first instruction is the one that runs */
        } else if (step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31) {
            base = step->atom - DW_OP_breg0;
            recipe.offset = (int32_t)step->number;
        } else if (step->atom == DW_OP_plus_uconst &&
                   (is_location || recipe.source == SOURCE_SUM)) {
            recipe.offset += (int32_t)step->number;
        } else if (step->atom == DW_OP_deref && recipe.source == SOURCE_SUM) {
            recipe.source = SOURCE_MEMORY;
        } else if (step->atom == DW_OP_stack_value) {
            recipe.source = SOURCE_SUM;
        } else {
            return (struct recipe){0};
        }
        if (base > FRAME_ADDRESS)
            return (struct recipe){0};
        recipe.base = (uint8_t)base;
    }
    return recipe;
}

static struct recipe register_recipe(Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3], *steps;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
        return (struct recipe){0};
    if (count)
        return recipe_of(steps, count, true);
    return (struct recipe){steps && number == RETURN_ADDRESS ? SOURCE_NONE : SOURCE_SUM,
                           (uint8_t)number, 0};
}

static struct rule work_out_rule(struct code_place place)
{
    struct image *image = place.image;
    struct rule rule = {0};
    Dwarf_Frame *frame;
    if (!image->frame_table && image->elf)
        image->frame_table = dwarf_getcfi_elf(image->elf);
    if (dwarf_cfi_addrframe(image->frame_table, place.offset, &frame) != 0)
        return rule;
    Dwarf_Op *steps;
    size_t count;
    if (dwarf_frame_cfa(frame, &steps, &count) == 0 && count)
        rule.frame_address = recipe_of(steps, count, false);
    dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);
    rule.return_address = register_recipe(frame, RETURN_ADDRESS);
    rule.frame_pointer = register_recipe(frame, FRAME_POINTER);
    free(frame);
    return rule;
}

static struct rule rule_at(struct code_place place)
{
    uint64_t known = map_get(&place.image->rules, place.offset);
    if (known)
        return rules.items[known - 1];
    struct rule rule = work_out_rule(place);
    if (rules.count < RULE_LIMIT) {
        *ARRAY_ADD(rules) = rule;
        map_put(&place.image->rules, place.offset, rules.count);
    }
    return rule;
}

struct walk {
    const struct stack_copy *stack;
    uint64_t values[REGISTERS + 1];
    uint64_t known; /* a bit for each value */
};

static bool follow(const struct walk *walk, struct recipe recipe, uint64_t *value)
{
    if (recipe.source < SOURCE_SUM || !(walk->known >> recipe.base & 1))
        return false;
    uint64_t sum = walk->values[recipe.base] + (uint64_t)(int64_t)recipe.offset;
    uint64_t at = sum - SAMPLED(walk->stack, STACK_POINTER);
    if (recipe.source == SOURCE_SUM)
        *value = sum;
    else if (at < walk->stack->size && at + sizeof *value <= walk->stack->size)
        memcpy(value, walk->stack->bytes + at, sizeof *value);
    else
        return false;
    return true;
}

static bool step_out(struct walk *walk, const struct rule *rule)
{
    uint64_t *values = walk->values, caller, frame_pointer = values[FRAME_POINTER];
    if (!follow(walk, rule->frame_address, &values[FRAME_ADDRESS]) ||
        values[FRAME_ADDRESS] < values[STACK_POINTER])
        return false;
    walk->known |= UINT64_C(1) << FRAME_ADDRESS;
    if (!follow(walk, rule->return_address, &caller))
        return false;
    /* An epilogue's table still names the slot of a register that it has popped. */
    (void)follow(walk, rule->frame_pointer, &frame_pointer);
    values[FRAME_POINTER] = frame_pointer;
    values[STACK_POINTER] = values[FRAME_ADDRESS];
    values[PROGRAM_COUNTER] = CODE_ADDRESS(caller);
    walk->known = UINT64_C(1) << FRAME_POINTER | UINT64_C(1) << STACK_POINTER;
    return true;
}

size_t unwind(struct address_space *space, const struct stack_copy *stack,
              struct code_place frames[STACK_DEPTH_LIMIT], bool *whole)
{
    struct walk walk = {.stack = stack, .known = (UINT64_C(1) << REGISTERS) - 1};
    for (int i = 0; i < REGISTERS; i++)
        walk.values[i] = SAMPLED(stack, i);
    size_t count = 0;
    *whole = false;
    for (bool interrupted = true; count < STACK_DEPTH_LIMIT;) {
        struct code_place place = space_find(space, walk.values[PROGRAM_COUNTER] - !interrupted);
        if (place.image || !count)
            frames[count++] = place;
        if (!place.image)
            break;
        struct rule rule = rule_at(place);
        *whole = rule.return_address.source == SOURCE_NONE;
        if (!step_out(&walk, &rule))
            break;
        interrupted = rule.is_signal;
    }
    return count;
}

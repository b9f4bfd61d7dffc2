#include "views/packing/proposal.h"

#include "views/packing/declarations.h"

#include <inttypes.h>

enum {
    MANY = 64, // instances
    MEMBERS_LIMIT = 512,
    LARGEST_STRUCT = 1 << 24,
};

#define WORTH_A_SPLIT 0.75 // of the lines, at most, that the hot members need without one

// Members that move as one: a single one, or bit-fields that share bytes.
struct unit {
    const struct member_use *first;
    size_t count;
    uint64_t old_offset, offset, size, alignment, samples;
    bool is_hot, is_pinned; // a base class or a vtable pointer stays in front
    bool is_open_ended;     // and a flexible array at the end
    thread_set users, writers;
    unsigned team; // hot units that different threads write get different ones, from 1
};

typedef ARRAY(struct unit) unit_list;

struct plan {
    const struct struct_usage *usage;
    struct member_index index;
    unit_list units;
    size_t kept; // the units after these go to a struct of their own
    uint64_t size, cold_size;
};

static uint64_t round_up(uint64_t number, uint64_t step) {
    return (number + step - 1) / step * step;
}

static void make_units(struct plan *plan) {
    struct unit *unit = NULL;
    ARRAY_EACH(use, &plan->usage->members) {
        const struct member_row *member = use->member;
        if (!unit || member_start(member) >= unit->old_offset + unit->size) {
            ARRAY_PUSH(&plan->units,
                       (struct unit){use, .old_offset = member_start(member), .alignment = 1});
            unit = &plan->units.items[plan->units.count - 1];
        }
        unit->count++;
        unit->size = max_u64(unit->size, member_end(member) - unit->old_offset);
        unit->alignment = max_u64(unit->alignment, natural_alignment(&plan->index, member->type));
        unit->samples += use->samples;
        unit->is_hot |= use->is_hot;
        unit->is_pinned |= member->is_base || starts_with(member->name, "_vptr");
        unit->is_open_ended =
            !member->bit_size && catalog_type(plan->usage->catalog, member->type)->element;
        unit->users |= use->users;
        unit->writers |= use->writers;
    }
}

// Whether one of the two is written while a thread that does not write it needs only the other.
static bool disturbs(const struct unit *written, const struct unit *other) {
    return written->is_hot && other->is_hot && written->writers &&
           (other->writers ? !(other->writers & written->writers) : other->users & ~written->users);
}

static bool has_disturbed_line(const struct plan *plan) {
    uint64_t line = plan->usage->line_size;
    ARRAY_EACH(one, &plan->units)
        ARRAY_EACH(other, &plan->units) {
            uint64_t distance = max_u64(one->old_offset, other->old_offset) -
                                min_u64(one->old_offset, other->old_offset);
            if (one != other && disturbs(one, other) && distance < line)
                return true;
        }
    return false;
}

static bool fits_team(const struct plan *plan, const struct unit *unit, unsigned team) {
    ARRAY_EACH(other, &plan->units)
        if (other->team == team && (disturbs(unit, other) || disturbs(other, unit)))
            return false;
    return true;
}

static void form_teams(struct plan *plan) {
    ARRAY_EACH(unit, &plan->units) {
        unsigned team = 1;
        while (unit->is_hot && !fits_team(plan, unit, team))
            team++;
        unit->team = unit->is_hot ? team : 0;
    }
}

// From the widest alignment down, which leaves no holes.
static int compare_units(const void *left_item, const void *right_item) {
    const struct unit *left = left_item, *right = right_item;
    if (left->is_pinned && right->is_pinned)
        return THREE_WAY(left->first, right->first);
    return THREE_WAY(right->is_pinned, left->is_pinned) ?: THREE_WAY(left->is_open_ended, right->is_open_ended)
           ?: THREE_WAY(right->is_hot, left->is_hot) ?: THREE_WAY(left->team, right->team)
           ?: THREE_WAY(right->alignment, left->alignment) ?: THREE_WAY(left->first, right->first);
}

static bool starts_team(const struct plan *plan, const struct unit *unit) {
    return unit->team && !unit->is_pinned &&
           (unit == plan->units.items || unit[-1].team != unit->team || unit[-1].is_pinned);
}

// Returns their size as a struct.
static uint64_t place_units(struct plan *plan, size_t from, size_t to) {
    uint64_t end = 0, widest = 1;
    for (struct unit *unit = plan->units.items + from; unit < plan->units.items + to; unit++) {
        uint64_t alignment = starts_team(plan, unit) ? plan->usage->line_size : unit->alignment;
        unit->offset = round_up(end, alignment);
        end = unit->offset + unit->size;
        widest = max_u64(widest, alignment);
    }
    return round_up(end, widest);
}

// The units must be in order of the offset that is asked for.
static uint64_t lines_touched(const struct plan *plan, bool as_it_was, uint64_t instances) {
    const struct struct_usage *usage = plan->usage;
    uint64_t size = as_it_was ? catalog_type(usage->catalog, usage->type)->size : plan->size;
    uint64_t lines = 0, next = 0;
    for (uint64_t instance = 0; instance < instances; instance++)
        ARRAY_EACH(unit, &plan->units) {
            uint64_t start = instance * size + (as_it_was ? unit->old_offset : unit->offset);
            uint64_t end = (start + max_u64(unit->size, 1) - 1) / usage->line_size + 1;
            if (unit->is_hot && end > next) {
                lines += end - max_u64(next, start / usage->line_size);
                next = end;
            }
        }
    return lines;
}

// Cold members leave only where that saves lines, as each use of them then needs another address.
static void try_split(struct plan *plan) {
    size_t hot = 0, all = plan->units.count;
    while (hot < all && (plan->units.items[hot].is_hot || plan->units.items[hot].is_pinned))
        hot++;
    uint64_t whole_size = plan->size, whole_lines = lines_touched(plan, false, MANY);
    if (hot == all || plan->units.items[all - 1].is_open_ended)
        return;
    plan->size = place_units(plan, 0, hot);
    if ((double)lines_touched(plan, false, MANY) > WORTH_A_SPLIT * (double)whole_lines) {
        plan->size = whole_size;
        return;
    }
    plan->kept = hot;
    plan->cold_size = place_units(plan, hot, all);
}

static void write_unit(const struct plan *plan, const struct unit *unit, struct text *text) {
    for (size_t i = 0; i < unit->count; i++) {
        const struct member_use *use = &unit->first[i];
        if (use->member->is_base || starts_with(use->member->name, "_vptr"))
            continue;
        text_add(text, "    ");
        if (!i && starts_team(plan, unit))
            text_format(text, "alignas(%" PRIu64 ") ", plan->usage->line_size);
        add_declaration(text, &plan->index, use->member, 1);
        text_add(text, use->is_hot ? "; // hot\n" : ";\n");
    }
}

static void write_struct(const struct plan *plan, bool is_cold, struct text *text) {
    const char *name = catalog_type(plan->usage->catalog, plan->usage->type)->name;
    text_add(text, "struct ");
    text_add_printable(text, name[0] == '{' ? "unnamed" : name);
    text_add(text, is_cold ? "_cold" : "");
    const char *separator = " : ";
    ARRAY_EACH(use, &plan->usage->members)
        if (use->member->is_base && !is_cold) {
            text_add(text, separator);
            text_add_printable(text, use->member->name);
            separator = ", ";
        }
    text_format(text, " { // %" PRIu64 " bytes%s\n", is_cold ? plan->cold_size : plan->size,
                is_cold ? "; keep these in an array of their own, with the same index" : "");
    for (size_t i = is_cold ? plan->kept : 0; i < (is_cold ? plan->units.count : plan->kept); i++)
        write_unit(plan, &plan->units.items[i], text);
    text_add(text, "};\n");
}

// A hole that no member's alignment explains is there on purpose.
static bool is_padded_on_purpose(const struct plan *plan, uint64_t size) {
    uint64_t end = 0, widest = 1;
    ARRAY_EACH(unit, &plan->units) {
        if (unit->old_offset > round_up(end, unit->alignment))
            return true;
        end = unit->old_offset + unit->size;
        widest = max_u64(widest, unit->alignment);
    }
    return size > round_up(end, widest);
}

static bool has_writers_apart(const struct plan *plan) {
    ARRAY_EACH(one, &plan->units)
        ARRAY_EACH(other, &plan->units)
            if (one != other && disturbs(one, other))
                return true;
    return false;
}

static void list_hot_members(const struct plan *plan, struct proposal *proposal) {
    ARRAY_EACH(unit, &plan->units)
        for (const struct member_use *use = unit->first; use < unit->first + unit->count; use++) {
            uint64_t start = member_start(use->member);
            if (use->is_hot)
                ARRAY_PUSH(&proposal->hot,
                           (struct moved_member){printable_copy(use->member->name),
                                                 member_end(use->member) - start, start,
                                                 unit->offset + start - unit->old_offset});
        }
}

static void make_plan(struct plan *plan, struct proposal *proposal) {
    bool is_many = plan->usage->has_many_instances;
    proposal->lines_before = lines_touched(plan, true, proposal->instances);
    proposal->parts_writers = !is_many && has_disturbed_line(plan);
    if (proposal->parts_writers)
        form_teams(plan);
    else if (!is_many &&
             (has_writers_apart(plan) || is_padded_on_purpose(plan, proposal->size_before)))
        return; // packing it would bring false sharing back
    ARRAY_SORT(&plan->units, compare_units);
    plan->kept = plan->units.count;
    plan->size = place_units(plan, 0, plan->kept);
    if (is_many)
        try_split(plan);
    proposal->splits = plan->kept < plan->units.count;
    proposal->size_after = plan->size;
    proposal->lines_after = lines_touched(plan, false, proposal->instances);
    if (!proposal->parts_writers && proposal->lines_after >= proposal->lines_before &&
        (proposal->lines_after > proposal->lines_before || plan->size >= proposal->size_before))
        return;
    list_hot_members(plan, proposal);
    write_struct(plan, false, &proposal->definition);
    if (proposal->splits)
        write_struct(plan, true, &proposal->definition);
}

struct proposal propose_layout(const struct struct_usage *usage) {
    struct proposal proposal = {.instances = usage->has_many_instances ? MANY : 1,
                                .size_before = catalog_type(usage->catalog, usage->type)->size};
    bool has_hot = false, is_sound = proposal.size_before <= LARGEST_STRUCT;
    ARRAY_EACH(use, &usage->members) {
        has_hot |= use->is_hot;
        is_sound &= member_start(use->member) <= member_end(use->member) &&
                    member_end(use->member) <= proposal.size_before;
    }
    if (!has_hot || !is_sound || usage->members.count > MEMBERS_LIMIT)
        return proposal;
    struct plan plan = {usage};
    member_index_init(&plan.index, usage->catalog);
    make_units(&plan);
    make_plan(&plan, &proposal);
    ARRAY_FREE(&plan.units);
    member_index_deinit(&plan.index);
    return proposal;
}

void proposal_deinit(struct proposal *proposal) {
    text_deinit(&proposal->definition);
    ARRAY_EACH(member, &proposal->hot)
        free(member->name);
    ARRAY_FREE(&proposal->hot);
}

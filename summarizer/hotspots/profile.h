/* The samples of a run, added up by function, line and call path. */
#pragma once

#include "common/map.h"
#include "summarizer/analysis/analysis.h"
#include "summarizer/threads/threads.h"

struct hot_function {
    char *name;
    const char *module; /* "" for a whole runtime */
    enum code_kind kind;
    int64_t self_ns, total_ns;
    uint32_t hottest_line; /* plus 1; 0 for none */

    /* Its own time over the ranks. */
    uint32_t ranks;
    int64_t least_ns, most_ns, process_ns;
    int32_t process, most_process;
};

struct hot_line {
    struct location location;
    uint32_t function;
    int64_t ns;
};

struct hot_instruction {
    struct code_address address;
    uint32_t function;
    int64_t ns;
};

/* Node 0 is the root; a node comes after its parent. */
struct call_node {
    uint32_t parent, function;
    uint32_t first_child, next_sibling; /* longest first, once the tree is closed */
    int64_t self_ns, total_ns;
};

struct call_tree {
    ARRAY(struct call_node) nodes;
    struct map children;
};

/* Samples in the stretches in which one cause kept ranks waiting. */
struct late_samples {
    struct map by_line; /* a line plus 1, to its samples */
    uint64_t count;
};

struct profile {
    struct report *report;
    ARRAY(struct hot_function) functions;
    ARRAY(struct hot_line) lines;
    ARRAY(struct hot_instruction) instructions;
    struct call_tree tree;
    struct late_samples late[TOP_CAUSES];
    int64_t kind_ns[CODE_KINDS], total_ns, cut_off_ns, period_ns;
    uint64_t samples, lost;
    bool has_stacks, unfinished;

    struct map sampled_ns, used_ns; /* by thread_key */
    ARRAY(char *) texts;
    struct map function_of_key, line_of_key, instruction_of_key, text_of_key;
};

void profile_load(struct profile *profile, const struct thread_usage *usage);
void profile_free(struct profile *profile);

/* The time that an instruction itself took. */
int64_t profile_instruction_ns(const struct profile *profile, struct code_address address);

uint32_t tree_child(struct call_tree *tree, uint32_t parent, uint32_t function);
void tree_close(struct call_tree *tree);
void tree_free(struct call_tree *tree);

/* What the report shows of it. `cpu_seconds` is all that the ranks used, or NAN. */
void profile_add_sections(struct profile *profile, double cpu_seconds);
void profile_add_trees(const struct profile *profile, struct section *section);
void profile_add_source(const struct profile *profile, struct section *section, uint32_t index);
void profile_add_findings(const struct profile *profile);

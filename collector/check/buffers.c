#include "collector/check/buffers.h"

#include <limits.h>
#include <stdlib.h>
#include <valgrind/memcheck.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_PAGE = 4096, PACK_LIMIT = 64 << 20 };

/* Treaps by address, of what MPI reads and of what it writes. */
static struct loan *loans[2];

static struct {
    char *bytes;
    size_t size;
} packed;

static bool is_contiguous(const struct data *data)
{
    return data->type.dense && (data->count == 1 || data->type.extent == data->type.size);
}

static uintptr_t begin_of(const struct data *data)
{
    return data->address + (uintptr_t)data->type.true_lb;
}

/* Of a buffer with gaps, only the first byte is sure to be used. */
static uintptr_t end_of(const struct data *data)
{
    return begin_of(data) + (is_contiguous(data) ? data_bytes(data) : data_bytes(data) > 0);
}

static void *memory_at(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

static struct loan *refresh(struct loan *loan)
{
    loan->furthest = MAX(loan->end, MAX(loan->left ? loan->left->furthest : 0,
                                        loan->right ? loan->right->furthest : 0));
    return loan;
}

static bool is_before(const struct loan *a, const struct loan *b)
{
    return a->begin != b->begin ? a->begin < b->begin : a < b;
}

static struct loan *join(struct loan *left, struct loan *right)
{
    if (!left || !right)
        return left ?: right;
    if (hash_mix(0, (word)left) > hash_mix(0, (word)right)) {
        left->right = join(left->right, right);
        return refresh(left);
    }
    right->left = join(left, right->left);
    return refresh(right);
}

/* Into those before `key` and those after it; `key` itself is left out. */
static void split(struct loan *tree, const struct loan *key, struct loan **left,
                  struct loan **right)
{
    if (!tree || tree == key) {
        struct loan *before = tree ? tree->left : NULL, *after = tree ? tree->right : NULL;
        *left = before;
        *right = after;
    } else if (is_before(tree, key)) {
        split(tree->right, key, &tree->right, right);
        *left = refresh(tree);
    } else {
        split(tree->left, key, left, &tree->left);
        *right = refresh(tree);
    }
}

static const struct loan *overlapping(const struct loan *tree, uintptr_t begin, uintptr_t end)
{
    while (tree && !(tree->begin < end && begin < tree->end))
        tree = tree->left && tree->left->furthest > begin ? tree->left : tree->right;
    return tree;
}

static bool is_marked(const struct loan *loan)
{
    return UNLIKELY(checker.under_valgrind) && checking(CHECK_ILLEGAL_ACCESS) &&
           loan->data.written && is_contiguous(&loan->data);
}

void loan_begin(struct loan *loan, const struct origin *origin)
{
    if (!data_bytes(&loan->data))
        return;
    struct loan **tree = &loans[loan->data.written], *left, *right;
    loan->origin = origin;
    loan->begin = begin_of(&loan->data);
    loan->end = end_of(&loan->data);
    loan->left = loan->right = NULL;
    split(*tree, loan, &left, &right);
    *tree = join(join(left, refresh(loan)), right);
    if (is_marked(loan)) {
        loan->description =
            VALGRIND_CREATE_BLOCK(loan->begin, loan->end - loan->begin,
                                  "buffer that MPI owns (LOCAL:MEMORY:ILLEGAL_ACCESS)");
        VALGRIND_MAKE_MEM_NOACCESS(loan->begin, loan->end - loan->begin);
    }
}

void loan_end(struct loan *loan, struct checked *call)
{
    if (!loan->origin)
        return;
    struct loan **tree = &loans[loan->data.written], *left, *right;
    split(*tree, loan, &left, &right);
    *tree = join(left, right);
    if (is_marked(loan)) {
        VALGRIND_DISCARD(loan->description);
        VALGRIND_MAKE_MEM_DEFINED(loan->begin, loan->end - loan->begin);
    }
    uint64_t hash;
    if (call && loan->hashed && checking(CHECK_MODIFICATION) &&
        data_hash(&loan->data, data_bytes(&loan->data), &hash) && hash != loan->hash)
        report(call, (struct problem){CHECK_MODIFICATION, SEVERITY_ERROR, .earlier = loan->origin},
               "The send buffer was changed before the operation was complete.");
    loan->origin = NULL;
}

bool data_describe(struct checked *call, struct data *data, unsigned count_index, int64_t count,
                   unsigned type_index, word type)
{
    *data = (struct data){.count = count};
    if (count < 0)
        return refuse(call, count_index, "is negative");
    /* Programs do pass a null type with nothing to send, and some MPIs let them. */
    if (!count && (!type || type == checker.type_null))
        return true;
    const struct type *known = type_argument(call, type_index, type, true);
    if (known)
        data->type = known->layout;
    return !call->invalid;
}

void data_check_free(struct checked *call, const struct data *data)
{
    if (!data_bytes(data))
        return;
    const struct loan *other = overlapping(loans[true], begin_of(data), end_of(data));
    if (!other && data->written)
        other = overlapping(loans[false], begin_of(data), end_of(data));
    if (other)
        report(call, (struct problem){CHECK_OVERLAP, SEVERITY_WARNING, .earlier = other->origin},
               "The buffer overlaps that of an operation that is not yet complete.");
}

static void touch_ends(void *context)
{
    const struct data *data = context;
    uintptr_t last_item = begin_of(data) + (uintptr_t)((data->count - 1) * data->type.extent);
    (void)*(volatile const char *)memory_at(begin_of(data));
    (void)*(volatile const char *)memory_at(is_contiguous(data) ? end_of(data) - 1 : last_item);
}

static bool check_there(struct checked *call, const struct data *data, unsigned buffer_index)
{
    word buffer = argument(call->frame, buffer_index);
    if (!data_bytes(data))
        return true;
    if (buffer == mpi.abi.in_place)
        return refuse(call, buffer_index, "cannot be MPI_IN_PLACE here");
    if (!buffer && begin_of(data) < FIRST_PAGE)
        return refuse(call, buffer_index, "is a null pointer");
    /* A receive may name more room than there is, and no harm comes until a message needs it. */
    struct data touched = *data;
    touched.count = data->written ? 1 : data->count;
    if (!checker.hands_off && !checker.under_valgrind && checking(CHECK_INACCESSIBLE) &&
        !survive_faults(touch_ends, &touched) && !checker.hands_off)
        report(call, (struct problem){CHECK_INACCESSIBLE, SEVERITY_ERROR, .stops = true},
               "The argument %s names %llu bytes, which are not all there.",
               parameter_name(call->frame->entry, buffer_index).text,
               (unsigned long long)data_bytes(data));
    return true;
}

bool memory_check(struct checked *call, unsigned index, int64_t size)
{
    struct data memory = {
        argument(call->frame, index), size, {.dense = true, .size = 1, .extent = 1}, false};
    /* A window at MPI_BOTTOM spans all memory, mapped or not. */
    return !memory.address || check_there(call, &memory, index);
}

bool data_place(struct checked *call, struct data *data, unsigned buffer_index, int64_t offset,
                bool written)
{
    data->address = argument(call->frame, buffer_index) + (uintptr_t)offset;
    data->written = written;
    if (!check_there(call, data, buffer_index))
        return false;
    if (!(call->frame->entry->form & FORM_PERSISTENT))
        data_check_free(call, data);
    return true;
}

bool data_argument(struct checked *call, struct data *data, unsigned index, bool written)
{
    return data_describe(call, data, index + 1, count_argument(call->frame, index + 1), index + 2,
                         handle_argument(call->frame, index + 2)) &&
           data_place(call, data, index, 0, written);
}

void data_check_apart(struct checked *call, const struct data *read, const struct data *written)
{
    if (data_bytes(read) && data_bytes(written) && begin_of(read) < end_of(written) &&
        begin_of(written) < end_of(read))
        report(call, (struct problem){.check = CHECK_OVERLAP, .severity = SEVERITY_WARNING},
               "The call's send and receive buffers overlap.");
}

struct hashing {
    const void *bytes;
    uint64_t size, hash;
};

static void hash_bytes(void *context)
{
    struct hashing *hashing = context;
    hashing->hash = XXH3_64bits(hashing->bytes, hashing->size);
}

static const void *pack(const struct data *data, uint64_t bytes)
{
    uint64_t count = (bytes + (uint64_t)data->type.size - 1) / (uint64_t)data->type.size;
    uint64_t size = count * (uint64_t)data->type.size;
    if (size > PACK_LIMIT || !data->address || process.session || !type_of(&data->type))
        return NULL;
    if (packed.size < size) {
        free(packed.bytes);
        packed.size = (packed.bytes = malloc(size)) ? size : 0;
    }
    int position = 0;
    return packed.bytes &&
                   checker.Pack(memory_at(data->address), (int)count, data->type.handle,
                                packed.bytes, (int)size, &position, mpi.abi.comm_self) == 0 &&
                   (uint64_t)position == size
               ? packed.bytes
               : NULL;
}

bool data_hash(const struct data *data, uint64_t bytes, uint64_t *hash)
{
    *hash = 0;
    if (!bytes)
        return data->type.serial || !data->count;
    if (checker.hands_off || data->type.padded || bytes > data_bytes(data))
        return false;
    struct hashing hashing = {NULL, bytes, 0};
    if (UNLIKELY(checker.under_valgrind))
        VALGRIND_DISABLE_ERROR_REPORTING;
    hashing.bytes = is_contiguous(data) ? memory_at(begin_of(data)) : pack(data, bytes);
    bool hashed = hashing.bytes && survive_faults(hash_bytes, &hashing);
    if (UNLIKELY(checker.under_valgrind)) {
        VALGRIND_MAKE_MEM_DEFINED(&hashing, sizeof hashing);
        VALGRIND_ENABLE_ERROR_REPORTING;
    }
    *hash = hashing.hash;
    return hashed;
}

static void ask_valgrind(struct checked *call, const struct data *data)
{
    if (!is_contiguous(data) || !data_bytes(data))
        return;
    if (checking(CHECK_INACCESSIBLE) &&
        VALGRIND_CHECK_MEM_IS_ADDRESSABLE(begin_of(data), data_bytes(data))) {
        report(call, (struct problem){.check = CHECK_INACCESSIBLE, .severity = SEVERITY_ERROR},
               "Valgrind finds that the send buffer is not all the program's to read.");
        return;
    }
    uintptr_t undefined =
        checking(CHECK_INITIALIZATION) && !data->type.untyped && !data->type.padded
            ? VALGRIND_CHECK_MEM_IS_DEFINED(begin_of(data), data_bytes(data))
            : 0;
    if (undefined)
        report(call, (struct problem){.check = CHECK_INITIALIZATION, .severity = SEVERITY_ERROR},
               "Byte %zu of the data that is sent was never given a value.",
               (size_t)(undefined - begin_of(data)));
}

bool data_hash_sent(struct checked *call, const struct data *data, uint64_t *hash)
{
    if (UNLIKELY(checker.under_valgrind))
        ask_valgrind(call, data);
    return (checking(CHECK_MODIFICATION) || checking(CHECK_MESSAGE_CORRUPTED) ||
            checking(CHECK_COLLECTIVE_CORRUPTED)) &&
           data_hash(data, data_bytes(data), hash);
}

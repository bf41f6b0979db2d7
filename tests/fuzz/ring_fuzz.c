/* Whatever a program leaves in its ring, the encoder makes blocks of it that decode. */
#include "common/memory.h"
#include "tests/fuzz/fuzz.h"
#include "trace/decoder.h"
#include "trace/encoder.h"
#include "trace/overview.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    size_t count = (size - 2) / sizeof(struct record);
    struct record *records = allocate(count, sizeof *records);
    memcpy(records, data + 2, count * sizeof *records);
    struct encoder *encoder = encoder_create(0, 1U + data[0], 0);
    struct buffer blocks = {0};
    encoder_limit_blocks(encoder, data[1]);
    size_t accounted = encoder_add(encoder, records, count, UINT64_C(1) << 56, &blocks);
    encoder_flush(encoder, &blocks);

    struct decoder decoder = {0};
    struct stored_overview overview = {0};
    for (size_t at = 0; at < blocks.count;) {
        struct block_header header;
        require(block_header_read(&header, blocks.items + at));
        struct buffer block = {blocks.items + at, sizeof header + header.size, 0};
        require(overview_decode(&overview, &header, block.items + sizeof header));
        require(decoder_start(&decoder, &block));
        for (struct record record; decoder_next(&decoder, &record, 1); accounted++)
            require(header.begin <= record.begin && record.begin <= record.end &&
                    record.end <= header.end);
        at += block.count;
    }
    require(accounted == count);
    overview_free(&overview);
    decoder_free(&decoder);
    encoder_free(encoder);
    ARRAY_FREE(blocks);
    free(records);
    return 0;
}

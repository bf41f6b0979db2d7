#include "trace/buffer.h"

#include "common/memory.h"

#include <pthread.h>
#define ZSTD_STATIC_LINKING_ONLY /* for ZSTD_c_literalCompressionMode */
#include <zstd.h>

uint8_t *buffer_room(struct buffer *buffer, size_t size)
{
    ARRAY_RESERVE(*buffer, buffer->count + size);
    return buffer->items + buffer->count;
}

void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(buffer_room(buffer, size), data, size);
    buffer->count += size;
}

void buffer_put_number(struct buffer *buffer, uint64_t value)
{
    uint8_t *end = varint_put(buffer_room(buffer, VARINT_LIMIT), value);
    buffer->count = (size_t)(end - buffer->items);
}

void buffer_put_text(struct buffer *buffer, const char *text)
{
    buffer_put(buffer, text ? text : "", text ? strlen(text) + 1 : 1);
}

void buffer_put_words(struct buffer *buffer, const void *data, size_t size)
{
    size_t count = size / sizeof(uint64_t);
    uint8_t *at = varint_put(buffer_room(buffer, (count + 1) * VARINT_LIMIT), count);
    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        memcpy(&word, (const char *)data + i * sizeof word, sizeof word);
        at = varint_put(at, word);
    }
    buffer->count = (size_t)(at - buffer->items);
}

/* A zstd context is costly to make, so each thread keeps one of either kind. */
static pthread_key_t packer_key, unpacker_key;

static void free_packer(void *packer)
{
    ZSTD_freeCCtx(packer);
}

static void free_unpacker(void *unpacker)
{
    ZSTD_freeDCtx(unpacker);
}

__attribute__((constructor)) static void make_keys(void)
{
    pthread_key_create(&packer_key, free_packer);
    pthread_key_create(&unpacker_key, free_unpacker);
}

static ZSTD_CCtx *packer_for(enum packing packing)
{
    enum { HUFFMAN_ALWAYS = 1 }; /* the constant's name differs between releases */
    ZSTD_CCtx *packer = pthread_getspecific(packer_key);
    if (!packer) {
        packer = ZSTD_createCCtx();
        if (!packer)
            out_of_memory();
        pthread_setspecific(packer_key, packer);
    }
    ZSTD_CCtx_reset(packer, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, packing == PACK_CHECKED);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel,
                           packing == PACK_NOISE ? ZSTD_minCLevel() : 1);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_literalCompressionMode, HUFFMAN_ALWAYS);
    if (packing == PACK_NOISE)
        ZSTD_CCtx_setParameter(packer, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
    return packer;
}

void buffer_pack(struct buffer *buffer, const void *data, size_t size, enum packing packing)
{
    size_t room = ZSTD_compressBound(size);
    size_t packed =
        ZSTD_compress2(packer_for(packing), buffer_room(buffer, room), room, data, size);
    if (ZSTD_isError(packed))
        out_of_memory(); /* nothing else can fail, given that much room */
    buffer->count += packed;
}

bool buffer_unpack(struct buffer *buffer, const void *frames, size_t size, size_t limit)
{
    buffer->count = 0;
    unsigned long long unpacked = ZSTD_findDecompressedSize(frames, size);
    if (unpacked > limit)
        return false;
    ZSTD_DCtx *unpacker = pthread_getspecific(unpacker_key);
    if (!unpacker) {
        unpacker = ZSTD_createDCtx();
        if (!unpacker)
            out_of_memory();
        pthread_setspecific(unpacker_key, unpacker);
    }
    if (ZSTD_decompressDCtx(unpacker, buffer_room(buffer, unpacked), unpacked, frames, size) !=
        unpacked)
        return false;
    buffer->count = unpacked;
    return true;
}

size_t span_count(struct span *span, size_t least_size)
{
    uint64_t count = span_number(span);
    span->failed |= count > span_left(span) / least_size;
    return span->failed ? 0 : count;
}

const void *span_bytes(struct span *span, size_t size)
{
    if (size > span_left(span)) {
        span->failed = true;
        return NULL;
    }
    span->at += size;
    return span->at - size;
}

const char *span_text(struct span *span)
{
    const uint8_t *end = span_left(span) ? memchr(span->at, 0, span_left(span)) : NULL;
    span->failed |= !end;
    return end ? span_bytes(span, (size_t)(end - span->at) + 1) : "";
}

void span_words(struct span *span, void *data, size_t size)
{
    size_t count = span_count(span, 1);
    for (size_t i = 0; i < MAX(count, size / sizeof(uint64_t)); i++) {
        uint64_t word = i < count ? span_number(span) : 0;
        if (i < size / sizeof word)
            memcpy((char *)data + i * sizeof word, &word, sizeof word);
    }
}

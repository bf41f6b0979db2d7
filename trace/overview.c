#include "trace/overview.h"

#include "common/files.h"

enum { UNPACKED_LIMIT = 1 << 21 };

void overview_encode(struct stored_overview *overview, uint64_t begin, struct buffer *out)
{
    struct buffer *bytes = &overview->unpacked;
    bytes->count = 0;
    buffer_put_number(bytes, overview->open_sites.count);
    ARRAY_EACH (site, overview->open_sites)
        buffer_put_number(bytes, *site);
    buffer_put_number(bytes, overview->slices.count);
    ARRAY_EACH (slice, overview->slices) {
        buffer_put_number(bytes, slice->end - begin);
        buffer_put_number(bytes, slice->busy);
        buffer_put_number(bytes, slice->longest_site);
        begin = slice->end;
    }
    buffer_put_number(bytes, overview->sites.count);
    ARRAY_EACH (site, overview->sites) {
        buffer_put_number(bytes, site->site);
        buffer_put_number(bytes, site->calls);
        buffer_put_number(bytes, site->units);
    }
    buffer_pack(out, bytes->items, bytes->count, PACK_CHECKED);
}

bool overview_decode(struct stored_overview *overview, const struct block_header *header,
                     const void *content)
{
    overview->open_sites.count = overview->slices.count = overview->sites.count = 0;
    if (!buffer_unpack(&overview->unpacked, content, header->overview_size, UNPACKED_LIMIT))
        return false;
    struct span bytes = span_of(overview->unpacked.items, overview->unpacked.count);
    for (size_t left = span_count(&bytes, 1); left; left--)
        *ARRAY_ADD(overview->open_sites) = (uint16_t)span_number(&bytes);
    uint64_t time = header->begin;
    for (size_t left = span_count(&bytes, 3); left; left--) {
        struct stored_slice *slice = ARRAY_ADD(overview->slices);
        slice->end = time += span_number(&bytes);
        slice->busy = span_number(&bytes);
        slice->longest_site = (uint16_t)span_number(&bytes);
    }
    for (size_t left = span_count(&bytes, 3); left; left--) {
        struct stored_site *site = ARRAY_ADD(overview->sites);
        site->site = (uint16_t)span_number(&bytes);
        site->calls = span_number(&bytes);
        site->units = span_number(&bytes);
    }
    return !bytes.failed;
}

bool overview_read(struct stored_overview *overview, int fd, uint64_t offset,
                   struct buffer *scratch)
{
    struct block_header header;
    scratch->count = 0;
    return read_all_at(fd, &header, sizeof header, (off_t)offset) &&
           block_header_read(&header, &header) && header.overview_size <= UNPACKED_LIMIT &&
           read_all_at(fd, buffer_room(scratch, header.overview_size), header.overview_size,
                       (off_t)(offset + sizeof header)) &&
           overview_decode(overview, &header, scratch->items);
}

void overview_free(struct stored_overview *overview)
{
    ARRAY_FREE(overview->open_sites);
    ARRAY_FREE(overview->slices);
    ARRAY_FREE(overview->sites);
    ARRAY_FREE(overview->unpacked);
}

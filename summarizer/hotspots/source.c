/* A hot function's source and machine code, each line with its time. */
#include "summarizer/hotspots/profile.h"

#include "summarizer/report/binary.h"

#include <capstone.h>
#include <gelf.h>
#include <inttypes.h>
#include <unistd.h>

enum { MARGIN = 2, REACH = 20, BYTES_BEFORE = 128, BYTES_AFTER = 96, LONGEST_INSTRUCTION = 15 };

static void begin_row(FILE *out, const struct profile *profile, int64_t ns, bool is_hottest)
{
    fprintf(out, "<span%s><i>%s</i>", is_hottest ? " class=\"here\"" : "",
            ns ? show_share(ratio((double)ns, (double)profile->total_ns)).text : "");
}

static void write_source(FILE *out, const struct profile *profile, const struct hot_line *hottest)
{
    const struct location *centre = &hottest->location;
    int64_t ns[2 * REACH + 1] = {0};
    int first = REACH, last = REACH;
    ARRAY_EACH (line, profile->lines) {
        int64_t at = (int64_t)line->location.line - centre->line + REACH;
        if (at < 0 || at > 2 * REACH || strcmp(line->location.file, centre->file) != 0)
            continue;
        ns[at] += line->ns;
        first = line->function == hottest->function ? MIN(first, (int)at) : first;
        last = line->function == hottest->function ? MAX(last, (int)at) : last;
    }
    fputs("<figure><figcaption>Source in <b>", out);
    html_text(out, basename(centre->file));
    fputs("</b></figcaption><pre class=\"source\">", out);
    for (int at = MAX(first - MARGIN, 0); at <= MIN(last + MARGIN, 2 * REACH); at++) {
        uint32_t number = centre->line + (uint32_t)(at - REACH);
        const char *text = symbols_source_line(profile->report->symbols, centre->file, number);
        if (!text && !ns[at])
            continue;
        begin_row(out, profile, ns[at], at == REACH);
        fprintf(out, "<i>%" PRIu32 "</i>", number);
        html_text(out, text ?: "");
        fputs("</span>", out);
    }
    fputs("</pre></figure>", out);
}

/* From the file, if it is still the one that ran. Returns how many bytes there are. */
static size_t read_code(const struct trace *trace, struct code_address from, uint8_t *bytes,
                        size_t size, bool *is_arm)
{
    struct binary *same =
        binary_open(from.module, from.build_id, trace->start_realtime_ns / NS_PER_SECOND);
    int fd = same ? open(from.module, O_RDONLY | O_CLOEXEC) : -1;
    binary_close(same);
    if (fd < 0)
        return 0;
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    GElf_Phdr part;
    ssize_t got = 0;
    *is_arm = gelf_getehdr(elf, &header) && header.e_machine == EM_AARCH64;
    for (int i = 0; gelf_getphdr(elf, i, &part); i++)
        if (part.p_type == PT_LOAD && from.offset - part.p_vaddr < part.p_filesz)
            got = pread(fd, bytes, size, (off_t)(from.offset - part.p_vaddr + part.p_offset));
    elf_end(elf);
    close(fd);
    return (size_t)MAX(got, 0);
}

/* Only a sampled address is known to begin an instruction, so the listing starts at one. */
static void write_assembly(FILE *out, const struct profile *profile, uint32_t function)
{
    const struct hot_instruction *hottest = NULL;
    ARRAY_EACH (each, profile->instructions)
        if (each->function == function && (!hottest || each->ns > hottest->ns))
            hottest = each;
    if (!hottest)
        return;
    struct code_address at = hottest->address;
    uint64_t centre = at.offset, last = centre;
    ARRAY_EACH (each, profile->instructions) {
        uint64_t offset = each->address.offset;
        if (each->function == function && offset + BYTES_BEFORE >= centre &&
            offset <= centre + BYTES_AFTER) {
            at.offset = MIN(at.offset, offset);
            last = MAX(last, offset);
        }
    }
    uint8_t bytes[BYTES_BEFORE + BYTES_AFTER + LONGEST_INSTRUCTION];
    bool is_arm = false;
    size_t size = read_code(profile->report->trace, at, bytes,
                            last - at.offset + LONGEST_INSTRUCTION, &is_arm);
    csh decoder;
    if (!size ||
        cs_open(is_arm ? CS_ARCH_ARM64 : CS_ARCH_X86, is_arm ? CS_MODE_ARM : CS_MODE_64, &decoder))
        return;
    cs_insn *instructions = NULL;
    size_t count = cs_disasm(decoder, bytes, size, at.offset, 0, &instructions);
    fputs("<figure><figcaption>Assembly, with its source lines</figcaption><pre class=\"source\">",
          out);
    for (size_t i = 0; i < count; i++) {
        at.offset = instructions[i].address;
        uint32_t line = code_location(profile->report, at).line;
        begin_row(out, profile, profile_instruction_ns(profile, at), at.offset == centre);
        fprintf(out, "<i>%.0" PRIu32 "</i>%" PRIx64 "  %-9s ", line, at.offset,
                instructions[i].mnemonic);
        html_text(out, instructions[i].op_str);
        fputs("</span>", out);
    }
    fputs("</pre></figure>", out);
    cs_free(instructions, count);
    cs_close(&decoder);
}

void profile_add_source(const struct profile *profile, struct section *section, uint32_t index)
{
    const struct hot_function *function = &profile->functions.items[index];
    const struct hot_line *hottest = &profile->lines.items[function->hottest_line - 1];
    FILE *out = section_markup(section);
    fputs("<h3>Inside ", out);
    html_text(out, function->name);
    fputs("</h3><div class=\"places\">", out);
    if (hottest->location.line)
        write_source(out, profile, hottest);
    write_assembly(out, profile, index);
    fputs("</div>", out);
    fclose(out);
}

#include "config/table.h"
#include "config/values.h"
#include "tests/support/unit.h"

#include <string.h>

static struct settings settings;
static struct failure why;

TEST_ROUNDS(every_default_is_valid_and_prints_back, SETTING_COUNT)
{
    static struct settings again;
    const struct setting *setting = &setting_table[round];
    char text[SETTING_TEXT_SIZE];
    ck_assert_msg(setting_parse(setting, &settings, setting->fallback, &why), "%s: %s",
                  setting->name, why.text);
    setting_format(setting, &settings, text);
    ck_assert(setting_parse(setting, &again, text, &why));
    ck_assert_mem_eq(&again, &settings, sizeof settings);
    ck_assert_ptr_eq(setting_find(setting->name), setting);
}

TEST(sizes_are_read_as_people_write_them)
{
    const char *same[] = {"2g",           "2G",   "2 GiB",      "2gb",
                          " 2048 MB\r\n", "2.0G", "2\u00a0GiB", "2147483648"};
    const char *wrong[] = {"", "G", "-1G", "1,5G", "1.5", "2 gigs", "2G 1", "1e9", "99999999T"};
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(same); i++)
        ck_assert_msg(parse_size(same[i], &bytes, NULL) && bytes == 2147483648, "%s", same[i]);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_msg(!parse_size(wrong[i], &bytes, NULL), "%s", wrong[i]);
}

TEST(times_are_read_as_people_write_them)
{
    const char *same[] = {"90", "90s", "1.5 min", "1m30s", "1m+30s", "1M 30S", "90000ms"};
    const char *wrong[] = {"", "s", "1m30", "1:30", "-5s", "1m+", "9999999d"};
    int64_t ns;
    for (size_t i = 0; i < COUNT_OF(same); i++)
        ck_assert_msg(parse_duration(same[i], &ns, NULL) && ns == 90000000000, "%s", same[i]);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_msg(!parse_duration(wrong[i], &ns, NULL), "%s", wrong[i]);
}

TEST_ROUNDS(any_size_and_time_prints_without_loss, 20)
{
    uint64_t seed = (uint64_t)round, bytes;
    int64_t ns;
    char text[VALUE_TEXT_SIZE];
    for (int i = 0; i < 100; i++) {
        uint64_t value = random_below(&seed, 1000) << random_below(&seed, 53);
        format_exact_size(value, text);
        ck_assert(parse_size(text, &bytes, NULL) && bytes == value);
        format_exact_duration((int64_t)value, text);
        ck_assert(parse_duration(text, &ns, NULL) && ns == (int64_t)value);
    }
}

TEST(contradicting_modes_are_refused)
{
    unsigned modes;
    ck_assert(parse_modes("Profile, locks", &modes, NULL));
    ck_assert_uint_eq(modes, MODE_PROFILE | MODE_LOCKS);
    ck_assert(!parse_modes("trace,profile", &modes, NULL));
    ck_assert(!parse_modes("off,trace", &modes, NULL));
    ck_assert(!parse_modes(",", &modes, NULL));
}

TEST(a_bad_variable_keeps_the_earlier_value_and_spares_the_others)
{
    char *environment[] = {"ITAC_MAX_SIZE=lots", "VT_FLUSH_PREFIX=/a", "ITAC_FLUSH_PREFIX=/b",
                           "ITAC_ENABLED=false", NULL};
    settings_defaults(&settings);
    ck_assert(!settings_apply_environment(&settings, environment, &why));
    ck_assert_ptr_nonnull(strstr(why.text, "ITAC_MAX_SIZE=lots: expected a size"));
    ck_assert_uint_eq(settings.max_size, UINT64_C(10) << 30);
    ck_assert_str_eq(settings.flush_prefix, "/b");
    ck_assert(settings.enabled);
}

TEST(programs_are_excluded_by_name_or_by_path)
{
    ck_assert(settings_set(&settings, "exclude", "vasp*, /opt/licensed/*", &why));
    ck_assert(settings_exclude_program(&settings, "/apps/vasp_std"));
    ck_assert(settings_exclude_program(&settings, "/opt/licensed/bin/solver"));
    ck_assert(!settings_exclude_program(&settings, "/vasp/lmp"));
}

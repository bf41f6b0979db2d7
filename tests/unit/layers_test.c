#include "config/layers/layers.h"
#include "config/layers/preload.h"
#include "config/layers/request.h"
#include "tests/support/unit.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIB(count) ((uint64_t)(count) << 20)
#define ASSERT_HAS(text, part) ck_assert_msg(strstr(text, part), "'%s' lacks '%s'", text, part)

static struct resolved resolved;
static const struct settings *const settings = &resolved.values.settings;
static struct faults faults;

#define RESOLVE(...)                                                                               \
    (faults = (struct faults){0},                                                                  \
     layers_resolve(&resolved,                                                                     \
                    (char *[]){"ITAC_SITE_CONFIG=site.yaml", "HOME=.", __VA_ARGS__, NULL},         \
                    &faults))

TEST(each_layer_lies_over_the_one_before)
{
    char site[512];
    snprintf(site, sizeof site,
             "users: {%s: {max-size: 4M}}\naccounts: {ocean: {max-size: 3M, ranks: 3}}\n"
             "partitions:\n  debug, short: {max-size: 2M, ranks: 2, output: two}\n"
             "max-size: 1M\nranks: 1\noutput: one\npresets: {small: {max-size: 7M}}\n",
             getpwuid(getuid())->pw_name);
    write_test_file("site.yaml", site);
    RESOLVE("SLURM_JOB_PARTITION=short", "SLURM_JOB_ACCOUNT=ocean");
    ck_assert_uint_eq(settings->max_size, MIB(4));
    ck_assert_str_eq(settings->ranks, "3");
    ck_assert_str_eq(settings->output, "two");
    ck_assert_str_eq(resolved.values.origins[SETTING_output], "site.yaml:4");
    RESOLVE("SLURM_JOB_PARTITION=shorter");
    ck_assert_str_eq(settings->output, "one");

    write_test_file(".config/itac/itac.yaml", "max-size: 5M\n");
    write_test_file("job.yaml", "max-size: 6M\n");
    RESOLVE(NULL);
    ck_assert_uint_eq(settings->max_size, MIB(5));
    RESOLVE("ITAC_CONFIG=job.yaml");
    ck_assert_uint_eq(settings->max_size, MIB(6));
    RESOLVE("ITAC_CONFIG=job.yaml", "ITAC_PRESET=small");
    ck_assert_uint_eq(settings->max_size, MIB(7));
    RESOLVE("ITAC_PRESET=small", "ITAC_MAX_SIZE=8M");
    ck_assert_uint_eq(settings->max_size, MIB(8));
    ck_assert_int_eq(faults.count, 0);
}

TEST(users_cannot_pass_limits_or_the_kill_switch)
{
    write_test_file("site.yaml",
                    "limits: {max-size: 2M, aggregator-cpu: 30}\n"
                    "accounts: {big: {limits: {max-size: 9M}}, banned: {enabled: no}}\n");
    write_test_file(".config/itac/itac.yaml", "limits: {max-size: 1T}\nenabled: true\n"
                                              "presets: {mine: {limits: {max-size: 1T}}}\n");
    RESOLVE("ITAC_MAX_SIZE=1T", "ITAC_PRESET=mine");
    ck_assert_uint_eq(settings->max_size, MIB(2));
    ck_assert_uint_eq(settings->aggregator_cpu, 30);
    ck_assert_int_eq(faults.count, 3);
    RESOLVE("ITAC_MAX_SIZE=1M");
    ck_assert_uint_eq(settings->max_size, MIB(1));
    RESOLVE("SLURM_JOB_ACCOUNT=big");
    ck_assert_uint_eq(settings->max_size, MIB(9));
    RESOLVE("SLURM_JOB_ACCOUNT=banned", "ITAC_MODE=trace", "ITAC_ENABLED=true");
    ck_assert_uint_eq(settings->modes, 0);
}

static const char *const same_files[] = {
    "max-size: 2 GiB\nmode: profile,locks\n",
    "\xef\xbb\xbfmax-size: 2g\r\n\r\nmode: [profile, locks]\r\n",
    "---\nMAX_SIZE: \"2048 MB\" # plenty\nMode:\n- Locks\n- PROFILE\noutput:\nlimits:\n---\n",
    "presets:\n  a: &base {max-size: 2G, mode: off}\n<<: *base\nmode: profile locks\nranks: ~",
    "{\"max-size\": 2147483648, \"mode\": \"profile, locks\"}",
};

TEST_ROUNDS(a_file_can_be_typed_in_many_ways, COUNT_OF(same_files))
{
    write_test_file("site.yaml", same_files[round]);
    RESOLVE(NULL);
    ck_assert_msg(!faults.count, "%s", faults.first.text);
    ck_assert_uint_eq(settings->max_size, MIB(2048));
    ck_assert_uint_eq(settings->modes, MODE_PROFILE | MODE_LOCKS);
}

static const struct {
    const char *text, *message;
} faulty_files[] = {
    {"mode: trace\nmax-sise: 1G\n",
     "2:1: unknown key 'max-sise'; the nearest valid one is 'max-size'"},
    {"users:\n  ann:\n    max-size: 100\n", "3:15: max-size: '100': expected at least 64 KiB"},
    {"max-size: 1G\nmode: off\nmax-size: 2G\n", "3:1: 'max-size' is already given on line 1"},
    {"max-size: 1G\nmax_size: 2G\n", "2:1: 'max_size' is already given on line 1"},
    {"limits:\n\tmax-size: 1G\n", "indent with spaces"},
    {"filter: *send*\n", "quote a value that starts with *"},
    {"max-size:1G\n", "1:1: expected lines of 'key: value'"},
    {"mode: off\n---\nmode: trace\n", "2:1: a second document"},
    {"limits: {mode: trace}\n", "'mode' cannot be limited"},
    {"presets: {profile: {}}\n", "a preset cannot have the name of a mode"},
    {"output: [a, b]\n", "output: expected a single value"},
    {"output: \"a\\0b\"\n", "NUL"},
    {"output: caf\xe9s\n", "save the file as UTF-8"},
    {"&a {<<: [*a, *a, *a]}\n", "an alias refers to itself"},
    {"a: [[[[[[[[[[[[[[[[[[[[[[[[\n", "nested too deeply"},
    {"\"\\e[2J\": 1\n", "unknown key '?[2J'"},
};

TEST_ROUNDS(a_fault_is_named_with_its_place, COUNT_OF(faulty_files))
{
    write_test_file("site.yaml", faulty_files[round].text);
    layers_check_file("site.yaml", true, &faults);
    ASSERT_HAS(faults.first.text, faulty_files[round].message);
}

TEST(a_fault_spares_the_rest_of_the_file)
{
    write_test_file("site.yaml", "max-size: lots\nenabled: false\n");
    RESOLVE(NULL);
    ck_assert_int_eq(faults.count, 1);
    ck_assert(!settings->enabled);
}

TEST(a_pipe_is_refused_and_not_waited_for)
{
    ck_assert_int_eq(mkfifo("job.yaml", 0600), 0);
    RESOLVE("ITAC_CONFIG=job.yaml");
    ck_assert_str_eq(faults.first.text, "job.yaml: not a regular file");
}

static unsigned modes_after_option(const char *option, char **environment)
{
    struct request request = {.values[SETTING_modes] = option};
    struct variables variables;
    variables_copy(&variables, environment);
    variables_set(&variables, SITE_FILE_VARIABLE, "site.yaml");
    request_export(&request, variables.entries, variables_set, &variables);
    layers_resolve(&resolved, variables.entries, &faults);
    variables_free(&variables);
    return settings->modes;
}

TEST(the_option_wins_over_what_a_batch_script_hands_down)
{
    write_test_file("site.yaml", "every-job: profile\npresets: {deep: {mode: hotspots}}\n");
    char *unasked[] = {"ITAC_UNASKED=1", NULL}, *off[] = {"ITAC_MODE=off", NULL};
    char *profile[] = {"ITAC_MODE=profile", NULL};
    ck_assert_uint_eq(modes_after_option(NULL, unasked), MODE_PROFILE);
    ck_assert_uint_eq(modes_after_option("", unasked), MODE_TRACE);
    ck_assert_uint_eq(modes_after_option("", off), MODE_TRACE);
    ck_assert_uint_eq(modes_after_option("", profile), MODE_PROFILE);
    ck_assert_uint_eq(modes_after_option("deep", profile), MODE_HOTSPOTS);
    ck_assert_uint_eq(modes_after_option("deep,locks", profile), MODE_LOCKS);
}

static void assert_preload(unsigned modes, const char *before, const char *after)
{
    static struct settings extra = {.preload = "libmine.so, libmore.so"};
    struct variables variables;
    extra.modes = modes;
    variables_copy(&variables, (char *[]){NULL});
    preload_add(before, "p", &extra, NULL, variables_set, &variables);
    ck_assert_str_eq(environment_get(variables.entries, "LD_PRELOAD"), after);
    variables_free(&variables);
}

TEST(the_users_preloads_are_kept_and_nothing_is_doubled)
{
    write_test_file("p/slib/libVT.so", "");
    write_test_file("p/slib/libVTomp.so", "");
    assert_preload(MODE_TRACE, NULL, "p/slib/libVT.so:libmine.so:libmore.so");
    assert_preload(MODE_TRACE, "liba.so libVT.so:libmine.so::/old/libVT.so:/old/libVTomp.so",
                   "p/slib/libVT.so:liba.so:libmine.so:libmore.so");
    assert_preload(MODE_HOTSPOTS, "libVTmc.so",
                   "libVTmc.so:libmine.so:libmore.so:p/slib/libVTomp.so");
}

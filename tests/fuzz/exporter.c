// SPDX-License-Identifier: GPL-2.0-or-later
/* The saved state is restored, counted on from, shown to a scraper and saved again. */
#include <string.h>

#include "exporter/collector.h"
#include "exporter/state.h"
#include "fuzz.h"
#include "internal.h"
#include "quantity.h"

#define NOW_NS (1000 * NS_PER_S)
#define LINGER_NS (3600 * NS_PER_S)

static const struct exporter_config config = {
	.linger_ns = LINGER_NS,
	.breakdowns = (1U << NR_BREAKDOWNS) - 1,
	.max_series = 1,
	.keep_units = (char *[]){ NULL },
};

/* Two cgroups, so that one finds no room. */
static void take_reading(struct registry *registry, uint64_t now_ns)
{
	struct task used = { .domains = GERYON_DEFAULT_DOMAINS, .energy_uj = { { now_ns } } };
	struct geryon_total first = { .cgroup = "/a.service", .id = 2, .own = &used.visible };
	struct geryon_total second = { .cgroup = "/b.service", .id = 3, .own = &used.visible };

	registry_take_totals(registry, ROWS_OF_CGROUPS,
			     (struct geryon_total *[]){ &first, &second, NULL });
	registry_take_figure(registry, METRIC_DOMAIN, "package=\"0\"", now_ns);
	registry_commit(registry, now_ns, now_ns - LINGER_NS / 8);
}

/* Prometheus refuses the whole page for one line that it cannot read. */
static void check_page(const struct collector *collector)
{
	static GRegex *bad_line;
	g_autoptr(GBytes) page = exposition_render(collector, collector->audience.seen_ns);
	g_autofree char *text = g_strndup(g_bytes_get_data(page, NULL), g_bytes_get_size(page));

	if (!bad_line)
		bad_line = g_regex_new(
			"^(?!#|\\w+(\\{(\\w+=\"([^\"\\\\\\n]|\\\\.)*+\",?)*+\\})? [0-9.]+$)",
			G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
	g_assert(g_utf8_validate(text, -1, NULL) && !g_regex_match(bad_line, text, 0, NULL));
}

static void check_saved_again(const struct collector *collector, uint64_t now_ns)
{
	g_autoptr(GBytes) saved = state_pack(&collector->registry, &collector->audience);
	struct audience audience = { 0 };
	struct registry registry;

	registry_init(&registry, &config);
	g_assert_null(state_unpack(&registry, &audience, saved, now_ns));
	registry_clear(&registry);
}

/* Otherwise no mutation would get past it. */
static GBytes *with_its_digest(struct input input)
{
	static const char header[] = "geryon-exporter state 2\n";
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
	size_t digest_bytes = 16, offset = strlen(header) + digest_bytes;
	guint8 *file = g_memdup2(input.bytes, input.size);

	if (input.size >= offset && !memcmp(file, header, strlen(header))) {
		g_checksum_update(checksum, file + offset, (gssize)(input.size - offset));
		g_checksum_get_digest(checksum, file + strlen(header), &digest_bytes);
	}
	return g_bytes_new_take(file, input.size);
}

static bool read_state(struct input input)
{
	g_autoptr(GBytes) bytes = with_its_digest(input);
	struct geryon_status status = { .health = (struct geryon_health *[]){ NULL } };
	struct collector collector = {
		.reading = { .status = &status,
			     .books = (struct geryon_book *[]){ NULL },
			     .models = (struct geryon_model *[]){ NULL } },
	};
	const char *fault;

	registry_init(&collector.registry, &config);
	/* The exporter goes on whether or not it can use the state. */
	fault = state_unpack(&collector.registry, &collector.audience, bytes, NOW_NS);
	take_reading(&collector.registry, NOW_NS);
	check_page(&collector);
	registry_commit(&collector.registry, NOW_NS + LINGER_NS, NOW_NS);
	take_reading(&collector.registry, NOW_NS + 2 * LINGER_NS);
	check_saved_again(&collector, NOW_NS + 2 * LINGER_NS);
	registry_clear(&collector.registry);
	return !fault;
}

const struct target exporter_targets[] = {
	{ "exporter_state", read_state, 1000 },
	{ 0 },
};

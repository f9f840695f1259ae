// SPDX-License-Identifier: LGPL-2.1-or-later
#include <errno.h>

#include "internal.h"

struct package {
	struct geryon_package visible;
	struct task activity;
	struct geryon_book books[GERYON_NR_DOMAINS];
	const struct geryon_book *list[GERYON_NR_DOMAINS + 1];
};

static int decode_books(struct package *package, const struct attributes *reply)
{
	struct attributes fields;
	struct nlattr *attribute;
	size_t count = 0;
	int remaining;

	nla_for_each_attr(attribute, reply->head, reply->length, remaining) {
		if (nla_type(attribute) != GERYON_A_ENERGY || count == GERYON_NR_DOMAINS)
			continue;
		if (geryon_parse_nest(&fields, attribute) || !has(&fields, GERYON_A_DOMAIN))
			return -EPROTO;
		geryon_decode_book(&package->books[count], &fields);
		package->list[count] = &package->books[count];
		count++;
	}
	return 0;
}

static int decode_package(const struct attributes *reply, void *packages)
{
	struct package *package = geryon_list_add(packages, sizeof(*package));

	if (!package)
		return -ENOMEM;
	package->visible = (struct geryon_package){
		.package = get_u32(reply, GERYON_A_PACKAGE),
		.die = get_u32(reply, GERYON_A_DIE),
		.cpus = get_u32(reply, GERYON_A_CPUS),
		.settled_ns = get_u64(reply, GERYON_A_SETTLED_NS),
		.frequency_khz = get_u32(reply, GERYON_A_FREQUENCY_KHZ),
		.activity = &package->activity.visible,
		.books = package->list,
	};
	if (geryon_decode_figures(&package->activity, reply))
		return -EPROTO;
	package->activity.domains = 0;
	return decode_books(package, reply);
}

int geryon_get_packages(struct geryon *geryon, struct geryon_package ***packages)
{
	struct request request = {
		.command = GERYON_CMD_PACKAGE_GET,
		.dump = true,
		.decode = decode_package,
	};
	void **items;
	int error = geryon_request_list(geryon, &request, &items);

	if (!error)
		*packages = (struct geryon_package **)items;
	return error;
}

void geryon_packages_free(struct geryon_package **packages)
{
	geryon_list_free((void **)packages);
}

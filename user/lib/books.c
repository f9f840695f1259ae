// SPDX-License-Identifier: LGPL-2.1-or-later
/* A package's books, and the requests that change what goes into them. */
#include <errno.h>

#include "internal.h"

static void fill_book(struct geryon_book *book, const struct attributes *reply)
{
	book->package = get_u32(reply, GERYON_A_PACKAGE);
	book->die = get_u32(reply, GERYON_A_DIE);
	book->domain = get_u32(reply, GERYON_A_DOMAIN);
	book->state = get_u32(reply, GERYON_A_DOMAIN_STATE);
	if (has(reply, GERYON_A_STATIC_METHOD))
		book->static_method = get_u32(reply, GERYON_A_STATIC_METHOD);
	book->unit_uncertain = has(reply, GERYON_A_UNIT_UNCERTAIN);
	book->cpus = get_u32(reply, GERYON_A_CPUS);
	book->settled_ns = get_u64(reply, GERYON_A_SETTLED_NS);
	book->total_uj = get_u64(reply, GERYON_A_TOTAL_UJ);
	book->static_uj = get_u64(reply, GERYON_A_STATIC_UJ);
	book->tasks_uj = get_u64(reply, GERYON_A_TASKS_UJ);
	book->interrupts_uj = get_u64(reply, GERYON_A_INTERRUPTS_UJ);
	book->unattributed_uj = get_u64(reply, GERYON_A_UNATTRIBUTED_UJ);
	book->static_excess_uj = get_u64(reply, GERYON_A_STATIC_EXCESS_UJ);
	book->static_mw = get_u32(reply, GERYON_A_STATIC_MW);
	book->static_low_mw = get_u32(reply, GERYON_A_STATIC_LOW_MW);
	book->static_high_mw = get_u32(reply, GERYON_A_STATIC_HIGH_MW);
	book->tdp_mw = get_u32(reply, GERYON_A_TDP_MW);
	book->sharing = get_u32(reply, GERYON_A_SHARING);
	book->idle_ns = get_u64(reply, GERYON_A_IDLE_NS);
	book->idle_uj = get_u64(reply, GERYON_A_IDLE_UJ);
}

static int decode_book(const struct attributes *reply, void *books)
{
	struct geryon_book *book;

	if (!has(reply, GERYON_A_DOMAIN) || !has(reply, GERYON_A_DOMAIN_STATE))
		return -EPROTO;
	book = geryon_list_add(books, sizeof(*book));
	if (!book)
		return -ENOMEM;
	fill_book(book, reply);
	return 0;
}

int geryon_add_nested_book(struct list *books, const struct nlattr *nest)
{
	struct attributes fields;

	return geryon_parse_nest(&fields, nest) ? -EPROTO : decode_book(&fields, books);
}

int geryon_get_books(struct geryon *geryon, struct geryon_book ***books)
{
	struct request request = {
		.command = GERYON_CMD_BOOKS_GET,
		.dump = true,
		.decode = decode_book,
	};

	return geryon_request_list(geryon, &request, books);
}

void geryon_books_free(struct geryon_book **books)
{
	geryon_list_free((void **)books);
}

static int request_static(struct geryon *geryon, uint32_t package, enum geryon_domain domain,
			  struct argument level, struct argument method)
{
	struct request request = {
		.command = GERYON_CMD_STATIC_SET,
		.arguments = { { GERYON_A_DOMAIN, domain }, level, method },
	};

	if (package != GERYON_ALL_PACKAGES)
		request.arguments[3] = (struct argument){ GERYON_A_PACKAGE, package };
	return geryon_request(geryon, &request);
}

int geryon_set_static(struct geryon *geryon, uint32_t package, enum geryon_domain domain,
		      uint32_t static_mw)
{
	return request_static(geryon, package, domain,
			      (struct argument){ GERYON_A_STATIC_MW, static_mw },
			      (struct argument){ 0 });
}

int geryon_set_calibrated(struct geryon *geryon, uint32_t package, enum geryon_domain domain,
			  uint32_t static_mw)
{
	return request_static(
		geryon, package, domain, (struct argument){ GERYON_A_STATIC_MW, static_mw },
		(struct argument){ GERYON_A_STATIC_METHOD, GERYON_STATIC_METHOD_CALIBRATED });
}

int geryon_learn_static(struct geryon *geryon, uint32_t package, enum geryon_domain domain)
{
	return request_static(geryon, package, domain, (struct argument){ 0 },
			      (struct argument){ 0 });
}

int geryon_feed(struct geryon *geryon, uint64_t energy_uj, uint32_t timeout_ms)
{
	struct request request = {
		.command = GERYON_CMD_FEED,
		.arguments = { { GERYON_A_TIMEOUT_MS, timeout_ms } },
	};

	if (energy_uj != GERYON_UNKNOWN)
		request.arguments[1] = (struct argument){ GERYON_A_ENERGY_UJ, energy_uj };
	return geryon_request(geryon, &request);
}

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
		fill_book(&package->books[count], &fields);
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

	return geryon_request_list(geryon, &request, packages);
}

void geryon_packages_free(struct geryon_package **packages)
{
	geryon_list_free((void **)packages);
}

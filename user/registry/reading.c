// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "reading.h"

int module_read(struct module_reading *reading, struct geryon *geryon)
{
	int error = geryon_sync(geryon);

	/* A module that was loaded anew answers only a new connection. */
	if (error == -ENODEV)
		error = geryon_sync(geryon);
	if (!error || error == -ETIMEDOUT)
		error = geryon_get_status(geryon, &reading->status);
	if (!error)
		error = geryon_get_books(geryon, &reading->books);
	if (!error)
		error = geryon_get_models(geryon, &reading->models);
	if (!error)
		error = geryon_get_external(geryon, &reading->external);
	/* After an upgrade, the old module runs on until it is reloaded. */
	return error == -EOPNOTSUPP && reading->models ? 0 : error;
}

void module_reading_clear(struct module_reading *reading)
{
	geryon_status_free(reading->status);
	geryon_books_free(reading->books);
	geryon_models_free(reading->models);
	geryon_external_free(reading->external);
	*reading = (struct module_reading){ 0 };
}

bool module_is_accounting(const struct module_reading *reading)
{
	bool any = false;

	for (struct geryon_book **books = reading->books; *books; books++) {
		const struct geryon_book *book = *books;

		if ((book->domain != GERYON_DOMAIN_PACKAGE && book->domain != GERYON_DOMAIN_DRAM) ||
		    book->total_uj == GERYON_UNKNOWN || book->state == GERYON_DOMAIN_STATE_OFFLINE)
			continue;
		if (book->state != GERYON_DOMAIN_STATE_LIVE)
			return false;
		any = true;
	}
	return any;
}

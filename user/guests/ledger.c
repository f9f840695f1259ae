// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "each.h"
#include "guests.h"
#include "names.h"

/* No guest's folder begins with a dot. */
#define LEDGER_NAME ".ledger.json"
#define LEDGER_VERSION 1
#define FOLDER_NAME_PATTERN "^[\\w%~-][\\w%~.+@-]{0,254}$"

static void free_account(void *account)
{
	g_free(((struct guest_account *)account)->folder_name);
	g_free(account);
}

static struct guest_account *new_account(const char *folder_name)
{
	struct guest_account *account = g_new0(struct guest_account, 1);

	account->folder_name = g_strdup(folder_name);
	return account;
}

static struct guest_account *add_account(struct guest_ledger *ledger, const char *folder_name,
					 unsigned int vmid)
{
	struct guest_account *account = new_account(folder_name);

	account->vmid = vmid;
	g_hash_table_replace(ledger->accounts, account->folder_name, account);
	return account;
}

static struct guest_account *add_worker(struct guest_ledger *ledger, const char *folder_name)
{
	struct guest_account *worker = new_account(folder_name);

	g_ptr_array_add(ledger->workers, worker);
	return worker;
}

static _Noreturn void exit_damaged(const struct guest_ledger *ledger, const char *cause)
{
	g_autofree char *printable = name_on_screen(cause);

	errx(EXIT_FAILURE, "%s is damaged: %s\nRemove it to start every guest's counter again.",
	     ledger->path, printable);
}

static void read_account(struct guest_ledger *ledger, struct guest_account *account, json_t *row)
{
	json_int_t total_uj, task_id, pid;
	json_t *billed_uj;
	json_error_t error;
	int vmid;

	if (json_unpack_ex(row, &error, 0, "{s:i, s:I, s:I, s:I, s:o}", "vmid", &vmid, "total_uj",
			   &total_uj, "task_id", &task_id, "pid", &pid, "billed_uj", &billed_uj))
		exit_damaged(ledger, error.text);
	if (total_uj < 0 || task_id < 0 || json_integer_value(billed_uj) < 0)
		exit_damaged(ledger, "a figure is negative");
	account->vmid = vmid;
	account->total_uj = total_uj;
	guest_account_hold(account, task_id, pid);
	account->billed_uj = json_is_integer(billed_uj) ? (uint64_t)json_integer_value(billed_uj) :
							  GERYON_UNKNOWN;
}

/* The first ledgers had no such list. */
static void read_workers(struct guest_ledger *ledger, json_t *workers)
{
	json_t *row;
	size_t i;

	json_array_foreach(workers, i, row) {
		const char *folder_name = json_string_value(json_object_get(row, "guest"));

		if (!folder_name)
			exit_damaged(ledger, "a worker has no guest");
		read_account(ledger, add_worker(ledger, folder_name), row);
	}
}

static void read_ledger(struct guest_ledger *ledger, FILE *file)
{
	g_autoptr(GRegex) valid_name =
		g_regex_new(FOLDER_NAME_PATTERN, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
	const char *load, *figure, *folder_name;
	json_error_t error;
	json_auto_t *root = json_loadf(file, 0, &error);
	json_t *guests, *row;
	int version;

	if (!root || json_unpack_ex(root, &error, 0, "{s:i}", "version", &version))
		exit_damaged(ledger, error.text);
	if (version > LEDGER_VERSION)
		errx(EXIT_FAILURE, "%s has version %d, from a newer Geryon", ledger->path, version);
	if (json_unpack_ex(root, &error, 0, "{s:s, s:s, s:o}", "load", &load, "figure", &figure,
			   "guests", &guests))
		exit_damaged(ledger, error.text);
	if (!json_is_object(guests))
		exit_damaged(ledger, "\"guests\" is not an object");
	guest_ledger_follow(ledger, load, figure);
	json_object_foreach(guests, folder_name, row) {
		if (!g_regex_match(valid_name, folder_name, 0, NULL))
			exit_damaged(ledger, "a folder's name is not escaped");
		read_account(ledger, add_account(ledger, folder_name, 0), row);
	}
	read_workers(ledger, json_object_get(root, "workers"));
}

void guest_ledger_open(struct guest_ledger *ledger, const char *directory)
{
	FILE *file;

	*ledger = (struct guest_ledger){
		.path = g_build_filename(directory, LEDGER_NAME, NULL),
		.load = g_strdup(""),
		.figure = g_strdup(""),
		.accounts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_account),
		.workers = g_ptr_array_new_with_free_func(free_account),
	};
	file = fopen(ledger->path, "re");
	if (!file && errno != ENOENT)
		err(EXIT_FAILURE, "cannot read %s", ledger->path);
	if (!file)
		return;
	read_ledger(ledger, file);
	fclose(file);
}

static json_t *account_json(const struct guest_account *account)
{
	json_t *billed_uj = account->billed_uj == GERYON_UNKNOWN ?
				    json_null() :
				    json_integer((json_int_t)account->billed_uj);

	return json_pack("{s:i, s:I, s:I, s:I, s:o}", "vmid", account->vmid, "total_uj",
			 (json_int_t)account->total_uj, "task_id", (json_int_t)account->task_id,
			 "pid", (json_int_t)account->pid, "billed_uj", billed_uj);
}

static json_t *workers_json(const GPtrArray *workers)
{
	json_t *rows = json_array();

	for (unsigned int i = 0; i < workers->len; i++) {
		const struct guest_account *worker = workers->pdata[i];
		json_t *row = account_json(worker);

		json_object_set_new(row, "guest", json_string(worker->folder_name));
		json_array_append_new(rows, row);
	}
	return rows;
}

bool guest_ledger_save(const struct guest_ledger *ledger, GError **error)
{
	json_t *guests = json_object();
	json_auto_t *root = json_pack("{s:i, s:s, s:s, s:o}", "version", LEDGER_VERSION, "load",
				      ledger->load, "figure", ledger->figure, "guests", guests);
	g_autofree char *text = NULL;
	struct guest_account *account;

	for_each_value(each, ledger->accounts, account)
		json_object_set_new(guests, account->folder_name, account_json(account));
	json_object_set_new(root, "workers", workers_json(ledger->workers));
	text = json_dumps(root, JSON_INDENT(1));
	return g_file_set_contents_full(ledger->path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT,
					0600, error);
}

void guest_ledger_clear(struct guest_ledger *ledger)
{
	g_free(ledger->path);
	g_free(ledger->load);
	g_free(ledger->figure);
	g_hash_table_unref(ledger->accounts);
	g_ptr_array_unref(ledger->workers);
}

void guest_ledger_follow(struct guest_ledger *ledger, const char *load, const char *figure)
{
	bool reloaded = strcmp(load, ledger->load) != 0;
	struct guest_account *account;

	if (!reloaded && !strcmp(figure, ledger->figure))
		return;
	for_each_value(each, ledger->accounts, account) {
		if (reloaded)
			account->task_id = 0;
		account->billed_uj = GERYON_UNKNOWN;
	}
	if (reloaded)
		g_ptr_array_set_size(ledger->workers, 0);
	for (unsigned int i = 0; i < ledger->workers->len; i++)
		((struct guest_account *)ledger->workers->pdata[i])->billed_uj = GERYON_UNKNOWN;
	g_free(ledger->load);
	g_free(ledger->figure);
	ledger->load = g_strdup(load);
	ledger->figure = g_strdup(figure);
}

struct guest_account *guest_ledger_account(struct guest_ledger *ledger, const char *folder_name,
					   unsigned int vmid)
{
	g_autofree char *qualified = g_strdup_printf("%s@%u", folder_name, vmid);
	struct guest_account *account = g_hash_table_lookup(ledger->accounts, qualified);

	if (!account)
		account = g_hash_table_lookup(ledger->accounts, folder_name);
	if (account && account->vmid == vmid)
		return account;
	if (g_hash_table_size(ledger->accounts) >= MAX_GUESTS)
		return NULL;
	return add_account(ledger, account ? qualified : folder_name, vmid);
}

void guest_ledger_add_worker(struct guest_ledger *ledger, const char *folder_name, uint64_t task_id,
			     uint64_t pid)
{
	guest_account_hold(add_worker(ledger, folder_name), task_id, pid);
}

void guest_account_hold(struct guest_account *account, uint64_t task_id, uint64_t pid)
{
	account->task_id = task_id;
	account->pid = pid;
	account->billed_uj = 0;
}

void guest_account_bill(struct guest_account *account, uint64_t figure_uj)
{
	if (figure_uj == GERYON_UNKNOWN)
		return;
	if (account->billed_uj == GERYON_UNKNOWN)
		account->billed_uj = figure_uj;
	if (figure_uj > account->billed_uj) {
		account->total_uj += figure_uj - account->billed_uj;
		account->billed_uj = figure_uj;
	}
}

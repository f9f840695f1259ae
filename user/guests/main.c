// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "choices.h"
#include "client.h"
#include "command.h"
#include "config.h"
#include "each.h"
#include "guests.h"
#include "quantity.h"

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

static struct {
	const char *config;
	const char *directory;
	const char *interval;
	const char *count;
	const char *users;
	const char *domain;
	const char *estimator;
} asked;

static const struct command_option guests_options[] = {
	{ "directory", 'D', "DIR", "where the folders are kept", .value = &asked.directory },
	{ "interval", 'i', "TIME", "how often they are updated", .value = &asked.interval },
	{ "count", 'n', "N", "stop after N updates", .value = &asked.count },
	{ "users", 'u', "USERS", "whose QEMU may claim a name", .value = &asked.users },
	{ "domain", 'd', DOMAIN_CHOICES, "what to add up (default: package+dram)",
	  .value = &asked.domain },
	{ "estimator", 'e', ESTIMATOR_CHOICES, "the figure to give (default: energy)",
	  .value = &asked.estimator },
	{ "config", 'c', "FILE", "read this, not " CONFIG_PATH, .value = &asked.config },
	{ 0 },
};

struct keeper {
	struct client client;
	GHashTable *users;
	unsigned int domains;
	enum geryon_estimator estimator;
	char *boot_id;
	int directory;
	struct guest_ledger ledger;
	GHashTable *troubles; /* the warnings that this update gave cause for */
	GHashTable *old_troubles;
};

/* Warns once, for as long as the trouble lasts. Takes over @message. */
static void trouble(struct keeper *keeper, char *message)
{
	if (g_hash_table_add(keeper->troubles, message) &&
	    !g_hash_table_contains(keeper->old_troubles, message))
		warnx("%s", message);
}

static void age_troubles(struct keeper *keeper)
{
	GHashTable *older = keeper->old_troubles;

	g_hash_table_remove_all(older);
	keeper->old_troubles = keeper->troubles;
	keeper->troubles = older;
}

static uint64_t figure_uj(const struct keeper *keeper, const struct geryon_task *task)
{
	return geryon_task_energy_uj(task, keeper->domains, keeper->estimator);
}

static void follow_module(struct keeper *keeper, const struct geryon_status *status)
{
	g_autofree char *load = g_strdup_printf("%s/%" PRIu64, keeper->boot_id, status->loaded_ns);
	g_autofree char *domains = format_domain_set(keeper->domains);
	g_autofree char *figure = g_strjoin("/", estimator_name(keeper->estimator), domains, NULL);

	guest_ledger_follow(&keeper->ledger, load, figure);
}

/* Bills a process that has left the list. Its last figure may be a moment in coming. */
static void bill_leaver(struct keeper *keeper, struct guest_account *account)
{
	struct geryon_task *task = NULL;

	if (!geryon_get_process_or_exit(keeper->client.geryon, (pid_t)account->pid, &task) &&
	    task->id == account->task_id) {
		guest_account_bill(account, figure_uj(keeper, task));
		if (!task->exited) {
			geryon_task_free(task);
			return;
		}
	}
	geryon_task_free(task);
	account->task_id = 0;
}

static bool folder_is_gone(const struct keeper *keeper, const struct guest_account *account)
{
	return faccessat(keeper->directory, account->folder_name, F_OK, AT_SYMLINK_NOFOLLOW) &&
	       errno == ENOENT;
}

/* Takes the holders out of @strangers, and adds the accounts that changed to @due. */
static void bill_holders(struct keeper *keeper, GHashTable *strangers, GHashTable *due)
{
	struct guest_account *account;

	for_each_value(each, keeper->ledger.accounts, account) {
		const struct geryon_task *task = g_hash_table_lookup(strangers, &account->task_id);

		if (!account->task_id) {
			if (folder_is_gone(keeper, account))
				g_hash_table_iter_remove(&each);
			continue;
		}
		if (!task) {
			bill_leaver(keeper, account);
			g_hash_table_add(due, account);
			continue;
		}
		g_hash_table_remove(strangers, &task->id);
		guest_account_bill(account, figure_uj(keeper, task));
		if (figure_uj(keeper, task) != GERYON_UNKNOWN)
			g_hash_table_add(due, account);
	}
}

static struct guest_account *claim_name(struct keeper *keeper, const struct geryon_task *task,
					const struct guest_process *process)
{
	struct guest_account *account;

	if (figure_uj(keeper, task) == GERYON_UNKNOWN) {
		trouble(keeper, g_strdup_printf("%s: the module has no figure for %s",
						process->folder_name, keeper->ledger.figure));
		return NULL;
	}
	account = guest_ledger_account(&keeper->ledger, process->folder_name, process->vmid);
	if (!account) {
		trouble(keeper, g_strdup_printf("%d guests have folders; remove those of old ones",
						MAX_GUESTS));
		return NULL;
	}
	if (account->task_id) {
		trouble(keeper, g_strdup_printf("%s: process %" PRIu64 " has this name, so %" PRIu64
						" is not counted until that ends",
						account->folder_name, account->pid, task->pid));
		return NULL;
	}
	guest_account_hold(account, task->id, task->pid);
	guest_account_bill(account, figure_uj(keeper, task));
	return account;
}

static int compare_age(const void *left, const void *right)
{
	const struct geryon_task *a = left, *b = right;

	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

/* The oldest comes first, so that a name stays with its process when the module is reloaded. */
static void admit_guests(struct keeper *keeper, GHashTable *strangers, GHashTable *due)
{
	g_autoptr(GList) tasks = g_list_sort(g_hash_table_get_values(strangers), compare_age);

	for (GList *task = tasks; task; task = task->next) {
		struct guest_process process;
		struct guest_account *account;
		char *refusal;

		if (!guest_process_read(task->data, keeper->users, &process, &refusal)) {
			if (refusal)
				trouble(keeper, refusal);
			continue;
		}
		account = claim_name(keeper, task->data, &process);
		if (account)
			g_hash_table_add(due, account);
		g_free(process.folder_name);
	}
}

static void admit_workers(struct guest_ledger *ledger, GHashTable *strangers)
{
	g_autoptr(GHashTable) by_pid = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) known = g_hash_table_new(g_int64_hash, g_int64_equal);
	struct guest_account *account;
	struct geryon_task *task;

	for_each_value(each, ledger->accounts, account)
		if (account->task_id)
			g_hash_table_insert(by_pid, &account->pid, account);
	for (unsigned int i = 0; i < ledger->workers->len; i++)
		g_hash_table_add(known,
				 &((struct guest_account *)ledger->workers->pdata[i])->task_id);

	for_each_value(each, strangers, task) {
		uint64_t owner = guest_worker_owner(task);

		account = owner ? g_hash_table_lookup(by_pid, &owner) : NULL;
		if (account && !g_hash_table_contains(known, &task->id))
			guest_ledger_add_worker(ledger, account->folder_name, task->id, task->pid);
	}
}

static void bill_workers(struct keeper *keeper, GHashTable *strangers, GHashTable *due)
{
	GPtrArray *workers = keeper->ledger.workers;

	for (unsigned int i = workers->len; i--;) {
		struct guest_account *worker = workers->pdata[i];
		const struct geryon_task *task = g_hash_table_lookup(strangers, &worker->task_id);
		struct guest_account *guest =
			g_hash_table_lookup(keeper->ledger.accounts, worker->folder_name);

		if (task)
			guest_account_bill(worker, figure_uj(keeper, task));
		else
			bill_leaver(keeper, worker);
		if (guest && worker->total_uj) {
			guest->total_uj += worker->total_uj;
			g_hash_table_add(due, guest);
		}
		worker->total_uj = 0;
		if (!worker->task_id)
			g_ptr_array_remove_index_fast(workers, i);
	}
}

/* The ledger goes first: whenever this program dies, it knows of all that was shown. */
static void publish(struct keeper *keeper, GHashTable *due, const struct geryon_status *status)
{
	bool measured = status->measured && keeper->estimator != GERYON_ESTIMATOR_EXTERNAL;
	const char *source_name = geryon_source_name(status->source);
	g_autofree char *source =
		g_strjoin(" ", measured ? "measured" : "modelled",
			  source_name ? source_name : "unknown", keeper->ledger.figure, NULL);
	g_autoptr(GError) error = NULL;
	struct guest_account *account;

	if (!guest_ledger_save(&keeper->ledger, &error))
		errx(EXIT_FAILURE, "%s", error->message);
	for_each_value(each, due, account)
		if (!guest_folder_write(keeper->directory, account->folder_name, account->total_uj,
					source))
			trouble(keeper, g_strdup_printf("%s: cannot write the folder: %s",
							account->folder_name, strerror(errno)));
}

static void keep_folders(struct keeper *keeper, const struct geryon_status *status,
			 struct geryon_task **tasks)
{
	g_autoptr(GHashTable) strangers = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) due = g_hash_table_new(NULL, NULL);

	for (; *tasks; tasks++)
		g_hash_table_insert(strangers, &(*tasks)->id, *tasks);
	follow_module(keeper, status);
	bill_holders(keeper, strangers, due);
	admit_guests(keeper, strangers, due);
	admit_workers(&keeper->ledger, strangers);
	bill_workers(keeper, strangers, due);
	publish(keeper, due, status);
}

static void update(struct keeper *keeper)
{
	struct geryon *geryon = keeper->client.geryon;
	struct geryon_status *before = NULL, *after = NULL;
	struct geryon_task **tasks = NULL;

	age_troubles(keeper);
	/* If this fails, the next update has what is late. */
	geryon_sync(geryon);
	if (geryon_get_status(geryon, &before) ||
	    geryon_get_tasks(geryon, GERYON_SCOPE_PROCESS, &tasks) ||
	    geryon_get_status(geryon, &after))
		trouble(keeper,
			g_strconcat("the counters stand still: ", geryon_error(geryon), NULL));
	else if (before->loaded_ns == after->loaded_ns)
		keep_folders(keeper, after, tasks);
	geryon_tasks_free(tasks);
	geryon_status_free(before);
	geryon_status_free(after);
}

static void keeper_open(struct keeper *keeper, const char *directory)
{
	g_autoptr(GError) error = NULL;

	keeper->users = require_guest_users(asked.users);
	keeper->domains = require_domain_set(asked.domain);
	keeper->estimator = require_estimator(asked.estimator ? asked.estimator : "energy");
	client_open(&keeper->client);
	if (keeper->estimator != GERYON_ESTIMATOR_EXTERNAL || !keeper->client.external) {
		client_require_energy(&keeper->client);
		client_warn_of_energy(&keeper->client, keeper->domains);
	}
	if (!g_file_get_contents(BOOT_ID_PATH, &keeper->boot_id, NULL, &error))
		errx(EXIT_FAILURE, "%s", error->message);
	g_strchomp(keeper->boot_id);
	keeper->directory = guest_directory_open(directory);
	guest_ledger_open(&keeper->ledger, directory);
	keeper->troubles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	keeper->old_troubles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void keeper_close(struct keeper *keeper)
{
	g_hash_table_unref(keeper->old_troubles);
	g_hash_table_unref(keeper->troubles);
	guest_ledger_clear(&keeper->ledger);
	close(keeper->directory);
	g_free(keeper->boot_id);
	client_close(&keeper->client);
	g_hash_table_unref(keeper->users);
}

static int run_guests(char **operands G_GNUC_UNUSED)
{
	uint64_t count = asked.count ? require_number("--count", asked.count, 1, UINT32_MAX) : 0;
	struct keeper keeper;
	struct config config;
	int64_t due_us;

	config_load(&config, asked.config);
	config_override(&config, "guests", "directory", asked.directory);
	config_override(&config, "guests", "interval", asked.interval);
	keeper_open(&keeper, config.guests.directory);
	due_us = g_get_monotonic_time();
	for (uint64_t done = 1;; done++) {
		update(&keeper);
		if (done == count)
			break;
		/* Updates keep their beat, for a guest that divides by time, but never catch up. */
		while (due_us <= g_get_monotonic_time())
			due_us += (int64_t)(config.guests.interval_ns / NS_PER_US);
		g_usleep(MAX(due_us - g_get_monotonic_time(), 0));
	}
	keeper_close(&keeper);
	config_clear(&config);
	return EXIT_SUCCESS;
}

static const struct command guests_command = {
	.name = "guests",
	.summary = "keep a powercap folder for each virtual machine",
	.options = { guests_options },
	.run = run_guests,
};

int main(int argc, char **argv)
{
	return program_run_command("geryonctl", &guests_command, argc, argv);
}

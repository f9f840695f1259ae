// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A user names the cgroups in their slice as they like. So such a cgroup is looked up in that
 * user's files alone, and cannot take another's name; and no user's files name any other cgroup.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "each.h"
#include "readers.h"

#define USER_SLICE "/user.slice/user-"
#define MAX_USERS 256
#define MAX_BYTES_READ_OF_USER (32 * MIB)
#define MAX_BYTES_LISTED_OF_USERS (2 * MIB)

struct runtimes {
	struct file_tree tree;
	struct user_files *system;
	bool has_system_stores;
	GHashTable *users; /* by uid */
	struct kubelet_logs *logs; /* NULL until needed */
};

static struct user_files *user_files_new(struct file_tree *tree, uid_t uid)
{
	struct user_files *files = g_new(struct user_files, 1);

	*files = (struct user_files){
		.tree = tree,
		.is_system = !uid,
		.uid = uid,
		.bytes_left = uid ? MAX_BYTES_READ_OF_USER : SIZE_MAX,
	};
	for (enum store_kind kind = 0; kind < NR_STORE_KINDS; kind++)
		files->stores[kind] = g_ptr_array_new_with_free_func(g_free);
	return files;
}

static void user_files_free(void *pointer)
{
	struct user_files *files = pointer;

	for (enum store_kind kind = 0; kind < NR_STORE_KINDS; kind++)
		g_ptr_array_unref(files->stores[kind]);
	storage_forget_lists(files);
	g_free(files->name);
	g_free(files->home);
	g_free(files);
}

struct runtimes *runtimes_new(const char *root)
{
	struct runtimes *runtimes = g_new0(struct runtimes, 1);

	runtimes->tree.root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	runtimes->system = user_files_new(&runtimes->tree, 0);
	runtimes->users = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, user_files_free);
	return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	g_clear_pointer(&runtimes->logs, kubelet_logs_free);
	g_hash_table_unref(runtimes->users);
	user_files_free(runtimes->system);
	g_clear_pointer(&runtimes->tree.remote_devices, g_array_unref);
	if (runtimes->tree.root >= 0)
		close(runtimes->tree.root);
	g_free(runtimes);
}

uid_t user_of_cgroup(const char *cgroup)
{
	uint64_t uid;
	char *end;

	if (!cgroup || !g_str_has_prefix(cgroup, USER_SLICE))
		return 0;
	uid = g_ascii_strtoull(cgroup + strlen(USER_SLICE), &end, 10);
	return g_str_has_prefix(end, ".slice/") ? (uid_t)MIN(uid, (uid_t)-1) : 0;
}

static void add_stores(struct user_files *files, struct user_files *system)
{
	docker_add_stores(files);
	storage_add_stores(files, system);
	containerd_add_stores(files);
}

static void limit_other_lists(struct runtimes *runtimes, const struct user_files *spared)
{
	struct user_files *user;
	size_t bytes = 0;

	for_each_value(each, runtimes->users, user) {
		if (user == spared)
			continue;
		if (bytes + user->listed_bytes > MAX_BYTES_LISTED_OF_USERS)
			storage_forget_lists(user);
		bytes += user->listed_bytes;
	}
}

/* NULL if there are too many users. */
static struct user_files *files_of(struct runtimes *runtimes, uid_t uid)
{
	struct user_files *user = g_hash_table_lookup(runtimes->users, &uid);

	if (!uid) {
		if (!runtimes->has_system_stores)
			add_stores(runtimes->system, runtimes->system);
		runtimes->has_system_stores = true;
		return runtimes->system;
	}
	limit_other_lists(runtimes, user);
	if (user || g_hash_table_size(runtimes->users) >= MAX_USERS)
		return user;
	user = user_files_new(&runtimes->tree, uid);
	user_find_home(user, runtimes->system);
	add_stores(user, runtimes->system);
	g_hash_table_insert(runtimes->users, &user->uid, user);
	return user;
}

/* An id becomes part of a path, and a sandbox's comes from a file. */
static bool is_container_id(const char *id)
{
	return id && strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH &&
	       !id[CONTAINER_ID_LENGTH];
}

static bool ask_runtimes(struct user_files *files, const char *id, struct finding *finding)
{
	return is_container_id(id) &&
	       (docker_find(files, id, finding) || storage_find(files, id, finding) ||
		containerd_find(files, id, finding));
}

/* A pod that is made anew under the same name has another UID. */
static bool take_sandbox_labels(struct user_files *files, const char *sandbox_id,
				struct finding *finding)
{
	struct finding sandbox = { 0 };
	bool is_ours = ask_runtimes(files, sandbox_id, &sandbox) && sandbox.facts.pod_name &&
		       (!sandbox.facts.pod_uid || !finding->facts.pod_uid ||
			!strcmp(sandbox.facts.pod_uid, finding->facts.pod_uid));

	if (is_ours)
		finding_take_pod_labels(finding, &sandbox);
	finding_clear(&sandbox);
	return is_ours;
}

/* Only a container knows which sandbox is its pod's. */
static void find_labels_of_pod(struct runtimes *runtimes, struct finding *pod)
{
	g_autoptr(GPtrArray) ids = kubelet_containers_of_pod(runtimes->logs, &pod->facts);
	bool found = false;

	for (unsigned int i = 0; !found && i < ids->len; i++) {
		struct finding container = { 0 };

		found = ask_runtimes(runtimes->system, ids->pdata[i], &container) &&
			take_sandbox_labels(runtimes->system, container.sandbox_id, pod);
		finding_clear(&container);
	}
}

static void ask_kubelet(struct runtimes *runtimes, const char *id, struct finding *finding)
{
	struct container_facts *facts = &finding->facts;

	if (!runtimes->logs)
		runtimes->logs = kubelet_logs_list(runtimes->system);
	if (is_container_id(id))
		kubelet_find_container(runtimes->logs, id, facts);
	if (facts->pod_uid)
		kubelet_find_pod(runtimes->logs, facts->pod_uid, facts);
	if (!id && facts->pod_name && facts->pod_namespace)
		find_labels_of_pod(runtimes, finding);
}

bool runtimes_find(struct runtimes *runtimes, const char *id, const char *pod_uid,
		   const char *cgroup, struct container_facts *facts)
{
	struct user_files *files = files_of(runtimes, user_of_cgroup(cgroup));
	struct finding finding = { 0 };
	struct container_facts *known = &finding.facts;
	bool found;

	*facts = (struct container_facts){ 0 };
	if (!files)
		return false;
	fact_offer(&known->pod_uid, pod_uid);
	if (ask_runtimes(files, id, &finding) && g_strcmp0(finding.sandbox_id, id))
		take_sandbox_labels(files, finding.sandbox_id, &finding);
	if (files->is_system && !(known->name && known->pod_name && known->pod_namespace))
		ask_kubelet(runtimes, id, &finding);
	finding_settle_name(&finding);
	found = known->name || known->image || known->pod_name || known->labels;
	if (found) {
		*facts = *known;
		*known = (struct container_facts){ 0 };
	}
	finding_clear(&finding);
	return found;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A tenant names the cgroups below its own as it likes, so the outermost match owns a path:
 * a container cannot pass its energy off as another's.
 */
#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <glib.h>

#include "cgroups.h"

#define SHORT_ID_LENGTH 12

/* A pattern ends with a whole component. systemd puts '_' before a name that could clash. */
#define END "(?=/|\\z)"
#define SLICES "(?:/[^/]+\\.slice)*+"
#define UNIT "[^/]+\\.(?:service|scope|socket|mount|swap)"
#define SLURM_JOB "(?:job_[0-9]+|s[0-9A-Z]{13})"
#define ID "(?<id>[0-9a-f]{64})"
#define POD_UID "(?<pod>[0-9a-f_-]{32,36})"

struct layout {
	const char *kind;
	const char *hint; /* in every path that matches; far quicker to look for than the pattern */
	const char *pattern;
	bool name_is_id;
	GRegex *regex; /* compiled on first use */
};

/* A manager's units, and Slurm's jobs, are named after what holds them too. */
static struct layout unit_layouts[] = {
	{ "unit", "/user@",
	  .pattern = "^" SLICES "/(?<holder>user@[0-9]+\\.service)" SLICES "/_?(?<name>" UNIT
		     ")" END },
	{ "slurm", "slurmstepd",
	  .pattern =
		  "^" SLICES "/_?(?<holder>[^/]*slurmstepd\\.scope)/(?<name>" SLURM_JOB ")" END },
	{ "unit", ".", .pattern = "^" SLICES "/_?(?<name>" UNIT ")" END },
	{ 0 },
};

/* Of two that match as far, the first wins. A monitor, such as conmon, is its container's. */
static struct layout container_layouts[] = {
	/* The systemd driver gives PREFIX-ID.scope, and some runtimes keep PREFIX-ID without it. */
	{ "docker", "/docker-", .pattern = "/docker-" ID "\\.scope" END },
	{ "podman", "/libpod-", .pattern = "/libpod-(?:payload-|conmon-)?" ID "(?:\\.scope)?" END },
	{ "containerd", "/cri-containerd-", .pattern = "/cri-containerd-" ID "(?:\\.scope)?" END },
	{ "containerd", "/nerdctl-", .pattern = "/nerdctl-" ID "(?:\\.scope)?" END },
	{ "cri-o", "/crio-", .pattern = "/crio-(?:conmon-)?" ID "(?:\\.scope)?" END },
	/* The cgroupfs driver gives PARENT/ID, and only some parents name the runtime. */
	{ "docker", "/docker/", .pattern = "/docker/" ID END },
	{ "docker", "/moby/", .pattern = "/moby/" ID END },
	{ "containerd", "/default/", .pattern = "^/default/" ID END },
	{ "containerd", "/k8s.io/", .pattern = "^/k8s\\.io/" ID END },
	{ "kubernetes", "/pod", .pattern = "/pod[0-9a-f-]{32,36}/" ID END },
	{ "container", "/", .pattern = "(?<=[^/])/" ID END },
	/* A cgroupfs runtime takes a systemd kubelet's SLICE:PREFIX:ID for one name. */
	{ "containerd", ":cri-containerd:", .pattern = "\\.slice:cri-containerd:" ID END },
	/* LXD and Incus too. LXC 3 has a slash where later ones have a dot. */
	{ "lxc", "/lxc.", "/lxc\\.(?:payload|monitor)[./](?<name>[^/]+)" END, .name_is_id = true },
	{ "lxc", "/lxc/", "^/lxc/(?<name>[0-9]+)" END, .name_is_id = true },
	{ "proxmox", "/qemu.slice/", .pattern = "^/qemu\\.slice/(?<name>[0-9]+)\\.scope" END },
	{ "libvirt", "/machine-",
	  .pattern = "/machine-(?:qemu|lxc)\\\\x2d(?:[0-9]+\\\\x2d)?(?<name>[^/]+)\\.scope" END },
	{ "libvirt", ".libvirt-",
	  .pattern = "/_?(?:(?:qemu|lxc)-[0-9]+-)?(?<name>[^/]+)\\.libvirt-(?:qemu|lxc)" END },
	{ "nspawn", "/systemd-nspawn@", .pattern = "/systemd-nspawn@(?<name>[^/]+)\\.service" END },
	{ "nspawn", "/machine-",
	  .pattern = "^/machine\\.slice" SLICES "/machine-(?<name>[^/]+)\\.scope" END },
	/* ALLOCATION.TASK.scope; many jobs have a task of the same name. */
	{ "nomad", "/nomad.slice/",
	  .pattern = "^/nomad\\.slice" SLICES
		     "/(?<holder>[0-9a-f]{8})-[0-9a-f-]{27}\\.(?<name>[^/]+)\\.scope" END },
	{ "slurm", "slurmstepd", .pattern = "slurmstepd\\.scope/(?<name>" SLURM_JOB ")" END },
	{ "slurm", "/uid_", .pattern = "^/slurm[^/]*/uid_[0-9]+/(?<name>job_[0-9]+)" END },
	{ "pbs", "/pbs_jobs.",
	  .pattern = "^" SLICES "/pbs_jobs\\.service/(?:jobid|jobs)/(?<name>[0-9][^/]*)" END },
	{ 0 },
};

static struct layout pod_layouts[] = {
	{ "pod", "kubepods-",
	  .pattern = "kubepods(?:-besteffort|-burstable)?-pod" POD_UID "\\.slice(?=[/:]|\\z)" },
	{ "pod", "/kubepods/", .pattern = "/kubepods(?:/besteffort|/burstable)?/pod" POD_UID END },
	{ 0 },
};

/* Undoes systemd's \xNN. An escaped NUL stays, or it would cut the name short. */
static char *unescape(const char *text)
{
	GString *plain = g_string_new(NULL);

	while (*text) {
		if (g_str_has_prefix(text, "\\x") && g_ascii_isxdigit(text[2]) &&
		    g_ascii_isxdigit(text[3]) && !g_str_has_prefix(text, "\\x00")) {
			g_string_append_c(plain, (char)(g_ascii_xdigit_value(text[2]) * 16 +
							g_ascii_xdigit_value(text[3])));
			text += strlen("\\xNN");
		} else {
			g_string_append_c(plain, *text++);
		}
	}
	return g_string_free(plain, FALSE);
}

static char *name_of(const struct owner *owner, const GMatchInfo *match)
{
	g_autofree char *holder = g_match_info_fetch_named(match, "holder");
	g_autofree char *name = g_match_info_fetch_named(match, "name");
	g_autofree char *joined = NULL;

	if (owner->container)
		return g_strndup(owner->container, SHORT_ID_LENGTH);
	if (owner->pod)
		return g_strdup(owner->pod);
	joined = holder ? g_strconcat(holder, "/", name, NULL) : g_strdup(name);
	return unescape(joined);
}

/* Leaves @owner as it is unless the layout matches. */
static bool match_layout(struct layout *layout, const char *path, struct owner *owner)
{
	g_autoptr(GMatchInfo) match = NULL;
	int end;

	if (!strstr(path, layout->hint))
		return false;
	if (!layout->regex)
		layout->regex = g_regex_new(layout->pattern, G_REGEX_RAW, 0, NULL);
	if (!g_regex_match(layout->regex, path, 0, &match))
		return false;
	g_match_info_fetch_pos(match, 0, NULL, &end);
	*owner = (struct owner){
		.kind = layout->kind,
		.cgroup = g_strndup(path, end),
		.container = g_match_info_fetch_named(match, "id"),
		.pod = g_match_info_fetch_named(match, "pod"),
	};
	/* A dash in a slice's name means a level, so the kubelet writes underscores. */
	if (owner->pod)
		g_strdelimit(owner->pod, "_", '-');
	owner->name = name_of(owner, match);
	if (layout->name_is_id)
		owner->container = g_strdup(owner->name);
	return true;
}

static bool match_outermost(struct layout *layouts, const char *path, struct owner *owner)
{
	*owner = (struct owner){ 0 };
	for (; layouts->kind; layouts++) {
		struct owner candidate;

		if (!match_layout(layouts, path, &candidate))
			continue;
		if (owner->kind && strlen(owner->cgroup) <= strlen(candidate.cgroup)) {
			owner_clear(&candidate);
		} else {
			owner_clear(owner);
			*owner = candidate;
		}
	}
	return owner->kind;
}

struct owner owner_cgroup(const char *path)
{
	return (struct owner){ .kind = "cgroup", .name = g_strdup(path), .cgroup = g_strdup(path) };
}

struct owner owner_unit(const char *path)
{
	struct owner owner;

	for (struct layout *layout = unit_layouts; layout->kind; layout++)
		if (match_layout(layout, path, &owner))
			return owner;
	return owner_cgroup(path);
}

struct owner owner_container(const char *path)
{
	struct owner container, pod;

	/* A pod's own row has what runs beside its containers, and those that were folded into it. */
	if (!match_outermost(container_layouts, path, &container))
		return match_outermost(pod_layouts, path, &pod) ? pod : owner_cgroup(path);
	if (match_outermost(pod_layouts, container.cgroup, &pod)) {
		container.pod = g_steal_pointer(&pod.pod);
		owner_clear(&pod);
	}
	return container;
}

struct owner owner_pod(const char *path)
{
	struct owner container = owner_container(path), pod = { 0 };

	/* A pod inside a container is that container's affair. */
	if (container.pod)
		match_outermost(pod_layouts, path, &pod);
	owner_clear(&container);
	return pod;
}

bool owner_is_known(const struct owner *owner)
{
	return strcmp(owner->kind, "cgroup") != 0;
}

const char *owner_id(const struct owner *owner)
{
	return owner->container ?: owner->pod;
}

bool owner_is_job(const struct owner *owner)
{
	return !g_strcmp0(owner->kind, "slurm") || !g_strcmp0(owner->kind, "pbs");
}

void owner_clear(struct owner *owner)
{
	g_free(owner->name);
	g_free(owner->cgroup);
	g_free(owner->container);
	g_free(owner->pod);
}

/*
 * Mounts would mislead in a sandbox, a container or a chroot. /proc/self/cgroup has a line for
 * each of the kernel's hierarchies, whoever mounted it: ID:CONTROLLERS:PATH, where a v1
 * hierarchy may have name=NAME for controllers, and v2 has ID 0 once it has been mounted.
 */

#define MEMBERSHIPS "/proc/self/cgroup"
#define HOW_TO_SWITCH "boot with systemd.unified_cgroup_hierarchy=1"

enum cgroup_layout cgroup_layout_parse(const char *memberships)
{
	bool has_v1 = false, has_v1_controller = false, in_v1_unit = false;
	bool has_v2 = false, in_v2_root = false;
	g_auto(GStrv) lines = g_strsplit(memberships, "\n", -1);

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
		bool in_root;

		if (g_strv_length(fields) < 3)
			continue;
		in_root = !strcmp(fields[2], "/");
		if (!strcmp(fields[0], "0")) {
			has_v2 = true;
			in_v2_root = in_root;
			continue;
		}
		has_v1 = true;
		has_v1_controller |= !g_str_has_prefix(fields[1], "name=");
		in_v1_unit |= !strcmp(fields[1], "name=systemd") && !in_root;
	}
	if (!has_v2)
		return has_v1 ? CGROUP_LAYOUT_V1 : CGROUP_LAYOUT_V2;
	/* A v2 host gains a bare name=systemd from any container with an old systemd in it. */
	if (!has_v1_controller)
		return CGROUP_LAYOUT_V2;
	/* Anything may have mounted v2, as BPF tools do. What counts is whether systemd uses it. */
	return in_v1_unit && in_v2_root ? CGROUP_LAYOUT_V1 : CGROUP_LAYOUT_HYBRID;
}

enum cgroup_layout cgroup_layout_read(void)
{
	g_autofree char *memberships = NULL;

	if (!g_file_get_contents(MEMBERSHIPS, &memberships, NULL, NULL))
		return CGROUP_LAYOUT_UNKNOWN;
	return cgroup_layout_parse(memberships);
}

static const struct {
	const char *name;
	const char *problem;
} layouts[] = {
	[CGROUP_LAYOUT_UNKNOWN] = {
		.problem = "cannot read " MEMBERSHIPS " to see that this host has cgroup v2, "
			   "without which all energy is billed to /; mount /proc",
	},
	[CGROUP_LAYOUT_V2] = { .name = "v2" },
	[CGROUP_LAYOUT_HYBRID] = {
		.name = "hybrid",
		.problem = "a container, VM or job that has only v1 cgroups is not seen, and is "
			   "billed to whatever started it: this host mixes cgroup v1 and v2; "
			   "to see all, " HOW_TO_SWITCH,
	},
	[CGROUP_LAYOUT_V1] = {
		.name = "v1",
		.problem = "energy by cgroup, unit, container or VM needs cgroup v2, "
			   "and this host uses only v1; " HOW_TO_SWITCH,
	},
};

const char *cgroup_layout_name(enum cgroup_layout layout)
{
	return layouts[layout].name;
}

const char *cgroup_layout_problem(enum cgroup_layout layout)
{
	return layouts[layout].problem;
}

void cgroup_layout_require(void)
{
	enum cgroup_layout layout = cgroup_layout_read();

	if (layout == CGROUP_LAYOUT_V1)
		errx(EXIT_FAILURE, "%s", cgroup_layout_problem(layout));
	if (layout != CGROUP_LAYOUT_V2)
		warnx("%s", cgroup_layout_problem(layout));
}

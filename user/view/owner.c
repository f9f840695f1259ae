// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A tenant names the cgroups below its own as it likes, so the outermost match owns a path:
 * a container cannot pass its energy off as another's.
 */
#include <stdbool.h>
#include <string.h>

#include <glib.h>

#include "owner.h"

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
	const char *pattern;
	GRegex *regex; /* compiled on first use */
};

/* A manager's units, and Slurm's jobs, are named after what holds them too. */
static struct layout unit_layouts[] = {
	{ "unit", .pattern = "^" SLICES "/(?<holder>user@[0-9]+\\.service)" SLICES
			     "/_?(?<name>" UNIT ")" END },
	{ "slurm", .pattern = "^" SLICES "/_?(?<holder>[^/]*slurmstepd\\.scope)/(?<name>" SLURM_JOB
			      ")" END },
	{ "unit", .pattern = "^" SLICES "/_?(?<name>" UNIT ")" END },
	{ 0 },
};

static struct layout container_layouts[] = {
	/* The systemd driver gives PREFIX-ID.scope, and some runtimes keep PREFIX-ID without it. */
	{ "docker", .pattern = "/docker-" ID "\\.scope" END },
	{ "podman", .pattern = "/libpod-(?:payload-)?" ID "(?:\\.scope)?" END },
	{ "containerd", .pattern = "/(?:cri-containerd|nerdctl)-" ID "(?:\\.scope)?" END },
	{ "cri-o", .pattern = "/crio-" ID "(?:\\.scope)?" END },
	/* The cgroupfs driver gives PARENT/ID. Under a pod, that does not name the runtime. */
	{ "docker", .pattern = "/(?:docker|moby)/" ID END },
	{ "containerd", .pattern = "^/(?:default|k8s\\.io)/" ID END },
	{ "kubernetes", .pattern = "/pod[0-9a-f-]{32,36}/" ID END },
	/* A cgroupfs runtime takes a systemd kubelet's SLICE:PREFIX:ID for one name. */
	{ "containerd", .pattern = "\\.slice:cri-containerd:" ID END },
	{ "libvirt",
	  .pattern = "/machine-(?:qemu|lxc)\\\\x2d(?:[0-9]+\\\\x2d)?(?<name>[^/]+)\\.scope" END },
	{ "libvirt",
	  .pattern = "/_?(?:(?:qemu|lxc)-[0-9]+-)?(?<name>[^/]+)\\.libvirt-(?:qemu|lxc)" END },
	{ "slurm", .pattern = "slurmstepd\\.scope/(?<name>" SLURM_JOB ")" END },
	{ "slurm", .pattern = "^/slurm[^/]*/uid_[0-9]+/(?<name>job_[0-9]+)" END },
	{ 0 },
};

static struct layout pod_layouts[] = {
	{ "pod",
	  .pattern = "kubepods(?:-besteffort|-burstable)?-pod" POD_UID "\\.slice(?=[/:]|\\z)" },
	{ "pod", .pattern = "/kubepods(?:/besteffort|/burstable)?/pod" POD_UID END },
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

	/* A pod's own row has its monitors, and the containers that were folded into it. */
	if (!match_outermost(container_layouts, path, &container))
		return match_outermost(pod_layouts, path, &pod) ? pod : owner_cgroup(path);
	if (match_outermost(pod_layouts, container.cgroup, &pod)) {
		container.pod = g_steal_pointer(&pod.pod);
		owner_clear(&pod);
	}
	return container;
}

void owner_clear(struct owner *owner)
{
	g_free(owner->name);
	g_free(owner->cgroup);
	g_free(owner->container);
	g_free(owner->pod);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include <stddef.h>
#include <string.h>

#include "readers.h"

#define MAX_LABELS 128
#define MAX_LABEL_KEY_BYTES 317 /* Kubernetes' longest */
#define MAX_LABELS_BYTES (8 * KIB)
/* What Kubernetes' tools call the container that holds a pod's namespaces. */
#define SANDBOX_NAME "POD"

#define AT(member) offsetof(struct finding, member)

static const struct {
	const char *key;
	size_t offset;
} naming_keys[] = {
	/* The kubelet's, in any runtime. */
	{ "io.kubernetes.container.name", AT(facts.name) },
	{ "io.kubernetes.pod.name", AT(facts.pod_name) },
	{ "io.kubernetes.pod.namespace", AT(facts.pod_namespace) },
	{ "io.kubernetes.pod.uid", AT(facts.pod_uid) },
	/* containerd's. */
	{ "io.kubernetes.cri.container-name", AT(facts.name) },
	{ "io.kubernetes.cri.sandbox-name", AT(facts.pod_name) },
	{ "io.kubernetes.cri.sandbox-namespace", AT(facts.pod_namespace) },
	{ "io.kubernetes.cri.sandbox-uid", AT(facts.pod_uid) },
	{ "io.kubernetes.cri.image-name", AT(facts.image) },
	{ "io.kubernetes.cri.sandbox-id", AT(sandbox_id) },
	{ "io.kubernetes.cri.container-type", AT(role) },
	{ "io.cri-containerd.kind", AT(role) },
	{ "nerdctl/name", AT(runtime_name) },
	/* CRI-O's. */
	{ "io.kubernetes.cri-o.ImageName", AT(facts.image) },
	{ "io.kubernetes.cri-o.SandboxID", AT(sandbox_id) },
	{ "io.kubernetes.cri-o.ContainerType", AT(role) },
	/* cri-dockerd's, which calls its sandboxes POD itself. */
	{ "io.kubernetes.sandbox.id", AT(sandbox_id) },
};

void fact_offer(char **fact, const char *text)
{
	if (!*fact && text && *text && strlen(text) <= MAX_NAME_BYTES &&
	    g_utf8_validate(text, -1, NULL))
		*fact = g_strdup(text);
}

void finding_take_names(struct finding *finding, const json_t *object)
{
	for (size_t i = 0; object && i < G_N_ELEMENTS(naming_keys); i++)
		fact_offer((char **)((char *)finding + naming_keys[i].offset),
			   document_text(object, naming_keys[i].key));
}

static void add_label(struct finding *finding, const char *key, const char *value)
{
	json_t **labels = &finding->facts.labels;
	size_t bytes = value ? strlen(key) + strlen(value) : 0;

	/* cri-dockerd files a pod's annotations as labels, and one may hold its whole manifest. */
	if (g_str_has_prefix(key, "annotation.") || g_str_has_prefix(key, "nerdctl/"))
		return;
	if (!value || strlen(key) > MAX_LABEL_KEY_BYTES || strlen(value) > MAX_LABEL_VALUE_BYTES ||
	    json_object_size(*labels) >= MAX_LABELS ||
	    finding->label_bytes + bytes > MAX_LABELS_BYTES || json_object_get(*labels, key))
		return;
	if (!*labels)
		*labels = json_object();
	json_object_set_new(*labels, key, json_string(value));
	finding->label_bytes += bytes;
}

void finding_take_labels(struct finding *finding, json_t *labels)
{
	const char *key;
	json_t *value;

	finding_take_names(finding, labels);
	json_object_foreach(labels, key, value)
		add_label(finding, key, document_text(labels, key));
}

static bool describes_sandbox(const char *key)
{
	return g_str_has_prefix(key, "io.kubernetes.container.") ||
	       g_str_has_prefix(key, "io.kubernetes.docker.") ||
	       g_str_has_prefix(key, "io.cri-containerd.");
}

/* The pod's come first: a container's own include whatever its image's maker chose. */
void finding_take_pod_labels(struct finding *finding, const struct finding *sandbox)
{
	json_auto_t *own = g_steal_pointer(&finding->facts.labels);
	const char *key;
	json_t *value;

	finding->label_bytes = 0;
	json_object_foreach(sandbox->facts.labels, key, value)
		if (!describes_sandbox(key))
			add_label(finding, key, json_string_value(value));
	finding_take_labels(finding, own);
}

/* cri-dockerd and CRI-O call a container k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT. */
static void split_kubernetes_name(struct finding *finding)
{
	g_auto(GStrv) parts = g_strsplit(finding->runtime_name ?: "", "_", -1);

	if (g_strv_length(parts) != 6 || strcmp(parts[0], "k8s") != 0)
		return;
	fact_offer(&finding->facts.name, parts[1]);
	fact_offer(&finding->facts.pod_name, parts[2]);
	fact_offer(&finding->facts.pod_namespace, parts[3]);
	fact_offer(&finding->facts.pod_uid, parts[4]);
}

void finding_settle_name(struct finding *finding)
{
	struct container_facts *facts = &finding->facts;

	split_kubernetes_name(finding);
	if (facts->pod_name && !g_strcmp0(finding->role, "sandbox"))
		fact_offer(&facts->name, SANDBOX_NAME);
	if (!facts->pod_name && finding->runtime_name)
		g_clear_pointer(&facts->name, g_free);
	fact_offer(&facts->name, finding->runtime_name);
}

void container_facts_clear(struct container_facts *facts)
{
	g_free(facts->name);
	g_free(facts->image);
	g_free(facts->pod_uid);
	g_free(facts->pod_name);
	g_free(facts->pod_namespace);
	json_decref(facts->labels);
	*facts = (struct container_facts){ 0 };
}

void finding_clear(struct finding *finding)
{
	container_facts_clear(&finding->facts);
	g_free(finding->runtime_name);
	g_free(finding->sandbox_id);
	g_free(finding->role);
}

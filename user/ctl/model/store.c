// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "command.h"
#include "files.h"
#include "model.h"

static void warn_of_another_cpu(const struct trained_model *model)
{
	g_autofree char *cpu = read_cpu_field("model name");

	if (cpu && model->cpu && strcmp(cpu, model->cpu) != 0)
		warnx("the model was trained on another CPU, so its figures may be far off\n"
		      "Trained on:    %s\nThis machine:  %s",
		      model->cpu, cpu);
}

/* The module would refuse such a model too, but cannot say which counter it lacks. */
static bool check_counters(struct client *client, const struct geryon_network *network,
			   GError **error)
{
	client_read_status(client);
	for (size_t i = 0; i < network->nr_inputs; i++) {
		const char *name = network->inputs[i].name, *note = client->status->counters_note;

		if (model_input_scale(name) == 1 &&
		    !g_strv_contains((const char *const *)client->status->counters, name))
			return model_refuse(
				error,
				"it needs the counter %s, which the module is not counting: %s",
				name,
				note ? note : "load the module with events=, or train without");
	}
	return true;
}

static bool hand_over(const struct integer_model *model, GError **error)
{
	struct client client = client_connect_only();
	bool has_counters = check_counters(&client, &model->network, error);
	int failure = has_counters ? geryon_load_external(client.geryon, &model->network) : 0;

	if (failure == -EPERM || failure == -ENODEV)
		client_check_change(&client, failure);
	if (failure)
		model_refuse(error, "the module refused it: %s", geryon_error(client.geryon));
	client_close(&client);
	return has_counters && !failure;
}

static int store_text(const GString *text)
{
	g_autoptr(GError) error = NULL;
	bool has_directory = !g_mkdir_with_parents(MODEL_DIRECTORY, 0755);

	if (has_directory &&
	    g_file_set_contents_full(MODEL_PATH, text->str, (gssize)text->len,
				     G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				     0644, &error))
		return EXIT_SUCCESS;
	warnx("the model holds until the module is unloaded, but was not stored in " MODEL_PATH
	      ": %s",
	      has_directory ? error->message : g_strerror(errno));
	return EXIT_FAILURE;
}

int model_load(const char *path, bool store)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(trained_model_t) trained = model_read(path, &error);
	g_autofree struct integer_model *model = trained ? model_quantise(trained, &error) : NULL;

	if (!model || !hand_over(model, &error)) {
		warnx("%s: %s", path, error->message);
		return EXIT_FAILURE;
	}
	warn_of_another_cpu(trained);
	return store ? store_text(trained->text) : EXIT_SUCCESS;
}

static bool is_stored(void)
{
	return !access(MODEL_PATH, F_OK) || (errno != ENOENT && errno != ENOTDIR);
}

int model_restore(void)
{
	int status = is_stored() ? model_load(MODEL_PATH, false) : EXIT_SUCCESS;

	if (status)
		warnx("the stored model was not restored; 'sudo geryonctl model unload' forgets it");
	return status;
}

static bool unload_from_module(void)
{
	struct client client = client_connect_only();
	struct geryon_external *external;
	bool was_loaded;

	client_check(&client, geryon_get_external(client.geryon, &external));
	was_loaded = external->name;
	if (was_loaded)
		client_check_change(&client, geryon_unload_external(client.geryon));
	geryon_external_free(external);
	client_close(&client);
	return was_loaded;
}

int model_unload(bool forget)
{
	bool removes = forget && is_stored();
	/* A stored model can be forgotten with no module. */
	bool was_loaded = (!removes || module_is_loaded()) && unload_from_module();

	if (removes && unlink(MODEL_PATH))
		err(errno == EACCES || errno == EPERM ? EXIT_NO_PERMISSION : EXIT_FAILURE,
		    "cannot remove " MODEL_PATH);
	if (!was_loaded && !removes)
		warnx("no trained model is loaded");
	return EXIT_SUCCESS;
}

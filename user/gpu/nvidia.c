// SPDX-License-Identifier: GPL-2.0-or-later
#include "drivers.h"
#include "quantity.h"

#define MAX_CARDS 64
#define FIRST_ROOM 128
#define MAX_ROOM 16384
/* How long after its time a sample may be given. */
#define LATEST_SAMPLE_US G_USEC_PER_SEC
#define MIG_REVIEW_NS (30 * NS_PER_S)
/* From this performance state on, clocks are at their lowest whoever has a context. */
#define FIRST_IDLE_STATE 8
#define LAST_IDLE_STATE 15

struct card {
	void *handle; /* NULL after a fault, until the next search */
	char uuid[NVML_TEXT_BYTES];
	char name[NVML_TEXT_BYTES];
	char *fault;
	bool was_read;
	bool has_no_counter;
	bool has_mig;
	bool had_mps;
	uint64_t mig_due_ns;
	unsigned long long sampled_us; /* the last sample's time, on the wall clock */
	unsigned long long asked_us;
};

static void card_free(void *card)
{
	g_free(((struct card *)card)->fault);
	g_free(card);
}

void nvidia_init(struct nvidia *nvidia)
{
	*nvidia = (struct nvidia){
		.cards = g_ptr_array_new_with_free_func(card_free),
		.samples = g_array_new(FALSE, TRUE, sizeof(struct nvml_sample)),
		.contexts = g_array_new(FALSE, TRUE, sizeof(struct nvml_context)),
	};
	g_array_set_size(nvidia->samples, FIRST_ROOM);
	g_array_set_size(nvidia->contexts, FIRST_ROOM);
}

void nvidia_clear(struct nvidia *nvidia)
{
	nvml_close(&nvidia->nvml);
	g_ptr_array_unref(nvidia->cards);
	g_array_unref(nvidia->samples);
	g_array_unref(nvidia->contexts);
	g_free(nvidia->problem);
}

static struct card *card_with(struct nvidia *nvidia, const char *uuid)
{
	struct card *card;

	for (unsigned int i = 0; i < nvidia->cards->len; i++) {
		card = nvidia->cards->pdata[i];
		if (!strcmp(card->uuid, uuid))
			return card;
	}
	card = g_new0(struct card, 1);
	g_strlcpy(card->uuid, uuid, sizeof(card->uuid));
	g_ptr_array_add(nvidia->cards, card);
	return card;
}

static int find_card(struct nvidia *nvidia, unsigned int index)
{
	const struct nvml *nvml = &nvidia->nvml;
	char uuid[NVML_TEXT_BYTES];
	struct card *card;
	void *handle;
	int error = nvml->by_index(index, &handle);

	g_snprintf(uuid, sizeof(uuid), "nvml:%u", index);
	if (!error && nvml->uuid)
		error = nvml->uuid(handle, uuid, sizeof(uuid));
	if (error)
		return error;
	card = card_with(nvidia, uuid);
	if (!card->handle && nvml->name(handle, card->name, sizeof(card->name)))
		g_strlcpy(card->name, "NVIDIA", sizeof(card->name));
	card->handle = handle;
	return 0;
}

static unsigned int count_working(const struct nvidia *nvidia)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < nvidia->cards->len; i++)
		count += !!((struct card *)nvidia->cards->pdata[i])->handle;
	return count;
}

/* While NVML is open, the driver can be neither unloaded nor replaced. */
static void let_go_if_useless(struct nvidia *nvidia)
{
	if (!count_working(nvidia))
		nvml_close(&nvidia->nvml);
}

void nvidia_search(struct nvidia *nvidia)
{
	struct nvml *nvml = &nvidia->nvml;
	unsigned int count = 0;

	g_free(nvidia->problem);
	nvidia->problem = nvml->initialised ? NULL : nvml_open(nvml);
	if (!nvml->library)
		g_clear_pointer(&nvidia->problem, g_free);
	if (nvml->initialised)
		nvidia->problem = nvml_problem(nvml, "count its GPUs", nvml->count(&count));
	for (unsigned int i = 0; i < MIN(count, MAX_CARDS); i++) {
		int error = find_card(nvidia, i);

		if (error && !nvidia->problem)
			nvidia->problem = nvml_problem(nvml, "open one of its GPUs", error);
	}
	let_go_if_useless(nvidia);
}

static int read_sensor(const struct nvml *nvml, struct card *card, struct gpu_reading *reading)
{
	unsigned long long energy_mj = 0;
	unsigned int power_mw = 0;
	int error = card->has_no_counter ? 0 : nvml->energy(card->handle, &energy_mj);

	/* GPUs before Volta have no counter. */
	card->has_no_counter |= error == NVML_ERROR_NOT_SUPPORTED;
	if (!card->has_no_counter) {
		if (error)
			return error;
		reading->counter_uj = energy_mj * 1000;
		/* The first reading may be the only one that finds it idle. */
		if (card->was_read)
			return 0;
	}
	error = nvml->power(card->handle, &power_mw);
	if (!error)
		reading->power_uw = power_mw * UINT64_C(1000);
	return card->has_no_counter ? error : 0;
}

/* Returns whether it is worth asking again. */
static bool make_room(GArray *room, int error, unsigned int wanted)
{
	if (error != NVML_ERROR_INSUFFICIENT_SIZE || room->len >= MAX_ROOM)
		return false;
	g_array_set_size(room, MIN(2 * MAX(room->len, MIN(wanted, MAX_ROOM)), MAX_ROOM));
	return true;
}

static int list_contexts(struct nvidia *nvidia, const struct card *card, nvml_list_contexts *list,
			 unsigned int *count)
{
	GArray *room = nvidia->contexts;
	int error = NVML_ERROR_NOT_SUPPORTED;

	do {
		*count = room->len;
		if (list)
			error = list(card->handle, count, (struct nvml_context *)room->data);
	} while (make_room(room, error, *count));
	*count = error ? 0 : MIN(*count, room->len);
	return error;
}

static int add_contexts(struct nvidia *nvidia, const struct card *card, nvml_list_contexts *list,
			struct gpu_reading *reading)
{
	unsigned int count;
	int error = list_contexts(nvidia, card, list, &count);

	for (unsigned int i = 0; i < count; i++)
		gpu_reading_use(reading,
				g_array_index(nvidia->contexts, struct nvml_context, i).pid)
			->holds_context = true;
	return error;
}

/* Some drivers fill the rest of the array with rubbish. */
static bool is_sound(const struct nvml_sample *sample, unsigned long long after_us)
{
	return sample->pid && sample->time_us > after_us && sample->sm_percent <= 100 &&
	       sample->memory_percent <= 100 && sample->encoder_percent <= 100 &&
	       sample->decoder_percent <= 100;
}

/* NVML promises a sample for each process. Were there more, each would be of a part of the time. */
static void take_samples(struct card *card, const struct nvml_sample *samples, unsigned int count,
			 struct gpu_reading *reading)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	unsigned long long after_us = card->sampled_us;
	unsigned int most = 1;

	for (const struct nvml_sample *sample = samples; sample < samples + count; sample++) {
		void *pid = GUINT_TO_POINTER(sample->pid);
		unsigned int had = GPOINTER_TO_UINT(g_hash_table_lookup(counts, pid)) + 1;
		struct gpu_use *use;

		if (!is_sound(sample, after_us))
			continue;
		use = gpu_reading_use(reading, sample->pid);
		use->busy[GPU_COMPUTE] += sample->sm_percent;
		use->busy[GPU_MEMORY] += sample->memory_percent;
		use->busy[GPU_VIDEO] += sample->encoder_percent + sample->decoder_percent;
		g_hash_table_insert(counts, pid, GUINT_TO_POINTER(had));
		most = MAX(most, had);
		card->sampled_us = MAX(card->sampled_us, sample->time_us);
	}
	for (unsigned int i = 0; i < reading->uses->len; i++)
		for (size_t engine = 0; engine < NR_GPU_ENGINES; engine++)
			g_array_index(reading->uses, struct gpu_use, i).busy[engine] /=
				100.0 * most;
}

static int add_samples(struct nvidia *nvidia, struct card *card, struct gpu_reading *reading)
{
	unsigned long long now_us = g_get_real_time();
	GArray *room = nvidia->samples;
	unsigned int count;
	int error;

	if (!nvidia->nvml.samples)
		return NVML_ERROR_NOT_SUPPORTED;
	/* The clock was set back, and no sample would be newer until it had caught up. */
	if (card->sampled_us > now_us + G_USEC_PER_SEC)
		card->sampled_us = now_us - G_USEC_PER_SEC;
	/* Its answer is a mean since then, which a long rest would water down. */
	card->sampled_us =
		MAX(card->sampled_us, MIN(card->asked_us ?: now_us, now_us) - LATEST_SAMPLE_US);
	card->asked_us = now_us;
	do {
		count = room->len;
		error = nvidia->nvml.samples(card->handle, (struct nvml_sample *)room->data, &count,
					     card->sampled_us);
	} while (make_room(room, error, count));
	if (!error)
		take_samples(card, (struct nvml_sample *)room->data, MIN(count, room->len),
			     reading);
	return error == NVML_ERROR_NOT_FOUND ? 0 : error;
}

static bool has_mig(const struct nvml *nvml, struct card *card, uint64_t now_ns)
{
	unsigned int mode = 0, pending;

	if (now_ns >= card->mig_due_ns) {
		card->has_mig =
			nvml->mig_mode && !nvml->mig_mode(card->handle, &mode, &pending) && mode;
		card->mig_due_ns = now_ns + MIG_REVIEW_NS;
	}
	return card->has_mig;
}

static bool has_idle_clocks(const struct nvml *nvml, const struct card *card)
{
	int state;

	return nvml->performance_state && !nvml->performance_state(card->handle, &state) &&
	       state >= FIRST_IDLE_STATE && state <= LAST_IDLE_STATE;
}

/* From a container, NVML may list no process however busy the card is. */
static bool is_busy(const struct nvml *nvml, const struct card *card)
{
	struct nvml_utilisation found;

	return nvml->utilisation && !nvml->utilisation(card->handle, &found) && found.gpu_percent;
}

/* The first samples are of a time before the books began. */
static void forget_work(struct gpu_reading *reading)
{
	for (unsigned int i = reading->uses->len; i--;) {
		struct gpu_use *use = &g_array_index(reading->uses, struct gpu_use, i);

		if (!use->holds_context)
			g_array_remove_index_fast(reading->uses, i);
	}
}

static void read_uses(struct nvidia *nvidia, struct card *card, struct gpu_reading *reading,
		      uint64_t now_ns)
{
	const struct nvml *nvml = &nvidia->nvml;
	bool is_listed = !add_contexts(nvidia, card, nvml->compute_contexts, reading);
	unsigned int mps_clients = 0;

	add_contexts(nvidia, card, nvml->graphics_contexts, reading);
	if (reading->uses->len)
		list_contexts(nvidia, card, nvml->mps_contexts, &mps_clients);
	if (has_mig(nvml, card, now_ns))
		reading->problem = g_strdup("under MIG, NVML does not give each process's use");
	else
		reading->problem = nvml_problem(nvml, "give each process's use",
						add_samples(nvidia, card, reading));
	/* The last samples come after the last client has gone. */
	if ((mps_clients || card->had_mps) && !reading->problem)
		reading->problem = g_strdup("under MPS, NVML does not give each client's use");
	card->had_mps = mps_clients;
	if (!card->was_read)
		forget_work(reading);
	if (!reading->uses->len)
		reading->is_at_rest = is_listed && !is_busy(nvml, card);
	else if (!gpu_reading_has_work(reading))
		reading->is_at_rest = has_idle_clocks(nvml, card);
	if (!reading->problem)
		return;
	g_array_set_size(reading->uses, 0);
	if (!reading->is_at_rest)
		gpu_reading_use(reading, UNSEEN_PID)->busy[GPU_COMPUTE] = 1;
}

static void read_card(struct nvidia *nvidia, struct card *card, struct gpu_reading *reading,
		      uint64_t now_ns)
{
	int error = read_sensor(&nvidia->nvml, card, reading);

	if (!error) {
		read_uses(nvidia, card, reading, now_ns);
		card->was_read = true;
		return;
	}
	g_free(card->fault);
	card->fault = nvml_problem(&nvidia->nvml, "read its energy", error);
	card->handle = NULL;
	card->mig_due_ns = 0;
}

bool nvidia_read(struct nvidia *nvidia, GPtrArray *readings, uint64_t now_ns)
{
	for (unsigned int i = 0; i < nvidia->cards->len; i++) {
		struct card *card = nvidia->cards->pdata[i];
		struct gpu_reading *reading = gpu_reading_new(card->uuid, card->name, "nvidia");

		if (card->handle)
			read_card(nvidia, card, reading, now_ns);
		if (!card->handle)
			reading->problem = g_strdup(card->fault);
		g_ptr_array_add(readings, reading);
	}
	let_go_if_useless(nvidia);
	return count_working(nvidia) == nvidia->cards->len;
}

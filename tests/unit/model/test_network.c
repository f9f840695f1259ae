// SPDX-License-Identifier: GPL-2.0-or-later
#include "test.h"

#include "network.h"

#define MAX_WEIGHT (1 << GERYON_WEIGHT_BITS)
#define MAX_BIAS (1LL << GERYON_BIAS_BITS)

static s32 weights[GERYON_MAX_LAYERS][GERYON_MAX_LAYER_WIDTH * GERYON_MAX_LAYER_WIDTH];
static s64 biases[GERYON_MAX_LAYERS][GERYON_MAX_LAYER_WIDTH];
static struct network_scratch scratch;

static s64 random_signed(unsigned int bits)
{
	return (random_bits() % 3 ? 1 : -1) * (s64)random_magnitude(bits);
}

/* With a @sign, it is as wide as can be, and every weight and bias is at that bound. */
static struct network make_network(int sign)
{
	struct network network = {
		.nr_inputs = 1 + random_bits() % GERYON_MAX_INPUTS,
		.nr_layers = sign ? GERYON_MAX_LAYERS : 1 + random_bits() % GERYON_MAX_LAYERS,
		.limit_uw = GERYON_MAX_LIMIT_MW * 1000ULL,
	};
	u32 inputs = network.nr_inputs;

	for (u32 i = 0; i < inputs; i++)
		network.ranges[i].high = 1 + random_magnitude(59);
	for (u32 l = 0; l < network.nr_layers; l++) {
		u32 width = sign ? GERYON_MAX_LAYER_WIDTH : 1 + random_bits() % 24;
		u32 outputs = l + 1 < network.nr_layers ? width : 1;

		for (u32 i = 0; i < inputs * outputs; i++)
			weights[l][i] =
				sign ? sign * MAX_WEIGHT : (s32)random_signed(GERYON_WEIGHT_BITS);
		for (u32 o = 0; o < outputs; o++)
			biases[l][o] = sign ? sign * MAX_BIAS : random_signed(50);
		network.layers[l] =
			(struct layer){ outputs, 16 + random_bits() % 10, weights[l], biases[l] };
		inputs = outputs;
	}
	return network;
}

/* The definition, in integers too wide to overflow. */
static u64 wide_power_uw(const struct network *network, const u64 *inputs)
{
	__int128 values[GERYON_MAX_LAYERS + 1][GERYON_MAX_LAYER_WIDTH] = { 0 };
	u32 width = network->nr_inputs;

	for (u32 i = 0; i < width; i++) {
		u64 high = network->ranges[i].high;

		values[0][i] = ((__int128)min(inputs[i], high + high / 4) << 30) / high;
	}
	for (u32 l = 0; l < network->nr_layers; l++) {
		const struct layer *layer = &network->layers[l];
		__int128 most = l + 1 < network->nr_layers ? INT32_MAX : network->limit_uw;

		for (u32 o = 0; o < layer->outputs; o++) {
			__int128 sum = layer->biases[o];

			for (u32 i = 0; i < width; i++)
				sum += values[l][i] * layer->weights[i * layer->outputs + o];
			sum = sum < 0 ? 0 : sum >> layer->shift;
			values[l + 1][o] = sum < most ? sum : most;
		}
		width = layer->outputs;
	}
	return (u64)values[network->nr_layers][0];
}

TEST(any_sound_network_follows_the_definition)
{
	int between_bounds = 0;

	for (int trial = 0; trial < 3000; trial++) {
		struct network network = make_network(0);
		u64 inputs[GERYON_MAX_INPUTS], power_uw;

		for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
			inputs[i] = random_magnitude(64);
		assert_null(gy_network_fault(&network));
		power_uw = gy_network_power_uw(&network, inputs, &scratch);
		assert_int_equal(power_uw, wide_power_uw(&network, inputs));
		between_bounds += power_uw && power_uw < network.limit_uw;
	}
	assert_true(between_bounds > 1000);
}

TEST(the_largest_figures_do_not_overflow)
{
	u64 inputs[GERYON_MAX_INPUTS];

	memset(inputs, 0xff, sizeof(inputs));
	for (int sign = -1; sign <= 1; sign += 2) {
		struct network network = make_network(sign);

		for (u32 l = 0; l < network.nr_layers; l++)
			network.layers[l].shift = 0;
		assert_null(gy_network_fault(&network));
		assert_int_equal(gy_network_power_uw(&network, inputs, &scratch),
				 sign > 0 ? network.limit_uw : 0);
	}
}

#define assert_refused(change)                               \
	do {                                                 \
		struct network network = make_network(1);    \
		change;                                      \
		assert_non_null(gy_network_fault(&network)); \
	} while (0)

TEST(one_step_past_any_bound_is_a_fault)
{
	assert_refused(weights[1][ARRAY_SIZE(weights[1]) - 1]++);
	assert_refused(weights[0][0] = -MAX_WEIGHT - 1);
	assert_refused(biases[GERYON_MAX_LAYERS - 1][0]++);
	assert_refused(network.layers[2].shift = GERYON_MAX_SHIFT + 1);
	assert_refused(network.layers[0].outputs++);
	assert_refused(network.ranges[0].high = 0);
	assert_refused(network.ranges[0].low = network.ranges[0].high + 1);
	assert_refused(network.nr_layers--);
	assert_refused(network.nr_inputs = 0);
}

TEST(far_out_is_a_quarter_of_the_top_beyond_either_end)
{
	const struct input_range range = { 300, 400 };

	assert_true(gy_input_is_far_out(&range, 199));
	assert_false(gy_input_is_far_out(&range, 200));
	assert_false(gy_input_is_far_out(&range, 500));
	assert_true(gy_input_is_far_out(&range, 501));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_sound_network_follows_the_definition),
		cmocka_unit_test(the_largest_figures_do_not_overflow),
		cmocka_unit_test(one_step_past_any_bound_is_a_fault),
		cmocka_unit_test(far_out_is_a_quarter_of_the_top_beyond_either_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

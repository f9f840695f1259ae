// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroups.h"
#include "test.h"

#define UNIT "/system.slice/a.service\n"
#define V1_SERVICE "3:cpu,cpuacct:/\n2:memory:" UNIT "1:name=systemd:" UNIT

static void assert_layout(const char *memberships, const char *name)
{
	assert_string_equal(cgroup_layout_name(cgroup_layout_parse(memberships)), name);
}

TEST(v2_alone_or_nothing_mounted_is_v2)
{
	assert_layout("0::" UNIT, "v2");
	assert_layout("0::/\n", "v2");
	assert_layout("0::/1:cpu:/\n", "v2");
	/* Nothing was ever mounted. */
	assert_layout("", "v2");
	/* Beside a container with an old systemd, and inside it. */
	assert_layout("1:name=systemd:/\n0::" UNIT, "v2");
	assert_layout("1:name=systemd:/init.scope\n0::/\n", "v2");
}

TEST(v1_controllers_beside_v2_are_hybrid)
{
	assert_layout(V1_SERVICE "0::" UNIT, "hybrid");
	assert_layout("2:memory:/docker/1\n1:name=systemd:/docker/1\n0::" UNIT, "hybrid");
	/* In a cgroup namespace. */
	assert_layout("2:memory:/\n1:name=systemd:/\n0::/\n", "hybrid");
}

TEST(services_outside_v2_are_v1)
{
	assert_layout(V1_SERVICE, "v1");
	assert_layout("2:memory:/\n1:name=systemd:/\n", "v1");
	assert_layout("1:name=systemd:" UNIT, "v1");
	/* Something mounted v2, but the services are not in it. */
	assert_layout(V1_SERVICE "0::/\n", "v1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(v2_alone_or_nothing_mounted_is_v2),
		cmocka_unit_test(v1_controllers_beside_v2_are_hybrid),
		cmocka_unit_test(services_outside_v2_are_v1),
	};

	return cmocka_run_group_tests_name("cgroup_layout", tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroups.h"
#include "test.h"

#define SHORT "0123456789ab"
#define ID SHORT "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define POD "068e8fa0-9213-11e7-a01f-507b9d4141fa"
#define POD_SLICE "kubepods-burstable-pod068e8fa0_9213_11e7_a01f_507b9d4141fa.slice"
#define POD_PATH "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE
#define STATIC_POD "0123456789abcdef0123456789abcdef"
#define MANAGER "/user.slice/user-1000.slice/user@1000.service"

struct layout {
	const char *path;
	const char *kind;
	const char *name;
	const char *pod;
};

/* Each owns itself and a cgroup below it. */
static void check(struct owner (*find)(const char *), const struct layout *layouts)
{
	for (; layouts->path; layouts++) {
		g_autofree char *below = g_strconcat(layouts->path, "/a.slice/\xff", NULL);
		const char *paths[] = { layouts->path, below };

		for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
			struct owner owner = find(paths[i]);

			assert_string_equal(owner.cgroup, layouts->path);
			assert_string_equal(owner.name, layouts->name);
			assert_string_equal(owner.kind, layouts->kind);
			assert_int_equal(g_strcmp0(owner.pod, layouts->pod), 0);
			owner_clear(&owner);
		}
	}
}

static void assert_owner(struct owner owner, const char *kind, const char *name)
{
	assert_string_equal(owner.name, name);
	assert_string_equal(owner.kind, kind);
	owner_clear(&owner);
}

TEST(units_are_named_without_their_escapes)
{
	static const struct layout layouts[] = {
		{ "/init.scope", "unit", .name = "init.scope" },
		{ "/system.slice/nginx.service", "unit", .name = "nginx.service" },
		{ "/system.slice/system-getty.slice/getty@tty1.service", "unit",
		  .name = "getty@tty1.service" },
		{ "/system.slice/_cpu.service", "unit", .name = "cpu.service" },
		{ "/system.slice/mnt-a\\x2db.mount", "unit", .name = "mnt-a-b.mount" },
		{ "/system.slice/a\\x00\\xz\\x5.socket", "unit", .name = "a\\x00\\xz\\x5.socket" },
		{ "/user.slice/user-0.slice/session-3.scope", "unit", .name = "session-3.scope" },
		{ MANAGER, "unit", .name = "user@1000.service" },
		{ MANAGER "/app.slice/a.service", "unit", .name = "user@1000.service/a.service" },
		{ "/system.slice/slurmstepd.scope/job_42", "slurm",
		  .name = "slurmstepd.scope/job_42" },
		{ 0 },
	};

	check(owner_unit, layouts);
}

TEST(containers_are_found_under_both_drivers)
{
	static const struct layout layouts[] = {
		{ "/system.slice/docker-" ID ".scope", "docker", .name = SHORT },
		{ MANAGER "/user.slice/docker-" ID ".scope", "docker", .name = SHORT },
		{ "/docker/" ID, "docker", .name = SHORT },
		{ "/machine.slice/libpod-" ID ".scope", "podman", .name = SHORT },
		{ "/libpod_parent/libpod-" ID, "podman", .name = SHORT },
		{ "/system.slice/web.service/libpod-payload-" ID, "podman", .name = SHORT },
		{ "/system.slice/nerdctl-" ID ".scope", "containerd", .name = SHORT },
		{ "/default/" ID, "containerd", .name = SHORT },
		{ POD_PATH "/cri-containerd-" ID ".scope", "containerd", SHORT, POD },
		{ POD_PATH "/crio-" ID ".scope", "cri-o", SHORT, POD },
		{ POD_PATH "/docker-" ID ".scope", "docker", SHORT, POD },
		{ "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID, "containerd",
		  SHORT, POD },
		{ "/kubepods/besteffort/pod" POD "/" ID, "kubernetes", SHORT, POD },
		{ "/kubepods/pod" STATIC_POD "/" ID, "kubernetes", SHORT, STATIC_POD },
		{ "/kubepods/pod" POD "/crio-" ID, "cri-o", SHORT, POD },
		{ POD_PATH "/crio-conmon-" ID ".scope", "cri-o", SHORT, POD },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "podman", .name = SHORT },
		{ "/batch/night/" ID, "container", .name = SHORT },
		{ POD_PATH, "pod", POD, POD },
		{ "/kubepods/burstable/pod" POD, "pod", POD, POD },
		{ 0 },
	};

	check(owner_container, layouts);
}

TEST(machines_and_jobs_count_as_containers)
{
	static const struct layout layouts[] = {
		{ "/machine.slice/machine-qemu\\x2d2\\x2dweb\\x2d1.scope", "libvirt",
		  .name = "web-1" },
		{ "/machine.slice/machine-lxc\\x2dbox.scope", "libvirt", .name = "box" },
		{ "/machine/qemu-1-web-1.libvirt-qemu", "libvirt", .name = "web-1" },
		{ "/system.slice/slurmstepd.scope/job_42", "slurm", .name = "job_42" },
		{ "/system.slice/n1_slurmstepd.scope/sEKNKTV3WPV500", "slurm",
		  .name = "sEKNKTV3WPV500" },
		{ "/slurm/uid_1000/job_7", "slurm", .name = "job_7" },
		{ "/pbs_jobs.service/jobid/12[3].mgr", "pbs", .name = "12[3].mgr" },
		{ "/pbs_jobs.service/jobs/12.1", "pbs", .name = "12.1" },
		{ "/lxc.payload.a-rather-long-name", "lxc", .name = "a-rather-long-name" },
		{ MANAGER "/app.slice/run-1.scope/lxc.payload.mine", "lxc", .name = "mine" },
		{ "/lxc.payload/old", "lxc", .name = "old" },
		{ "/lxc/230", "lxc", .name = "230" },
		{ "/qemu.slice/4001.scope", "proxmox", .name = "4001" },
		{ "/machine.slice/systemd-nspawn@mail.service", "nspawn", .name = "mail" },
		{ "/machine.slice/machine-a\\x2db.scope", "nspawn", .name = "a-b" },
		{ "/nomad.slice/reserve.slice/" POD ".db.v2.scope", "nomad",
		  .name = "068e8fa0/db.v2" },
		{ 0 },
	};

	check(owner_container, layouts);
}

TEST(a_monitor_has_its_containers_id)
{
	static const char *const paths[][2] = {
		{ MANAGER "/user.slice/libpod-conmon-" ID ".scope", ID },
		{ POD_PATH "/crio-conmon-" ID ".scope", ID },
		{ "/lxc.monitor.shop", "shop" },
		{ "/lxc.payload.shop/init.scope", "shop" },
		{ "/lxc.monitor/230", "230" },
		{ "/lxc/230/ns", "230" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		struct owner owner = owner_container(paths[i][0]);

		assert_string_equal(owner.container, paths[i][1]);
		owner_clear(&owner);
	}
}

static bool is_job(const char *path)
{
	struct owner owner = owner_container(path);
	bool answer = owner_is_job(&owner);

	owner_clear(&owner);
	return answer;
}

TEST(only_batch_systems_have_jobs)
{
	assert_true(is_job("/system.slice/slurmstepd.scope/job_42/step_0"));
	assert_true(is_job("/pbs_jobs.service/jobid/7.mgr/docker/" ID));
	assert_false(is_job("/docker/" ID "/system.slice/slurmstepd.scope/job_42"));
	assert_false(is_job("/pbs_jobs.service/jobid"));
}

TEST(a_tenant_cannot_bill_another)
{
	assert_owner(owner_container("/lxc/230/ns/lxc.payload.231"), "lxc", "230");
	assert_owner(owner_container("/batch/" ID "/docker-" OTHER_ID ".scope"), "container",
		     SHORT);
	assert_owner(owner_container("/libpod_parent/libpod-" ID "/docker/" OTHER_ID), "podman",
		     SHORT);
	assert_owner(owner_unit("/system.slice/a.service/system.slice/b.service"), "unit",
		     "a.service");
}

TEST(anything_else_is_its_path)
{
	static const char *const paths[] = {
		"/",
		"/system.slice",
		"/docker",
		"/docker/" ID "0",
		"/docker/buildkit",
		"/batch/x" ID,
		"/" ID,
		"/lxc/a.service",
		"/job_42",
		"/libpod_parent/conmon",
		"/lxc.pivot",
		"/lxc.payload",
		"/nomad.slice/share.slice",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		assert_owner(owner_unit(paths[i]), "cgroup", paths[i]);
		assert_owner(owner_container(paths[i]), "cgroup", paths[i]);
	}
	assert_owner(owner_container(POD_PATH "/kata_" ID), "pod", POD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(units_are_named_without_their_escapes),
		cmocka_unit_test(containers_are_found_under_both_drivers),
		cmocka_unit_test(machines_and_jobs_count_as_containers),
		cmocka_unit_test(a_monitor_has_its_containers_id),
		cmocka_unit_test(only_batch_systems_have_jobs),
		cmocka_unit_test(a_tenant_cannot_bill_another),
		cmocka_unit_test(anything_else_is_its_path),
	};

	return cmocka_run_group_tests_name("owner", tests, NULL, NULL);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How 'geryonctl stat' talks to 'geryonctl share'. A connection is one measurement, of the process
 * that made it. The service's packets are JSON objects, and it parses none of the client's.
 *
 *   service  the greeting: "version", a random "challenge", and how energy is measured here
 *   client   the same bytes, from the process that connected
 *   service  {"started": true}
 *   client   any packet, when the command has ended
 *   service  the total: "energy_uj", "step_uj", "cpu_ns", "processes_left" and "sensor_failed"
 *
 * In place of any of its packets the service may send {"refusal": TEXT}. Either way it then closes.
 */
#ifndef GERYON_VIEW_SHARE_PROTOCOL_H
#define GERYON_VIEW_SHARE_PROTOCOL_H

#define SHARE_DIRECTORY "/run/geryon-share"
#define SHARE_SOCKET SHARE_DIRECTORY "/socket"
#define SHARE_VERSION 1
#define SHARE_PACKET_BYTES 1024

#endif /* GERYON_VIEW_SHARE_PROTOCOL_H */

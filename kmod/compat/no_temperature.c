// SPDX-License-Identifier: GPL-2.0
/* Only x86 has a package's temperature in a register. */
#include "../temperature.h"

int temperature_init(void)
{
	return 0;
}

s32 temperature_read_mc(void)
{
	return TEMPERATURE_UNKNOWN;
}

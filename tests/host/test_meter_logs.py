# SPDX-License-Identifier: GPL-2.0-or-later
"""geryon-analyze meter: real logs, and one made-up log in many forms."""
import json
import subprocess
from datetime import datetime, timedelta, timezone
from itertools import accumulate

import pytest

START = datetime(2024, 10, 13, 13, 33, 31, tzinfo=timezone.utc)
WATTS = [990.5, 1020.25, 1100, 950, 1010.5, 980]


@pytest.fixture
def meter(geryon_analyze):
    def run(text, *options, fails=False):
        result = subprocess.run([geryon_analyze, "meter", "--json", *options, "-"],
                                input=text if isinstance(text, bytes) else text.encode(),
                                capture_output=True, env={"TZ": "UTC"})
        assert result.returncode == fails, result.stderr
        return result.stderr.decode() if fails else json.loads(result.stdout)
    return run


def log(header, row, values=WATTS, start=START):
    times = [start + timedelta(seconds=2 * i) for i in range(len(values))]
    return header + "".join(
        row.format(t=time, s=int(time.timestamp()), w=value, c=str(value).replace(".", ",")) + "\n"
        for time, value in zip(times, values))


@pytest.mark.parametrize("name, options, samples, mean_w", [
    ("umg604.csv", ["--column", "Wert 1-avg[W]"], 600, 12.754),
    ("kwollect.csv", ["--metric", "wattmetre_power_watt"], 241, 1041.551),
    ("kwollect.csv", ["--metric", "bmc_node_power_watt"], 48, 922.5),
    ("acpower.txt", ["--column", "P"], 120, 173.211),
])
def test_real_logs(meter, checkout, name, options, samples, mean_w):
    """By KDE and Umwelt-Campus Birkenfeld; Jay, Ostapenco and others; and Intel."""
    path = checkout.parent / "shared/data/meters" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    result = meter(path.read_bytes(), *options)
    assert (result["samples"], round(result["mean_w"], 3)) == (samples, mean_w)


KWOLLECT = ('{{"timestamp": "{t:%FT15:%M:%S}+02:00", "device_id": "taurus-10",'
            ' "metric_id": "wattmetre_power_watt", "value": {w}}},')
FORMS = {
    "spaces": [log("", "{s}  {w}")],
    "commas": [log("", "{s},{w}")],
    "title": [log("Power log, rack 3\n", "{s},{w}")],
    "milliseconds": [log("", "{s}000\t{w}")],
    "date and spaces": [log("time power\n", "{t:%F %T} {w} W")],
    "kwollect": [log("[", KWOLLECT)[:-2] + "]"],
    "nvidia-smi": [log("timestamp, name, power.draw [W]\n", "{t:%Y/%m/%d %T}.000, A100, {w} W")],
    "utf-16": [log("time,watts\n", "{s},{w}").encode("utf-16")],
    "mojitos": [log("#timestamp package-00 dram0\n", "{s} {w:.0f} 2000000",
                    [(w - 1) * 2e6 for w in WATTS]), "--column", "package-00+dram0"],
    "german": [log("Rack 4\n\nDatum;Uhrzeit;Leistung\n", "{t:%d.%m.%y};{t:%T};{c}")],
    "american": [log("Time,Volts,Watts\n", '{t:%m/%d/%Y %I:%M:%S %p},230,"{w:,}"')],
    "month names": [log("time;power\n", "{t:%a %b %d %T} UTC {t:%Y};{w}")],
    "kilowatts": [log("time,load\ns,kW\n", "{s},{w}", [w / 1000 for w in WATTS])],
    "milliwatts": [log("", "{s} {w}", [w * 1000 for w in WATTS]), "--unit", "mW"],
    "joules": [log("time,energy_j\n", "{s},{w}", [w * 2 for w in WATTS])],
    "counter": [log("time,Energy (Wh)\n", "{s},{w}", [j / 1800 for j in accumulate([9, *WATTS])],
                    START - timedelta(seconds=2))],
    "zone": [log("", "{t:%F 15:%M:%S},{w}"), "--timezone", "Europe/Paris"],
    "backwards": ["".join(reversed(log("", "{s},{w}").splitlines(keepends=True)))],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_result(meter, form):
    result = meter(*FORMS[form])
    assert (result["mean_w"], result["energy_j"]) == pytest.approx((sum(WATTS) / 6, sum(WATTS) * 2))
    assert (result["end_s"], result["skipped_lines"]) == (START.timestamp() + 10, 0)


@pytest.mark.parametrize("text, option, value, mean_w", [
    ("time,a [W],b [W]\n1,5,7\n2,5,7\n", "--column", "b", 7),
    ("time,metric,value\n1,a,5\n1,b,7\n2,a,5\n2,b,7\n", "--metric", "b", 7),
    ("time,device,watts\n1,a,5\n1,b,7\n2,a,5\n2,b,7\n", "--device", "a", 5),
    ("01/02/2024 10:00,5\n01/02/2024 10:01,5\n", "--date-order", "dmy", 5),
    ("1\t1,250\n2\t1,750\n", "--decimal", "point", 1500),
    ("time,joules\n1,5\n2,7\n3,9\n", "--energy", "cumulative", 2),
    ("time,energy\n1,5\n2,5\n", "--unit", "kJ", 5000),
    ("time,watts\n45000.5,5\n45000.5001,7\n", "--time-unit", "days", 6),
])
def test_a_doubt_names_the_option_that_settles_it(meter, text, option, value, mean_w):
    assert option in meter(text, fails=True)
    assert meter(text, option, value)["mean_w"] == mean_w


def test_a_gap_is_unknown_and_bad_lines_are_counted(meter):
    text = "1 10\n2 10\n4 40\n5 n/a\n5 10\n6 10\n100 10\n101 10\nInterrupted\n"
    result = meter(text)
    assert (result["energy_j"], result["gaps"], result["skipped_lines"]) == (140, 1, 2)
    assert meter(text, "--max-gap", "2min")["energy_j"] == 1070


def test_the_hour_that_repeats_is_counted_twice(meter):
    clocks = ["01:40", "02:00", "02:20", "02:40", "02:00", "02:20", "02:40", "03:00"]
    result = meter("".join(f"2024-10-27 {clock},1\n" for clock in clocks),
                   "--timezone", "Europe/Berlin")
    assert (result["energy_j"], result["out_of_order"]) == (8 * 1200, 0)


def test_a_decimal_comma_among_commas_is_refused(meter):
    assert "line 2: 3 fields, but the header has 2" in meter(log("time,watts\n", "{s},{c}0",
                                                                 [1.5, 2.5]), fails=True)


def test_json_entries_that_are_unknown_or_cut_are_skipped(meter):
    result = meter(log("[", KWOLLECT, ['"n/a"', 5, 7, "null", 9])[:-20])
    assert (result["mean_w"], result["skipped_lines"]) == (6, 3)

# SPDX-License-Identifier: GPL-2.0-or-later
"""Rows from all the sources, at one interval, split by time."""
from dataclasses import dataclass
from typing import Optional

import numpy as np

from . import Refusal, warn
from .model import MAX_INPUTS, MAX_INTERVAL_MS, MAX_LIMIT_MW, MIN_INTERVAL_MS, HEADROOM, Array
from .names import FREQUENCY
from .source import Source

MIN_TRAINING_ROWS = 30
INTERVAL_TOLERANCE = 0.1
# Neighbouring rows are alike, so the rows that tell when to stop come in stretches.
STRETCHES, VALIDATION_EVERY = 40, 8

# Each input's name, and its column if that is called something else
Inputs = dict[str, Optional[str]]


@dataclass(frozen=True)
class Rows:
    inputs: Array
    power_w: Array

    @staticmethod
    def of(tables: list[Array]) -> "Rows":
        table = np.concatenate(tables)
        return Rows(table[:, :-1], table[:, -1])


@dataclass(frozen=True)
class Samples:
    names: list[str]
    training: Rows  # the earlier part of each source, which the next two divide
    fitting: Rows
    validation: Rows
    held_back: Rows
    dropped: int


def common_target(sources: list[Source]) -> str:
    targets = {source.default_target(): source.path for source in sources}
    if len(targets) > 1:
        raise Refusal(" and ".join(f"{path} has {target}" for target, path in targets.items()) +
                      "; choose one with --target")
    return next(iter(targets))


def common_inputs(sources: list[Source], target: str) -> Inputs:
    offered = [source.default_inputs(target) for source in sources]
    chosen: Inputs = {}
    for name in dict.fromkeys(sum(offered, [])):
        if not all(name in names for names in offered):
            warn(f"{name} is left out, as not every file has it")
        elif not any((source.rates(name, None) > 0).any() for source in sources):
            warn(f"{name} is left out, as it is always zero")
        else:
            chosen[name] = None
    if not 0 < len(chosen) <= MAX_INPUTS:
        raise Refusal(f"a model takes 1 to {MAX_INPUTS} inputs, and the data offers "
                      f"{', '.join(chosen) or 'none'}; choose with --inputs")
    return chosen


def common_interval_ms(sources: list[Source], asked_s: Optional[float]) -> int:
    for source in sources:
        if not (asked_s or source.interval_s):
            raise Refusal(f"{source.path} has no times that tell how long a row lasts; "
                          "give --interval")
    interval_ms = round(1000 * (asked_s or max(source.interval_s or 0 for source in sources)))
    if not MIN_INTERVAL_MS <= interval_ms <= MAX_INTERVAL_MS:
        raise Refusal(f"the interval is {interval_ms} ms, and the module takes "
                      f"{MIN_INTERVAL_MS} to {MAX_INTERVAL_MS} ms")
    return interval_ms


def table_of(source: Source, inputs: Inputs, target: str, interval_s: float) -> Array:
    """A row for each interval, oldest first, with the power last. A gap spoils its interval."""
    own_s = source.interval_s or interval_s
    merged = max(1, round(interval_s / own_s))
    if abs(merged * own_s / interval_s - 1) > INTERVAL_TOLERANCE:
        raise Refusal(f"{source.path} has rows of {own_s:.4g} s, which do not add up to "
                      f"{interval_s:.4g} s; give an --interval that is a multiple of every file's")
    lengths_s = source.lengths_s
    table = np.column_stack([*(source.rates(*each) for each in inputs.items()),
                             source.power_w(target)])
    if lengths_s is None:
        lengths_s = np.full(len(table), own_s)
    # The stub that ends a recording is mostly the meter's lag.
    table[~(lengths_s > own_s / 2)] = np.nan
    order = np.arange(len(table))[::-1 if (source.step_s or 0) < 0 else 1]
    groups = order[:len(order) // merged * merged].reshape(-1, merged)
    weights = lengths_s[groups][:, :, None]
    return np.array((table[groups] * weights).sum(axis=1) / weights.sum(axis=1))


def gather(sources: list[Source], inputs: Inputs, target: str, interval_ms: int,
           held_back_share: float) -> Samples:
    fitting, validation, held_back, dropped = [], [], [], 0
    for source in sources:
        table = table_of(source, inputs, target, interval_ms / 1000)
        whole = table[np.isfinite(table).all(axis=1)]
        dropped += len(table) - len(whole)
        count = int(len(whole) * (1 - held_back_share))
        stretch = np.arange(count) * min(STRETCHES, count) // max(count, 1)
        validates = stretch % VALIDATION_EVERY == VALIDATION_EVERY // 2
        fitting.append(whole[:count][~validates])
        validation.append(whole[:count][validates])
        held_back.append(whole[count:])
    samples = Samples(list(inputs), Rows.of(fitting + validation), Rows.of(fitting),
                      Rows.of(validation), Rows.of(held_back), dropped)
    require_usable(samples)
    return samples


def require_usable(samples: Samples) -> None:
    rows = samples.training
    if len(rows.power_w) < MIN_TRAINING_ROWS or not len(samples.validation.power_w):
        raise Refusal(f"{len(rows.power_w)} whole rows are too few to train on, as "
                      f"{MIN_TRAINING_ROWS} are needed ({samples.dropped} more have gaps); "
                      "record for longer")
    if samples.names == [FREQUENCY]:
        raise Refusal("frequency alone cannot tell tasks apart; add cpu_use or a counter")
    for name, high in zip(samples.names, rows.inputs.max(axis=0)):
        if not high:
            raise Refusal(f"{name} is zero in every training row; leave it out of --inputs")
    if not 0 < HEADROOM * rows.power_w.max() * 1000 <= MAX_LIMIT_MW:
        raise Refusal(f"the highest power is {rows.power_w.max():.4g} W; is --target in watts?")
    if not np.ptp(rows.power_w):
        raise Refusal(f"the power is {rows.power_w[0]:.4g} W in every training row; "
                      "is the meter stuck?")

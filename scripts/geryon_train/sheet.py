# SPDX-License-Identifier: GPL-2.0-or-later
"""A CSV file as people save it, read by the names of its columns."""
import csv
import io
import itertools
import re
from pathlib import Path
from typing import Any, NoReturn, Optional

import numpy as np
import pandas as pd  # type: ignore[import]

from . import Refusal
from .model import Array
from .names import column_key

MAX_BYTES = 512 << 20
MAX_TITLE_LINES = 50
SEPARATORS = ";\t|,"
NUMBER = re.compile(r"\s*[-+]?(\d{1,3}(['\s]\d{3})+)?[\d.,]*\d?(?<=\d)([eE][-+]?\d+)?\s*")
GAPS = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
LATEST_UNIX_S = 1e11


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Refusal(f"{path} is over {MAX_BYTES >> 20} MiB; split it, and name each part")
    if b"\0" in data:
        raise Refusal(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'")
    return io.StringIO(data.decode("utf-8-sig", errors="replace"), newline=None).read()


def find_header(text: str, separator: str) -> tuple[int, list[str]]:
    """The widest row above the first row of numbers, and the line that it ends on."""
    header: tuple[int, list[str]] = (0, [])
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for cells in itertools.islice(rows, MAX_TITLE_LINES):
        if sum(map(bool, map(NUMBER.fullmatch, cells))) >= 2 and width(header[1]) >= 2:
            break
        if width(cells) >= width(header[1]) and not any(map(NUMBER.fullmatch, cells)):
            header = rows.line_num, cells
    return header


def width(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


class Sheet:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = read_text(path)
        try:
            headers = {each: find_header(text[:1 << 16], each) for each in SEPARATORS}
            separator = max(headers, key=lambda each: width(headers[each][1]))
            line, headings = headers[separator]
            if width(headings) < 2:
                raise Refusal(f"{path} has no header: a row that names two or more columns")
            # One spare column, to catch a row that a stray separator has shifted.
            cells = pd.read_csv(io.StringIO(text), sep=separator, skiprows=line,
                                names=range(len(headings) + 1), skip_blank_lines=False,
                                skipinitialspace=True, low_memory=False)
        except (csv.Error, ValueError) as error:
            raise Refusal(f"{path} is not a table: {str(error).strip()}") from None
        if cells.empty:
            raise Refusal(f"{path} has no rows below its header")
        if not isinstance(cells.index, pd.RangeIndex):
            raise Refusal(f"{path}: line {line + 1} has more cells than the header")
        cells.index += line + 1
        self.cells = cells.dropna(how="all")
        spare = self.cells.pop(len(headings)).dropna()
        if len(spare):
            raise Refusal(f"{path}: line {spare.index[0]} has more cells than the header")
        self.cells.columns = keys = [column_key(heading) for heading in headings]
        self.columns = [key for key in keys if key]

    def column(self, key: str) -> Any:
        if key not in self.columns:
            raise Refusal(f"{self.path} has no column '{key}'; it has {', '.join(self.columns)}")
        if self.columns.count(key) > 1:
            raise Refusal(f"{self.path} has two columns named '{key}'")
        return self.cells[key]

    def reject(self, key: str, faulty: Any, fault: str) -> NoReturn:
        line = faulty.idxmax()
        raise Refusal(f"{self.path}: line {line}: {key} '{self.cells[key][line]}' {fault}")

    def has_numbers(self, key: str) -> bool:
        return any(NUMBER.fullmatch(str(cell)) for cell in self.column(key).dropna().head(100))

    def numbers(self, key: str) -> Array:
        """With NaN for a gap."""
        values = self.column(key)
        if values.dtype == object:
            values = self.parse(key, values.fillna("").astype(str).str.strip())
        faulty = (values < 0) | np.isinf(values)
        if faulty.any():
            self.reject(key, faulty, "is negative or infinite")
        return np.array(values, dtype=float)

    def parse(self, key: str, texts: Any) -> Any:
        has_comma = texts.str.contains(",")
        if has_comma.any() and (texts.str.contains(".", regex=False).any() or
                                texts[has_comma].str.fullmatch(r"[1-9]\d{0,2}(,\d{3})+").all()):
            self.reject(key, has_comma, "may have a thousands separator; save numbers without")
        values = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
        faulty = values.isna() & ~texts.str.casefold().isin(GAPS)
        if faulty.any():
            self.reject(key, faulty, "is not a number")
        return values

    def step_s(self, key: str) -> Optional[float]:
        """The usual time from one row to the next. It is negative if the newest is first."""
        if self.has_numbers(key):
            times = self.numbers(key)
            while np.nanmax(times) > LATEST_UNIX_S:  # milliseconds, or finer
                times /= 1000
        else:
            # Whether the day or the month is first changes one step a day, and no median.
            dates = pd.to_datetime(self.column(key), errors="coerce", utc=True).dropna()
            times = np.array(dates.astype("int64")) / 1e9
        steps = np.diff(times[~np.isnan(times)])
        return float(np.median(steps)) if len(steps) else None

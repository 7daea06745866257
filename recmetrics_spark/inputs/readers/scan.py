"""The one pass that parses text files, caches their rows and finds what is wrong with whole files."""

from collections import Counter
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.errors import InputError, quoted
from recmetrics_spark.inputs.layout import MALFORMED
from recmetrics_spark.inputs.readers import paths
from recmetrics_spark.inputs.readers.listing import BLOCK, FILE, LINE, Listing, texts, wrong_encoding
from recmetrics_spark.inputs.readers.reading import Parsed
from recmetrics_spark.spark import sail

# Marks a line that is in order but is no row, such as a header.
SKIPPED = "_recmetrics_skipped"
UNDECODED = "_recmetrics_undecoded"
_PLACE = "_recmetrics_place"


@dataclass(frozen=True)
class FileCounts:
    # Its name in the column FILE.
    uri: str
    counts: Counter[str]
    # The place of its last line, if that does not parse.
    bad_end: int | None


@dataclass(frozen=True)
class Scan:
    listing: Listing
    rows: DataFrame
    # Each file that has a line.
    files: dict[str, FileCounts]

    def total(self, counted: str) -> int:
        return sum(file.counts[counted] for file in self.files.values())

    def having(self, counted: str) -> list[str]:
        return [name for name, file in self.files.items() if file.counts[counted]]

    def only(self, names: list[str]) -> "Scan":
        kept = {name: self.files[name] for name in names if name in self.files}
        rows = self.rows.where(F.col(FILE).isin([file.uri for file in kept.values()]))
        return Scan(self.listing.only(names), rows, kept)

    def checked(self) -> Parsed:
        reading, malformed = self.listing.reading, self.total("malformed")
        for name, file in self.files.items():
            if file.counts["undecoded"] and not self.listing.encoding:
                raise wrong_encoding(f"{reading.where}: {paths.named([name])}")
            if file.bad_end is not None and not reading.most_rows:
                line = self.rows.where(F.col(_PLACE) == file.bad_end).select(MALFORMED).collect()[0]
                raise InputError(
                    f"{reading.where}: the last line of {paths.named([name])} does not parse: "
                    f"{quoted(line)}. The file is cut off, ends in a footer, or has stray separators or "
                    f"quotes (such lines in all: {malformed:,}). Mend it, or skip such lines with "
                    "`options: {mode: DROPMALFORMED}`."
                )
        warnings = self.listing.empty_files(self.files)
        rows = self.rows.where(~F.col(SKIPPED)).drop(BLOCK, _PLACE, SKIPPED, UNDECODED)
        return Parsed(rows if malformed else rows.drop(MALFORMED), warnings, self.having("rows"))


def in_order(rows: DataFrame) -> DataFrame:
    """Numbers freshly loaded lines. That also keeps Spark from pushing later steps into the parser."""
    return rows.withColumn(_PLACE, F.monotonically_increasing_id())


def lines_of(listing: Listing, is_whole: bool = False) -> DataFrame:
    """A LINE, or a whole file, in each row, and whether it is UNDECODED."""
    options = {key: value for key, value in listing.options.items() if key == "linesep"}
    rows = listing.load("text", texts([LINE]), options | {"wholetext": str(is_whole)})
    line, raw = F.col(LINE), F.col(LINE).cast("binary")
    if sail.is_running():  # whose loader refuses what is no UTF-8
        return rows.withColumn(UNDECODED, F.lit(False))
    if listing.encoding:
        return rows.withColumns({LINE: F.decode(raw, listing.encoding), UNDECODED: F.lit(False)})
    # A pattern sees bytes that are no UTF-8 as U+FFFD. It is slow, so ASCII is spared it.
    is_ascii = F.octet_length(F.decode(raw, "ISO-8859-1")) == F.octet_length(line)
    return rows.withColumn(UNDECODED, ~is_ascii & line.rlike("\ufffd"))


def scan(rows: DataFrame, listing: Listing, **counted: Column) -> Scan:
    """`rows` come from `in_order`, with MALFORMED, SKIPPED and UNDECODED. `counted` are conditions."""
    rows = listing.reading.cache.keep(rows.drop(LINE))
    is_row = ~F.col(SKIPPED)
    is_bad = F.col(MALFORMED).isNotNull() & is_row
    counted |= {"rows": is_row, "malformed": is_bad, "undecoded": F.col(UNDECODED)}
    blocks = rows.groupBy(FILE, BLOCK).agg(
        *(F.count_if(condition).alias(name) for name, condition in counted.items()),
        F.max(F.when(is_bad, F.col(_PLACE))).alias("last_bad"),
        F.max(_PLACE).alias("last"),
    )
    files: dict[str, FileCounts] = {}
    for block in sorted(blocks.collect(), key=lambda block: block[BLOCK]):
        counts = Counter({name: block[name] for name in counted})
        counts += files[block[FILE]].counts if block[FILE] in files else Counter()
        bad_end = block.last if block.last == block.last_bad else None
        files[block[FILE]] = FileCounts(block[FILE], counts, bad_end)
    return Scan(listing, rows, {name: files[uri] for name, uri in listing.named(files).items()})

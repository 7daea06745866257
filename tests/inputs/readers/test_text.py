"""Every line of JSON, CSV or a TREC run is used or counted."""

import json

import pytest

from recmetrics_spark import InputError
from tests.inputs.readers.support import read, read_all, showing, write

pytestmark = pytest.mark.usefixtures("spark")


def records(*items, **others):
    return [{"user_id": "u", "item_id": item, "score": 1, "_metadata": 'a "}{', **others} for item in items]


def joined(records, between="\n", indent=None):
    return between.join(json.dumps(record, indent=indent, ensure_ascii=False) for record in records)


def trec(tag, *scores):
    return "".join(f"u Q0 {tag}{rank} {rank} {score} {tag}\n" for rank, score in enumerate(scores, start=1))


@pytest.fixture(scope="module")
def found(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    late = [*records("a") * 1_001, *records("b", score=2.5, late="é")]
    files = {
        "whole": {
            "array.json": json.dumps(records("a", "b"), indent=2),
            "indented.json": joined(records("c", "d"), indent=2),
            "together.json": joined(records("e", "f"), ""),
            "none.json": "[]",
        },
        "late": {"a.jsonl": joined(late)},
        "doubled": {"a.jsonl": "\n".join([joined(records("a")), joined(records("b", "c"), ""), joined(records("d"))])},
        "sorted": {"a.csv": "1,a,1\nuser_id,item_id,score\nu,b,1\n"},
        "breaks": {"a.csv": 'item_id,note\na,"one\ntwo,\x00 three"\n'},
        "distances": {"a.txt": trec("knn", 0.1, 0.4)},
        "mended": {"a.txt": trec("mended", 0.1, 0.4)},
        "latin": {"a.txt": (trec("é", 0.4, 0.1) + "u Q0").encode("latin-1")},
    }
    sources = {name: {"path": write(folder / name, each)} for name, each in files.items()}
    sources["late"] |= showing("score", "late")
    sources["breaks"] |= showing("replace(note, chr(0), '')")
    sources["distances"] |= {"format": "trec"}
    sources["mended"] |= {"format": "trec", "select": ["*", "-score as score"], "filter": "score > -0.2"}
    sources["latin"] |= {"format": "trec", "options": {"encoding": "ISO-8859-1", "mode": "DROPMALFORMED"}}
    return read_all(sources)


def test_indented_objects_arrays_and_objects_run_together_are_all_read(found):
    assert (found.items["whole"], found.about("/whole/")) == ([*"abcdef"], [])


def test_what_the_first_lines_do_not_show_is_read_too(found):
    assert found.items["late"] == ["1.0 null", "2.5 é"]


def test_a_line_with_two_objects_is_counted(found):
    assert found.items["doubled"] == ["a", "d"]
    assert found.warned("cannot be parsed")


def test_rows_above_a_header_are_named(found):
    assert found.items["sorted"] == ["b"]
    assert found.warned("above the header", "'1,a,1'")


def test_a_line_break_or_a_nul_in_the_last_column_is_only_text(found):
    assert found.items["breaks"] == ["one\ntwo, three"]


def test_a_run_whose_ranks_go_against_its_scores_is_warned_of_and_the_advice_works(found):
    (warning,) = found.about("highest score")
    assert "'knn'" in warning and '`select: ["*", -score as score]`' in warning
    assert found.items["mended"] == ["mended1"]


def test_a_run_takes_the_options_that_errors_advise(found):
    assert found.items["latin"] == ["é1", "é2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (joined([*records("a") * 200, *records("b", late=1)], indent=2), r"a\.json .*JSON Lines"),
        ('{"model": {"a": 1}}\n{"Model": {"a": 2}}\n', "differ only in case"),
        ('{"user_id": "u", "score": 1}\n{"user_id": "u", "Score": 2}\n', "differ only in case"),
        (joined(records("é")).encode("latin-1"), "not UTF-8"),
        ('{"t1": {"a": 0.2, "b": 0.7}, "t2": {"a": 0.9}}', "keyed by ids, such as 't1'.*JSON Lines"),
        ('{"u1": ["a", "b"]}\n{"u2": ["b"]}', "keyed by ids"),
    ],
    ids=["late key", "case of a struct", "case of a number", "encoding", "keyed scores", "keyed lists"],
)
def test_json_that_cannot_be_read_whole_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, {"a.json": text}))

from benchmarks.history import backfill, tonight


def test_tonights_file_calls_do_not_grow_with_the_nights_stored():
    assert tonight(9)["file calls"] == tonight(30)["file calls"]


def test_each_night_of_a_backfill_costs_as_many_file_calls_as_the_last():
    short, longer, longest = (backfill(nights)["file calls"] for nights in (9, 12, 15))
    assert 0 < longer - short == longest - longer

"""``sinkrank assignment`` and ``cycles``."""

import pytest
from shell import TRIPS, column, refusal, report, run, written

BIDS = "worker,job,cost\nAnn,mop,1\nAnn,cook,5\nBo,mop,2\nBo,mop,3\nCy,mop,9\n"
CIRCUIT = "c three gates\np demo 3 4\na 1 2 5 1\na 2 1 1 1\nc in parallel\na 2 1 9 5\na 2 3 4 1\n"


def pairs(found):
    return list(zip(column(found, "row"), column(found, "col"), column(found, "cost"), strict=True))


def test_a_table_of_costs_in_which_an_empty_cell_is_forbidden(tmp_path):
    path = written(tmp_path, ",mop,cook,iron\nAnn,0,,4\nBo,2,7,\n")
    for flags in (), ("--abs",):
        assert pairs(report("assignment", path, *flags)) == [("Ann", "iron", 4), ("Bo", "mop", 2)]
        assert pairs(report("assignment", path, "--maximize", *flags)) == [("Ann", "iron", 4), ("Bo", "cook", 7)]
    assert pairs(report("assignment", path, "--max-cost", "3")) == [("Ann", "mop", 0)]
    assert "Unassigned columns: 'cook'" in run("assignment", path).out


def test_a_list_of_pairs_has_rows_in_one_column_and_columns_in_the_other(tmp_path):
    path = written(tmp_path, BIDS)
    found = report("assignment", path)
    assert (pairs(found), found["unassigned_rows"]) == ([("Ann", "cook", 5), ("Bo", "mop", 2)], ["Cy"])
    reordered = written(tmp_path, "cost,note,job,worker\n1,new,mop,Ann\n", "reordered.csv")
    assert pairs(report("assignment", reordered)) == [("Ann", "mop", 1)]
    assert pairs(report("assignment", path, "--transpose")) == [("cook", "Ann", 5), ("mop", "Bo", 2)]


@pytest.mark.parametrize("flags", [(), ("--maximize",)])
def test_an_infeasible_problem_names_its_cause_and_the_remedy(tmp_path, flags):
    path = written(tmp_path, BIDS + "Ann,iron,2\n")
    message = refusal("assignment", path, *flags, status=1)
    assert "rows 'Bo' and 'Cy' reach only column 'mop'; --max-cost any" in message
    assert len(pairs(report("assignment", path, "--max-cost", "any", *flags))) == 2


def test_cycles_go_by_ratio_where_there_are_times(tmp_path):
    table = "From;To;Time;Weight\n1;2;1;5\n2;1;1;1\n2;1;5,0;9\n2;3;1;4\n"
    for path in written(tmp_path, CIRCUIT, "circuit.d"), written(tmp_path, table):
        found = report("cycles", path)
        assert (found["ratio"], column(found, "from"), column(found, "time")) == (3, [1, 2], [1, 1])
        assert report("cycles", path, "--min")["ratio"] == 14 / 6
        assert report("cycles", path, "--mean")["mean"] == 7
        assert column(report("cycles", path, "--mean", "--min"), "weight") == [5, 1]
    one_way = written(tmp_path, "from,to,weight,time\nx,y,6,2\n")
    assert report("cycles", one_way, "--symmetric")["ratio"] == 3


def test_cycles_refuse(tmp_path):
    assert "--ratio needs times" in refusal("cycles", TRIPS, "--ratio")
    assert "no cycle" in refusal("cycles", written(tmp_path, BIDS), status=1)
    assert "through 1 and 2 takes no time" in refusal("cycles", written(tmp_path, CIRCUIT.replace(" 1\n", " 0\n")))

"""Tables of jobs as R writes them, and as people join them."""

import pytest
import warpix
from warpix.batch._table import read_rows


def cells_in(tmp_path, text):
    (tmp_path / "jobs.csv").write_text(text)
    rows = read_rows(tmp_path / "jobs.csv", print)
    return [row.problem or row.cells for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        '"name" "fixed" "moving" "fixed_mask"\n"1" "NA" "f 1.mha" "m.mha" NA\n',
        "fixed\tmoving\tname\n7\tf 1.mha\tm.mha\tNA\n",
        '"","name","fixed","moving","parameters"\n"1","NA","f 1.mha","m.mha",NA\n',
        "name,fixed,moving\n,-,-\nName,Fixed,Moving\nNA,f 1.mha,m.mha\n",
    ],
)
def test_rows_mean_what_their_authors_meant(tmp_path, text):
    assert cells_in(tmp_path, text) == [{"name": "NA", "fixed": "f 1.mha", "moving": "m.mha"}]


def test_a_number_as_a_name_is_no_row_number(tmp_path):
    (problem,) = cells_in(tmp_path, "name,fixed,moving,parameters\n17,f.mha,m.mha,rigid,affine\n")
    assert "more cells than the header" in problem


def test_a_joined_table_cannot_swap_the_images(tmp_path):
    with pytest.raises(warpix.Error, match="line 3: a second header"):
        cells_in(tmp_path, "fixed,moving\nf.mha,a.mha\nmoving,fixed\nb.mha,f.mha\n")

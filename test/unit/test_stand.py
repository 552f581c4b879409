"""Rows and gaps from exact points, over many seeded fields."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.signal import find_peaks

from ddf_perception.field.layout import Layout
from ddf_perception.field.peaks import peaks, prominences
from ddf_perception.field.stand import Spots, read_samples, read_stand
from ddf_perception.sim.drone import Flight
from ddf_perception.sim.stand import Planting, sow, with_second_block
from support import layout_of, rates

FILM = Planting(rows=24, length_m=10)
MAIZE = Planting(row_spacing_m=(0.76,), plant_spacing_m=0.18, rows=10, length_m=14)
NO_HOLES = np.empty((0, 2))


def read(stand, rng, layout=None, unseen=None, weeds_xy=NO_HOLES, holes_xy=NO_HOLES):
    """Turns the field to a random bearing, reads it, and turns the missing sites back."""
    turn = Flight(bearing_deg=rng.uniform(0, 360)).local_from_field(np.eye(2))
    seen = shapely.box(0, 0, *stand.size_m) - (unseen or shapely.Polygon())
    points_xy = np.concatenate([stand.sites_xy[stand.alive], weeds_xy])
    points_xy = points_xy[shapely.contains_xy(seen, points_xy)]
    seen = shapely.transform(seen, lambda xy: xy @ turn)
    layout = layout_of(stand.planting) if layout is None else layout
    result = read_stand(Spots(points_xy @ turn, holes_xy @ turn), seen, layout)
    return result, result.missing_xy @ turn.T


def assert_exact(stand, result, missing_xy, reach_m=0.045):
    assert len(result.plant_index) == stand.alive.sum()
    assert rates(missing_xy, stand.sites_xy[~stand.alive], reach_m) == (1, 1)


def killed(stand, where):
    return replace(stand, alive=stand.alive & ~where)


@pytest.mark.parametrize(
    "planting",
    [
        FILM,
        MAIZE,
        replace(FILM, emergence=0.6),
        replace(FILM, radius_m=40, length_m=16),
        replace(MAIZE, radius_m=30),
        replace(FILM, row_spacing_m=(0.2, 0.55)),
        replace(MAIZE, row_spacing_m=(0.38,), plant_spacing_m=0.12),
        replace(MAIZE, rows=1, row_spacing_m=(0.76,)),
    ],
)
def test_every_missing_site_is_found_at_any_bearing(planting, rng):
    stand = sow(planting, rng)
    result, missing_xy = read(stand, rng)
    assert_exact(stand, result, missing_xy)
    assert [(block.rows, block.disagreements) for block in result.blocks] == [(planting.rows, ())]


@pytest.mark.parametrize("planting", [FILM, MAIZE])
def test_spacings_are_estimated_without_a_field_file(planting, rng):
    stand = sow(planting, rng)
    result, missing_xy = read(stand, rng, Layout())
    assert_exact(stand, result, missing_xy)
    (block,) = result.blocks
    assert block.plant_spacing_m == pytest.approx(planting.plant_spacing_m, rel=0.01)
    assert sorted(block.row_spacing_m) == pytest.approx(sorted(planting.row_spacing_m), abs=0.01)


def test_a_wrong_field_file_is_named_and_overruled(rng):
    stand = sow(FILM, rng)
    result, missing_xy = read(stand, rng, Layout(row_spacing_m=(0.33,), plant_spacing_m=0.05))
    assert_exact(stand, result, missing_xy)
    rows, plants = result.blocks[0].disagreements
    assert "row_spacing_m does not fit" in rows
    assert "plant_spacing_m of 0.05 does not fit the pictures; using 0.100" in plants


@pytest.mark.parametrize("turn_deg", [35, 90])
def test_two_blocks_of_different_bearing(turn_deg, rng):
    stand = with_second_block(sow(FILM, rng), sow(replace(FILM, rows=12), rng), turn_deg)
    result, missing_xy = read(stand, rng)
    assert_exact(stand, result, missing_xy)
    assert sorted(block.rows for block in result.blocks) == [12, 24]


def test_weeds_off_the_row_are_not_plants(rng):
    stand = sow(FILM, rng)
    weeds_xy = rng.random((600, 2)) * stand.size_m
    weeds_xy = weeds_xy[np.abs(weeds_xy[:, :1] - stand.row_x_m).min(1) > 0.11]
    assert_exact(stand, *read(stand, rng, weeds_xy=weeds_xy))


def test_weeds_alone_make_no_crop(rng):
    result = read_stand(
        Spots(rng.random((1500, 2)) * 10, NO_HOLES), shapely.box(0, 0, 10, 10), Layout()
    )
    assert (result.blocks, len(result.missing_xy)) == ([], 0)


def test_a_stray_plant_in_the_headland_makes_no_gap(rng):
    stand = sow(replace(FILM, headland_m=2, bend_m=0), rng)
    _, missing_xy = read(stand, rng, weeds_xy=np.array([[stand.row_x_m[7], 0.9]]))
    assert rates(missing_xy, stand.sites_xy[~stand.alive]) == (1, 1)


@pytest.mark.parametrize(("width_m", "slant"), [(0.8, 0), (2.5, 0), (1.2, 0.4), (6, 0)])
def test_an_alley_is_no_gap(width_m, slant, rng):
    stand = sow(replace(FILM, length_m=16), rng)
    past_m = stand.sites_xy[:, 1] - slant * stand.sites_xy[:, 0] - 5
    sown = (past_m < 0) | (past_m > width_m)
    row = stand.row[sown]
    stand = replace(stand, sites_xy=stand.sites_xy[sown], alive=stand.alive[sown])
    _, missing_xy = read(stand, rng)
    assert rates(missing_xy, stand.sites_xy[~stand.alive])[0] == 1
    # A row's last sites before an alley cannot be told from it.
    known = np.zeros(len(stand.alive), bool)
    part = 2 * row + (past_m[sown] > 0)
    for sites in (np.flatnonzero(part == one) for one in np.unique(part)):
        living = sites[stand.alive[sites]]
        known[living[0] : living[-1]] = True
    assert rates(missing_xy, stand.sites_xy[~stand.alive & known])[1] == 1


def test_a_bare_strip_full_of_empty_holes_is_a_gap(rng):
    stand = sow(FILM, rng)
    stand = killed(stand, np.abs(stand.sites_xy[:, 1] - 5) < 0.6)
    holes_xy = stand.sites_xy[~stand.alive & (rng.random(len(stand.alive)) < 0.8)]
    assert_exact(stand, *read(stand, rng, holes_xy=holes_xy))


def test_a_dead_patch_and_a_blocked_row_are_gaps(rng):
    stand = sow(FILM, rng)
    patch = np.hypot(*(stand.sites_xy - [4, 5]).T) < 1.5
    stand = killed(stand, patch | ((stand.row == 20) & (np.abs(stand.sites_xy[:, 1] - 6) < 3)))
    assert_exact(stand, *read(stand, rng))


@pytest.mark.parametrize("layout", [None, Layout()])
@pytest.mark.parametrize(("planting", "dead"), [(FILM, (9,)), (FILM, (8, 9)), (MAIZE, (4,))])
def test_a_row_dead_from_end_to_end_is_one_gap(planting, dead, layout, rng):
    stand = sow(replace(planting, dead_rows=dead), rng)
    result, missing_xy = read(stand, rng, layout)
    # With no plant and no hole, nothing says where along the row its sites lie.
    precision, recall = rates(missing_xy, stand.sites_xy[~stand.alive], planting.plant_spacing_m)
    assert min(precision, recall) > 0.9
    assert len(missing_xy) == pytest.approx((~stand.alive).sum(), abs=4 * len(dead))
    assert (result.gap_lengths_m > 0.9 * planting.length_m).sum() == len(dead)


def test_a_row_that_stops_short_of_its_neighbours_has_a_gap(rng):
    stand = sow(FILM, rng)
    stand = killed(stand, (stand.row == 9) & (stand.sites_xy[:, 1] > 7))
    assert min(rates(read(stand, rng)[1], stand.sites_xy[~stand.alive])) > 0.99


def test_a_field_that_ends_on_a_slant_has_no_gaps_beyond(rng):
    stand = sow(FILM, rng)
    sown = stand.sites_xy[:, 1] < 3 + stand.sites_xy[:, 0]
    stand = replace(stand, sites_xy=stand.sites_xy[sown], alive=stand.alive[sown])
    assert rates(read(stand, rng)[1], stand.sites_xy[~stand.alive])[0] == 1


@pytest.mark.parametrize(
    "unseen",
    [shapely.Point(5, 5).buffer(1.3), shapely.box(0, 4, 20, 4.3), shapely.box(3.1, 0, 4.5, 20)],
)
def test_unseen_ground_is_never_missing(unseen, rng):
    stand = sow(FILM, rng)
    _, missing_xy = read(stand, rng, unseen=unseen)
    assert not shapely.contains_xy(unseen, missing_xy).any()
    clear = ~stand.alive & ~shapely.contains_xy(unseen.buffer(0.6), stand.sites_xy)
    assert rates(missing_xy, stand.sites_xy[~stand.alive])[0] == 1
    assert rates(missing_xy, stand.sites_xy[clear])[1] > 0.98


def test_drilled_rows_are_not_split_into_twins(rng):
    drilled = replace(MAIZE, plant_spacing_m=0.08, scatter_along_m=0.025, scatter_across_m=0.018)
    stand = sow(drilled, rng)
    result, _ = read(stand, rng)
    assert result.blocks[0].rows == drilled.rows
    assert len(result.plant_index) == stand.alive.sum()


def test_an_empty_hole_raises_confidence_and_a_tear_off_the_grid_does_nothing(rng):
    stand = sow(FILM, rng)
    holes_xy = stand.sites_xy[~stand.alive][::2]
    tears_xy = stand.sites_xy[stand.row == 1] + np.array([0.2, 0])
    result, missing_xy = read(stand, rng, holes_xy=np.concatenate([holes_xy, tears_xy]))
    assert_exact(stand, result, missing_xy)
    on_hole = np.hypot(*(missing_xy[:, None] - holes_xy).T).min(0) < 1e-6
    assert on_hole.sum() == len(holes_xy)
    assert result.missing_confidence[on_hole].min() > result.missing_confidence[~on_hole].max()


def test_peaks_are_scipys(rng):
    values = np.repeat(rng.random(60), rng.integers(1, 4, 60))
    expected, shape = find_peaks(values, height=0.3, distance=7, prominence=0)
    assert peaks(values, 0.3, 7).tolist() == expected.tolist()
    assert prominences(values, expected) == pytest.approx(shape["prominences"])


@pytest.mark.parametrize("read_it", [read_stand, read_samples])
def test_a_doubted_spot_is_a_plant_only_right_on_a_site_that_shows_no_hole(read_it, rng):
    stand = sow(FILM, rng)
    inner = np.flatnonzero(np.abs(stand.sites_xy[:, 1] - stand.size_m[1] / 2) < 4)
    small = rng.choice(inner[stand.alive[inner]], 20, replace=False)
    empty_xy = stand.sites_xy[inner[~stand.alive[inner]]]
    between_xy, holes_xy = empty_xy[:10] + np.array([0, 0.05]), empty_xy[-10:]
    plants_xy = stand.sites_xy[np.setdiff1d(np.flatnonzero(stand.alive), small)]
    doubted_xy = np.vstack([between_xy, stand.sites_xy[small], holes_xy])
    seen = shapely.box(0, 0, *stand.size_m)
    ground = seen if read_it is read_stand else [seen]
    result = read_it(Spots(plants_xy, holes_xy, doubted_xy), ground, layout_of(FILM))
    assert_exact(stand, result, result.missing_xy)
    taken = result.plant_index[result.plant_index >= len(plants_xy)] - len(plants_xy)
    assert sorted(taken) == list(range(10, 30))


def test_in_a_drilled_row_a_doubted_spot_anywhere_in_a_gap_is_a_plant(rng):
    stand = sow(replace(MAIZE, plant_spacing_m=0.09, scatter_along_m=0.04), rng)
    plants_xy, seen = stand.sites_xy[stand.alive], shapely.box(0, 0, *stand.size_m)
    before = read_stand(Spots(plants_xy, NO_HOLES), seen, layout_of(stand.planting))
    ends_xy = before.gap_ends_xy[before.gap_lengths_m > 0.25]
    in_gaps_xy = (
        ends_xy[:, 0] + rng.uniform(0.3, 0.7, (len(ends_xy), 1)) * np.diff(ends_xy, 1, 1)[:, 0]
    )
    doubted_xy = np.vstack([in_gaps_xy, in_gaps_xy + np.array([0.08, 0])])
    after = read_stand(Spots(plants_xy, NO_HOLES, doubted_xy), seen, layout_of(stand.planting))
    taken = after.plant_index[after.plant_index >= len(plants_xy)] - len(plants_xy)
    assert len(in_gaps_xy) > 5
    assert sorted(taken) == list(range(len(in_gaps_xy)))

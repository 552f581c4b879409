from types import SimpleNamespace

import numpy as np
import shapely
from rclpy.serialization import serialize_message
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from ddf_perception.field.field_map import FieldMap
from ddf_perception.field.layout import Layout
from ddf_perception.field.ledger import MISSING
from ddf_perception.field.views import Sighting, View
from ddf_perception.geo.geodesy import GeoReference
from ddf_perception.geo.viewpoint import Viewpoint
from ddf_perception.ros.markers import Markers


def test_200_000_missing_seedlings_are_few_markers_that_fit_the_radio_link():
    field, outline, rng = (
        FieldMap(Layout()),
        shapely.box(-0.7, -0.4, 0.7, 0.4),
        np.random.default_rng(0),
    )
    for lane, step in np.ndindex(36, 100):
        position_m = np.array([8.0 * lane, 3.0 * (step if lane % 2 else 99 - step), 9])
        track = np.tile([*position_m, 1, 0, 0, 0], (13, 1))
        sighting = Sighting(0, track, 0.3, 0.8, outline, shapely.Polygon(), None)
        field.registration.views.append(
            View(sighting, Viewpoint(position_m, np.diag([1.0, -1, -1])), outline)
        )
    missing = np.zeros(200_000, MISSING)
    missing["id"], missing["xy"] = np.arange(len(missing)), rng.uniform(0, 290, (len(missing), 2))
    field.ledger.restore(missing, 0)

    markers, shown = Markers(SimpleNamespace(map=field)), {}
    while (update := markers.update(Header(), GeoReference(0, 0), 60_000)).markers:
        assert len(serialize_message(update)) < 120_000
        shown |= {(one.ns, one.id): one for one in update.markers}
    assert len(shown) < 95
    assert all(one.action == Marker.ADD for one in shown.values())
    assert sum(name == "missing" for name, _ in shown) == 25
    assert len(shown["density", 0].points) == 29 * 29  # or from afar the nearest would look whole
    assert min(colour.g for colour in shown["density", 0].colors) > 0.7  # an even field is not red

"""A survey as the outputs take it, whether from a flight that has just ended or from a journal."""

from dataclasses import dataclass
from functools import cached_property

import shapely
from pydantic import BaseModel

from ddf_perception.arrays import Array
from ddf_perception.errors import InputError
from ddf_perception.field.field_map import FieldMap, Reading
from ddf_perception.field.layout import Layout
from ddf_perception.field.registration import Registration
from ddf_perception.geo.geodesy import GeoReference
from ddf_perception.inference.model_file import ModelInfo
from ddf_perception.survey.album import Album, Page

WRONG_MOUNT = (
    "The ground moves through the pictures another way than the drone flies, so nothing is "
    "reported: check the camera's mount (/tf_static or camera_yaw_deg) and the compass."
)


class Facts(BaseModel, frozen=True, protected_namespaces=()):
    """What a survey knows besides its map."""

    model_file: str
    model_sha256: str
    model: ModelInfo
    backend: str
    precision: str
    layout: Layout
    boundary_wkt: str  # longitude and latitude; empty for none
    origin: tuple[
        float, float, float, float
    ]  # a longitude and latitude, and their map east and north
    frames: int
    notices: list[str]

    @property
    def geo(self) -> GeoReference:
        return GeoReference(*self.origin[:2], self.origin[2:])


@dataclass(frozen=True)
class Survey:
    reading: Reading
    facts: Facts
    geo: GeoReference
    boundary: shapely.Geometry | None
    registration: Registration
    album: Album
    warnings: list[str]

    @property
    def read_pages(self) -> list[Page]:
        """The pictures that were fine enough for the model."""
        views = self.registration.views
        return [page for page in self.album.pages if views[page.view].sighting.readable]

    @cached_property
    def outlines(self) -> Array:
        """Of all the ground in each view, on the earth."""
        views = self.registration.views
        grounds = [view.viewpoint.on_ground(view.sighting.outline_rays) for view in views]
        return shapely.transform(grounds, self.reading.placement)


def boundary_in_map(boundary_wkt: str, geo: GeoReference) -> shapely.Geometry | None:
    return (
        shapely.transform(shapely.from_wkt(boundary_wkt), geo.map_from_lonlat)
        if boundary_wkt
        else None
    )


def survey_of(field: FieldMap, facts: Facts, album: Album) -> Survey:
    """Adjusts and reads the whole map. Mapping can go on afterwards."""
    reading, registration = field.read_all(), field.registration
    if registration.mount_is_wrong:
        raise InputError(WRONG_MOUNT)
    warnings = list(
        dict.fromkeys(one for block in reading.stand.blocks for one in block.disagreements)
    )
    if reading.sampled and len(warnings) > 1:
        warnings[1:] = [f"Other samples that disagree with the field file: {len(warnings) - 1}."]
    if (
        field.boundary
        and reading.seen.is_empty
        and any(one.sighting.readable for one in registration.views)
    ):
        warnings.append("None of the ground that was seen lies inside the boundary.")
    elif not reading.stand.blocks:
        warnings.append("No crop rows were found, so no seedling is reported as missing.")
    if registration.untied_views and not reading.sampled:
        warnings.append(
            f"Frames that matched no other and lie by GPS alone: {registration.untied_views}."
        )
    return Survey(
        reading, facts, facts.geo, field.boundary, registration, album, warnings + facts.notices
    )

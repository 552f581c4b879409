"""The survey for GIS programs and farm software, written by GDAL."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyogrio.raw
import rasterio
import shapely

from ddf_perception.arrays import Array
from ddf_perception.geo.geodesy import GeoReference
from ddf_perception.outputs.zones import CellGrid

# A Shapefile's names have ten letters.
_SHORT_NAMES = {"gap_length_m": "gap_len_m"}
_CHUNK = 20_000
_FORMULA_STARTS = ("=", "+", "-", "@")


class Layer(NamedTuple):
    name: str
    kind: str
    shapes_wkb: Array  # in longitude and latitude
    middles_lonlat: Array  # a point on each
    columns: dict[str, Array]

    @classmethod
    def of(cls, name: str, places: Array, columns: dict[str, Array], geo: GeoReference) -> "Layer":
        """`places`, in the map frame, are polygons, or (n, 2) points, or (n, 2, 2) lines."""
        if places.ndim == 1:
            kind, shapes = "Polygon", shapely.transform(places, geo.lonlat_from_map)
            middles = shapely.get_coordinates(shapely.point_on_surface(shapes))
        elif (lonlat := geo.lonlat_from_map(places)).ndim == 2:
            kind, shapes, middles = "Point", shapely.points(lonlat), lonlat
        else:
            kind, shapes, middles = "LineString", shapely.linestrings(lonlat), lonlat.mean(1)
        return cls(name, kind, shapely.to_wkb(shapes), middles, columns)


def write_layer(folder: Path, layer: Layer, field_name: str) -> None:
    shapes, columns = layer.shapes_wkb, layer.columns
    # GDAL has no unsigned integers, and shows the noise in single precision.
    columns = {
        name: one.astype(float).round(4) if one.dtype.kind == "f" else one.astype(np.int32)
        for name, one in columns.items()
    }

    def write(file_name: str, driver: str, table: dict[str, Array]) -> None:
        pyogrio.raw.write(
            folder / file_name,
            shapes,
            list(table.values()),
            list(table),
            layer=layer.name,
            driver=driver,
            geometry_type=layer.kind,
            crs="EPSG:4326",
        )

    named = {"field": np.full(len(shapes), field_name, object)} if field_name else {}
    write("survey.gpkg", "GPKG", columns | named)
    write(
        f"{layer.name}.shp",
        "ESRI Shapefile",
        {_SHORT_NAMES.get(k, k): v for k, v in columns.items()},
    )
    write(f"{layer.name}.kml", "KML", columns | ({"Name": named["field"]} if named else {}))
    _write_csv(folder / f"{layer.name}.csv", layer.middles_lonlat, columns, field_name)


def _write_csv(path: Path, lonlat: Array, columns: dict[str, Array], field_name: str) -> None:
    """The BOM is for Excel."""
    text = "'" * field_name.lstrip().startswith(_FORMULA_STARTS) + field_name
    rows = np.rec.fromarrays([*lonlat.round(8).T, *columns.values()])
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(["longitude", "latitude", *columns, "field"])
        for start in range(0, len(rows), _CHUNK):
            table.writerows((*row, text) for row in rows[start : start + _CHUNK].tolist())


def write_emergence(path: Path, grid: CellGrid, geo: GeoReference) -> None:
    (west, north), (height, width) = grid.west_north, grid.plants.shape
    transform = rasterio.Affine(grid.cell_m, 0, west, 0, -grid.cell_m, north)
    with rasterio.open(
        path,
        "w",
        "GTiff",
        width,
        height,
        1,
        geo.proj,
        transform,
        "float32",
        np.nan,
        compress="deflate",
    ) as raster:
        raster.write(grid.emergence.astype(np.float32), 1)
        raster.set_band_description(1, "emergence")

"""Writing 3MF files and reading them back, without the package's help."""

import zipfile
from xml.etree import ElementTree

import numpy as np
import trimesh
from trimesh.creation import box

from watermark_lab import emboss

MODEL = "3D/3dmodel.model"
PRUSA, BAMBU = "Metadata/Slic3r_PE_model.config", "Metadata/model_settings.config"
NAMESPACES = (
    'xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02" '
    'xmlns:m="http://schemas.microsoft.com/3dmanufacturing/material/2015/02" '
    'xmlns:p="http://schemas.microsoft.com/3dmanufacturing/production/2015/06" '
    'xmlns:slic3rpe="http://schemas.slic3r.org/3mf/2017/06"'
)
PACKAGING = {
    "_rels/.rels": '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    f'<Relationship Id="a" Target="/{MODEL}" Type="http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"/>'
    "</Relationships>"
}
SLAB = [[0, 0, 0], [40, 40, 2]]
TOP = np.flatnonzero(box().face_normals[:, 2] > 0).tolist()


def mesh(*blocks, attributes=lambda face: ""):
    whole = trimesh.util.concatenate([box(bounds=bounds) for bounds in blocks])
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>\n' for x, y, z in whole.vertices)
    faces = "".join(
        f'<triangle v1="{a}" v2="{b}" v3="{c}" {attributes(n)}/>\n' for n, (a, b, c) in enumerate(whole.faces)
    )
    return f"<mesh><vertices>{vertices}</vertices><triangles>{faces}</triangles></mesh>"


def obj(number, content, more=""):
    content = content if content.startswith("<mesh") else f"<components>{content}</components>"
    return f'<object id="{number}" {more}>{content}</object>'


def use(tag, number, x=0, y=0, z=0, more=""):
    return f'<{tag} objectid="{number}" transform="1 0 0 0 1 0 0 0 1 {x} {y} {z}" {more}/>'


def model(resources, items='<item objectid="1"/>', head=""):
    return (
        f'<model unit="millimeter" {NAMESPACES}>{head}<resources>{resources}</resources><build>{items}</build></model>'
    )


def config(entries):
    return f"<config>{entries}</config>"


def prusa_volumes(*kinds):
    return "".join(
        f'<volume firstid="{12 * n}" lastid="{12 * n + 11}">'
        f'<metadata type="volume" key="volume_type" value="{kind}"/>{settings}</volume>'
        for n, (kind, _, settings) in enumerate(each.partition(" ") for each in kinds)
    )


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def find(content, tag):
    return ElementTree.fromstring(content).findall(f".//{{*}}{tag}")


def triangles(element):
    """Each triangle's corners, and its other attributes."""
    vertices = np.array([[float(each.get(axis)) for axis in "xyz"] for each in element.findall(".//{*}vertex")])
    attributes = [dict(each.attrib) for each in element.findall(".//{*}triangle")]
    return vertices[[[int(each.pop(f"v{n}")) for n in (1, 2, 3)] for each in attributes]], attributes


def solid(corners):
    return trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners))


def mark(path, suffix=".3mf", **options):
    return emboss(path, out=path.with_name(f"out{suffix}"), text="SN-1", **options)

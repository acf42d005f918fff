"""The furnished house in MuJoCo, drawn off screen. Nothing is simulated: things stay where put."""

import os
import posixpath
import sys
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from rsm.errors import Unavailable
from rsm.world.box import Picture
from rsm.world.rooms.design import SCANS, Thing
from rsm.world.rooms.plan import FIELD_OF_VIEW, HEIGHT, WIDTH, Aim

TEXTURE_SIZE = 1024  # pixels; a larger texture shows no more at our resolution
GLOW = 0.4  # the scans were photographed in dimmer light than the house was painted in
HIDDEN = 5  # a group of geoms that MuJoCo does not draw
NO_OPENGL = (
    "MuJoCo cannot draw off screen here. Install Mesa (apt install libosmesa6) and set "
    "MUJOCO_GL=osmesa, or set MUJOCO_GL=egl on a machine with EGL."
)


class Scene:
    """The house and the scanned objects, from their files by name, such as `house/LICENSE`."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        mujoco = self._mujoco = _import_mujoco()
        spec = mujoco.MjSpec()
        _light(spec)
        _furnish(spec, files)
        for scan in SCANS:
            _add_scan(spec, scan, files)
        spec.worldbody.add_body(name="camera", mocap=True).add_camera(fovy=FIELD_OF_VIEW)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._renderers: dict[int, Any] = {}

    def draw(self, things: Sequence[Thing], camera: Aim, scale: int = 1) -> Picture:
        """An RGB picture of the house with these things in it, at `scale` times the resolution."""
        for scan in SCANS:
            self._model.geom(scan).group = HIDDEN
        for thing in things:
            self._model.geom(thing.scan).group = 0
            self._put(thing.scan, thing.at, Rotation.from_euler("z", thing.turn, degrees=True))
        self._put("camera", camera.eye, Rotation.from_matrix(camera.axes))
        self._mujoco.mj_kinematics(self._model, self._data)
        self._mujoco.mj_camlight(self._model, self._data)
        if scale not in self._renderers:
            width, height = scale * WIDTH, scale * HEIGHT
            self._model.vis.global_.offwidth, self._model.vis.global_.offheight = width, height
            self._renderers[scale] = self._mujoco.Renderer(self._model, height, width)
            weakref.finalize(self, self._renderers[scale].close)  # while OpenGL is still loaded
        self._renderers[scale].update_scene(self._data, camera=0)
        return self._renderers[scale].render()

    def _put(self, body: str, at: Sequence[float], rotation: Rotation) -> None:
        index = self._model.body(body).mocapid[0]
        self._data.mocap_pos[index] = at
        self._data.mocap_quat[index] = _quaternion(rotation)


def _import_mujoco() -> Any:
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "osmesa")  # the default wants a display
    try:
        import mujoco

        mujoco.GLContext(1, 1).free()
    except Exception as error:  # each OpenGL library fails in its own way
        raise Unavailable(NO_OPENGL) from error
    return mujoco


def _quaternion(rotation: Rotation) -> np.ndarray:
    return np.roll(rotation.as_quat(), 1)  # MuJoCo puts the scalar first


def _light(spec: Any) -> None:
    """Soft daylight, fixed to the house. Shadows are slow and jagged in software, so are off."""
    spec.visual.headlight.ambient = [0.5] * 3
    spec.visual.headlight.diffuse = [0.25] * 3
    spec.visual.headlight.specular = [0] * 3
    spec.stat.extent = 10
    for direction in ([0.5, 0.3, -1], [-0.6, -0.5, -0.6]):
        light = spec.worldbody.add_light(dir=direction, diffuse=[0.25] * 3, specular=[0.05] * 3)
        light.type, light.castshadow = type(light.type).mjLIGHT_DIRECTIONAL, False


def _furnish(spec: Any, files: Mapping[str, Path]) -> None:
    """Place each model where the world file does. One that is not among the files is left out."""
    parts: dict[str, list[str]] = {}
    for model in ElementTree.parse(files["house/worlds/small_house.world"]).iter("model"):
        name = model.findtext("include/uri", "").removeprefix("model://")
        source = next((f for f in files if f.startswith(f"house/models/{name}/meshes/")), None)
        if source is None:
            continue
        if name not in parts:
            parts[name] = list(_add_collada(spec, source, files))
        pose = np.array(model.findtext("pose", "").split(), float)
        turned = _quaternion(Rotation.from_euler("xyz", pose[3:]))
        for part in parts[name]:
            _add_geom(spec.worldbody, part, pos=pose[:3], quat=turned)


def _add_collada(spec: Any, source: str, files: Mapping[str, Path]) -> Iterator[str]:
    """Add each textured mesh of a model, with a vertex for every corner, and give its name."""
    import collada

    document = collada.Collada(str(files[source]))
    for geometry in document.scene.objects("geometry"):
        for polygons in filter(len, geometry.primitives()):
            shape = polygons.triangleset() if hasattr(polygons, "triangleset") else polygons
            corners = shape.vertex[shape.vertex_index.ravel()] * document.assetInfo.unitmeter
            normals = shape.normal[shape.normal_index.ravel()]
            uv = shape.texcoordset[0][shape.texcoord_indexset[0].ravel()]
            image = shape.material.effect.diffuse.sampler.surface.image
            texture = files[posixpath.normpath(f"{source}/../{image.path}")]
            mesh = _add_mesh(spec, f"part {len(spec.meshes)}", texture)
            mesh.uservert = corners.ravel()
            mesh.usernormal = (normals / np.linalg.norm(normals, axis=1)[:, None]).ravel()
            mesh.usertexcoord = (uv * (1, -1) + (0, 1)).ravel()  # MuJoCo's rows run downwards
            mesh.userface = np.arange(len(corners))
            yield mesh.name


def _add_scan(spec: Any, name: str, files: Mapping[str, Path]) -> None:
    """A scan, in metres as it was measured, with the middle of its base at its body's origin."""
    file = files[f"ycb/ycb/{name}/textured.obj"]
    lines = file.read_text().splitlines()
    corners = np.array([line.split()[1:] for line in lines if line.startswith("v ")], float)
    low, high = corners.min(axis=0), corners.max(axis=0)
    _add_mesh(spec, name, files[f"ycb/ycb/{name}/texture_map.png"], GLOW).file = str(file)
    body = spec.worldbody.add_body(name=name, mocap=True)
    _add_geom(body, name, name=name, pos=-np.append((low + high)[:2] / 2, low[2]))


def _add_mesh(spec: Any, name: str, file: Path, glow: float = 0) -> Any:
    """An empty mesh, and a material of the same name with the texture in `file`."""
    with Image.open(file) as image:
        picture = image.convert("RGB")
    picture.thumbnail((TEXTURE_SIZE, TEXTURE_SIZE))
    texture = spec.add_texture(name=name, width=picture.width, height=picture.height, nchannel=3)
    texture.type = type(texture.type).mjTEXTURE_2D
    texture.data = picture.tobytes()
    spec.add_material(name=name, specular=0.2, emission=glow).textures[1] = name  # 1 is colour
    mesh = spec.add_mesh(name=name)
    mesh.inertia = type(mesh.inertia).mjMESH_INERTIA_SHELL  # a wall has no volume
    return mesh


def _add_geom(body: Any, mesh: str, **placement: Any) -> None:
    geom = body.add_geom(meshname=mesh, material=mesh, contype=0, conaffinity=0, **placement)
    geom.type = type(geom.type).mjGEOM_MESH

"""Plans a revisit of the worst patches. It never arms, changes mode, or uploads by itself."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path as PathMessage
from pydantic import Field
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import MultiThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import Trigger

from ddf_perception.errors import InputError, one_line
from ddf_perception.files import fresh_name
from ddf_perception.missions.revisit import Revisit, Route, plan_revisit
from ddf_perception.ros.parameters import Parameters
from ddf_perception.ros.process import run_node
from ddf_perception.ros.uploading import Uploader, ask
from ddf_perception.srv import GetMissingSeedlings

_LATEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class MissionSettings(Revisit, frozen=True):
    firmware: Literal["", "ardupilot", "px4"] = Field(
        default="", description="Needed for an upload"
    )
    mavros_namespace: str = Field(default="/mavros", description="Read at start only")
    output_dir: str = Field(default="~/ddf_surveys", description="Each route gets a new subfolder")


class MissionNode(Node):
    def __init__(self) -> None:
        super().__init__("ddf_mission")
        self._settings = Parameters(self, MissionSettings, lambda: "")
        self._planned: tuple[Route, Path] | None = None

    def start(self) -> None:
        self._uploader = Uploader(self, self._settings.read().mavros_namespace.rstrip("/"))
        self._path = self.create_publisher(PathMessage, "~/route", _LATEST)
        self._survey = self.create_client(
            GetMissingSeedlings, "ddf_perception/get_missing_seedlings"
        )
        group = MutuallyExclusiveCallbackGroup()  # apart from the answers that they wait for
        for name, work in (("plan", self._plan), ("upload", self._upload)):
            self.create_service(Trigger, f"~/{name}", _answering(work), callback_group=group)

    def _plan(self) -> str:
        self._planned, settings = None, self._settings.read()
        survey = ask(self._survey, GetMissingSeedlings.Request())
        missing = survey.missing
        rows = [
            (one.longitude, one.latitude, one.gap_length_m, one.position.z)
            for one in missing.seedlings
        ]
        table = np.reshape(rows, (-1, 4))
        home = survey.start_longitude, survey.start_latitude
        route = plan_revisit(table[:, :2], table[:, 2], table[:, 3], home, settings)
        name = f"revisit_{fresh_name()}"
        folder = Path(settings.output_dir).expanduser() / missing.survey / name
        folder.mkdir(parents=True)
        route.write(folder)
        path = PathMessage(header=missing.header)
        for site in route.sites.tolist():
            stop = PoseStamped(header=missing.header)
            stop.pose.position = missing.seedlings[site].position
            stop.pose.position.z = route.height_m
            path.poses.append(stop)
        self._path.publish(path)
        self._planned = route, folder
        return f"{len(route.sites)} stops at {route.height_m:.1f} m above take-off: {folder}"

    def _upload(self) -> str:
        if self._planned is None:
            raise InputError("there is no route; call ~/plan first")
        if not (firmware := self._settings.read().firmware):
            raise InputError(
                "set the parameter firmware to ardupilot or px4: their missions differ"
            )
        return self._uploader.upload(*self._planned, firmware)


def _answering(work: Callable[[], str]) -> Callable[[Any, Any], Any]:
    def answer(_: Any, response: Any) -> Any:
        try:
            response.success, response.message = True, work()
        except (InputError, OSError) as error:
            response.success, response.message = False, one_line(error)
        return response

    return answer


def main() -> int:
    return run_node(MissionNode, _serve)


def _serve(node: MissionNode, ending: threading.Event) -> int:
    node.start()
    executor = MultiThreadedExecutor(2)
    executor.add_node(node)
    while not ending.is_set():
        executor.spin_once(timeout_sec=0.1)
    executor.shutdown(1.0)
    return 0

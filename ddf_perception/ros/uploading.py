"""Replaces the autopilot's mission through MAVROS, when that is safe."""

import threading
import time
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from ddf_perception.errors import InputError
from ddf_perception.files import fresh_name, write_atomically
from ddf_perception.missions.items import Item, for_ardupilot, waypoints_text
from ddf_perception.missions.revisit import Route

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_STATE_LASTS_S = 3.0
_ANSWER_S = 60.0
# While armed, only in these is it certain that no mission is being flown.
_MODES_WITH_NO_MISSION = {
    *("STABILIZE", "ALT_HOLD", "LOITER", "POSHOLD", "BRAKE", "GUIDED"),
    *("MANUAL", "STABILIZED", "ALTCTL", "POSCTL", "AUTO.LOITER", "OFFBOARD"),
}
_ONLY_PX4 = ("AUTO.", "STABILIZED", "ALTCTL", "POSCTL", "OFFBOARD")
_ONLY_ARDUPILOT = (
    "STABILIZE",
    "ALT_HOLD",
    "LOITER",
    "POSHOLD",
    "BRAKE",
    "GUIDED",
    "AUTO",
    "RTL",
    "LAND",
)


def ask(client: Any, request: Any) -> Any:
    """Blocks, so another thread must be spinning."""
    if client.wait_for_service(3.0):
        answered, future = threading.Event(), client.call_async(request)
        future.add_done_callback(lambda _: answered.set())
        if answered.wait(_ANSWER_S):
            return future.result()
    raise InputError(f"{client.srv_name} does not answer")


class Uploader:
    def __init__(self, node: Node, namespace: str) -> None:
        self._state: Any = None
        self._state_s = 0.0
        self._mission: Any = None
        self._mission_came = threading.Event()
        try:
            from mavros_msgs import msg, srv
        except ImportError:
            self._msg = None
            return
        self._msg, self._srv = msg, srv
        # Not latched: a state from before we listened may be from long before.
        node.create_subscription(msg.State, f"{namespace}/state", self._on_state, 1)
        node.create_subscription(
            msg.WaypointList, f"{namespace}/mission/waypoints", self._on_mission, _LATCHED
        )
        self._pull = node.create_client(srv.WaypointPull, f"{namespace}/mission/pull")
        self._push = node.create_client(srv.WaypointPush, f"{namespace}/mission/push")

    def upload(self, route: Route, folder: Path, firmware: str) -> str:
        if self._msg is None:
            raise InputError(
                "an upload needs mavros_msgs; or load revisit.plan in a ground station"
            )
        self._check_state(firmware)
        backup = self._save_present(folder)
        self._check_state(firmware)  # the pilot may have switched meanwhile
        items = (
            for_ardupilot(route.items, route.home_lonlat)
            if firmware == "ardupilot"
            else route.items
        )
        waypoints = [self._waypoint(item, at == 0) for at, item in enumerate(items)]
        pushed = ask(self._push, self._srv.WaypointPush.Request(start_index=0, waypoints=waypoints))
        if not pushed.success or pushed.wp_transfered != len(items):
            raise InputError(
                f"the autopilot took {pushed.wp_transfered} of {len(items)} items, so its mission "
                f"may be broken; the earlier one is in {backup}"
            )
        return f"Uploaded {len(items)} items. The earlier mission is in {backup}"

    def _on_state(self, message: Any) -> None:
        self._state, self._state_s = message, time.monotonic()

    def _on_mission(self, message: Any) -> None:
        self._mission = message
        self._mission_came.set()

    def _check_state(self, firmware: str) -> None:
        state = self._state
        if (
            state is None
            or time.monotonic() - self._state_s > _STATE_LASTS_S
            or not state.connected
        ):
            raise InputError("the autopilot's state is unknown; is MAVROS connected?")
        if state.armed and state.mode not in _MODES_WITH_NO_MISSION:
            raise InputError(f"the drone is armed in {state.mode}, and may be flying a mission")
        if state.mode in _ONLY_ARDUPILOT if firmware == "px4" else state.mode.startswith(_ONLY_PX4):
            raise InputError(
                f"the parameter firmware is {firmware}, which has no mode {state.mode}"
            )

    def _save_present(self, folder: Path) -> Path:
        self._mission_came.clear()
        pulled = ask(self._pull, self._srv.WaypointPull.Request())
        fresh = pulled.success and self._mission_came.wait(5.0)
        if not fresh or len(self._mission.waypoints) != pulled.wp_received:
            raise InputError("the present mission could not be read, so it was not replaced")
        items = [
            Item(
                one.command,
                one.frame,
                (one.param1, one.param2, one.param3, one.param4),
                one.x_lat,
                one.y_long,
                one.z_alt,
            )
            for one in self._mission.waypoints
        ]
        path = folder / f"replaced_{fresh_name()}.waypoints"
        write_atomically(path, waypoints_text(items).encode())
        return path

    def _waypoint(self, item: Item, first: bool) -> Any:
        assert self._msg is not None
        return self._msg.Waypoint(
            frame=item.frame,
            command=item.command,
            is_current=first,
            autocontinue=True,
            **{f"param{at}": float(value) for at, value in enumerate(item.parameters, 1)},
            x_lat=float(item.latitude),
            y_long=float(item.longitude),
            z_alt=float(item.altitude_m),
        )

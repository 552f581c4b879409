"""Flies the node for a long time at 30 frames a second, and prints its delay and memory.

Run it by scripts/with-ros. One flight is rendered once and flown again and again, each time over
a plot of its own further north, so that the map keeps growing.
"""

import argparse
import signal
import statistics
import struct
import subprocess
import tempfile
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray

from ddf_perception.msg import StandSummary
from ddf_perception.ros import running
from ddf_perception.ros.launch_plan import Process
from ddf_perception.sim.camera import FlyingCamera
from ddf_perception.sim.drone import Drone, Flight, lanes
from ddf_perception.sim.messages import TOPICS, TYPES, flight_messages
from ddf_perception.sim.scene import Look, paint
from ddf_perception.sim.stand import Planting, sow

LISTENING_S = 20  # to detections, at the end of each tenth
PLOTS_APART_M = 25.0
METRES_A_DEGREE = 110_967.0  # of latitude, where the simulator flies


def endless(start_s: float):
    """(time, kind, bytes)"""
    rng, flight = np.random.default_rng(0), Flight(fps=30)
    stand = sow(Planting(rows=6, length_m=24, headland_m=0.6), rng)  # one lane: it ends far off
    drone = Drone(lanes(stand.size_m, flight), flight, rng)
    arrivals = list(
        flight_messages(FlyingCamera(drone, paint(stand, Look(), 0.003, rng), rng), start_s)
    )
    period_s, lap = int(drone.duration_s) + 2, 0
    while True:
        for time_s, message in arrivals:
            kind = message.__msgtype__
            yield time_s + lap * period_s, kind, bytes(TYPES.serialize_cdr(message, kind))
            if hasattr(message, "pose"):
                message.pose.position.y += PLOTS_APART_M
            elif hasattr(message, "latitude"):
                message.latitude += PLOTS_APART_M / METRES_A_DEGREE
            if hasattr(message, "header") and not hasattr(message, "k"):  # that shares a picture's
                message.header.stamp.sec += period_s
        lap += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    tenth_s = 6 * parser.parse_args().minutes
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, publishers, delays_s, totals = rclpy.create_node("soak"), {}, [], []
    for kind, topic in TOPICS.items():
        package, _, name = kind.split("/")
        qos = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        publishers[kind] = node.create_publisher(
            getattr(import_module(f"{package}.msg"), name), topic, qos
        )

    def on_detections(raw: bytes) -> None:
        whole_s, nanoseconds = struct.unpack_from("<iI", raw, 4)
        delays_s.append(time.monotonic() + lead_s - whole_s - 1e-9 * nanoseconds)

    listen = partial(node.create_subscription, Detection2DArray, "/ddf_perception/detections")
    node.create_subscription(MarkerArray, "/ddf_perception/markers", len, 10, raw=True)
    node.create_subscription(StandSummary, "/ddf_perception/stand", totals.append, 10)
    with tempfile.TemporaryDirectory() as folder:
        process = running.start(
            Process("perception_node", {"output_dir": folder}), subprocess.DEVNULL
        )
        try:
            start_s, lead_s, tenth, listener = time.time(), None, 1, None
            print("minutes  answers/s  p50 ms  p95 ms  memory MB  frames mapped  plants")
            for time_s, kind, raw in endless(start_s):
                lead_s = lead_s or start_s - time.monotonic() - 3
                while (wait_s := time_s - lead_s - time.monotonic()) > 0:
                    rclpy.spin_once(node, timeout_sec=wait_s)
                publishers[kind].publish(raw)
                if not listener and time_s - start_s > tenth * tenth_s - LISTENING_S:
                    listener = listen(on_detections, 10, raw=True)
                if time_s - start_s > tenth * tenth_s:
                    node.destroy_subscription(listener)
                    listener = None
                    cuts_ms = [1e3 * cut for cut in statistics.quantiles(delays_s, n=20)]
                    memory_mb = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) >> 8
                    rate_hz = len(delays_s) / min(LISTENING_S, tenth_s)
                    print(
                        f"{tenth * tenth_s / 60:7.1f}{rate_hz:11.1f}"
                        f"{cuts_ms[9]:8.0f}{cuts_ms[18]:8.0f}"
                        f"{memory_mb:11}{totals[-1].frames_mapped:15}{totals[-1].plants:8}",
                        flush=True,
                    )
                    delays_s.clear()
                    if (tenth := tenth + 1) > 10:
                        break
        finally:
            process.send_signal(signal.SIGINT)
            print("exit status", process.wait())


if __name__ == "__main__":
    main()

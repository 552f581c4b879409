"""The node that flies. docs/node.md lists its topics, services and parameters."""

import logging
import threading
from functools import partialmethod

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.node import PublisherEventCallbacks, SubscriptionEventCallbacks

from ddf_perception.errors import InputError, one_line
from ddf_perception.live.health import OK, WARN, Status
from ddf_perception.ros.flight import Flight
from ddf_perception.ros.parameters import Parameters
from ddf_perception.ros.process import run_node
from ddf_perception.ros.services import Services
from ddf_perception.survey.settings import NodeSettings

log = logging.getLogger(__name__)

_DONE, _FAILED = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class PerceptionNode(LifecycleNode):
    # rclpy would look over two event handlers for each topic, in Python, at every message.
    create_publisher = partialmethod(
        LifecycleNode.create_publisher,
        event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
    )
    create_subscription = partialmethod(
        LifecycleNode.create_subscription,
        event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
    )

    def __init__(self) -> None:
        super().__init__("ddf_perception")
        self.flight: Flight | None = None
        self.active = self.lost_a_survey = False
        self._settings = Parameters(
            self, NodeSettings, lambda: "clean up the node first" if self.flight else ""
        )
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_timer(1.0, self._diagnose)
        Services(self, lambda: self.flight if self.active else None)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self.flight = Flight(self, self._settings.read())
        except (InputError, OSError) as error:
            log.error(one_line(error))
        except Exception:  # rclpy would swallow it
            log.exception("Configuring failed")
        return _DONE if self.flight else _FAILED

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self.flight is not None
        self.active, self.flight.inputs.paused = True, False
        return _DONE

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self.flight is not None
        self.active, self.flight.inputs.paused = False, True
        self.flight.worker.save(lambda _, outcome: log.info(outcome))
        return _DONE

    def on_cleanup(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        flight, self.flight, self.active = self.flight, None, False
        self.lost_a_survey |= flight is not None and not flight.finish()
        return _DONE

    on_shutdown = on_error = on_cleanup

    def _diagnose(self) -> None:
        found = (
            self.flight.statuses()
            if self.flight
            else [Status("inputs", WARN, "Not configured", {})]
        )
        if self.active and found[0].level != OK:
            self.get_logger().warning(found[0].message, throttle_duration_sec=15)
        message = DiagnosticArray()
        message.header.stamp = self.get_clock().now().to_msg()
        message.status = [
            DiagnosticStatus(
                level=bytes([one.level]),
                name=f"{self.get_name()}: {one.name}",
                message=one.message,
                hardware_id=self.get_namespace().strip("/") or self.get_name(),
                values=[KeyValue(key=key, value=str(value)) for key, value in one.values.items()],
            )
            for one in found
        ]
        self._diagnostics.publish(message)


def main() -> int:
    return run_node(PerceptionNode, _fly)


def _fly(node: PerceptionNode, ending: threading.Event) -> int:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    if node.trigger_configure() != _DONE:
        return 1
    try:
        node.trigger_activate()
        while not ending.is_set():
            executor.spin_once(timeout_sec=0.1)
            if node.flight and node.flight.worker.fatal:
                raise InputError(node.flight.worker.fatal)
    finally:
        node.on_cleanup()
    return int(node.lost_a_survey)
